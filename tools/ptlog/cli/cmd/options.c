// SPDX-License-Identifier: GPL-2.0
#include <getopt.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cmd/options.h"
#include "lib/base/parse.h"
#include "lib/session/file_set.h"
#include "lib/session/spec.h"

#define MAX_OPTIONS	48
#define LONG_ONLY	256	/* getopt's code for the first option, if it has no letter */

static struct {
	struct strings streams;
	struct strings elves;
	const char *cpus;
	const char *failure;
	const char *model;
	const char *config;
	const char *colour;
	bool previous_boot;
	bool json;
	bool no_pager;
	bool help;
	struct arena arena;
} given;

static const struct command_option input_options[] = {
	{ 0, "cpu", OPTION_LIST, &given.cpus, "LIST", "only these CPUs, as in 0,2-3" },
	{ 0, "failure", OPTION_STRING, &given.failure, "N",
	  "the Nth failure, oldest first; or '" FAILURE_RINGS "' for the rings as they are" },
	{ 'e', "elf", OPTION_STRINGS, &given.elves, "ELF[:ADDRESS]",
	  "a vmlinux, module, folder of modules, or program and its load bias" },
	{ 0, "pt", OPTION_STRINGS, &given.streams, "FILE",
	  "read raw packets in place of INPUT; once for each CPU" },
	{ 0, "model", OPTION_STRING, &given.model, "FAMILY/MODEL",
	  "the CPU that made the raw packets, for its errata" },
	{ 0, "config", OPTION_LIST, &given.config, "TERM,...",
	  "their settings, as in mtc_period=3,tsc_art_ratio=100:2" },
	{ 0, "previous-boot", OPTION_FLAG, &given.previous_boot, NULL,
	  "read what the boot before left in early_pt_mem=" },
	{ }
};

static const struct command_option json_options[] = {
	{ 0, "json", OPTION_FLAG, &given.json, NULL, "print JSON" },
	{ }
};

static const struct command_option pager_options[] = {
	{ 0, "color", OPTION_WORD, &given.colour, "WHEN", "auto, always or never" },
	{ 0, "no-pager", OPTION_FLAG, &given.no_pager, NULL, "use no pager on a terminal" },
	{ }
};

static const struct command_option help_options[] = {
	{ 'h', "help", OPTION_FLAG, &given.help, NULL, "print this help" },
	{ }
};

struct option_list {
	const struct command_option *all[MAX_OPTIONS];
	int nr;
};

static void list_options(struct option_list *list, const struct command *command)
{
	const struct command_option *tables[] = {
		command->options,
		command->flags & CMD_INPUT ? input_options : NULL,
		command->flags & CMD_JSON ? json_options : NULL,
		command->flags & CMD_PAGER ? pager_options : NULL,
		help_options,
	};

	list->nr = 0;
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		for (const struct command_option *option = tables[i]; option && option->name;)
			list->all[list->nr++] = option++;
	}
}

static int code_of(const struct option_list *list, int index)
{
	return list->all[index]->letter ?: LONG_ONLY + index;
}

/* -1 if no option has that code. */
static int index_of(const struct option_list *list, int code)
{
	int index = list->nr - 1;

	while (index >= 0 && code_of(list, index) != code)
		index--;
	return index;
}

static int set_string(const struct command_option *option, const char *text, bool repeated)
{
	const char **value = option->value;

	if (repeated && strcmp(*value, text))
		return fail_usage("--%s takes one value, and is given both '%s' and '%s'",
				  option->name, *value, text);
	*value = text;
	return 0;
}

static const char *joined(const char *list, const char *more)
{
	char *both = arena_alloc(&given.arena, strlen(list) + strlen(more) + 2);

	stpcpy(stpcpy(stpcpy(both, list), *list && *more ? "," : ""), more);
	return both;
}

static int set_option(const struct command_option *option, char *text, bool repeated)
{
	const char **string = option->value;
	struct strings *strings = option->value;
	const char *wanted = NULL;
	u64 *number = option->value;

	switch (option->type) {
	case OPTION_FLAG:
		*(bool *)option->value = true;
		break;
	case OPTION_STRING:
		return set_string(option, text, repeated);
	case OPTION_WORD:
		*string = fold_name(text);
		break;
	case OPTION_LIST:
		*string = repeated ? joined(*string, text) : text;
		break;
	case OPTION_STRINGS:
		*array_add(strings->items, strings->nr) = text;
		break;
	case OPTION_NUMBER:
		wanted = parse_number(text, 0, number) ? NULL : "a number";
		break;
	case OPTION_COUNT:
		wanted = parse_number(text, 0, number) && *number ? NULL : "a number above 0";
		break;
	case OPTION_SIZE:
		wanted = parse_size(text, number) ? NULL : "a size such as 64K or 2M";
		break;
	case OPTION_DURATION:
		wanted = parse_duration(text, number) ? NULL : "a time such as 45us or 1.5ms";
		break;
	}
	return wanted ? fail_usage("--%s takes %s, not '%s'", option->name, wanted, text) : 0;
}

