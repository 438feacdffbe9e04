// SPDX-License-Identifier: GPL-2.0
/* ptlog selfcheck: whether all of it works on this machine. */
#include "cli/check/check.h"
#include "cli/cmd/command.h"
#include "cli/output/stdout.h"

enum {
	CPU, KERNEL, USER_TRACE, RECORDER, KERNEL_TRACE, OVERHEAD, RING, INTERRUPTS, LONGEST_NMI,
	KDUMP, MAKEDUMPFILE, NR_STEPS
};

/* A step runs only if those that it @needs are OK. */
static const struct {
	const char *name;
	void (*run)(struct finding *finding);
	unsigned int needs;
} steps[NR_STEPS] = {
	[CPU]		= { "cpu", check_cpu, 0 },
	[KERNEL]	= { "kernel", check_kernel, 0 },
	[USER_TRACE]	= { "user_trace", check_user_trace, 1 << CPU },
	[RECORDER]	= { "recorder", check_recorder, 1 << CPU | 1 << KERNEL },
	[KERNEL_TRACE]	= { "kernel_trace", check_kernel_trace, 1 << RECORDER },
	[OVERHEAD]	= { "overhead", check_overhead, 1 << RECORDER },
	[RING]		= { "ring", check_ring_span, 1 << RECORDER },
	[INTERRUPTS]	= { "interrupts", check_interrupt_cost, 1 << RECORDER },
	[LONGEST_NMI]	= { "longest_nmi", check_longest_interrupt, 1 << INTERRUPTS },
	[KDUMP]		= { "kdump", check_kdump, 0 },
	[MAKEDUMPFILE]	= { "makedumpfile", check_makedumpfile, 0 },
};

static const char * const verdicts[] = {
	[VERDICT_OK] = "ok", [VERDICT_WARNING] = "warning", [VERDICT_FAILED] = "failed",
	[VERDICT_SKIPPED] = "skipped",
};

static void run_step(struct finding *findings, int step)
{
	for (int earlier = 0; earlier < step; earlier++) {
		if (steps[step].needs & 1 << earlier && findings[earlier].verdict != VERDICT_OK)
			return conclude(&findings[step], VERDICT_SKIPPED, NULL, "needs %s",
					steps[earlier].name);
	}
	steps[step].run(&findings[step]);
}

static void print_finding(struct out *out, const char *name, const struct finding *finding)
{
	out_printf(out, "%-8s %-13s %s\n", verdicts[finding->verdict], name, finding->detail);
	if (finding->remedy[0])
		out_printf(out, "%-22s -> %s\n", "", finding->remedy);
	out_flush(out);
}

/* A word for JSON, and a sentence for people. */
static const struct result { const char *word, *text; } *result_of(const struct finding *findings)
{
	static const struct result works = { "works", "ptlog works on this machine." },
		unchecked = { "unchecked", "Nothing failed, but the recorder was not tried." },
		unfit = { "no_hardware", "This machine cannot record, and is not worth patching." },
		worth = { "worth_patching",
			  "Intel PT works here: this machine is worth patching." },
		failed = { "failed", "ptlog does not work on this machine yet." };

	if (findings[CPU].verdict != VERDICT_OK)
		return &unfit;
	if (findings[KERNEL].verdict != VERDICT_OK && findings[USER_TRACE].verdict == VERDICT_OK)
		return &worth;
	for (int step = 0; step < NR_STEPS; step++) {
		if (findings[step].verdict == VERDICT_FAILED)
			return &failed;
	}
	return findings[RECORDER].verdict == VERDICT_OK ? &works : &unchecked;
}

static void print_json(struct out *out, const struct finding *findings)
{
	struct json json;

	json_document(&json, out);
	json_string(&json, "result", result_of(findings)->word);
	json_array(&json, "checks");
	for (int step = 0; step < NR_STEPS; step++) {
		const struct finding *finding = &findings[step];

		json_object(&json, NULL);
		json_string(&json, "name", steps[step].name);
		json_string(&json, "verdict", verdicts[finding->verdict]);
		json_string(&json, "detail", finding->detail);
		json_string(&json, "remedy", finding->remedy[0] ? finding->remedy : NULL);
		if (finding->unit)
			json_double(&json, finding->unit, finding->value);
		json_end(&json);
	}
	json_finish(&json);
}

static int run(struct input *in, const struct args *args)
{
	struct finding findings[NR_STEPS] = { };
	bool failed = false;

	stdout_keep_status();
	for (int step = 0; step < NR_STEPS; step++) {
		run_step(findings, step);
		failed |= findings[step].verdict == VERDICT_FAILED;
		if (!args->json)
			print_finding(args->out, steps[step].name, &findings[step]);
	}
	if (args->json)
		print_json(args->out, findings);
	else
		out_printf(args->out, "\n%s\n", result_of(findings)->text);
	return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command cmd_selfcheck = {
	.name = "selfcheck",
	.summary = "check that the recorder and ptlog work on this machine",
	.description = "Traces known code in user and kernel mode, and compares the decoded path.\n"
		       "It changes no setting, and leaves a frozen trace alone.",
	.example = "sudo ptlog selfcheck",
	.flags = CMD_JSON,
	.run = run,
};
