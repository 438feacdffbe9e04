// SPDX-License-Identifier: GPL-2.0
/* Which freezes belong to which trace, and which of the traces an input shows. */
#include "lib/base/out.h"
#include "lib/base/parse.h"
#include "lib/input/fill.h"

const struct failure *failure_at(const struct input *in, size_t index)
{
	return index < in->nr_failures ? &in->failures[index] : NULL;
}

/* For these, a stored freeze may have the number of the task's previous trap. Its name is right. */
static void correct_trap(struct ptlog_freeze *freeze)
{
	static const struct {
		const char *name;
		int trap;
	} traps[] = {
		{ "int3", 3 }, { "bounds", 5 }, { "unexpected #NM", 7 }, { "Split lock", 17 },
		{ "invalid or fatal FRED", -1 },
	};

	for (size_t i = 0; freeze->reason == PTLOG_FREEZE_OOPS && i < ARRAY_SIZE(traps); i++) {
		if (strncmp(freeze->message, traps[i].name, strlen(traps[i].name)))
			continue;
		if (traps[i].trap < 0)
			freeze->flags &= ~PTLOG_FREEZE_F_TRAP;
		else
			freeze->trap = traps[i].trap;
	}
}

/* Give @failure those of the @nr @freezes that are finished, and make them safe to print. */
static void add_freezes(struct failure *failure, struct ptlog_freeze *freezes, size_t nr)
{
	for (struct ptlog_freeze *freeze = freezes; freeze < freezes + nr; freeze++) {
		if (!freeze->reason)
			continue;
		sanitize(freeze->message);
		sanitize(freeze->task.comm);
		correct_trap(freeze);
		failure->freezes[failure->nr_freezes++] = freeze;
	}
}

static const struct ptlog_freeze *first_with(const struct failure *failure, u32 flag)
{
	for (size_t i = 0; i < failure->nr_freezes; i++) {
		if (failure->freezes[i]->flags & flag)
			return failure->freezes[i];
	}
	return NULL;
}

static const struct failure *find_adopted(const struct input *in)
{
	const struct failure *failure;

	for_each_failure(failure, in) {
		if (failure_is_adopted(failure))
			return failure;
	}
	return NULL;
}

static void gather_rings(struct input *in, struct failure *rings)
{
	in->status.nr_freezes = min_t(u32, in->status.nr_freezes, PTLOG_MAX_FREEZES);
	add_freezes(rings, in->status.freezes, in->status.nr_freezes);
	in->fatal = first_with(rings, PTLOG_FREEZE_F_FATAL);
	/* With the recorder off, perf's buffers end at the fatal one. */
	rings->cause = first_with(rings, PTLOG_FREEZE_F_STOPPED) ?: in->fatal;
}

static void gather_copy(struct input *in, struct failure *failure)
{
	const struct failure *rings = in->failures;
	struct ptlog_copy *copy = &failure->copy;

	add_freezes(failure, copy->freezes, ARRAY_SIZE(copy->freezes));
	failure->cause = copy->freezes[0].reason ? &copy->freezes[0] : NULL;
	if (failure != find_adopted(in)) {
		copy->flags &= ~PTLOG_COPY_F_ADOPTED;
		return;
	}
	for (size_t i = 0; i < rings->nr_freezes; i++) {
		if (in->fatal && rings->freezes[i] >= in->fatal)
			failure->freezes[failure->nr_freezes++] = rings->freezes[i];
	}
	in->fatal = first_with(failure, PTLOG_FREEZE_F_FATAL);
}

/* Rings that stopped at the end of an adopted copy's report hold only the printing of it. */
static bool is_failure(const struct input *in, const struct failure *failure)
{
	if (failure_is_copy(failure))
		return true;
	if (find_adopted(in))
		return failure->cause && !(failure->cause->flags & PTLOG_FREEZE_F_FATAL);
	return failure->cause || in->status.state == PTLOG_STATE_FROZEN;
}

static u64 time_of(const struct failure *failure)
{
	return failure->cause ? failure->cause->tsc : failure_is_copy(failure) ? 0 : UINT64_MAX;
}

static void number_failure(const struct input *in, struct failure *failure)
{
	const struct failure *other;

	for_each_failure(other, in) {
		int order = compare_u64(time_of(other), time_of(failure)) ?: other - failure;

		failure->number += is_failure(in, other) && order <= 0;
	}
}

