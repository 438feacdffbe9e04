// SPDX-License-Identifier: GPL-2.0
/* ptlog why */
#include <sys/stat.h>

#include "cli/cmd/command.h"
#include "cli/report/why.h"
#include "lib/causes/why.h"

static struct why_options search;

static const struct command_option options[] = {
	{ 0, "steps", OPTION_COUNT, &search.steps, "N", "at most N steps (default: 100)" },
	{ }
};

static bool is_file(const char *path)
{
	struct stat st;

	return !stat(path, &st) && S_ISREG(st.st_mode);
}

/* An input may be several files, such as the parts of a split dump. */
static int prepare(struct args *args)
{
	int nr = args->nr_operands;

	take_input(args, nr > 1 && !is_file(args->operands[nr - 1]) ? nr - 1 : nr);
	search.what = args->nr_operands ? *args->operands : NULL;
	return 0;
}

static int run(struct input *in, const struct args *args)
{
	struct why why;
	int err = why_find(in, &search, &why);

	if (!err)
		print_why(in, &why, args->json, args->out);
	free(why.steps);
	return err;
}

const struct command cmd_why = {
	.name = "why",
	.summary = "follow a value back to where it was made",
	.usage = "INPUT [WHAT]",
	.description = "WHAT is a register at the fault, an address or a variable. Without it,\n"
		       "it is the value that caused the fault. The newest step comes first.\n"
		       "'=' marks a value that is proven, and '~' one that is assumed.",
	.example = "ptlog why vmcore rdi",
	.flags = CMD_INPUT | CMD_OPERANDS | CMD_JSON | CMD_PAGER,
	.options = options,
	.prepare = prepare,
	.run = run,
};
