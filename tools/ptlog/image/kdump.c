// SPDX-License-Identifier: GPL-2.0
/*
 * makedumpfile's compressed format, through libkdumpfile. That library trusts
 * the file: version 0.5.1 overruns a buffer on a large page descriptor, and
 * reads zeros past the end. So a page is handed to it only after a look at its
 * descriptor, which also tells why a page is missing.
 */
#include <libkdumpfile/kdumpfile.h>
#include <unistd.h>

#include "image/image.h"
#include "util/file.h"

#define MAX_BITMAP_BLOCKS	(1U << 21)	/* 128 TiB of memory */
#define MAX_BITMAP_SLACK	(4U << 20)	/* bytes beyond the last page's bit */
#define LAST_PAGES		1024
#define MAX_NOTES		(16U << 20)
#define RANK_WORDS		64
#define CACHED_PAGES		64

struct kdump_header {
	char signature[8];
	u32 version;
	char utsname_and_time[412];
	u32 status;
	u32 block_size;
	u32 sub_header_blocks;
	u32 bitmap_blocks;
};

struct kdump_sub_header {
	u64 phys_base;
	u32 dump_level;
	u32 split;
	u64 old_pfns[2];
	u64 vmcoreinfo_offset, vmcoreinfo_size;
	u64 note_offset, note_size;
	u64 erase_offset, erase_size;
	u64 start_pfn, end_pfn, max_pfn;
};

struct page_descriptor {
	u64 offset;
	u32 size;
	u32 compression;
	u64 page_flags;
};

/**
 * struct part - one file
 * @fd: it
 * @size: its length
 * @start_pfn: its first page
 * @end_pfn: the page after its last
 * @descriptors: where they are; there is one for each set bit from @start_pfn on
 * @bitmap: the pages that were dumped
 * @ranks: how many bits are set before each RANK_WORDS words of @bitmap
 */
struct part {
	int fd;
	u64 size;
	u64 start_pfn;
	u64 end_pfn;
	u64 descriptors;
	u64 *bitmap;
	u64 *ranks;
};

struct kdump {
	struct image image;
	kdump_ctx_t *ctx;
	u64 checked_pfn;
	size_t nr_parts;
	struct part parts[];
};

static bool is_dumped(const struct part *part, u64 pfn)
{
	return part->bitmap[pfn / 64] >> pfn % 64 & 1;
}

static u64 rank_of(const struct part *part, u64 pfn)
{
	u64 word = pfn / 64, rank = part->ranks[word / RANK_WORDS];

	for (u64 i = round_down(word, RANK_WORDS); i < word; i++)
		rank += __builtin_popcountll(part->bitmap[i]);
	return rank + __builtin_popcountll(part->bitmap[word] & ((1ULL << pfn % 64) - 1));
}

/* False if the file ends before the page does. A writer that ran out of room leaves zeros. */
static bool read_descriptor(const struct part *part, u64 index, struct page_descriptor *page)
{
	return file_read_at(part->fd, page, sizeof(*page),
			    part->descriptors + index * sizeof(*page)) == sizeof(*page) &&
	       page->offset && page->offset <= part->size &&
	       min_t(u64, page->size, PAGE_BYTES) <= part->size - page->offset;
}

static const struct part *part_of(const struct kdump *dump, u64 pfn)
{
	for (const struct part *part = dump->parts; part < dump->parts + dump->nr_parts; part++) {
		if (part->start_pfn <= pfn && pfn < part->end_pfn)
			return part;
	}
	return NULL;
}

static const char *compression_name(u32 flags)
{
	return flags == 1 ? "zlib" : flags == 2 ? "lzo" : flags == 4 ? "snappy" :
	       flags == 0x20 ? "zstd" : NULL;
}

