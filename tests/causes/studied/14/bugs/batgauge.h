/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BATGAUGE_H
#define BATGAUGE_H

#include <linux/mutex.h>
#include <linux/workqueue.h>

struct gauge_profile;

struct gauge_chip {
	/* Guards all below. */
	struct mutex lock;
	struct gauge_profile *profile;
	int millivolts, offset, decidegrees, percent, limit_ma;
	bool charging, polling;
	/* A charger may provide these. */
	void (*changed)(struct gauge_chip *chip);
	int (*thermal_limit)(int decidegrees);
	struct delayed_work poll;
};

struct gauge_chip *gauge_get_chip(void);

#endif
