// SPDX-License-Identifier: GPL-2.0
#include "cli/listing/operands.h"

#define ITEM_TEXT_MAX	64

static inline char *put_number(char *to, u64 value)
{
	*to++ = '0';
	*to++ = 'x';
	return put_hex(to, value, 1);
}

static inline char *put_name(char *to, const struct log_item *item)
{
	if (item->reg == ITEM_MEMORY)
		return put_number(to, item->address);
	for (const char *name = x86_part_name(item->reg, item->size); *name;)
		*to++ = *name++;
	return to;
}

static inline char *put_item(char *to, const struct log_item *item)
{
	if (item->reg != ITEM_MEMORY) {
		to = put_name(to, item);
	} else {
		*to++ = '[';
		if (item->address_certainty != VALUE_PROVEN)
			*to++ = certainty_mark(item->address_certainty);
		to = put_name(to, item);
		*to++ = ']';
	}
	if (!item->certainty)
		return to;
	*to++ = certainty_mark(item->certainty);
	return put_number(to, item->value);
}

void describe_operands(struct out *out, u64 column, const struct log_item *items, size_t nr)
{
	char *to;

	if (!nr)
		return;
	out_spaces(out, column > out_offset(out) ? column - out_offset(out) : 1);
	to = out_reserve(out, nr * ITEM_TEXT_MAX);
	for (size_t i = 0; i < nr; i++) {
		if (items[i].is_written && (!i || !items[i - 1].is_written))
			to = mempcpy(to, " ->", 3);
		*to++ = ' ';
		to = put_item(to, &items[i]);
	}
	out->pos = to;
}

static void json_values(struct json *json, const char *key, const struct log_item *items,
			size_t nr, bool written)
{
	char name[ITEM_TEXT_MAX];

	json_object(json, key);
	for (const struct log_item *item = items; item < items + nr; item++) {
		if (item->is_written != written || !item->certainty)
			continue;
		*put_name(name, item) = '\0';
		json_object(json, name);
		json_hex(json, "value", item->value);
		json_string(json, "certainty", certainty_name(item->certainty));
		if (item->reg == ITEM_MEMORY)
			json_uint(json, "size", item->size);
		json_end(json);
	}
	json_end(json);
}

void json_operands(struct json *json, const struct log_item *items, size_t nr)
{
	json_values(json, "reads", items, nr, false);
	json_values(json, "writes", items, nr, true);
	json_array(json, "accesses");
	for (const struct log_item *item = items; item < items + nr; item++) {
		if (item->reg != ITEM_MEMORY)
			continue;
		json_object(json, NULL);
		json_string(json, "access", item->is_written ? "write" : "read");
		json_hex(json, "address", item->address);
		json_uint(json, "size", item->size);
		json_string(json, "certainty", certainty_name(item->address_certainty));
		json_end(json);
	}
	json_end(json);
}
