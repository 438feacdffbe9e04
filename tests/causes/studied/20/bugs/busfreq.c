// SPDX-License-Identifier: GPL-2.0
/* Frequency scaling of memory buses. */
#include <linux/delay.h>
#include <linux/workqueue.h>
#include "busfreq.h"
#include "ctldev.h"

static DEFINE_MUTEX(busfreq_mutex);
static struct busfreq_bus busfreq_buses[CTLDEV_IDS];
static const struct busfreq_governor *busfreq_governor;
static unsigned long busfreq_demand;

int busfreq_add_governor(const struct busfreq_governor *governor)
{
	guard(mutex)(&busfreq_mutex);
	if (busfreq_governor)
		return -EEXIST;
	busfreq_governor = governor;
	return 0;
}
EXPORT_SYMBOL_GPL(busfreq_add_governor);

void busfreq_del_governor(const struct busfreq_governor *governor)
{
	struct busfreq_bus *bus;

	guard(mutex)(&busfreq_mutex);
	for (bus = busfreq_buses; bus < busfreq_buses + CTLDEV_IDS; bus++) {
		if (bus->suspended || bus->governor != governor)
			continue;
		bus->governor = NULL;
		if (bus->nr_levels)
			bus->khz = bus->levels[0]->khz;
	}
	busfreq_governor = NULL;
}
EXPORT_SYMBOL_GPL(busfreq_del_governor);

static void busfreq_monitor(struct work_struct *work)
{
	struct busfreq_bus *bus;

	guard(mutex)(&busfreq_mutex);
	for (bus = busfreq_buses; bus < busfreq_buses + CTLDEV_IDS; bus++) {
		if (bus->governor && !bus->suspended)
			bus->khz = bus->governor->target(bus, busfreq_demand);
	}
}

static DECLARE_DELAYED_WORK(busfreq_monitor_work, busfreq_monitor);

static unsigned long busfreq_calibrate(unsigned long khz)
{
	/* The regulator has to settle before its voltage is read. */
	usleep_range(10000, 11000);
	return 700000 + khz / 4;
}

static int busfreq_add_level(unsigned int id, unsigned long khz)
{
	struct busfreq_bus *bus = &busfreq_buses[id];
	unsigned int index = bus->nr_levels;
	struct busfreq_level *level;

	if (index >= BUSFREQ_MAX_LEVELS)
		return -ENOSPC;
	level = kmalloc(sizeof(*level), GFP_KERNEL);
	if (!level)
		return -ENOMEM;
	level->khz = khz;
	level->microvolts = busfreq_calibrate(khz);
	guard(mutex)(&busfreq_mutex);
	bus->levels[index] = level;
	bus->nr_levels++;
	return 0;
}

static int busfreq_set_governor(unsigned int id, unsigned long on)
{
	guard(mutex)(&busfreq_mutex);
	busfreq_buses[id].governor = on ? busfreq_governor : NULL;
	return 0;
}

static int busfreq_suspend(unsigned int id, unsigned long on)
{
	guard(mutex)(&busfreq_mutex);
	busfreq_buses[id].suspended = on;
	return 0;
}

static int busfreq_vote(unsigned int id, unsigned long khz)
{
	guard(mutex)(&busfreq_mutex);
	busfreq_demand = khz;
	schedule_delayed_work(&busfreq_monitor_work, 1);
	return 0;
}

static const ctldev_op busfreq_ops[] = {
	busfreq_add_level, busfreq_set_governor, busfreq_suspend, busfreq_vote,
};

DEFINE_CTLDEV(busfreq, NULL);

static int __init busfreq_init(void)
{
	return misc_register(&busfreq_misc);
}
module_init(busfreq_init);

MODULE_DESCRIPTION("Frequency scaling of memory buses");
MODULE_LICENSE("GPL");
