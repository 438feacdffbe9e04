// SPDX-License-Identifier: GPL-2.0
/* An input from a kernel's memory, be it a dump or the running one. */
#include "lib/input/store.h"
#include "lib/linux/aux.h"
#include "lib/program/elf_file.h"

static void read_status(struct input *in)
{
	struct input_store *store = in->store;

	if (!table_row(in, &store->directory.status, 0, &in->status, sizeof(in->status))) {
		image_fail(store->image, "why the recorder stopped");
		input_note_failure(in);
	} else if (in->status.magic != PTLOG_STATUS_MAGIC) {
		input_note(in, "damaged", "the record of why the recorder stopped was overwritten");
	} else {
		return;
	}
	in->status = (struct ptlog_status){ .state = PTLOG_STATE_FROZEN };
}

/* Of the failure that is shown. Returns -1 if none can be read. */
static int read_cpus(struct input *in)
{
	struct ptlog_rec_table table = in->store->directory.cpus;
	bool copied = failure_is_copy(in->failure);
	size_t unread = 0;

	if (copied)
		table.rows_phys = in->failure->copy.cpus_phys;
	in->nr_cpus = min_t(u32, table.count, MAX_CPUS);
	in->cpus = xcalloc(in->nr_cpus, sizeof(*in->cpus));
	for (size_t i = 0; i < in->nr_cpus; i++) {
		struct ptlog_cpu *cpu = &in->cpus[i];

		if (!table_row(in, &table, i, cpu, sizeof(*cpu)))
			image_fail(in->store->image, "the record of a CPU");
		else if (cpu->magic != PTLOG_CPU_MAGIC)
			fail("damaged", "the record of CPU %zu%s was overwritten", i,
			     copied ? " at an earlier failure" : "");
		else
			continue;
		*cpu = (struct ptlog_cpu){ };
		unread++;
		input_note_failure(in);
	}
	return unread && unread == in->nr_cpus ? -1 : 0;
}

static void read_copy_cpus(struct input *in, void *unused)
{
	if (failure_is_copy(in->failure))
		read_cpus(in);
}

void config_set_cpu(struct pt_config *config, u32 signature)
{
	u32 family = signature >> 8 & 0xf;

	config->family = family + (family == 0xf ? signature >> 20 & 0xff : 0);
	config->model = (signature >> 4 & 0xf) | (signature >> 12 & 0xf0);
}

static struct pt_config config_of(const struct input *in, const struct ptlog_cpu *cpu,
				  const struct ptlog_buffer *buffer)
{
	struct pt_config config = {
		.tsc_ctc_num = in->clock.tsc_art_numerator,
		.tsc_ctc_den = in->clock.tsc_art_denominator,
		.nonturbo_ratio = in->clock.max_nonturbo_ratio,
		.tsc_near = in->cause ? in->cause->tsc : in->status.armed_tsc,
	};

	config_set_cpu(&config, cpu->signature);
	if (buffer->kind != PTLOG_BUFFER_PERF_BTS) {
		config.ctl = buffer->ctl;
		memcpy(config.ranges, buffer->ranges, sizeof(config.ranges));
	}
	return config;
}

/* @room is the memory that no buffer has claimed yet. */
static bool claim_buffer(struct input *in, size_t cpu, const struct ptlog_buffer *buffer, u64 *room)
{
	if (!buffer->kind || buffer->kind > PTLOG_BUFFER_PERF_BTS || !buffer->size)
		return false;
	if (buffer->size > min_t(u64, *room, MAX_STREAM_BYTES) || buffer->head > buffer->size) {
		input_note(in, "damaged", "the record of CPU %zu has an impossible buffer", cpu);
		return false;
	}
	*room -= buffer->size;
	return true;
}

static struct input_stream *add_buffer(struct input *in, size_t cpu,
				       const struct ptlog_buffer *buffer, u64 *room)
{
	struct input_stream *stream;

	if (!claim_buffer(in, cpu, buffer, room))
		return NULL;
	stream = input_add_stream(in, &(struct pt_stream){
		.format = buffer->kind == PTLOG_BUFFER_PERF_BTS ? STREAM_BTS : STREAM_PT,
		.cpu = cpu,
		.config = config_of(in, &in->cpus[cpu], buffer),
	});
	stream->buffer = *buffer;
	stream->origin->load = ring_load;
	return stream;
}

