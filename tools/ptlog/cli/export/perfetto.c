// SPDX-License-Identifier: GPL-2.0
/*
 * Perfetto's own format: a protobuf of packets, with track events. Each task has
 * a track with a slice for each call, and each CPU one with a slice for each task.
 * Two more tracks mark the changes to the code, and the crash.
 */
#include "cli/export/export.h"
#include "cli/export/marks.h"
#include "cli/listing/describe.h"
#include "cli/output/outfile.h"

/* Field numbers, from perfetto_trace.proto. */
enum { TRACE_PACKET = 1 };
enum { PACKET_TIME = 8, PACKET_SEQUENCE = 10, PACKET_EVENT = 11, PACKET_INTERNED = 12,
	PACKET_FLAGS = 13, PACKET_TRACK = 60 };
enum { TRACK_UUID = 1, TRACK_NAME = 2, TRACK_PROCESS = 3, TRACK_THREAD = 4 };
enum { PROCESS_PID = 1, PROCESS_NAME = 6 };
enum { THREAD_PID = 1, THREAD_TID = 2, THREAD_NAME = 5 };
enum { EVENT_TYPE = 9, EVENT_NAME_ID = 10, EVENT_TRACK = 11, EVENT_NAME = 23 };
enum { INTERNED_EVENT_NAMES = 2 };
enum { NAME_ID = 1, NAME_TEXT = 2 };

enum event_type { SLICE_BEGIN = 1, SLICE_END = 2, INSTANT = 3 };
enum sequence_flag { STATE_CLEARED = 1, NEEDS_STATE = 2 };
enum wire_type { WIRE_VARINT = 0, WIRE_BYTES = 2 };

/**
 * struct lane - a track
 * @uuid: its number; 0 until it has been described
 * @ns: the time of its latest event
 * @task: for a CPU's, the one whose slice is open
 * @who: for a task's, as it was last described
 * @process: for that of a first thread, the number of its process's track
 */
struct lane {
	u64 uuid;
	u64 ns;
	const struct task *task;
	struct ptlog_task who;
	u64 process;
};

/**
 * struct writer - an export in the making
 * @timeline: the source of calls
 * @file: where to
 * @packet: the one that is being built
 * @message: a message in that
 * @inner: a message or a name in that again
 * @cpus: their lanes
 * @tasks: theirs, by &task.index
 * @nr_tasks: the number of elements in @tasks
 * @nr_lanes: how many have been described
 * @named: whether a function's name has been written
 */
struct writer {
	struct timeline *timeline;
	struct out *file;
	struct out packet;
	struct out message;
	struct out inner;
	struct lane *cpus;
	struct lane *tasks;
	size_t nr_tasks;
	u64 nr_lanes;
	bool *named;
};

static void put_varint(struct out *out, u64 value)
{
	for (; value >= 0x80; value >>= 7)
		out_char(out, value | 0x80);
	out_char(out, value);
}

static void put_number(struct out *out, int field, u64 value)
{
	put_varint(out, field << 3 | WIRE_VARINT);
	put_varint(out, value);
}

static void put_bytes(struct out *out, int field, const void *data, size_t size)
{
	put_varint(out, field << 3 | WIRE_BYTES);
	put_varint(out, size);
	out_bytes(out, data, size);
}

/* Move all that is in @from into a field. */
static void put_all(struct out *out, int field, struct out *from)
{
	put_bytes(out, field, from->start, from->pos - from->start);
	from->pos = from->start;
}

static void end_packet(struct writer *writer, enum sequence_flag flags)
{
	put_number(&writer->packet, PACKET_SEQUENCE, 1);
	put_number(&writer->packet, PACKET_FLAGS, flags);
	put_all(writer->file, TRACE_PACKET, &writer->packet);
}

/* Its name, or its thread, is in @writer->message already. */
static void describe_lane(struct writer *writer, struct lane *lane)
{
	lane->uuid = lane->uuid ?: ++writer->nr_lanes;
	put_number(&writer->message, TRACK_UUID, lane->uuid);
	put_all(&writer->packet, PACKET_TRACK, &writer->message);
	end_packet(writer, NEEDS_STATE);
}

static struct lane *cpu_lane(struct writer *writer, int cpu)
{
	struct lane *lane = &writer->cpus[cpu];

