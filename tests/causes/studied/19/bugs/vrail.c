// SPDX-License-Identifier: GPL-2.0
/* Voltage rails and their consumers. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/rcupdate.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/workqueue.h>

#define VRAIL_CONSUMERS		16
#define VRAIL_NOTES		64
#define VRAIL_RAMP_STEPS	40

enum {
	VRAIL_GET = 100, VRAIL_GET_OPTIONAL, VRAIL_CLEAR_NOTES, VRAIL_PUT, VRAIL_ENABLE,
	VRAIL_DISABLE, VRAIL_DISABLE_LATER, VRAIL_SET_RAMP, VRAIL_FORCE_OFF,
};

struct vrail_supply {
	unsigned int microvolts, users;
};

struct vrail_consumer {
	unsigned int id;
	bool enabled, queued;
	struct vrail_supply *supply;
	struct vrail_supply *coupled;
	u32 *ramp;
	struct list_head deferred;
	struct rcu_head rcu;
	char name[96];
};

static DEFINE_MUTEX(vrail_lock);
static LIST_HEAD(vrail_deferred);
static struct vrail_supply vrail_supplies[] = { { 1800000 }, { 3300000 }, { 900000 } };
static struct vrail_consumer *vrail_consumers[VRAIL_CONSUMERS];
static char *vrail_notes[VRAIL_NOTES];
static unsigned int vrail_nr_notes;

static int vrail_get(unsigned int id)
{
	struct vrail_consumer *c = kzalloc(sizeof(*c), GFP_KERNEL);

	if (!c)
		return -ENOMEM;
	c->id = id;
	c->supply = &vrail_supplies[id % 2];
	if (id % 2)
		c->coupled = &vrail_supplies[2];
	snprintf(c->name, sizeof(c->name), "vdd%u", id);
	vrail_consumers[id] = c;
	return 0;
}

static int vrail_get_optional(unsigned int id)
{
	struct vrail_consumer *c = kmalloc(sizeof(*c), GFP_KERNEL);

	if (!c)
		return -ENOMEM;
	c->id = id;
	c->enabled = false;
	c->queued = false;
	c->supply = &vrail_supplies[0];
	c->ramp = NULL;
	snprintf(c->name, sizeof(c->name), "vaux%u", id);
	vrail_consumers[id] = c;
	return 0;
}

static void vrail_switch(struct vrail_consumer *c, bool on)
{
	if (c->enabled == on)
		return;
	c->enabled = on;
	c->supply->users += on ? 1 : -1;
	if (c->coupled)
		c->coupled->users += on ? 1 : -1;
}

static void vrail_dequeue(struct vrail_consumer *c)
{
	if (c->queued)
		list_del(&c->deferred);
	c->queued = false;
}

static void vrail_free_consumer(struct rcu_head *head)
{
	struct vrail_consumer *c = container_of(head, struct vrail_consumer, rcu);

	kfree(c->ramp);
	kfree(c);
}

static int vrail_put(struct vrail_consumer *c)
{
	vrail_switch(c, false);
	vrail_dequeue(c);
	vrail_consumers[c->id] = NULL;
	call_rcu(&c->rcu, vrail_free_consumer);
	return 0;
}

static int vrail_enable(struct vrail_consumer *c)
{
	vrail_dequeue(c);
	vrail_switch(c, true);
	return c->supply->microvolts;
}

static int vrail_disable(struct vrail_consumer *c)
{
	vrail_dequeue(c);
	vrail_switch(c, false);
	return 0;
}

static void vrail_disable_work(struct work_struct *work)
{
	struct vrail_consumer *c;

	guard(mutex)(&vrail_lock);
	while (!list_empty(&vrail_deferred)) {
		c = list_first_entry(&vrail_deferred, struct vrail_consumer, deferred);
		list_del(&c->deferred);
		c->queued = false;
		vrail_switch(c, false);
	}
}

static DECLARE_DELAYED_WORK(vrail_work, vrail_disable_work);

static int vrail_disable_later(struct vrail_consumer *c)
{
	if (!c->enabled)
		return -EINVAL;
	c->queued = true;
	list_add_tail(&c->deferred, &vrail_deferred);
	schedule_delayed_work(&vrail_work, msecs_to_jiffies(40));
	return 0;
}

static int vrail_set_ramp(struct vrail_consumer *c)
{
	int i;

	if (!c->ramp)
		c->ramp = kcalloc(VRAIL_RAMP_STEPS, sizeof(*c->ramp), GFP_KERNEL);
	if (!c->ramp)
		return -ENOMEM;
	for (i = 0; i < VRAIL_RAMP_STEPS; i++)
		c->ramp[i] = c->supply->microvolts / VRAIL_RAMP_STEPS * (i + 1);
	return 0;
}

static int vrail_force_off(struct vrail_consumer *c)
{
	vrail_dequeue(c);
	vrail_switch(c, false);
	kfree(c->ramp);
	return 0;
}

/* Keeps a note for the power log. */
static ssize_t vrail_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	char *note;

	if (len > 255)
		return -EMSGSIZE;
	guard(mutex)(&vrail_lock);
	if (vrail_nr_notes == VRAIL_NOTES)
		return -ENOSPC;
	note = memdup_user_nul(buf, len);
	if (IS_ERR(note))
		return PTR_ERR(note);
	vrail_notes[vrail_nr_notes++] = note;
	return len;
}

static int (*const vrail_commands[])(struct vrail_consumer *) = {
	vrail_put, vrail_enable, vrail_disable, vrail_disable_later, vrail_set_ramp,
	vrail_force_off,
};

static long vrail_ioctl(struct file *file, unsigned int cmd, unsigned long id)
{
	if (cmd < VRAIL_GET || cmd > VRAIL_FORCE_OFF)
		return -ENOTTY;
	if (id >= VRAIL_CONSUMERS)
		return -EINVAL;
	guard(mutex)(&vrail_lock);
	switch (cmd) {
	case VRAIL_GET:
		return vrail_consumers[id] ? -EBUSY : vrail_get(id);
	case VRAIL_GET_OPTIONAL:
		return vrail_consumers[id] ? -EBUSY : vrail_get_optional(id);
	case VRAIL_CLEAR_NOTES:
		while (vrail_nr_notes)
			kfree(vrail_notes[--vrail_nr_notes]);
		return 0;
	}
	return vrail_consumers[id] ? vrail_commands[cmd - VRAIL_PUT](vrail_consumers[id]) : -ENOENT;
}

static const struct file_operations vrail_fops = {
	.owner = THIS_MODULE,
	.write = vrail_write,
	.unlocked_ioctl = vrail_ioctl,
};

static struct miscdevice vrail_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "vrail",
	.fops = &vrail_fops,
};
module_misc_device(vrail_misc);

MODULE_DESCRIPTION("Voltage rails and their consumers");
MODULE_LICENSE("GPL");