static struct tsc_offsets offsets_of(const struct ptlog_cpu *cpu)
{
	return (struct tsc_offsets){ .newest = cpu->clock_offset, .marked = cpu->clock_marks };
}

static void add_ring(struct input *in, size_t cpu, u64 *room)
{
	struct input_stream *stream = add_buffer(in, cpu, &in->cpus[cpu].recorder, room);

	if (!stream || stream->buffer.kind != PTLOG_BUFFER_RECORDER)
		return;
	stream->origin->offsets = offsets_of(&in->cpus[cpu]);
	excerpts_read(in, stream, &in->cpus[cpu], UINT64_MAX, room);
	returns_read(in, stream, &in->cpus[cpu]);
}

/* The ring may still reach further back than its copy, or be all that there is of that time. */
static void add_copy(struct input *in, size_t cpu, u64 *room)
{
	const struct ptlog_cpu *live = &in->failures->parked.cpus[cpu];
	u64 tsc = in->cause ? in->cause->tsc : 0;
	struct ptlog_cpu *row = &in->cpus[cpu];
	bool copied = row->recorder.kind;
	struct input_stream *stream;

	if (!copied && (!tsc || !row->signature))
		return;
	stream = add_buffer(in, cpu, copied ? &row->recorder : &live->recorder, room);
	if (!stream || stream->buffer.kind != PTLOG_BUFFER_RECORDER)
		return;
	stream->origin->offsets = offsets_of(copied ? row : live);
	if (!copied) {
		stream->origin->until = tsc;
		row->store = live->store;
	} else if (live->recorder.kind == PTLOG_BUFFER_RECORDER &&
		   claim_buffer(in, cpu, &live->recorder, room)) {
		stream->origin->ring = live->recorder;
		stream->origin->ring_offsets = offsets_of(live);
	}
	excerpts_read(in, stream, row, UINT64_MAX, room);
	excerpts_read(in, stream, live, tsc, room);
	returns_read(in, stream, row);
}

static void add_perf_buffer(struct input *in, size_t cpu, const struct ptlog_buffer *buffer,
			    struct aux_area *area, u64 *room)
{
	struct input_stream *stream = add_buffer(in, cpu, buffer, room);

	if (!stream)
		return;
	stream->origin->offsets = aux_area_offsets(in, area, buffer);
	if (!area)
		return;
	aux_area_truncations(in, area, stream);
	area->taken = true;
}

static void add_buffers(struct input *in, bool live)
{
	/* perf's buffers are described at the fatal freeze, which goes with an adopted copy. */
	const struct ptlog_cpu *perf = failure_is_adopted(in->failure) ? in->failures->parked.cpus :
									 in->cpus;
	u64 room = in->store->image->end;
	struct aux_list list = { };
	struct ptlog_buffer buffer;

	/* Those of a running kernel are perf's to read, and go on changing. */
	if (!live && !in->previous_boot &&
	    (!failure_is_copy(in->failure) || failure_is_adopted(in->failure)))
		aux_list_read(&list, in);
	for (size_t i = 0; i < in->nr_cpus; i++) {
		(failure_is_copy(in->failure) ? add_copy : add_ring)(in, i, &room);
		if (!in->previous_boot)
			add_perf_buffer(in, i, &perf[i].perf, aux_list_find(&list, &perf[i].perf),
					&room);
	}
	for (size_t i = 0; i < list.nr; i++) {
		struct aux_area *area = &list.areas[i];

		if (!area->taken && aux_area_describe(in, perf, area, &buffer))
			add_perf_buffer(in, area->row.cpu, &buffer, area, &room);
	}
	free(list.areas);
}

static void add_wanted_buffers(struct input *in, const struct input_spec *spec)
{
	const struct failure *shown = in->failure, *failure;

	for_each_failure(failure, in) {
		if (failure != shown && !(spec->with_failures && failure->number) &&
		    !(spec->with_rings && !failure_is_copy(failure)))
			continue;
		failure_enter(in, failure);
		add_buffers(in, !spec->path);
	}
	failure_enter(in, shown);
}

