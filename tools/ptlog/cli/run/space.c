// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli/run/proc.h"
#include "cli/run/space.h"
#include "lib/base/file.h"
#include "lib/flow/flow.h"
#include "lib/input/fill.h"

#define DELETED		" (deleted)"

/**
 * struct space - an address space whose code is being added to an input
 * @in: the input
 * @tid: a stopped thread of it
 * @memory: its /proc/TID/mem
 * @mappings: those that it has, and after them those that it has had
 * @fileless: copies of those of @mappings whose code is only in memory
 * @pages: those of @fileless that the trace has reached
 * @nr_pages: the number of elements in @pages
 */
struct space {
	struct input *in;
	pid_t tid;
	int memory;
	struct run_mappings mappings;
	struct run_mappings fileless;
	u64 *pages;
	size_t nr_pages;
};

static const struct run_mapping *find_overlap(const struct run_mappings *list, u64 start, u64 size)
{
	for (size_t i = 0; i < list->nr; i++) {
		if (start - list->items[i].start < list->items[i].size ||
		    list->items[i].start - start < size)
			return &list->items[i];
	}
	return NULL;
}

static int add_file(struct space *space, const struct run_mapping *mapping, const char *path)
{
	return program_add_elf(&space->in->program, &(struct elf_spec){
		.path = path,
		.name = strrchr(mapping->path, '/') ? basename(mapping->path) : "vdso",
		.map_start = mapping->start,
		.map_size = mapping->size,
		.map_offset = mapping->offset,
	});
}

/* The vDSO is a whole ELF file, which is nowhere but in memory. */
static int add_vdso(struct space *space, const struct run_mapping *mapping)
{
	int fd = memfd_create("vdso", MFD_CLOEXEC), err = -1;
	char *path = xasprintf("/proc/self/fd/%d", fd);
	void *image = xmalloc(mapping->size);

	if (file_read_at(space->memory, image, mapping->size, mapping->start) == mapping->size &&
	    write(fd, image, mapping->size) == (ssize_t)mapping->size)
		err = add_file(space, mapping, path);
	free(image);
	free(path);
	close(fd);
	return err;
}

/* Of the files that have been deleted or replaced, the program's can still be opened. */
static int add_deleted(struct space *space, const struct run_mapping *mapping, char *suffix)
{
	char exe[PROC_PATH_MAX], target[PATH_MAX] = "";
	ssize_t len = readlink(proc_path(exe, space->tid, "exe"), target, sizeof(target) - 1);
	bool is_program = len > 0 && !strcmp(target, mapping->path);

	*suffix = '\0';
	return is_program ? add_file(space, mapping, exe) : -1;
}

static int add_present(struct space *space, const struct run_mapping *mapping)
{
	char *suffix = strrchr(mapping->path, ' ');

	if (!strcmp(mapping->path, "[vdso]"))
		return add_vdso(space, mapping);
	if (suffix && !strcmp(suffix, DELETED))
		return add_deleted(space, mapping, suffix);
	return mapping->path[0] == '/' ? add_file(space, mapping, mapping->path) : -1;
}

/* A library that has been unloaded. The trace's clock is too coarse to part two at one address. */
static void add_past(struct space *space, struct run_mapping *mapping)
{
	const struct run_mapping *later = find_overlap(&space->mappings, mapping->start,
						       mapping->size);

	/* perf names memory without a file "//anon" or "[heap]". */
	if (mapping->path[0] != '/' || mapping->path[1] == '/')
		return;
	if (later && strcmp(later->path, mapping->path))
		input_note(space->in, "replaced_code",
			   "%s was unloaded, and its branches are read against what replaced it",
			   mapping->path);
	if (later || add_file(space, mapping, mapping->path))
		return;
	*array_add(space->mappings.items, space->mappings.nr) = *mapping;
	mapping->path = NULL;
}

static void free_mappings(struct run_mappings *list)
{
	for (size_t i = 0; i < list->nr; i++)
		free(list->items[i].path);
	free(list->items);
}

