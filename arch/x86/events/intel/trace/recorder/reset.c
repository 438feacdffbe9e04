// SPDX-License-Identifier: GPL-2.0
/* early_pt_mem=: finding the memory, and what the registers tell of the previous boot. */
#define pr_fmt(fmt) "early_pt: " fmt

#include <linux/io.h>
#include <linux/memblock.h>
#include <linux/mm.h>
#include <linux/percpu.h>
#include <linux/printk.h>

#include <asm/early_pt_syntax.h>

#include "recorder.h"

/* The directory, the seal, the tables of CPUs and modules. */
#define OVERHEAD	SZ_256K

static const char *given;
static phys_addr_t range_start __initdata, range_size __initdata;

static void __init refuse(const char *why)
{
	pr_err("refused early_pt_mem=%s: %s\n", given, why);
	range_size = 0;
}

void __init early_pt_reserve_range(const char *text)
{
	given = text;
	if (!early_pt_parse_range(text, &range_start, &range_size))
		refuse("not SIZE@ADDRESS");
	else if (!memblock_is_region_memory(range_start, range_size))
		refuse("the range is not RAM");
	else if (memblock_is_region_reserved(range_start, range_size) ||
		 memblock_reserve(range_start, range_size))
		refuse("the range is in use");
}

void __init early_pt_reserve_name(const char *text)
{
	char folded[32];

	given = text;
	strscpy(folded, text);
	if (!reserve_mem_find_by_name(text, &range_start, &range_size) &&
	    !reserve_mem_find_by_name(early_pt_fold_all(folded), &range_start, &range_size))
		refuse("no reserve_mem= has that name");
}

/* Starts to use a range that was reserved, if half of it holds @needed bytes. */
bool __init early_pt_keep(u64 needed)
{
	u64 least = round_up(2 * (needed + OVERHEAD), SZ_1M);
	char why[64];

	if (!range_size || ptlog_is_kept())
		return false;

	if (PAGE_ALIGNED(range_start) && range_size >= least) {
		ptlog_kept_init(range_start, round_down(range_size, 2 * PAGE_SIZE));
		return ptlog_is_kept();
	}

	if (strchr(given, '@'))
		memblock_phys_free(range_start, range_size);
	snprintf(why, sizeof(why), "too small; even one CPU needs %lluM", least / SZ_1M);
	refuse(PAGE_ALIGNED(range_start) ? why : "it does not start on a page");
	return false;
}

/* From Skylake on, a warm reset clears TraceEn and leaves the output pointers. */
static DEFINE_PER_CPU(struct topa_cursor, old_output);

/* Before this kernel programs the unit. */
void early_pt_note_old_output(void)
{
	struct topa_cursor *cursor = this_cpu_ptr(&old_output);

	rdmsrl(MSR_IA32_RTIT_OUTPUT_BASE, cursor->base);
	rdmsrl(MSR_IA32_RTIT_OUTPUT_MASK, cursor->mask_ptrs);
}

static bool __init is_kept(u64 phys, u64 size)
{
	return size <= range_size && phys - range_start <= range_size - size;
}

/* The previous boot's table may hold anything. It counts if it maps just the ring, in order. */
static bool __init table_maps(const struct topa_table *table, const struct ptlog_buffer *buffer)
{
	u64 offset = 0, i;

	for (i = 0; i < table->nr_regions; i++) {
		if (i == TOPA_TABLE_REGIONS ||
		    (table->entries[i] & TOPA_ADDRESS) != buffer->base_phys + offset)
			return false;
		offset += topa_region_size(table->entries[i]);
	}
	return offset == buffer->size && !table->start;
}

static void __init finish_row(struct ptlog_cpu *row, const struct topa_cursor *cursor)
{
	struct topa_table *table = phys_to_virt(cursor->base);
	struct ptlog_buffer *buffer = &row->recorder;
	s64 head;

	if (row->magic != PTLOG_CPU_MAGIC || row->stop_cause != PTLOG_STOP_NONE ||
	    buffer->layout != PTLOG_LAYOUT_CONTIGUOUS || !buffer->size ||
	    !PAGE_ALIGNED(buffer->base_phys | buffer->size) ||
	    !is_kept(buffer->base_phys, buffer->size) || !is_kept(cursor->base, PAGE_SIZE))
		return;

	if (!PAGE_ALIGNED(cursor->base) || !table_maps(table, buffer))
		return;
	head = topa_tell(&(struct topa) { table, table, buffer->size }, cursor);
	if (head < 0)
		return;

	pt_ring_note_stop(buffer, head,
			  phys_to_virt(buffer->base_phys + buffer->size - PT_RING_END_SIZE));
	if (buffer->flags & PTLOG_BUFFER_F_ONCE && head == buffer->size)
		buffer->flags |= PTLOG_BUFFER_F_FULL;
	row->msrs.output_base = cursor->base;
	row->msrs.output_mask_ptrs = cursor->mask_ptrs;
	row->flags |= PTLOG_CPU_F_MSRS_RESET;
}

/* A reset that came without a freeze left no note of where the rings end. */
static int __init finish_previous_record(void)
{
	int cpu;

	for_each_online_cpu(cpu) {
		struct ptlog_cpu *row = ptlog_previous_row(PTLOG_REC_CPUS, cpu,
							   offsetofend(struct ptlog_cpu, recorder));

		if (row)
			finish_row(row, per_cpu_ptr(&old_output, cpu));
	}
	return 0;
}
core_initcall(finish_previous_record);
