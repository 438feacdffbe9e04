/* SPDX-License-Identifier: GPL-2.0 */
/* What the bus of Ethernet PHYs offers to their drivers. */
#ifndef PHYBUS_H
#define PHYBUS_H

#include <linux/module.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#define PHYBUS_PORTS	4

struct phybus_phy {
	u32 id;
	u16 regs[32];
	bool link;
	const struct phybus_driver *driver;
	void *priv;
	struct delayed_work cable_test;
};

/* All callbacks run under the lock of the bus. */
struct phybus_driver {
	struct list_head node;
	u32 id;
	int (*probe)(struct phybus_phy *phy);
	void (*remove)(struct phybus_phy *phy);
	bool (*read_status)(struct phybus_phy *phy);
	int (*start_cable_test)(struct phybus_phy *phy);
};

void phybus_driver_register(struct phybus_driver *driver);
void phybus_driver_unregister(struct phybus_driver *driver);
int phybus_fixup_register(u32 id, void (*run)(struct phybus_phy *phy));
void phybus_fixup_unregister(u32 id);
struct phybus_phy *phybus_lock_port(unsigned long port);
void phybus_unlock_port(void);

#endif
