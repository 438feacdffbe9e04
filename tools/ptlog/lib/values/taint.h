/* SPDX-License-Identifier: GPL-2.0 */
/* Which values of a solved window may have come from a user. */
#ifndef PTLOG_VALUES_TAINT_H
#define PTLOG_VALUES_TAINT_H

#include "lib/values/window.h"

enum taint {
	TAINT_NONE,	/* it is made of nothing but the kernel's constants */
	TAINT_UNKNOWN,	/* some of it is older than the window, or came from memory unseen */
	TAINT_USER,	/* some of it came from a user's registers or memory */
};

/* An &enum taint for each node, to be freed. */
u8 *taint_nodes(const struct window *window);

#endif
