// SPDX-License-Identifier: GPL-2.0
/*
 * Copies of the rings, for failures that the kernel may survive. There are two.
 * The first oops keeps one until somebody has looked. The other serves whatever
 * comes next, so that no failure costs a later one its trace.
 */
#include <linux/atomic.h>
#include <linux/preempt.h>
#include <linux/sched/clock.h>
#include <linux/string.h>

#include "trigger.h"

/* A copy stops every CPU for a moment, so warnings get a few, and then one in a while. */
#define WARNING_BURST		4
#define WARNING_INTERVAL_NS	(10 * NSEC_PER_SEC)

/* What a copy is being used for. Only the CPU that changes one from free or closed owns it. */
enum use {
	USE_FREE,
	USE_TAKING,
	USE_OPEN,	/* its report is being printed, and may yet end in a panic */
	USE_CLOSED,
};

static atomic_t uses[PTLOG_NR_COPIES];
/* The interrupt_context_level() of each open report. */
static u8 levels[PTLOG_NR_COPIES];
/* The local_clock() time from which warnings may take a whole burst of copies again. */
static u64 refill_ns;

#define copies	(ptlog_root->copies)

static bool is_held(unsigned int index)
{
	return READ_ONCE(copies[index].flags) & PTLOG_COPY_F_HELD;
}

/* Whether the trace of a survived failure waits for somebody to look at it. */
bool ptlog_holds_failure(void)
{
	unsigned int i;

	for (i = 0; i < PTLOG_NR_COPIES; i++)
		if (is_held(i))
			return true;
	return false;
}

/* The copy that has the trace of the failure that the kernel is dying of, or NULL. */
const struct ptlog_copy *ptlog_adopted_copy(void)
{
	unsigned int i;

	for (i = 0; i < PTLOG_NR_COPIES; i++)
		if (copies[i].flags & PTLOG_COPY_F_ADOPTED)
			return &copies[i];
	return NULL;
}

static void add_flags(struct ptlog_copy *copy, u32 flags)
{
	/* A reader that finds the copy valid also finds its freezes. */
	smp_store_release(&copy->flags, copy->flags | flags);
	ptlog_kept_flush(copy, sizeof(*copy));
}

/*
 * Whether the caller is printing the report for which copy @index was taken. An
 * interrupt during the report runs in the same task, but is no part of it.
 */
static bool is_own(unsigned int index)
{
	return atomic_read_acquire(&uses[index]) == USE_OPEN &&
	       ptlog_is_reporting(copies[index].freezes) &&
	       levels[index] == interrupt_context_level();
}

static void add_trigger(struct ptlog_copy *copy, const struct ptlog_trigger *trigger)
{
	if (trigger->flags & PTLOG_FREEZE_F_FATAL) {
		if (!READ_ONCE(ptlog_crashing))
			add_flags(copy, PTLOG_COPY_F_ADOPTED);
	} else if (!(copy->flags & PTLOG_COPY_F_HELD) && !ptlog_is_warning(trigger->reason)) {
		ptlog_describe_trigger(&copy->freezes[1], trigger);
		add_flags(copy, PTLOG_COPY_F_HELD);
	}
}

/* One failure passes several hooks. Returns true if an earlier one has taken a copy. */
bool ptlog_copy_continue(const struct ptlog_trigger *trigger)
{
	unsigned int i;

	for (i = 0; i < PTLOG_NR_COPIES; i++) {
		if (is_own(i) && ptlog_belongs_to(copies[i].freezes, trigger)) {
			add_trigger(&copies[i], trigger);
			return true;
		}
	}
	return false;
}

static bool warning_may_copy(void)
{
	u64 now = local_clock(), refill = READ_ONCE(refill_ns);

	do {
		if (refill > now + (WARNING_BURST - 1) * WARNING_INTERVAL_NS)
			return false;
	} while (!try_cmpxchg(&refill_ns, &refill, max(refill, now) + WARNING_INTERVAL_NS));
	return true;
}

/* What is lost by reusing a copy for a new failure, in rising order. */
enum price {
	PRICE_OLD_WARNING,
	PRICE_FREE,
	PRICE_OPEN_WARNING,
	PRICE_LATER_OOPS,
	PRICE_TOO_HIGH,
};

static enum price price_of(unsigned int index, enum use use)
{
	unsigned int other = !index;