const struct off_reason *off_reason(u32 why)
{
	static const struct off_reason reasons[] = {
		[PTLOG_OFF_NOT_ASKED] = {
			"not_recording", "the recorder was not started",
			"boot with early_pt, or start it with 'ptlog arm'",
		},
		[PTLOG_OFF_NO_PT] = {
			"no_pt", "the CPU has no Intel PT",
			"the recorder needs bare-metal Intel, Broadwell or later; most virtual machines hide PT",
		},
		[PTLOG_OFF_NO_MEMORY] = {
			"not_recording", "the recorder got no memory",
			"boot with a smaller early_pt_buf_len=",
		},
		[PTLOG_OFF_BAD_OPTION] = {
			"not_recording", "the recorder refused a boot option",
			"see the kernel's log for which",
		},
		[PTLOG_OFF_LOCKDOWN] = {
			"lockdown", "lockdown=confidentiality forbids the recorder",
			"boot with lockdown=integrity, under which it works",
		},
		[PTLOG_OFF_KDUMP] = {
			"not_recording", "a crash kernel does not record",
			"give /proc/vmcore as the input",
		},
	};

	return &reasons[why < ARRAY_SIZE(reasons) ? why : PTLOG_OFF_NOT_ASKED];
}

int fail_no_trace(const struct input *in)
{
	const struct off_reason *off = off_reason(in->status.why_off);
	const char *name = in->name ?: "the running kernel";

	if (in->status.state != PTLOG_STATE_OFF)
		return fail("no_trace", "%s has no trace: its buffers are empty or unusable", name);
	fail(off->code, "%s has no trace: %s", name, off->why);
	return remedy("%s", off->remedy);
}

/* The first stream with any trace stays loaded, for whoever asks next. */
static int require_trace(struct input *in)
{
	bool missing = false;

	for (size_t i = 0; i < in->nr_streams; i++) {
		const struct pt_stream *pt = input_stream_get(in, &in->streams[i]);
		u64 lost = 0;

		for (size_t j = 0; j < pt->nr_breaks; j++)
			lost += pt->breaks[j].size;
		if (pt->size > lost) {
			in->streams[i].users--;
			return 0;
		}
		missing |= lost;
		input_stream_put(in, &in->streams[i]);
	}
	/* The failure to read the last of them is still the latest. */
	return missing ? -1 : fail_no_trace(in);
}

/* One failure's trace may be lost, and another's still be worth a report or a saved file. */
static int require_any_trace(struct input *in)
{
	const struct failure *shown = in->failure, *failure;
	int err = require_trace(in);
	struct error why = *error_last();

	for_each_failure(failure, in) {
		if (!err || failure == shown || !failure_has_streams(in, failure))
			continue;
		failure_enter(in, failure);
		err = require_trace(in);
	}
	failure_enter(in, shown);
	*error_last() = why;
	return err;
}

static void load_log(struct input *in, void *unused)
{
	printk_load(in);
}

static int read_code(struct input *in, const struct input_spec *spec, bool live)
{
	struct input_store *store = in->store;

	if (in->previous_boot) {
		store->needs_vmlinux = true;
	} else {
		store->space = (struct address_space){ store->image, in->kernel.page_table_phys,
			in->kernel.page_table_mask, in->kernel.paging_levels };
		/* Before the journal, which then has every change that the copy has. */
		if (live)
			live_copy_code(in);
		kallsyms_load(in);
		failures_visit(in, load_log, NULL);
	}
	if (add_elves(in, spec))
		return -1;
	journal_load(in);
	return 0;
}

int memory_load(struct input *in, struct image *image, const struct input_spec *spec)
{
	struct input_store *store = in->store;
	bool live = !spec->path;

	if (directory_find(in, image, spec->previous_boot))
		return -1;
	in->version = store->directory.header.version;
	in->kernel = store->directory.kernel;
	in->clock = store->directory.clock;
	read_status(in);
	if (read_cpus(in))
		return -1;
	copies_read(in);
	failures_visit(in, read_copy_cpus, NULL);
	input_adopt_kernel(in);
	if (failure_choose(in, spec->failure))
		return -1;
	add_wanted_buffers(in, spec);
	if (select_cpus(in, spec))
		return -1;
	if (!live || in->previous_boot)
		tasks_load(in);
	else if (live_copy_rings(in))
		return -1;

	if (image->truncated)
		input_note(in, "truncated", "the dump is cut off; this is what it still holds");
	if (spec->state_only)
		return 0;
	return require_any_trace(in) ?: read_code(in, spec, live);
}
