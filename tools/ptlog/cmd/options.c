// SPDX-License-Identifier: GPL-2.0
#include <getopt.h>
#include <unistd.h>

#include "cmd/options.h"
#include "util/parse.h"

#define MAX_OPTIONS	48
#define LONG_ONLY	256	/* getopt's code for the first option, if it has no letter */

/* Branches and time stamps, in user and kernel mode. */
#define ORDINARY_CTL	(PT_CTL_BRANCH | PT_CTL_TSC | 0xc)

static struct {
	struct strings streams;
	struct strings elves;
	struct strings cpus;
	const char *model;
	const char *config;
	const char *colour;
	bool previous_boot;
	bool json;
	bool no_pager;
	bool help;
} given;

static const struct command_option input_options[] = {
	{ 0, "cpu", OPTION_STRINGS, &given.cpus, "LIST", "only these CPUs, as in 0,2-3" },
	{ 'e', "elf", OPTION_STRINGS, &given.elves, "ELF[:ADDRESS]",
	  "a vmlinux, module, folder of modules, or program and its load bias" },
	{ 0, "pt", OPTION_STRINGS, &given.streams, "FILE",
	  "read raw packets in place of INPUT; once for each CPU" },
	{ 0, "model", OPTION_STRING, &given.model, "FAMILY/MODEL",
	  "the CPU that made them, for its errata" },
	{ 0, "config", OPTION_STRING, &given.config, "TERM,...",
	  "how they were made, as in mtc_period=3,tsc_art_ratio=100:2" },
	{ 0, "previous-boot", OPTION_FLAG, &given.previous_boot, NULL,
	  "read what the boot before left in early_pt_mem=" },
	{ }
};

static const struct command_option json_options[] = {
	{ 0, "json", OPTION_FLAG, &given.json, NULL, "print JSON" },
	{ }
};

