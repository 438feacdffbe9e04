/* SPDX-License-Identifier: GPL-2.0 */
/* What the power management bus offers to the drivers of its chips. */
#ifndef PMBHUB_H
#define PMBHUB_H

#include <linux/list.h>

typedef void (*pmbhub_alert_fn)(u8 status);

struct pmbhub_sensor {
	u8 reg;
	long (*convert)(u16 raw);
};

struct pmbhub_client {
	struct list_head node;
	u8 addr;
	unsigned int nr_sensors;
	const struct pmbhub_sensor *sensors;
	/* Called with the bus locked. */
	int (*configure)(struct pmbhub_client *client, u8 option, unsigned int value);
};

void pmbhub_register(struct pmbhub_client *client);
void pmbhub_unregister(struct pmbhub_client *client);
void pmbhub_set_alert(u8 addr, pmbhub_alert_fn handler);
long pmbhub_linear(u16 raw);

#endif
