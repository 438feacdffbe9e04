// SPDX-License-Identifier: GPL-2.0
/* A battery charger for psyhub, which raises its input current in steps. */
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>
#include <linux/workqueue.h>
#include "psyhub.h"

#define PMICCHG_STEP_MA		250
#define PMICCHG_RAMP		msecs_to_jiffies(80)
#define PMICCHG_MONITOR		msecs_to_jiffies(40)
#define PMICCHG_POINTS		21

struct pmicchg_profile {
	u32 full_millivolts;
	struct psyhub_point curve[PMICCHG_POINTS];
	u8 gauge_program[12000];
};

static const struct psyhub_point pmicchg_default_curve[] = {
	{ 4150, 100 }, { 3950, 75 }, { 3800, 50 }, { 3700, 25 }, { 3400, 5 },
};

static struct delayed_work pmicchg_monitor_work, pmicchg_ramp_work;
static unsigned int pmicchg_millivolts = 3720, pmicchg_full = 4150;
static unsigned int pmicchg_input = 500, pmicchg_limit = 500;

static void pmicchg_monitor(struct work_struct *work)
{
	if (pmicchg_millivolts < pmicchg_full)
		pmicchg_millivolts += pmicchg_input / 500;
	schedule_delayed_work(&pmicchg_monitor_work, PMICCHG_MONITOR);
}

static void pmicchg_ramp(struct work_struct *work)
{
	pmicchg_input = min(pmicchg_input + PMICCHG_STEP_MA, pmicchg_limit);
	if (pmicchg_input < pmicchg_limit)
		schedule_delayed_work(&pmicchg_ramp_work, PMICCHG_RAMP);
	else
		psyhub_changed();
}

static struct pmicchg_profile *pmicchg_fetch_profile(unsigned int full)
{
	struct pmicchg_profile *profile = vzalloc(sizeof(*profile));

	if (!profile)
		return NULL;
	profile->full_millivolts = full;
	for (int i = 0; i < PMICCHG_POINTS; i++)
		profile->curve[i] = (struct psyhub_point){ full - 40 * i, 100 - 5 * i };
	return profile;
}

static int pmicchg_load_profile(struct psyhub_supply *supply, unsigned int full)
{
	struct pmicchg_profile *profile;

	if (!full) {
		supply->curve = pmicchg_default_curve;
		supply->points = ARRAY_SIZE(pmicchg_default_curve);
		return 0;
	}
	if (full < 4000 || full > 4450)
		return -ERANGE;
	profile = pmicchg_fetch_profile(full);
	if (!profile)
		return -ENOMEM;
	pmicchg_full = profile->full_millivolts;
	supply->curve = profile->curve;
	supply->points = PMICCHG_POINTS;
	vfree(profile);
	return 0;
}

static int pmicchg_get(enum psyhub_property property)
{
	switch (property) {
	case PSYHUB_VOLTAGE:
		return pmicchg_millivolts;
	case PSYHUB_INPUT_LIMIT:
		return pmicchg_input;
	case PSYHUB_PROFILE:
		return pmicchg_full;
	}
	return -EINVAL;
}

static int pmicchg_set(struct psyhub_supply *supply, enum psyhub_property property,
		       unsigned int value)
{
	switch (property) {
	case PSYHUB_INPUT_LIMIT:
		pmicchg_limit = clamp(value, 100U, 3000U);
		schedule_delayed_work(&pmicchg_ramp_work, PMICCHG_RAMP);
		return 0;
	case PSYHUB_PROFILE:
		return pmicchg_load_profile(supply, value);
	default:
		return -EINVAL;
	}
}

static struct psyhub_supply pmicchg_supply = {
	.get = pmicchg_get,
	.set = pmicchg_set,
	.curve = pmicchg_default_curve,
	.points = ARRAY_SIZE(pmicchg_default_curve),
};

static int __init pmicchg_init(void)
{
	int err;

	INIT_DELAYED_WORK(&pmicchg_monitor_work, pmicchg_monitor);
	INIT_DELAYED_WORK(&pmicchg_ramp_work, pmicchg_ramp);
	err = psyhub_register(&pmicchg_supply);
	if (!err)
		schedule_delayed_work(&pmicchg_monitor_work, PMICCHG_MONITOR);
	return err;
}
module_init(pmicchg_init);

static void __exit pmicchg_exit(void)
{
	psyhub_unregister(&pmicchg_supply);
	cancel_delayed_work_sync(&pmicchg_monitor_work);
}
module_exit(pmicchg_exit);

MODULE_DESCRIPTION("A battery charger for psyhub");
MODULE_LICENSE("GPL");