static bool check_page(struct kdump *dump, u64 phys)
{
	struct image *image = &dump->image;
	u64 pfn = phys / PAGE_BYTES;
	const struct part *part = part_of(dump, pfn);
	struct page_descriptor page;

	if (!part)
		return image_miss(image, phys < image->end ? FAULT_OTHER_PART : FAULT_ABSENT, phys);
	if (!is_dumped(part, pfn))
		return image_miss(image, FAULT_EXCLUDED, phys);
	if (!read_descriptor(part, rank_of(part, pfn) - rank_of(part, part->start_pfn), &page))
		return image_miss(image, FAULT_TRUNCATED, phys);
	if (page.size > PAGE_BYTES)
		return image_miss(image, FAULT_DAMAGED, phys);
	image->fault_detail = compression_name(page.compression) ?: "an unknown one";
	if (page.compression && !compression_name(page.compression))
		return image_miss(image, FAULT_COMPRESSION, phys);
	dump->checked_pfn = pfn;
	return true;
}

static size_t kdump_read_some(struct image *image, u64 phys, void *buf, size_t size)
{
	struct kdump *dump = container_of(image, struct kdump, image);
	kdump_status status;

	if (phys / PAGE_BYTES != dump->checked_pfn && !check_page(dump, phys))
		return 0;
	size = min(size, PAGE_BYTES - phys % PAGE_BYTES);
	status = kdump_read(dump->ctx, KDUMP_MACHPHYSADDR, phys, buf, &size);
	if (status == KDUMP_OK)
		return size;
	return image_miss(image, status == KDUMP_ERR_NOTIMPL ? FAULT_COMPRESSION : FAULT_DAMAGED,
			  phys);
}

static u64 kdump_next(struct image *image, u64 phys)
{
	struct kdump *dump = container_of(image, struct kdump, image);
	u64 best = image->end;

	for (const struct part *part = dump->parts; part < dump->parts + dump->nr_parts; part++) {
		u64 pfn = max(DIV_ROUND_UP(phys, PAGE_BYTES), part->start_pfn);

		while (pfn < part->end_pfn && !is_dumped(part, pfn))
			pfn = part->bitmap[pfn / 64] ? pfn + 1 : round_up(pfn + 1, 64);
		if (pfn < part->end_pfn)
			best = min(best, pfn * PAGE_BYTES);
	}
	return best;
}

static void kdump_release(struct kdump *dump)
{
	if (dump->ctx)
		kdump_free(dump->ctx);
	for (size_t i = 0; i < dump->nr_parts; i++) {
		free(dump->parts[i].bitmap);
		free(dump->parts[i].ranks);
	}
	free(dump);
}

static void kdump_close(struct image *image)
{
	struct kdump *dump = container_of(image, struct kdump, image);

	for (size_t i = 0; i < dump->nr_parts; i++)
		close(dump->parts[i].fd);
	kdump_release(dump);
}

static void read_bitmap(struct part *part, u64 offset, u64 bytes)
{
	u64 words = bytes / sizeof(u64) + 1, rank = 0;

	part->bitmap = xcalloc(words, sizeof(u64));
	part->ranks = xcalloc(words / RANK_WORDS + 1, sizeof(u64));
	file_read_at(part->fd, part->bitmap, bytes, offset);
	for (u64 i = 0; i < words; i++) {
		if (i % RANK_WORDS == 0)
			part->ranks[i / RANK_WORDS] = rank;
		rank += __builtin_popcountll(part->bitmap[i]);
	}
}

static bool is_cut(const struct part *part)
{
	u64 pages = rank_of(part, part->end_pfn) - rank_of(part, part->start_pfn);
	struct page_descriptor page;

	/* Pages of zeros share one copy, near the start. The last page of another kind tells. */
	for (u64 back = 1; back <= min_t(u64, pages, LAST_PAGES); back++) {
		if (!read_descriptor(part, pages - back, &page))
			return true;
		if (page.compression)
			break;
	}
	return false;
}

static bool lies_before(u64 offset, u64 size, u64 end)
{
	return size <= MAX_NOTES && offset <= end && size <= end - offset;
}

static int cut_in_header(const char *name)
{
	fail("truncated", "%s is cut off before its first page", name);
	return remedy("copy the dump again");
}

