// SPDX-License-Identifier: GPL-2.0
/* A converter that scans its channels on a timer. */
#include <linux/fs.h>
#include <linux/hrtimer.h>
#include <linux/kfifo.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/workqueue.h>

#define CXADC_INPUTS	11
#define CXADC_TEMP	CXADC_INPUTS
#define CXADC_CHANNELS	(CXADC_INPUTS + 1)
#define CXADC_SLOTS	8
#define CXADC_PERIOD_NS	(250 * NSEC_PER_USEC)
#define CXADC_FULL	4095

enum {
	CXADC_SCAN = 100, CXADC_GAIN, CXADC_CALIBRATE, CXADC_ARM, CXADC_DISARM, CXADC_RESET,
	CXADC_RANGE, CXADC_SCALE,
};

struct cxadc_range {
	int millivolts;
	int bits;
};

struct cxadc_window {
	int low, high;
	unsigned long hits;
};

struct cxadc_channel {
	int gain, offset, span;
	struct cxadc_window *window;
};

struct cxadc_sample {
	u16 channel, raw;
};

struct cxadc {
	spinlock_t lock;	/* guards all that follows */
	struct hrtimer timer;
	struct work_struct calibration;
	unsigned long armed, uncalibrated;
	unsigned int ticks, scan_length;
	u32 scan[CXADC_SLOTS];
	const struct cxadc_range *range;
	struct cxadc_channel channels[CXADC_CHANNELS];
	DECLARE_KFIFO(samples, struct cxadc_sample, 32);
};

static const struct cxadc_range cxadc_ranges[] = { { 1200, 12 }, { 2500, 12 }, { 3300, 10 } };
static struct cxadc *adc;

static int cxadc_convert(const struct cxadc_channel *channel, int level)
{
	return min(level * channel->gain, CXADC_FULL);
}

static enum hrtimer_restart cxadc_tick(struct hrtimer *timer)
{
	guard(spinlock)(&adc->lock);
	adc->ticks++;
	for (unsigned int slot = 0; slot < adc->scan_length; slot++) {
		u32 index = adc->scan[slot];
		struct cxadc_channel *channel = &adc->channels[index];
		struct cxadc_sample sample = { index, cxadc_convert(channel, adc->ticks % 900) };

		kfifo_put(&adc->samples, sample);
		if (test_bit(index, &adc->armed) &&
		    (sample.raw < channel->window->low || sample.raw > channel->window->high))
			channel->window->hits++;
	}
	hrtimer_forward_now(timer, CXADC_PERIOD_NS);
	return HRTIMER_RESTART;
}

static void cxadc_calibrate_work(struct work_struct *work)
{
	unsigned int index;

	guard(spinlock_irq)(&adc->lock);
	for_each_set_bit(index, &adc->uncalibrated, CXADC_CHANNELS) {
		struct cxadc_channel *channel = &adc->channels[index];

		channel->offset = cxadc_convert(channel, 100);
		channel->span = cxadc_convert(channel, 1000) - channel->offset;
	}
	adc->uncalibrated = 0;
}

static long cxadc_set_scan(unsigned long mask)
{
	unsigned int index, slot = 0;

	if (mask >> CXADC_CHANNELS || hweight_long(mask & ~BIT(CXADC_TEMP)) > CXADC_SLOTS)
		return -EINVAL;
	guard(spinlock_irq)(&adc->lock);
	for_each_set_bit(index, &mask, CXADC_CHANNELS)
		adc->scan[slot++] = index;
	adc->scan_length = slot;
	kfifo_reset(&adc->samples);
	return 0;
}

static long cxadc_set_gain(unsigned long arg)
{
	unsigned long index = arg & 0xff, gain = arg >> 8;

	if (index >= CXADC_CHANNELS || !is_power_of_2(gain) || gain > 64)
		return -EINVAL;
	guard(spinlock_irq)(&adc->lock);
	adc->channels[index].gain = gain;
	return 0;
}

static long cxadc_calibrate(unsigned long mask)
{
	guard(spinlock_irq)(&adc->lock);
	adc->uncalibrated |= mask;
	return schedule_work(&adc->calibration) ? 0 : -EBUSY;
}

