// SPDX-License-Identifier: GPL-2.0
/* A hub that polls the sensors behind it. */
#include <linux/timer.h>
#include "ioctab.h"
#include "senshub.h"

static LIST_HEAD(senshub_sensors);
static DEFINE_SPINLOCK(senshub_lock);
static unsigned int senshub_polls, senshub_period;

static void senshub_poll(struct timer_list *timer)
{
	struct senshub_sensor *sensor;

	guard(spinlock)(&senshub_lock);
	senshub_polls++;
	list_for_each_entry(sensor, &senshub_sensors, node) {
		if (senshub_polls % sensor->interval == 0)
			sensor->value = sensor->sample(sensor);
	}
	if (senshub_period)
		mod_timer(timer, jiffies + senshub_period);
}

static DEFINE_TIMER(senshub_timer, senshub_poll);

struct senshub_sensor *senshub_add(unsigned int usage, int (*sample)(struct senshub_sensor *))
{
	struct senshub_sensor *sensor = kzalloc(sizeof(*sensor), GFP_KERNEL);

	if (!sensor)
		return NULL;
	sensor->usage = usage;
	sensor->interval = 1;
	sensor->sample = sample;
	guard(spinlock_bh)(&senshub_lock);
	list_add_tail(&sensor->node, &senshub_sensors);
	return sensor;
}
EXPORT_SYMBOL_GPL(senshub_add);

void senshub_remove(struct senshub_sensor *sensor)
{
	scoped_guard(spinlock_bh, &senshub_lock)
		list_del(&sensor->node);
	kfree(sensor);
}
EXPORT_SYMBOL_GPL(senshub_remove);

static struct senshub_sensor *senshub_find(unsigned int usage)
{
	struct senshub_sensor *sensor;

	list_for_each_entry(sensor, &senshub_sensors, node) {
		if (sensor->usage == usage)
			return sensor;
	}
	return NULL;
}

static long senshub_set_period(unsigned long ms)
{
	guard(spinlock_bh)(&senshub_lock);
	senshub_period = msecs_to_jiffies(min(ms, 10000UL));
	if (senshub_period)
		mod_timer(&senshub_timer, jiffies + senshub_period);
	return 0;
}

static long senshub_get_value(unsigned long usage)
{
	struct senshub_sensor *sensor;

	guard(spinlock_bh)(&senshub_lock);
	sensor = senshub_find(usage);
	return sensor ? sensor->value : -ENODEV;
}

static long senshub_report_fault(unsigned long usage)
{
	struct senshub_sensor *sensor;

	guard(spinlock_bh)(&senshub_lock);
	sensor = senshub_find(usage);
	if (!sensor)
		return -ENODEV;
	sensor->value = -EIO;
	list_del(&sensor->node);
	return 0;
}

static const ioctab_fn senshub_ioctls[] = {
	senshub_set_period, senshub_get_value, senshub_report_fault,
};

IOCTAB_DEVICE(senshub);

static int __init senshub_init(void)
{
	return misc_register(&senshub_misc);
}
module_init(senshub_init);

MODULE_DESCRIPTION("A hub that polls the sensors behind it");
MODULE_LICENSE("GPL");
