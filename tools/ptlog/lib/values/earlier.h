/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Memory as it was just before the newest window. That window is solved first, so it cannot
 * know what older ones have stored. It lists what it lacks, they fill that in, and it is
 * solved once more.
 */
#ifndef PTLOG_VALUES_EARLIER_H
#define PTLOG_VALUES_EARLIER_H

#include "lib/values/window.h"

/* Begin @earlier with the bytes that the loads of the solved @window have left unknown. */
void earlier_init(struct lines *earlier, const struct window *window);
/* Fill in what the solved @window, the next older one, has left in those bytes. */
void earlier_take(struct lines *earlier, const struct window *window);
/* Begin @window with stores of the bytes that have been found. */
void earlier_store(const struct lines *earlier, struct window *window);

#endif
