/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which member of which structure an access touches. The base register is followed back to
 * where its type is declared: an argument, a result, a variable or another member.
 */
#ifndef PTLOG_VALUES_TYPING_H
#define PTLOG_VALUES_TYPING_H

#include "lib/program/types.h"
#include "lib/values/values.h"

/* For the memory operand of @step in the latest window. False if there is no telling. */
bool step_member(struct values *values, const struct step *step, struct member *member);

#endif
