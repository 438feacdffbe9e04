/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PTLOG_CLI_LISTING_BLOCKS_H
#define PTLOG_CLI_LISTING_BLOCKS_H

#include "lib/base/out.h"
#include "lib/input/input.h"

/* What "ptlog insns --blocks" prints: the basic blocks that ran, by address, with counts. */
void list_blocks(struct input *in, bool json, struct out *out);

#endif