static long cxadc_arm(unsigned long index)
{
	struct cxadc_window *window;

	if (index >= CXADC_CHANNELS)
		return -EINVAL;
	guard(spinlock_irq)(&adc->lock);
	if (adc->channels[index].window)
		return -EBUSY;
	window = kzalloc(sizeof(*window), GFP_ATOMIC);
	if (!window)
		return -ENOMEM;
	window->low = CXADC_FULL / 16;
	window->high = CXADC_FULL / 2;
	adc->channels[index].window = window;
	__set_bit(index, &adc->armed);
	return 0;
}

static long cxadc_disarm(unsigned long index)
{
	if (index >= CXADC_CHANNELS)
		return -EINVAL;
	guard(spinlock_irq)(&adc->lock);
	if (!__test_and_clear_bit(index, &adc->armed))
		return -ENOENT;
	kfree(adc->channels[index].window);
	adc->channels[index].window = NULL;
	return 0;
}

static long cxadc_reset_channel(unsigned long index)
{
	if (index >= CXADC_CHANNELS)
		return -EINVAL;
	guard(spinlock_irq)(&adc->lock);
	kfree(adc->channels[index].window);
	adc->channels[index] = (struct cxadc_channel){ .gain = 1, .span = CXADC_FULL };
	return 0;
}

static long cxadc_set_range(unsigned long index)
{
	if (index >= ARRAY_SIZE(cxadc_ranges))
		return -EINVAL;
	guard(spinlock_irq)(&adc->lock);
	adc->range = &cxadc_ranges[index];
	return 0;
}

static long cxadc_get_scale(unsigned long unused)
{
	guard(spinlock_irq)(&adc->lock);
	return adc->range->millivolts * 1000 >> adc->range->bits;
}

static long cxadc_ioctl(struct file *file, unsigned int command, unsigned long arg)
{
	static long (*const handlers[])(unsigned long) = {
		cxadc_set_scan, cxadc_set_gain, cxadc_calibrate, cxadc_arm, cxadc_disarm,
		cxadc_reset_channel, cxadc_set_range, cxadc_get_scale,
	};

	command -= CXADC_SCAN;
	return command < ARRAY_SIZE(handlers) ? handlers[command](arg) : -ENOTTY;
}

static ssize_t cxadc_read(struct file *file, char __user *to, size_t size, loff_t *position)
{
	struct cxadc_sample sample;
	int values[16], count = 0;

	spin_lock_irq(&adc->lock);
	while (count < ARRAY_SIZE(values) && kfifo_get(&adc->samples, &sample)) {
		struct cxadc_channel *channel = &adc->channels[sample.channel];

		values[count++] = (sample.raw - channel->offset) * 1000 / channel->span;
	}
	spin_unlock_irq(&adc->lock);
	if (!count)
		return -EAGAIN;
	size = min(size, count * sizeof(*values));
	return copy_to_user(to, values, size) ? -EFAULT : size;
}

static const struct file_operations cxadc_fops = {
	.owner = THIS_MODULE,
	.read = cxadc_read,
	.unlocked_ioctl = cxadc_ioctl,
};

static struct miscdevice cxadc_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "cxadc",
	.fops = &cxadc_fops,
};

static int __init cxadc_init(void)
{
	int error;

	adc = kzalloc(sizeof(*adc), GFP_KERNEL);
	if (!adc)
		return -ENOMEM;
	spin_lock_init(&adc->lock);
	INIT_KFIFO(adc->samples);
	INIT_WORK(&adc->calibration, cxadc_calibrate_work);
	adc->range = cxadc_ranges;
	for (int index = 0; index < CXADC_CHANNELS; index++)
		cxadc_reset_channel(index);
	error = misc_register(&cxadc_device);
	if (error) {
		kfree(adc);
		return error;
	}
	hrtimer_init(&adc->timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
	adc->timer.function = cxadc_tick;
	hrtimer_start(&adc->timer, CXADC_PERIOD_NS, HRTIMER_MODE_REL);
	return 0;
}
module_init(cxadc_init);

MODULE_DESCRIPTION("Scanning converter");
MODULE_LICENSE("GPL");
