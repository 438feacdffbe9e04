// SPDX-License-Identifier: GPL-2.0
/* Time stamps of packets, taken in the PHY. */
#include "ioctldev.h"
#include "phybus.h"

#define STAMP_CONTROL	24

struct stamp_clock {
	u64 offset_ns;
	u64 events;
	u32 filter;
};

static struct stamp_clock stamp_clocks[PHYBUS_PORTS];

static long stamp_enable(unsigned long arg)
{
	struct stamp_clock *clock = &stamp_clocks[arg % PHYBUS_PORTS];
	struct phybus_phy *phy = phybus_lock_port(arg);

	clock->offset_ns = ktime_get_real_ns();
	clock->filter = arg >> 8;
	phy->regs[STAMP_CONTROL] = BIT(15) | clock->filter;
	phy->priv = clock;
	phybus_unlock_port();
	return 0;
}

static long stamp_poll(unsigned long port)
{
	struct phybus_phy *phy = phybus_lock_port(port);

	if (phy->regs[STAMP_CONTROL] & BIT(15))
		stamp_clocks[port % PHYBUS_PORTS].events++;
	phybus_unlock_port();
	return 0;
}

static const ioctldev_handler stamp_handlers[] = { stamp_enable, stamp_poll };

static long stamp_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	return ioctldev_call(stamp_handlers, ARRAY_SIZE(stamp_handlers), cmd, arg);
}

module_ioctldev(.unlocked_ioctl = stamp_ioctl);
MODULE_DESCRIPTION("Time stamps of packets, taken in the PHY");
MODULE_LICENSE("GPL");
