// SPDX-License-Identifier: GPL-2.0
/* A PTP clock with timestamp readers, an alarm and a periodic output. */
#include <linux/delay.h>
#include <linux/hrtimer.h>
#include <linux/timer.h>
#include <linux/vmalloc.h>
#include "ioctab.h"

#define PTPIF_EVENTS	1024
#define PTPIF_PINS	16

struct ptpif_reader {
	struct list_head node;
	unsigned int head;
	ktime_t events[PTPIF_EVENTS];
};

struct ptpif_alarm {
	struct timer_list timer;
	unsigned long period, fired;
};

struct ptpif_wave {
	unsigned int ticks, high;
};

struct ptpif_perout {
	const struct ptpif_wave *wave;
	unsigned int phase, level;
};

static const struct ptpif_wave ptpif_waves[] = { { 2, 1 }, { 10, 1 }, { 10, 5 } };
static DEFINE_MUTEX(ptpif_mutex);
static DEFINE_SPINLOCK(ptpif_lock);
static LIST_HEAD(ptpif_readers);
static struct hrtimer ptpif_ticker;
static struct ptpif_alarm *ptpif_alarm;
static struct ptpif_perout *ptpif_perout;
static char *ptpif_pin_names[PTPIF_PINS];
static unsigned int ptpif_nr_pins;
static u16 ptpif_regs[4];
static bool ptpif_running;

static enum hrtimer_restart ptpif_tick(struct hrtimer *timer)
{
	struct ptpif_reader *reader;
	struct ptpif_perout *out;

	guard(spinlock)(&ptpif_lock);
	list_for_each_entry(reader, &ptpif_readers, node)
		reader->events[reader->head++ % PTPIF_EVENTS] = ktime_get();
	out = READ_ONCE(ptpif_perout);
	if (out) {
		out->phase = (out->phase + 1) % out->wave->ticks;
		out->level = out->phase < out->wave->high;
	}
	hrtimer_forward_now(timer, ms_to_ktime(5));
	return HRTIMER_RESTART;
}

static long ptpif_run(unsigned long on)
{
	guard(mutex)(&ptpif_mutex);
	ptpif_running = on;
	if (on)
		hrtimer_start(&ptpif_ticker, ms_to_ktime(5), HRTIMER_MODE_REL_PINNED);
	else
		hrtimer_cancel(&ptpif_ticker);
	return 0;
}

static void ptpif_mdio_write(unsigned int reg, u16 value)
{
	usleep_range(2000, 2200);
	WRITE_ONCE(ptpif_regs[reg], value);
}

static long ptpif_perout_enable(unsigned long wave)
{
	guard(mutex)(&ptpif_mutex);
	if (wave >= ARRAY_SIZE(ptpif_waves) || ptpif_perout)
		return -EINVAL;
	ptpif_perout = kzalloc(sizeof(*ptpif_perout), GFP_KERNEL);
	if (!ptpif_perout)
		return -ENOMEM;
	ptpif_mdio_write(0, ptpif_waves[wave].ticks);
	ptpif_mdio_write(1, ptpif_waves[wave].high);
	ptpif_mdio_write(2, 1);
	ptpif_perout->wave = &ptpif_waves[wave];
	return 0;
}

static long ptpif_perout_disable(unsigned long arg)
{
	guard(mutex)(&ptpif_mutex);
	ptpif_mdio_write(2, 0);
	guard(spinlock_irq)(&ptpif_lock);
	kfree(ptpif_perout);
	ptpif_perout = NULL;
	return 0;
}

static void ptpif_alarm_fire(struct timer_list *timer)
{
	struct ptpif_alarm *alarm = from_timer(alarm, timer, timer);

	alarm->fired++;
	mod_timer(timer, jiffies + alarm->period);
}

static long ptpif_alarm_set(unsigned long ms)
{
	if (!ms || ms > 60000)
		return -EINVAL;
	guard(mutex)(&ptpif_mutex);
	if (!ptpif_alarm) {
		ptpif_alarm = kzalloc(sizeof(*ptpif_alarm), GFP_KERNEL);
		if (!ptpif_alarm)
			return -ENOMEM;
		timer_setup(&ptpif_alarm->timer, ptpif_alarm_fire, 0);
	}
	ptpif_alarm->period = msecs_to_jiffies(ms);
	mod_timer(&ptpif_alarm->timer, jiffies + ptpif_alarm->period);
	return 0;
}

static long ptpif_alarm_clear(unsigned long arg)
{
	guard(mutex)(&ptpif_mutex);
	if (ptpif_alarm)
		timer_shutdown_sync(&ptpif_alarm->timer);
	kfree(ptpif_alarm);
	ptpif_alarm = NULL;
	return 0;
}

static long ptpif_reset(unsigned long arg)
{
	guard(mutex)(&ptpif_mutex);
	ptpif_mdio_write(3, 0x8000);
	while (ptpif_nr_pins)
		kfree(ptpif_pin_names[--ptpif_nr_pins]);
	kfree(ptpif_alarm);
	ptpif_alarm = NULL;
	return 0;
}

static ssize_t ptpif_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	char *name;

	guard(mutex)(&ptpif_mutex);
	if (len >= 64 || ptpif_nr_pins == PTPIF_PINS)
		return -EINVAL;
	name = memdup_user_nul(buf, len);
	if (IS_ERR(name))
		return PTR_ERR(name);
	ptpif_pin_names[ptpif_nr_pins++] = name;
	return len;
}

static int ptpif_open(struct inode *inode, struct file *file)
{
	struct ptpif_reader *reader = vzalloc(sizeof(*reader));

	if (!reader)
		return -ENOMEM;
	file->private_data = reader;
	guard(spinlock_irq)(&ptpif_lock);
	list_add_tail(&reader->node, &ptpif_readers);
	return 0;
}

static int ptpif_release(struct inode *inode, struct file *file)
{
	struct ptpif_reader *reader = file->private_data;

	if (READ_ONCE(ptpif_running)) {
		guard(spinlock_irq)(&ptpif_lock);
		list_del(&reader->node);
	}
	vfree(reader);
	return 0;
}

static const ioctab_fn ptpif_ioctls[] = {
	ptpif_run, ptpif_perout_enable, ptpif_perout_disable, ptpif_alarm_set, ptpif_alarm_clear,
	ptpif_reset,
};

IOCTAB_DEVICE(ptpif, .open = ptpif_open, .release = ptpif_release, .write = ptpif_write);

static int __init ptpif_init(void)
{
	hrtimer_init(&ptpif_ticker, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED);
	ptpif_ticker.function = ptpif_tick;
	return misc_register(&ptpif_misc);
}
module_init(ptpif_init);

MODULE_DESCRIPTION("A PTP clock with timestamp readers, an alarm and a periodic output");
MODULE_LICENSE("GPL");
