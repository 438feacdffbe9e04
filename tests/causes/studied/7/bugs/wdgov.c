// SPDX-License-Identifier: GPL-2.0
/* Pretimeout governors that count or stamp their events. */
#include "wdog.h"

static struct wdgov_stats {
	unsigned long since, events;
} counted, stamped;

static void wdgov_count_attach(struct wdog *wdd)
{
	counted.events = 0;
	wdd->governor_data = &counted;
}

static void wdgov_count(struct wdog *wdd)
{
	struct wdgov_stats *stats = wdd->governor_data;

	stats->events++;
}

static void wdgov_stamp_attach(struct wdog *wdd)
{
	stamped.since = jiffies;
	wdd->driver_data = &stamped;
}

static void wdgov_stamp(struct wdog *wdd)
{
	pr_debug("pretimeout after %lu jiffies\n", jiffies - stamped.since);
	stamped.since = jiffies;
	stamped.events++;
}

static const struct wdog_governor governors[NR_GOVERNORS] = {
	{ wdgov_count_attach, wdgov_count },
	{ wdgov_stamp_attach, wdgov_stamp },
};

static int __init wdgov_init(void)
{
	for (int id = 0; id < NR_GOVERNORS; id++)
		wdog_register_governor(id, &governors[id]);
	return 0;
}
module_init(wdgov_init);

static void __exit wdgov_exit(void)
{
	for (int id = 0; id < NR_GOVERNORS; id++)
		wdog_unregister_governor(id);
}
module_exit(wdgov_exit);

MODULE_DESCRIPTION("Pretimeout governors that count or stamp their events");
MODULE_LICENSE("GPL");
