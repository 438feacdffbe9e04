/* SPDX-License-Identifier: GPL-2.0 */
/* Work on the items of a list side by side, and use the results in order. */
#ifndef PTLOG_BASE_RELAY_H
#define PTLOG_BASE_RELAY_H

#include <stddef.h>

typedef void relay_fn(void *ctx, size_t index);

/*
 * For each index below @nr, one of @threads, the caller's included, calls @make.
 * Then the caller's calls @use. Nothing bounds how far @make runs ahead.
 */
void relay_run(size_t nr, unsigned int threads, relay_fn *make, relay_fn *use, void *ctx);

#endif
