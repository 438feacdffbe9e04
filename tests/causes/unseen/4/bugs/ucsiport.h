/* SPDX-License-Identifier: GPL-2.0 */
#ifndef UCSIPORT_H
#define UCSIPORT_H

#include <linux/mutex.h>
#include <linux/notifier.h>

#define UCP_MODES	6

struct ucp_supply {
	u32 millivolts, milliamps;
};

struct ucp_partner {
	u32 pdos[7];
};

struct ucp_port {
	/* Guards all of the port. */
	struct mutex lock;
	struct ucp_partner *partner;
	u64 mode_status[UCP_MODES];
	struct ucp_supply *supply;
	struct blocking_notifier_head attention;
};

struct ucp_port *ucp_get_port(void);

#endif
