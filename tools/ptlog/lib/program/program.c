// SPDX-License-Identifier: GPL-2.0
/* The bytes at an address: from a file or a copy if there is one, or else from the image. */
#include "lib/base/thread.h"
#include "lib/program/demangle.h"
#include "lib/program/elf_file.h"
#include "lib/program/types.h"

void program_init(struct program *prog, struct ptlog_rec_kernel *kernel,
		  const struct process *process, struct notes *notes)
{
	*prog = (struct program){
		.code = { .read = code_read, .ctx = prog },
		.kernel = kernel,
		.process = process,
		.notes = notes,
	};
	adaptive_mutex_init(&prog->lock);
	prog->demangler = demangler_new();
}

void program_free(struct program *prog)
{
	demangler_free(prog->demangler);
	types_free(prog->types);
	sources_free(prog->sources);
	for (size_t i = 0; i < prog->nr_files; i++)
		elf_file_close(prog->files[i]);
	free(prog->files);
	intervals_free(&prog->mapping_index);
	free(prog->mappings);
	free(prog->changes);
	free(prog->stale);
	symbols_free(&prog->symbols);
	symbols_free(&prog->per_cpu);
	arena_free(&prog->arena);
	pthread_mutex_destroy(&prog->lock);
}

void code_map(struct program *prog, const struct mapping *mapping)
{
	if (mapping->size && mapping->start + mapping->size > mapping->start)
		*array_add(prog->mappings, prog->nr_mappings) = *mapping;
}

struct code_change *code_add_change(struct program *prog)
{
	struct code_change *change = array_add(prog->changes, prog->code.nr_changes);

	prog->code.changes = prog->changes;
	return change;
}

void code_add_stale_space(struct program *prog, const struct stale_space *space)
{
	size_t nr = prog->code.nr_stale;

	if (!nr || space->root > prog->stale[nr - 1].root)
		*array_add(prog->stale, prog->code.nr_stale) = *space;
	prog->code.stale = prog->stale;
}

/* Of several at one address, the one that stayed longest. */
static const struct mapping *find_mapping(const struct program *prog, u64 cr3, u64 addr)
{
	const struct mapping *mapping, *best = NULL;

	intervals_for_each_possible(mapping, &prog->mapping_index, addr, addr) {
		if (addr - mapping->start < mapping->size && same_space(mapping->cr3, cr3) &&
		    (!best || mapping->until - 1 > best->until - 1))
			best = mapping;
	}
	return best;
}

bool code_is_of_process(const struct program *prog, u64 cr3, u64 addr)
{
	return cr3 && addr && !is_kernel_address(addr) && !find_mapping(prog, cr3, addr);
}

static size_t read_image(struct program *prog, u64 cr3, u64 addr, void *buf, size_t size)
{
	const struct ptlog_rec_kernel *kernel = prog->kernel;
	struct address_space space = prog->space;

	if (!space.image || cr3 == STALE_CR3)
		return 0;
	/* The kernel's own text needs no page tables, which an early or filtered dump may lack. */
	if (addr >= kernel->text && addr < kernel->end)
		return image_read(space.image, addr - kernel->text + kernel->text_phys, buf,
				  min_t(u64, size, kernel->end - addr));
	if (!is_kernel_address(addr))
		space.root = cr3;
	return space.root ? read_virtual(&space, addr, buf, size) : 0;
}

/* A decoder reads ahead, so a miss just after some code says nothing. */
static void note_missing(struct program *prog, u64 addr)
{
	size_t before = intervals_up_to(&prog->mapping_index, addr);

	if (is_kernel_address(addr) ? prog->has_kernel : !prog->traces_user)
		return;
	if (prog->missing_code || (before && prog->mapping_index.max_ends[before - 1] == addr))
		return;
	prog->missing_code = addr;
	note_add(prog->notes, "no_code", "no file was given for the code at %#" PRIx64 "; add %s",
		 addr,
		 is_kernel_address(addr) ?
			 "-e VMLINUX, or -e VMLINUX:OFFSET under KASLR" :
			 "the program or library with -e ELF, or -e ELF:ADDRESS if it was moved");
}

