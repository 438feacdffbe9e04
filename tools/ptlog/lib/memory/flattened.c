// SPDX-License-Identifier: GPL-2.0
/*
 * The output of "makedumpfile -F", and QEMU's compressed dumps: the writes that would
 * have made a dump, one after another. Only their headers are read here, to make an index.
 */
#include <endian.h>
#include <fcntl.h>

#include "lib/base/file.h"
#include "lib/memory/dump_file.h"

#define FLAT_HEADER	4096
#define FLAT_END	UINT64_MAX
/*
 * A writer skips only the room for bitmaps and page descriptors, 194 bits for each
 * page, and it has written one of those bits by then. So even a cut stream stays
 * within this many times its own size.
 */
#define MAX_GROWTH	256
/*
 * makedumpfile writes 64 KiB at a time, and QEMU 16 KiB. To allow any writes at first,
 * and then one for each KiB, keeps the index within a few percent of the file.
 */
#define FREE_WRITES	65536
#define BYTES_PER_WRITE	1024
#define READ_AHEAD	64

/* Both are big-endian, and FLAT_END in the last. */
struct flat_write {
	u64 offset;
	u64 size;
};

struct extents {
	struct extent *all;
	size_t nr;
};

/* Add what @extent has between @start and @end, if anything. */
static void add_clipped(struct extents *list, const struct extent *extent, u64 start, u64 end)
{
	start = max(start, extent->start);
	end = min(end, extent->end);
	if (start < end)
		*array_add(list->all, list->nr) =
			(struct extent){ start, end, extent->at + start - extent->start };
}

/* All of @newer, and of @older what lies between. Each is in order, and is freed. */
static struct extents overlay(struct extents older, struct extents newer)
{
	struct extents both = { };
	size_t next = 0;
	u64 covered = 0;

	for (size_t i = 0; i <= newer.nr; i++) {
		u64 until = i < newer.nr ? newer.all[i].start : UINT64_MAX;

		for (; next < older.nr && older.all[next].end <= until; next++)
			add_clipped(&both, &older.all[next], covered, until);
		if (next < older.nr)
			add_clipped(&both, &older.all[next], covered, until);
		if (i < newer.nr) {
			*array_add(both.all, both.nr) = newer.all[i];
			covered = newer.all[i].end;
		}
	}
	free(older.all);
	free(newer.all);
	return both;
}

/* A merge sort of @writes by offset, in which a later write hides an earlier one. */
static struct extents replay(const struct extent *writes, size_t nr)
{
	struct extents one = { };

	if (nr > 1)
		return overlay(replay(writes, nr / 2), replay(writes + nr / 2, nr - nr / 2));
	if (nr)
		*array_add(one.all, one.nr) = *writes;
	return one;
}

/*
 * Each header tells where the next one is, so a disk would fetch one at a time. But
 * most writes have one size, and the headers that follow a @run of those can be asked for.
 */
static void read_ahead(int fd, u64 next, u64 size, u64 run)
{
	for (u64 i = 0; run % READ_AHEAD == 2 && i < READ_AHEAD; i++)
		posix_fadvise(fd, next + i * (sizeof(struct flat_write) + size),
			      sizeof(struct flat_write), POSIX_FADV_WILLNEED);
}

/* A stream that is cut or damaged ends there, and gives a dump that is cut. */
static int list_writes(struct dump_file *file, struct extents *writes)
{
	struct flat_write write;
	u64 at = FLAT_HEADER, last_size = 0, run = 0;

	file->cut = true;
	while (at + sizeof(write) <= file->size &&
	       file_read_at(file->fd, &write, sizeof(write), at) == sizeof(write)) {
		u64 offset = be64toh(write.offset), size = be64toh(write.size);

		at += sizeof(write);
		if (offset == FLAT_END && size == FLAT_END)
			file->cut = false;
		size = min(size, file->size - at);
		if (!size || offset / MAX_GROWTH > file->size)
			break;
		if (writes->nr >= FREE_WRITES + at / BYTES_PER_WRITE) {
			fail("damaged", "%s is flattened into far more pieces than any dump has",
			     file->name);
			return remedy("convert it with 'makedumpfile -R NEW < DUMP'");
		}
		*array_add(writes->all, writes->nr) = (struct extent){ offset, offset + size, at };
		at += size;
		run = size == last_size ? run + 1 : 0;
		last_size = size;
		read_ahead(file->fd, at, size, run);
		if (!progress("indexing", at, file->size))
			return -1;
	}
	return 0;
}

int flattened_index(struct dump_file *file)
{
	struct extents writes = { }, index;
	int err = list_writes(file, &writes);

	progress_end();
	if (!err) {
		index = replay(writes.all, writes.nr);
		file->flattened = true;
		file->extents = index.all;
		file->nr_extents = index.nr;
		file->size = index.nr ? index.all[index.nr - 1].end : 0;
	}
	free(writes.all);
	return err;
}
