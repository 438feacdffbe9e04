// SPDX-License-Identifier: GPL-2.0
/* A fuel gauge, which turns a cell's voltage into its charge by a profile. */
#include "batgauge.h"
#include "miscfront.h"

#define GAUGE_PERIOD		msecs_to_jiffies(20)
#define GAUGE_MAX_OFFSET	200

struct gauge_profile {
	int empty_mv, full_mv;
	char model[24];
};

static const struct gauge_profile gauge_cells[] = {
	{ 3000, 4200, "li-ion" }, { 2500, 3650, "lifepo4" }, { 3200, 4350, "li-hv" },
};

static struct gauge_chip *gauge_dev;

struct gauge_chip *gauge_get_chip(void)
{
	return gauge_dev;
}
EXPORT_SYMBOL_GPL(gauge_get_chip);

static struct gauge_profile *gauge_read_profile(unsigned long id)
{
	if (id >= ARRAY_SIZE(gauge_cells))
		return ERR_PTR(-ENODATA);
	return kmemdup(&gauge_cells[id], sizeof(gauge_cells[id]), GFP_KERNEL) ?: ERR_PTR(-ENOMEM);
}

static void gauge_update(struct gauge_chip *chip)
{
	const struct gauge_profile *profile = chip->profile;
	int above;

	if (!profile)
		return;
	above = chip->millivolts + chip->offset - profile->empty_mv;
	chip->percent = clamp(100 * above / (profile->full_mv - profile->empty_mv), 0, 100);
	if (chip->changed)
		chip->changed(chip);
}

static void gauge_poll_work(struct work_struct *work)
{
	struct gauge_chip *chip = container_of(work, struct gauge_chip, poll.work);

	mutex_lock(&chip->lock);
	chip->millivolts += chip->charging ? 1 : -1;
	gauge_update(chip);
	if (chip->charging && chip->thermal_limit)
		chip->limit_ma = chip->thermal_limit(chip->decidegrees);
	if (chip->polling)
		schedule_delayed_work(&chip->poll, GAUGE_PERIOD);
	mutex_unlock(&chip->lock);
}

static long gauge_select_profile(unsigned long id)
{
	struct gauge_chip *chip = gauge_dev;
	int err = 0;

	mutex_lock(&chip->lock);
	kfree(chip->profile);
	chip->profile = gauge_read_profile(id);
	if (IS_ERR(chip->profile))
		err = PTR_ERR(chip->profile);
	else
		gauge_update(chip);
	mutex_unlock(&chip->lock);
	return err;
}

static long gauge_set_polling(unsigned long on)
{
	struct gauge_chip *chip = gauge_dev;

	mutex_lock(&chip->lock);
	chip->polling = on;
	mutex_unlock(&chip->lock);
	if (on)
		schedule_delayed_work(&chip->poll, GAUGE_PERIOD);
	else
		cancel_delayed_work_sync(&chip->poll);
	return 0;
}

static long gauge_set_charging(unsigned long on)
{
	mutex_lock(&gauge_dev->lock);
	gauge_dev->charging = on;
	mutex_unlock(&gauge_dev->lock);
	return 0;
}

static long gauge_calibrate(unsigned long millivolts)
{
	struct gauge_chip *chip = gauge_dev;
	int offset, err = 0;

	mutex_lock(&chip->lock);
	if (chip->charging) {
		err = -EBUSY;
		goto unlock;
	}
	offset = millivolts - chip->millivolts;
	if (abs(offset) > GAUGE_MAX_OFFSET)
		return -ERANGE;
	chip->offset = offset;
	gauge_update(chip);
unlock:
	mutex_unlock(&chip->lock);
	return err;
}

static long gauge_get_percent(unsigned long arg)
{
	guard(mutex)(&gauge_dev->lock);
	return gauge_dev->percent;
}

/* The board reports the cell's temperature. */
static ssize_t gauge_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	int value, err = kstrtoint_from_user(buf, len, 10, &value);

	if (err)
		return err;
	guard(mutex)(&gauge_dev->lock);
	gauge_dev->decidegrees = value;
	return len;
}

static const ioctl_handler_t gauge_ioctls[] = {
	gauge_select_profile, gauge_set_polling, gauge_set_charging, gauge_calibrate,
	gauge_get_percent,
};

DEFINE_MISC_FRONT(gauge);

static int __init gauge_init(void)
{
	int err;

	gauge_dev = kzalloc(sizeof(*gauge_dev), GFP_KERNEL);
	if (!gauge_dev)
		return -ENOMEM;
	mutex_init(&gauge_dev->lock);
	INIT_DELAYED_WORK(&gauge_dev->poll, gauge_poll_work);
	gauge_dev->millivolts = 3800;
	err = misc_register(&gauge_misc);
	if (err)
		kfree(gauge_dev);
	return err;
}
module_init(gauge_init);

MODULE_DESCRIPTION("Battery fuel gauge");
MODULE_LICENSE("GPL");
