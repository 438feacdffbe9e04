// SPDX-License-Identifier: GPL-2.0
/* elfutils unpacks what it can. Debian 12's lacks zstd and lz4, which libarchive has. */
#include <archive.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "input/elf_unpack.h"
#include "util/util.h"

#define READ_SIZE	65536

static struct archive *new_reader(void)
{
	struct archive *reader = archive_read_new();

	archive_read_support_filter_bzip2(reader);
	archive_read_support_filter_gzip(reader);
	archive_read_support_filter_lz4(reader);
	archive_read_support_filter_lzma(reader);
	archive_read_support_filter_xz(reader);
	archive_read_support_filter_zstd(reader);
	archive_read_support_format_raw(reader);
	return reader;
}

enum contents {
	CONTENTS_CODE,
	CONTENTS_OTHER,
	CONTENTS_UNKNOWN,	/* neither ELF nor compressed, as is a bzImage */
};

/* elfutils would unpack all of a compressed dump into memory before it looked at it. */
static enum contents peek(int fd)
{
	enum contents contents = CONTENTS_OTHER;
	struct archive *reader = new_reader();
	struct archive_entry *entry;
	Elf32_Ehdr header;
	struct stat st;

	if (!fstat(fd, &st) && S_ISREG(st.st_mode) && !lseek(fd, 0, SEEK_SET) &&
	    !archive_read_open_fd(reader, fd, READ_SIZE) &&
	    !archive_read_next_header(reader, &entry) &&
	    archive_read_data(reader, &header, sizeof(header)) == sizeof(header)) {
		if (!memcmp(header.e_ident, ELFMAG, SELFMAG))
			contents = header.e_type == ET_CORE ? CONTENTS_OTHER : CONTENTS_CODE;
		else if (archive_filter_code(reader, 0) == ARCHIVE_FILTER_NONE)
			contents = CONTENTS_UNKNOWN;
	}
	archive_read_free(reader);
	return contents;
}

/* A file in memory with the unpacked bytes of @packed, or -1. */
static int unpack_raw(Elf *packed)
{
	int fd = memfd_create("elf", MFD_CLOEXEC);
	struct archive *reader = new_reader();
	struct archive_entry *entry;
	size_t size = 0;
	const char *data = elf_rawfile(packed, &size);

	/* A bzImage goes on after its zstd frame, which libarchive would take for damage. */
	if (elf_getbase(packed) > 0)
		size = min(size, ZSTD_findFrameCompressedSize(data, size));
	if (archive_read_open_memory(reader, data, size) ||
	    archive_read_next_header(reader, &entry) || archive_read_data_into_fd(reader, fd)) {
		close(fd);
		fd = -1;
	}
	archive_read_free(reader);
	return fd;
}

Elf *elf_unpack(int *fd)
{
	enum contents contents = peek(*fd);
	Elf *elf;
	int plain;

	elf_version(EV_CURRENT);
	elf = contents == CONTENTS_OTHER ? NULL : dwelf_elf_begin(*fd);
	if (elf_kind(elf) == ELF_K_ELF)
		return elf;

	/* Of a bzImage that it cannot unpack, elfutils gives the payload. */
	plain = contents == CONTENTS_CODE || elf_getbase(elf) > 0 ? unpack_raw(elf) : -1;
	elf_end(elf);
	if (plain < 0)
		return NULL;
	close(*fd);
	*fd = plain;
	return elf_begin(plain, ELF_C_READ_MMAP_PRIVATE, NULL);
}

bool is_elf_code(const char *path)
{
	struct stat st;
	int fd = !stat(path, &st) && S_ISREG(st.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	enum contents contents = peek(fd);
	Elf *elf = contents == CONTENTS_UNKNOWN ? elf_unpack(&fd) : NULL;
	bool found = contents == CONTENTS_CODE || elf_kind(elf) == ELF_K_ELF;

	elf_end(elf);
	if (fd >= 0)
		close(fd);
	return found;
}
