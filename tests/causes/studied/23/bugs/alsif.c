// SPDX-License-Identifier: GPL-2.0
/* A light and proximity sensor behind the sensor hub. */
#include "ioctab.h"
#include "senshub.h"

#define ALSIF_LIGHT	0x41
#define ALSIF_PROXIMITY	0x11
#define ALSIF_BASE_HZ	100

static DEFINE_MUTEX(alsif_lock);
static struct senshub_sensor *alsif_light, *alsif_prox;

static int alsif_sample_light(struct senshub_sensor *sensor)
{
	return (sensor->value * 3 + (jiffies & 0x3ff)) / 4;
}

static int alsif_sample_prox(struct senshub_sensor *sensor)
{
	return !!(jiffies & BIT(4));
}

static long alsif_enable_prox(unsigned long on)
{
	guard(mutex)(&alsif_lock);
	if (on && !alsif_prox) {
		alsif_prox = senshub_add(ALSIF_PROXIMITY, alsif_sample_prox);
		return alsif_prox ? 0 : -ENOMEM;
	}
	if (!on && alsif_prox) {
		senshub_remove(alsif_prox);
		alsif_prox = NULL;
	}
	return 0;
}

static long alsif_set_frequency(unsigned long hz)
{
	if (!hz || hz > 400)
		return -EINVAL;
	WRITE_ONCE(alsif_light->interval, ALSIF_BASE_HZ / hz);
	return 0;
}

static long alsif_set_prox_interval(unsigned long polls)
{
	guard(mutex)(&alsif_lock);
	if (!alsif_prox)
		return -ENODEV;
	WRITE_ONCE(alsif_prox->interval, clamp(polls, 1, 64));
	return 0;
}

static const ioctab_fn alsif_ioctls[] = {
	alsif_enable_prox, alsif_set_frequency, alsif_set_prox_interval,
};

IOCTAB_DEVICE(alsif);

static int __init alsif_init(void)
{
	int err;

	alsif_light = senshub_add(ALSIF_LIGHT, alsif_sample_light);
	if (!alsif_light)
		return -ENOMEM;
	err = misc_register(&alsif_misc);
	if (err)
		senshub_remove(alsif_light);
	return err;
}
module_init(alsif_init);

static void __exit alsif_exit(void)
{
	misc_deregister(&alsif_misc);
	senshub_remove(alsif_light);
}
module_exit(alsif_exit);

MODULE_DESCRIPTION("A light and proximity sensor behind the sensor hub");
MODULE_LICENSE("GPL");
