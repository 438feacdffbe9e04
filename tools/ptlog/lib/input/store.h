/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of input/ share. */
#ifndef PTLOG_INPUT_STORE_H
#define PTLOG_INPUT_STORE_H

#include <elfutils/libdwfl.h>
#include <pthread.h>

#include "lib/base/out.h"
#include "lib/input/input.h"
#include "lib/memory/paging.h"
#include "lib/source/tsc_steps.h"

/* Limits on what an input may claim, each well above what a kernel makes. */
#define MAX_STREAM_BYTES	(4ULL << 30)
#define MAX_STORE_BYTES		(1ULL << 30)
#define MAX_SYMBOLS		(4U << 20)
#define MAX_MODULES		16384U
#define MAX_EXCERPTS		256U
#define MAX_NOTES		32

/* Longer stretches of code are cut into changes of this size. */
#define CHANGE_MAX		(32 * 1024ULL)

#define RTIT_CTL_USER		(1ULL << 3)

/**
 * struct stream_origin - where a stream's bytes come from
 * @load: fills @memory and the stream; NULL if the bytes are always there
 * @memory: the bytes, while they are loaded
 * @mapped: they are a mapping of a file
 * @pinned: they cannot be loaded again
 * @unsure: in a ring that never stopped, how many of the last bytes may be old
 * @overrun: how many of those have been found to be, and are left out
 * @settled: @overrun is known
 * @offsets: for the TSC packets of its buffer
 * @ring_offsets: for those of @ring
 * @ring: for a copy, the ring that it was taken from; else all zeros
 * @until: for a ring that stands in for a copy, the TSC of the failure; else 0
 * @truncations: for a buffer of perf, how many bytes before its head it has been full
 * @nr_truncations: how many
 * @excerpts: the stream's
 * @returns: the stream's
 * @breaks: the stream's
 * @pauses: the stream's
 * @switches: the stream's
 * @fingerprint: in a saved trace, from stream_fingerprint()
 * @pieces: in a saved trace, the offsets of the blocks that hold it
 * @nr_pieces: how many
 */
struct stream_origin {
	void (*load)(struct input *in, struct input_stream *stream);
	u8 *memory;
	bool mapped;
	bool pinned;
	u64 unsure;
	u64 overrun;
	bool settled;
	struct tsc_offsets offsets;
	struct tsc_offsets ring_offsets;
	struct ptlog_buffer ring;
	u64 until;
	u64 *truncations;
	size_t nr_truncations;
	struct ptlog_excerpt *excerpts;
	u64 *returns;
	struct stream_break *breaks;
	struct stream_pause *pauses;
	struct task_switch *switches;
	u64 fingerprint;
	u64 *pieces;
	size_t nr_pieces;
};

/**
 * struct mapping - code that is not read from the image
 * @start: its address
 * @size: its length
 * @data: its bytes
 * @cr3: the only address space that had it, or 0
 * @until: the TSC when it went, or 0
 * @reach: the highest end of this mapping and those before it
 */
struct mapping {
	u64 start;
	u64 size;
	const u8 *data;
	u64 cr3;
	u64 until;
	u64 reach;
};

/* The records of a directory; one that it lacks is all zeros. */
struct directory {
	struct ptlog_directory header;
	struct ptlog_rec_kernel kernel;
	struct ptlog_rec_kallsyms kallsyms;
	struct ptlog_rec_printk printk;
	struct ptlog_rec_clock clock;
	struct ptlog_rec_table status, cpus, copies, modules, journal;
	struct ptlog_rec_kept kept;
};

/**
 * struct input_store - the private part of an input
 * @lock: for @image and what is loaded from it; decoders read code from their threads
 * @image: the recording kernel's memory, or NULL
 * @base: for the previous boot, the image that @image is a part of
 * @directory: as found in @image
 * @space: the kernel's page tables
 * @hold: the running kernel's hold file while it is open, or -1
 * @saved: a saved trace's file, or -1
 * @saved_choice: the failure that was selected when that file was written, or NULL
 * @has_code: the input is complete with its code, so streams can be decoded
 * @mappings: by address, after input_finish()
 * @nr_mappings: how many
 * @changes: &input.code.changes
 * @stale: &input.code.stale
 * @needs_vmlinux: the kernel's code and symbols have to come from its file
 * @traces_user: a stream may have user addresses
 * @files: the ELF files that were opened
 * @nr_files: how many
 * @vmlinux: the one among @files that was given as the kernel, or NULL
 * @elf_folders: where else to look for them
 * @debug_path: where elfutils looks for debug files; NULL for its usual places
 * @dwfl_callbacks: how it does
 * @sources: the state of input_source()
 * @missing_code: the first address for which the user could have given a file, or 0
 */
struct input_store {
	pthread_mutex_t lock;
	struct image *image;
	struct image *base;
	struct directory directory;
	struct address_space space;
	int hold;
	int saved;
	const struct failure *saved_choice;
	bool has_code;
	struct mapping *mappings;
	size_t nr_mappings;
	struct code_change *changes;
	struct stale_space *stale;
	bool needs_vmlinux;
	bool traces_user;
	struct elf_file **files;
	size_t nr_files;
	struct elf_file *vmlinux;
	struct elf_folder *elf_folders;
	char *debug_path;
	Dwfl_Callbacks dwfl_callbacks;
	struct sources *sources;
	u64 missing_code;
};

