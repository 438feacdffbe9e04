// SPDX-License-Identifier: GPL-2.0
#include <elf.h>
#include <errno.h>

#include "lib/base/file.h"
#include "lib/base/packed.h"
#include "lib/program/elf_unpack.h"
#include "lib/session/file_kind.h"
#include "lib/session/saved.h"

#define HEAD_SIZE	(2 * PAGE_BYTES)
#define PSB		"\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82\x02\x82"

/* The start of a file, padded with zeros. */
union head {
	u8 bytes[HEAD_SIZE];
	Elf32_Ehdr elf32;
	Elf64_Ehdr elf64;
	struct saved_header saved;
};

static const struct {
	const char *description, *remedy;
} kinds[] = {
	[KIND_OTHER] = { "not a dump, a saved trace or an ELF file", REMEDY_NOT_A_DUMP },
	[KIND_DUMP] = { "a dump", "give it without --pt" },
	[KIND_DUMP_PART] = { "a part of a split dump", "give all the parts, without --pt" },
	[KIND_SAVED] = { "a saved trace", "give it without --pt" },
	[KIND_COMPANION] = {
		"the .meta file of the streams beside it",
		"give each of those streams with --pt, and ptlog finds the .meta file",
	},
	[KIND_PACKETS] = { "a stream of raw packets", "give it after --pt" },
	[KIND_CODE] = {
		"a program, a module or a vmlinux",
		"give the vmcore too; for the running kernel or raw packets, it goes after -e",
	},
	[KIND_ARCHIVE] = { "an archive", "give the archive as the only input" },
	[KIND_FOLDER] = { "a folder", "name the file in it" },
	[KIND_PROCESS_CORE] = {
		"the core file of a process",
		"open it with gdb; 'ptlog run -- PROGRAM' shows how a program gets to its crash",
	},
	[KIND_PERF_DATA] = { "a recording of perf (perf.data)", "read it with 'perf script'" },
	[KIND_QEMU_MIGRATION] = {
		"a migration stream of QEMU", "take a dump with dump-guest-memory",
	},
	[KIND_LIBVIRT_DOMAIN] = {
		"a saved domain of libvirt", "take a dump with 'virsh dump --memory-only'",
	},
};

const char *kind_description(enum file_kind kind)
{
	return kinds[kind].description;
}

const char *kind_remedy(enum file_kind kind)
{
	return kinds[kind].remedy;
}

/* False if the head ends before that program header does. */
static bool get_segment(const union head *head, size_t index, Elf64_Phdr *phdr)
{
	bool wide = head->bytes[EI_CLASS] == ELFCLASS64;
	u64 table = wide ? head->elf64.e_phoff : head->elf32.e_phoff;
	size_t size = wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);
	Elf32_Phdr narrow;

	if (index >= (wide ? head->elf64.e_phnum : head->elf32.e_phnum) || table > HEAD_SIZE ||
	    table + (index + 1) * size > HEAD_SIZE)
		return false;
	memcpy(wide ? (void *)phdr : &narrow, head->bytes + table + index * size, size);
	if (!wide)
		*phdr = (Elf64_Phdr){ .p_type = narrow.p_type, .p_vaddr = narrow.p_vaddr,
				      .p_paddr = narrow.p_paddr };
	return true;
}

/* Its notes would tell too, but gdb writes those last. Its segments have no physical address. */
static bool is_process_core(const union head *head)
{
	bool has_user = false;
	Elf64_Phdr phdr;

	for (size_t i = 0; get_segment(head, i, &phdr); i++) {
		if (phdr.p_type != PT_LOAD)
			continue;
		if (phdr.p_paddr)
			return false;
		has_user |= phdr.p_vaddr && !is_kernel_address(phdr.p_vaddr);
	}
	return has_user;
}

static bool has_magic(const union head *head, size_t offset, const char *magic)
{
	return !memcmp(head->bytes + offset, magic, strlen(magic));
}

static enum file_kind kind_of(const union head *head)
{
	static const struct {
		const char *magic;
		enum file_kind kind;
	} magics[] = {
		{ FLAT_MAGIC, KIND_DUMP },
		{ PSB, KIND_PACKETS },
		{ "PERFILE2", KIND_PERF_DATA },
		{ "2ELIFREP", KIND_PERF_DATA },
		{ "PERFFILE", KIND_PERF_DATA },
		{ "QEVM", KIND_QEMU_MIGRATION },
		{ "LibvirtQemud", KIND_LIBVIRT_DOMAIN },
	};

	/* A tar file begins with the name of its first member, which may be any of these. */
	if (has_magic(head, 257, "ustar"))
		return KIND_OTHER;
	if (has_magic(head, 0, ELFMAG) && !head_is_code(head->bytes))
		return is_process_core(head) ? KIND_PROCESS_CORE : KIND_DUMP;
	if (has_magic(head, 0, KDUMP_MAGIC) || has_magic(head, 0, DISKDUMP_MAGIC))
		return kdump_is_split(head->bytes) ? KIND_DUMP_PART : KIND_DUMP;
	if (has_magic(head, 0, SAVED_MAGIC))
		return head->saved.flags & SAVED_F_COMPANION ? KIND_COMPANION : KIND_SAVED;
	for (size_t i = 0; i < ARRAY_SIZE(magics); i++) {
		if (has_magic(head, 0, magics[i].magic))
			return magics[i].kind;
	}
	return head_is_code(head->bytes) ? KIND_CODE : KIND_OTHER;
}

int file_identify(const char *name, int fd, enum file_kind *kind, bool *compressed)
{
	union head head = { };
	enum packing packing;
	size_t size;

	errno = 0;
	size = file_read_at(fd, &head, sizeof(head), 0);
	if (!size && errno)
		return fail_errno("cannot read %s", name);
	*kind = kind_of(&head);
	*compressed = false;
	if (*kind != KIND_OTHER || !size)
		return 0;

	if (packed_peek(name, fd, &head, sizeof(head), &packing))
		return -1;
	*compressed = packing == PACKING_COMPRESSED;
	*kind = packing == PACKING_ARCHIVE ? KIND_ARCHIVE : kind_of(&head);
	if (*kind == KIND_OTHER && memmem(&head, sizeof(head), PSB, strlen(PSB)))
		*kind = KIND_PACKETS;
	return 0;
}