static void add_unloaded(struct space *space, const struct run_process *process)
{
	struct run_mappings past = { };

	for (const struct run_thread *thread = process->threads; thread; thread = thread->next) {
		if (thread->ring.maps)
			ring_read_mappings(&thread->ring, &past);
	}
	for (size_t i = 0; i < past.nr; i++)
		add_past(space, &past.items[i]);
	free_mappings(&past);
}

static void want_page(struct space *space, u64 page)
{
	for (size_t i = space->nr_pages; i--;) {
		if (space->pages[i] == page)
			return;
	}
	if (find_overlap(&space->fileless, page, PAGE_BYTES))
		*array_add(space->pages, space->nr_pages) = page;
}

static size_t watch_read(void *ctx, u64 cr3, u64 addr, void *buf, size_t size)
{
	struct space *space = ctx;

	size = file_read_at(space->memory, buf, size, addr);
	for (u64 page = round_down(addr, PAGE_BYTES); page < addr + size; page += PAGE_BYTES)
		want_page(space, page);
	return size;
}

/* A compiler at run time may reserve gigabytes, so copy only the pages that a decoder asks for. */
static void add_fileless(struct space *space)
{
	struct code_source code = { .read = watch_read, .ctx = space };
	struct decoder *decoder = decoder_new(&code, NULL, NULL);
	struct input *in = space->in;
	const struct flow_event *events;

	for (size_t i = 0; i < in->nr_streams; i++) {
		struct flow *flow = flow_open(decoder, &in->streams[i].pt,
					      &(struct flow_options){ .level = FLOW_GAPS });

		while (flow_read(flow, &events))
			;
		flow_close(flow);
	}
	decoder_free(decoder);

	for (size_t i = 0; i < space->nr_pages; i++) {
		struct mapping copy = { .start = space->pages[i] };
		u8 *data = arena_alloc(&in->arena, PAGE_BYTES);

		copy.size = file_read_at(space->memory, data, PAGE_BYTES, copy.start);
		copy.data = data;
		code_map(&in->program, &copy);
	}
}

/* The first @nr_present are those that the process still has. */
static void list_mappings(const struct space *space, size_t nr_present)
{
	struct input *in = space->in;
	size_t nr = space->mappings.nr;
	struct process_mapping *list = arena_alloc(&in->arena, nr * sizeof(*list));

	for (size_t i = 0; i < nr; i++) {
		const struct run_mapping *mapping = &space->mappings.items[i];

		list[i] = (struct process_mapping){
			.start = mapping->start,
			.size = mapping->size,
			.offset = mapping->offset,
			.path = arena_text(&in->arena, mapping->path, PATH_MAX),
			.unmapped = i >= nr_present,
		};
	}
	in->process.mappings = list;
	in->process.nr_mappings = nr;
}

void space_add_code(struct input *in, const struct run_process *process, pid_t tid)
{
	struct space space = { .in = in, .tid = tid };
	char path[PROC_PATH_MAX];
	size_t nr_present;

	space.memory = open(proc_path(path, tid, "mem"), O_RDONLY | O_CLOEXEC);
	if (!tid)
		input_note(in, "process_gone", "the process was gone before its code was read");
	else if (space.memory < 0)
		input_note(in, "permission", "cannot open %s: %s", path, strerror(errno));
	proc_read_mappings(tid, &space.mappings);
	nr_present = space.mappings.nr;

	for (size_t i = 0; i < nr_present; i++) {
		const struct run_mapping *mapping = &space.mappings.items[i];

		if (add_present(&space, mapping))
			*array_add(space.fileless.items, space.fileless.nr) = *mapping;
	}
	add_unloaded(&space, process);
	if (space.fileless.nr)
		add_fileless(&space);
	list_mappings(&space, nr_present);

	free(space.pages);
	free(space.fileless.items);
	free_mappings(&space.mappings);
	close(space.memory);
}
