// SPDX-License-Identifier: GPL-2.0
/* Finding places in a ring that is being written, and copying stretches out of it. */
#include "excerpt.h"

static u64 offset_of(const struct pt_view *view, u64 back)
{
	return (view->end + view->ring->topa.size - back) % view->ring->topa.size;
}

/**
 * pt_view_psb() - read the first PSB+ at or after a place
 * @view: the trace
 * @back: where to start, in bytes before the end of @view
 * @psb: gets the PSB+, with its time as the journal would have it
 *
 * Return: the place where it is, or 0 if the trace ends first.
 */
u64 pt_view_psb(const struct pt_view *view, u64 back, struct pt_psb *psb)
{
	struct pt_packet_reader reader = { .ring = view->ring, .left = min(back, view->reach) };

	reader.offset = offset_of(view, reader.left);
	if (!pt_packet_sync(&reader))
		return 0;
	back = reader.left;
	if (!pt_packet_read_psb(&reader, psb))
		return 0;
	/* The packet has only the low 56 bits. */
	psb->tsc += (rdtsc() & ~GENMASK_ULL(55, 0)) +
		    early_pt_clock_offset_at(view->ring, view->end, back);
	return back;
}

void pt_excerpt_drop(const struct pt_ring *ring, unsigned int row)
{
	struct ptlog_excerpt *excerpt = &pt_ring_excerpts(ring)[row];

	if (!excerpt->kind)
		return;
	WRITE_ONCE(excerpt->kind, PTLOG_EXCERPT_NONE);
	ptlog_kept_flush(excerpt, sizeof(*excerpt));
}

/* Drops the excerpts of stalls and sleeps that are over. @regs may be NULL. */
void pt_excerpts_prune(struct pt_regs *regs)
{
	const struct pt_ring *ring = pt_recorder_ring(raw_smp_processor_id());

	if (!ring->interrupts)
		return;
	if (regs)
		pt_stall_prune(regs);
	pt_sleep_prune(ring);
}

/* Fills @row with the trace that ends at the place @back. @about says what it is. */
void pt_excerpt_take(const struct pt_view *view, unsigned int row, u64 back,
		     const struct ptlog_excerpt *about)
{
	const struct pt_ring *ring = view->ring;
	struct ptlog_excerpt *excerpt = &pt_ring_excerpts(ring)[row], new = *about;

	pt_excerpt_drop(ring, row);
	if (back >= view->reach)
		return;

	new.kind = PTLOG_EXCERPT_NONE;
	new.size = min(pt_excerpt_size(ring->topa.size, row), view->reach - back);
	new.clock_offset = early_pt_clock_offset_at(ring, view->end, back);
	new.data_phys = ring->areas[PT_AREA_EXCERPTS] + pt_excerpt_offset(ring->topa.size, row);
	pt_ring_read(ring, offset_of(view, back), new.size, ptlog_virt(new.data_phys));
	ptlog_kept_flush(ptlog_virt(new.data_phys), new.size);

	*excerpt = new;
	/* The kind is written last, so an excerpt that has one is complete. */
	smp_store_release(&excerpt->kind, about->kind);
	ptlog_kept_flush(excerpt, sizeof(*excerpt));
}
