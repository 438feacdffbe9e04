// SPDX-License-Identifier: GPL-2.0
/* The tables that outlast a ring: the copies taken at failures, and each CPU's excerpts. */
#include "lib/linux/read.h"

#define MAX_EXCERPT_BYTES	(64U << 20)

static size_t nr_rows(const struct input *in)
{
	return min_t(u32, in->directory->copies.count, MAX_COPIES);
}

static bool read_row(struct input *in, size_t index, struct ptlog_copy *copy)
{
	return table_row(in, &in->directory->copies, index, copy, sizeof(*copy));
}

void copies_read(struct input *in)
{
	struct ptlog_copy copy;

	for (size_t i = 0; i < nr_rows(in); i++) {
		if (!read_row(in, i, &copy)) {
			image_fail(in->image, "the record of an earlier failure");
			input_note_failure(in);
		} else if (copy.flags & PTLOG_COPY_F_VALID) {
			in->failures[in->nr_failures++].copy = copy;
		}
	}
}

static bool has_row(struct input *in, u32 sequence)
{
	struct ptlog_copy copy;

	for (size_t i = 0; i < nr_rows(in); i++) {
		if (read_row(in, i, &copy) && copy.flags & PTLOG_COPY_F_VALID &&
		    copy.sequence == sequence)
			return true;
	}
	return false;
}

bool copies_are_intact(struct input *in)
{
	const struct failure *failure;

	for_each_failure(failure, in) {
		if (failure_is_copy(failure) && failure_has_streams(in, failure) &&
		    !has_row(in, failure->copy.sequence))
			return false;
	}
	return true;
}

static bool was_held(const struct input *in, u32 sequence)
{
	const struct failure *failure;

	for_each_failure(failure, in) {
		if (failure_is_held(failure) && failure->copy.sequence == sequence)
			return true;
	}
	return false;
}

bool copies_have_news(struct input *in)
{
	struct ptlog_copy copy;

	for (size_t i = 0; i < nr_rows(in); i++) {
		if (read_row(in, i, &copy) && copy.flags & PTLOG_COPY_F_HELD &&
		    !was_held(in, copy.sequence))
			return true;
	}
	return false;
}

void excerpts_read(struct input *in, struct input_stream *stream, const struct ptlog_cpu *cpu,
		   u64 before, u64 *room)
{
	const struct ptlog_rec_table table = {
		.rows_phys = cpu->excerpts_phys,
		.count = cpu->excerpts_phys ? min_t(u32, cpu->nr_excerpts, MAX_EXCERPTS) : 0,
		.row_size = cpu->excerpt_size,
	};
	u64 allowed = MAX_EXCERPT_BYTES;
	struct ptlog_excerpt excerpt;

	for (size_t i = 0; i < table.count; i++) {
		if (!table_row(in, &table, i, &excerpt, sizeof(excerpt))) {
			image_fail(in->image, "the excerpts of a ring");
			input_note_failure(in);
			return;
		}
		if (!excerpt.kind || !excerpt.size || excerpt.tsc >= before)
			continue;
		if (excerpt.size > min(allowed, *room)) {
			input_note(in, "damaged", "the record of CPU %d has an impossible excerpt",
				   stream->pt.cpu);
			continue;
		}
		allowed -= excerpt.size;
		*room -= excerpt.size;
		stream_add_excerpt(stream, &excerpt);
	}
}
