/* SPDX-License-Identifier: GPL-2.0 */
/* The name that a user most likely meant. */
#ifndef PTLOG_CLI_LISTING_NEAREST_H
#define PTLOG_CLI_LISTING_NEAREST_H

#include "lib/base/base.h"

/**
 * struct nearest - the best of the names so far; all zeros at first
 * @name: which, or NULL
 * @distance: how far it is from what was typed
 */
struct nearest {
	const char *name;
	size_t distance;
};

/* Take @name, which is not copied, if it is nearer to @typed. Returns whether it was. */
bool nearest_offer(struct nearest *nearest, const char *typed, const char *name);

#endif
