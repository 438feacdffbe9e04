// SPDX-License-Identifier: GPL-2.0
/* A clock that stamps external events for its readers. */
#include <linux/delay.h>
#include <linux/ktime.h>
#include "numbered.h"

#define PTS_OUTPUTS	4
#define PTS_EVENTS	16

struct pts_chip {
	u64 (*gettime)(void);
	unsigned int tick_ns;
};

struct pts_reader {
	struct list_head node;
	struct mutex lock;	/* guards the mask */
	unsigned long mask;
	unsigned int head;
	u64 events[PTS_EVENTS];
};

struct pts_clock {
	struct mutex lock;	/* guards the readers and the outputs */
	struct list_head readers;
	const struct pts_chip *chip;
	u64 period_ns[PTS_OUTPUTS];
};

static u64 pts_chip_time(void)
{
	return ktime_get_real_ns();
}

static const struct pts_chip pts_chip = { pts_chip_time, 8 };
static struct pts_clock *pts;

static void pts_queue(struct pts_reader *reader, u64 ns)
{
	reader->events[reader->head++ % PTS_EVENTS] = ns;
}

static int pts_subscribe(struct file *file, unsigned long mask)
{
	struct pts_reader *reader = file->private_data;

	if (!mask)
		return -EINVAL;
	guard(mutex)(&pts->lock);
	guard(mutex)(&reader->lock);
	if (reader->mask != mask)
		list_add(&reader->node, &pts->readers);
	reader->mask = mask;
	return 0;
}

static int pts_unsubscribe(struct file *file, unsigned long arg)
{
	struct pts_reader *reader = file->private_data;

	guard(mutex)(&reader->lock);
	if (reader->mask)
		list_del(&reader->node);
	reader->mask = 0;
	return 0;
}

/* The latched stamps come over a slow bus. */
static int pts_fetch(struct file *file, unsigned long channel)
{
	struct pts_reader *reader;

	if (channel >= BITS_PER_LONG)
		return -EINVAL;
	guard(mutex)(&pts->lock);
	list_for_each_entry(reader, &pts->readers, node) {
		if (!(reader->mask & BIT(channel)))
			continue;
		usleep_range(8000, 9000);
		pts_queue(reader, pts->chip->gettime());
	}
	return 0;
}

static int pts_set_period(struct file *file, unsigned long arg)
{
	s8 output = arg;
	u64 ns = arg >> 8;

	if (output >= PTS_OUTPUTS || ns < 1000)
		return -EINVAL;
	guard(mutex)(&pts->lock);
	pts->period_ns[output] = ns;
	return 0;
}

static int pts_pulse(struct file *file, unsigned long arg)
{
	struct pts_reader *reader;
	u64 now;

	guard(mutex)(&pts->lock);
	now = pts->chip->gettime();
	list_for_each_entry(reader, &pts->readers, node)
		pts_queue(reader, now);
	return 0;
}

static ssize_t pts_read(struct file *file, char __user *buf, size_t len, loff_t *pos)
{
	struct pts_reader *reader = file->private_data;

	len = min(len, sizeof(reader->events));
	return copy_to_user(buf, reader->events, len) ? -EFAULT : len;
}

static int pts_open(struct inode *inode, struct file *file)
{
	struct pts_reader *reader = kzalloc(sizeof(*reader), GFP_KERNEL);

	if (!reader)
		return -ENOMEM;
	mutex_init(&reader->lock);
	file->private_data = reader;
	return 0;
}

static int pts_release(struct inode *inode, struct file *file)
{
	struct pts_reader *reader = file->private_data;

	guard(mutex)(&pts->lock);
	if (reader->mask)
		list_del(&reader->node);
	kfree(reader);
	return 0;
}

static int __init pts_setup(void)
{
	pts = kzalloc(sizeof(*pts), GFP_KERNEL);
	if (!pts)
		return -ENOMEM;
	mutex_init(&pts->lock);
	INIT_LIST_HEAD(&pts->readers);
	pts->chip = &pts_chip;
	return 0;
}

static const command_fn pts_commands[] = {
	pts_subscribe,
	pts_unsubscribe,
	pts_fetch,
	pts_set_period,
	pts_pulse,
};

static long pts_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	return run_command(pts_commands, ARRAY_SIZE(pts_commands), file, cmd, arg);
}

static const struct file_operations pts_fops = {
	.owner = THIS_MODULE,
	.open = pts_open,
	.release = pts_release,
	.read = pts_read,
	.unlocked_ioctl = pts_ioctl,
};

static struct miscdevice pts_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "ptpstamp",
	.fops = &pts_fops,
};

static int __init pts_init(void)
{
	return pts_setup() ?: misc_register(&pts_device);
}
module_init(pts_init);

MODULE_DESCRIPTION("A clock that stamps external events for its readers");
MODULE_LICENSE("GPL");
