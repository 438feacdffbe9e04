// SPDX-License-Identifier: GPL-2.0
/* Keeps the channels of all power meters. A read samples each. */
#include "meter.h"
#include "node.h"

static LIST_HEAD(meter_channels);
static DEFINE_MUTEX(meter_lock);

struct meter_channel *meter_add_channel(int id, const char *label, const struct meter_ops *ops)
{
	struct meter_channel *channel = kzalloc(sizeof(*channel), GFP_KERNEL);

	if (!channel)
		return NULL;
	channel->id = id;
	channel->ops = ops;
	strscpy(channel->label, label);
	guard(mutex)(&meter_lock);
	list_add_tail(&channel->link, &meter_channels);
	return channel;
}
EXPORT_SYMBOL_GPL(meter_add_channel);

void meter_remove_channel(struct meter_channel *channel)
{
	if (!channel)
		return;
	guard(mutex)(&meter_lock);
	list_del(&channel->link);
	kfree(channel);
}
EXPORT_SYMBOL_GPL(meter_remove_channel);

static ssize_t meter_scan(struct file *file, char __user *to, size_t count, loff_t *pos)
{
	struct meter_channel *channel;

	guard(mutex)(&meter_lock);
	list_for_each_entry(channel, &meter_channels, link) {
		channel->last = channel->ops->sample(channel->range);
		channel->samples++;
	}
	return 0;
}

static long meter_set_range(struct file *file, unsigned int number, unsigned long range)
{
	struct meter_channel *channel;

	guard(mutex)(&meter_lock);
	list_for_each_entry(channel, &meter_channels, link)
		channel->range = range % 8;
	return 0;
}

DEFINE_NODE(.read = meter_scan, .unlocked_ioctl = meter_set_range);
module_misc_device(node);

MODULE_DESCRIPTION("The core of the power meters");
MODULE_LICENSE("GPL");
