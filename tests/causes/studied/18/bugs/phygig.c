// SPDX-License-Identifier: GPL-2.0
/* A gigabit PHY in two revisions. */
#include "phybus.h"

#define GIG_FAMILY	0x1
#define GIG_REV_A	0x10
#define GIG_REV_B	0x11

struct gig_priv {
	const u16 *status_reg;
	unsigned long polls;
};

static void gig_fixup_skew(struct phybus_phy *phy)
{
	phy->regs[20] |= BIT(7);
}

static void gig_fixup_eee(struct phybus_phy *phy)
{
	phy->regs[14] &= ~GENMASK(2, 1);
}

static int gig_probe(struct phybus_phy *phy)
{
	struct gig_priv *priv = kzalloc(sizeof(*priv), GFP_KERNEL);

	if (!priv)
		return -ENOMEM;
	priv->status_reg = &phy->regs[phy->id == GIG_REV_A ? 17 : 26];
	phy->priv = priv;
	return 0;
}

static void gig_remove(struct phybus_phy *phy)
{
	kfree(phy->priv);
}

static bool gig_read_status(struct phybus_phy *phy)
{
	struct gig_priv *priv = phy->priv;

	priv->polls++;
	return *priv->status_reg & BIT(10);
}

static struct phybus_driver gig_driver = {
	.id = GIG_FAMILY,
	.probe = gig_probe,
	.remove = gig_remove,
	.read_status = gig_read_status,
};

static int __init gig_init(void)
{
	int err = phybus_fixup_register(GIG_REV_A, gig_fixup_skew);

	if (err)
		return err;
	err = phybus_fixup_register(GIG_REV_B, gig_fixup_eee);
	if (err) {
		phybus_fixup_unregister(GIG_REV_A);
		return err;
	}
	phybus_driver_register(&gig_driver);
	return 0;
}

static void __exit gig_exit(void)
{
	phybus_driver_unregister(&gig_driver);
	phybus_fixup_unregister(GIG_REV_A);
}

module_init(gig_init);
module_exit(gig_exit);
MODULE_DESCRIPTION("A gigabit PHY in two revisions");
MODULE_LICENSE("GPL");
