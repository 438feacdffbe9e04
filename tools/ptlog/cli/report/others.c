// SPDX-License-Identifier: GPL-2.0
/* What the other CPUs were doing, with one line for all that were doing the same. */
#include "lib/causes/report.h"

#define CHAIN		4
#define MAX_GROUPS	12
#define MAX_RANGES	8
#define LIST_WIDTH	9
#define TASK_WIDTH	30

/**
 * struct group - CPUs that were doing the same
 * @doing: that, in words
 * @scenes: theirs, by CPU
 * @nr: how many
 */
struct group {
	char *doing;
	const struct scene **scenes;
	size_t nr;
};

static void say_chain(struct out *out, const struct scene *scene, size_t length)
{
	const struct function *inner = scene->fn;

	describe_function(out, scene->fn, scene->ip);
	for (size_t i = scene->nr_frames; i-- && length > 1;) {
		const struct call *call = &scene->frames[i].call;

		if (scene->frames[i].bridged && frame_in_doubt(&scene->frames[i]))
			break;
		if (same_function(call->fn, inner) || !call->fn)
			continue;
		out_str(out, " <- ");
		describe_function(out, call->fn, call->to);
		inner = call->fn;
		length--;
	}
}

static void say_place(struct out *out, const struct input *in, const struct scene *scene)
{
	bool in_user = scene->recorded ? !is_kernel_address(scene->ip) : has_stack(scene);

	if (in_user && !scene->nr_frames && in->has_kernel)
		out_str(out, "in user mode");
	else if (scene->ip)
		say_chain(out, scene, scene->idle ? 1 : CHAIN);
	else
		out_str(out, scene->reach == REACH_OFFLINE ? "offline" : "unknown");
}

static void say_early_end(struct out *out, const struct input *in, const struct scene *scene)
{
	out_printf(out, " (its trace ends early: %s", early_end_text(scene));
	if (ptlog_stop_is_loan(scene->stop))
		describe_borrower(out, in, scene->cpu, UINT64_MAX);
	out_char(out, ')');
}

/* With no time in it, so that CPUs which ended alike share a line. */
static void say_lack(struct out *out, const struct input *in, const struct scene *scene)
{
	if (scene->reach == REACH_NO_RECORD)
		out_str(out, " (its record is damaged)");
	else if (scene->reach == REACH_NO_TRACE && no_trace_text(in, scene->cpu))
		out_printf(out, " (no trace: %s)", no_trace_text(in, scene->cpu));
	else if (scene->reach == REACH_NO_TRACE)
		out_str(out, " (no trace)");
	else if (scene->reach == REACH_UNSEEN)
		out_str(out, " (not in its trace)");
	else if (scene->reach == REACH_STOPPED || scene->reach == REACH_GAP)
		say_early_end(out, in, scene);
}

/* No freeze reaches a CPU that is on its way up or down. */
static bool ran_on(const struct report *report, const struct scene *scene)
{
	const struct input *in = report->in;

	return in->cause && scene->track && (size_t)scene->cpu < in->nr_cpus &&
	       !(in->cpus[scene->cpu].flags & (PTLOG_CPU_F_ASKED | PTLOG_CPU_F_ANSWERED)) &&
	       scene->tsc > report->origin;
}

static char *doing(const struct report *report, const struct scene *scene)
{
	const struct input *in = report->in;
	struct out words;
	char *text;

	out_init(&words, -1);
	say_place(&words, in, scene);
	say_lack(&words, in, scene);
	if (never_answered(in, scene->cpu))
		out_str(&words, " (did not answer the freeze)");
	else if (ran_on(report, scene))
		out_str(&words, " (after the freeze, which did not reach it)");
	if (scene->spinning && !scene->idle)
		out_str(&words, ", spinning");
	out_char(&words, '\0');
	text = xstrdup(words.start);
	out_free(&words);
	return text;
}

static struct group *make_groups(const struct report *report, size_t *nr)
{
	struct group *groups = NULL;

	*nr = 0;
	for (size_t i = 0; i < report->nr_scenes; i++) {
		const struct scene *scene = &report->scenes[i];
		size_t index = 0;
		char *text;

		if (scene == report->focus)
			continue;
		text = doing(report, scene);
		while (index < *nr && (strcmp(groups[index].doing, text) ||
				       groups[index].scenes[0]->idle != scene->idle))
			index++;
		if (index == *nr)
			array_add(groups, *nr)->doing = text;
		else
			free(text);
		*array_add(groups[index].scenes, groups[index].nr) = scene;
	}
	return groups;
}