static const struct command_option pager_options[] = {
	{ 0, "color", OPTION_STRING, &given.colour, "WHEN", "auto, always or never" },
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

static const struct command_option *option_of(const struct option_list *list, int code)
{
	for (int i = 0; i < list->nr; i++) {
		if (code_of(list, i) == code)
			return list->all[i];
	}
	return NULL;
}

static int set_option(const struct command_option *option, const char *text)
{
	struct strings *strings = option->value;
	const char *wanted = NULL;
	u64 *number = option->value;

	switch (option->type) {
	case OPTION_FLAG:
		*(bool *)option->value = true;
		break;
	case OPTION_STRING:
		*(const char **)option->value = text;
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
		if (code == '?')
			err = refuse_option(option_of(&list, optopt), argv[optind - 1]);
		else if (set_option(option_of(&list, code), optarg))
			err = -1;
	}
	return err;
}

/* A file whose own name has a colon wins over the ELF:ADDRESS reading. */
static int add_elf(struct input_spec *spec, const char *word)
{
	struct elf_spec *elf = array_add(spec->elves, spec->nr_elves);
	char *colon = strrchr(word, ':');

	elf->path = word;
	if (!colon || !access(word, F_OK))
		return 0;
	if (!parse_number(colon + 1, 16, &elf->bias))
		return fail_usage("-e takes a hexadecimal address after ':', not '%s'", colon + 1);
	*colon = '\0';
	return 0;
}

/* A stepping may follow, as other decoders take one. No erratum here depends on it. */
static int set_model(struct pt_config *config, const char *text)
{
	char *copy = xstrdup(text), *rest = copy;
	u64 part[3] = { };
	bool good = true;
	size_t nr = 0;

	while (rest && good)
		good = nr < ARRAY_SIZE(part) && parse_number(strsep(&rest, "/"), 0, &part[nr++]);
	free(copy);
	if (!good || nr < 2 || !part[0] || part[0] > 0xff || part[1] > 0xff)
		return fail_usage("--model takes FAMILY/MODEL, as in 6/94, not '%s'", text);
	config->family = part[0];
	config->model = part[1];
	return 0;
}

static bool set_ratio(struct pt_config *config, char *text)
{
	u64 numerator, denominator;

	if (!parse_number(strsep(&text, ":"), 10, &numerator) || !text ||
	    !parse_number(text, 10, &denominator) || (numerator | denominator) > UINT32_MAX)
		return false;
	config->tsc_ctc_num = numerator;
	config->tsc_ctc_den = denominator;
	return true;
}

static bool set_range(struct pt_config *config, unsigned int index, char *text)
{
	u64 *range = config->ranges[index];

	config->ctl = (config->ctl ?: ORDINARY_CTL) | (u64)PT_ADDR_FILTER << (32 + 4 * index);
	return parse_number(strsep(&text, "-"), 16, &range[0]) && text &&
	       parse_number(text, 16, &range[1]) && range[0] <= range[1];
}

/* The names are those of perf's terms and of the intel_pt PMU's files. */
static bool set_term(struct input_spec *spec, char *term)
{
	struct pt_config *config = &spec->config;
	const char *name = strsep(&term, "=");
	u64 value = 1;

	if (!strcmp(name, "tsc_art_ratio"))
		return term && set_ratio(config, term);
	if (strlen(name) == 5 && !strncmp(name, "addr", 4) && name[4] >= '0' &&
	    name[4] < '0' + PT_RANGES)
		return term && set_range(config, name[4] - '0', term);
	if (term && !parse_number(term, 0, &value))
		return false;

	if (!strcmp(name, "ctl") && term)
		config->ctl = value;
	else if (!strcmp(name, "notnt") && value == 1)
		config->ctl = (config->ctl ?: ORDINARY_CTL) | PT_CTL_NO_TNT;
	else if (!strcmp(name, "mtc_period") && term && value < 16)
		config->ctl = (config->ctl ?: ORDINARY_CTL) | PT_CTL_MTC | value << 14;
	else if (!strcmp(name, "max_nonturbo_ratio") && term && value <= UINT8_MAX)
		config->nonturbo_ratio = value;
	else if (!strcmp(name, "tsc_khz") && term && value <= UINT32_MAX)
		spec->tsc_khz = value;
	else
		return false;
	return true;
}

static int set_config(struct input_spec *spec, const char *text)
{
	static const char terms[] =
		"notnt, mtc_period=N, tsc_art_ratio=N:N, max_nonturbo_ratio=N, tsc_khz=N, addr0=FIRST-LAST and ctl=N";
	char *copy = xstrdup(text), *rest = copy;
	bool good = true;

	while (rest && good)
		good = set_term(spec, strsep(&rest, ","));
	free(copy);
	if (!good)
		return fail_usage("--config takes %s, not '%s'", terms, text);
	return spec->streams.nr ? 0 : fail_usage("--config goes only with --pt");
}

static int set_cpus(struct input_spec *spec)
{
	for (size_t i = 0; i < given.cpus.nr; i++) {
		const char *list = given.cpus.items[i];
		char *joined;

		if (list_contains(list, 0) < 0)
			return fail_usage("--cpu takes a number or a list such as 0,2-3, not '%s'",
					  list);
		joined = i ? xasprintf("%s,%s", spec->cpus, list) : xstrdup(list);
		free((char *)spec->cpus);
		spec->cpus = joined;
	}
	return 0;
}

static int set_input(struct input_spec *spec)
{
	spec->streams = given.streams;
	spec->previous_boot = given.previous_boot;
	if (spec->streams.nr && spec->previous_boot)
		return fail_usage("--previous-boot reads memory, so it does not go with --pt");
	for (size_t i = 0; i < given.elves.nr; i++) {
		if (add_elf(spec, given.elves.items[i]))
			return -1;
	}
	if (given.model && set_model(&spec->config, given.model))
		return -1;
	if (given.config && set_config(spec, given.config))
		return -1;
	return set_cpus(spec);
}

static int take_operands(struct args *args, unsigned int flags)
{
	struct input_spec *spec = &args->input;

	if (!args->nr_operands || flags & (CMD_OPERANDS | CMD_PROGRAM))
		return 0;
	if (!(flags & CMD_INPUT))
		return fail_usage("unexpected argument '%s'", args->operands[0]);
	if (spec->streams.nr)
		return fail_usage("give either '%s' or --pt, not both", args->operands[0]);

	spec->path = *args->operands++;
	while (--args->nr_operands)
		*array_add(spec->parts.items, spec->parts.nr) = *args->operands++;
	return 0;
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
	free((char *)call->args.input.cpus);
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
		out_str(out,
			"INPUT is a memory dump or a saved trace; without one, the running kernel.\n\n");

	list_options(&list, command);
	for (int i = 0; i < list.nr; i++)
		print_option(out, list.all[i]);
	out_printf(out, "\nexample: %s\n", command->example);
}
