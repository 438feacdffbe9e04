// SPDX-License-Identifier: GPL-2.0
/* An eight-channel ADC with a scan sequencer, a software trigger and an averaging filter. */
#include <linux/hrtimer.h>
#include <linux/kfifo.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/workqueue.h>

#define ADCSEQ_CHANNELS		8
#define ADCSEQ_BITS		12
#define ADCSEQ_MAX_SHIFT	8
#define ADCSEQ_FIRST_IOCTL	100

struct adcseq_ref {
	unsigned int millivolts;
	bool fitted;
};

struct adcseq_calib {
	s16 offset[ADCSEQ_CHANNELS];
};

struct adcseq {
	struct mutex lock;	/* the settings, and readers of the FIFO */
	struct hrtimer trigger;
	struct work_struct filter;
	const struct adcseq_ref *vref;
	unsigned long mask;
	bool stamped;
	u8 ratio;
	u32 noise;
	u32 sum[ADCSEQ_CHANNELS];
	u32 mean[ADCSEQ_CHANNELS];
	u16 scan[ADCSEQ_CHANNELS] __aligned(8);
	struct adcseq_calib *calib;
	DECLARE_KFIFO(fifo, u8, 1024);
};

static const struct adcseq_ref adcseq_refs[] = {
	{ 2500, true }, { 3300, true }, { 4096, false }, { 1200, true },
};

static struct adcseq *adcseq_device;

static u16 adcseq_convert(struct adcseq *adc, unsigned int channel)
{
	adc->noise = adc->noise * 1664525 + 1013904223;
	return channel * 400 + (adc->noise >> 26);
}

static void adcseq_push(struct adcseq *adc, void *data, size_t bytes, s64 time)
{
	if (adc->stamped) {
		bytes = ALIGN(bytes, sizeof(time));
		*(s64 *)(data + bytes) = time;
		bytes += sizeof(time);
	}
	if (kfifo_avail(&adc->fifo) >= bytes)
		kfifo_in(&adc->fifo, (u8 *)data, bytes);
}

static enum hrtimer_restart adcseq_scan_done(struct hrtimer *timer)
{
	struct adcseq *adc = container_of(timer, struct adcseq, trigger);
	unsigned int channel, count = 0;

	for_each_set_bit(channel, &adc->mask, ADCSEQ_CHANNELS) {
		u16 sample = adcseq_convert(adc, channel);

		adc->sum[channel] = sample * adc->ratio;
		adc->scan[count++] = sample;
	}
	adcseq_push(adc, adc->scan, count * sizeof(u16), ktime_get_ns());
	schedule_work(&adc->filter);
	return HRTIMER_NORESTART;
}

static void adcseq_filter_work(struct work_struct *work)
{
	struct adcseq *adc = container_of(work, struct adcseq, filter);
	unsigned int channel;

	guard(mutex)(&adc->lock);
	for_each_set_bit(channel, &adc->mask, ADCSEQ_CHANNELS)
		adc->mean[channel] = (3 * adc->mean[channel] + adc->sum[channel] / adc->ratio) / 4;
}

static long adcseq_set_mask(struct adcseq *adc, unsigned long mask)
{
	if (!mask || mask >> ADCSEQ_CHANNELS)
		return -EINVAL;
	hrtimer_cancel(&adc->trigger);
	adc->mask = mask;
	kfifo_reset(&adc->fifo);
	return 0;
}

static long adcseq_set_stamped(struct adcseq *adc, unsigned long on)
{
	hrtimer_cancel(&adc->trigger);
	adc->stamped = on;
	kfifo_reset(&adc->fifo);
	return 0;
}

static long adcseq_set_oversampling(struct adcseq *adc, unsigned long shift)
{
	if (shift > ADCSEQ_MAX_SHIFT)
		return -EINVAL;
	adc->ratio = BIT(shift);
	memset(adc->sum, 0, sizeof(adc->sum));
	return 0;
}

static const struct adcseq_ref *adcseq_find_ref(unsigned long index)
{
	if (index >= ARRAY_SIZE(adcseq_refs))
		return ERR_PTR(-EINVAL);
	return adcseq_refs[index].fitted ? &adcseq_refs[index] : ERR_PTR(-ENODEV);
}

static long adcseq_set_reference(struct adcseq *adc, unsigned long index)
{
	adc->vref = adcseq_find_ref(index);
	if (IS_ERR(adc->vref))
		return PTR_ERR(adc->vref);
	memset(adc->mean, 0, sizeof(adc->mean));
	return 0;
}

static long adcseq_start_scan(struct adcseq *adc, unsigned long unused)
{
	hrtimer_start(&adc->trigger, 200 * NSEC_PER_USEC, HRTIMER_MODE_REL_PINNED);
	return 0;
}

static long adcseq_calibrate(struct adcseq *adc, unsigned long unused)
{
	struct adcseq_calib *calib = kmalloc(sizeof(*calib), GFP_KERNEL);

	if (!calib)
		return -ENOMEM;
	for (int channel = 0; channel < ADCSEQ_CHANNELS; channel++)
		calib->offset[channel] = adcseq_convert(adc, 0);
	kfree(adc->calib);
	adc->calib = calib;
	return 0;
}

static long adcseq_get_millivolts(struct adcseq *adc, unsigned long channel)
{
	int value;

	if (channel >= ADCSEQ_CHANNELS)
		return -EINVAL;
	value = adc->mean[channel];
	if (adc->calib)
		value = max(value - adc->calib->offset[channel], 0);
	return value * adc->vref->millivolts >> ADCSEQ_BITS;
}

static long (*const adcseq_ioctls[])(struct adcseq *, unsigned long) = {
	adcseq_set_mask, adcseq_set_stamped, adcseq_set_oversampling, adcseq_set_reference,
	adcseq_start_scan, adcseq_calibrate, adcseq_get_millivolts,
};

static long adcseq_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	cmd -= ADCSEQ_FIRST_IOCTL;
	if (cmd >= ARRAY_SIZE(adcseq_ioctls))
		return -ENOTTY;
	guard(mutex)(&adcseq_device->lock);
	return adcseq_ioctls[cmd](adcseq_device, arg);
}

static ssize_t adcseq_read(struct file *file, char __user *to, size_t size, loff_t *pos)
{
	unsigned int copied;

	guard(mutex)(&adcseq_device->lock);
	return kfifo_to_user(&adcseq_device->fifo, to, size, &copied) ?: copied;
}

static const struct file_operations adcseq_fops = {
	.owner = THIS_MODULE,
	.read = adcseq_read,
	.unlocked_ioctl = adcseq_ioctl,
};

static struct miscdevice adcseq_misc = { MISC_DYNAMIC_MINOR, "adcseq", &adcseq_fops };

static int __init adcseq_init(void)
{
	struct adcseq *adc = kzalloc(sizeof(*adc), GFP_KERNEL);
	int err;

	if (!adc)
		return -ENOMEM;
	mutex_init(&adc->lock);
	hrtimer_init(&adc->trigger, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED);
	adc->trigger.function = adcseq_scan_done;
	INIT_WORK(&adc->filter, adcseq_filter_work);
	INIT_KFIFO(adc->fifo);
	adc->vref = adcseq_refs;
	adc->mask = 1;
	adc->ratio = 1;
	adcseq_device = adc;
	err = misc_register(&adcseq_misc);
	if (err)
		kfree(adc);
	return err;
}
module_init(adcseq_init);

MODULE_DESCRIPTION("ADC with a scan sequencer");
MODULE_LICENSE("GPL");
