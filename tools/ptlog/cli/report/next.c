// SPDX-License-Identifier: GPL-2.0
/* The commands with which to go on from a report, ready to be pasted. */
#include "cli/report/print.h"
#include "lib/base/file.h"

#define COMMAND_WIDTH	28

/* A word as a shell wants it. */
static void print_word(struct out *out, const char *word)
{
	bool plain = !strpbrk(word, " \t'\"\\$`&|;<>()*?[]#~!{}");

	out_str(out, plain ? " " : " '");
	for (; *word; word++)
		out_bytes(out, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
	if (!plain)
		out_char(out, '\'');
}

/* What came through a pipe is gone, so the user has to fill it in. */
static void print_file(struct out *out, const char *path)
{
	print_word(out, is_stdin(path) || is_pipe(path) ? "FILE" : path);
}

static void print_input(struct out *out, const struct report *report)
{
	const struct input_spec *spec = report->spec;

	if (spec->path)
		print_file(out, spec->path);
	for (size_t i = 0; i < spec->parts.nr; i++)
		print_file(out, spec->parts.items[i]);
	for (size_t i = 0; i < spec->streams.nr; i++) {
		print_word(out, "--pt");
		print_file(out, spec->streams.items[i]);
	}
	if (spec->previous_boot)
		print_word(out, "--previous-boot");
	/* The previous boot has no code without them. */
	for (size_t i = 0; i < spec->nr_elves; i++) {
		print_word(out, "-e");
		print_word(out, spec->elves[i].path);
	}
}

void say_failure_command(struct out *out, const struct report *report,
			 const struct failure *failure)
{
	out_str(out, "ptlog report");
	print_input(out, report);
	out_printf(out, " --failure %u", failure->number);
}

static void print_selection(struct out *out, const struct input *in)
{
	if (in->failure == input_default_failure(in))
		return;
	if (in->failure->number)
		out_printf(out, " --failure %u", in->failure->number);
	else
		out_str(out, " --failure " FAILURE_RINGS);
}

static void print_command(struct out *out, const struct report *report, const char *command,
			  char *options, const char *purpose)
{
	u64 start;

	out_printf(out, "  ptlog %s", command);
	print_input(out, report);
	print_selection(out, report->in);
	start = out_offset(out) - strlen(command);
	out_printf(out, " %s", options);
	pad_to(out, start + COMMAND_WIDTH);
	out_printf(out, "# %s\n", purpose);
	free(options);
}

/* From the first call shown that had returned, since an open frame can be of any age. */
static char *timeline_option(const struct report *report)
{
	const struct tree *tree = &report->tree;

	for (int i = 0; i < tree->nr && report->in->clock.tsc_khz; i++) {
		u64 tsc = tree->nodes[i].call.tsc;

		if (tree->nodes[i].shown && !tree->nodes[i].open && tsc && tsc < report->origin)
			return xasprintf("--since %.0fus",
					 input_ns(report->in, report->origin - tsc) / 1e3 + 1);
	}
	return xstrdup("--last 200");
}

void print_next(struct out *out, const struct report *report)
{
	print_title(out, "Next\n");
	if (fault_has_value(report))
		print_command(out, report, "why", xstrdup(""), "where the bad value came from");
	print_command(out, report, "calls", timeline_option(report),
		      is_program(report->in) ? "all threads on one timeline" :
					       "all CPUs on one timeline");
	if (report->focus->track)
		print_command(out, report, "insns",
			      xasprintf("--cpu %d --last 200", report->focus->cpu),
			      "the last instructions");
	if (strcmp(report->in->format, "saved"))
		print_command(out, report, "save", xstrdup("-o crash.ptlog"),
			      "a small file for a bug report");
}
