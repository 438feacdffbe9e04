// SPDX-License-Identifier: GPL-2.0
/* unit FUNCTION: run one test. */
#include <dlfcn.h>
#include <stdio.h>

#include "scoped.h"
#include "unit.h"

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
	void (*test)(void) = argc == 2 ? dlsym(RTLD_DEFAULT, argv[1]) : NULL;

	if (!test) {
		fprintf(stderr, "no such test\n");
		return 2;
	}
	test();
	return 0;
}

int main(int argc, char **argv)
{
	return run_in_scope(run_test, argc, argv);
}
