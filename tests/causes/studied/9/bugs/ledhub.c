// SPDX-License-Identifier: GPL-2.0
/* Four LEDs, which triggers in other modules can drive. An ioctl's value is LED << 8 | setting. */
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include "ledhub.h"

#define LEDHUB_LEDS	4
#define LEDHUB_BLINK	msecs_to_jiffies(16)

enum { LEDHUB_TRIGGER = 100, LEDHUB_BRIGHTNESS, LEDHUB_BLINKS, LEDHUB_ACTIVITY };

static DEFINE_MUTEX(ledhub_mutex);
static LIST_HEAD(ledhub_triggers);
static struct ledhub_led *ledhub_leds;

void ledhub_set_brightness(struct ledhub_led *led, unsigned int brightness)
{
	led->brightness = min(brightness, led->max_brightness);
	led->duty = led->curve ? led->curve(led->brightness) : led->brightness;
}
EXPORT_SYMBOL_GPL(ledhub_set_brightness);

static void ledhub_blink(struct work_struct *work)
{
	struct ledhub_led *led = container_of(work, struct ledhub_led, blink.work);

	guard(mutex)(&ledhub_mutex);
	if (!led->blinks_left)
		return;
	ledhub_set_brightness(led, led->brightness ? 0 : led->max_brightness);
	if (--led->blinks_left)
		schedule_delayed_work(&led->blink, LEDHUB_BLINK);
}

static int ledhub_set_trigger(struct ledhub_led *led, struct ledhub_trigger *trigger)
{
	int err;

	if (led->trigger) {
		led->trigger->deactivate(led);
		led->trigger_data = NULL;
	}
	led->trigger = trigger;
	if (!trigger)
		return 0;
	led->blinks_left = 0;
	err = trigger->activate(led);
	if (err) {
		ledhub_set_brightness(led, 0);
		return err;
	}
	return 0;
}

void ledhub_register(struct ledhub_trigger *trigger)
{
	guard(mutex)(&ledhub_mutex);
	list_add_tail(&trigger->link, &ledhub_triggers);
}
EXPORT_SYMBOL_GPL(ledhub_register);

void ledhub_unregister(struct ledhub_trigger *trigger)
{
	guard(mutex)(&ledhub_mutex);
	list_del(&trigger->link);
	for (int i = 0; i < LEDHUB_LEDS; i++) {
		if (ledhub_leds[i].trigger == trigger)
			ledhub_set_trigger(&ledhub_leds[i], NULL);
	}
}
EXPORT_SYMBOL_GPL(ledhub_unregister);

static struct ledhub_trigger *ledhub_find(unsigned int id)
{
	struct ledhub_trigger *trigger;

	list_for_each_entry(trigger, &ledhub_triggers, link) {
		if (trigger->id == id)
			return trigger;
	}
	return NULL;
}

static long ledhub_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct ledhub_led *led = &ledhub_leds[(arg >> 8) % LEDHUB_LEDS];
	u8 value = arg;

	guard(mutex)(&ledhub_mutex);
	switch (cmd) {
	case LEDHUB_TRIGGER:
		return ledhub_set_trigger(led, ledhub_find(value));
	case LEDHUB_BRIGHTNESS:
		ledhub_set_brightness(led, value);
		return 0;
	case LEDHUB_BLINKS:
		led->blinks_left = 2 * value;
		schedule_delayed_work(&led->blink, LEDHUB_BLINK);
		return 0;
	case LEDHUB_ACTIVITY:
		for (led = ledhub_leds; led < ledhub_leds + LEDHUB_LEDS; led++) {
			if (led->trigger)
				led->trigger->activity(led, value);
		}
		return 0;
	}
	return -ENOTTY;
}

static const struct file_operations ledhub_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = ledhub_ioctl,
};

static struct miscdevice ledhub_device = { MISC_DYNAMIC_MINOR, "ledhub", &ledhub_fops };

static int __init ledhub_init(void)
{
	int err;

	ledhub_leds = kcalloc(LEDHUB_LEDS, sizeof(*ledhub_leds), GFP_KERNEL);
	if (!ledhub_leds)
		return -ENOMEM;
	for (int i = 0; i < LEDHUB_LEDS; i++) {
		/* The last is on a plain output pin. */
		ledhub_leds[i].max_brightness = i == LEDHUB_LEDS - 1 ? 1 : 255;
		INIT_DELAYED_WORK(&ledhub_leds[i].blink, ledhub_blink);
	}
	err = misc_register(&ledhub_device);
	if (err)
		kfree(ledhub_leds);
	return err;
}
module_init(ledhub_init);

MODULE_DESCRIPTION("LEDs and their triggers");
MODULE_LICENSE("GPL");