	if (use == USE_FREE)
		return PRICE_FREE;
	if (use != USE_TAKING && !is_held(index))
		return use == USE_CLOSED ? PRICE_OLD_WARNING : PRICE_OPEN_WARNING;
	if (use == USE_CLOSED && is_held(other) && copies[other].sequence < copies[index].sequence)
		return PRICE_LATER_OOPS;
	return PRICE_TOO_HIGH;
}

/* Returns the index of a copy that now belongs to this CPU, or -1. */
static int choose(bool for_warning)
{
	enum price limit = for_warning ? PRICE_OPEN_WARNING : PRICE_TOO_HIGH, price;
	unsigned int i;

	static_assert(PTLOG_NR_COPIES == 2);
	for (price = 0; price < limit; price++) {
		for (i = 0; i < PTLOG_NR_COPIES; i++) {
			int use = atomic_read(&uses[i]);

			if (price_of(i, use) == price &&
			    atomic_try_cmpxchg(&uses[i], &use, USE_TAKING))
				return i;
		}
	}
	return -1;
}

static void clear(struct ptlog_copy *copy, u32 sequence)
{
	WRITE_ONCE(copy->sequence, sequence);
	WRITE_ONCE(copy->flags, 0);
	/* A live reader checks the sequence after it has read the rest. */
	smp_wmb();
	memset(copy->freezes, 0, sizeof(copy->freezes));
	ptlog_kept_flush(copy, sizeof(*copy));
}

static u32 count(u32 *counter)
{
	u32 old = READ_ONCE(*counter);

	while (!try_cmpxchg(counter, &old, old + 1))
		;
	ptlog_kept_flush(counter, sizeof(*counter));
	return old + 1;
}

/**
 * ptlog_copy_take() - have each CPU copy its newest trace
 * @trigger: the reason for the copy
 * @first: the record of an earlier trigger of the same failure, at which this CPU's trace
 *	ends; or NULL
 *
 * Return: false if there is no copy to spare.
 */
bool ptlog_copy_take(const struct ptlog_trigger *trigger, const struct ptlog_freeze *first)
{
	bool warning = ptlog_is_warning(trigger->reason);
	struct ptlog_copy *copy;
	int index;

	if (warning && !warning_may_copy())
		return false;
	index = choose(warning);
	if (!warning && (index < 0 || is_held(index)))
		count(&ptlog_status->nr_replaced);
	if (index < 0)
		return false;

	copy = &copies[index];
	clear(copy, count(&ptlog_status->nr_copies));
	ptlog_recorder_ops.copy(index, &trigger->at, warning,
				trigger->reason == PTLOG_FREEZE_HUNG_TASK ? trigger->address : 0);
	if (first)
		copy->freezes[0] = *first;
	ptlog_describe_trigger(&copy->freezes[!!first], trigger);
	add_flags(copy, PTLOG_COPY_F_VALID | (warning ? 0 : PTLOG_COPY_F_HELD));

	levels[index] = interrupt_context_level();
	atomic_set_release(&uses[index], USE_OPEN);
	ptlog_recorder_ops.wait_copy(index, &trigger->at);
	return true;
}

void ptlog_copy_survived(void)
{
	unsigned int i;

	for (i = 0; i < PTLOG_NR_COPIES; i++) {
		struct ptlog_copy *copy = &copies[i];
		int open = USE_OPEN;

		if (!is_own(i) || copy->flags & PTLOG_COPY_F_ADOPTED ||
		    !atomic_try_cmpxchg(&uses[i], &open, USE_TAKING))
			continue;
		copy->freezes[0].flags |= PTLOG_FREEZE_F_SURVIVED;
		if (copy->freezes[1].reason)
			copy->freezes[1].flags |= PTLOG_FREEZE_F_SURVIVED;
		ptlog_kept_flush(copy, sizeof(*copy));
		if (is_held(i))
			ptlog_notify();
		atomic_set_release(&uses[i], USE_CLOSED);
	}
}

/*
 * Discards copies, under ptlog_lock(). With @all false the rings are still running, so
 * a copy whose report is being printed stays.
 */
void ptlog_forget_copies(bool all)
{
	unsigned int i;

	for (i = 0; i < PTLOG_NR_COPIES && !READ_ONCE(ptlog_crashing); i++) {
		int closed = USE_CLOSED;

		if (!all && !atomic_try_cmpxchg(&uses[i], &closed, USE_TAKING))
			continue;
		ptlog_status->earlier_freezes += is_held(i);
		clear(&copies[i], 0);
		atomic_set_release(&uses[i], USE_FREE);
	}
	ptlog_status->nr_replaced = 0;
	WRITE_ONCE(refill_ns, 0);
}
