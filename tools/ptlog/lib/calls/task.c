// SPDX-License-Identifier: GPL-2.0
/* The tasks of a timeline, by pid. */
#include "lib/calls/timeline.h"

/* The idle tasks all have pid 0, and unknown ones none, so each CPU has its own of both. */
u64 task_key(const struct ptlog_task *who, int cpu)
{
	if (who && who->pid)
		return who->pid;
	return (who ? 1ULL : 2ULL) << 32 | (u32)cpu;
}

static struct task **find_slot(const struct timeline *timeline, u64 key)
{
	size_t slot = key * GOLDEN_RATIO >> 32;

	for (;; slot++) {
		struct task **task = &timeline->by_key[slot & (timeline->nr_slots - 1)];

		if (!*task || (*task)->key == key)
			return task;
	}
}

static void grow(struct timeline *timeline)
{
	free(timeline->by_key);
	timeline->nr_slots = timeline->nr_slots * 2 ?: 256;
	timeline->by_key = xcalloc(timeline->nr_slots, sizeof(*timeline->by_key));
	for (size_t i = 0; i < timeline->nr_tasks; i++)
		*find_slot(timeline, timeline->tasks[i]->key) = timeline->tasks[i];
}

struct task *timeline_task(struct timeline *timeline, const struct ptlog_task *who, int cpu)
{
	u64 key = task_key(who, cpu);
	struct task **slot;

	if (timeline->nr_tasks * 4 >= timeline->nr_slots)
		grow(timeline);
	slot = find_slot(timeline, key);
	if (!*slot) {
		*slot = xcalloc(1, sizeof(**slot));
		(*slot)->key = key;
		(*slot)->index = timeline->nr_tasks;
		(*slot)->cpu = cpu;
		*array_add(timeline->tasks, timeline->nr_tasks) = *slot;
	}
	(*slot)->who = who;
	return *slot;
}
