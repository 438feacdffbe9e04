/* SPDX-License-Identifier: GPL-2.0 */
/* Unit tests of the decoder's pieces. test_pieces.py makes a pytest case of each TEST(). */
#ifndef UNIT_H
#define UNIT_H

#include "lib/flow/block.h"

/* unit.c finds a test by the name of its function, which the program exports. */
#define TEST(name)	void test_##name(void)

#define EXPECT_EQ(found, wanted) \
	expect_equal(__FILE__, __LINE__, #found, (u64)(found), (u64)(wanted))
#define EXPECT(condition)	EXPECT_EQ(!!(condition), true)

void expect_equal(const char *file, int line, const char *text, u64 found, u64 wanted);

/* A repeatable random number below @limit. */
unsigned int random_below(unsigned int limit);

#define CODE_START	0x1000

/* The context of a &code_source whose @read is image_read(): @size bytes at CODE_START. */
struct image {
	const char *bytes;
	size_t size;
};

size_t image_read(void *ctx, u64 cr3, u64 addr, void *buf, size_t size);

#endif
