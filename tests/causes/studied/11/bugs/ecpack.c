// SPDX-License-Identifier: GPL-2.0
/* The battery pack behind an embedded controller. */
#include <linux/module.h>
#include <linux/slab.h>
#include "ecbus.h"

#define ECPACK_MAX_CELLS	4

static struct ecpack {
	u8 *cell_limits;
	unsigned int cells, percent, alarm, alarms;
} ecpack_battery;

static void ecpack_charge_event(void *data)
{
	struct ecpack *pack = data;

	pack->percent = min(ecbus_read_reg(ECBUS_REG_CHARGE), 100);
}

static void ecpack_swap_event(void *data)
{
	unsigned int cells = ecbus_read_reg(ECBUS_REG_PACK);
	struct ecbus_block *block = ecbus_get_block(ECBUS_BLOCK_PACK);
	struct ecpack *pack = data;
	u8 *limits;

	if (!block)
		return;
	if (cells > ECPACK_MAX_CELLS)
		goto fail;
	limits = kmemdup(block->data, cells, GFP_KERNEL);
	if (!limits)
		goto fail;
	kfree(pack->cell_limits);
	pack->cell_limits = limits;
	pack->cells = cells;
	return;

fail:
	kfree(block);
	pack->cells = 0;
}

static void ecpack_alarm_event(void *data)
{
	struct ecpack *pack = data;

	ecpack_charge_event(pack);
	if (pack->percent <= pack->alarm)
		pack->alarms++;
}

static int ecpack_set_alarm(const char *text, const struct kernel_param *param)
{
	struct ecpack *pack = &ecpack_battery;
	u8 percent;
	int err;

	err = kstrtou8(text, 10, &percent);
	if (err)
		return err;
	if (percent && !pack->alarm)
		err = ecbus_add_handler(ECBUS_EVENT_ALARM, ecpack_alarm_event, pack);
	else if (!percent)
		ecbus_remove_handler(ECBUS_EVENT_ALARM);
	if (err)
		return err;
	pack->alarm = percent;
	ecbus_write_reg(ECBUS_REG_ALARM, percent);
	return 0;
}

static const struct kernel_param_ops ecpack_alarm_ops = {
	.set = ecpack_set_alarm,
	.get = param_get_uint,
};
module_param_cb(alarm, &ecpack_alarm_ops, &ecpack_battery.alarm, 0644);

static int __init ecpack_init(void)
{
	int err = ecbus_add_handler(ECBUS_EVENT_CHARGE, ecpack_charge_event, &ecpack_battery);

	if (err)
		return err;
	err = ecbus_add_handler(ECBUS_EVENT_PACK, ecpack_swap_event, &ecpack_battery);
	if (err)
		ecbus_remove_handler(ECBUS_EVENT_CHARGE);
	return err;
}
module_init(ecpack_init);

static void __exit ecpack_exit(void)
{
	ecbus_remove_handler(ECBUS_EVENT_PACK);
	ecbus_remove_handler(ECBUS_EVENT_CHARGE);
	kfree(ecpack_battery.cell_limits);
}
module_exit(ecpack_exit);

MODULE_DESCRIPTION("Battery pack of an embedded controller");
MODULE_LICENSE("GPL");
