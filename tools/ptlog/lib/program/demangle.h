/* SPDX-License-Identifier: GPL-2.0 */
/* The names of C++ and Rust functions, as their authors wrote them. */
#ifndef PTLOG_PROGRAM_DEMANGLE_H
#define PTLOG_PROGRAM_DEMANGLE_H

struct demangler *demangler_new(void);
void demangler_free(struct demangler *demangler);

/*
 * "shop::Cart::add(int)", escaped, and lasting as long as @demangler; or @name
 * itself if it is not mangled, or cannot be read. One thread at a time may call these.
 */
const char *demangle(struct demangler *demangler, const char *name);
/* The same without the parameters: "shop::Cart::add". */
const char *demangle_short(struct demangler *demangler, const char *name);

#endif
