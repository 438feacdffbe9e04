// SPDX-License-Identifier: GPL-2.0
/* Two triggers for ledhub: one flips an LED at each activity, and one shows its average. */
#include <linux/module.h>
#include <linux/slab.h>
#include "ledhub.h"

struct ledpulse {
	unsigned int saved_brightness;
	unsigned int average;
	unsigned long events;
};

static unsigned int ledpulse_gamma(unsigned int brightness)
{
	return brightness * brightness / 255;
}

static int ledpulse_activate(struct ledhub_led *led)
{
	struct ledpulse *pulse = kzalloc(sizeof(*pulse), GFP_KERNEL);

	if (!pulse)
		return -ENOMEM;
	pulse->saved_brightness = led->brightness;
	led->trigger_data = pulse;
	return 0;
}

static int ledpulse_meter_activate(struct ledhub_led *led)
{
	int err;

	if (led->max_brightness < 255)
		return -EOPNOTSUPP;
	err = ledpulse_activate(led);
	if (!err)
		led->curve = ledpulse_gamma;
	return err;
}

static void ledpulse_deactivate(struct ledhub_led *led)
{
	struct ledpulse *pulse = led->trigger_data;

	ledhub_set_brightness(led, pulse->saved_brightness);
	kfree(pulse);
}

static void ledpulse_flip(struct ledhub_led *led, unsigned int amount)
{
	struct ledpulse *pulse = led->trigger_data;

	ledhub_set_brightness(led, ++pulse->events & 1 ? led->max_brightness : 0);
}

static void ledpulse_meter(struct ledhub_led *led, unsigned int amount)
{
	struct ledpulse *pulse = led->trigger_data;

	pulse->events++;
	pulse->average = (3 * pulse->average + amount) / 4;
	ledhub_set_brightness(led, pulse->average);
}

static struct ledhub_trigger ledpulse_triggers[] = {
	{
		.id = 1,
		.activate = ledpulse_activate,
		.deactivate = ledpulse_deactivate,
		.activity = ledpulse_flip,
	}, {
		.id = 2,
		.activate = ledpulse_meter_activate,
		.deactivate = ledpulse_deactivate,
		.activity = ledpulse_meter,
	},
};

static int __init ledpulse_init(void)
{
	for (int i = 0; i < ARRAY_SIZE(ledpulse_triggers); i++)
		ledhub_register(&ledpulse_triggers[i]);
	return 0;
}
module_init(ledpulse_init);

static void __exit ledpulse_exit(void)
{
	for (int i = 0; i < ARRAY_SIZE(ledpulse_triggers); i++)
		ledhub_unregister(&ledpulse_triggers[i]);
}
module_exit(ledpulse_exit);

MODULE_DESCRIPTION("Activity triggers for ledhub");
MODULE_LICENSE("GPL");
