// SPDX-License-Identifier: GPL-2.0
/* Reading the kernel's own variables, strings and lists. */
#include "lib/linux/data.h"
#include "lib/linux/kernel_data.h"

#define MAX_EXPORTS	(1U << 20)
#define NAME_MAX_LEN	512

/* The kernel's struct kernel_symbol. Each offset counts from the member that holds it. */
struct export {
	s32 value;
	s32 name;
	s32 name_space;
};

struct kernel_data *kernel_data(struct input *in)
{
	if (!in->kernel_data)
		in->kernel_data = arena_alloc(&in->arena, sizeof(*in->kernel_data));
	return in->kernel_data;
}

u64 kernel_symbol(struct input *in, const char *name)
{
	const struct symbol *symbol = NULL;

	do {
		symbol = symbols_named(&in->program.symbols, name, symbol);
	} while (symbol && symbol->module);
	return symbol ? symbol->addr : 0;
}

/* The table is sorted by name. */
u64 kernel_export(struct input *in, const char *name)
{
	u64 table = kernel_symbol(in, name), low = 0, high;
	struct export export;
	char text[NAME_MAX_LEN];

	if (table)
		return table;
	table = kernel_symbol(in, "__start___ksymtab");
	high = (kernel_symbol(in, "__stop___ksymtab") - table) / sizeof(export);
	while (low < high && high <= MAX_EXPORTS) {
		u64 middle = (low + high) / 2, at = table + middle * sizeof(export);

		if (!data_read(in, at, &export, sizeof(export)) ||
		    !kernel_string(in, at + offsetof(struct export, name) + export.name, text,
				   sizeof(text)))
			break;
		if (!strcmp(text, name))
			return at + export.value;
		if (strcmp(text, name) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return 0;
}

bool kernel_offsets(struct input *in, const struct wanted_member *wanted, size_t nr)
{
	for (; nr; nr--, wanted++) {
		if (!type_member_named(type_named(&in->program, NULL, wanted->type), wanted->path,
				       wanted->offset))
			return false;
	}
	return true;
}

u64 kernel_word(struct input *in, u64 addr)
{
	u64 word;

	return data_read(in, addr, &word, sizeof(word)) ? word : 0;
}

/* It reads no more than the string, since a saved trace may keep what is read. */
bool kernel_string(struct input *in, u64 addr, char *text, size_t size)
{
	for (size_t i = 0; i < size && data_read(in, addr + i, &text[i], 1); i++) {
		if (text[i] < ' ' || text[i] > '~')
			return i && !text[i];
	}
	return false;
}

/* @link is the offset of the pointer to follow. Returns the last good node, or 0 when done. */
static u64 walk_one_way(struct input *in, u64 head, u64 link, u64 stop, size_t *left,
			list_visitor *visit, void *ctx)
{
	for (u64 node = head; *left; --*left) {
		u64 next = kernel_word(in, node + link);

		if (next == head || next == stop)
			break;
		if (kernel_word(in, next + (link ^ sizeof(u64))) != node)
			return node;
		if (!visit(in, next, ctx))
			break;
		node = next;
	}
	return 0;
}

void kernel_list_walk(struct input *in, u64 head, size_t max, list_visitor *visit, void *ctx)
{
	u64 stop = head ? walk_one_way(in, head, 0, head, &max, visit, ctx) : 0;

	if (stop)
		walk_one_way(in, head, sizeof(u64), stop, &max, visit, ctx);
}
