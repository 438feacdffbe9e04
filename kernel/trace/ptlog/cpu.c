// SPDX-License-Identifier: GPL-2.0
/* Each CPU's store: its task switches, and the gaps in its trace. */
#include <linux/percpu.h>
#include <linux/sched.h>
#include <linux/string.h>

#include "internal.h"

/*
 * Writers have interrupts off, so only an NMI can find this set. It is there
 * to freeze, and the CPU's row tells of that as well as an entry would.
 */
static DEFINE_PER_CPU(bool, writing);

static DEFINE_PER_CPU(struct ptlog_store, spare_store);

void ptlog_describe_task(struct ptlog_task *to, const struct task_struct *task)
{
	to->pid = task->pid;
	to->tgid = task->tgid;
	memcpy(to->comm, task->comm, sizeof(to->comm));
}

static void *begin(struct ptlog_store *store, enum ptlog_entry_type type, size_t size)
{
	void *entry;

	if (raw_cpu_read(writing))
		return NULL;
	raw_cpu_write(writing, true);
	barrier();

	entry = ptlog_store_reserve(store, type, size, !ptlog_keeps_oldest);
	if (!entry) {
		ptlog_store_lose(store, ptlog_arch_clock());
		raw_cpu_write(writing, false);
	}
	return entry;
}

static void end(struct ptlog_store *store, struct ptlog_entry *entry)
{
	ptlog_store_commit(store, entry);
	barrier();
	raw_cpu_write(writing, false);
}

void __ptlog_switch(const struct task_struct *prev, const struct task_struct *next)
{
	struct ptlog_cpu *row = &ptlog_cpus[raw_smp_processor_id()];
	struct ptlog_entry_switch *entry;

	if (row->stop_cause != PTLOG_STOP_NONE)
		return;
	entry = begin(&row->store, PTLOG_ENTRY_SWITCH, sizeof(*entry));
	if (!entry)
		return;
	ptlog_describe_task(&entry->prev, prev);
	ptlog_describe_task(&entry->next, next);
	end(&row->store, &entry->header);
}

/* The recorder has stopped on this CPU, or is about to start, at @offset in its ring. */
void ptlog_cpu_note_owner(enum ptlog_entry_type type, u64 offset, enum ptlog_stop_cause cause)
{
	struct ptlog_cpu *row = &ptlog_cpus[raw_smp_processor_id()];
	struct ptlog_entry_owner *entry = begin(&row->store, type, sizeof(*entry));

	if (!entry)
		return;
	entry->offset = offset;
	entry->cause = cause;
	entry->reserved = 0;
	ptlog_describe_task(&entry->task, current);
	end(&row->store, &entry->header);
}

/* The CPU does not record, so it does not write. */
void ptlog_cpu_release(int cpu)
{
	ptlog_store_free(&ptlog_cpus[cpu].store);
}

/* Sets memory aside, so that ptlog_cpu_provide() cannot fail. */
int ptlog_cpu_reserve(int cpu, u64 size, int node)
{
	return ptlog_store_grow(per_cpu_ptr(&spare_store, cpu), size, node);
}

void ptlog_cpu_unreserve(int cpu)
{
	ptlog_store_free(per_cpu_ptr(&spare_store, cpu));
}

/* Gives a CPU that does not record an empty store of at least @size bytes. */
int ptlog_cpu_provide(int cpu, u64 size, int node)
{
	struct ptlog_store *store = &ptlog_cpus[cpu].store;

	if (store->size >= size) {
		ptlog_store_empty(store);
		return 0;
	}
	ptlog_cpu_release(cpu);
	return ptlog_store_provide(store, per_cpu_ptr(&spare_store, cpu), size, node);
}

/* Moves the boot CPU's store, with its entries, to the best memory there is. */
int __init ptlog_cpu_extend(u64 size, int node)
{
	return ptlog_store_grow(&ptlog_cpus[0].store, size, node);
}
