/* SPDX-License-Identifier: GPL-2.0 */
/* What the core of the power meters offers to their drivers. */
#ifndef METER_H
#define METER_H

#include <linux/list.h>

struct meter_ops {
	int (*sample)(int range);
};

struct meter_channel {
	const struct meter_ops *ops;
	struct list_head link;
	int id, range, last;
	unsigned long samples;
	char label[40];
};

struct meter_channel *meter_add_channel(int id, const char *label, const struct meter_ops *ops);
void meter_remove_channel(struct meter_channel *channel);

#endif
