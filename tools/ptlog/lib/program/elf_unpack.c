// SPDX-License-Identifier: GPL-2.0
/* elfutils unpacks what it can. Debian 12's lacks zstd and lz4, which libarchive has. */
#include <elfutils/libdwelf.h>
#include <unistd.h>
#include <zstd.h>

#include "lib/base/base.h"
#include "lib/base/file.h"
#include "lib/base/packed.h"
#include "lib/program/elf_unpack.h"

bool head_is_code(const void *head)
{
	Elf64_Ehdr header;

	memcpy(&header, head, sizeof(header));
	if (!memcmp(header.e_ident, ELFMAG, SELFMAG))
		return header.e_type >= ET_REL && header.e_type <= ET_DYN;
	/* The boot sector's signature, and the setup header. */
	return !memcmp(head + 0x1fe, "\x55\xaa", 2) && !memcmp(head + 0x202, "HdrS", 4);
}

/* elfutils would unpack all of a compressed dump into memory before it looked at it. */
static bool may_be_code(int fd, enum packing *packing)
{
	u8 head[CODE_HEAD_SIZE] = { };

	*packing = PACKING_NONE;
	if (!file_read_at(fd, head, sizeof(head), 0))
		return false;
	if (head_is_code(head))
		return true;
	if (!memcmp(head, ELFMAG, SELFMAG) ||
	    packed_peek("an ELF file", fd, head, sizeof(head), packing))
		return false;
	/* It may be packed in a way that only elfutils knows. */
	return *packing == PACKING_NONE || head_is_code(head);
}

/* A temporary file with the unpacked bytes of @elf, or -1. */
static int unpack_raw(Elf *elf)
{
	size_t size = 0;
	const char *data = elf_rawfile(elf, &size);
	u64 room = packed_limit(size);
	struct packed packed;
	int fd;

	/* A bzImage goes on after its zstd frame, which libarchive would take for damage. */
	if (elf_getbase(elf) > 0)
		size = min(size, ZSTD_findFrameCompressedSize(data, size));
	if (!data || packed_open_memory(&packed, "an ELF file", data, size))
		return -1;
	fd = packed_copy(&packed, &room);
	packed_close(&packed);
	if (fd < 0 || !packed.damage[0])
		return fd;
	close(fd);
	return -1;
}

Elf *elf_unpack(int *fd)
{
	enum packing packing;
	Elf *elf;
	int plain;

	if (!may_be_code(*fd, &packing))
		return NULL;
	elf_version(EV_CURRENT);
	elf = dwelf_elf_begin(*fd);
	if (elf_kind(elf) == ELF_K_ELF)
		return elf;

	/* Of a bzImage that it cannot unpack, elfutils gives the payload. */
	plain = packing || elf_getbase(elf) > 0 ? unpack_raw(elf) : -1;
	elf_end(elf);
	if (plain < 0)
		return NULL;
	close(*fd);
	*fd = plain;
	return elf_begin(plain, ELF_C_READ_MMAP_PRIVATE, NULL);
}
