/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PTLOG_CMD_BLOCKS_H
#define PTLOG_CMD_BLOCKS_H

#include "input/input.h"
#include "util/out.h"

/* What "ptlog insns --blocks" prints: the basic blocks that ran, by address, with counts. */
void list_blocks(struct input *in, bool json, struct out *out);

#endif
