// SPDX-License-Identifier: GPL-2.0
/*
 * Lists perf's AUX areas for the reader of a crash dump, and knows whose they
 * are. All that takes a look at an event is done ahead of any crash.
 */

#include <linux/io.h>
#include <linux/mutex.h>
#include <linux/perf_event.h>
#include <linux/ptlog_recorder.h>
#include <linux/rcupdate.h>

#include "aux_ring.h"
#include "perf_crash.h"
#include "pmu.h"

DEFINE_PER_CPU(struct aux_started, aux_started);

/* The owner of the event for which PT_OWNER_LBR was claimed; it has no AUX area. */
static DEFINE_PER_CPU(struct ptlog_task, lbr_borrower);

static LIST_HEAD(rings);
static DEFINE_MUTEX(rings_lock);

static void describe_owner(struct ptlog_task *to, const struct perf_event *event)
{
	const struct task_struct *owner;

	guard(rcu)();
	/* NULL once it has exited, and an error value if the event is the kernel's own. */
	owner = READ_ONCE((event->parent ?: event)->owner);
	if (IS_ERR_OR_NULL(owner))
		*to = (struct ptlog_task){};
	else
		ptlog_describe_task(to, owner);
}

/* The link that points to @ring. One store changes it, so any dump has a whole list. */
static __u64 *link_to(struct aux_ring *ring)
{
	if (list_is_first(&ring->node, &rings))
		return &ptlog_status->aux_phys;
	return &list_prev_entry(ring, node)->row.next_phys;
}

/* @size is as &ptlog_buffer.size. */
void aux_list_add(struct aux_ring *ring, const struct perf_event *event,
		  enum ptlog_buffer_kind kind, u64 size)
{
	ring->row = (struct ptlog_aux) {
		.magic = PTLOG_AUX_MAGIC,
		.cpu = PTLOG_AUX_NO_CPU,
		.head_phys = virt_to_phys(&ring->head),
		.room_phys = virt_to_phys(&ring->room),
		.buffer.kind = kind,
		.buffer.layout = PTLOG_LAYOUT_TOPA,
		/* An event that is bound to a CPU as well shares its ring with its children. */
		.buffer.pid = event->hw.target && event->cpu < 0 ? event->hw.target->pid : 0,
		.buffer.base_phys = ring->topa.first->phys,
		.buffer.size = size,
		.lap = ring->size,
	};
	describe_owner(&ring->row.owner, event);

	guard(mutex)(&rings_lock);
	list_add_tail(&ring->node, &rings);
	/* A crash may come between any two stores. */
	smp_store_release(link_to(ring), virt_to_phys(&ring->row));
}

/**
 * aux_list_remove() - take an area off the list, for &pmu.free_aux
 * @ring: the area
 *
 * Tasks run on while a fatal oops prints. The dump would then lead to pages that
 * somebody else has been given, so a dying kernel keeps them.
 *
 * Return: false if @ring stays, and is not to be freed.
 */
bool aux_list_remove(struct aux_ring *ring)
{
	unsigned long i;
	int cpu;

	for_each_possible_cpu(cpu) {
		cmpxchg(&per_cpu(aux_started.pt, cpu), ring, NULL);
		cmpxchg(&per_cpu(aux_started.bts, cpu), ring, NULL);
	}
	/* A freeze sets this flag before it reads the pointers that were cleared above. */
	if (READ_ONCE(ptlog_crashing)) {
		for (i = 0; i < ring->size >> PAGE_SHIFT; i++)
			get_page(virt_to_page(ring->pages[i]));
		return false;
	}

	guard(mutex)(&rings_lock);
	WRITE_ONCE(*link_to(ring), ring->row.next_phys);
	list_del(&ring->node);
	ring->row.magic = 0;
	return true;
}

/* For a pointer from &aux_started, which a dying kernel may have overwritten. */
bool aux_ring_is_listed(const struct aux_ring *ring)
{
	return ring && PAGE_ALIGNED(ring) && ring->row.magic == PTLOG_AUX_MAGIC;
}

/* Trace was lost at @position. perf is told in its data area, which a dump does not list. */
void aux_ring_note_truncation(struct aux_ring *ring, unsigned long position)
{
	struct ptlog_aux *row = &ring->row;
	u32 nr = row->nr_truncations;

	if (row->buffer.flags & PTLOG_BUFFER_F_STOPPED)
		return;
	if (nr && row->truncations[(nr - 1) % PTLOG_AUX_TRUNCATIONS] == position)
		return;
	row->truncations[nr % PTLOG_AUX_TRUNCATIONS] = position;
	/* A crash may come between any two stores. */
	smp_store_release(&row->nr_truncations, nr + 1);
}

/* The TSC has stepped back in a sleep. No other CPU is up, and the tasks are frozen. */
void aux_list_note_clock_step(u64 old_offset)
{
	struct aux_ring *ring;

	list_for_each_entry(ring, &rings, node) {
		struct ptlog_aux *row = &ring->row;

		if (row->clock_steps && row->step_head == ring->head && !ring->room)
			continue;
		row->step_head = ring->head;
		row->step_offset = old_offset;
		row->clock_steps++;
	}
}

void intel_trace_note_borrower(const struct perf_event *event)
{
	describe_owner(this_cpu_ptr(&lbr_borrower), event);
}

/* Names the owner of the event that has this CPU's unit, if @who is one. Safe in an NMI. */
void intel_trace_describe_borrower(struct ptlog_task *to, enum pt_owner who)
{
	const struct aux_ring *ring = who == PT_OWNER_BTS ? this_cpu_read(aux_started.bts) :
							    this_cpu_read(aux_started.pt);

	if (who == PT_OWNER_LBR)
		*to = *this_cpu_ptr(&lbr_borrower);
	else if (who == PT_OWNER_PERF || who == PT_OWNER_BTS)
		*to = aux_ring_is_listed(ring) ? ring->row.owner : (struct ptlog_task){};
}
