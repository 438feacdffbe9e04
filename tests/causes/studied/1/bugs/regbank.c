// SPDX-License-Identifier: GPL-2.0
/* A bank of registers that grows as they are declared. A file can watch one of them. */
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include "argument.h"

enum { DECLARE = 100, WATCH, TOGGLE, PROTECT, SYNC };

struct bank_format {
	u32 mask;
	u32 shift;
};

struct bank_register {
	const struct bank_format *format;
	u32 value;
	bool protected;
	bool dirty;
	char name[32];
};

struct bank {
	struct mutex lock;	/* all of the bank */
	struct bank_register *registers;
	unsigned int count;
	unsigned int room;
	struct bank_register *watched;
};

static const struct bank_format formats[] = { { 0xff, 0 }, { 0xffff00, 8 } };
static struct bank *the_bank;

static noinline int bank_declare(struct bank *bank)
{
	struct bank_register *reg;
	int error = 0;

	mutex_lock(&bank->lock);
	if (bank->count == bank->room) {
		unsigned int room = max(2 * bank->room, 16U);

		reg = krealloc_array(bank->registers, room, sizeof(*reg), GFP_KERNEL);
		if (!reg) {
			error = -ENOMEM;
			goto unlock;
		}
		bank->registers = reg;
		bank->room = room;
	}
	reg = &bank->registers[bank->count];
	*reg = (struct bank_register){ .format = &formats[bank->count % ARRAY_SIZE(formats)] };
	snprintf(reg->name, sizeof(reg->name), "reg%u", bank->count++);
unlock:
	mutex_unlock(&bank->lock);
	return error;
}

static noinline int bank_watch(struct bank *bank, unsigned int index)
{
	mutex_lock(&bank->lock);
	bank->watched = index < bank->count ? &bank->registers[index] : NULL;
	mutex_unlock(&bank->lock);
	return 0;
}

/* Returns whether the register has changed. */
static noinline int bank_toggle(struct bank *bank, unsigned int index)
{
	struct bank_register *reg;
	int result = -ENOENT;

	mutex_lock(&bank->lock);
	if (index >= bank->count)
		goto unlock;
	reg = &bank->registers[index];
	if (reg->protected)
		return 0;
	reg->value ^= reg->format->mask;
	reg->dirty = true;
	result = 1;
unlock:
	mutex_unlock(&bank->lock);
	return result;
}

static noinline int bank_protect(struct bank *bank, unsigned int index)
{
	mutex_lock(&bank->lock);
	if (index < bank->count)
		bank->registers[index].protected = true;
	mutex_unlock(&bank->lock);
	return 0;
}

static noinline int bank_sync(struct bank *bank)
{
	int written = 0;

	mutex_lock(&bank->lock);
	for (unsigned int i = 0; i < bank->count; i++) {
		written += bank->registers[i].dirty;
		bank->registers[i].dirty = false;
	}
	mutex_unlock(&bank->lock);
	return written;
}

static ssize_t bank_read(struct file *file, char __user *to, size_t size, loff_t *position)
{
	struct bank *bank = the_bank;
	struct bank_register *reg;
	u32 value = 0;

	mutex_lock(&bank->lock);
	reg = bank->watched;
	if (reg)
		value = (reg->value & reg->format->mask) >> reg->format->shift;
	mutex_unlock(&bank->lock);
	size = min(size, sizeof(value));
	return copy_to_user(to, &value, size) ? -EFAULT : size;
}

static long bank_ioctl(struct file *file, unsigned int command, unsigned long arg)
{
	struct bank *bank = the_bank;
	unsigned int number;
	int error = get_argument(arg, &number);

	if (error)
		return error;
	switch (command) {
	case DECLARE:
		while (number-- && !error)
			error = bank_declare(bank);
		return error;
	case WATCH:
		return bank_watch(bank, number);
	case TOGGLE:
		return bank_toggle(bank, number);
	case PROTECT:
		return bank_protect(bank, number);
	case SYNC:
		return bank_sync(bank);
	}
	return -ENOTTY;
}

static const struct file_operations bank_fops = {
	.owner = THIS_MODULE,
	.read = bank_read,
	.unlocked_ioctl = bank_ioctl,
};

static struct miscdevice bank_device = { MISC_DYNAMIC_MINOR, "regbank", &bank_fops };

static int __init bank_init(void)
{
	the_bank = kzalloc(sizeof(*the_bank), GFP_KERNEL);
	if (!the_bank)
		return -ENOMEM;
	mutex_init(&the_bank->lock);
	return misc_register(&bank_device);
}
module_init(bank_init);

MODULE_DESCRIPTION("A bank of registers");
MODULE_LICENSE("GPL");
