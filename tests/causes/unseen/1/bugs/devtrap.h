/* SPDX-License-Identifier: GPL-2.0 */
#ifndef DEVTRAP_H
#define DEVTRAP_H

#include <linux/list.h>

struct devtrap_group;

struct devtrap_trap {
	unsigned int id, last_len;
	/* For a listener's description of the last packet. */
	char note[16];
	struct devtrap_group *group;
};

struct devtrap_listener {
	struct list_head node;
	void (*report)(struct devtrap_trap *trap);
};

struct devtrap_listener *devtrap_listen(void (*report)(struct devtrap_trap *trap));
void devtrap_unlisten(struct devtrap_listener *listener);

#endif
