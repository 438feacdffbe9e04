/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An opened input: a memory image, the running kernel, a saved trace or raw
 * streams, all in one shape. Its strings end in NUL and are safe to print.
 * What an input does not tell is 0, NULL or "".
 */
#ifndef PTLOG_INPUT_INPUT_H
#define PTLOG_INPUT_INPUT_H

#include <linux/ptlog.h>

#include "lib/base/base.h"
#include "lib/input/failure.h"
#include "lib/program/code.h"
#include "lib/program/process.h"
#include "lib/program/symbols.h"
#include "lib/source/stream.h"

#define MAX_CPUS	8192

/**
 * struct elf_spec - a file of code, and where it was loaded
 * @path: a program, library, vmlinux or module; or a folder to search for the last two
 * @code_path: if set, the code is in this file, and @path has only the symbols
 * @bias: what was added to its addresses
 * @map_start: if @map_size is not 0, a mapping of the file, which gives @bias
 * @map_size: its length
 * @map_offset: its offset in the file
 * @cr3: the only address space that had it, or 0
 * @from: the TSC when it was mapped, or 0
 * @until: the TSC when it was unmapped, or 0
 * @name: what to call it; NULL for the last part of @path
 * @optional: if it cannot be read, say so and go on
 */
struct elf_spec {
	const char *path;
	const char *code_path;
	u64 bias;
	u64 map_start;
	u64 map_size;
	u64 map_offset;
	u64 cr3;
	u64 from;
	u64 until;
	const char *name;
	bool optional;
};

/**
 * struct input_spec - what to open
 * @path: the first operand: a file, a folder or "-"; with no @streams either, the running kernel
 * @parts: the other operands. The trace and its code may be in any of them.
 * @streams: files of raw packets. What "ptlog dump" left beside them is found and used.
 * @elves: grown with array_add()
 * @nr_elves: how many
 * @config: for raw streams with nothing beside them; family and model override any input's
 * @tsc_khz: likewise
 * @cpus: a list such as "0,2-3" of the CPUs whose streams are wanted; NULL for all
 * @failure: the number of the one to show, or FAILURE_RINGS; NULL for input_default_failure()
 * @with_failures: the streams of the other failures are wanted too, for input_select()
 * @with_rings: so are those of the rings, whether or not a failure has stopped them
 * @without_idle: leave out perf's buffers of events that were scheduled out, if there are others
 * @previous_boot: the record that the boot before left in kept memory
 * @state_only: read no code and no symbols, and take an input without any trace
 */
struct input_spec {
	const char *path;
	struct strings parts;
	struct strings streams;
	struct elf_spec *elves;
	size_t nr_elves;
	struct pt_config config;
	u32 tsc_khz;
	const char *cpus;
	const char *failure;
	bool with_failures;
	bool with_rings;
	bool without_idle;
	bool previous_boot;
	bool state_only;
};

/**
 * struct task_switch - from here on, a CPU runs another task
 * @tsc: within __switch_to(); or when the recorder started, and then @prev equals @next
 * @prev: by the name that it had when it left, which exec may have changed
 * @next: by the name that it had when it came
 * @prev_switches: how often @prev had left a CPU, counting this time
 */
struct task_switch {
	u64 tsc;
	struct ptlog_task prev;
	struct ptlog_task next;
	u32 prev_switches;
};

/**
 * struct input_stream - a trace buffer
 * @pt: for the decoder. Its data, size, wrapped and breaks are valid only
 *	between input_stream_get() and input_stream_put().
 * @buffer: whose it is (kind) and how it ended (flags); kind is 0 for a raw stream
 * @switches: those of its CPU, oldest first
 * @nr_switches: how many
 * @excerpts: those of its CPU; their trace is in @pt
 * @nr_excerpts: how many
 * @returns: if the CPU had stalled, the addresses of code in its stack, innermost first
 * @nr_returns: how many
 * @returns_ip: where the CPU was then
 * @spliced: how many of the first bytes of @pt are older than @buffer; valid as @pt.size is
 * @users: private
 * @origin: private
 */
