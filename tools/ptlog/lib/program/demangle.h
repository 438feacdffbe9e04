/* SPDX-License-Identifier: GPL-2.0 */
/* The names of C++ and Rust functions, as their authors wrote them. */
#ifndef PTLOG_PROGRAM_DEMANGLE_H
#define PTLOG_PROGRAM_DEMANGLE_H

#include "lib/base/base.h"

/*
 * "shop::Cart::add(int)", escaped and kept in @arena; or @name itself if it is
 * not mangled, or cannot be read. Only one thread may call these.
 */
const char *demangle(struct arena *arena, const char *name);
/* The same without the parameters: "shop::Cart::add". */
const char *demangle_short(struct arena *arena, const char *name);

#endif
