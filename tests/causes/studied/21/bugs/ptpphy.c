// SPDX-License-Identifier: GPL-2.0
/* An Ethernet PHY that timestamps frames, and drives pins from the clock. */
#include "ioctab.h"
#include "ptpclk.h"

struct ptpphy {
	struct ptpclk *clock;
	int stamp_alarm, pps_alarm;
	u64 last_stamp, pulses;
};

static DEFINE_MUTEX(ptpphy_lock);
static struct ptpphy ptpphy = { .stamp_alarm = -1, .pps_alarm = -1 };

static void ptpphy_stamp_alarm(void *data, u64 now)
{
	struct ptpphy *phy = data;

	phy->last_stamp = now;
}

static void ptpphy_pps_alarm(void *data, u64 now)
{
	struct ptpphy *phy = data;

	phy->pulses++;
}

static void ptpphy_drop_alarm(int *alarm)
{
	if (*alarm >= 0)
		ptpclk_free_alarm(*alarm);
	*alarm = -1;
}

static int ptpphy_hwtstamp(struct file *file, unsigned long on)
{
	guard(mutex)(&ptpphy_lock);
	ptpphy_drop_alarm(&ptpphy.stamp_alarm);
	if (!on)
		return 0;
	ptpphy.stamp_alarm = ptpclk_request_alarm(ptpphy_stamp_alarm, &ptpphy);
	return min(ptpphy.stamp_alarm, 0);
}

static int ptpphy_enable_pps(struct file *file, unsigned long on)
{
	guard(mutex)(&ptpphy_lock);
	if (!on) {
		ptpphy_drop_alarm(&ptpphy.pps_alarm);
		return 0;
	}
	ptpphy.pps_alarm = ptpclk_request_alarm(ptpphy_pps_alarm, &ptpphy);
	return min(ptpphy.pps_alarm, 0);
}

static int ptpphy_perout(struct file *file, unsigned long arg)
{
	unsigned int pin = IOCTAB_HIGH(arg);

	if (pin > PTPCLK_PINS)
		return -EINVAL;
	guard(mutex)(&ptpphy_lock);
	ptpphy.clock->pin_period[pin] = (u64)IOCTAB_LOW(arg) * NSEC_PER_MSEC;
	return 0;
}

static int ptpphy_reset_pins(struct file *file, unsigned long arg)
{
	guard(mutex)(&ptpphy_lock);
	memset(ptpphy.clock->pin_period, 0, sizeof(ptpphy.clock->pin_period));
	return 0;
}

static const ioctab_handler ptpphy_handlers[] = {
	ptpphy_hwtstamp, ptpphy_enable_pps, ptpphy_perout, ptpphy_reset_pins,
};

DEFINE_IOCTAB(ptpphy);

static int __init ptpphy_init(void)
{
	ptpphy.clock = ptpclk_get();
	return misc_register(&ptpphy_misc);
}
module_init(ptpphy_init);

static void __exit ptpphy_exit(void)
{
	misc_deregister(&ptpphy_misc);
	ptpphy_drop_alarm(&ptpphy.stamp_alarm);
	ptpphy_drop_alarm(&ptpphy.pps_alarm);
}
module_exit(ptpphy_exit);

MODULE_DESCRIPTION("Timestamping PHY");
MODULE_LICENSE("GPL");
