// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <unistd.h>

#include "decode/flow.h"
#include "input/store.h"
#include "run/snapshot.h"
#include "util/file.h"

#define PROC_PATH_MAX	48
#define DELETED		" (deleted)"

/**
 * struct space - an address space whose code is being added to an input
 * @in: the input
 * @tid: a stopped thread of it
 * @memory: its /proc/TID/mem
 * @mappings: those that it has, and after them those that it has had
 * @fileless: copies of those of @mappings whose code is only in memory
 * @pages: those of @fileless that the trace has reached
 * @nr_pages: how many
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

static char *proc_path(char path[PROC_PATH_MAX], pid_t tid, const char *name)
{
	snprintf(path, PROC_PATH_MAX, "/proc/%d/%s", tid, name);
	return path;
}

static const struct run_mapping *find_overlap(const struct run_mappings *list, u64 start, u64 size)
{
	for (size_t i = 0; i < list->nr; i++) {
		if (start - list->items[i].start < list->items[i].size ||
		    list->items[i].start - start < size)
			return &list->items[i];
	}
	return NULL;
}

static void read_mappings(struct space *space)
{
	char path[PROC_PATH_MAX], *line = NULL;
	FILE *file = fopen(proc_path(path, space->tid, "maps"), "re");
	size_t room;

	while (file && getline(&line, &room, file) > 0) {
		u64 start, end, offset;
		char executable;
		int name;

		line[strcspn(line, "\n")] = '\0';
		if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %*2c%c%*c %" SCNx64 " %*s %*s %n", &start,
			   &end, &executable, &offset, &name) != 4 || executable != 'x')
			continue;
		*array_add(space->mappings.items, space->mappings.nr) =
			(struct run_mapping){ start, end - start, offset, xstrdup(line + name) };
	}
	free(line);
	if (file)
		fclose(file);
}

static int add_file(struct space *space, const struct run_mapping *mapping, const char *path)
{
	return input_add_elf(space->in, &(struct elf_spec){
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

static void add_unloaded(struct space *space, const struct run *run, pid_t pid)
{
	struct run_mappings past = { };

	for (const struct run_thread *thread = run->threads; thread; thread = thread->next) {
		if (thread->pid == pid && thread->ring.maps)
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
	struct flow *flow = flow_open(decoder, &in->streams->pt,
				      &(struct flow_options){ .level = FLOW_GAPS });
	const struct flow_event *events;

	while (flow_read(flow, &events))
		;
	flow_close(flow);
	decoder_free(decoder);

	for (size_t i = 0; i < space->nr_pages; i++) {
		struct mapping copy = { .start = space->pages[i] };
		u8 *data = arena_alloc(&in->arena, PAGE_BYTES);

		copy.size = file_read_at(space->memory, data, PAGE_BYTES, copy.start);
		copy.data = data;
		code_map(in, &copy);
	}
}

static void locate_ip(struct snapshot *snapshot, const struct run_mappings *mappings)
{
	const struct run_mapping *mapping = find_overlap(mappings, snapshot->ip, 1);

	/* Without leave to read the mappings, blame no branch. */
	snapshot->ip_is_code = mapping || !mappings->nr;
	if (!mapping || mapping->path[0] != '/')
		return;
	snapshot->ip_file = arena_text(&snapshot->in->arena, mapping->path, PATH_MAX);
	snapshot->ip_offset = snapshot->ip - mapping->start + mapping->offset;
}

static void add_code(struct snapshot *snapshot, const struct run *run)
{
	struct space space = { .in = snapshot->in, .tid = snapshot->task.pid };
	char path[PROC_PATH_MAX];

	space.memory = open(proc_path(path, space.tid, "mem"), O_RDONLY | O_CLOEXEC);
	if (space.memory < 0)
		input_note(space.in, "permission", "cannot open %s: %s", path, strerror(errno));
	read_mappings(&space);
	locate_ip(snapshot, &space.mappings);

	for (size_t i = 0; i < space.mappings.nr; i++) {
		const struct run_mapping *mapping = &space.mappings.items[i];

		if (add_present(&space, mapping))
			*array_add(space.fileless.items, space.fileless.nr) = *mapping;
	}
	add_unloaded(&space, run, snapshot->task.tgid);
	if (space.fileless.nr)
		add_fileless(&space);

	free(space.pages);
	free(space.fileless.items);
	free_mappings(&space.mappings);
	close(space.memory);
}

static void add_trace(struct snapshot *snapshot, const struct run *run,
		      const struct run_thread *thread, int signal)
{
	struct pt_stream stream = { .format = run->source.format, .config = run->source.config };
	struct input *in = snapshot->in;
	void *data = NULL;

	if (thread->at_signal.data && thread->signal.si_signo == signal) {
		stream = thread->at_signal;
	} else if (thread->ring.trace) {
		ring_read_trace(&thread->ring, &run->source, &stream);
		data = (void *)stream.data;
	}
	if (stream.size)
		stream.data = arena_copy(&in->arena, stream.data, stream.size);
	else
		input_note(in, "no_trace", "thread %d has no trace: %s", thread->tid,
			   thread->ring.trace ? "another perf session may have had the hardware" :
			   "it could not be given a buffer");
	free(data);

	in->clock.tsc_khz = thread->ring.maps ? ring_tsc_khz(&thread->ring) : 0;
	stream_add_switch(input_add_stream(in, &stream), 0, &snapshot->task, &snapshot->task);
}

static void read_task(struct ptlog_task *task, const struct run_thread *thread)
{
	char path[PROC_PATH_MAX];
	char *name = file_slurp(proc_path(path, thread->tid, "comm"), PATH_MAX, NULL);

	*task = (struct ptlog_task){ .pid = thread->tid, .tgid = thread->pid };
	if (name)
		snprintf(task->comm, sizeof(task->comm), "%.*s", (int)strcspn(name, "\n"), name);
	sanitize(task->comm);
	free(name);
}

void snapshot_take(struct snapshot *snapshot, const struct run *run,
		   const struct run_thread *thread, int signal)
{
	struct user_regs_struct regs = { };

	ptrace(PTRACE_GETREGS, thread->tid, 0, &regs);
	*snapshot = (struct snapshot){ .in = input_new("run"), .ip = regs.rip };
	read_task(&snapshot->task, thread);
	add_trace(snapshot, run, thread, signal);
	add_code(snapshot, run);
	input_finish(snapshot->in);
}
