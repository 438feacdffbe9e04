// SPDX-License-Identifier: GPL-2.0
/* Hands input events to clients, one of which may grab the device. */
#include <linux/timer.h>
#include "cmdnode.h"

struct evgrab_event {
	u64 time;
	u32 code, value;
};

struct evgrab_client {
	struct evgrab_event *ring;
	unsigned int size, head;
	bool revoked;
};

static struct evgrab_client *evgrab_owner;
static unsigned int evgrab_leds, evgrab_gain;
static DEFINE_SPINLOCK(evgrab_event_lock);
static DEFINE_MUTEX(evgrab_dev_lock);
static DEFINE_MUTEX(evgrab_ff_lock);

static void evgrab_pass(struct evgrab_client *client, u32 code, u32 value)
{
	client->ring[client->head] = (struct evgrab_event){ ktime_get_ns(), code, value };
	client->head = (client->head + 1) % client->size;
}

static void evgrab_repeat(struct timer_list *timer)
{
	guard(spinlock)(&evgrab_event_lock);
	if (evgrab_owner)
		evgrab_pass(evgrab_owner, 28, 2);
}

static DEFINE_TIMER(evgrab_timer, evgrab_repeat);

static long evgrab_inject(struct file *file, unsigned long code)
{
	guard(spinlock_bh)(&evgrab_event_lock);
	evgrab_pass(file->private_data, code, 1);
	return 0;
}

static long evgrab_hold_key(struct file *file, unsigned long ms)
{
	mod_timer(&evgrab_timer, jiffies + msecs_to_jiffies(ms));
	return 0;
}

static long evgrab_grab(struct file *file, unsigned long on)
{
	guard(spinlock_bh)(&evgrab_event_lock);
	if (evgrab_owner && evgrab_owner != file->private_data)
		return -EBUSY;
	evgrab_owner = on ? file->private_data : NULL;
	return 0;
}

static long evgrab_revoke(struct file *file, unsigned long arg)
{
	struct evgrab_client *client = file->private_data;

	client->revoked = true;
	return 0;
}

static long evgrab_resize(struct file *file, unsigned long size)
{
	struct evgrab_client *client = file->private_data;
	struct evgrab_event *ring;

	if (!size || size > 4096)
		return -EINVAL;
	ring = vcalloc(size, sizeof(*ring));
	if (!ring)
		return -ENOMEM;
	spin_lock_bh(&evgrab_event_lock);
	swap(ring, client->ring);
	client->size = size;
	spin_unlock_bh(&evgrab_event_lock);
	vfree(ring);
	return 0;
}

static long evgrab_set_leds(struct file *file, unsigned long leds)
{
	guard(mutex)(&evgrab_dev_lock);
	evgrab_leds = leds;
	return 0;
}

static long evgrab_upload_effect(struct file *file, unsigned long gain)
{
	guard(mutex)(&evgrab_ff_lock);
	msleep(20);
	guard(mutex)(&evgrab_dev_lock);
	evgrab_gain = evgrab_leds ? gain / 2 : gain;
	return evgrab_gain;
}

static long evgrab_reset(struct file *file, unsigned long arg)
{
	guard(mutex)(&evgrab_dev_lock);
	evgrab_leds = 0;
	msleep(20);
	guard(mutex)(&evgrab_ff_lock);
	evgrab_gain = 0;
	return 0;
}

static int evgrab_open(struct inode *inode, struct file *file)
{
	struct evgrab_client *client = kzalloc(sizeof(*client), GFP_KERNEL);

	if (!client)
		return -ENOMEM;
	client->size = 512;
	client->ring = vcalloc(client->size, sizeof(*client->ring));
	if (!client->ring) {
		kfree(client);
		return -ENOMEM;
	}
	file->private_data = client;
	return 0;
}

static int evgrab_release(struct inode *inode, struct file *file)
{
	struct evgrab_client *client = file->private_data;

	if (!client->revoked)
		evgrab_grab(file, 0);
	vfree(client->ring);
	kfree(client);
	return 0;
}

static const cmdnode_fn evgrab_cmds[] = {
	evgrab_inject, evgrab_hold_key, evgrab_grab, evgrab_revoke, evgrab_resize, evgrab_set_leds,
	evgrab_upload_effect, evgrab_reset,
};

DEFINE_CMDNODE(evgrab, .open = evgrab_open, .release = evgrab_release);

static int __init evgrab_init(void)
{
	return misc_register(&evgrab_misc);
}
module_init(evgrab_init);

MODULE_DESCRIPTION("Hands input events to clients, one of which may grab the device");
MODULE_LICENSE("GPL");
