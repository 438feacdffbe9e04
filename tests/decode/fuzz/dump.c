// SPDX-License-Identifier: GPL-2.0
/*
 * A dump or a saved trace, as far as the report: the formats, the directory,
 * page tables, ToPA, the journal, kallsyms and the log.
 */
#include "cmd/command.h"
#include "fuzz.h"

extern const struct command cmd_report, cmd_stats;

static void run(const struct command *command, struct input *in, const struct args *given,
		bool json)
{
	struct args args = *given;
	struct out out;

	out_init(&out, -1);
	args.out = &out;
	args.json = json;
	if (command->prepare && command->prepare(&args))
		abort();
	command->run(in, &args);
	out_free(&out);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct args args = { .input.path = as_file(data, size) };
	struct input *in = input_open(&args.input);

	if (!in)
		return 0;
	run(&cmd_report, in, &args, false);
	run(&cmd_report, in, &args, true);
	run(&cmd_stats, in, &args, true);
	input_close(in);
	return 0;
}
