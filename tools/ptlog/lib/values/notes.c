// SPDX-License-Identifier: GPL-2.0
#include "lib/calls/timeline.h"
#include "lib/values/notes.h"

/* The switch that the clock leaves as the only one for a note taken at @tsc, or NULL. */
static const struct task_switch *switch_at(const struct input_stream *stream, u64 tsc)
{
	const struct task_switch *all = stream->switches;
	u64 slack = switch_uncertainty(stream);
	size_t first = partition_point(i, stream->nr_switches, all[i].tsc + slack < tsc);
	size_t end = partition_point(i, stream->nr_switches, all[i].tsc <= tsc + slack);

	return slack && end == first + 1 && all[first].has_notes ? &all[first] : NULL;
}

static void count_back(struct note_site *site, struct window *window, struct lane *lane)
{
	const struct task_switch *found;

	if (!site->fact) {
		lane->counts_notes = false;
		return;
	}
	lane->notes_taken--;
	if (!lane->counts_notes && site->begins_switch) {
		found = switch_at(lane->stream, memory_time(&window->memory, site->fact));
		lane->counts_notes = found;
		lane->notes_taken = found ? found->notes : 0;
	}
	site->number = lane->notes_taken;
	site->is_numbered = lane->counts_notes;
}

static void fill_in(const struct note_site *site, struct window *window,
		    const struct cpu_snapshot *snapshot)
{
	u32 age = snapshot->notes_taken - site->number;
	u64 note;

	if (!site->is_numbered || !site->is_written || !age || age > snapshot->nr_notes)
		return;
	/* Anything else may come from a page that was wiped or overwritten. */
	note = snapshot->notes[snapshot->nr_notes - age];
	if (is_kernel_pointer(note))
		window->graph.nodes[site->fact].bits = (struct bits){ note, ALL_BITS };
}

void notes_assign(struct note_sites *sites, struct window *window, struct lane *lanes,
		  size_t nr_lanes)
{
	const struct note_site **previous = xcalloc(nr_lanes, sizeof(*previous));

	for (size_t i = sites->nr; i--;)
		count_back(&sites->all[i], window, &lanes[sites->all[i].lane]);
	for (struct note_site *site = sites->all; site < sites->all + sites->nr; site++) {
		const struct note_site *before = previous[site->lane];

		/* Between a switch and a gap. */
		if (site->fact && !site->is_numbered && before && before->is_numbered) {
			site->number = before->number + 1;
			site->is_numbered = true;
		}
		fill_in(site, window, &lanes[site->lane].snapshot);
		previous[site->lane] = site;
	}
	free(previous);
	zfree(sites->all);
	sites->nr = 0;
}
