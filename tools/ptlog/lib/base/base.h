/* SPDX-License-Identifier: GPL-2.0 */
/* What every file of the tool needs: the kernel's types and macros, errors and memory. */
#ifndef PTLOG_BASE_BASE_H
#define PTLOG_BASE_BASE_H

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include <linux/kernel.h>
#include <linux/types.h>

#include "lib/base/alloc.h"
#include "lib/base/error.h"

static inline bool is_kernel_address(u64 addr)
{
	return (s64)addr < 0;
}

/* The word for a value that comes from the input, and may be of a later version. */
static inline const char *name_of(const char * const *names, size_t nr, u32 value)
{
	return value < nr && names[value] ? names[value] : "unknown";
}

#endif
