/* SPDX-License-Identifier: GPL-2.0 */
/* The address that a checker of memory has printed. Its freeze comes too early to have it. */
#ifndef PTLOG_LINUX_REPORTED_H
#define PTLOG_LINUX_REPORTED_H

#include "lib/input/input.h"

/* The byte that SLUB, KASAN or KFENCE has found to be misused, or 0. */
u64 reported_address(const struct input *in);
/* Likewise, the start of the object that has that byte. */
u64 reported_object(const struct input *in);
/* Whether a sanitizer has caught an access outside its object. */
bool reports_overrun(const struct input *in);

#endif
