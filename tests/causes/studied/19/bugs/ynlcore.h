/* SPDX-License-Identifier: GPL-2.0 */
#ifndef YNLCORE_H
#define YNLCORE_H

#include <linux/types.h>

#define YNLCORE_FAMILIES	4
#define YNLCORE_OPS		4

/**
 * struct ynlcore_sock - an open file
 * @port: its number
 * @messages: how many requests it has sent
 * @user_data: for the family that claims it first; freed with kfree() on close
 */
struct ynlcore_sock {
	u32 port;
	u64 messages;
	void *user_data;
};

struct ynlcore_family {
	int (*ops[YNLCORE_OPS])(struct ynlcore_sock *sock, unsigned long arg);
	unsigned int id;
};

int ynlcore_register(const struct ynlcore_family *family);
void ynlcore_unregister(const struct ynlcore_family *family);

#endif
