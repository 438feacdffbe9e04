// SPDX-License-Identifier: GPL-2.0
/* The slots of a disk enclosure. */
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/workqueue.h>

#define JBOD_SLOTS	8
#define JBOD_LABEL	24
#define JBOD_POLL	msecs_to_jiffies(24)

enum { JBOD_ATTACH = 100, JBOD_DETACH, JBOD_LOCATE, JBOD_MONITOR };

struct jbod_disk {
	u64 address;
	unsigned int celsius;
	bool spinning;
};

struct jbod_slot;

struct jbod_element {
	const char *name;
	u8 (*status)(const struct jbod_slot *slot);
};

struct jbod_slot {
	const struct jbod_element *element;
	struct jbod_disk *disk;
	u8 status;
	bool locate;
	char label[JBOD_LABEL];
};

struct jbod_enclosure {
	struct mutex lock;	/* guards the slots */
	struct delayed_work poll;
	struct jbod_slot slots[JBOD_SLOTS];
	unsigned int changes;
};

static struct jbod_enclosure *jbod;

static u8 jbod_bay_status(const struct jbod_slot *slot)
{
	if (!slot->disk)
		return 5;
	return slot->disk->celsius > 60 ? 2 : 1;
}

static const struct jbod_element jbod_bay = { "bay", jbod_bay_status };

static void jbod_poll(struct work_struct *work)
{
	struct jbod_enclosure *box = container_of(work, struct jbod_enclosure, poll.work);

	mutex_lock(&box->lock);
	for (int i = 0; i < JBOD_SLOTS; i++) {
		struct jbod_slot *slot = &box->slots[i];
		u8 status = slot->element->status(slot);

		box->changes += status != slot->status;
		slot->status = status;
	}
	mutex_unlock(&box->lock);
	schedule_delayed_work(&box->poll, JBOD_POLL);
}

static struct jbod_disk *jbod_identify(u64 address)
{
	struct jbod_disk *disk;

	/* SAS addresses are in NAA format 5. */
	if (address >> 60 != 5)
		return ERR_PTR(-ENXIO);
	disk = kzalloc(sizeof(*disk), GFP_KERNEL);
	if (!disk)
		return ERR_PTR(-ENOMEM);
	disk->address = address;
	disk->celsius = 31;
	disk->spinning = true;
	return disk;
}

static long jbod_attach(struct jbod_enclosure *box, unsigned long address)
{
	struct jbod_slot *slot = &box->slots[address % JBOD_SLOTS];

	guard(mutex)(&box->lock);
	if (slot->disk)
		return -EBUSY;
	slot->disk = jbod_identify(address);
	if (IS_ERR(slot->disk))
		return PTR_ERR(slot->disk);
	box->changes++;
	return 0;
}

static long jbod_detach(struct jbod_enclosure *box, unsigned long index)
{
	struct jbod_slot *slot = &box->slots[index % JBOD_SLOTS];

	guard(mutex)(&box->lock);
	kfree(slot->disk);
	slot->disk = NULL;
	slot->locate = false;
	box->changes++;
	return 0;
}

static long jbod_locate(struct jbod_enclosure *box, unsigned long index)
{
	struct jbod_slot *slot;

	if (index >= JBOD_SLOTS)
		return -EINVAL;
	slot = &box->slots[index];
	mutex_lock(&box->lock);
	if (!slot->disk)
		return -ENODEV;
	slot->locate = !slot->locate;
	box->changes++;
	mutex_unlock(&box->lock);
	return 0;
}

static long jbod_monitor(struct jbod_enclosure *box, unsigned long on)
{
	if (on)
		schedule_delayed_work(&box->poll, JBOD_POLL);
	else
		cancel_delayed_work_sync(&box->poll);
	return 0;
}

static long (*const jbod_ioctls[])(struct jbod_enclosure *, unsigned long) = {
	jbod_attach, jbod_detach, jbod_locate, jbod_monitor,
};

static long jbod_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	if (cmd < JBOD_ATTACH || cmd > JBOD_MONITOR)
		return -ENOTTY;
	return jbod_ioctls[cmd - JBOD_ATTACH](jbod, arg);
}

static void jbod_take_descriptors(struct jbod_enclosure *box, char *page)
{
	char *text;

	for (int i = 0; i < JBOD_SLOTS && (text = strsep(&page, ":")); i++) {
		if (*text)
			sprintf(box->slots[i].label, "%d-%s", i, text);
	}
}

/* Takes the page of element descriptors, with a colon after each. */
static ssize_t jbod_write(struct file *file, const char __user *data, size_t count, loff_t *pos)
{
	char *page;

	if (count > JBOD_SLOTS * JBOD_LABEL)
		return -E2BIG;
	page = memdup_user_nul(data, count);
	if (IS_ERR(page))
		return PTR_ERR(page);
	mutex_lock(&jbod->lock);
	jbod_take_descriptors(jbod, page);
	mutex_unlock(&jbod->lock);
	kfree(page);
	return count;
}

static ssize_t jbod_read(struct file *file, char __user *data, size_t count, loff_t *pos)
{
	char *text __free(kfree) = kmalloc(PAGE_SIZE, GFP_KERNEL);
	size_t used = 0;

	if (!text)
		return -ENOMEM;
	mutex_lock(&jbod->lock);
	for (int i = 0; i < JBOD_SLOTS; i++) {
		const struct jbod_slot *slot = &jbod->slots[i];

		used += scnprintf(text + used, PAGE_SIZE - used, "%s %s %u %llx\n",
				  slot->element->name, slot->label, slot->status,
				  slot->disk ? slot->disk->address : 0);
	}
	mutex_unlock(&jbod->lock);
	used = min(used, count);
	return copy_to_user(data, text, used) ? -EFAULT : used;
}

static const struct file_operations jbod_fops = {
	.owner = THIS_MODULE,
	.read = jbod_read,
	.write = jbod_write,
	.unlocked_ioctl = jbod_ioctl,
};

static struct miscdevice jbod_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "jbodenc",
	.fops = &jbod_fops,
};

static int __init jbod_init(void)
{
	int error;

	jbod = kzalloc(sizeof(*jbod), GFP_KERNEL);
	if (!jbod)
		return -ENOMEM;
	mutex_init(&jbod->lock);
	INIT_DELAYED_WORK(&jbod->poll, jbod_poll);
	for (int i = 0; i < JBOD_SLOTS; i++)
		jbod->slots[i].element = &jbod_bay;
	error = misc_register(&jbod_device);
	if (error)
		kfree(jbod);
	return error;
}
module_init(jbod_init);

MODULE_DESCRIPTION("The slots of a disk enclosure");
MODULE_LICENSE("GPL");