static int refuse_option(const struct command_option *option, const char *word)
{
	if (option)
		return fail_usage("--%s %s argument", option->name,
				  option->argument ? "needs an" : "takes no");
	if (optopt)
		return fail_usage("unknown option '-%c'", optopt);
	return fail_usage("unknown option '%s'", word);
}

/* Goes on after a mistake, since a later --json decides how that is reported. */
static int read_options(const struct command *command, int argc, char **argv)
{
	struct option longs[MAX_OPTIONS + 1] = { };
	char shorts[2 * MAX_OPTIONS + 2] = "", *end = shorts;
	bool seen[MAX_OPTIONS] = { };
	struct option_list list;
	int code, err = 0;

	list_options(&list, command);
	if (command->flags & CMD_PROGRAM)
		*end++ = '+';
	for (int i = 0; i < list.nr; i++) {
		const struct command_option *option = list.all[i];

		longs[i].name = option->name;
		longs[i].has_arg = option->type != OPTION_FLAG;
		longs[i].val = code_of(&list, i);
		if (option->letter)
			*end++ = option->letter;
		if (option->letter && longs[i].has_arg)
			*end++ = ':';
	}

	opterr = 0;
	while ((code = getopt_long(argc, argv, shorts, longs, NULL)) != -1) {
		int index = index_of(&list, code == '?' ? optopt : code);

		if (code == '?')
			err = refuse_option(index < 0 ? NULL : list.all[index], argv[optind - 1]);
		else if (set_option(list.all[index], optarg, seen[index]))
			err = -1;
		else
			seen[index] = true;
	}
	return err;
}

static int set_input(struct input_spec *spec)
{
	spec->streams = given.streams;
	spec->previous_boot = given.previous_boot;
	spec->cpus = given.cpus;
	spec->failure = given.failure;
	for (size_t i = 0; i < given.elves.nr; i++) {
		if (spec_add_elf(spec, (char *)given.elves.items[i]))
			return -1;
	}
	return spec_set_config(spec, given.model, given.config) ?: spec_check(spec);
}

/* A pipe may be a script's, or never end, so only "-" reads one. */
static bool is_input_redirected(void)
{
	struct stat st;

	return !fstat(STDIN_FILENO, &st) && S_ISREG(st.st_mode) &&
	       !lseek(STDIN_FILENO, 0, SEEK_CUR) && file_holds_input("-");
}

void take_input(struct args *args, int nr)
{
	struct input_spec *spec = &args->input;

	if (nr)
		spec->path = args->operands[0];
	else if (!spec->streams.nr && is_input_redirected())
		spec->path = "-";
	for (int i = 1; i < nr; i++)
		*array_add(spec->parts.items, spec->parts.nr) = args->operands[i];
	args->operands += nr;
	args->nr_operands -= nr;
}

static int take_operands(struct args *args, unsigned int flags)
{
	if (flags & (CMD_OPERANDS | CMD_PROGRAM))
		return 0;
	if (flags & CMD_INPUT)
		take_input(args, args->nr_operands);
	return args->nr_operands ? fail_usage("unexpected argument '%s'", args->operands[0]) : 0;
}

int options_parse(struct invocation *call, int argc, char **argv)
{
	int err = read_options(call->command, argc, argv);
	struct args *args = &call->args;

	args->json = given.json;
	args->operands = argv + optind;
	args->nr_operands = argc - optind;
	call->help = given.help;
	call->no_pager = given.no_pager;
	call->colour = given.colour ?: "auto";
	if (err || call->help)
		return err;

	if (strcmp(call->colour, "auto") && strcmp(call->colour, "always") &&
	    strcmp(call->colour, "never"))
		return fail_usage("--color takes auto, always or never, not '%s'", call->colour);
	return set_input(&args->input) ?: take_operands(args, call->command->flags);
}

void options_free(struct invocation *call)
{
	free(call->args.input.parts.items);
	free(call->args.input.elves);
	arena_free(&given.arena);
}

static void print_option(struct out *out, const struct command_option *option)
{
	char *form = xasprintf("--%s %s", option->name, option->argument ?: "");

	if (option->letter)
		out_printf(out, "  -%c, ", option->letter);
	else
		out_spaces(out, 6);
	out_printf(out, "%-22s %s\n", form, option->help);
	free(form);
}

void options_help(const struct invocation *call, struct out *out)
{
	const struct command *command = call->command;
	const char *usage = command->usage ?: command->flags & CMD_INPUT ? "[INPUT]" : NULL;
	struct option_list list;

	out_printf(out, "usage: %s [OPTION]...%s%s\n\n%s: %s\n\n", call->title, usage ? " " : "",
		   usage ?: "", call->title, command->summary);
	if (command->description) {
		out_str(out, command->description);
		out_str(out, out->pos[-1] == '\n' ? "\n" : "\n\n");
	}
	if (command->flags & CMD_INPUT)
		out_str(out, INPUT_HELP);

	list_options(&list, command);
	for (int i = 0; i < list.nr; i++)
		print_option(out, list.all[i]);
	out_printf(out, "\nexample: %s\n", command->example);
}
