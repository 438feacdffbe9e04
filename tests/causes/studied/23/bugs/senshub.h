/* SPDX-License-Identifier: GPL-2.0 */
/* What the sensor hub offers to the drivers of its sensors. */
#ifndef SENSHUB_H
#define SENSHUB_H

#include <linux/list.h>

struct senshub_sensor {
	struct list_head node;
	unsigned int usage;
	/* The sensor is sampled once in so many polls. */
	unsigned int interval;
	int (*sample)(struct senshub_sensor *sensor);
	int value;
};

struct senshub_sensor *senshub_add(unsigned int usage, int (*sample)(struct senshub_sensor *));
void senshub_remove(struct senshub_sensor *sensor);

#endif
