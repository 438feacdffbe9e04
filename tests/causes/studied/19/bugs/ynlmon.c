// SPDX-License-Identifier: GPL-2.0
/* A request family that filters events and raises alerts. */
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "ynlcore.h"

struct ynlmon_filter {
	u32 mask, threshold;
	u64 matched;
};

struct ynlmon_alert {
	struct delayed_work work;
	u32 port;
};

static atomic_t ynlmon_raised;

static int ynlmon_subscribe(struct ynlcore_sock *sock, unsigned long mask)
{
	struct ynlmon_filter *filter = kzalloc(sizeof(*filter), GFP_KERNEL);

	if (!filter)
		return -ENOMEM;
	filter->mask = mask;
	filter->threshold = 100;
	sock->user_data = filter;
	return 0;
}

static void ynlmon_send_alert(struct work_struct *work)
{
	struct ynlmon_alert *alert = container_of(work, struct ynlmon_alert, work.work);

	pr_debug("alert for port %u\n", alert->port);
	atomic_inc(&ynlmon_raised);
	kfree(alert);
}

static int ynlmon_raise(struct ynlcore_sock *sock, unsigned long delay_ms)
{
	struct ynlmon_alert *alert = kzalloc(sizeof(*alert), GFP_KERNEL);

	if (!alert)
		return -ENOMEM;
	alert->port = sock->port;
	INIT_DELAYED_WORK(&alert->work, ynlmon_send_alert);
	schedule_delayed_work(&alert->work, msecs_to_jiffies(delay_ms));
	return 0;
}

static int ynlmon_count(struct ynlcore_sock *sock, unsigned long unused)
{
	return atomic_read(&ynlmon_raised);
}

static const struct ynlcore_family ynlmon_family = {
	.id = 1,
	.ops = { ynlmon_subscribe, ynlmon_raise, ynlmon_count },
};

static int __init ynlmon_init(void)
{
	return ynlcore_register(&ynlmon_family);
}
module_init(ynlmon_init);

static void __exit ynlmon_exit(void)
{
	ynlcore_unregister(&ynlmon_family);
}
module_exit(ynlmon_exit);

MODULE_DESCRIPTION("A request family that filters events and raises alerts");
MODULE_LICENSE("GPL");
