// SPDX-License-Identifier: GPL-2.0
/* What the targets that take a dump have in common. */
#include "cli/cmd/command.h"
#include "fuzz.h"
#include "lib/linux/snapshot.h"

extern const struct command cmd_branches, cmd_calls, cmd_export, cmd_insns, cmd_packets, cmd_report,
	cmd_save, cmd_sptdecode, cmd_stats, cmd_status, cmd_why;

/* A command, and up to two options with their arguments. */
struct use {
	const struct command *command;
	const char *options[2][2];
};

static const struct use others[] = {
	{ &cmd_branches, { { "reverse" } } },
	{ &cmd_calls },
	{ &cmd_calls, { { "last", "50" }, { "reverse" } } },
	{ &cmd_calls, { { "since", "2000" }, { "function", "alpha" } } },
	{ &cmd_calls, { { "summary" } } },
	{ &cmd_calls, { { "last", "50" }, { "values" } } },
	{ &cmd_export, { { "format", "perf" }, { "output", "exported" } } },
	{ &cmd_export, { { "format", "perfetto" }, { "output", "/dev/null" } } },
	{ &cmd_insns, { { "blocks" } } },
	{ &cmd_insns, { { "last", "500" } } },
	{ &cmd_insns, { { "last", "500" }, { "values" } } },
	{ &cmd_packets, { { "last", "500" } } },
	{ &cmd_save, { { "output", "/dev/null" } } },
	{ &cmd_sptdecode, { { "loop" } } },
	{ &cmd_status },
	{ &cmd_why },
};

/* The parser of command lines runs once in a process, and cannot take an option back. */
static void set_options(const struct use *use, bool on)
{
	for (size_t i = 0; i < ARRAY_SIZE(use->options) && use->options[i][0]; i++) {
		const struct command_option *option = use->command->options;
		const char *argument = on ? use->options[i][1] : NULL;

		while (strcmp(option->name, use->options[i][0]))
			option++;
		if (option->type == OPTION_FLAG)
			*(bool *)option->value = on;
		else if (option->type == OPTION_STRING)
			*(const char **)option->value = argument;
		else if (option->type == OPTION_STRINGS)
			*(struct strings *)option->value =
				(struct strings){ (const char **)&use->options[i][1], on };
		else
			*(u64 *)option->value = argument ? atoi(argument) : 0;
	}
}

static void run(const struct use *use, struct input *in, const struct args *given, bool json)
{
	const struct command *command = use->command;
	size_t nr_streams = in->nr_streams;
	struct args args = *given;
	struct out out;

	out_init(&out, -1);
	args.out = &out;
	args.json = json;
	set_options(use, true);
	/* What sptdecode prepares is another input, of one stream. */
	if (command->flags & CMD_ALIAS)
		in->nr_streams = min_t(size_t, nr_streams, 1);
	else if (command->prepare && command->prepare(&args))
		abort();
	command->run(in, &args);
	in->nr_streams = nr_streams;
	set_options(use, false);
	out_free(&out);
}

static void read_snapshots(struct input *in)
{
	struct cpu_snapshot snapshot;
	struct arena arena = { };

	for (size_t i = 0; i < in->nr_streams; i++)
		snapshot_read(in, &in->streams[i], &snapshot, &arena);
	arena_free(&arena);
}

/* Each input gets the report, the counts, and one of the other commands. */
void examine(const u8 *data, size_t size)
{
	struct args args = {
		.input = { .path = as_file(data, size), .with_failures = true, .with_rings = true },
	};
	struct input *in = input_open(&args.input);
	u64 lot = ptlog_checksum(data, size - size % sizeof(u64)) >> 32;

	if (!in)
		return;
	read_snapshots(in);
	run(&(struct use){ &cmd_report }, in, &args, lot & 1);
	/* Only a report and a saved trace are made of a failure that has no stream. */
	if (in->nr_streams) {
		run(&(struct use){ &cmd_stats }, in, &args, !(lot & 1));
		if (in->failure->history)
			run(&(struct use){ &cmd_why }, in, &args, lot & 1);
		run(&others[lot / 4 % ARRAY_SIZE(others)], in, &args, lot & 2);
	} else {
		run(&(struct use){ &cmd_save, { { "output", "/dev/null" } } }, in, &args, lot & 2);
	}
	input_close(in);
}