struct input_stream {
	struct pt_stream pt;
	struct ptlog_buffer buffer;
	const struct task_switch *switches;
	size_t nr_switches;
	const struct ptlog_excerpt *excerpts;
	size_t nr_excerpts;
	const u64 *returns;
	size_t nr_returns;
	u64 returns_ip;
	u64 spliced;
	unsigned int users;
	struct stream_origin *origin;
};

/*
 * The thread, if @stream follows one as "ptlog run" does; else NULL. Its
 * &pt_stream.cpu is then no CPU, and only numbers the threads.
 */
static inline const struct ptlog_task *stream_thread(const struct input_stream *stream)
{
	return stream->nr_switches == 1 && !stream->switches->tsc ? &stream->switches->next : NULL;
}

/* Whether it is perf's, and its event was scheduled out. It last ran on &pt_stream.cpu. */
static inline bool stream_is_idle(const struct input_stream *stream)
{
	return stream->buffer.flags & PTLOG_BUFFER_F_IDLE;
}

struct log_line {
	u64 ns;
	const char *text;
};

/* Damage that did not make the input useless. @code is a word like that of an error. */
struct input_note {
	const char *code;
	const char *text;
};

/**
 * struct input - all that is known of one recording
 * @name: the file that has the trace, for messages; NULL for the running kernel
 * @format: "elf", "kdump", "flattened", "raw", "live", "saved" or "streams"
 * @has_kernel: it comes from the recorder, so @kernel, @status and @cpus are valid
 * @version: that of the recorder's format
 * @previous_boot: it is the record of the boot before
 * @kernel: release, version, machine, build id, KASLR offset, bounds of the text
 * @clock: the TSC's rate, and its relation to the log's time
 * @status: the recorder's state; its freezes are read through @failures
 * @failures: the rings, then each copy
 * @nr_failures: how many
 * @failure: the one that is shown, to which @cause, @stale, @cpus, @streams and @log belong
 * @cause: the freeze at which the trace ends, or NULL
 * @fatal: the first freeze that the kernel died of, or NULL
 * @stale: the kernel survived @cause, so the trace is older than @fatal
 * @process: what "ptlog run" knew of the program, such as how it died
 * @cpus: by number. One that was never up, or whose record is damaged, has signature 0.
 * @nr_cpus: how many
 * @streams: the selected ones, by CPU; a CPU's recorder ring comes before its perf buffer
 * @nr_streams: how many
 * @code: for decoder_new(). @code.read also works by itself.
 * @log: what the kernel printed after each freeze (the oops), or else last; oldest first
 * @nr_log: how many lines
 * @notes: main() has printed them on stderr
 * @nr_notes: how many
 * @symbols: see input_symbol()
 * @arena: freed with the input
 * @store: private
 */
struct input {
	const char *name;
	const char *format;
	bool has_kernel;
	u32 version;
	bool previous_boot;
	struct ptlog_rec_kernel kernel;
	struct ptlog_rec_clock clock;
	struct ptlog_status status;
	struct failure failures[1 + MAX_COPIES];
	size_t nr_failures;
	const struct failure *failure;
	const struct ptlog_freeze *cause;
	const struct ptlog_freeze *fatal;
	bool stale;
	struct process process;
	struct ptlog_cpu *cpus;
	size_t nr_cpus;
	struct input_stream *streams;
	size_t nr_streams;
	struct code_source code;
	struct log_line *log;
	size_t nr_log;
	struct input_note *notes;
	size_t nr_notes;
	struct symbols symbols;
	struct arena arena;
	struct input_store *store;
};

/* NULL after fail(). */
struct input *input_open(const struct input_spec *spec);
void input_close(struct input *in);

/*
 * Bring a stream's bytes into memory, and let them go; the calls nest. Holding
 * few at a time keeps a machine of many CPUs within bounds. This cannot fail:
 * what cannot be read is a break. input_close() lets go of the rest.
 */
