// SPDX-License-Identifier: GPL-2.0
/* A converter with six analogue inputs. */
#include <linux/delay.h>
#include <linux/fs.h>
#include <linux/hrtimer.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include "fxiio.h"

#define FXADC_CHANNELS	6
#define FXADC_BUFFERS	3

enum { FXADC_MASK = 100, FXADC_ENABLE, FXADC_DISABLE, FXADC_TRIGGER, FXADC_RANGE, FXADC_AVERAGE };

struct fxadc_range {
	int microvolts;
	int offset;
};

struct fxadc_filter {
	unsigned int depth;
	unsigned int next;
	int samples[];
};

struct fxadc {
	struct fxiio_dev dev;
	struct mutex lock;	/* guards the filter */
	struct hrtimer trigger;
	u16 scan[FXADC_CHANNELS + 2] __aligned(8);
	const struct fxadc_range *range;
	struct fxadc_filter *filter;
	struct fxiio_buffer buffers[FXADC_BUFFERS];
};

static const struct fxadc_range fxadc_ranges[] = { { 125, 0 }, { 250, 2 }, { 500, 7 } };
static struct fxadc *fxadc;

static u16 fxadc_convert(unsigned int channel)
{
	return (jiffies * 37 + channel * 411) & 0xfff;
}

static enum hrtimer_restart fxadc_trigger_handler(struct hrtimer *timer)
{
	struct fxadc *adc = container_of(timer, struct fxadc, trigger);
	unsigned int channel, i = 0;

	for_each_set_bit(channel, &adc->dev.scan_mask, FXADC_CHANNELS)
		adc->scan[i++] = fxadc_convert(channel);
	fxiio_push_with_timestamp(&adc->dev, adc->scan, ktime_get_real_ns());
	return HRTIMER_NORESTART;
}

static int fxadc_average(struct fxadc *adc)
{
	struct fxadc_filter *filter;
	int sum = 0;

	/* The input has to settle. */
	usleep_range(8000, 8100);
	filter = adc->filter;
	filter->samples[filter->next++ % filter->depth] = fxadc_convert(0);
	for (unsigned int i = 0; i < filter->depth; i++)
		sum += filter->samples[i];
	return sum / (int)filter->depth;
}

static ssize_t fxadc_read(struct file *file, char __user *to, size_t count, loff_t *pos)
{
	struct fxadc *adc = fxadc;
	int value;

	if (count < sizeof(value))
		return -EINVAL;
	guard(mutex)(&adc->lock);
	value = adc->filter ? fxadc_average(adc) : fxadc_convert(0);
	value = (value - adc->range->offset) * adc->range->microvolts;
	return copy_to_user(to, &value, sizeof(value)) ? -EFAULT : sizeof(value);
}

static int fxadc_set_average(struct fxadc *adc, unsigned long depth)
{
	struct fxadc_filter *filter;

	if (depth > 64)
		return -EINVAL;
	if (depth < 2) {
		kfree(adc->filter);
		adc->filter = NULL;
		return 0;
	}
	filter = kzalloc(struct_size(filter, samples, depth), GFP_KERNEL);
	if (!filter)
		return -ENOMEM;
	filter->depth = depth;
	guard(mutex)(&adc->lock);
	kfree(adc->filter);
	adc->filter = filter;
	return 0;
}

static long fxadc_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct fxadc *adc = fxadc;

	switch (cmd) {
	case FXADC_MASK:
		fxiio_set_scan_mask(&adc->dev, arg & GENMASK(FXADC_CHANNELS - 1, 0));
		return 0;
	case FXADC_ENABLE:
		fxiio_enable_buffer(&adc->dev, &adc->buffers[arg % FXADC_BUFFERS]);
		return 0;
	case FXADC_DISABLE:
		fxiio_disable_buffer(&adc->dev, &adc->buffers[arg % FXADC_BUFFERS]);
		return 0;
	case FXADC_TRIGGER:
		hrtimer_start(&adc->trigger, arg * NSEC_PER_USEC, HRTIMER_MODE_REL);
		return 0;
	case FXADC_RANGE:
		scoped_guard(mutex, &adc->lock)
			adc->range = &fxadc_ranges[arg % ARRAY_SIZE(fxadc_ranges)];
		return 0;
	case FXADC_AVERAGE:
		return fxadc_set_average(adc, arg);
	}
	return -ENOTTY;
}

static const struct file_operations fxadc_fops = {
	.owner = THIS_MODULE,
	.read = fxadc_read,
	.unlocked_ioctl = fxadc_ioctl,
};

static struct miscdevice fxadc_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "fxadc",
	.fops = &fxadc_fops,
};

static int __init fxadc_init(void)
{
	int err;

	fxadc = kzalloc(sizeof(*fxadc), GFP_KERNEL);
	if (!fxadc)
		return -ENOMEM;
	fxiio_init_dev(&fxadc->dev);
	mutex_init(&fxadc->lock);
	hrtimer_init(&fxadc->trigger, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
	fxadc->trigger.function = fxadc_trigger_handler;
	fxadc->range = fxadc_ranges;
	err = misc_register(&fxadc_misc);
	if (err)
		kfree(fxadc);
	return err;
}
module_init(fxadc_init);

MODULE_DESCRIPTION("A converter with six analogue inputs");
MODULE_LICENSE("GPL");
