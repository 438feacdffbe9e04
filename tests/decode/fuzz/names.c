// SPDX-License-Identifier: GPL-2.0
/* Asks for the types and the names of all that the kernel of harness/heap.py has. */
#include "fuzz.h"
#include "lib/linux/data_names.h"
#include "lib/session/session.h"

#define DIRECT	0xffff888000000000ULL
#define STACK	0xffffc90000010000ULL

/* Nothing that comes from the dump may be able to drive a terminal. */
static void check_text(const char *text)
{
	for (; *text; text++) {
		if ((u8)*text < ' ')
			abort();
	}
}

static void explore(const struct type *type, unsigned int depth)
{
	struct prototype prototype;
	char text[TYPE_TEXT_MAX];
	struct member member;

	if (!type || depth > 2)
		return;
	check_text(type_text(type_pointer_to(type), text));
	explore(type_pointee(type), depth + 1);
	type_prototype(type, &prototype);
	explore(prototype.returns, depth + 1);
	for (unsigned int i = 0; i < prototype.nr; i++)
		explore(prototype.parameters[i].type, depth + 1);
	for (u64 offset = 0; offset < (depth ? 16 : 80); offset += 4) {
		if (!type_member_at(type, offset, offset % 12, &member))
			continue;
		check_text(member.text + member.path);
		explore(member.type, depth + 2);
	}
}

static void name(struct input *in, u64 value)
{
	char text[DATA_TEXT_MAX];
	struct data_name found;

	data_name_of(in, value, USED_AS_POINTER, 0, &found);
	check_text(data_name_text(&found, text));
	explore(data_name_type(in, &found), 1);
}

void examine(const u8 *data, size_t size)
{
	static const char * const structs[] = { "page", "task_struct", "request" };
	struct input *in = input_open(&(struct input_spec){ .path = as_file(data, size) });
	struct data_name found;

	if (!in)
		return;
	for (size_t i = 0; i < in->program.symbols.nr; i++) {
		const struct symbol *symbol = &in->program.symbols.all[i];

		explore(type_of_function(&in->program, symbol), 0);
		explore(type_named(&in->program, symbol->module, structs[i % ARRAY_SIZE(structs)]),
			0);
		name(in, symbol->addr);
	}
	for (u64 offset = 0; offset < 8 * PAGE_BYTES; offset += 0x140)
		name(in, DIRECT + offset);
	name(in, STACK);
	if (!data_find(in, "counter", 0, &found))
		name(in, found.base);
	input_close(in);
}
