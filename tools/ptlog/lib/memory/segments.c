// SPDX-License-Identifier: GPL-2.0
/*
 * Formats in which memory lies in the file as it is: ELF cores (/proc/vmcore,
 * /proc/kcore, makedumpfile -E, QEMU's) and raw RAM. Nothing is cached, since
 * a running kernel changes its memory.
 */
#include <elf.h>

#include "lib/memory/image.h"

#define MAX_SEGMENTS	(1U << 20)
#define MAX_NOTE_BYTES	(16U << 20)
#define GIB		(1ULL << 30)

/* Of @size bytes at @phys, the first @stored are at @offset, and the rest were excluded. */
struct segment {
	u64 phys;
	u64 size;
	u64 stored;
	u64 offset;
};

struct segments {
	struct segment *all;
	size_t nr;
};

/*
 * The kernel's image is in a core twice. /proc/kcore shows zeros in @alias for
 * the pages that the kernel has freed and reused, so @ram is asked first.
 */
struct core {
	struct image image;
	struct segments ram;
	struct segments alias;
	const struct dump_file *file;
};

/* The first segment that ends after @phys, or NULL. */
static const struct segment *segment_from(const struct segments *list, u64 phys)
{
	size_t next = partition_point(i, list->nr, list->all[i].phys + list->all[i].size <= phys);

	return next < list->nr ? &list->all[next] : NULL;
}

static size_t read_from(struct core *core, const struct segment *segment, u64 phys, void *buf,
			size_t size)
{
	u64 skip = phys - segment->phys;

	if (skip >= segment->stored)
		return image_miss(&core->image, FAULT_EXCLUDED, phys);
	size = dump_file_read(core->file, buf, min(size, segment->stored - skip),
			      segment->offset + skip);
	if (size)
		return size;
	if (core->file->cut || segment->offset + skip >= core->file->size)
		return image_miss(&core->image, FAULT_TRUNCATED, phys);
	return image_miss(&core->image, FAULT_DAMAGED, phys);
}

static size_t core_read(struct image *image, u64 phys, void *buf, size_t size)
{
	struct core *core = container_of(image, struct core, image);
	const struct segment *ram = segment_from(&core->ram, phys);
	const struct segment *alias = segment_from(&core->alias, phys);
	size_t got = 0;

	image_miss(image, image->truncated && !ram ? FAULT_TRUNCATED : FAULT_ABSENT, phys);
	if (ram && ram->phys <= phys)
		got = read_from(core, ram, phys, buf, size);
	if (!got && alias && alias->phys <= phys)
		got = read_from(core, alias, phys, buf, size);
	return got;
}

/* A guest's RAM file is sparse, and reading its holes is slow. */
static u64 core_next(struct image *image, u64 phys)
{
	struct core *core = container_of(image, struct core, image);
	const struct segment *segment;

	while ((segment = segment_from(&core->ram, phys))) {
		u64 skip = phys > segment->phys ? phys - segment->phys : 0;

		skip = dump_file_next(core->file, segment->offset + skip) - segment->offset;
		if (skip < segment->stored && segment->offset + skip < core->file->size)
			return segment->phys + skip;
		phys = segment->phys + segment->size;
	}
	return image->end;
}

static void core_close(struct image *image)
{
	struct core *core = container_of(image, struct core, image);

	free(core->ram.all);
	free(core->alias.all);
	free(core);
}

static struct core *core_new(const char *format, const struct dump_file *file)
{
	static const struct image_ops ops = { core_read, core_next, core_close };
	struct core *core = xcalloc(1, sizeof(*core));

	core->image.ops = &ops;
	core->image.format = format;
	core->file = file;
	return core;
}

static void add_segment(struct core *core, struct segments *list, struct segment segment)
{
	if (!segment.size || segment.phys >= PHYS_LIMIT || segment.size >= PHYS_LIMIT)
		return;
	segment.stored = (s64)segment.offset < 0 ? 0 : min(segment.stored, segment.size);
	*array_add(list->all, list->nr) = segment;
	core->image.end = max(core->image.end, segment.phys + segment.size);
	if (segment.stored && segment.offset + segment.stored > core->file->size)
		core->image.truncated = true;
}

static int by_address(const void *a, const void *b)
{
	return compare_u64(((const struct segment *)a)->phys, ((const struct segment *)b)->phys);
}

/* A dump by virtual address has the same memory in several segments. */
static void remove_overlaps(struct segments *list)
{
	size_t kept = 0;
	u64 end = 0;

	array_sort(list->all, list->nr, sizeof(*list->all), by_address);
	for (size_t i = 0; i < list->nr; i++) {
		struct segment segment = list->all[i];
		u64 skip = end > segment.phys ? end - segment.phys : 0;

		if (skip >= segment.size)
			continue;
		segment.phys += skip;
		segment.size -= skip;
		segment.offset += skip;
		segment.stored -= min(skip, segment.stored);
		end = segment.phys + segment.size;
		list->all[kept++] = segment;
	}
	list->nr = kept;
}

