/* SPDX-License-Identifier: GPL-2.0 */
/* Operating points of a device, and what its governors see of them. */
#ifndef OPPTAB_H
#define OPPTAB_H

#include <linux/list.h>
#include <linux/mutex.h>
#include <linux/notifier.h>

struct opp_supply {
	unsigned int microvolts;
};

struct opp {
	struct list_head node;
	unsigned long khz;
	struct opp_supply *supply;
};

struct opp_policy {
	struct mutex lock;	/* guards all of this */
	struct list_head points;
	unsigned long transitions;
	unsigned long latency_ns;
	struct opp *min, *max, *cur;
	unsigned int microvolts;
	struct blocking_notifier_head notifiers;
};

struct opp_policy *opp_get_policy(void);
struct opp *opp_find_floor(struct opp_policy *policy, unsigned long khz);

#endif
