// SPDX-License-Identifier: GPL-2.0
/*
 * A warning that gets no copy, as in a storm of them, may still be the one that
 * ends in a panic. So its CPU stops writing for as long as it prints, which
 * keeps the way to the warning in the ring and disturbs no other CPU.
 */
#include <linux/percpu.h>
#include <linux/preempt.h>

#include "trigger.h"

/**
 * struct pause - the pause of one CPU's trace; only that CPU uses it
 * @active: the CPU's trace is to stay stopped
 * @level: the interrupt_context_level() of the report
 * @cause: the record of the warning that is being printed
 */
struct pause {
	bool active;
	u8 level;
	struct ptlog_freeze cause;
};

static DEFINE_PER_CPU(struct pause, pause);

bool ptlog_is_paused(void)
{
	return raw_cpu_read(pause.active);
}

static bool is_own_pause(void)
{
	return ptlog_is_paused() && raw_cpu_read(pause.level) == interrupt_context_level();
}

void ptlog_pause_for(const struct ptlog_trigger *trigger)
{
	if (this_cpu_xchg(pause.active, true))
		return;
	ptlog_recorder_ops.sync_cpu();
	raw_cpu_write(pause.level, interrupt_context_level());
	ptlog_describe_trigger(raw_cpu_ptr(&pause.cause), trigger);
}

/* The warning that this CPU has paused for, if @trigger is the same failure; else NULL. */
const struct ptlog_freeze *ptlog_pause_cause(const struct ptlog_trigger *trigger)
{
	const struct ptlog_freeze *cause = raw_cpu_ptr(&pause.cause);

	return is_own_pause() && ptlog_belongs_to(cause, trigger) ? cause : NULL;
}

/* A task switch ends a pause too, or the next task would go unrecorded. */
void ptlog_pause_end(void)
{
	raw_cpu_write(pause.active, false);
	ptlog_recorder_ops.sync_cpu();
}

void ptlog_pause_survived(void)
{
	if (is_own_pause())
		ptlog_pause_end();
}
