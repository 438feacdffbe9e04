// SPDX-License-Identifier: GPL-2.0
/*
 * names [-n] [-e FILE]... [INPUT]
 *
 * Answers each line of standard input with one line, which is "-" for what is not known.
 * With -n, BTF is not used. Without INPUT, it reads the running kernel.
 *
 *	pointer VALUE, number VALUE	the kind and the name of the value
 *	slab ADDRESS			the object's base and size
 *	find WHAT CPU			the variable's address and size, or the error
 *	type ADDRESS			the type of the variable
 *	function NAME			its prototype
 *	member MODULE TYPE OFFSET SIZE	the member, and its type
 *	offset MODULE TYPE PATH		the member's offset and size
 */
#include <stdio.h>
#include <unistd.h>

#include "cli/output/message.h"
#include "lib/linux/data_names.h"
#include "lib/session/session.h"
#include "scoped.h"

#define MAX_WORDS	5

static const char * const kinds[] = {
	[DATA_NULL]		= "null",
	[DATA_ERROR]		= "error",
	[DATA_ERROR_POINTER]	= "error_pointer",
	[DATA_POISON]		= "poison",
	[DATA_USER]		= "user",
	[DATA_CODE]		= "code",
	[DATA_VARIABLE]		= "variable",
	[DATA_PER_CPU]		= "per_cpu",
	[DATA_SLAB]		= "slab",
	[DATA_TASK]		= "task",
	[DATA_TASK_STACK]	= "task_stack",
	[DATA_IRQ_STACK]	= "irq_stack",
};

static u64 number(const char *word)
{
	return strtoull(word, NULL, 0);
}

static const struct type *named(struct input *in, const char *module, const char *name)
{
	const struct symbols *table = &in->program.symbols;

	for (size_t i = 0; i < table->nr_modules; i++) {
		if (!strcmp(table->modules[i]->name, module))
			return type_named(&in->program, table->modules[i], name);
	}
	return type_named(&in->program, NULL, name);
}

static bool put_type(const struct type *type)
{
	char text[TYPE_TEXT_MAX];

	if (type)
		printf("%s", type_text(type, text));
	if (type_kind(type) == TYPE_INTEGER)
		printf(":%c%" PRIu64, type_is_signed(type) ? 's' : 'u', 8 * type_size(type));
	return type;
}

static bool put_prototype(const struct type *function)
{
	struct prototype prototype;

	if (!type_prototype(function, &prototype))
		return false;
	put_type(prototype.returns);
	for (unsigned int i = 0; i < prototype.nr; i++) {
		printf("; %s ", prototype.parameters[i].name);
		put_type(prototype.parameters[i].type);
	}
	printf("%s", prototype.variadic ? "; ..." : "");
	return true;
}

static bool answer_of_type(struct input *in, char **words)
{
	const struct type *type;
	struct member member;
	u64 offset;

	if (!strcmp(words[0], "function"))
		return put_prototype(type_of_function(&in->program,
			symbols_named(&in->program.symbols, words[1], NULL)));
	type = named(in, words[1], words[2]);
	if (!strcmp(words[0], "offset")) {
		type = type_member_named(type, words[3], &offset);
		return type && printf("%" PRIu64 " %" PRIu64, offset, type_size(type));
	}
	if (!type_member_at(type, number(words[3]), number(words[4]), &member))
		return false;
	printf("%s%s", member.text, member.type ? " is " : "");
	put_type(member.type);
	return true;
}

static bool answer(struct input *in, char **words)
{
	u64 value = number(words[1]);
	char text[DATA_TEXT_MAX];
	struct data_name name;

	if (!strcmp(words[0], "pointer") || !strcmp(words[0], "number"))
		return data_name_of(in, value, *words[0] == 'p' ? USED_AS_POINTER : USED_AS_NUMBER,
				    0, &name) &&
		       printf("%s: %s", kinds[name.kind], data_name_text(&name, text));
	if (!strcmp(words[0], "slab"))
		return data_name_of(in, value, USED_AS_POINTER, 0, &name) &&
		       name.kind == DATA_SLAB && (u64)name.offset < name.size &&
		       printf("%#" PRIx64 " %" PRIu64, name.base, name.size);
	if (!strcmp(words[0], "type"))
		return data_name_of(in, value, USED_AS_POINTER, 0, &name) &&
		       put_type(data_name_type(in, &name));
	if (strcmp(words[0], "find"))
		return answer_of_type(in, words);
	if (data_find(in, words[1], number(words[2]), &name))
		return printf("%s: %s", error_last()->code, error_last()->message);
	return printf("%#" PRIx64 " %" PRIu64, name.base, name.size);
}

static int run_test(int argc, char **argv)
{
	struct input_spec spec = { };
	bool use_btf = true;
	struct input *in;
	char line[256];
	int option;

	while ((option = getopt(argc, argv, "e:n")) > 0) {
		if (option == 'e')
			array_add(spec.elves, spec.nr_elves)->path = optarg;
		else
			use_btf = false;
	}
	spec.path = argv[optind];
	in = input_open(&spec);
	if (!in)
		return error_print();
	if (!use_btf)
		in->program.read_btf = NULL;
	while (fgets(line, sizeof(line), stdin)) {
		char *words[MAX_WORDS];

		for (int i = 0; i < MAX_WORDS; i++)
			words[i] = strtok(i ? NULL : line, "\n ") ?: "";
		puts(answer(in, words) ? "" : "-");
	}
	input_close(in);
	free(spec.elves);
	return 0;
}

int main(int argc, char **argv)
{
	return run_in_scope(run_test, argc, argv);
}
