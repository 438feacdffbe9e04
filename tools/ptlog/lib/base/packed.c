// SPDX-License-Identifier: GPL-2.0
/*
 * libarchive is loaded on first use. Linked, it would add libxml2 and ICU, some
 * 35 MB, to every start, and to the initramfs of a crash kernel that runs ptlog.
 */
#include <archive.h>
#include <archive_entry.h>
#include <dlfcn.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/base.h"
#include "lib/base/packed.h"
#include "lib/base/temp.h"

#define LIBARCHIVE	"libarchive.so.13"
#define READ_SIZE	(64 * 1024)
#define FREE_BYTES	(256ULL << 20)
#define MAX_RATIO	10000

/* The function archive_NAME(), for the struct packed that is called "packed". */
#define LIB(name)	((typeof(archive_##name) *)dlsym(packed->library, "archive_" #name))

/* The filter for zstd is the newest of the functions that are called here. */
static int load_library(struct packed *packed)
{
	/* It is never unloaded, so only the first of these calls is slow. */
	packed->library = dlopen(LIBARCHIVE, RTLD_LAZY);
	if (packed->library && LIB(read_support_filter_zstd))
		return 0;
	fail("unsupported", "libarchive is needed to tell whether %s is packed: %s", packed->name,
	     dlerror());
	return remedy("install " LIBARCHIVE);
}

/* Where it was built without a codec, libarchive warns, and would run a program of that name. */
static void support_filter(struct packed *packed, int (*support)(struct archive *))
{
	struct archive *trial = LIB(read_new)();

	if (support(trial) == ARCHIVE_OK)
		support(packed->archive);
	LIB(read_free)(trial);
}

static void note_damage(struct packed *packed)
{
	if (!packed->damage[0])
		snprintf(packed->damage, sizeof(packed->damage), "%s",
			 LIB(error_string)(packed->archive) ?: "it ends early");
}

static int next_entry(struct packed *packed)
{
	int status = LIB(read_next_header)(packed->archive, &packed->entry);

	packed->done = 0;
	if (status < ARCHIVE_WARN)
		note_damage(packed);
	/* A warning is of a name in another encoding, or the like. */
	return status == ARCHIVE_WARN ? ARCHIVE_OK : status;
}

static void find_member(struct packed *packed, int status)
{
	while (status == ARCHIVE_OK && LIB(entry_filetype)(packed->entry) != AE_IFREG)
		status = next_entry(packed);
	packed->member = status == ARCHIVE_OK ? LIB(entry_pathname)(packed->entry) ?: "?" : NULL;
}

void packed_next(struct packed *packed)
{
	find_member(packed, packed->damage[0] ? ARCHIVE_FATAL : next_entry(packed));
}

static int start(struct packed *packed, const void *data, size_t size, bool archives)
{
	struct archive *archive = LIB(read_new)();

	packed->archive = archive;
	support_filter(packed, LIB(read_support_filter_bzip2));
	support_filter(packed, LIB(read_support_filter_gzip));
	support_filter(packed, LIB(read_support_filter_lz4));
	support_filter(packed, LIB(read_support_filter_xz));
	support_filter(packed, LIB(read_support_filter_zstd));
	LIB(read_support_format_raw)(archive);
	if (archives) {
		LIB(read_support_format_tar)(archive);
		LIB(read_support_format_zip)(archive);
	}
	if (data ? LIB(read_open_memory)(archive, data, size) :
		   LIB(read_open_fd)(archive, packed->fd, READ_SIZE)) {
		note_damage(packed);
		return ARCHIVE_FATAL;
	}
	return next_entry(packed);
}

static int open_either(struct packed *packed, const void *data, size_t size)
{
	int status, format;

	if (load_library(packed))
		return -1;
	status = start(packed, data, size, true);
	/* Zeros are an empty tar file, and also how a machine's memory may begin. */
	if (status == ARCHIVE_EOF) {
		packed_close(packed);
		status = start(packed, data, size, false);
	}
	if (status != ARCHIVE_OK) {
		packed_close(packed);
		fail("damaged", "%s cannot be unpacked: %s", packed->name, packed->damage);
		return remedy("copy the file again");
	}
	format = LIB(format)(packed->archive);
	if (format != ARCHIVE_FORMAT_RAW) {
		packed->packing = PACKING_ARCHIVE;
		find_member(packed, status);
	} else if (LIB(filter_code)(packed->archive, 0) != ARCHIVE_FILTER_NONE) {
		packed->packing = PACKING_COMPRESSED;
	}
	return 0;
}

int packed_open(struct packed *packed, const char *name, int fd)
{
	*packed = (struct packed){ .name = name, .fd = fd };
	return open_either(packed, NULL, 0);
}

int packed_open_memory(struct packed *packed, const char *name, const void *data, size_t size)
{
	*packed = (struct packed){ .name = name, .fd = -1 };
	return open_either(packed, data, size);
}

void packed_close(struct packed *packed)
{
	LIB(read_free)(packed->archive);
	lseek(packed->fd, 0, SEEK_SET);
}

size_t packed_read(struct packed *packed, void *buf, size_t size)
{
	ssize_t got = packed->damage[0] ? -1 : LIB(read_data)(packed->archive, buf, size);
	u64 length = LIB(entry_size)(packed->entry);

	if (got < 0) {
		note_damage(packed);
		return 0;
	}
	packed->done += got;
	/* libarchive leaves out a hole at the end of a sparse member. */
	if ((size_t)got < size && packed->done < length) {
		size_t hole = min(size - got, length - packed->done);

		memset(buf + got, 0, hole);
		packed->done += hole;
		got += hole;
	}
	return got;
}

int packed_peek(const char *name, int fd, void *head, size_t size, enum packing *packing)
{
	struct packed packed;

	if (packed_open(&packed, name, fd))
		return -1;
	*packing = packed.packing;
	if (packed.packing == PACKING_COMPRESSED)
		packed_read(&packed, memset(head, 0, size), size);
	packed_close(&packed);
	return 0;
}

u64 packed_limit(u64 size)
{
	return FREE_BYTES + min(size, UINT64_MAX / 2 / MAX_RATIO) * MAX_RATIO;
}

static ssize_t read_within_room(void *ctx, void *buf, size_t size)
{
	struct packed *packed = ctx;
	size_t got = packed_read(packed, buf, size);
	struct stat st;

	if (got > *packed->room) {
		fail("too_large", "%s unpacks to more than %d times its size", packed->name,
		     MAX_RATIO);
		return remedy("if it really is a dump, unpack it first");
	}
	*packed->room -= got;
	if (!fstat(packed->fd, &st) &&
	    !progress("unpacking", LIB(filter_bytes)(packed->archive, -1), st.st_size))
		return -1;
	return got;
}

int packed_copy(struct packed *packed, u64 *room)
{
	int fd;

	packed->room = room;
	fd = temp_copy(packed->name, read_within_room, packed);
	progress_end();
	return fd;
}
