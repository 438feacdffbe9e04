// SPDX-License-Identifier: GPL-2.0
/* Reads a file of the plugin, and finds in it the fault and the kernel entry that it struck. */
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>
#include "judge.h"

#define VECTOR_NMI	2
#define EXCEPTIONS	32

static const uint64_t *apply(uint64_t *registers, unsigned int changed, const uint64_t *words)
{
	for (; changed; changed &= changed - 1)
		registers[__builtin_ctz(changed)] = *words++;
	return words;
}

/* Moves @state on to @record, which must be the next, and returns where that ends. */
const void *truth_step(struct state *state, const struct value_record *record)
{
	const uint64_t *words = (const uint64_t *)(record + 1);

	state->record = record;
	words = apply(state->after, record->before, words);
	memcpy(state->before, state->after, sizeof(state->before));
	state->accesses = (const struct value_access *)apply(state->after, record->after, words);
	return state->accesses + record->accesses;
}

static char *unpack(const char *path, size_t *size)
{
	FILE *file = fopen(path, "r");
	char *packed, *data;
	long length;

	if (!file || fseek(file, 0, SEEK_END))
		err(1, "%s", path);
	length = ftell(file);
	rewind(file);
	packed = malloc(length);
	if (!packed || fread(packed, length, 1, file) != 1)
		err(1, "%s", path);
	fclose(file);

	*size = ZSTD_getFrameContentSize(packed, length);
	data = malloc(*size);
	if (!data || ZSTD_decompress(data, *size, packed, length) != *size)
		errx(1, "%s does not decompress", path);
	free(packed);
	return data;
}

struct truth truth_read(const char *path)
{
	struct truth truth = {};
	struct state state = {};
	size_t size;
	const void *at = unpack(path, &size), *end = at + size;

	while (at < end) {
		at = truth_step(&state, at);
		truth.insns = grow(truth.insns, truth.count, sizeof(*truth.insns));
		truth.insns[truth.count++] =
			(struct retired){ state.record, state.before[RSP], state.after[RSP] };
	}
	return truth;
}

/* Whether instruction @i ends the handler of an event. Linux also uses IRET to serialize. */
static bool ends_event(const struct truth *truth, size_t i)
{
	const struct value_record *record = truth->insns[i].record;

	return record->length == 2 && !memcmp(record->code, "\x48\xcf", 2) &&
	       (i + 1 == truth->count ||
		truth->insns[i + 1].record->address != record->address + record->length);
}

/* The "mov rsp, [rsi + offset]" of __switch_to_asm. */
static bool switches_task(const struct value_record *record)
{
	return !memcmp(record->code, "\x48\x8b\xa6", 3);
}

/*
 * The first instruction of the handler in which the recording ends, if that is an
 * exception's. The other CPUs end in an NMI.
 */
size_t truth_find_fault(const struct truth *truth)
{
	int depth = 0;

	for (size_t i = truth->count; i--;) {
		const struct value_record *record = truth->insns[i].record;

		depth += ends_event(truth, i) - record->events;
		if (depth < 0)
			return record->vector < EXCEPTIONS && record->vector != VECTOR_NMI ?
			       i : NOWHERE;
		if (record->from_user)
			break;
	}
	return NOWHERE;
}

/* Where the task that instruction @i switches to was last switched out on this CPU. */
static size_t find_switch_out(const struct truth *truth, size_t i)
{
	uint64_t rsp = truth->insns[i].rsp_after;

	while (i--) {
		if (switches_task(truth->insns[i].record) && truth->insns[i].rsp_before == rsp)
			return i;
	}
	return NOWHERE;
}

/*
 * Marks up to @limit instructions before @fault, back to the system call, interrupt or
 * exception that was running. Events within it count, and other tasks do not.
 */
bool *truth_mark_entry(const struct truth *truth, size_t fault, size_t limit)
{
	bool *marks = calloc(truth->count, sizeof(*marks));
	int depth = 0;

	if (!marks)
		err(1, "marks");
	for (size_t i = fault; i != NOWHERE && i-- && limit--;) {
		if (switches_task(truth->insns[i].record))
			i = find_switch_out(truth, i);
		if (i == NOWHERE)
			break;
		marks[i] = true;
		depth += ends_event(truth, i) - truth->insns[i].record->events;
		if (depth < 0 || truth->insns[i].record->from_user)
			break;
	}
	return marks;
}
