// SPDX-License-Identifier: GPL-2.0
/* The fans of a laptop and of its dock. */
#include <linux/module.h>
#include <linux/slab.h>

#include "lapwmi.h"

struct lapfan {
	unsigned int rpm, max_rpm;
};

static struct lapfan lapfan_internal = { .max_rpm = 5200 };
static struct lapfan *lapfan_dock;

static void lapfan_thermal(struct device *dev, unsigned int celsius)
{
	lapfan_internal.rpm = min(celsius * 60, lapfan_internal.max_rpm);
	if (lapfan_dock)
		lapfan_dock->rpm = min(celsius * 30, lapfan_dock->max_rpm);
}

static void lapfan_power(struct device *dev, unsigned int on_mains)
{
	lapfan_internal.max_rpm = on_mains ? 5200 : 3600;
}

static void lapfan_docked(struct device *dev, unsigned int max_rpm)
{
	if (!max_rpm || lapfan_dock)
		return;
	lapfan_dock = kzalloc(sizeof(*lapfan_dock), GFP_KERNEL);
	if (!lapfan_dock)
		return;
	lapfan_dock->max_rpm = max_rpm;
	dev_set_drvdata(dev, lapfan_dock);
}

static int __init lapfan_init(void)
{
	int err = lapwmi_install_handler(LAPWMI_THERMAL, lapfan_thermal);

	if (err)
		return err;
	/* Older firmware has neither of these. */
	lapwmi_install_handler(LAPWMI_POWER, lapfan_power);
	lapwmi_install_handler(LAPWMI_DOCK, lapfan_docked);
	return 0;
}
module_init(lapfan_init);

static void __exit lapfan_exit(void)
{
	lapwmi_remove_handler(LAPWMI_DOCK);
	lapwmi_remove_handler(LAPWMI_THERMAL);
	kfree(lapfan_dock);
}
module_exit(lapfan_exit);

MODULE_DESCRIPTION("The fans of a laptop and of its dock");
MODULE_LICENSE("GPL");
