// SPDX-License-Identifier: GPL-2.0
/* An embedded controller: registers, blocks of fixed data, and events for other drivers. */
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/workqueue.h>
#include "ecbus.h"

#define ECBUS_DEBOUNCE	2
#define ECBUS_PATCHES	64

enum { ECBUS_RAISE = 100, ECBUS_POKE, ECBUS_SUSPEND, ECBUS_RESUME };

struct ecbus_handler {
	struct list_head node;
	unsigned int event;
	void (*handle)(void *data);
	void *data;
};

static const struct ecbus_layout ecbus_layouts[ECBUS_BLOCKS] = { { "board", 32 }, { "pack", 48 } };

static DEFINE_MUTEX(ecbus_lock);
static LIST_HEAD(ecbus_handlers);
static struct ecbus_block *ecbus_blocks[ECBUS_BLOCKS];
static void *ecbus_patches[ECBUS_PATCHES];
static unsigned int ecbus_nr_patches;
static unsigned long ecbus_pending;
static u8 ecbus_regs[ECBUS_REGS];
static bool ecbus_suspended;

int ecbus_add_handler(unsigned int event, void (*handle)(void *data), void *data)
{
	struct ecbus_handler *handler = kmalloc(sizeof(*handler), GFP_KERNEL);

	if (!handler)
		return -ENOMEM;
	handler->event = event;
	handler->handle = handle;
	handler->data = data;
	guard(mutex)(&ecbus_lock);
	list_add_tail(&handler->node, &ecbus_handlers);
	return 0;
}
EXPORT_SYMBOL_GPL(ecbus_add_handler);

void ecbus_remove_handler(unsigned int event)
{
	struct ecbus_handler *handler, *next;

	guard(mutex)(&ecbus_lock);
	list_for_each_entry_safe(handler, next, &ecbus_handlers, node) {
		if (handler->event == event) {
			list_del(&handler->node);
			kfree(handler);
		}
	}
}
EXPORT_SYMBOL_GPL(ecbus_remove_handler);

u8 ecbus_read_reg(unsigned int reg)
{
	return READ_ONCE(ecbus_regs[reg % ECBUS_REGS]);
}
EXPORT_SYMBOL_GPL(ecbus_read_reg);

void ecbus_write_reg(unsigned int reg, u8 value)
{
	WRITE_ONCE(ecbus_regs[reg % ECBUS_REGS], value);
}
EXPORT_SYMBOL_GPL(ecbus_write_reg);

/* For handlers, which run under the lock. A block is fetched when it is first asked for. */
struct ecbus_block *ecbus_get_block(unsigned int index)
{
	struct ecbus_block *block = ecbus_blocks[index];

	if (block)
		return block;
	block = kzalloc(sizeof(*block), GFP_KERNEL);
	if (!block)
		return NULL;
	block->layout = &ecbus_layouts[index];
	for (int i = 0; i < block->layout->size; i++)
		block->data[i] = 40 + i;
	ecbus_blocks[index] = block;
	return block;
}
EXPORT_SYMBOL_GPL(ecbus_get_block);

static void ecbus_event_work(struct work_struct *work)
{
	struct ecbus_handler *handler;
	unsigned long events;

	guard(mutex)(&ecbus_lock);
	events = xchg(&ecbus_pending, 0);
	list_for_each_entry(handler, &ecbus_handlers, node) {
		if (events & BIT(handler->event))
			handler->handle(handler->data);
	}
}

static DECLARE_DELAYED_WORK(ecbus_work, ecbus_event_work);

static int ecbus_raise(unsigned long event)
{
	if (event >= ECBUS_EVENTS)
		return -EINVAL;
	set_bit(event, &ecbus_pending);
	if (!READ_ONCE(ecbus_suspended))
		schedule_delayed_work_on(raw_smp_processor_id(), &ecbus_work, ECBUS_DEBOUNCE);
	return 0;
}

static void ecbus_suspend(void)
{
	guard(mutex)(&ecbus_lock);
	WRITE_ONCE(ecbus_suspended, true);
	flush_delayed_work(&ecbus_work);
}

static void ecbus_resume(void)
{
	guard(mutex)(&ecbus_lock);
	WRITE_ONCE(ecbus_suspended, false);
	if (ecbus_pending)
		schedule_delayed_work(&ecbus_work, 0);
}

static long ecbus_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	switch (cmd) {
	case ECBUS_RAISE:
		return ecbus_raise(arg);
	case ECBUS_POKE:
		ecbus_write_reg(arg >> 8, arg);
		return 0;
	case ECBUS_SUSPEND:
		ecbus_suspend();
		return 0;
	case ECBUS_RESUME:
		ecbus_resume();
		return 0;
	}
	return -ENOTTY;
}

static ssize_t ecbus_read(struct file *file, char __user *to, size_t size, loff_t *pos)
{
	char text[128];
	size_t len = 0;

	guard(mutex)(&ecbus_lock);
	for (int i = 0; i < ECBUS_BLOCKS; i++) {
		struct ecbus_block *block = ecbus_get_block(i);

		if (block)
			len += scnprintf(text + len, sizeof(text) - len, "%s: %8ph\n",
					 block->layout->name, block->data);
	}
	len = min(len, size);
	return copy_to_user(to, text, len) ? -EFAULT : len;
}

/* Keeps a firmware patch for the controller's next reset. */
static ssize_t ecbus_write(struct file *file, const char __user *from, size_t len, loff_t *pos)
{
	void *patch;

	guard(mutex)(&ecbus_lock);
	if (len > PAGE_SIZE || ecbus_nr_patches == ECBUS_PATCHES)
		return -ENOSPC;
	patch = memdup_user(from, len);
	if (IS_ERR(patch))
		return PTR_ERR(patch);
	ecbus_patches[ecbus_nr_patches++] = patch;
	return len;
}

static const struct file_operations ecbus_fops = {
	.owner = THIS_MODULE,
	.read = ecbus_read,
	.write = ecbus_write,
	.unlocked_ioctl = ecbus_ioctl,
};

static struct miscdevice ecbus_misc = { MISC_DYNAMIC_MINOR, "ecbus", &ecbus_fops };

static int __init ecbus_init(void)
{
	return misc_register(&ecbus_misc);
}
module_init(ecbus_init);

MODULE_DESCRIPTION("Embedded controller");
MODULE_LICENSE("GPL");
