// SPDX-License-Identifier: GPL-2.0
/* A watchdog chip whose short period a timer extends. */
#include "wdog.h"

#define HEARTBEAT	msecs_to_jiffies(80)

struct wdchip {
	u32 *regs;
	u32 reload;
};

static u32 wdchip_regs[4];
static struct wdchip wdchip = { wdchip_regs, 0x5743 };

static void wdchip_keepalive(struct timer_list *timer)
{
	WRITE_ONCE(wdchip.regs[1], wdchip.reload);
	mod_timer(timer, jiffies + HEARTBEAT);
}

static void wdchip_start(struct wdog *wdd)
{
	struct wdchip *chip = wdd->driver_data;

	WRITE_ONCE(chip->regs[0], 1);
	timer_setup(&wdd->keepalive, wdchip_keepalive, 0);
	mod_timer(&wdd->keepalive, jiffies + HEARTBEAT);
}

static void wdchip_stop(struct wdog *wdd)
{
	struct wdchip *chip = wdd->driver_data;

	timer_delete_sync(&wdd->keepalive);
	WRITE_ONCE(chip->regs[0], 0);
}

static void wdchip_ping(struct wdog *wdd)
{
	struct wdchip *chip = wdd->driver_data;

	WRITE_ONCE(chip->regs[1], chip->reload);
}

static const struct wdog_ops wdchip_ops = { wdchip_start, wdchip_stop, wdchip_ping };

static int __init wdchip_init(void)
{
	wdog_register_chip(&wdchip_ops, &wdchip);
	return 0;
}
module_init(wdchip_init);

static void __exit wdchip_exit(void)
{
	wdog_unregister_chip();
}
module_exit(wdchip_exit);

MODULE_DESCRIPTION("A watchdog chip whose short period a timer extends");
MODULE_LICENSE("GPL");
