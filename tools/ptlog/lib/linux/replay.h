/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PTLOG_LINUX_REPLAY_H
#define PTLOG_LINUX_REPLAY_H

#include "lib/linux/modules.h"

#define NR_STORES	(PTLOG_STORE_LOSSES + 1)

/* Give @in the changes to its code, in order. @stores is by &enum ptlog_store_index. */
void journal_replay(struct input *in, const struct entries stores[NR_STORES],
		    const struct module_list *modules);

#endif