void failures_gather(struct input *in)
{
	gather_rings(in, in->failures);
	for (size_t i = 1; i < in->nr_failures; i++)
		gather_copy(in, &in->failures[i]);
	for (size_t i = 0; i < in->nr_failures; i++) {
		if (is_failure(in, &in->failures[i]))
			number_failure(in, &in->failures[i]);
	}
}

bool failure_is_fatal(const struct input *in, const struct failure *failure)
{
	const struct failure *adopted = find_adopted(in);

	return adopted ? failure == adopted : in->fatal && !failure_is_copy(failure);
}

bool failure_has_streams(const struct input *in, const struct failure *failure)
{
	return failure == in->failure ? in->nr_streams : failure->parked.nr_streams;
}

const char *failure_reason_name(const struct failure *failure)
{
	return freeze_reason_name(failure->cause ? failure->cause->reason : 0);
}

const struct failure *input_failure(const struct input *in, u64 number)
{
	const struct failure *failure;

	for_each_failure(failure, in) {
		if (number && failure->number == number)
			return failure;
	}
	return NULL;
}

const struct failure *input_default_failure(const struct input *in)
{
	const struct failure *failure;

	if (in->saved_choice)
		return in->saved_choice;
	for_each_failure(failure, in) {
		if (failure_is_fatal(in, failure))
			return failure;
	}
	for (u64 number = 1; (failure = input_failure(in, number)); number++) {
		if (failure_is_held(failure))
			return failure;
	}
	return in->failures;
}

enum ptlog_state input_state(const struct input *in)
{
	const struct failure *failure;

	for_each_failure(failure, in) {
		if (failure_is_held(failure) && in->status.state == PTLOG_STATE_RECORDING)
			return PTLOG_STATE_FROZEN;
	}
	return in->status.state;
}

void failure_enter(struct input *in, const struct failure *failure)
{
	struct failure *left = in->failures + (in->failure - in->failures);

	left->parked = (typeof(left->parked)){
		in->cpus, in->nr_cpus, in->streams, in->nr_streams, in->log, in->nr_log
	};
	in->failure = failure;
	in->cpus = failure->parked.cpus;
	in->nr_cpus = failure->parked.nr_cpus;
	in->streams = failure->parked.streams;
	in->nr_streams = failure->parked.nr_streams;
	in->log = failure->parked.log;
	in->nr_log = failure->parked.nr_log;
	in->cause = failure->cause;
	if (failure_is_copy(failure))
		in->stale = in->fatal && !failure_is_adopted(failure);
	else
		in->stale = in->fatal && in->cause != in->fatal &&
			    in->cause->flags & PTLOG_FREEZE_F_SURVIVED;
}

void failures_visit(struct input *in, void (*visit)(struct input *, void *), void *ctx)
{
	const struct failure *shown = in->failure, *failure;

	for_each_failure(failure, in) {
		failure_enter(in, failure);
		visit(in, ctx);
	}
	failure_enter(in, shown);
}

static int fail_no_such(const struct input *in, u64 wanted)
{
	const struct failure *failure;
	struct out list;

	fail("no_such_failure", "%s has no failure %" PRIu64, in->name ?: "the running kernel",
	     wanted);
	if (!input_failure(in, 1))
		return remedy("the input has no failure at all, so leave out --failure");
	out_init(&list, -1);
	for (u64 number = 1; (failure = input_failure(in, number)); number++) {
		out_printf(&list, "%s%" PRIu64 " (%s", number > 1 ? ", " : "", number,
			   failure_reason_name(failure));
		if (failure->cause)
			out_printf(&list, " at %.6f s", failure->cause->uptime_ns / 1e9);
		out_char(&list, ')');
	}
	out_char(&list, '\0');
	remedy("it has %s", list.start);
	out_free(&list);
	return -1;
}

int failure_choose(struct input *in, const char *word)
{
	const struct failure *failure = in->failures;
	u64 number = 0;

	if (!word)
		failure = input_default_failure(in);
	else if (parse_number(word, 10, &number))
		failure = input_failure(in, number);
	if (!failure)
		return fail_no_such(in, number);
	failure_enter(in, failure);
	return 0;
}
