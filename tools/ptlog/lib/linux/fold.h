/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PTLOG_LINUX_FOLD_H
#define PTLOG_LINUX_FOLD_H

#include "lib/linux/changes.h"

/* Fold the batches between which there is no trace. Returns how many of the @nr are left. */
size_t batches_fold(struct input *in, const struct ptlog_entry_sites **batches, size_t nr);

#endif
