// SPDX-License-Identifier: GPL-2.0
/* The master of a one-wire bus. It binds chips to their families and runs their transfers. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include "wirebus.h"

#define WIREBUS_CHIPS	8

enum { WIREBUS_ATTACH = 100, WIREBUS_COMMAND, WIREBUS_RESET, WIREBUS_POWER };

static DEFINE_MUTEX(wirebus_lock);
static LIST_HEAD(wirebus_families);
static struct wirebus_chip *wirebus_chips[WIREBUS_CHIPS];
static unsigned int wirebus_count;
static BLOCKING_NOTIFIER_HEAD(wirebus_reset_chain);

static DEFINE_SPINLOCK(wirebus_queue_lock);
static LIST_HEAD(wirebus_queue);
static bool wirebus_powered = true;

static void wirebus_pump(struct work_struct *work)
{
	guard(spinlock)(&wirebus_queue_lock);
	while (wirebus_powered && !list_empty(&wirebus_queue)) {
		struct wirebus_xfer *xfer;

		xfer = list_first_entry(&wirebus_queue, struct wirebus_xfer, node);
		list_del_init(&xfer->node);
		for (unsigned int i = 0; i < xfer->len; i++)
			xfer->buf[i] = xfer->chip->memory[i];
		complete(&xfer->done);
	}
}

static DECLARE_WORK(wirebus_work, wirebus_pump);

void wirebus_submit(struct wirebus_xfer *xfer)
{
	init_completion(&xfer->done);
	spin_lock(&wirebus_queue_lock);
	list_add_tail(&xfer->node, &wirebus_queue);
	spin_unlock(&wirebus_queue_lock);
	schedule_work(&wirebus_work);
}
EXPORT_SYMBOL_GPL(wirebus_submit);

void wirebus_cancel(struct wirebus_xfer *xfer)
{
	guard(spinlock)(&wirebus_queue_lock);
	list_del_init(&xfer->node);
}
EXPORT_SYMBOL_GPL(wirebus_cancel);

int wirebus_register_reset_notifier(struct notifier_block *block)
{
	return blocking_notifier_chain_register(&wirebus_reset_chain, block);
}
EXPORT_SYMBOL_GPL(wirebus_register_reset_notifier);

int wirebus_unregister_reset_notifier(struct notifier_block *block)
{
	return blocking_notifier_chain_unregister(&wirebus_reset_chain, block);
}
EXPORT_SYMBOL_GPL(wirebus_unregister_reset_notifier);

void wirebus_register_family(struct wirebus_family *family)
{
	guard(mutex)(&wirebus_lock);
	list_add_tail(&family->node, &wirebus_families);
}
EXPORT_SYMBOL_GPL(wirebus_register_family);

void wirebus_unregister_family(struct wirebus_family *family)
{
	guard(mutex)(&wirebus_lock);
	for (int i = 0; i < wirebus_count; i++) {
		if (wirebus_chips[i]->family != family)
			continue;
		family->unbind(wirebus_chips[i]);
		wirebus_chips[i]->family = NULL;
	}
	list_del(&family->node);
}
EXPORT_SYMBOL_GPL(wirebus_unregister_family);

static int wirebus_attach(u8 code)
{
	struct wirebus_family *family;
	struct wirebus_chip *chip;

	if (wirebus_count == WIREBUS_CHIPS)
		return -ENOSPC;
	chip = kzalloc(sizeof(*chip), GFP_KERNEL);
	if (!chip)
		return -ENOMEM;
	chip->code = code;
	list_for_each_entry(family, &wirebus_families, node) {
		if (family->code == code && !family->bind(chip))
			chip->family = family;
	}
	wirebus_chips[wirebus_count] = chip;
	return wirebus_count++;
}

static long wirebus_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct wirebus_chip *chip;

	guard(mutex)(&wirebus_lock);
	switch (cmd) {
	case WIREBUS_ATTACH:
		return wirebus_attach(arg);
	case WIREBUS_COMMAND:
		chip = wirebus_chips[arg % WIREBUS_CHIPS];
		if (!chip || !chip->family)
			return -ENODEV;
		return chip->family->command(chip, (arg >> 4) & 0xf, arg >> 8);
	case WIREBUS_RESET:
		blocking_notifier_call_chain(&wirebus_reset_chain, 0, NULL);
		return 0;
	case WIREBUS_POWER:
		scoped_guard(spinlock, &wirebus_queue_lock)
			wirebus_powered = arg;
		schedule_work(&wirebus_work);
		return 0;
	}
	return -ENOTTY;
}

static const struct file_operations wirebus_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = wirebus_ioctl,
};

static struct miscdevice wirebus_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "wirebus",
	.fops = &wirebus_fops,
};
module_misc_device(wirebus_device);

MODULE_DESCRIPTION("One-wire bus master");
MODULE_LICENSE("GPL");
