// SPDX-License-Identifier: GPL-2.0
/* Cools a device by capping its operating point. */
#include <linux/module.h>
#include <linux/slab.h>
#include "opptab.h"

struct cool_stats {
	struct notifier_block nb;
	unsigned long peak_khz;
};

static unsigned long cool_khz;

static int cool_track(struct notifier_block *nb, unsigned long khz, void *data)
{
	cool_khz = khz;
	return NOTIFY_OK;
}

static struct notifier_block cool_nb = { .notifier_call = cool_track };
static struct cool_stats *cool_stats;

static int cool_account(struct notifier_block *nb, unsigned long khz, void *data)
{
	struct cool_stats *stats = container_of(nb, struct cool_stats, nb);

	stats->peak_khz = max(stats->peak_khz, khz);
	return NOTIFY_OK;
}

static int cool_set_cap(const char *text, const struct kernel_param *kp)
{
	struct opp_policy *policy = opp_get_policy();
	unsigned long khz;
	int err = kstrtoul(text, 0, &khz);

	if (err)
		return err;
	guard(mutex)(&policy->lock);
	policy->max = khz ? opp_find_floor(policy, khz) : NULL;
	return 0;
}
module_param_call(cap, cool_set_cap, NULL, NULL, 0200);

static int cool_start_stats(const char *text, const struct kernel_param *kp)
{
	if (cool_stats)
		return -EBUSY;
	cool_stats = kzalloc(sizeof(*cool_stats), GFP_KERNEL);
	if (!cool_stats)
		return -ENOMEM;
	cool_stats->nb.notifier_call = cool_account;
	return blocking_notifier_chain_register(&opp_get_policy()->notifiers, &cool_stats->nb);
}
module_param_call(stats, cool_start_stats, NULL, NULL, 0200);

static int __init cool_init(void)
{
	return blocking_notifier_chain_register(&opp_get_policy()->notifiers, &cool_nb);
}
module_init(cool_init);

static void __exit cool_exit(void)
{
	blocking_notifier_chain_unregister(&opp_get_policy()->notifiers, &cool_nb);
	pr_debug("last at %lu kHz\n", cool_khz);
}
module_exit(cool_exit);

MODULE_DESCRIPTION("Cooling by a cap on the operating point");
MODULE_LICENSE("GPL");
