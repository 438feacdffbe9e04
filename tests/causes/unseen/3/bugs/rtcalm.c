// SPDX-License-Identifier: GPL-2.0
/* Alarms and periodic interrupts of a real-time clock. */
#include <linux/completion.h>
#include <linux/timekeeping.h>
#include <linux/timer.h>
#include "cmdnode.h"

#define RTCA_MAX_FREQ	8192
#define RTCA_WAKE_PINS	4
#define RTCA_TICK_MS	8

struct rtca_waiter {
	struct list_head node;
	struct completion done;
};

struct rtca_wake {
	unsigned int pin;
	unsigned long events;
};

static struct {
	spinlock_t lock;	/* guards all that follows */
	struct list_head waiters;
	struct timer_list tick, alarm;
	struct rtca_wake *wake;
	u64 next_ms;
	unsigned int period_ms;
	unsigned long irqs;
	bool periodic;
} rtca;

static u64 rtca_now_ms(void)
{
	return ktime_to_ms(ktime_get());
}

static void rtca_tick(struct timer_list *t)
{
	u64 now = rtca_now_ms();

	guard(spinlock)(&rtca.lock);
	if (!rtca.periodic)
		return;
	while (rtca.next_ms <= now) {
		rtca.next_ms += rtca.period_ms;
		rtca.irqs++;
	}
	mod_timer(t, jiffies + msecs_to_jiffies(RTCA_TICK_MS));
}

static long rtca_set_freq(unsigned long hz)
{
	if (!hz || hz > RTCA_MAX_FREQ)
		return -EINVAL;
	guard(spinlock_bh)(&rtca.lock);
	rtca.period_ms = MSEC_PER_SEC / hz;
	return 0;
}

static long rtca_set_periodic(unsigned long on)
{
	guard(spinlock_bh)(&rtca.lock);
	rtca.periodic = on;
	rtca.next_ms = rtca_now_ms() + rtca.period_ms;
	if (on)
		mod_timer(&rtca.tick, jiffies + msecs_to_jiffies(RTCA_TICK_MS));
	return rtca.irqs;
}

static void rtca_alarm(struct timer_list *t)
{
	struct rtca_waiter *waiter, *next;

	guard(spinlock)(&rtca.lock);
	if (rtca.wake)
		rtca.wake->events++;
	list_for_each_entry_safe(waiter, next, &rtca.waiters, node) {
		list_del_init(&waiter->node);
		complete(&waiter->done);
	}
}

static long rtca_set_alarm(unsigned long ms)
{
	mod_timer(&rtca.alarm, jiffies + msecs_to_jiffies(ms));
	return 0;
}

static long rtca_wait_alarm(unsigned long ms)
{
	struct rtca_waiter waiter;

	init_completion(&waiter.done);
	spin_lock_bh(&rtca.lock);
	list_add_tail(&waiter.node, &rtca.waiters);
	spin_unlock_bh(&rtca.lock);
	if (!wait_for_completion_timeout(&waiter.done, msecs_to_jiffies(ms)))
		return -ETIMEDOUT;
	spin_lock_bh(&rtca.lock);
	list_del(&waiter.node);
	spin_unlock_bh(&rtca.lock);
	return 0;
}

static struct rtca_wake *rtca_wake_create(unsigned long pin)
{
	struct rtca_wake *wake;

	if (pin >= RTCA_WAKE_PINS)
		return ERR_PTR(-ENODEV);
	wake = kzalloc(sizeof(*wake), GFP_ATOMIC);
	if (!wake)
		return ERR_PTR(-ENOMEM);
	wake->pin = pin;
	return wake;
}

static long rtca_enable_wake(unsigned long pin)
{
	guard(spinlock_bh)(&rtca.lock);
	if (rtca.wake)
		return -EBUSY;
	rtca.wake = rtca_wake_create(pin);
	return PTR_ERR_OR_ZERO(rtca.wake);
}

static long rtca_disable_wake(unsigned long arg)
{
	guard(spinlock_bh)(&rtca.lock);
	kfree(rtca.wake);
	rtca.wake = NULL;
	return 0;
}

DEFINE_CMDNODE(rtca, rtca_set_freq, rtca_set_periodic, rtca_set_alarm, rtca_wait_alarm,
	       rtca_enable_wake, rtca_disable_wake);

static int __init rtca_init(void)
{
	spin_lock_init(&rtca.lock);
	INIT_LIST_HEAD(&rtca.waiters);
	timer_setup(&rtca.tick, rtca_tick, 0);
	timer_setup(&rtca.alarm, rtca_alarm, 0);
	rtca.period_ms = MSEC_PER_SEC;
	return misc_register(&rtca_misc);
}
module_init(rtca_init);
MODULE_DESCRIPTION("Real-time clock alarms");
MODULE_LICENSE("GPL");