static int read_part(struct kdump *dump, struct part *part, const char *name)
{
	struct kdump_sub_header sub;
	struct kdump_header header;
	u64 bitmaps, bytes;

	part->size = lseek(part->fd, 0, SEEK_END);
	if (file_read_at(part->fd, &header, sizeof(header), 0) < sizeof(header) ||
	    file_read_at(part->fd, &sub, sizeof(sub), PAGE_BYTES) < sizeof(sub))
		return cut_in_header(name);

	/* The first bitmap has all memory, the second what was dumped. */
	bitmaps = (1ULL + header.sub_header_blocks) * PAGE_BYTES;
	bytes = header.bitmap_blocks / 2 * PAGE_BYTES;
	part->descriptors = bitmaps + 2 * bytes;
	part->start_pfn = sub.split ? sub.start_pfn : 0;
	part->end_pfn = sub.split ? min(sub.end_pfn, sub.max_pfn) : sub.max_pfn;
	if (header.version < 6 || header.block_size != PAGE_BYTES || header.bitmap_blocks % 2 ||
	    header.bitmap_blocks > MAX_BITMAP_BLOCKS || sub.max_pfn > 8 * bytes ||
	    bytes > sub.max_pfn / 8 + MAX_BITMAP_SLACK || part->start_pfn > part->end_pfn ||
	    !lies_before(sub.note_offset, sub.note_size, bitmaps) ||
	    !lies_before(sub.vmcoreinfo_offset, sub.vmcoreinfo_size, bitmaps)) {
		fail("damaged", "%s: the header is damaged, or is not that of an x86-64 dump",
		     name);
		return remedy("copy the dump again");
	}
	if (part->descriptors > part->size)
		return cut_in_header(name);

	read_bitmap(part, bitmaps + bytes, bytes);
	dump->image.truncated |= is_cut(part);
	dump->image.end = max(dump->image.end, sub.max_pfn * PAGE_BYTES);
	if (!dump->image.vmcoreinfo && sub.vmcoreinfo_size) {
		dump->image.vmcoreinfo = xcalloc(1, sub.vmcoreinfo_size + 1);
		file_read_at(part->fd, dump->image.vmcoreinfo, sub.vmcoreinfo_size,
			     sub.vmcoreinfo_offset);
	}
	return 0;
}

static int start_library(struct kdump *dump, const char *name, const int *fds)
{
	kdump_num_t page_size = 0;

	dump->ctx = kdump_new();
	if (!dump->ctx)
		return fail("no_memory", "out of memory");

	/* Most pages are read once, and the crash kernel has little memory. */
	kdump_set_number_attr(dump->ctx, KDUMP_ATTR_FILE_MMAP_POLICY, KDUMP_MMAP_NEVER);
	kdump_set_number_attr(dump->ctx, "cache.size", CACHED_PAGES);
	if (kdump_open_fdset(dump->ctx, dump->nr_parts, fds) == KDUMP_OK &&
	    kdump_get_number_attr(dump->ctx, KDUMP_ATTR_PAGE_SIZE, &page_size) == KDUMP_OK &&
	    page_size == PAGE_BYTES)
		return 0;
	fail("damaged", "%s: libkdumpfile cannot read it: %s", name,
	     kdump_get_err(dump->ctx) ?: "wrong page size");
	return remedy("copy the dump again");
}

struct image *kdump_open(const char *name, const int *fds, size_t nr)
{
	static const struct image_ops ops = { kdump_read_some, kdump_next, kdump_close };
	struct kdump *dump = xcalloc(1, sizeof(*dump) + nr * sizeof(*dump->parts));
	int err = 0;

	dump->image.ops = &ops;
	dump->image.format = "kdump";
	dump->checked_pfn = UINT64_MAX;
	dump->nr_parts = nr;
	for (size_t i = 0; i < nr && !err; i++) {
		struct part *part = &dump->parts[i];

		part->fd = fds[i];
		err = read_part(dump, part, name);
		if (!err && part->start_pfn < part->end_pfn &&
		    part_of(dump, part->start_pfn) != part)
			err = fail_usage("several inputs must be the parts of one split dump");
	}
	if (!err && !start_library(dump, name, fds))
		return &dump->image;
	free(dump->image.vmcoreinfo);
	kdump_release(dump);
	return NULL;
}
