/* SPDX-License-Identifier: GPL-2.0 */
/* What the parts of an export for perf share. */
#ifndef PTLOG_CLI_EXPORT_PERF_H
#define PTLOG_CLI_EXPORT_PERF_H

#include <linux/perf_event.h>

#include "cli/export/export.h"
#include "cli/export/reuse.h"

#define PERF_EVENT_ID	1
#define PERF_TIME_SHIFT	20

/**
 * struct perf_export - an export in the making
 * @in: the input: a kernel's, or else a program's
 * @decoder: for its gaps, and its code at a given time
 * @since: the TSC from which trace is wanted; 0 for all of it
 * @start: the TSC at the first packet
 * @mult: with PERF_TIME_SHIFT, turns ticks into ns
 * @zero: the time at TSC 0
 * @reuse: of a kernel, the symbols that are in no file
 * @code_paths: for each mapping of a program, the file that has its code, or NULL
 * @out: the file that is being written
 */
struct perf_export {
	struct input *in;
	struct decoder *decoder;
	u64 since;
	u64 start;
	u64 mult;
	u64 zero;
	struct reuse reuse;
	char **code_paths;
	struct out *out;
};

/**
 * struct sample_id - what ends each of the kernel's records
 * @pid: the process, or -1 if it is unknown
 * @tid: the thread, likewise
 * @time: in ns; perf reads those with 0 first
 * @cpu: which, or -1
 * @reserved: always 0
 * @id: PERF_EVENT_ID
 */
struct sample_id {
	u32 pid;
	u32 tid;
	u64 time;
	u32 cpu;
	u32 reserved;
	u64 id;
};

/* perf_record.c */
u64 perf_time(const struct perf_export *export, u64 tsc);
/* @who may be NULL, and @tsc 0. */
struct sample_id perf_sample_id(const struct perf_export *export, const struct ptlog_task *who,
				int cpu, u64 tsc);
/* Padded to eight bytes. */
void perf_put(struct out *out, const void *data, size_t size);
/* @text and @id may be NULL. */
void perf_put_record(struct out *out, struct perf_event_header header, const void *body,
		     size_t size, const char *text, const struct sample_id *id);

/* perf_data.c */
void perf_write_data(struct perf_export *export);

/* perf_tasks.c: who wrote @stream from the TSC @begin on. */
void perf_put_tasks(const struct perf_export *export, const struct input_stream *stream, u64 begin);

/* perf_code.c: where the code is and how it changes; and the header's table of build ids. */
void perf_put_code(const struct perf_export *export);
void perf_put_build_ids(const struct perf_export *export);

/* kcore.c: the kernel's code as it was at the start, and its symbols. */
void perf_write_kcore(struct perf_export *export);
void perf_write_kallsyms(struct perf_export *export);

/* program.c: an ELF file with what is known of a mapping, from PROGRAM_TEXT_OFFSET on. */
#define PROGRAM_TEXT_OFFSET	4096

bool program_has_code(const struct input *in, const struct process_mapping *mapping);
void program_write(struct out *out, const struct input *in, const struct process_mapping *mapping);

#endif
