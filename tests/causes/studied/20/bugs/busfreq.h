/* SPDX-License-Identifier: GPL-2.0 */
/* Between the frequency scaling of buses and its governors. */
#ifndef BUSFREQ_H
#define BUSFREQ_H

#include <linux/types.h>

#define BUSFREQ_MAX_LEVELS	12

struct busfreq_level {
	unsigned long khz, microvolts;
};

struct busfreq_bus {
	const struct busfreq_governor *governor;
	bool suspended;
	unsigned long khz;
	unsigned int nr_levels;
	struct busfreq_level *levels[BUSFREQ_MAX_LEVELS];
};

struct busfreq_governor {
	unsigned long (*target)(struct busfreq_bus *bus, unsigned long demand);
};

int busfreq_add_governor(const struct busfreq_governor *governor);
void busfreq_del_governor(const struct busfreq_governor *governor);

#endif
