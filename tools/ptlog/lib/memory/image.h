/* SPDX-License-Identifier: GPL-2.0 */
/* A machine's memory, whatever file it is in. One thread at a time may use an image. */
#ifndef PTLOG_MEMORY_IMAGE_H
#define PTLOG_MEMORY_IMAGE_H

#include <linux/ptlog.h>

#include "lib/memory/dump_file.h"

#define PAGE_BYTES	((u64)PTLOG_PAGE_SIZE)
#define PHYS_LIMIT	(1ULL << 52)
#define KERNEL_MAP	0xffffffff80000000ULL
#define KDUMP_MAGIC	"KDUMP   "
#define DISKDUMP_MAGIC	"DISKDUMP"

#define REMEDY_NOT_A_DUMP \
	"give a vmcore, plain or in gzip, bzip2, xz, lz4, zstd, tar or zip; raw packets go after --pt"

/* Why a read fell short. Bytes that are not there never read as zeros, which are PAD packets. */
enum image_fault {
	FAULT_ABSENT,
	FAULT_EXCLUDED,
	FAULT_TRUNCATED,
	FAULT_OTHER_PART,
	FAULT_DAMAGED,
	FAULT_COMPRESSION,
	FAULT_SPOILED,
	FAULT_UNMAPPED,
	FAULT_READ_ERROR,
};

/**
 * struct image - physical memory
 * @ops: the format's
 * @name: for messages
 * @format: "elf", "kdump", "flattened" or "raw"
 * @end: no address from here on is memory
 * @vmcoreinfo: the kernel's note, or NULL
 * @truncated: the file is known to be cut short
 * @fault: why the last short read was short
 * @fault_addr: the address at which that read stopped
 * @files: what it is read from
 * @nr_files: the number of elements in @files
 */
struct image {
	const struct image_ops *ops;
	const char *name;
	const char *format;
	u64 end;
	char *vmcoreinfo;
	bool truncated;
	enum image_fault fault;
	u64 fault_addr;
	struct dump_file *files;
	size_t nr_files;
};

/**
 * struct image_ops - a format
 * @read: some of @size bytes, or 0 after image_miss()
 * @next: the first address from @phys on that may be readable, or &image.end
 * @close: frees the image, but not its members
 */
struct image_ops {
	size_t (*read)(struct image *image, u64 phys, void *buf, size_t size);
	u64 (*next)(struct image *image, u64 phys);
	void (*close)(struct image *image);
};

/*
 * Several files are the parts of a split dump. A file of no known format is taken
 * for raw RAM. @fds are taken over whatever happens; @names must outlive the image.
 */
struct image *image_open_fds(const char * const *names, const int *fds, size_t nr);
struct image *image_open(const char *path);
void image_close(struct image *image);

/* How many bytes there were before the first missing one. */
size_t image_read(struct image *image, u64 phys, void *buf, size_t size);

static inline bool image_get(struct image *image, u64 phys, void *buf, size_t size)
{
	return image_read(image, phys, buf, size) == size;
}

/* The value of a line of VMCOREINFO, to be freed, or NULL. */
char *image_info(const struct image *image, const char *key);

/* After a short read: fail(), saying why @what cannot be read and what to do about it. */
int image_fail(const struct image *image, const char *what);

/* For the formats. The files outlive the image. */
size_t image_miss(struct image *image, enum image_fault fault, u64 addr);
struct image *elf_core_open(const struct dump_file *file);
struct image *raw_open(const struct dump_file *file);
struct image *kdump_open(const struct dump_file *files, size_t nr);
/* @head is the first two pages of a dump of that format. */
bool kdump_is_split(const u8 *head);

/*
 * What a warm reset left of @base: @size bytes at @start, less the pages that
 * differ from their seal. @seal, of @nr_sealed words, is taken over; @base is not.
 */
struct image *kept_open(struct image *base, u64 start, u64 size, u64 *seal, size_t nr_sealed);

#endif
