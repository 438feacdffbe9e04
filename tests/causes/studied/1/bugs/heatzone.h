/* SPDX-License-Identifier: GPL-2.0 */
/* What a thermal zone offers to the driver of its sensor. */
#ifndef HEATZONE_H
#define HEATZONE_H

struct heatzone_sensor {
	int (*sample)(void);
	void (*describe)(char *label);
};

struct heatzone_curve {
	const int *points;
	int count, offset;
};

/* The zone keeps these pointers until it is given others, or NULL. */
void heatzone_set_sensor(const struct heatzone_sensor *sensor);
void heatzone_set_curve(const struct heatzone_curve *curve);
void heatzone_set_alarm(void (*alarm)(int degrees));

#endif
