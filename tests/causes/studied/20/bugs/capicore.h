/* SPDX-License-Identifier: GPL-2.0 */
/* What the ISDN core offers to its applications. */
#ifndef CAPICORE_H
#define CAPICORE_H

#include <linux/list.h>
#include <linux/types.h>

enum { CAPICORE_FAX = 1, CAPICORE_VOICE };

struct capicore_msg {
	struct list_head node;
	unsigned int appl, len;
	u8 data[];
};

struct capicore_profile {
	unsigned int channels, window, block_size;
};

struct capicore_appl {
	unsigned int id;
	const struct capicore_profile *profile;
	/* Owns the message if it returns 0. */
	int (*recv)(struct capicore_msg *msg);
};

int capicore_register(struct capicore_appl *appl);
void capicore_unregister(struct capicore_appl *appl);
/* Only from recv(). @confirm is called when the controller has answered. */
int capicore_request(unsigned int id, void (*confirm)(int info));
void capicore_cancel(unsigned int id);

#endif
