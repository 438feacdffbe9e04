// SPDX-License-Identifier: GPL-2.0
/* ptlog branches */
#include "cli/cmd/command.h"
#include "cli/listing/lister.h"

static struct lister_options listing;

static const struct command_option options[] = {
	{ 0, "last", OPTION_COUNT, &listing.last, "N", "only each CPU's last N branches" },
	{ 0, "reverse", OPTION_FLAG, &listing.reverse, NULL, "the newest first" },
	{ }
};

static void put_event(struct lister *lister, const struct flow_event *event, u64 cr3)
{
	if (event->kind >= FLOW_TAKEN && !lister_skips(lister, event->kind <= FLOW_TARGET))
		lister_event(lister, event, cr3);
}

static void list(struct lister *lister, u64 begin, u64 end, bool resume)
{
	lister_walk(lister, begin, end, resume, put_event);
}

void list_branches(struct input *in, const struct lister_options *options, struct out *out)
{
	static const struct lister_type type = { "branches", "kind       from -> to", list };

	lister_run(in, &type, options, NULL, out);
}

static int run(struct input *in, const struct args *args)
{
	listing.json = args->json;
	list_branches(in, &listing, args->out);
	return 0;
}

const struct command cmd_branches = {
	.name = "branches",
	.summary = "list the taken branches and interrupts of each CPU",
	.description = "It reads PT and BTS alike. With Event Trace each interrupt is named.",
	.example = "ptlog branches vmcore --last 32 --reverse",
	.flags = CMD_INPUT | CMD_JSON | CMD_PAGER,
	.options = options,
	.run = run,
};
