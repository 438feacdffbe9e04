// SPDX-License-Identifier: GPL-2.0
/* sptdecode */
#include "cli/cmd/command.h"
#include "cli/listing/listing.h"
#include "cli/spt/spt.h"

static struct strings streams, elves, sidebands;
static struct spt_options style;
static struct arena names;

static const struct command_option options[] = {
	{ 'p', "pt", OPTION_STRINGS, &streams, "FILE", "the raw packets of one CPU" },
	{ 'e', "elf", OPTION_STRINGS, &elves, "ELF[:CODE]",
	  "a vmlinux or a program; with CODE, only its symbols" },
	{ 'k', "kernel", OPTION_STRINGS, &elves, "ELF", "the kernel" },
	{ 's', "sideband", OPTION_STRINGS, &sidebands, "FILE", "simple-pt's list of mappings" },
	{ 'i', "insn", OPTION_FLAG, &style.insns, NULL, "print each instruction too" },
	{ 't', "tsc", OPTION_FLAG, &style.tsc, NULL, "times in TSC ticks, not in us" },
	{ 'a', "abstime", OPTION_FLAG, &style.absolute, NULL, "absolute times" },
	{ 'd', "dwarf", OPTION_FLAG, &style.source, NULL, "add source lines" },
	{ 'l', "loop", OPTION_FLAG, &style.fold, NULL, "fold loops" },
	{ }
};

static int prepare(struct args *args)
{
	if (streams.nr != 1)
		return fail_usage(streams.nr ? "--pt can be given once; ptlog calls takes several" :
					       "--pt FILE is required");
	if (style.insns && (style.fold || args->json))
		return fail_usage("--insn goes with neither --loop nor --json");
	args->input.streams = streams;
	for (size_t i = 0; i < elves.nr; i++)
		spt_add_elf(&args->input, elves.items[i], &names);
	for (size_t i = 0; i < sidebands.nr; i++)
		if (sideband_read(sidebands.items[i], &args->input, &names))
			return -1;
	return 0;
}

static int run(struct input *in, const struct args *args)
{
	struct listing_options listing = { .json = true, .source = style.source };

	if (in->nr_streams > 1)
		return fail_usage("%s holds %zu streams: name one, or use ptlog calls",
				  streams.items[0], in->nr_streams);
	if (args->json)
		return calls_list(in, &listing, args->out);
	spt_print(in, &style, args->out);
	return 0;
}

const struct command cmd_sptdecode = {
	.name = "sptdecode",
	.summary = "print the calls of a raw stream as simple-pt does",
	.description = "It finds what sptdump left beside the stream by itself.",
	.example = "sptdecode --pt ptout.0 -e vmlinux | less",
	.flags = CMD_ALIAS | CMD_OPEN | CMD_JSON,
	.options = options,
	.prepare = prepare,
	.run = run,
};
