/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's list of perf's AUX areas. */
#ifndef PTLOG_LINUX_AUX_H
#define PTLOG_LINUX_AUX_H

#include "lib/linux/read.h"

/**
 * struct aux_area - one of them
 * @row: the kernel's record
 * @head: what @row.head_phys leads to
 * @room: what @row.room_phys leads to
 * @taken: for the caller: it has a stream already
 */
struct aux_area {
	struct ptlog_aux row;
	u64 head;
	u64 room;
	bool taken;
};

/* @areas is to be freed. */
struct aux_list {
	struct aux_area *areas;
	size_t nr;
};

/* Add to an empty @list as many as can be read. */
void aux_list_read(struct aux_list *list, struct input *in);
/* The one that @buffer describes, or NULL. */
struct aux_area *aux_list_find(const struct aux_list *list, const struct ptlog_buffer *buffer);

/*
 * Fill in @buffer. False if the event never ran, or the end of its trace is unknown.
 * @cpus are the rows that a fatal freeze writes to.
 */
bool aux_area_describe(struct input *in, const struct ptlog_cpu *cpus, const struct aux_area *area,
		       struct ptlog_buffer *buffer);
/* Tell @stream, which is of @area, where trace was lost because the area was full. */
void aux_area_truncations(struct input *in, const struct aux_area *area,
			  struct input_stream *stream);
/* @area is NULL if perf's @buffer is not in the list. */
struct tsc_offsets aux_area_offsets(const struct input *in, const struct aux_area *area,
				    const struct ptlog_buffer *buffer);

#endif