static void print_cpus(struct out *out, const struct group *group)
{
	size_t ranges = 0;

	for (size_t first = 0, last; first < group->nr; first = last + 1) {
		if (ranges++ == MAX_RANGES) {
			out_printf(out, " and %zu more", group->nr - first);
			return;
		}
		for (last = first; last + 1 < group->nr; last++)
			if (group->scenes[last + 1]->cpu != group->scenes[last]->cpu + 1)
				break;
		out_printf(out, "%s%d", first ? "," : "", group->scenes[first]->cpu);
		if (last > first)
			out_printf(out, "-%d", group->scenes[last]->cpu);
	}
}

/* The shortest time for which any of them had been in its innermost function. */
static u64 least_ticks(const struct report *report, const struct group *group)
{
	u64 least = ~0ULL;

	for (size_t i = 0; i < group->nr; i++) {
		const struct scene *scene = group->scenes[i];
		size_t nr = scene->nr_frames;
		u64 since = nr ? open_since(scene, &scene->frames[nr - 1]) : 0;
		u64 until = ran_on(report, scene) ? report->origin : scene->tsc;

		least = min(least, since && since < until ? until - since : 0);
	}
	return least;
}

static void print_group(struct out *out, const struct report *report, const struct group *group)
{
	const struct scene *first = group->scenes[0];
	char label[TASK_LABEL_MAX];
	u64 start = out_offset(out);

	out_spaces(out, 2);
	print_cpus(out, group);
	pad_to(out, start + LIST_WIDTH);
	if (first->idle)
		out_str(out, "idle");
	else if (first->reach == REACH_OFFLINE)
		out_char(out, '-');
	else if (group->nr == 1)
		out_str(out, task_label(label, first->who));
	else
		out_printf(out, "%zu tasks", group->nr);
	pad_to(out, start + TASK_WIDTH);
	out_str(out, group->doing);
	if ((first->idle || first->spinning) && least_ticks(report, group)) {
		out_str(out, " for at least ");
		describe_span(out, report->in, least_ticks(report, group));
	}
	out_char(out, '\n');
}

static void print_heading(struct out *out, const struct report *report)
{
	const struct input *in = report->in;
	u64 latest = 0;

	for (size_t cpu = 0; in->cause && cpu < in->nr_cpus; cpu++) {
		if (never_answered(in, cpu) || input_cpu_is_damaged(in, cpu)) {
			latest = 0;
			break;
		}
		if (in->cpus[cpu].flags & PTLOG_CPU_F_ANSWERED)
			latest = max_t(u64, latest, in->cpus[cpu].freeze_tsc);
	}
	for (size_t i = 0; i < report->nr_scenes; i++)
		if (ran_on(report, &report->scenes[i]))
			latest = 0;
	print_title(out, is_program(in) ? "Other threads, when the program ended" :
			 report->focus->asleep ? "CPUs" : "Other CPUs");
	if (latest > report->origin) {
		out_str(out, " (all stopped within ");
		describe_span(out, in, latest - report->origin);
		out_char(out, ')');
	}
	out_char(out, '\n');
}

/* The busy before the idle, since only the first groups are shown. */
static int compare_groups(const void *left, const void *right)
{
	const struct scene *a = ((const struct group *)left)->scenes[0];
	const struct scene *b = ((const struct group *)right)->scenes[0];

	return a->idle - b->idle ?: b->spinning - a->spinning ?: a->cpu - b->cpu;
}

void print_other_cpus(struct out *out, const struct report *report)
{
	size_t nr, left_out = 0;
	struct group *groups = make_groups(report, &nr);

	if (nr)
		print_heading(out, report);
	array_sort(groups, nr, sizeof(*groups), compare_groups);
	for (size_t i = 0; i < nr; i++) {
		if (i < MAX_GROUPS || i + 1 == nr)
			print_group(out, report, &groups[i]);
		else
			left_out += groups[i].nr;
		free(groups[i].scenes);
		free(groups[i].doing);
	}
	if (left_out)
		out_printf(out, "  and %zu more CPUs, which --json lists\n", left_out);
	free(groups);
}
