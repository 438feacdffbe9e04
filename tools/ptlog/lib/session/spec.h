/* SPDX-License-Identifier: GPL-2.0 */
/* An input's options, from the texts that users type. Each returns 0, or fail_usage(). */
#ifndef PTLOG_SESSION_SPEC_H
#define PTLOG_SESSION_SPEC_H

#include "lib/session/session.h"

/* -e ELF[:ADDRESS]. It cuts the address off @word, which has to outlive @spec. */
int spec_add_elf(struct input_spec *spec, char *word);
/* --model and --config, which say how raw packets were made. Either may be NULL. */
int spec_set_config(struct input_spec *spec, const char *model, const char *terms);
/* Check the members that are plain texts, and that all go together. */
int spec_check(const struct input_spec *spec);

#endif
