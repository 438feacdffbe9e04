// SPDX-License-Identifier: GPL-2.0
/* A governor that picks the slowest level that meets the demand. */
#include <linux/minmax.h>
#include <linux/module.h>
#include "busfreq.h"

static unsigned long bwgov_target(struct busfreq_bus *bus, unsigned long demand)
{
	unsigned long best = ULONG_MAX, fastest = 0, khz;
	unsigned int i;

	for (i = 0; i < bus->nr_levels; i++) {
		khz = bus->levels[i]->khz;
		fastest = max(fastest, khz);
		if (khz >= demand)
			best = min(best, khz);
	}
	return min(best, fastest);
}

static const struct busfreq_governor bwgov_governor = { .target = bwgov_target };

static int __init bwgov_init(void)
{
	return busfreq_add_governor(&bwgov_governor);
}
module_init(bwgov_init);

static void __exit bwgov_exit(void)
{
	busfreq_del_governor(&bwgov_governor);
}
module_exit(bwgov_exit);

MODULE_DESCRIPTION("A governor that picks the slowest level that meets the demand");
MODULE_LICENSE("GPL");
