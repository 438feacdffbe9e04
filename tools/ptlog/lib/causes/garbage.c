// SPDX-License-Identifier: GPL-2.0
/* What kind of value a load has found where it looked for a pointer. */
#include "lib/causes/inquiry.h"
#include "lib/linux/data.h"

/* Terabytes lie between the map of all memory and the next region. */
#define MAP_REACH	(1ULL << 40)

bool is_list_poison(struct inquiry *inquiry, const struct read *read)
{
	struct data_name name;

	return read->value.known == ALL_BITS &&
	       data_name_of(inquiry->in, read->value.value, USED_AS_POINTER, 0, &name) &&
	       name.kind == DATA_POISON && strstr(name.name, "LIST_");
}

bool is_stored_as_constant(struct inquiry *inquiry, const struct read *read)
{
	return (inquiry->is_pointer && read->value.known == ALL_BITS && !read->value.value) ||
	       is_list_poison(inquiry, read);
}

bool can_be_pointer(const struct input *in, u64 value)
{
	return is_kernel_pointer(value) && data_is_canonical(in, value);
}

/* Whether @pointer is in the range of the map of all memory, where there is none. */
static bool is_beyond_memory(struct inquiry *inquiry, u64 pointer)
{
	u64 start = direct_map(inquiry->in);

	return start && max(start, pointer) - min(start, pointer) < MAP_REACH &&
	       can_be_pointer(inquiry->in, pointer) && data_is_unmapped(inquiry->in, pointer);
}

bool leads_nowhere(struct inquiry *inquiry, const struct read *read)
{
	return is_garbage(inquiry, read) ||
	       (inquiry->is_pointer && read->value.known == ALL_BITS &&
		can_be_pointer(inquiry->in, read->value.value) && read->value.value < KERNEL_MAP &&
		data_is_unmapped(inquiry->in, read->value.value));
}

bool is_garbage(struct inquiry *inquiry, const struct read *read)
{
	struct data_name name;

	if (read->value.known == ALL_BITS && read->value.value &&
	    read->value.value == inquiry->stray)
		return true;
	if (inquiry->is_pointer && read->value.known == ALL_BITS &&
	    is_beyond_memory(inquiry, read->value.value))
		return true;
	/* All ones are an error too, but code seldom keeps that one, and a fill often has it. */
	return inquiry->is_pointer && read->size == sizeof(u64) && read->value.known == ALL_BITS &&
	       read->value.value && !can_be_pointer(inquiry->in, read->value.value) &&
	       (read->value.value == ALL_BITS ||
		!data_name_of(inquiry->in, read->value.value, USED_AS_POINTER, 0, &name) ||
		name.kind == DATA_USER || name.kind == DATA_NULL);
}
