// SPDX-License-Identifier: GPL-2.0
/* Thermometers on the one-wire bus. */
#include <linux/module.h>
#include <linux/slab.h>
#include "wirebus.h"

enum { WIRETEMP_MEASURE, WIRETEMP_SET_ALARM };

struct wiretemp {
	u8 scratchpad[9];
	s8 alarm;
	unsigned int generation;
};

static unsigned int wiretemp_generation;
static bool wiretemp_listening;

/* A reset makes the chips forget their alarms. */
static int wiretemp_bus_reset(struct notifier_block *block, unsigned long event, void *unused)
{
	wiretemp_generation++;
	return NOTIFY_OK;
}

static struct notifier_block wiretemp_notifier = { .notifier_call = wiretemp_bus_reset };

static long wiretemp_measure(struct wirebus_chip *chip)
{
	struct wiretemp *temp = chip->data;
	struct wirebus_xfer xfer = {
		.chip = chip,
		.buf = temp->scratchpad,
		.len = sizeof(temp->scratchpad),
	};

	if (temp->generation != wiretemp_generation) {
		chip->memory[2] = temp->alarm;
		temp->generation = wiretemp_generation;
	}
	wirebus_submit(&xfer);
	if (!wait_for_completion_timeout(&xfer.done, msecs_to_jiffies(30)))
		return -ETIMEDOUT;
	return temp->scratchpad[0] | temp->scratchpad[1] << 8;
}

static long wiretemp_set_alarm(struct wirebus_chip *chip, s8 degrees)
{
	struct wiretemp *temp = chip->data;

	temp->alarm = degrees;
	chip->memory[2] = degrees;
	if (!wiretemp_listening)
		wiretemp_listening = !wirebus_register_reset_notifier(&wiretemp_notifier);
	return 0;
}

static long wiretemp_command(struct wirebus_chip *chip, u8 op, unsigned long value)
{
	switch (op) {
	case WIRETEMP_MEASURE:
		return wiretemp_measure(chip);
	case WIRETEMP_SET_ALARM:
		return wiretemp_set_alarm(chip, value);
	}
	return -EINVAL;
}

static int wiretemp_bind(struct wirebus_chip *chip)
{
	struct wiretemp *temp = kzalloc(sizeof(*temp), GFP_KERNEL);

	if (!temp)
		return -ENOMEM;
	chip->data = temp;
	return 0;
}

static void wiretemp_unbind(struct wirebus_chip *chip)
{
	kfree(chip->data);
	chip->data = NULL;
}

static struct wirebus_family wiretemp_family = {
	.code = 0x28,
	.bind = wiretemp_bind,
	.unbind = wiretemp_unbind,
	.command = wiretemp_command,
};

static int __init wiretemp_init(void)
{
	wirebus_register_family(&wiretemp_family);
	return 0;
}
module_init(wiretemp_init);

static void __exit wiretemp_exit(void)
{
	wirebus_unregister_family(&wiretemp_family);
}
module_exit(wiretemp_exit);

MODULE_DESCRIPTION("One-wire thermometers");
MODULE_LICENSE("GPL");
