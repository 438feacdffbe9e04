// SPDX-License-Identifier: GPL-2.0
/* The sideband files of simple-pt. */
#include "cli/spt/spt.h"
#include "fuzz.h"

int fuzz_one(const u8 *data, size_t size)
{
	struct input_spec spec = {};
	struct arena arena = {};

	sideband_read(as_file(data, size), &spec, &arena);
	free(spec.elves);
	arena_free(&arena);
	return 0;
}

size_t LLVMFuzzerCustomMutator(u8 *data, size_t size, size_t max_size, unsigned int seed)
{
	return spoil(data, size, &seed);
}
