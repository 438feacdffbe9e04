/* SPDX-License-Identifier: GPL-2.0 */
/* Where a kernel keeps its code. */
#ifndef PTLOG_LINUX_KERNEL_TEXT_H
#define PTLOG_LINUX_KERNEL_TEXT_H

#include "lib/input/input.h"

typedef void range_fn(void *ctx, u64 start, u64 size);

/* Pass @fn all that the kernel in the image can execute. */
void kernel_text_ranges(struct input *in, range_fn *fn, void *ctx);

/* Whether @addr is in a function of the kernel or of a module. */
bool input_is_text(const struct input *in, u64 addr);

#endif