/* input.c. A note that is there already is not added again. */
void input_note(struct input *in, const char *code, const char *fmt, ...) __printf(3, 4);
/* Turn the latest failure into a note. */
void input_note_failure(struct input *in);
/* Make the uapi structures of @in safe to use, and number its failures. */
void input_adopt_kernel(struct input *in);
void stream_add_break(struct input_stream *stream, u64 offset, u64 size, enum gap_cause cause);
/* NULL if it is out of order, and so left out. */
struct task_switch *stream_add_switch(struct input_stream *stream, u64 tsc,
				      const struct ptlog_task *prev, const struct ptlog_task *next);
/* Whether its bytes and its switches can be read from the image at any time. */
bool stream_is_in_dump(const struct input_stream *stream);
/* If so, let go of them. */
void stream_unload(struct input_stream *stream);
void stream_free(struct input_stream *stream);

/* failure.c: give each failure its freezes and its number. */
void failures_gather(struct input *in);
/* Show @failure, as it was left; unlike input_select(), this reads nothing. */
void failure_enter(struct input *in, const struct failure *failure);
/* Enter each in turn, and then the one that was shown. */
void failures_visit(struct input *in, void (*visit)(struct input *, void *), void *ctx);
/* Enter the one that &input_spec.failure names. */
int failure_choose(struct input *in, const char *word);

/* copies.c: add a failure for each copy that the kernel has taken. */
void copies_read(struct input *in);
/* Of a running kernel: whether the copies that were read remain, and whether a new one is held. */
bool copies_are_intact(struct input *in);
bool copies_have_news(struct input *in);
/* Add the excerpts of @cpu from before the TSC @before. @room is as for a buffer. */
void excerpts_read(struct input *in, struct input_stream *stream, const struct ptlog_cpu *cpu,
		   u64 before, u64 *room);
void stream_add_excerpt(struct input_stream *stream, const struct ptlog_excerpt *excerpt);

/* open.c: keep the streams of the CPUs that @spec asks for. */
int select_cpus(struct input *in, const struct input_spec *spec);

/* code.c */
size_t code_read(void *ctx, u64 cr3, u64 addr, void *buf, size_t size);
/* The same, with no note of what is missing. */
size_t code_peek(struct input *in, u64 cr3, u64 addr, void *buf, size_t size);
/* There is no code at @addr: how far on there may be some. */
u64 code_hole(const struct input *in, u64 addr);
void code_map(struct input *in, const struct mapping *mapping);
struct code_change *code_add_change(struct input *in);
/* It is left out unless its root is above those so far. */
void code_add_stale_space(struct input *in, const struct stale_space *space);
/* Whether the code at @addr would be read through the page tables at @cr3. */
bool code_is_of_process(const struct input *in, u64 cr3, u64 addr);
void code_finish(struct input *in);

/* stale.c: find the address spaces whose code in the image is not what ran. */
void stale_spaces_find(struct input *in);
typedef void range_fn(void *ctx, u64 start, u64 size);
/* All that the kernel in the image can execute. */
void code_walk_ranges(struct input *in, range_fn *fn, void *ctx);

/* directory.c: set the store's image and directory. */
int directory_find(struct input *in, struct image *image, bool previous_boot);
/* Row @index, cut or padded to @size bytes. */
bool table_row(struct input *in, const struct ptlog_rec_table *table, size_t index, void *row,
	       size_t size);

/* memory.c: fill @in from an image, which it takes over. */
int memory_load(struct input *in, struct image *image, const struct input_spec *spec);
/* Say why a kernel has recorded nothing. */
int fail_no_trace(const struct input *in);

/* live.c */
struct image *live_open(struct input *in, const struct input_spec *spec);
/* Copy what a running kernel would change, and let its recorder go on. */
int live_copy_rings(struct input *in);
void live_copy_code(struct input *in);

/* ring.c: the bytes of the stream's buffer; and those with all that splice_older() adds. */
void ring_read(struct input *in, struct input_stream *stream);
void ring_load(struct input *in, struct input_stream *stream);
/* When the trace begins, from its first few pages; 0 if they do not tell. */
u64 ring_first_time(struct input *in, const struct input_stream *stream);
/* When the oldest stream of any failure begins, or 0. */
u64 input_first_time(struct input *in);

/* returns.c: read them after the excerpts, and sift them once the symbols are known. */
void returns_read(struct input *in, struct input_stream *stream, const struct ptlog_cpu *cpu);
void returns_sift(struct input *in, void *unused);
void stream_add_return(struct input_stream *stream, u64 addr);

/* splice.c */
void splice_older(struct input *in, struct input_stream *stream);

/* order.c: where a ring that was never stopped begins and ends. @valid includes @unsure. */
struct ring_order {
	u64 oldest;
	u64 valid;
	u64 unsure;
	bool wrapped;
};

void ring_order(struct ring_order *order, const u8 *ring, u64 size, u64 ctl);

/* tail.c: once the code is known. */
void tails_settle(struct input *in);

/* kallsyms.c, printk.c, tasks.c, journal.c: each notes what it cannot read. */
void kallsyms_load(struct input *in);
void printk_load(struct input *in);
void tasks_load(struct input *in);
void journal_load(struct input *in);

/* source.c */
void sources_free(struct sources *sources);

#endif
