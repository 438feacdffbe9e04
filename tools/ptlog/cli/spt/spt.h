/* SPDX-License-Identifier: GPL-2.0 */
/* The files and the output of simple-pt, for those who have scripts built around them. */
#ifndef PTLOG_CLI_SPT_SPT_H
#define PTLOG_CLI_SPT_SPT_H

#include "lib/base/out.h"
#include "lib/input/input.h"
#include "lib/session/session.h"

/* Add the mappings and settings of a sideband file to @spec. Their names are kept in @arena. */
int sideband_read(const char *path, struct input_spec *spec, struct arena *arena);

/* Add "FILE", "FILE:CODE_FILE" or "FILE:ADDRESS" to @spec. */
struct elf_spec *spt_add_elf(struct input_spec *spec, const char *word, struct arena *arena);

/**
 * struct spt_options - how to print
 * @insns: each instruction too
 * @tsc: times in TSC ticks, not in us
 * @absolute: not from the start of the trace
 * @source: source lines
 * @fold: loops once
 */
struct spt_options {
	bool insns;
	bool tsc;
	bool absolute;
	bool source;
	bool fold;
};

void spt_print(struct input *in, const struct spt_options *options, struct out *out);

#endif
