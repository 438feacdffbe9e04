// SPDX-License-Identifier: GPL-2.0
/*
 * Which task a CPU runs. The trace shows where a switch happens, the journal
 * between whom. The trace's clock is too coarse to pair them by time alone, so
 * they are paired in order, and time only finds the place in the journal.
 */
#include "lib/calls/timeline.h"

/* Time from CYC packets can run ahead of the TSC a little; switches are further apart. */
#define CLOCK_SLACK	1024
/* From the start of __switch_to() to its stamp takes less than this. */
#define SWITCH_TICKS	2048

static const struct task_switch *upcoming(const struct track *track)
{
	const struct input_stream *stream = track->stream;

	return track->next_switch < stream->nr_switches ? &stream->switches[track->next_switch] :
							  NULL;
}

bool journal_covers(const struct track *track)
{
	const struct input *in = track->timeline->in;
	size_t cpu = track_cpu(track);

	return cpu >= in->nr_cpus || !in->cpus[cpu].store.lost ||
	       track->tsc > in->cpus[cpu].store.lost_tsc;
}

u64 switch_uncertainty(const struct input_stream *stream)
{
	u64 resolution = clock_resolution(stream);

	return resolution ? 2 * resolution + SWITCH_TICKS : 0;
}

bool track_has_stalled(const struct track *track)
{
	const struct input_stream *stream = track->stream;
	const struct ptlog_task *who = track->task->who;

	for (size_t i = 0; who && i < stream->nr_excerpts; i++) {
		const struct ptlog_excerpt *excerpt = &stream->excerpts[i];

		if (excerpt->kind != PTLOG_EXCERPT_SLEEP && excerpt->task.pid == who->pid &&
		    excerpt->since_tsc <= track->tsc)
			return true;
	}
	return false;
}

/* The excerpt whose task has the CPU within @slack ticks, and came after that of @except. */
static const struct ptlog_excerpt *excerpt_at(const struct track *track, u64 slack,
					      const struct ptlog_excerpt *except)
{
	const struct ptlog_excerpt *found = NULL;

	for (size_t i = 0; i < track->stream->nr_excerpts; i++) {
		const struct ptlog_excerpt *excerpt = &track->stream->excerpts[i];

		if (excerpt->since_tsc && excerpt->since_tsc <= track->tsc + slack &&
		    (excerpt->kind != PTLOG_EXCERPT_SLEEP || track->tsc < excerpt->tsc) &&
		    (!except || excerpt->since_tsc > except->since_tsc) &&
		    (!found || excerpt->since_tsc < found->since_tsc))
			found = excerpt;
	}
	return found;
}

/* The task by the name under which it will leave the CPU, since exec may come in between. */
static const struct ptlog_task *running(const struct track *track)
{
	const struct task_switch *next = upcoming(track);
	const struct ptlog_task *last = NULL, *frozen;
	const struct input *in = track->timeline->in;
	size_t cpu = track_cpu(track);

	if (!journal_covers(track))
		return NULL;
	if (track->next_switch)
		last = &track->stream->switches[track->next_switch - 1].next;
	if (next)
		return !last || last->pid == next->prev.pid ? &next->prev : last;
	if (cpu >= in->nr_cpus || !(in->cpus[cpu].flags & PTLOG_CPU_F_ANSWERED))
		return last;
	frozen = &in->cpus[cpu].freeze_task;
	if (last)
		return last->pid == frozen->pid ? frozen : last;
	/* Switches are not journalled while perf has the unit. */
	return track->stream->buffer.kind == PTLOG_BUFFER_RECORDER ? frozen : NULL;
}

static void turn_to(struct track *track, const struct ptlog_task *who)
{
	struct timeline *timeline = track->timeline;
	struct task *task = timeline_task(timeline, who, track_cpu(track));

	if (task == track->task && who)
		return;
	track->task->left_tsc = track->tsc;
	track->task = task;
	task->cpu = track_cpu(track);
	/* It may have run meanwhile on a CPU whose trace does not have that time. */
	if (!who || (who->pid && task->left_tsc < timeline->unseen_until))
		stack_doubt(task);
	track_tell(track, &(struct call){ .kind = CALL_SWITCH, .depth = task->floor });
}

static void skip_until(struct track *track, u64 tsc)
{
	const struct task_switch *next;

	while ((next = upcoming(track)) && next->tsc < tsc)
		track->next_switch++;
}

static void turn_to_excerpt(struct track *track, const struct ptlog_excerpt *excerpt)
{
	track->excerpt = excerpt ?: track->excerpt;
	turn_to(track, excerpt ? &excerpt->task : NULL);
}

/* A switch whose entry is lost. Only time tells whether it brings the task of an excerpt. */
static bool switch_by_excerpt(struct track *track)
{
	const struct ptlog_excerpt *last = track->excerpt, *next;
	u64 slack = switch_uncertainty(track->stream);

	/* It is too early for that task to leave, so the switch before was not yet its own. */
	if (last && track->task->who == &last->task && slack && track->tsc + slack < last->tsc) {
		stack_close(track, 0);
		return true;
	}
	next = excerpt_at(track, slack ?: CLOCK_SLACK, last);
	if (next)
		turn_to_excerpt(track, next);
	return next;
}

/* The trace starts or goes on at @ip: whatever switches came before were not seen. */
void switch_locate(struct track *track, u64 ip)
{
	const struct task_switch *next;
	const struct ptlog_task *who;

	track->switching = false;
	if (!track->tsc)
		return;
	skip_until(track, track->tsc);
	if (!journal_covers(track) && (track->task->who || excerpt_at(track, 0, NULL)))
		turn_to_excerpt(track, excerpt_at(track, 0, NULL));
	who = running(track);
	if (who)
		turn_to(track, who);
	next = upcoming(track);
	track->switching = who && next && role_of(track_function(track, ip)) == FN_SWITCH &&
			   next->tsc - track->tsc < SWITCH_TICKS;
}

void switch_begin(struct track *track)
{
	const struct task_switch *next;

	if (!track->tsc || !journal_covers(track))
		return;
	skip_until(track, track->tsc - CLOCK_SLACK);
	/* Such an entry only says what ran when the recorder started. */
	while ((next = upcoming(track)) && next->prev.pid == next->next.pid)
		track->next_switch++;
	if (!next)
		return;
	/*
	 * The journal's time is exact. With it, a task that migrates has left
	 * one CPU before it appears on the other.
	 */
	track->tsc = max(track->tsc, next->tsc);
	track->switching = true;
}

void switch_finish(struct track *track)
{
	const struct ptlog_task *who = NULL;

	if (track->switching) {
		track->switching = false;
		track->next_switch++;
		who = running(track);
	} else if (track->tsc && !journal_covers(track)) {
		if (switch_by_excerpt(track))
			return;
	} else if (upcoming(track) && track->tsc) {
		skip_until(track, track->tsc);
		who = running(track);
	}
	/* The unknown tasks of a CPU share a stack, whose depth would drift without end. */
	if (!who && !track->task->who)
		track->task->rooted = true;
	turn_to(track, who);
}
