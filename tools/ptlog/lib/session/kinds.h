/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of this folder share. There is one for each kind of input. */
#ifndef PTLOG_SESSION_KINDS_H
#define PTLOG_SESSION_KINDS_H

#include "lib/input/fill.h"
#include "lib/session/session.h"

/* dump.c: fill @in from an image, which it takes over. */
int memory_load(struct input *in, struct image *image, const struct input_spec *spec);

/* live.c */
struct image *live_open(struct input *in, const struct input_spec *spec);
/* Copy what a running kernel would change, and let its recorder go on. */
int live_copy_rings(struct input *in);
void live_copy_code(struct input *in);

/* These two decode, so they come once the code is known. */
/* tail.c: find where each ring that was never stopped ends. */
void tails_settle(struct input *in);
/* stale.c: find the address spaces whose code in the image is not what ran. */
void stale_spaces_find(struct input *in);

#endif
