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

static u64 key_of(const void *task)
{
	return ((const struct task *)task)->key;
}

struct task *timeline_find_task(const struct timeline *timeline, u64 key)
{
	struct task *task;

	hash_for_each_possible(task, &timeline->by_key, key) {
		if (task->key == key)
			return task;
	}
	return NULL;
}

struct task *timeline_task(struct timeline *timeline, const struct ptlog_task *who, int cpu)
{
	u64 key = task_key(who, cpu);
	struct task *task = timeline_find_task(timeline, key);

	if (!task) {
		task = xcalloc(1, sizeof(*task));
		task->key = key;
		task->index = timeline->nr_tasks;
		task->cpu = cpu;
		*array_add(timeline->tasks, timeline->nr_tasks) = task;
		hash_table_add(&timeline->by_key, task, key_of);
	}
	task->who = who;
	return task;
}
