// SPDX-License-Identifier: GPL-2.0
/* Stops the rings, for good or until they are armed again, and lists why. */
#include <linux/string.h>

#include "trigger.h"

/* Set when a fatal freeze begins, and never cleared. */
bool ptlog_crashing;

/* The finished freeze that follows @freeze, or the first for NULL. NULL after the last. */
static struct ptlog_freeze *next_freeze(struct ptlog_freeze *freeze)
{
	struct ptlog_freeze *first = ptlog_status->freezes;

	for (freeze = freeze ? freeze + 1 : first; freeze < first + PTLOG_MAX_FREEZES; freeze++)
		if (READ_ONCE(freeze->reason))
			return freeze;
	return NULL;
}

/* The oldest freeze that has all of @flags, or NULL. */
const struct ptlog_freeze *ptlog_find_freeze(u32 flags)
{
	struct ptlog_freeze *freeze = NULL;

	while ((freeze = next_freeze(freeze)))
		if ((freeze->flags & flags) == flags)
			return freeze;
	return NULL;
}

/*
 * One failure passes several hooks, and only the first needs a record. A later one gets
 * its own if it is a panic, which has a text, or if it makes the failure fatal.
 */
static bool needs_record(const struct ptlog_trigger *trigger)
{
	struct ptlog_freeze *freeze = NULL;

	if (trigger->reason == PTLOG_FREEZE_KDUMP)
		return !ptlog_find_freeze(PTLOG_FREEZE_F_FATAL);

	while ((freeze = next_freeze(freeze))) {
		if (!ptlog_is_reporting(freeze))
			continue;
		if (trigger->reason == PTLOG_FREEZE_PANIC) {
			if (freeze->reason == PTLOG_FREEZE_PANIC)
				return false;
		} else if (!(trigger->flags & ~freeze->flags & PTLOG_FREEZE_F_FATAL)) {
			return false;
		}
	}
	return true;
}

static struct ptlog_freeze *take_slot(bool fatal)
{
	u32 limit = fatal ? PTLOG_MAX_FREEZES : PTLOG_MAX_FREEZES / 2;
	u32 slot = READ_ONCE(ptlog_status->nr_freezes);

	do {
		if (slot >= limit)
			return NULL;
	} while (!try_cmpxchg(&ptlog_status->nr_freezes, &slot, slot + 1));
	return &ptlog_status->freezes[slot];
}

/* This CPU's trace already ends at @first, so record that as what stopped the rings. */
static void add_first_trigger(const struct ptlog_freeze *first, struct ptlog_trigger *trigger)
{
	u32 outcome = trigger->flags & (PTLOG_FREEZE_F_FATAL | PTLOG_FREEZE_F_STOPPED);
	struct ptlog_freeze *freeze = take_slot(outcome & PTLOG_FREEZE_F_FATAL);

	if (!freeze)
		return;
	*freeze = *first;
	freeze->flags |= outcome;
	trigger->flags &= ~PTLOG_FREEZE_F_STOPPED;
}

/*
 * The guard keeps damage to this CPU's record from costing the others their trace.
 * It jumps to the operation itself, so the table adds no indirect branch to the trace.
 */
void ptlog_freeze_this_cpu(struct ptlog_place *at)
{
	ptlog_arch_guard(ptlog_recorder_ops.freeze_cpu, at);
}

void ptlog_freeze_for(struct ptlog_trigger *trigger, const struct ptlog_freeze *first)
{
	bool fatal = trigger->flags & PTLOG_FREEZE_F_FATAL;
	struct ptlog_freeze *freeze = NULL;
	u32 was;

	if (fatal)
		WRITE_ONCE(ptlog_crashing, true);
	was = cmpxchg(&ptlog_status->state, PTLOG_STATE_RECORDING, PTLOG_STATE_FROZEN);
	if (was == PTLOG_STATE_OFF && !fatal)
		return;
	if (was == PTLOG_STATE_RECORDING)
		trigger->flags |= PTLOG_FREEZE_F_STOPPED;

	if (needs_record(trigger)) {
		if (first && was == PTLOG_STATE_RECORDING)
			add_first_trigger(first, trigger);
		freeze = take_slot(fatal);
	}
	ptlog_freeze_this_cpu(first ? &(struct ptlog_place) { .ip = first->ip } : &trigger->at);
	ptlog_recorder_ops.freeze_others();
	if (freeze)
		ptlog_describe_trigger(freeze, trigger);
	ptlog_kept_flush(ptlog_status, sizeof(*ptlog_status));
	ptlog_recorder_ops.wait_freeze(&trigger->at);
}

/* Gives the current task's panic its text. */
void ptlog_freeze_message(const char *message)
{
	struct ptlog_freeze *freeze = NULL;

	while ((freeze = next_freeze(freeze))) {
		if (freeze->reason == PTLOG_FREEZE_PANIC && ptlog_is_reporting(freeze) &&
		    !*freeze->message)
			strscpy(freeze->message, message);
	}
	ptlog_kept_flush(ptlog_status, sizeof(*ptlog_status));
}

void ptlog_freeze_survived(void)
{
	struct ptlog_freeze *freeze = NULL;

	while ((freeze = next_freeze(freeze))) {
		if (!ptlog_is_reporting(freeze) || freeze->flags & PTLOG_FREEZE_F_FATAL)
			continue;
		freeze->flags |= PTLOG_FREEZE_F_SURVIVED;
		ptlog_kept_flush(freeze, sizeof(*freeze));
		if (freeze->flags & PTLOG_FREEZE_F_STOPPED)
			ptlog_notify();
	}
}

/* The recorder is off, so only a fatal freeze could be writing. */
void ptlog_forget_freezes(void)
{
	if (READ_ONCE(ptlog_crashing))
		return;
	ptlog_status->earlier_freezes += ptlog_status->nr_freezes;
	memset(ptlog_status->freezes, 0, sizeof(ptlog_status->freezes));
	WRITE_ONCE(ptlog_status->nr_freezes, 0);
}
