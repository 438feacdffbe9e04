// SPDX-License-Identifier: GPL-2.0
/* EEPROMs on the one-wire bus. Stores are gathered, to spare the cells. */
#include <linux/module.h>
#include <linux/slab.h>
#include "wirebus.h"

#define WIREPROM_SIZE		32
#define WIREPROM_DELAY_MS	140

enum { WIREPROM_LOAD, WIREPROM_STORE, WIREPROM_SYNC };

static unsigned int wireprom_resets;

static int wireprom_bus_reset(struct notifier_block *block, unsigned long event, void *unused)
{
	wireprom_resets++;
	return NOTIFY_OK;
}

static struct notifier_block wireprom_notifier = { .notifier_call = wireprom_bus_reset };

static void wireprom_program(struct work_struct *work)
{
	struct wirebus_chip *chip = container_of(work, struct wirebus_chip, work.work);

	memcpy(chip->memory, chip->data, WIREPROM_SIZE);
}

static long wireprom_load(struct wirebus_chip *chip)
{
	struct wirebus_xfer xfer = { .chip = chip, .buf = chip->data, .len = WIREPROM_SIZE };

	flush_delayed_work(&chip->work);
	wirebus_submit(&xfer);
	if (wait_for_completion_timeout(&xfer.done, msecs_to_jiffies(30)))
		return 0;
	wirebus_cancel(&xfer);
	return -ETIMEDOUT;
}

static long wireprom_command(struct wirebus_chip *chip, u8 op, unsigned long value)
{
	u8 *cache = chip->data;

	switch (op) {
	case WIREPROM_LOAD:
		return wireprom_load(chip);
	case WIREPROM_STORE:
		cache[value % WIREPROM_SIZE] = value >> 8;
		schedule_delayed_work(&chip->work, msecs_to_jiffies(WIREPROM_DELAY_MS));
		return 0;
	case WIREPROM_SYNC:
		flush_delayed_work(&chip->work);
		return 0;
	}
	return -EINVAL;
}

static int wireprom_bind(struct wirebus_chip *chip)
{
	chip->data = kzalloc(WIREPROM_SIZE, GFP_KERNEL);
	if (!chip->data)
		return -ENOMEM;
	INIT_DELAYED_WORK(&chip->work, wireprom_program);
	return 0;
}

static void wireprom_unbind(struct wirebus_chip *chip)
{
	memcpy(chip->memory, chip->data, WIREPROM_SIZE);
	kfree(chip->data);
	chip->data = NULL;
}

static struct wirebus_family wireprom_family = {
	.code = 0x2d,
	.bind = wireprom_bind,
	.unbind = wireprom_unbind,
	.command = wireprom_command,
};

static int __init wireprom_init(void)
{
	int err = wirebus_register_reset_notifier(&wireprom_notifier);

	if (!err)
		wirebus_register_family(&wireprom_family);
	return err;
}
module_init(wireprom_init);

static void __exit wireprom_exit(void)
{
	wirebus_unregister_family(&wireprom_family);
	wirebus_unregister_reset_notifier(&wireprom_notifier);
}
module_exit(wireprom_exit);

MODULE_DESCRIPTION("One-wire EEPROMs");
MODULE_LICENSE("GPL");
