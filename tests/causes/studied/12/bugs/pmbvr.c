// SPDX-License-Identifier: GPL-2.0
/* A multiphase voltage regulator on the power management bus. */
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/timer.h>
#include <linux/workqueue.h>
#include "pmbhub.h"

#define PMBVR_ADDR		5
#define PMBVR_RAIL_SENSORS	2
#define PMBVR_MAX_PHASES	6
#define PMBVR_STEP_MV		50
#define PMBVR_SETTLE_MS		30
#define PMBVR_DWELL_MS		90

enum { PMBVR_SET_PHASES, PMBVR_SET_VOLTAGE };

static int pmbvr_mv = 900, pmbvr_target_mv = 900;
static unsigned int pmbvr_faults;
static struct timer_list pmbvr_timer;
static struct work_struct pmbvr_work;

static long pmbvr_vout(u16 raw)
{
	return pmbvr_mv + (raw & 3);
}

static long pmbvr_phase_current(u16 raw)
{
	return pmbhub_linear(raw) / 4;
}

static const struct pmbhub_sensor pmbvr_sensors[PMBVR_RAIL_SENSORS + PMBVR_MAX_PHASES] = {
	{ 0x88, pmbhub_linear }, { 0x8b, pmbvr_vout },
	{ 0xb0, pmbvr_phase_current }, { 0xb1, pmbvr_phase_current },
	{ 0xb2, pmbvr_phase_current }, { 0xb3, pmbvr_phase_current },
};

static void pmbvr_ramp_work(struct work_struct *work)
{
	pmbvr_mv += clamp(pmbvr_target_mv - pmbvr_mv, -PMBVR_STEP_MV, PMBVR_STEP_MV);
	msleep(PMBVR_SETTLE_MS);
	if (pmbvr_mv != pmbvr_target_mv)
		mod_timer(&pmbvr_timer, jiffies + msecs_to_jiffies(PMBVR_DWELL_MS));
}

static void pmbvr_dwell_over(struct timer_list *timer)
{
	schedule_work(&pmbvr_work);
}

static void pmbvr_alert(u8 status)
{
	pmbvr_faults |= status;
}

static int pmbvr_configure(struct pmbhub_client *client, u8 option, unsigned int value)
{
	switch (option) {
	case PMBVR_SET_PHASES:
		if (!value || value > PMBVR_MAX_PHASES)
			return -EINVAL;
		client->nr_sensors = PMBVR_RAIL_SENSORS + value;
		return 0;
	case PMBVR_SET_VOLTAGE:
		if (value < 500 || value > 1500)
			return -ERANGE;
		if (pmbvr_faults && value > pmbvr_mv)
			return -EIO;
		pmbvr_target_mv = value;
		schedule_work(&pmbvr_work);
		return 0;
	}
	return -EOPNOTSUPP;
}

static struct pmbhub_client pmbvr_client = {
	.addr = PMBVR_ADDR,
	.nr_sensors = PMBVR_RAIL_SENSORS + 1,
	.sensors = pmbvr_sensors,
	.configure = pmbvr_configure,
};

static int __init pmbvr_init(void)
{
	timer_setup(&pmbvr_timer, pmbvr_dwell_over, 0);
	INIT_WORK(&pmbvr_work, pmbvr_ramp_work);
	pmbhub_set_alert(PMBVR_ADDR, pmbvr_alert);
	pmbhub_register(&pmbvr_client);
	return 0;
}
module_init(pmbvr_init);

static void __exit pmbvr_exit(void)
{
	pmbhub_unregister(&pmbvr_client);
	pmbhub_set_alert(PMBVR_ADDR, NULL);
	timer_delete_sync(&pmbvr_timer);
	cancel_work_sync(&pmbvr_work);
}
module_exit(pmbvr_exit);

MODULE_DESCRIPTION("A multiphase voltage regulator on the power management bus");
MODULE_LICENSE("GPL");
