/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LEDHUB_H
#define LEDHUB_H

#include <linux/workqueue.h>

struct ledhub_led;

/* The hub holds its mutex over every call to a trigger. */
struct ledhub_trigger {
	struct list_head link;
	unsigned int id;
	int (*activate)(struct ledhub_led *led);
	void (*deactivate)(struct ledhub_led *led);
	void (*activity)(struct ledhub_led *led, unsigned int amount);
};

struct ledhub_led {
	unsigned int brightness, max_brightness;
	struct ledhub_trigger *trigger;
	void *trigger_data;
	/* Maps a brightness to a duty cycle. Without it they are the same. */
	unsigned int (*curve)(unsigned int brightness);
	unsigned int duty;
	unsigned int blinks_left;
	struct delayed_work blink;
};

void ledhub_register(struct ledhub_trigger *trigger);
void ledhub_unregister(struct ledhub_trigger *trigger);
void ledhub_set_brightness(struct ledhub_led *led, unsigned int brightness);

#endif
