/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An index of the trace, which is made from its end backwards and recovers no values. It tells
 * which blocks of code ran and where, so that values need only be recovered around a few.
 */
#ifndef PTLOG_VALUES_SURVEY_H
#define PTLOG_VALUES_SURVEY_H

#include "lib/values/past.h"
#include "lib/values/values.h"

/* About the most instructions that lie between the call of a helper and what it is called for. */
#define HELPER_INSNS	512
/* In instructions: how far a probe goes on after its target, and how far before at least. */
#define PROBE_AFTER	1024
#define PROBE_BEFORE	6144

/**
 * struct surveyed_block - instructions that ran in a row
 * @first: the first of them
 * @last: the last
 * @insns: how many they were, at most
 * @notes: how many notes those take
 * @note_kind: the &enum note_kind of the notes
 * @module: whose code it is; NULL for vmlinux
 * @count: how often it ran
 * @runs: the newest runs that lie well apart, each by its last instruction; newest first
 * @nr_runs: the number of elements in @runs
 */
struct surveyed_block {
	struct insn *first;
	const struct insn *last;
	u32 insns;
	u8 notes;
	u8 note_kind;
	u8 nr_runs;
	const struct module *module;
	u64 count;
	struct position *runs;
};

enum note_kind { NOTE_OTHER, NOTE_ALLOCATION, NOTE_FREE };

/**
 * struct slab_event - the note of an allocation or a free
 * @object: what it was of
 * @at: the last instruction of its block
 * @is_free: else it is an allocation
 * @follows_module: code of a module ran just before it
 * @is_near_module: or early enough for a long helper, such as that which frees an sk_buff
 */
struct slab_event {
	u64 object;
	struct position at;
	bool is_free;
	bool follows_module;
	bool is_near_module;
};

/**
 * struct surveyed_lane - how far a stream has been read
 * @marks: one for the end of each chunk, newest first; the last is where the reading stands
 * @nr_marks: the number of elements in @marks
 * @notes_tsc: from this time on, all its notes are known; UINT64_MAX if none is
 * @has_lost_notes: @notes_tsc is final
 * @is_done: it will be read no further
 */
struct surveyed_lane {
	struct lane_mark *marks;
	size_t nr_marks;
	u64 notes_tsc;
	bool has_lost_notes;
	bool is_done;
};

/**
 * struct survey - the index
 * @values: the analysis, from values_new_seeking(). A survey leaves it at no particular place.
 * @limit: how many bytes of each stream are read, at most
 * @lanes: one for each stream
 * @blocks: by the &insn.number of their first instruction; NULL where none begins
 * @nr_blocks: the number of elements in @blocks
 * @events: after survey_all(), by object and then newest first
 * @nr_events: the number of elements in @events
 * @is_whole: survey_all() has been called
 * @is_cut: @limit has kept it from reading some
 * @past: for the probes; its user fills it
 * @sleeps: likewise
 * @arena: the blocks
 */
struct survey {
	struct values *values;
	u64 limit;
	struct surveyed_lane *lanes;
	struct surveyed_block **blocks;
	size_t nr_blocks;
	struct slab_event *events;
	size_t nr_events;
	bool is_whole;
	bool is_cut;
	struct past past;
	struct sleeps sleeps;
	struct arena arena;
};

/* It will read at most about @bytes of trace in all. */
void survey_init(struct survey *survey, struct values *values, u64 bytes);
void survey_release(struct survey *survey);

/* Read all streams. */
void survey_all(struct survey *survey);
/*
 * The mark at the end of the chunk that has @at, or with @back that of a chunk so many before it.
 * It reads as far as it must.
 */
struct lane_mark survey_mark(struct survey *survey, const struct position *at, size_t back);
/* Solve a window around @at. False if there is none. */
bool survey_probe(struct survey *survey, const struct position *at);
/* The same, which returns the step of that instruction; or NULL. */
const struct step *survey_step(struct survey *survey, const struct position *at);
/* The last run of the instruction at @ip in that window, up to @at; or NULL. */
const struct step *survey_step_of(struct survey *survey, const struct position *at, u64 ip);

/* The events of the slab object at @object, newest first. Returns how many there are. */
size_t survey_events(struct survey *survey, u64 object, const struct slab_event **events);
/* The last object at or before @address that has any, or 0. */
u64 survey_object_before(struct survey *survey, u64 address);
/* How often the instruction at @ip has run, about. */
u64 survey_count(struct survey *survey, u64 ip);
/* When it last ran before @tsc, as far as the runs that are kept tell; else 0. */
u64 survey_last_run(struct survey *survey, u64 ip, u64 tsc);
/* How many direct calls and jumps that have run lead to @target. */
size_t survey_sites(struct survey *survey, u64 target);
/* From which time on it has the instructions, or the notes, of every stream. */
u64 survey_since(struct survey *survey);
u64 survey_notes_since(struct survey *survey);

#endif
