// SPDX-License-Identifier: GPL-2.0
/* An infrared receiver with loadable decoders. */
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include "irproto.h"

#define IRP_KEYS	32
#define IRP_MAX_FRAME	128

enum { IRP_SET_KEY = 100, IRP_SET_IDLE, IRP_LAST_KEY };

struct irp_keymap {
	unsigned int count;
	struct {
		u32 scancode;
		unsigned int key;
	} entries[IRP_KEYS];
};

struct irp_decoder {
	struct list_head node;
	irp_decode_t *decode;
	unsigned long frames;
	char leader;
};

static struct irp_receiver *irp_rx;
static LIST_HEAD(irp_decoders);
static DEFINE_MUTEX(irp_mutex);

static struct irp_decoder *irp_find(char leader)
{
	struct irp_decoder *decoder;

	list_for_each_entry(decoder, &irp_decoders, node) {
		if (decoder->leader == leader)
			return decoder;
	}
	return NULL;
}

int irp_register(char leader, irp_decode_t *decode)
{
	struct irp_decoder *decoder;

	guard(mutex)(&irp_mutex);
	if (irp_find(leader))
		return -EEXIST;
	decoder = kzalloc(sizeof(*decoder), GFP_KERNEL);
	if (!decoder)
		return -ENOMEM;
	decoder->leader = leader;
	decoder->decode = decode;
	list_add_tail(&decoder->node, &irp_decoders);
	return 0;
}
EXPORT_SYMBOL_GPL(irp_register);

void irp_unregister(char leader)
{
	struct irp_decoder *decoder;

	guard(mutex)(&irp_mutex);
	decoder = irp_find(leader);
	if (decoder)
		list_del(&decoder->node);
	kfree(decoder);
}
EXPORT_SYMBOL_GPL(irp_unregister);

void irp_keydown(struct irp_receiver *rx, u32 scancode)
{
	const struct irp_keymap *map = rx->keymap;

	for (unsigned int i = 0; i < map->count; i++) {
		if (map->entries[i].scancode == scancode)
			rx->last_key = map->entries[i].key;
	}
}
EXPORT_SYMBOL_GPL(irp_keydown);

static void irp_idle(struct timer_list *timer)
{
	struct irp_receiver *rx = from_timer(rx, timer, idle);

	spin_lock(&rx->lock);
	if (rx->on_idle)
		rx->on_idle(rx);
	rx->on_idle = NULL;
	spin_unlock(&rx->lock);
}

static ssize_t irp_write(struct file *file, const char __user *data, size_t count, loff_t *pos)
{
	struct irp_decoder *decoder;
	char frame[IRP_MAX_FRAME];
	int error;

	if (!count || count > sizeof(frame))
		return -EMSGSIZE;
	if (copy_from_user(frame, data, count))
		return -EFAULT;
	guard(mutex)(&irp_mutex);
	decoder = irp_find(frame[0]);
	if (!decoder)
		return -EPROTONOSUPPORT;
	decoder->frames++;
	spin_lock_bh(&irp_rx->lock);
	error = decoder->decode(irp_rx, frame + 1, count - 1);
	mod_timer(&irp_rx->idle, jiffies + irp_rx->idle_jiffies);
	spin_unlock_bh(&irp_rx->lock);
	return error ?: count;
}

static long irp_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct irp_keymap *map;

	guard(spinlock_bh)(&irp_rx->lock);
	switch (cmd) {
	case IRP_SET_KEY:
		map = irp_rx->keymap;
		if (map->count == IRP_KEYS)
			return -ENOSPC;
		map->entries[map->count].scancode = arg >> 8;
		map->entries[map->count++].key = arg & 0xff;
		return 0;
	case IRP_SET_IDLE:
		irp_rx->idle_jiffies = msecs_to_jiffies(clamp(arg, 1, 1000));
		return 0;
	case IRP_LAST_KEY:
		return irp_rx->last_key;
	}
	return -ENOTTY;
}

static const struct file_operations irp_fops = {
	.owner = THIS_MODULE,
	.write = irp_write,
	.unlocked_ioctl = irp_ioctl,
};

static struct miscdevice irp_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "irproto",
	.fops = &irp_fops,
};

static int __init irp_init(void)
{
	struct irp_keymap *map = kzalloc(sizeof(*map), GFP_KERNEL);
	int error = -ENOMEM;

	irp_rx = kzalloc(sizeof(*irp_rx), GFP_KERNEL);
	if (irp_rx && map) {
		spin_lock_init(&irp_rx->lock);
		timer_setup(&irp_rx->idle, irp_idle, 0);
		irp_rx->idle_jiffies = msecs_to_jiffies(20);
		irp_rx->keymap = map;
		error = misc_register(&irp_device);
	}
	if (error) {
		kfree(irp_rx);
		kfree(map);
	}
	return error;
}
module_init(irp_init);

MODULE_DESCRIPTION("An infrared receiver with loadable decoders");
MODULE_LICENSE("GPL");
