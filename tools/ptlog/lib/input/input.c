// SPDX-License-Identifier: GPL-2.0
/* An input's life, and what is the same for all kinds of it. */
#include <malloc.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/base/lock.h"
#include "lib/input/store.h"
#include "lib/program/elf_file.h"

/* malloc() would keep the hole that such a stream leaves, and put the next one beside it. */
#define LARGE_STREAM	(4 << 20)

struct input *input_new(const char *format)
{
	struct input *in = xcalloc(1, sizeof(*in));

	in->format = format;
	in->nr_failures = 1;
	in->failure = in->failures;
	in->code.read = code_read;
	in->code.ctx = in;
	in->store = xcalloc(1, sizeof(*in->store));
	in->store->hold = -1;
	in->store->saved = -1;
	brief_lock_init(&in->store->lock);
	return in;
}

void input_finish(struct input *in)
{
	const struct symbol *int3, *guest;

	symbols_sort(&in->symbols);
	code_finish(in);
	failures_visit(in, returns_sift, NULL);
	int3 = symbols_named(&in->symbols, "asm_exc_int3", NULL);
	in->code.int3_entry = int3 ? int3->addr : 0;
	guest = symbols_named(&in->symbols, "intel_pt_guest_enter", NULL);
	in->code.guest_entry = guest ? guest->addr : 0;
	in->code.guest_entry_size = guest ? guest->size : 0;
}

static void free_failure(struct input *in, void *unused)
{
	for (size_t i = 0; i < in->nr_streams; i++)
		stream_free(&in->streams[i]);
	free(in->streams);
	free(in->cpus);
	free(in->log);
}

void input_close(struct input *in)
{
	struct input_store *store = in->store;

	failures_visit(in, free_failure, NULL);
	sources_free(store->sources);
	for (size_t i = 0; i < store->nr_files; i++)
		elf_file_close(store->files[i]);
	image_close(store->image);
	image_close(store->base);
	if (store->hold >= 0)
		close(store->hold);
	if (store->saved >= 0)
		close(store->saved);
	free(store->files);
	free(store->mappings);
	free(store->changes);
	free(store->stale);
	free(store);
	symbols_free(&in->symbols);
	arena_free(&in->arena);
	free(in->notes);
	free(in);
}

void input_note(struct input *in, const char *code, const char *fmt, ...)
{
	struct input_note *note;
	char text[1024];
	va_list args;

	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	sanitize(text);
	for (size_t i = 0; i < in->nr_notes; i++) {
		if (!strcmp(in->notes[i].text, text))
			return;
	}
	if (in->nr_notes >= MAX_NOTES)
		return;
	note = array_add(in->notes, in->nr_notes);
	note->code = arena_text(&in->arena, code, strlen(code));
	note->text = arena_text(&in->arena, text, sizeof(text));
}

void input_note_failure(struct input *in)
{
	const struct error *error = error_last();

	input_note(in, error->code, "%s%s%s", error->message, error->remedy[0] ? "; " : "",
		   error->remedy);
}

static void sanitize_cpus(struct input *in, void *unused)
{
	for (size_t i = 0; i < in->nr_cpus; i++) {
		sanitize(in->cpus[i].freeze_task.comm);
		sanitize(in->cpus[i].borrower.comm);
	}
}

void input_adopt_kernel(struct input *in)
{
	in->has_kernel = true;
	sanitize(in->kernel.release);
	sanitize(in->kernel.version);
	sanitize(in->kernel.machine);
	failures_gather(in);
	failures_visit(in, sanitize_cpus, NULL);
}

struct input_stream *input_add_stream(struct input *in, const struct pt_stream *stream)
{
	struct input_stream *added = array_add(in->streams, in->nr_streams);

	added->pt = *stream;
	added->origin = xcalloc(1, sizeof(*added->origin));
	if (!stream->config.ctl || stream->config.ctl & RTIT_CTL_USER ||
	    stream->format == STREAM_BTS)
		in->store->traces_user = true;
	return added;
}

void stream_add_break(struct input_stream *stream, u64 offset, u64 size, enum gap_cause cause)
{
	struct stream_origin *origin = stream->origin;
	struct stream_break *last = stream->pt.nr_breaks ?
				    &origin->breaks[stream->pt.nr_breaks - 1] : NULL;

	if (last && last->cause == cause && last->offset + last->size == offset)
		last->size += size;
	else
		*array_add(origin->breaks, stream->pt.nr_breaks) =
			(struct stream_break){ offset, size, cause };
	stream->pt.breaks = origin->breaks;
}

bool stream_is_in_dump(const struct input_stream *stream)
{
	return stream->origin->load == ring_load && !stream->origin->pinned;
}

