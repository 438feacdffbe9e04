/* SPDX-License-Identifier: GPL-2.0 */
/* Between the watchdog core, its chips and its pretimeout governors. */
#ifndef WDOG_H
#define WDOG_H

#include "front.h"

#define NR_GOVERNORS	2

struct wdog;

struct wdog_ops {
	void (*start)(struct wdog *wdd);
	void (*stop)(struct wdog *wdd);
	void (*ping)(struct wdog *wdd);
};

struct wdog_governor {
	void (*attach)(struct wdog *wdd);
	void (*pretimeout)(struct wdog *wdd);
};

struct wdog {
	struct mutex lock;	/* for all below */
	const struct wdog_ops *ops;
	const struct wdog_governor *governors[NR_GOVERNORS];
	void (*pretimeout)(struct wdog *wdd);
	void *driver_data, *governor_data;
	struct timer_list keepalive;
	bool active, nowayout;
	unsigned long pings;
};

void wdog_register_chip(const struct wdog_ops *ops, void *data);
void wdog_unregister_chip(void);
void wdog_register_governor(unsigned int id, const struct wdog_governor *governor);
void wdog_unregister_governor(unsigned int id);

#endif
