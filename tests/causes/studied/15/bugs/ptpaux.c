// SPDX-License-Identifier: GPL-2.0
/* The auxiliary inputs of a PTP clock. */
#include <linux/delay.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/timer.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>
#include <linux/workqueue.h>

#define PTPX_CHANNELS	4
#define PTPX_STAMPS	1024
#define PTPX_PULSE	msecs_to_jiffies(12)
#define PTPX_REFRESH	msecs_to_jiffies(8)

enum { PTPX_START = 100, PTPX_STOP, PTPX_SUBSCRIBE, PTPX_MASK, PTPX_STEP, PTPX_SELECT_SOURCE };

struct ptpx_stamp {
	u64 time;
	u32 channel;
	u32 sequence;
};

struct ptpx_reader {
	struct list_head node;
	unsigned long mask;
	unsigned int head, tail;
	struct ptpx_stamp stamps[PTPX_STAMPS];
};

static struct ptpx_clock {
	struct mutex lock;	/* guards the time and the source */
	u64 time, cycles;
	unsigned int source;
	bool running;
	struct delayed_work refresh;
	spinlock_t readers_lock;	/* guards the readers and their stamps */
	struct list_head readers;
	struct timer_list pulse;
	u32 sequence;
} ptpx;

static void ptpx_advance(struct ptpx_clock *clock)
{
	u64 cycles = ktime_get_raw_ns();

	clock->time += (u32)(cycles - clock->cycles);
	clock->cycles = cycles;
}

/* The hardware counts in 32 bits, so it has to be read often. */
static void ptpx_refresh(struct work_struct *work)
{
	struct ptpx_clock *clock = container_of(work, struct ptpx_clock, refresh.work);

	mutex_lock(&clock->lock);
	ptpx_advance(clock);
	if (clock->running)
		schedule_delayed_work(&clock->refresh, PTPX_REFRESH);
	mutex_unlock(&clock->lock);
}

static void ptpx_pulse(struct timer_list *timer)
{
	struct ptpx_clock *clock = from_timer(clock, timer, pulse);
	struct ptpx_stamp stamp = { READ_ONCE(clock->time) };
	struct ptpx_reader *reader;

	spin_lock(&clock->readers_lock);
	stamp.sequence = clock->sequence++;
	stamp.channel = stamp.sequence % PTPX_CHANNELS;
	list_for_each_entry(reader, &clock->readers, node) {
		if (reader->mask & BIT(stamp.channel) && reader->head - reader->tail < PTPX_STAMPS)
			reader->stamps[reader->head++ % PTPX_STAMPS] = stamp;
	}
	spin_unlock(&clock->readers_lock);
	mod_timer(timer, jiffies + PTPX_PULSE);
}

static long ptpx_start(struct ptpx_reader *reader, unsigned long unused)
{
	guard(mutex)(&ptpx.lock);
	ptpx.running = true;
	ptpx.cycles = ktime_get_raw_ns();
	schedule_delayed_work(&ptpx.refresh, PTPX_REFRESH);
	mod_timer(&ptpx.pulse, jiffies + PTPX_PULSE);
	return 0;
}

static long ptpx_stop(struct ptpx_reader *reader, unsigned long unused)
{
	scoped_guard(mutex, &ptpx.lock)
		ptpx.running = false;
	cancel_delayed_work_sync(&ptpx.refresh);
	del_timer_sync(&ptpx.pulse);
	return 0;
}

static long ptpx_subscribe(struct ptpx_reader *reader, unsigned long unused)
{
	guard(spinlock_bh)(&ptpx.readers_lock);
	if (!list_empty(&reader->node))
		return -EALREADY;
	reader->mask = GENMASK(PTPX_CHANNELS - 1, 0);
	list_add_tail(&reader->node, &ptpx.readers);
	return 0;
}

static long ptpx_set_mask(struct ptpx_reader *reader, unsigned long mask)
{
	if (mask >> PTPX_CHANNELS)
		return -EINVAL;
	guard(spinlock_bh)(&ptpx.readers_lock);
	reader->mask = mask;
	return 0;
}

static long ptpx_step(struct ptpx_reader *reader, unsigned long nanoseconds)
{
	guard(mutex)(&ptpx.lock);
	ptpx_advance(&ptpx);
	ptpx.time += nanoseconds;
	return 0;
}

static long ptpx_select_source(struct ptpx_reader *reader, unsigned long source)
{
	if (source > 2)
		return -EINVAL;
	guard(mutex)(&ptpx.lock);
	if (source == ptpx.source)
		return 0;
	ptpx_advance(&ptpx);
	ptpx.source = source;
	/* The PLL settles. */
	msleep(25);
	cancel_delayed_work_sync(&ptpx.refresh);
	ptpx.cycles = ktime_get_raw_ns();
	if (ptpx.running)
		schedule_delayed_work(&ptpx.refresh, PTPX_REFRESH);
	return 0;
}

static long (*const ptpx_ioctls[])(struct ptpx_reader *, unsigned long) = {
	ptpx_start, ptpx_stop, ptpx_subscribe, ptpx_set_mask, ptpx_step, ptpx_select_source,
};

static long ptpx_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	if (cmd < PTPX_START || cmd > PTPX_SELECT_SOURCE)
		return -ENOTTY;
	return ptpx_ioctls[cmd - PTPX_START](file->private_data, arg);
}

static ssize_t ptpx_read(struct file *file, char __user *data, size_t count, loff_t *pos)
{
	struct ptpx_reader *reader = file->private_data;
	struct ptpx_stamp stamp;
	bool empty;

	if (count < sizeof(stamp))
		return -EINVAL;
	spin_lock_bh(&ptpx.readers_lock);
	empty = reader->head == reader->tail;
	if (!empty)
		stamp = reader->stamps[reader->tail++ % PTPX_STAMPS];
	spin_unlock_bh(&ptpx.readers_lock);
	if (empty)
		return 0;
	return copy_to_user(data, &stamp, sizeof(stamp)) ? -EFAULT : sizeof(stamp);
}

static int ptpx_open(struct inode *inode, struct file *file)
{
	struct ptpx_reader *reader = vzalloc(sizeof(*reader));

	if (!reader)
		return -ENOMEM;
	INIT_LIST_HEAD(&reader->node);
	file->private_data = reader;
	return 0;
}

static int ptpx_release(struct inode *inode, struct file *file)
{
	struct ptpx_reader *reader = file->private_data;

	spin_lock_bh(&ptpx.readers_lock);
	if (reader->mask)
		list_del(&reader->node);
	spin_unlock_bh(&ptpx.readers_lock);
	vfree(reader);
	return 0;
}

static const struct file_operations ptpx_fops = {
	.owner = THIS_MODULE,
	.open = ptpx_open,
	.release = ptpx_release,
	.read = ptpx_read,
	.unlocked_ioctl = ptpx_ioctl,
};

static struct miscdevice ptpx_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "ptpaux",
	.fops = &ptpx_fops,
};

static int __init ptpx_init(void)
{
	mutex_init(&ptpx.lock);
	spin_lock_init(&ptpx.readers_lock);
	INIT_LIST_HEAD(&ptpx.readers);
	INIT_DELAYED_WORK(&ptpx.refresh, ptpx_refresh);
	timer_setup(&ptpx.pulse, ptpx_pulse, 0);
	return misc_register(&ptpx_device);
}
module_init(ptpx_init);

MODULE_DESCRIPTION("The auxiliary inputs of a PTP clock");
MODULE_LICENSE("GPL");