static void find_vmcoreinfo(struct core *core, const Elf64_Phdr *phdr)
{
	static const char wanted[] = "VMCOREINFO";
	u64 size = min_t(u64, phdr->p_filesz, MAX_NOTE_BYTES);
	char *notes = xmalloc(size);
	Elf64_Nhdr note;

	size = dump_file_read(core->file, notes, size, phdr->p_offset);
	for (u64 at = 0; at + sizeof(note) <= size && !core->image.vmcoreinfo;) {
		u64 name = at + sizeof(note), desc;

		memcpy(&note, notes + at, sizeof(note));
		desc = name + round_up((u64)note.n_namesz, 4);
		if (desc + note.n_descsz <= size && note.n_namesz == sizeof(wanted) &&
		    !memcmp(notes + name, wanted, sizeof(wanted)))
			core->image.vmcoreinfo = strndup(notes + desc, note.n_descsz);
		at = desc + round_up((u64)note.n_descsz, 4);
	}
	free(notes);
}

static void read_segments(struct core *core, const Elf64_Ehdr *ehdr)
{
	size_t nr = ehdr->e_phnum, got;
	Elf64_Shdr first = { };
	bool has_notes = false;
	Elf64_Phdr *phdrs;

	if (nr == PN_XNUM) {
		dump_file_read(core->file, &first, sizeof(first), ehdr->e_shoff);
		nr = min(first.sh_info, MAX_SEGMENTS);
	}
	phdrs = xcalloc(nr, sizeof(*phdrs));
	got = dump_file_read_table(core->file, phdrs, nr * sizeof(*phdrs), ehdr->e_phoff) /
	      sizeof(*phdrs);
	core->image.truncated = got < nr || core->file->cut;

	for (Elf64_Phdr *phdr = phdrs; phdr < phdrs + got; phdr++) {
		if (phdr->p_type == PT_NOTE && !has_notes) {
			find_vmcoreinfo(core, phdr);
			has_notes = true;
		} else if (phdr->p_type == PT_LOAD) {
			add_segment(core, phdr->p_vaddr >= KERNEL_MAP ? &core->alias : &core->ram,
				    (struct segment){ phdr->p_paddr, phdr->p_memsz, phdr->p_filesz,
						      phdr->p_offset });
		}
	}
	free(phdrs);
	remove_overlaps(&core->ram);
	remove_overlaps(&core->alias);
}

static int check_header(const struct dump_file *file, Elf64_Ehdr *ehdr)
{
	if (dump_file_read(file, ehdr, sizeof(*ehdr), 0) < sizeof(*ehdr)) {
		fail("truncated", "%s is cut off within its header", file->name);
		return remedy("copy the dump again");
	}
	/* QEMU says EM_386 of a guest that was not in long mode, as after a triple fault. */
	if (ehdr->e_ident[EI_CLASS] != ELFCLASS64 ||
	    (ehdr->e_machine != EM_X86_64 && ehdr->e_machine != EM_386)) {
		fail("unsupported", "%s is not a dump of an x86-64 machine", file->name);
		return remedy("only x86-64 kernels have the recorder");
	}
	return 0;
}

struct image *elf_core_open(const struct dump_file *file)
{
	struct core *core;
	Elf64_Ehdr ehdr;

	if (check_header(file, &ehdr))
		return NULL;
	core = core_new("elf", file);
	read_segments(core, &ehdr);
	return &core->image;
}

/*
 * A large guest has a hole below 4 GiB that its RAM file lacks. QEMU's machines
 * begin it at 2 or 3 GiB; a directory beyond it knows its own address, and so tells.
 */
static u64 low_memory(const struct dump_file *file)
{
	struct ptlog_directory dir;

	for (u64 at = 2 * GIB; at < file->size; at = dump_file_next(file, at + PAGE_BYTES)) {
		if (dump_file_read(file, &dir, sizeof(dir), at) == sizeof(dir) &&
		    dir.magic == PTLOG_MAGIC && dir.self_phys >= 4 * GIB &&
		    dir.self_phys - at <= 2 * GIB)
			return 4 * GIB - (dir.self_phys - at);
	}
	return 2 * GIB;
}

struct image *raw_open(const struct dump_file *file)
{
	struct core *core = core_new("raw", file);
	u64 size = file->size, first = min_t(u64, size, 4 * GIB), low = low_memory(file);

	add_segment(core, &core->ram, (struct segment){ 0, first, first, 0 });
	if (size > low)
		add_segment(core, &core->ram,
			    (struct segment){ 4 * GIB, size - low, size - low, low });
	return &core->image;
}
