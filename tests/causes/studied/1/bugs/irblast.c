// SPDX-License-Identifier: GPL-2.0
/* An infrared transceiver with protocols, a key map and a queue of pulses to send. */
#include <linux/delay.h>
#include <linux/wait.h>
#include "node.h"

struct ib_protocol {
	const char *name;
	unsigned int carrier;
	int (*encode)(unsigned int code);
};

struct ib_pulse {
	struct list_head link;
	unsigned int code;
};

struct ib_key {
	unsigned int scancode, keycode;
};

struct ib_device {
	unsigned long enabled, sent;
	char summary[32];
	const struct ib_protocol *wakeup;
	wait_queue_head_t readers;
	struct list_head pulses;
	struct ib_key *keys[8];
	unsigned long nr_keys;
};

static struct ib_device *ib_dev;
static DEFINE_MUTEX(ib_lock);

static int ib_biphase(unsigned int code)
{
	return code ^ code << 1;
}

static int ib_distance(unsigned int code)
{
	return code << 8 | (~code & 0xff);
}

static const struct ib_protocol ib_protocols[] = {
	{ "rc-5", 36000, ib_biphase }, { "rc-6", 36000, ib_biphase },
	{ "nec", 38000, ib_distance }, { "sanyo", 38000, ib_distance },
	{ "sharp", 38000, ib_distance }, { "mce_kbd", 36000, ib_biphase },
	{ "xbox-dvd", 56000, ib_distance }, { "imon", 38000, ib_biphase },
	{ "rc-mm", 36000, ib_distance },
};

static long ib_set_protocols(struct file *file, unsigned long mask)
{
	struct ib_device *ib = ib_dev;
	int i, len = 0;

	guard(mutex)(&ib_lock);
	ib->enabled = mask;
	for (i = 0; i < ARRAY_SIZE(ib_protocols); i++) {
		if (mask & BIT(i))
			len += sprintf(ib->summary + len, "%s ", ib_protocols[i].name);
	}
	return 0;
}

static long ib_add_key(struct file *file, unsigned long scancode)
{
	struct ib_device *ib = ib_dev;
	struct ib_key *key;

	guard(mutex)(&ib_lock);
	if (ib->nr_keys == ARRAY_SIZE(ib->keys))
		return -ENOSPC;
	key = kmalloc(sizeof(*key), GFP_KERNEL);
	if (!key)
		return -ENOMEM;
	*key = (struct ib_key){ scancode, 100 + ib->nr_keys };
	ib->keys[ib->nr_keys++] = key;
	return 0;
}

static long ib_keydown(struct file *file, unsigned long scancode)
{
	struct ib_device *ib = ib_dev;
	struct ib_key **key;

	guard(mutex)(&ib_lock);
	for (key = ib->keys; *key; key++) {
		if ((*key)->scancode == scancode) {
			wake_up_interruptible(&ib->readers);
			return (*key)->keycode;
		}
	}
	return 0;
}

static long ib_queue(struct file *file, unsigned long code)
{
	struct ib_pulse *pulse = kmalloc(sizeof(*pulse), GFP_KERNEL);

	if (!pulse)
		return -ENOMEM;
	pulse->code = ib_protocols[code % ARRAY_SIZE(ib_protocols)].encode(code);
	guard(mutex)(&ib_lock);
	list_add_tail(&pulse->link, &ib_dev->pulses);
	return 0;
}

static long ib_transmit(struct file *file, unsigned long unused)
{
	struct ib_device *ib = ib_dev;
	struct ib_pulse *pulse;

	guard(mutex)(&ib_lock);
	while (!list_empty(&ib->pulses)) {
		pulse = list_first_entry(&ib->pulses, struct ib_pulse, link);
		mdelay(4);
		ib->sent += hweight32(pulse->code);
		list_del(&pulse->link);
		kfree(pulse);
	}
	return 0;
}

static long ib_flush(struct file *file, unsigned long unused)
{
	struct ib_pulse *pulse, *next;

	list_for_each_entry_safe(pulse, next, &ib_dev->pulses, link) {
		list_del(&pulse->link);
		kfree(pulse);
	}
	return 0;
}

static long ib_set_wakeup(struct file *file, unsigned long index)
{
	if (index >= ARRAY_SIZE(ib_protocols))
		return -EINVAL;
	guard(mutex)(&ib_lock);
	ib_dev->wakeup = &ib_protocols[index];
	return 0;
}

static long ib_suspend(struct file *file, unsigned long code)
{
	const struct ib_protocol *wakeup;

	guard(mutex)(&ib_lock);
	wakeup = ib_dev->wakeup;
	return wakeup ? wakeup->encode(code) % wakeup->carrier : 0;
}

static const struct command ib_commands[] = {
	{ ib_set_protocols }, { ib_add_key }, { ib_keydown }, { ib_queue }, { ib_transmit },
	{ ib_flush }, { ib_set_wakeup }, { ib_suspend },
};

static long ib_ioctl(struct file *file, unsigned int number, unsigned long arg)
{
	return node_dispatch(ib_commands, ARRAY_SIZE(ib_commands), file, number, arg);
}

DEFINE_NODE(.unlocked_ioctl = ib_ioctl);

static int __init ib_init(void)
{
	ib_dev = kzalloc(sizeof(*ib_dev), GFP_KERNEL);
	if (!ib_dev)
		return -ENOMEM;
	init_waitqueue_head(&ib_dev->readers);
	INIT_LIST_HEAD(&ib_dev->pulses);
	return misc_register(&node);
}
module_init(ib_init);

MODULE_DESCRIPTION("An infrared transceiver");
MODULE_LICENSE("GPL");
