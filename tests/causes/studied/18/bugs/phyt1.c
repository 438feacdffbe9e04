// SPDX-License-Identifier: GPL-2.0
/* A single-pair PHY that can test its cable. */
#include "phybus.h"

#define T1_FAMILY	0x2
#define T1_TDR_CONTROL	28
#define T1_TDR_RESULT	29
#define T1_TDR_MS	120

static void t1_tdr_done(struct work_struct *work)
{
	struct phybus_phy *phy = container_of(work, struct phybus_phy, cable_test.work);

	phy->regs[T1_TDR_RESULT] = phy->link ? 0 : 0x4000;
	phy->regs[T1_TDR_CONTROL] = 0;
}

static int t1_probe(struct phybus_phy *phy)
{
	INIT_DELAYED_WORK(&phy->cable_test, t1_tdr_done);
	phy->regs[0] = BIT(13);
	return 0;
}

static void t1_remove(struct phybus_phy *phy)
{
	phy->regs[0] = BIT(11);
}

static bool t1_read_status(struct phybus_phy *phy)
{
	return !phy->regs[T1_TDR_CONTROL] && (phy->regs[1] & BIT(2));
}

static int t1_start_cable_test(struct phybus_phy *phy)
{
	if (!schedule_delayed_work(&phy->cable_test, msecs_to_jiffies(T1_TDR_MS)))
		return -EBUSY;
	phy->regs[T1_TDR_CONTROL] = BIT(15);
	return 0;
}

static struct phybus_driver t1_driver = {
	.id = T1_FAMILY,
	.probe = t1_probe,
	.remove = t1_remove,
	.read_status = t1_read_status,
	.start_cable_test = t1_start_cable_test,
};

static int __init t1_init(void)
{
	phybus_driver_register(&t1_driver);
	return 0;
}

static void __exit t1_exit(void)
{
	phybus_driver_unregister(&t1_driver);
}

module_init(t1_init);
module_exit(t1_exit);
MODULE_DESCRIPTION("A single-pair PHY that can test its cable");
MODULE_LICENSE("GPL");