const struct pt_stream *input_stream_get(struct input *in, struct input_stream *stream);
void input_stream_put(struct input *in, struct input_stream *stream);

/* When the task that has stalled on the CPU of @stream came onto it, or 1 if unknown; else 0. */
u64 stream_stall_time(const struct input_stream *stream);

/* What the CPU of @stream ran at @tsc, or NULL. */
const struct ptlog_task *input_task_at(const struct input *in, const struct input_stream *stream,
				       u64 tsc);

/*
 * The task that owns the perf event which had the unit of @cpu at @tsc, or NULL.
 * With UINT64_MAX, that which has it at the end.
 */
const struct ptlog_task *input_borrower(const struct input *in, size_t cpu, u64 tsc);

/* Whether a freeze ended the trace, even if its record, @in->cause, is lost. */
bool input_is_frozen(const struct input *in);
bool input_cpu_is_offline(const struct input *in, size_t cpu);

static inline bool input_cpu_is_damaged(const struct input *in, size_t cpu)
{
	return cpu < in->nr_cpus && in->cpus[cpu].magic != PTLOG_CPU_MAGIC;
}

/*
 * Why the recorder stopped writing @stream while the machine went on, or
 * PTLOG_STOP_NONE. PTLOG_STOP_HOLD stands for any pause, and PTLOG_STOP_LBR for BTS too.
 * PTLOG_STOP_OFF is for a buffer of perf whose event was scheduled out.
 */
enum ptlog_stop_cause input_early_stop(const struct input *in, const struct input_stream *stream);

/* The symbol that covers @addr at @tsc, or NULL. @cr3 and @tsc may be 0: any, and the latest. */
static inline const struct symbol *input_symbol(const struct input *in, u64 cr3, u64 addr, u64 tsc)
{
	return symbols_find(&in->symbols, cr3, addr, tsc);
}

/* Whether @addr is in a function of the kernel or of a module. */
bool input_is_text(const struct input *in, u64 addr);

/* Whether the kernel's page at @page has any code, its changes aside. */
bool input_has_code(struct input *in, u64 page);

/* A leaves_fn for decoder_new(), with the input as @ctx. */
bool input_leaves(void *ctx, u64 from, u64 to);

struct source_line {
	const char *function;
	const char *file;
	unsigned int line;
};

/*
 * The source of the instruction at @addr in @symbol: the innermost inlined
 * function first, the real one last. Returns how many of @max were filled; 0
 * without debug information. The first call for a module searches for its file.
 */
size_t input_source(struct input *in, const struct symbol *symbol, u64 addr,
		    struct source_line *lines, size_t max);

/* A damaged rate can make a time of any length. This one, of 285 years, still fits an s64. */
#define NS_MAX		9e18

/* A span of TSC ticks in ns. Only meaningful if the rate, @in->clock.tsc_khz, is known. */
static inline double input_ns(const struct input *in, s64 ticks)
{
	return in->clock.tsc_khz ? clamp(ticks * 1e6 / in->clock.tsc_khz, -NS_MAX, NS_MAX) : 0;
}

/* The family and model, from CPUID 1 EAX. */
void config_set_cpu(struct pt_config *config, u32 signature);

/* Why a kernel does not record: an error's code, a phrase, and what to do. */
struct off_reason {
	const char *code;
	const char *why;
	const char *remedy;
};

const struct off_reason *off_reason(u32 why);

/* Words for JSON, such as "hard_lockup", "perf_pt" and "recorder". */
const char *freeze_reason_name(u32 reason);
const char *buffer_kind_name(u32 kind);

/*
 * To make an input of a trace that one has recorded oneself: input_new(), any
 * number of the next two, then input_finish(). @stream is copied, but what it
 * points to must outlive the input.
 */
struct input *input_new(const char *format);
struct input_stream *input_add_stream(struct input *in, const struct pt_stream *stream);
int input_add_elf(struct input *in, const struct elf_spec *spec);
void input_finish(struct input *in);

/* Write the selected streams of each failure and all that goes with them, whole or not at all. */
int input_save(struct input *in, const char *path);

#endif
