// SPDX-License-Identifier: GPL-2.0
/* unit NAME: run the test of that name. */
#include <stdio.h>

#include "scoped.h"
#include "unit.h"

extern const struct unit_test __start_unit_tests[], __stop_unit_tests[];

void expect_equal(const char *file, int line, const char *text, u64 found, u64 wanted)
{
	if (found == wanted)
		return;
	fprintf(stderr, "%s:%d: %s is %#" PRIx64 ", not %#" PRIx64 "\n", file, line, text, found,
		wanted);
	exit(1);
}

unsigned int random_below(unsigned int limit)
{
	return random() % limit;
}

size_t image_read(void *ctx, u64 cr3, u64 addr, void *buf, size_t size)
{
	const struct image *image = ctx;
	u64 offset = addr - CODE_START;

	if (offset >= image->size)
		return 0;
	size = min_t(size_t, size, image->size - offset);
	memcpy(buf, image->bytes + offset, size);
	return size;
}

static int run_test(int argc, char **argv)
{
	for (const struct unit_test *test = __start_unit_tests; test < __stop_unit_tests; test++) {
		if (argc == 2 && !strcmp(test->name, argv[1])) {
			test->run();
			return 0;
		}
	}
	fprintf(stderr, "no such test\n");
	return 2;
}

int main(int argc, char **argv)
{
	return run_in_scope(run_test, argc, argv);
}