size_t code_peek(struct program *prog, u64 cr3, u64 addr, void *buf, size_t size)
{
	size_t done = 0, got = 1;

	for (; done < size && got; done += got, addr += got) {
		const struct mapping *mapping = find_mapping(prog, cr3, addr);

		got = size - done;
		if (mapping) {
			got = min(got, mapping->start + mapping->size - addr);
			memcpy(buf + done, mapping->data + (addr - mapping->start), got);
		} else {
			scope_lock(&prog->lock);
			got = read_image(prog, cr3, addr, buf + done, got);
			scope_unlock(&prog->lock);
		}
	}
	return done;
}

size_t code_read(void *ctx, u64 cr3, u64 addr, void *buf, size_t size)
{
	struct program *prog = ctx;
	size_t done = code_peek(prog, cr3, addr, buf, size);

	if (size && !done) {
		scope_lock(&prog->lock);
		note_missing(prog, addr);
		scope_unlock(&prog->lock);
	}
	return done;
}

u64 code_hole(const struct program *prog, u64 addr)
{
	size_t next = intervals_up_to(&prog->mapping_index, addr);
	u64 size = PAGE_BYTES - addr % PAGE_BYTES;

	return next < prog->mapping_index.nr ? min(size, prog->mappings[next].start - addr) :
	       size;
}

bool code_has_page(struct program *prog, u64 page)
{
	u8 byte;

	return code_peek(prog, 0, page, &byte, 1) || code_hole(prog, page) < PAGE_BYTES;
}

static int by_start(const void *left, const void *right)
{
	const struct mapping *a = left, *b = right;

	return compare_u64(a->start, b->start) ?: compare_u64(a->until, b->until);
}

static int by_time(const void *left, const void *right)
{
	const struct code_change *a = left, *b = right;

	return compare_u64(a->tsc_before, b->tsc_before) ?: compare_u64(a->addr, b->addr);
}

/* A library that made way for another is code that was freed. */
static void retire(struct program *prog, const struct mapping *mapping)
{
	for (u64 done = 0; done < mapping->size; done += CHANGE_MAX) {
		*code_add_change(prog) = (struct code_change){
			.addr = mapping->start + done,
			.len = min_t(u64, mapping->size - done, CHANGE_MAX),
			.cpu = -1,
			.old = mapping->data + done,
			.tsc_before = mapping->until,
			.tsc_after = mapping->until,
		};
	}
}

static u64 size_of(const void *mapping)
{
	return ((const struct mapping *)mapping)->size;
}

void program_finish(struct program *prog)
{
	size_t nr_changes = prog->code.nr_changes;

	symbols_sort(&prog->symbols);
	symbols_sort(&prog->per_cpu);
	array_sort(prog->mappings, prog->nr_mappings, sizeof(*prog->mappings), by_start);
	intervals_build(&prog->mapping_index, prog->mappings, prog->nr_mappings,
			sizeof(*prog->mappings), size_of);
	for (size_t i = 0; i < prog->nr_mappings; i++) {
		struct mapping *mapping = &prog->mappings[i];
		u64 end = mapping->start + mapping->size;
		bool shared = (i && prog->mapping_index.max_ends[i - 1] > mapping->start) ||
			      (i + 1 < prog->nr_mappings && mapping[1].start < end);

		if (shared && mapping->until && !mapping->cr3)
			retire(prog, mapping);
		prog->code.per_cr3 |= !!mapping->cr3;
	}
	if (prog->code.nr_changes > nr_changes)
		array_sort(prog->changes, prog->code.nr_changes, sizeof(*prog->changes), by_time);
	prog->code.per_cr3 |= prog->space.image && prog->traces_user;
}
