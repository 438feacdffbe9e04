// SPDX-License-Identifier: GPL-2.0
/* A fan controller on the power management bus. */
#include <linux/module.h>
#include "pmbhub.h"

#define PMBFAN_ADDR	3
#define PMBFAN_FULL	255

enum { PMBFAN_SET_DUTY, PMBFAN_SET_AUTO };

static unsigned int pmbfan_duty = 128;
static bool pmbfan_auto;

static long pmbfan_rpm(u16 raw)
{
	return pmbhub_linear(raw) * pmbfan_duty / 16;
}

static const struct pmbhub_sensor pmbfan_sensors[] = {
	{ 0x8d, pmbhub_linear }, { 0x90, pmbfan_rpm },
};

static void pmbfan_alert(u8 status)
{
	if (pmbfan_auto && status)
		pmbfan_duty = min(pmbfan_duty + 32, PMBFAN_FULL);
}

static int pmbfan_configure(struct pmbhub_client *client, u8 option, unsigned int value)
{
	switch (option) {
	case PMBFAN_SET_DUTY:
		if (value > PMBFAN_FULL)
			return -EINVAL;
		pmbfan_auto = false;
		pmbfan_duty = value;
		return 0;
	case PMBFAN_SET_AUTO:
		pmbfan_auto = value;
		pmbhub_set_alert(client->addr, value ? pmbfan_alert : NULL);
		return 0;
	}
	return -EOPNOTSUPP;
}

static struct pmbhub_client pmbfan_client = {
	.addr = PMBFAN_ADDR,
	.nr_sensors = ARRAY_SIZE(pmbfan_sensors),
	.sensors = pmbfan_sensors,
	.configure = pmbfan_configure,
};

static int __init pmbfan_init(void)
{
	pmbhub_register(&pmbfan_client);
	return 0;
}
module_init(pmbfan_init);

static void __exit pmbfan_exit(void)
{
	pmbhub_unregister(&pmbfan_client);
	if (pmbfan_auto)
		pmbhub_set_alert(PMBFAN_ADDR, NULL);
}
module_exit(pmbfan_exit);

MODULE_DESCRIPTION("A fan controller on the power management bus");
MODULE_LICENSE("GPL");