	if (!lane->uuid) {
		out_printf(&writer->inner, "CPU %d", cpu);
		put_all(&writer->message, TRACK_NAME, &writer->inner);
		describe_lane(writer, lane);
	}
	return lane;
}

/*
 * Its name, if it has one, is in @writer->message already. Many calls fall on one
 * tick of the trace's clock; a nanosecond apart they stay visible and in order.
 */
static void put_event(struct writer *writer, struct lane *lane, enum event_type type, u64 tsc)
{
	const struct input *in = writer->timeline->in;
	u64 ns = in->clock.tsc_khz ? (u64)input_ns(in, tsc & INT64_MAX) : tsc;

	lane->ns = max(ns, lane->ns + 1);
	put_number(&writer->message, EVENT_TYPE, type);
	put_number(&writer->message, EVENT_TRACK, lane->uuid);
	put_number(&writer->packet, PACKET_TIME, lane->ns);
	put_all(&writer->packet, PACKET_EVENT, &writer->message);
	end_packet(writer, NEEDS_STATE);
}

static void describe_process(struct writer *writer, struct lane *lane)
{
	const char *name = lane->who.comm;
	struct lane process = { .uuid = lane->process };

	put_bytes(&writer->message, TRACK_NAME, name, strlen(name));
	put_number(&writer->inner, PROCESS_PID, lane->who.pid);
	put_bytes(&writer->inner, PROCESS_NAME, name, strlen(name));
	put_all(&writer->message, TRACK_PROCESS, &writer->inner);
	describe_lane(writer, &process);
	lane->process = process.uuid;
}

static void describe_thread(struct writer *writer, struct lane *lane)
{
	const struct ptlog_task *who = &lane->who;
	u32 tgid = who->tgid ?: who->pid;

	if (tgid == who->pid)
		describe_process(writer, lane);
	put_number(&writer->inner, THREAD_PID, tgid);
	put_number(&writer->inner, THREAD_TID, who->pid);
	put_bytes(&writer->inner, THREAD_NAME, who->comm, strlen(who->comm));
	put_all(&writer->message, TRACK_THREAD, &writer->inner);
	describe_lane(writer, lane);
}

/* A track has only its last name, so a mark keeps the one before. */
static void rename_lane(struct writer *writer, struct lane *lane, const char *comm, u64 tsc)
{
	out_printf(&writer->inner, "%s is now called %s", lane->who.comm, comm);
	put_all(&writer->message, EVENT_NAME, &writer->inner);
	put_event(writer, lane, INSTANT, tsc);
	strcpy(lane->who.comm, comm);
	describe_thread(writer, lane);
}

static struct lane *task_lane(struct writer *writer, const struct task *task, u64 tsc)
{
	const struct ptlog_task *who = task->who;
	struct lane *lane;

	while (writer->nr_tasks <= task->index)
		array_add(writer->tasks, writer->nr_tasks);
	lane = &writer->tasks[task->index];
	if (lane->uuid) {
		if (who && who->pid && strcmp(lane->who.comm, who->comm))
			rename_lane(writer, lane, who->comm, tsc);
	} else if (who && who->pid) {
		lane->who = *who;
		describe_thread(writer, lane);
	} else {
		out_printf(&writer->inner, "%s task of CPU %d", who ? "idle" : "unknown",
			   task->cpu);
		put_all(&writer->message, TRACK_NAME, &writer->inner);
		describe_lane(writer, lane);
	}
	return lane;
}

static void name_by_function(struct writer *writer, const struct function *fn)
{
	size_t index = function_index(writer->timeline->functions, fn);

	if (!writer->named[index]) {
		writer->named[index] = true;
		put_number(&writer->inner, NAME_ID, index + 1);
		put_bytes(&writer->inner, NAME_TEXT, fn->label, fn->label_len);
		put_all(&writer->message, INTERNED_EVENT_NAMES, &writer->inner);
		put_all(&writer->packet, PACKET_INTERNED, &writer->message);
	}
	put_number(&writer->message, EVENT_NAME_ID, index + 1);
}

static void name_by_words(struct writer *writer, const struct call *call)
{
	describe_call(&writer->inner, writer->timeline, call);
	put_all(&writer->message, EVENT_NAME, &writer->inner);
}

