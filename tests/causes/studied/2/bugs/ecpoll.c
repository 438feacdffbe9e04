// SPDX-License-Identifier: GPL-2.0
/* An embedded controller, which is polled by a work item. */
#include "chardev.h"

enum { EC_START = FIRST_IOCTL, EC_STOP, EC_SUSPEND, EC_QUERY, EC_LABEL, EC_LIMIT };

struct ec_property {
	bool is_text;
	union {
		char *text;
		unsigned long number;
	};
};

static struct ec_property properties[4];
static DEFINE_MUTEX(ec_lock);
static unsigned int polls, period;

static void ecpoll_sample(struct work_struct *work)
{
	guard(mutex)(&ec_lock);
	polls++;
	if (period)
		schedule_delayed_work(to_delayed_work(work), msecs_to_jiffies(period));
}

static DECLARE_DELAYED_WORK(poller, ecpoll_sample);

static noinline long ecpoll_start(unsigned int ms)
{
	guard(mutex)(&ec_lock);
	period = ms;
	schedule_delayed_work(&poller, msecs_to_jiffies(ms));
	return 0;
}

static noinline long ecpoll_stop(void)
{
	scoped_guard(mutex, &ec_lock)
		period = 0;
	cancel_delayed_work_sync(&poller);
	return 0;
}

static noinline long ecpoll_suspend(void)
{
	guard(mutex)(&ec_lock);
	/* The controller has to finish its transaction. */
	msleep(25);
	period = 0;
	cancel_delayed_work_sync(&poller);
	return 0;
}

static noinline long ecpoll_query(struct ec_property *property)
{
	guard(mutex)(&ec_lock);
	return polls + (property->is_text ? strlen(property->text) : property->number);
}

static noinline long ecpoll_set_label(struct ec_property *property, unsigned int zone)
{
	char *text = kasprintf(GFP_KERNEL, "zone%u", zone);

	if (!text)
		return -ENOMEM;
	guard(mutex)(&ec_lock);
	if (property->is_text)
		kfree(property->text);
	property->text = text;
	property->is_text = true;
	return 0;
}

static noinline long ecpoll_set_limit(struct ec_property *property, unsigned int degrees)
{
	guard(mutex)(&ec_lock);
	if (property->is_text)
		kfree(property->text);
	property->number = degrees * 1000UL;
	return 0;
}

static long ecpoll_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct ec_property *property = &properties[arg % 4];

	switch (cmd) {
	case EC_START:
		return ecpoll_start(arg);
	case EC_STOP:
		return ecpoll_stop();
	case EC_SUSPEND:
		return ecpoll_suspend();
	case EC_QUERY:
		return ecpoll_query(property);
	case EC_LABEL:
		return ecpoll_set_label(property, arg >> 8);
	case EC_LIMIT:
		return ecpoll_set_limit(property, arg >> 8);
	}
	return -ENOTTY;
}

DEFINE_CHARDEV(ecpoll, .unlocked_ioctl = ecpoll_ioctl);

static int __init ecpoll_init(void)
{
	return misc_register(&ecpoll);
}
module_init(ecpoll_init);

static void __exit ecpoll_exit(void)
{
	misc_deregister(&ecpoll);
	flush_work(&poller.work);
	for (int i = 0; i < ARRAY_SIZE(properties); i++) {
		if (properties[i].is_text)
			kfree(properties[i].text);
	}
}
module_exit(ecpoll_exit);

MODULE_DESCRIPTION("An embedded controller, which is polled by a work item");
MODULE_LICENSE("GPL");
