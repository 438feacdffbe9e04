// SPDX-License-Identifier: GPL-2.0
/* A hardware clock with alarms. Each open file has its own queue of timestamps. */
#include <linux/timekeeping.h>
#include <linux/timer.h>
#include "ioctab.h"
#include "ptpclk.h"

#define PTPCLK_QUEUE	16

struct ptpclk_reader {
	struct list_head node;
	unsigned int head, tail;
	u64 stamps[PTPCLK_QUEUE];
};

struct ptpclk_alarm {
	void (*handler)(void *data, u64 now);
	void *data;
};

static DEFINE_SPINLOCK(ptpclk_lock);
static LIST_HEAD(ptpclk_readers);
static struct ptpclk_alarm ptpclk_alarms[PTPCLK_ALARMS];
static struct timer_list ptpclk_timer;

static u64 ptpclk_read_counter(void)
{
	return ktime_get_raw_ns();
}

static const struct ptpclk_counter ptpclk_counter = { ptpclk_read_counter, 1, 0 };
static struct ptpclk ptpclk = { .counter = &ptpclk_counter };

struct ptpclk *ptpclk_get(void)
{
	return &ptpclk;
}
EXPORT_SYMBOL_GPL(ptpclk_get);

int ptpclk_request_alarm(void (*handler)(void *data, u64 now), void *data)
{
	guard(spinlock_bh)(&ptpclk_lock);
	for (int i = 0; i < PTPCLK_ALARMS; i++) {
		if (!ptpclk_alarms[i].handler) {
			ptpclk_alarms[i] = (struct ptpclk_alarm){ handler, data };
			return i;
		}
	}
	return -EBUSY;
}
EXPORT_SYMBOL_GPL(ptpclk_request_alarm);

void ptpclk_free_alarm(int alarm)
{
	guard(spinlock_bh)(&ptpclk_lock);
	ptpclk_alarms[alarm].handler = NULL;
}
EXPORT_SYMBOL_GPL(ptpclk_free_alarm);

static u64 ptpclk_now(void)
{
	const struct ptpclk_counter *counter = ptpclk.counter;

	return (counter->read() * counter->mult >> counter->shift) + ptpclk.offset;
}

static void ptpclk_tick(struct timer_list *timer)
{
	struct ptpclk_reader *reader;
	u64 now = ptpclk_now();

	guard(spinlock)(&ptpclk_lock);
	for (int i = 0; i < PTPCLK_ALARMS; i++) {
		if (ptpclk_alarms[i].handler)
			ptpclk_alarms[i].handler(ptpclk_alarms[i].data, now);
	}
	list_for_each_entry(reader, &ptpclk_readers, node)
		reader->stamps[reader->head++ % PTPCLK_QUEUE] = now;
	mod_timer(timer, jiffies + msecs_to_jiffies(24));
}

static int ptpclk_enable(struct file *file, unsigned long on)
{
	if (on)
		mod_timer(&ptpclk_timer, jiffies + 1);
	else
		timer_delete_sync(&ptpclk_timer);
	return 0;
}

static int ptpclk_adjtime(struct file *file, unsigned long delta)
{
	guard(spinlock_bh)(&ptpclk_lock);
	ptpclk.offset += delta;
	return 0;
}

static ssize_t ptpclk_read(struct file *file, char __user *buf, size_t len, loff_t *pos)
{
	struct ptpclk_reader *reader = file->private_data;
	u64 stamps[PTPCLK_QUEUE];
	size_t count = 0;

	scoped_guard(spinlock_bh, &ptpclk_lock) {
		if (reader->head - reader->tail > PTPCLK_QUEUE) {
			reader->tail = reader->head;
			list_del(&reader->node);
			return -EOVERFLOW;
		}
		while (reader->tail != reader->head && count < len / sizeof(u64))
			stamps[count++] = reader->stamps[reader->tail++ % PTPCLK_QUEUE];
	}
	return copy_to_user(buf, stamps, count * sizeof(u64)) ? -EFAULT : count * sizeof(u64);
}

static int ptpclk_open(struct inode *inode, struct file *file)
{
	struct ptpclk_reader *reader = kzalloc(sizeof(*reader), GFP_KERNEL);

	if (!reader)
		return -ENOMEM;
	file->private_data = reader;
	guard(spinlock_bh)(&ptpclk_lock);
	list_add_tail(&reader->node, &ptpclk_readers);
	return 0;
}

static int ptpclk_release(struct inode *inode, struct file *file)
{
	struct ptpclk_reader *reader = file->private_data;

	scoped_guard(spinlock_bh, &ptpclk_lock)
		list_del(&reader->node);
	kfree(reader);
	return 0;
}

static const ioctab_handler ptpclk_handlers[] = { ptpclk_enable, ptpclk_adjtime };

DEFINE_IOCTAB(ptpclk, .open = ptpclk_open, .release = ptpclk_release, .read = ptpclk_read);

static int __init ptpclk_init(void)
{
	timer_setup(&ptpclk_timer, ptpclk_tick, 0);
	return misc_register(&ptpclk_misc);
}
module_init(ptpclk_init);

MODULE_DESCRIPTION("Precision time clock");
MODULE_LICENSE("GPL");
