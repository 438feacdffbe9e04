// SPDX-License-Identifier: GPL-2.0
/* TARGET RUNS FILE...: run on damaged copies of the files. The last is left as "latest". */
#include <stdio.h>
#include <unistd.h>

#include "cli/output/message.h"
#include "fuzz.h"
#include "lib/base/file.h"
#include "scoped.h"

#define SPARE		4096
#define SECONDS_MAX	120

static void keep(const u8 *data, size_t size)
{
	FILE *file = fopen("latest", "w");

	if (!file || fwrite(data, 1, size, file) != size || fclose(file))
		abort();
}

size_t LLVMFuzzerMutate(u8 *data, size_t size, size_t max_size)
{
	static unsigned int seed;

	return spoil(data, size, &seed);
}

static int run_test(int argc, char **argv)
{
	for (int run = 0; argc > 2 && run < atoi(argv[1]); run++) {
		size_t size;
		u8 *data = (u8 *)file_slurp(argv[2 + run % (argc - 2)], 1 << 30, &size);

		if (!data)
			return error_print();
		data = xrealloc(data, size + SPARE, 1);
		size = LLVMFuzzerCustomMutator(data, size, size + SPARE, run);
		/* So that a read past its end is seen. */
		data = xrealloc(data, size ?: 1, 1);
		keep(data, size);
		alarm(SECONDS_MAX);
		LLVMFuzzerTestOneInput(data, size);
		free(data);
	}
	return 0;
}

int main(int argc, char **argv)
{
	return run_in_scope(run_test, argc, argv);
}
