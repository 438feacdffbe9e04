/* SPDX-License-Identifier: GPL-2.0 */
/* What the mailbox offers to its clients. */
#ifndef MBOXHUB_H
#define MBOXHUB_H

#include <linux/list.h>

struct mboxhub_msg {
	struct list_head node;
	u32 command, reply;
	void (*done)(struct mboxhub_msg *msg);
};

void mboxhub_send(struct mboxhub_msg *msg);
void mboxhub_cancel(struct mboxhub_msg *msg);

#endif
