// SPDX-License-Identifier: GPL-2.0
/*
 * The end of the trace, on the console, for a panic that leaves no dump.
 *
 * Following the flow would take the code, and trust in it. The packets alone
 * give where each indirect branch, uncompressed return and interrupt went.
 */
#define pr_fmt(fmt) "ptlog: " fmt

#include <linux/printk.h>

#include "packet.h"

/* With the heading and a remark, 30 lines. */
#define NR_STEPS	28

/* Twice the longest distance between two PSBs. */
#define WINDOW_SIZE	SZ_128K

/**
 * struct step - one line
 * @from: the instruction that was interrupted, or 0
 * @to: where the CPU went
 * @count: how many times in a row
 */
struct step {
	unsigned long from;
	unsigned long to;
	unsigned int count;
};

/* Not on the stack, which may be nearly used up. Only one CPU panics. */
static struct step steps[NR_STEPS];
static unsigned int nr_steps;

static struct pt_packet_reader read_window(int cpu)
{
	const struct ptlog_buffer *buffer = &ptlog_cpus[cpu].recorder;
	u64 size = min_t(u64, buffer->valid, WINDOW_SIZE);
	struct pt_packet_reader reader = {
		.ring = pt_recorder_ring(cpu),
		.offset = buffer->head + buffer->size - size,
		.left = size,
	};

	pt_packet_sync(&reader);
	return reader;
}

/* How many bytes follow the last event at @ip, which is the fault: those of its handler. */
static u64 bytes_after_fault(int cpu, unsigned long ip)
{
	struct pt_packet_reader reader = read_window(cpu);
	struct pt_packet packet;
	u64 left = 0;

	while (pt_packet_next(&reader, &packet))
		if (packet.type == PT_PACKET_FROM && packet.value == ip)
			left = reader.left;
	return left;
}

static void add_step(unsigned long from, unsigned long to)
{
	struct step *last = &steps[(nr_steps + NR_STEPS - 1) % NR_STEPS];

	if (nr_steps && last->from == from && last->to == to)
		last->count++;
	else
		steps[nr_steps++ % NR_STEPS] = (struct step) { from, to, 1 };
}

static void collect_steps(int cpu, u64 unread)
{
	struct pt_packet_reader reader = read_window(cpu);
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

void early_pt_print_summary(void)
{
	const struct ptlog_freeze *freeze = ptlog_find_freeze(PTLOG_FREEZE_F_STOPPED);
	const struct ptlog_cpu *row;
	unsigned int i;
	bool is_int3;
	int cpu;

	if (!freeze)
		return;
	cpu = freeze->culprit_cpu;
	row = &ptlog_cpus[cpu];
	if (!(row->recorder.flags & PTLOG_BUFFER_F_STOPPED))
		return;

	/* The registers point past an INT3, and its packet at it. */
	is_int3 = freeze->flags & PTLOG_FREEZE_F_TRAP && freeze->trap == X86_TRAP_BP;
	collect_steps(cpu, bytes_after_fault(cpu, row->freeze_ip - is_int3));
	if (!nr_steps)
		return;

	if (freeze->flags & PTLOG_FREEZE_F_SURVIVED || row->recorder.flags & PTLOG_BUFFER_F_FULL)
		pr_emerg("the trace had stopped before, so this is not the way to the panic\n");
	pr_emerg("where CPU %d went by indirect branches, returns and interrupts, up to %pS:\n",
		 cpu, (void *)row->freeze_ip);
	for (i = nr_steps - min(nr_steps, NR_STEPS); i < nr_steps; i++)
		print_step(&steps[i % NR_STEPS]);
}
