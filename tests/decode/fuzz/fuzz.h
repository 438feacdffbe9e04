/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Targets for libFuzzer. Each links with common.c, and with libFuzzer or else
 * with damage.c, which needs no coverage and so does the same on every run.
 */
#ifndef FUZZ_H
#define FUZZ_H

#include "lib/base/base.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);
size_t LLVMFuzzerCustomMutator(u8 *data, size_t size, size_t max_size, unsigned int seed);
size_t LLVMFuzzerMutate(u8 *data, size_t size, size_t max_size);

/* Each target's own test, which LLVMFuzzerTestOneInput() calls within a scope. */
int fuzz_one(const u8 *data, size_t size);

/* Spoil a few bytes where the data is not blank, or cut it short. Returns its new size. */
size_t spoil(u8 *data, size_t size, unsigned int *seed);
/* The name of a file that holds @data, until the next call. */
const char *as_file(const u8 *data, size_t size);
/* Make the checksum of the directory in @data fit its contents. */
void seal_directory(u8 *data, size_t size);

/* Open a dump or a saved trace. dump.c then runs commands on it, and names.c names its data. */
void examine(const u8 *data, size_t size);

#endif
