// SPDX-License-Identifier: GPL-2.0
/* A modem whose carrier comes and goes. A work item watches it. */
#include <linux/delay.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/workqueue.h>
#include "argument.h"

#define DESCRIPTORS	32
#define POLL_JIFFIES	2

enum { RESUME = 100, SUSPEND, SET_FADING, SEND, SWITCH_BAND };

struct uplink_channel {
	u32 band;
	u32 tail;
	u32 descriptors[DESCRIPTORS];
};

struct uplink {
	struct mutex lock;	/* the state of the link */
	struct delayed_work monitor;
	unsigned int polls;
	unsigned int fading;
	unsigned int band;
	unsigned long dropped;
	struct uplink_channel *channel;
	struct uplink_channel channels[2];
};

static struct uplink *modem;

static bool uplink_has_carrier(struct uplink *up)
{
	return !up->fading || ++up->polls % up->fading;
}

static void uplink_monitor(struct work_struct *work)
{
	struct uplink *up = container_of(work, struct uplink, monitor.work);

	mutex_lock(&up->lock);
	if (!uplink_has_carrier(up))
		up->channel = NULL;
	else if (!up->channel)
		up->channel = &up->channels[up->band];
	mutex_unlock(&up->lock);
	schedule_delayed_work_on(raw_smp_processor_id(), &up->monitor, POLL_JIFFIES);
}

static noinline int uplink_resume(struct uplink *up)
{
	mutex_lock(&up->lock);
	up->channel = &up->channels[up->band];
	schedule_delayed_work_on(raw_smp_processor_id(), &up->monitor, POLL_JIFFIES);
	mutex_unlock(&up->lock);
	return 0;
}

static noinline int uplink_suspend(struct uplink *up)
{
	mutex_lock(&up->lock);
	/* The radio needs this long to send what it has. */
	msleep(40);
	cancel_delayed_work_sync(&up->monitor);
	up->channel = NULL;
	mutex_unlock(&up->lock);
	return 0;
}

static noinline int uplink_switch_band(struct uplink *up, unsigned int band)
{
	mutex_lock(&up->lock);
	up->band = band % ARRAY_SIZE(up->channels);
	up->channels[up->band].band = band;
	if (up->channel)
		up->channel = &up->channels[up->band];
	mutex_unlock(&up->lock);
	return 0;
}

static noinline void uplink_transmit(struct uplink *up, u32 frame)
{
	if (!up->channel) {
		up->dropped++;
		usleep_range(100, 200);
		return;
	}
	/* Until the next slot begins. */
	usleep_range(100, 200);
	up->channel->descriptors[up->channel->tail++ % DESCRIPTORS] = frame;
}

static long uplink_ioctl(struct file *file, unsigned int command, unsigned long arg)
{
	struct uplink *up = modem;
	unsigned int number;
	int error = get_argument(arg, &number);

	if (error)
		return error;
	switch (command) {
	case RESUME:
		return uplink_resume(up);
	case SUSPEND:
		return uplink_suspend(up);
	case SET_FADING:
		up->fading = number;
		return 0;
	case SEND:
		for (u32 frame = 0; frame < number; frame++)
			uplink_transmit(up, frame);
		return 0;
	case SWITCH_BAND:
		return uplink_switch_band(up, number);
	}
	return -ENOTTY;
}

static const struct file_operations uplink_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = uplink_ioctl,
};

static struct miscdevice uplink_device = { MISC_DYNAMIC_MINOR, "uplink", &uplink_fops };

static int __init uplink_init(void)
{
	modem = kzalloc(sizeof(*modem), GFP_KERNEL);
	if (!modem)
		return -ENOMEM;
	mutex_init(&modem->lock);
	INIT_DELAYED_WORK(&modem->monitor, uplink_monitor);
	return misc_register(&uplink_device);
}
module_init(uplink_init);

MODULE_DESCRIPTION("A modem");
MODULE_LICENSE("GPL");
