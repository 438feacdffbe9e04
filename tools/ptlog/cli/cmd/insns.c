// SPDX-License-Identifier: GPL-2.0
/* ptlog insns */
#include "cli/cmd/command.h"
#include "cli/listing/blocks.h"
#include "cli/listing/lister.h"
#include "lib/flow/insn_cache.h"

#define PLACE_WIDTH	44

static struct lister_options listing;
static bool blocks, source;

static const struct command_option options[] = {
	{ 0, "last", OPTION_COUNT, &listing.last, "N", "only each CPU's last N instructions" },
	{ 0, "reverse", OPTION_FLAG, &listing.reverse, NULL, "the newest first" },
	{ 0, "source", OPTION_FLAG, &source, NULL, "the source line of each instruction" },
	{ 0, "blocks", OPTION_FLAG, &blocks, NULL, "the basic blocks that ran, with counts" },
	{ }
};

static void json_insn(struct lister *lister, struct json *json, const struct flow_event *run,
		      const struct cached_insn *cached, const struct function *fn)
{
	char hex[2 * INSN_MAX + 1], *end = hex;

	for (unsigned int i = 0; i < cached->insn.size; i++)
		end = put_hex(end, cached->bytes[i], 2);
	*end = '\0';
	json_place(json, "at", lister->in, fn, cached->ip, source);
	json_string(json, "code", hex);
	json_string(json, "text", cached->insn.text);
	if (run->flags & FLOW_UNSURE)
		json_bool(json, "unsure", true);
}

static void put_insn(struct lister *lister, const struct flow_event *run,
		     const struct cached_insn *cached, const struct function *fn, u64 cr3)
{
	const struct function *target = NULL;
	struct out *out = lister->out;
	u64 column;

	out_hex(out, cached->ip, 16);
	out_spaces(out, 2);
	column = out_offset(out);
	if (fn)
		describe_address(out, fn, cached->ip);
	out_spaces(out, PLACE_WIDTH - min_t(u64, out_offset(out) - column, PLACE_WIDTH - 2));
	out_str(out, cached->insn.text);

	if (cached->insn.target)
		target = function_at(lister->functions, cr3, cached->insn.target, run->tsc);
	if (target) {
		out_str(out, " <");
		if (cached->insn.target == target->symbol->addr)
			describe_function(out, target, cached->insn.target);
		else
			describe_address(out, target, cached->insn.target);
		out_char(out, '>');
	}
	if (run->flags & FLOW_UNSURE)
		out_str(out, " (unsure)");
	if (source)
		describe_source_chain(out, lister->in, "  ", fn, cached->ip);
}

static void put_run(struct lister *lister, const struct flow_event *run, u64 cr3)
{
	u64 ip = run->run.start;

	for (u32 i = 0; i < run->insns; i++) {
		const struct cached_insn *cached =
			insn_cache_get(lister->private, lister->decoder, run, ip);

		if (!lister_skips(lister, 1)) {
			struct json *json = lister_begin_line(lister, "insn", run->tsc);
			const struct function *fn;

			fn = function_at(lister->functions, cr3, ip, run->tsc);
			if (json)
				json_insn(lister, json, run, cached, fn);
			else
				put_insn(lister, run, cached, fn, cr3);
			lister_end_line(lister);
		}
		ip += cached->insn.size;
	}
}

static void put_event(struct lister *lister, const struct flow_event *event, u64 cr3)
{
	if (lister_skips(lister, event->insns))
		return;
	if (flow_is_insn(event))
		put_run(lister, event, cr3);
	else
		lister_event(lister, event, cr3);
}

static void list(struct lister *lister, u64 begin, u64 end, bool resume)
{
	lister_walk(lister, begin, end, resume, put_event);
}

static int prepare(struct args *args)
{
	listing.json = args->json;
	if (blocks && (listing.last || listing.reverse || source))
		return fail_usage("--blocks does not go with --last, --reverse or --source");
	return 0;
}

static int run(struct input *in, const struct args *args)
{
	static const struct lister_type type = {
		"insns",
		"address           place                                       instruction",
		list
	};
	struct insn_cache *cache;

	if (blocks) {
		list_blocks(in, args->json, args->out);
		return 0;
	}
	cache = xcalloc(1, sizeof(*cache));
	lister_run(in, &type, &listing, cache, args->out);
	free(cache);
	return 0;
}

const struct command cmd_insns = {
	.name = "insns",
	.summary = "list the instructions that each CPU ran",
	.description = "Each is disassembled as it was when it ran, whatever was patched later.",
	.example = "ptlog insns vmcore --cpu 2 --last 200",
	.flags = CMD_INPUT | CMD_JSON | CMD_PAGER,
	.options = options,
	.prepare = prepare,
	.run = run,
};