void stream_unload(struct input_stream *stream)
{
	struct stream_origin *origin = stream->origin;

	if (!stream_is_in_dump(stream))
		return;
	free(origin->memory);
	free(origin->switches);
	origin->memory = NULL;
	origin->switches = NULL;
	stream->pt.data = NULL;
	stream->pt.nr_pauses = 0;
	stream->switches = NULL;
	stream->nr_switches = 0;
}

void stream_free(struct input_stream *stream)
{
	struct stream_origin *origin = stream->origin;

	if (origin->mapped)
		munmap((void *)stream->pt.data, stream->pt.size);
	free(origin->memory);
	free(origin->breaks);
	free(origin->pauses);
	free(origin->switches);
	free(origin->excerpts);
	free(origin->returns);
	free(origin->pieces);
	free(origin);
}

const struct pt_stream *input_stream_get(struct input *in, struct input_stream *stream)
{
	struct stream_origin *origin = stream->origin;

	pthread_mutex_lock(&in->store->lock);
	stream->users++;
	if (origin->load && !origin->memory)
		origin->load(in, stream);
	pthread_mutex_unlock(&in->store->lock);
	return &stream->pt;
}

void input_stream_put(struct input *in, struct input_stream *stream)
{
	struct stream_origin *origin = stream->origin;

	pthread_mutex_lock(&in->store->lock);
	if (!--stream->users && origin->load && !origin->pinned) {
		free(origin->memory);
		origin->memory = NULL;
		stream->pt.data = NULL;
		if (stream->pt.size >= LARGE_STREAM)
			malloc_trim(0);
	}
	pthread_mutex_unlock(&in->store->lock);
}

bool input_leaves(void *ctx, u64 from, u64 to)
{
	const struct symbol *target = input_symbol(ctx, 0, to, 0);

	return target && target != input_symbol(ctx, 0, from, 0);
}

const char *freeze_reason_name(u32 reason)
{
	static const char * const names[] = {
		[PTLOG_FREEZE_USER]		= "user",
		[PTLOG_FREEZE_CALL]		= "call",
		[PTLOG_FREEZE_OOPS]		= "oops",
		[PTLOG_FREEZE_BUG]		= "bug",
		[PTLOG_FREEZE_PANIC]		= "panic",
		[PTLOG_FREEZE_DOUBLE_FAULT]	= "double_fault",
		[PTLOG_FREEZE_STACK_OVERFLOW]	= "stack_overflow",
		[PTLOG_FREEZE_MACHINE_CHECK]	= "machine_check",
		[PTLOG_FREEZE_NMI]		= "nmi",
		[PTLOG_FREEZE_HARD_LOCKUP]	= "hard_lockup",
		[PTLOG_FREEZE_SOFT_LOCKUP]	= "soft_lockup",
		[PTLOG_FREEZE_RCU_STALL]	= "rcu_stall",
		[PTLOG_FREEZE_WARN]		= "warn",
		[PTLOG_FREEZE_KASAN]		= "kasan",
		[PTLOG_FREEZE_SYSRQ]		= "sysrq",
		[PTLOG_FREEZE_DEADLINE]		= "deadline",
		[PTLOG_FREEZE_KDUMP]		= "kdump",
		[PTLOG_FREEZE_HUNG_TASK]	= "hung_task",
		[PTLOG_FREEZE_SCHEDULE_BUG]	= "schedule_bug",
		[PTLOG_FREEZE_LIST]		= "list",
		[PTLOG_FREEZE_USERCOPY]		= "usercopy",
		[PTLOG_FREEZE_SLAB]		= "slab",
		[PTLOG_FREEZE_BAD_PAGE]		= "bad_page",
		[PTLOG_FREEZE_KFENCE]		= "kfence",
		[PTLOG_FREEZE_UBSAN]		= "ubsan",
		[PTLOG_FREEZE_KCSAN]		= "kcsan",
		[PTLOG_FREEZE_KMSAN]		= "kmsan",
		[PTLOG_FREEZE_CFI]		= "cfi",
		[PTLOG_FREEZE_HARDWARE_ERROR]	= "hardware_error",
		[PTLOG_FREEZE_OUT_OF_MEMORY]	= "out_of_memory",
	};

	return name_of(names, ARRAY_SIZE(names), reason);
}

const char *buffer_kind_name(u32 kind)
{
	static const char * const names[] = {
		[PTLOG_BUFFER_NONE]	= "raw",
		[PTLOG_BUFFER_RECORDER]	= "recorder",
		[PTLOG_BUFFER_PERF_PT]	= "perf_pt",
		[PTLOG_BUFFER_PERF_BTS]	= "perf_bts",
	};

	return name_of(names, ARRAY_SIZE(names), kind);
}
