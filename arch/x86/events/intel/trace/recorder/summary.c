// SPDX-License-Identifier: GPL-2.0
/*
 * The end of the trace, on the console, for a panic that leaves no dump.
 *
 * Following the flow would take the code, and trust in it. The packets alone
 * give where each indirect branch, uncompressed return and interrupt went.
 */
#define pr_fmt(fmt) "ptlog: " fmt

#include <linux/printk.h>

#include <asm/tsc.h>

#include "packet.h"

/* With the heading, under 30 lines. */
#define NR_STEPS	28

/* Twice the longest distance between two PSBs. */
#define WINDOW_SIZE	SZ_128K

/**
 * struct step - one line of the summary
 * @from: the instruction that was interrupted, or 0
 * @to: where the CPU went
 * @count: how many times in a row it went there
 */
struct step {
	unsigned long from;
	unsigned long to;
	unsigned int count;
};

/* Not on the stack, which may be nearly used up. Only one CPU panics. */
static struct step steps[NR_STEPS];
static unsigned int nr_steps;

/**
 * struct source - the trace that ends at the failure
 * @ring: the CPU's ring, or NULL if the trace is in a copy
 * @buffer: the extent of the trace in that ring or copy
 */
struct source {
	const struct pt_ring *ring;
	const struct ptlog_buffer *buffer;
};

static struct pt_packet_reader read_window(const struct source *source)
{
	const struct ptlog_buffer *buffer = source->buffer;
	u64 size = min_t(u64, buffer->valid, WINDOW_SIZE);
	struct pt_packet_reader reader = {
		.ring = source->ring,
		.offset = buffer->head + buffer->size - size,
		.left = size,
	};

	if (!source->ring) {
		reader.next = ptlog_virt(buffer->base_phys + buffer->head - size);
		reader.piece = size;
	}
	pt_packet_sync(&reader);
	return reader;
}

/* How many bytes follow the fault, which is the last event at @ip, or else the call of the hook. */
static u64 bytes_after_fault(const struct source *source, unsigned long ip)
{
	struct pt_packet_reader reader = read_window(source);
	u64 after_fault = 0, in_hook = 0, before;
	struct pt_packet packet;

	for (before = reader.left; pt_packet_next(&reader, &packet); before = reader.left) {
		if (packet.type == PT_PACKET_FROM && packet.value == ip)
			after_fault = reader.left;
		if (packet.type == PT_PACKET_BRANCH &&
		    packet.value == (unsigned long)ptlog_keep_trace)
			in_hook = before;
	}
	return after_fault ?: in_hook;
}

static void add_step(unsigned long from, unsigned long to)
{
	struct step *last = &steps[(nr_steps + NR_STEPS - 1) % NR_STEPS];

	if (nr_steps && last->from == from && last->to == to)
		last->count++;
	else
		steps[nr_steps++ % NR_STEPS] = (struct step) { from, to, 1 };
}

static void collect_steps(const struct source *source, u64 unread)
{
	struct pt_packet_reader reader = read_window(source);
	struct pt_packet packet;
	unsigned long from = 0;

	nr_steps = 0;
	while (reader.left > unread && pt_packet_next(&reader, &packet)) {
		switch (packet.type) {
		case PT_PACKET_FROM:
			from = packet.value;
			break;
		case PT_PACKET_BRANCH:
		case PT_PACKET_ENTER:
			add_step(from, packet.value);
			fallthrough;
		case PT_PACKET_LEAVE:
			from = 0;
			break;
		default:
			break;
		}
	}
}

static void print_step(const struct step *step)
{
	char times[24] = "";

	if (step->count > 1)
		snprintf(times, sizeof(times), " (%u times)", step->count);
	if (step->from)
		pr_emerg("  %pS, interrupting %pS%s\n", (void *)step->to, (void *)step->from,
			 times);
	else
		pr_emerg("  %pS%s\n", (void *)step->to, times);
}

/* Says so, and returns true, if the trace stopped too early to lead to the panic. */
static bool print_early_stop(const struct ptlog_freeze *freeze, const struct ptlog_cpu *row,
			     bool is_copy)
{
	const struct pt_stop *stop = pt_last_stop(freeze->culprit_cpu);
	enum ptlog_stop_cause cause = is_copy ? row->stop_cause : stop->cause;
	char age[32] = "";

	/* A trace that was paused for this same report ends where the failure began. */
	if (!(freeze->flags & PTLOG_FREEZE_F_SURVIVED) &&
	    (cause == PTLOG_STOP_FROZEN ||
	     (cause == PTLOG_STOP_REPORT && stop->tsc >= freeze->tsc)))
		return false;

	if (tsc_khz && stop->cause == cause && (!is_copy || stop->tsc < freeze->tsc))
		snprintf(age, sizeof(age), " %llu ms ago",
			 (ptlog_clock() - stop->tsc) / tsc_khz);
	pr_emerg("the trace of CPU %u does not lead to this panic: it stopped%s (%s)\n",
		 freeze->culprit_cpu, age, pt_stop_text(cause) ?: ptlog_stop_name(cause));
	return true;
}

void early_pt_print_summary(void)
{
	const struct ptlog_copy *copy = ptlog_adopted_copy();
	const struct ptlog_freeze *freeze;
	const struct ptlog_cpu *row;
	struct source source;
	unsigned int i;
	bool is_int3;
	int cpu;

	freeze = copy ? copy->freezes : ptlog_find_freeze(PTLOG_FREEZE_F_STOPPED);
	if (!freeze || freeze->culprit_cpu >= nr_cpu_ids)
		return;
	cpu = freeze->culprit_cpu;
	row = copy ? ptlog_virt(copy->cpus_phys) : ptlog_cpus;
	row += cpu;
	if (!(row->recorder.flags & PTLOG_BUFFER_F_STOPPED) || print_early_stop(freeze, row, copy))
		return;

	/* The registers point past an INT3, and its packet at it. */
	is_int3 = freeze->flags & PTLOG_FREEZE_F_TRAP && freeze->trap == X86_TRAP_BP;
	source = (struct source) { copy ? NULL : pt_recorder_ring(cpu), &row->recorder };
	collect_steps(&source, bytes_after_fault(&source, row->freeze_ip - is_int3));
	if (!nr_steps)
		return;

	pr_emerg("where CPU %d went by indirect branches, returns and interrupts, up to %pS:\n",
		 cpu, (void *)row->freeze_ip);
	for (i = nr_steps - min(nr_steps, NR_STEPS); i < nr_steps; i++)
		print_step(&steps[i % NR_STEPS]);
}
