// SPDX-License-Identifier: GPL-2.0
/* A charger that follows the fuel gauge, and can limit its current by temperature. */
#include "batgauge.h"
#include "miscfront.h"

static bool bqc_topping_off;

static void bqc_gauge_changed(struct gauge_chip *chip)
{
	bqc_topping_off = chip->percent > 90;
}

static int bqc_jeita_limit(int decidegrees)
{
	if (decidegrees < 0 || decidegrees > 600)
		return 0;
	return bqc_topping_off || decidegrees > 450 ? 500 : 2000;
}

static long bqc_set_jeita(unsigned long on)
{
	struct gauge_chip *chip = gauge_get_chip();

	guard(mutex)(&chip->lock);
	chip->thermal_limit = on ? bqc_jeita_limit : NULL;
	return 0;
}

static ssize_t bqc_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct gauge_chip *chip = gauge_get_chip();
	int milliamps, err = kstrtoint_from_user(buf, len, 10, &milliamps);

	if (err)
		return err;
	guard(mutex)(&chip->lock);
	chip->limit_ma = milliamps;
	return len;
}

static const ioctl_handler_t bqc_ioctls[] = { bqc_set_jeita };

DEFINE_MISC_FRONT(bqc);

static int __init bqc_init(void)
{
	struct gauge_chip *chip = gauge_get_chip();
	int err = misc_register(&bqc_misc);

	if (err)
		return err;
	guard(mutex)(&chip->lock);
	chip->changed = bqc_gauge_changed;
	return 0;
}
module_init(bqc_init);

static void __exit bqc_exit(void)
{
	struct gauge_chip *chip = gauge_get_chip();

	misc_deregister(&bqc_misc);
	guard(mutex)(&chip->lock);
	chip->changed = NULL;
	chip->charging = false;
}
module_exit(bqc_exit);

MODULE_DESCRIPTION("Battery charger");
MODULE_LICENSE("GPL");
