// SPDX-License-Identifier: GPL-2.0
/* The core of a watchdog framework. */
#include "wdog.h"

static long wdog_start(struct wdog *wdd, unsigned long nowayout)
{
	guard(mutex)(&wdd->lock);
	if (!wdd->ops || wdd->active)
		return -EBUSY;
	wdd->nowayout = nowayout;
	wdd->active = true;
	wdd->ops->start(wdd);
	return 0;
}

static long wdog_stop(struct wdog *wdd, unsigned long unused)
{
	guard(mutex)(&wdd->lock);
	if (!wdd->active || wdd->nowayout)
		return -EBUSY;
	wdd->ops->stop(wdd);
	wdd->active = false;
	return 0;
}

static long wdog_ping(struct wdog *wdd, unsigned long unused)
{
	guard(mutex)(&wdd->lock);
	if (wdd->active)
		wdd->ops->ping(wdd);
	wdd->pings++;
	return 0;
}

static long wdog_set_governor(struct wdog *wdd, unsigned long id)
{
	guard(mutex)(&wdd->lock);
	if (id >= NR_GOVERNORS || !wdd->governors[id])
		return -ENOENT;
	wdd->governors[id]->attach(wdd);
	wdd->pretimeout = wdd->governors[id]->pretimeout;
	return 0;
}

static long wdog_notify_pretimeout(struct wdog *wdd, unsigned long unused)
{
	guard(mutex)(&wdd->lock);
	if (wdd->pretimeout)
		wdd->pretimeout(wdd);
	return 0;
}

static int wdog_probe(struct wdog *wdd)
{
	mutex_init(&wdd->lock);
	return 0;
}

module_front(wdog, NULL, wdog_start, wdog_stop, wdog_ping, wdog_set_governor,
	     wdog_notify_pretimeout);

void wdog_register_chip(const struct wdog_ops *ops, void *data)
{
	guard(mutex)(&wdog_device->lock);
	wdog_device->ops = ops;
	wdog_device->driver_data = data;
}
EXPORT_SYMBOL_GPL(wdog_register_chip);

void wdog_unregister_chip(void)
{
	struct wdog *wdd = wdog_device;

	guard(mutex)(&wdd->lock);
	if (wdd->active && !wdd->nowayout)
		wdd->ops->stop(wdd);
	wdd->active = false;
	wdd->ops = NULL;
}
EXPORT_SYMBOL_GPL(wdog_unregister_chip);

void wdog_register_governor(unsigned int id, const struct wdog_governor *governor)
{
	guard(mutex)(&wdog_device->lock);
	wdog_device->governors[id] = governor;
}
EXPORT_SYMBOL_GPL(wdog_register_governor);

void wdog_unregister_governor(unsigned int id)
{
	guard(mutex)(&wdog_device->lock);
	wdog_device->governors[id] = NULL;
}
EXPORT_SYMBOL_GPL(wdog_unregister_governor);

MODULE_DESCRIPTION("The core of a watchdog framework");
MODULE_LICENSE("GPL");
