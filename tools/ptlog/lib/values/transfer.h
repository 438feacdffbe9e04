/* SPDX-License-Identifier: GPL-2.0 */
/* What the known bits of an operation's operands and result say about each other. */
#ifndef PTLOG_VALUES_TRANSFER_H
#define PTLOG_VALUES_TRANSFER_H

#include "lib/values/trail.h"

/* For a node from NODE_ADD to NODE_LESS. Returns whether its operands were all known. */
bool transfer(struct trail *trail, u32 index);

#endif
