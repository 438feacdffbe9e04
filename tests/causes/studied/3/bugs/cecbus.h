/* SPDX-License-Identifier: GPL-2.0 */
#ifndef CECBUS_H
#define CECBUS_H

#include <linux/list.h>

#define CEC_KEY_PRESSED	0x44

struct cec_follower {
	struct list_head node;
	void (*received)(u8 opcode, u8 operand);
};

void cecbus_follow(struct cec_follower *follower);
void cecbus_unfollow(struct cec_follower *follower);

#endif