static void follow_cpu(struct writer *writer, const struct call *call)
{
	struct lane *lane = cpu_lane(writer, call->cpu);
	char label[TASK_LABEL_MAX];

	if (lane->task == call->task)
		return;
	if (lane->task)
		put_event(writer, lane, SLICE_END, call->tsc);
	lane->task = call->task;
	task_label(label, call->who);
	put_bytes(&writer->message, EVENT_NAME, label, strlen(label));
	put_event(writer, lane, SLICE_BEGIN, call->tsc);
}

/* The trace of a thread does not say which CPU that ran on. */
static void visit(void *ctx, const struct call *call)
{
	struct writer *writer = ctx;
	bool on_cpu = !stream_thread(writer->timeline->in->streams);
	struct lane *lane;

	if (call->kind == CALL_GAP) {
		lane = on_cpu ? cpu_lane(writer, call->cpu) :
			task_lane(writer, call->task, call->tsc);
		name_by_words(writer, call);
		put_event(writer, lane, INSTANT, call->tsc);
		return;
	}
	if (call->kind == CALL_LEAVE) {
		put_event(writer, task_lane(writer, call->task, call->tsc), SLICE_END, call->tsc);
		return;
	}
	if (on_cpu)
		follow_cpu(writer, call);
	if (call->kind == CALL_SWITCH && !call->who)
		return;
	lane = task_lane(writer, call->task, call->tsc);
	if (call->kind == CALL_SWITCH)
		return;
	if (call->fn && call->kind != CALL_INTERRUPT && call->kind != CALL_STRAY)
		name_by_function(writer, call->fn);
	else
		name_by_words(writer, call);
	put_event(writer, lane, SLICE_BEGIN, call->tsc);
}

static void write_marks(struct writer *writer, const char *title, struct marks *marks)
{
	struct lane lane = { };

	if (marks->nr) {
		put_bytes(&writer->message, TRACK_NAME, title, strlen(title));
		describe_lane(writer, &lane);
	}
	for (const struct mark *mark = marks->all; mark != marks->all + marks->nr; mark++) {
		put_bytes(&writer->message, EVENT_NAME, mark->text, strlen(mark->text));
		put_event(writer, &lane, INSTANT, mark->tsc);
	}
	marks_free(marks);
}

static void write_trace(struct writer *writer, u64 since)
{
	struct timeline *timeline = writer->timeline;
	struct marks marks;

	end_packet(writer, STATE_CLEARED);
	marks_of_code(&marks, timeline, export_start(timeline->in, since));
	write_marks(writer, "Code", &marks);
	marks_of_crash(&marks, timeline);
	write_marks(writer, "Crash", &marks);

	timeline_run(timeline, &(struct timeline_options){
		.visit = visit,
		.ctx = writer,
		.since = since,
		.progress = "exporting",
	});
	timeline_unwind(timeline);
	for (size_t i = timeline->in->nr_streams; i--;) {
		const struct track *track = &timeline->tracks[i];
		struct lane *lane = &writer->cpus[track_cpu(track)];

		/* Even a thread with no trace has its track. */
		if (stream_thread(track->stream))
			task_lane(writer, track->task, track->tsc);
		if (lane->task)
			put_event(writer, lane, SLICE_END, track->tsc);
		lane->task = NULL;
	}
}

int export_perfetto(struct timeline *timeline, u64 since, const char *path)
{
	struct writer writer = { .timeline = timeline };
	struct out *buffers[] = { &writer.packet, &writer.message, &writer.inner };
	struct outfile *file = outfile_create(path);

	if (!file)
		return -1;
	writer.file = &file->out;
	writer.cpus = xcalloc(cpu_limit(timeline->in), sizeof(*writer.cpus));
	writer.named = xcalloc(timeline->in->program.symbols.nr + 1, sizeof(*writer.named));
	for (size_t i = 0; i < ARRAY_SIZE(buffers); i++)
		out_init(buffers[i], -1);

	write_trace(&writer, since);

	for (size_t i = 0; i < ARRAY_SIZE(buffers); i++)
		out_free(buffers[i]);
	free(writer.named);
	free(writer.tasks);
	free(writer.cpus);
	return outfile_commit(file);
}
