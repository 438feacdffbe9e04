// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include <linux/ptlog.h>

#include "fuzz.h"

#define PAGE	4096

/* Pages weigh the same, so that a small structure is hit as often as a page of trace. */
static size_t pick(const u8 *data, size_t size, unsigned int *seed)
{
	size_t page = rand_r(seed) % size / PAGE * PAGE, length = min_t(size_t, PAGE, size - page);
	size_t at = 0;

	for (int tries = 0; tries < 2000 && (!tries || !data[at]); tries++)
		at = page + rand_r(seed) % length;
	return at;
}

size_t spoil(u8 *data, size_t size, unsigned int *seed)
{
	static const u64 extremes[] = { 0, 1, ~0ULL, ~0ULL >> 1, 1ULL << 63, INT32_MAX, 1U << 31 };

	/* libFuzzer knows the values that the code compares its input with. */
	if (size && rand_r(seed) % 2)
		return LLVMFuzzerMutate(data, size, size);
	for (int rounds = 1 + rand_r(seed) % 4; size && rounds; rounds--) {
		size_t at = pick(data, size, seed), from = pick(data, size, seed);
		size_t width = 1 << rand_r(seed) % 4, field = at - at % width;

		switch (rand_r(seed) % 32) {
		case 0:
			return at;
		case 1 ... 8:
			data[at] ^= 1 << rand_r(seed) % 8;
			break;
		case 9 ... 16:
			data[at] = rand_r(seed);
			break;
		case 17 ... 24:
			memcpy(data + field, &extremes[rand_r(seed) % ARRAY_SIZE(extremes)],
			       min(width, size - field));
			break;
		default:
			/* One pointer in the place of another makes loops. */
			from -= from % width;
			memmove(data + field, data + from, min(width, size - max(field, from)));
		}
	}
	return size;
}

const char *as_file(const u8 *data, size_t size)
{
	static char name[32];
	static int fd = -1;

	if (fd < 0) {
		fd = memfd_create("input", 0);
		snprintf(name, sizeof(name), "/proc/self/fd/%d", fd);
	}
	if (ftruncate(fd, size) || pwrite(fd, data, size, 0) != (ssize_t)size)
		abort();
	return name;
}

void seal_directory(u8 *data, size_t size)
{
	const size_t skip = offsetof(struct ptlog_directory, version);
	u8 *found = memmem(data, size, &(u64){ PTLOG_MAGIC }, sizeof(u64));
	union {
		struct ptlog_directory directory;
		u8 bytes[PTLOG_PAGE_SIZE];
	} page;

	if (!found || (size_t)(data + size - found) < sizeof(page))
		return;
	memcpy(&page, found, sizeof(page));
	if (page.directory.size < skip || page.directory.size > sizeof(page))
		return;
	page.directory.checksum = ptlog_checksum(page.bytes + skip, page.directory.size - skip);
	memcpy(found, &page, sizeof(page));
}

struct sample {
	const u8 *data;
	size_t size;
};

static int try_sample(void *arg)
{
	const struct sample *sample = arg;

	return fuzz_one(sample->data, sample->size);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct scope scope = { };

	scope_run(&scope, try_sample, &(struct sample){ data, size });
	/* No input may claim so much memory. */
	if (scope.out_of_memory)
		abort();
	return 0;
}
