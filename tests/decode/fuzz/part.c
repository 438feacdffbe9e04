// SPDX-License-Identifier: GPL-2.0
/*
 * One structure of a dump, so that all the damage goes to its parser. The input
 * takes the place of those bytes of the file "dump" that the file "places"
 * lists, as lines of an offset and a length.
 */
#include <stdio.h>

#include "fuzz.h"
#include "lib/base/file.h"

int fuzz_one(const u8 *data, size_t size)
{
	size_t dump_size, offset, length;
	u8 *dump = (u8 *)file_slurp("dump", 1 << 30, &dump_size);
	FILE *places = fopen("places", "r");

	if (!dump || !places)
		abort();
	while (fscanf(places, "%zu %zu", &offset, &length) == 2) {
		length = min(length, size);
		memcpy(dump + offset, data, length);
		data += length;
		size -= length;
	}
	fclose(places);
	seal_directory(dump, dump_size);
	examine(dump, dump_size);
	free(dump);
	return 0;
}

size_t LLVMFuzzerCustomMutator(u8 *data, size_t size, size_t max_size, unsigned int seed)
{
	return spoil(data, size, &seed);
}
