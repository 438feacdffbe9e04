// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Where trace bytes go: a single range, or the regions of ToPA tables.
 * store_byte() and pt_output() are the only writers, and the log has all that
 * they write.
 */

#include "qemu/osdep.h"
#include "qemu/rcu.h"
#include "model.h"
#include "exec/address-spaces.h"

#define TOPA_END		BIT_ULL(0)
#define TOPA_INT		BIT_ULL(2)
#define TOPA_STOP		BIT_ULL(4)
#define TOPA_SIZE_SHIFT		6
#define TOPA_FLAGS		(TOPA_END | TOPA_INT | TOPA_STOP | 0xf << TOPA_SIZE_SHIFT)
#define TOPA_PAGE		4096ULL
#define TOPA_INDEX_SHIFT	7
#define TOPA_INDEX_BITS		25

/* With a single entry, the PMI comes when this many bytes are left. Linux allows for 512. */
#define EARLY_PMI_MARGIN	496

/* NULL unless all of it is one stretch of RAM. */
static uint8_t *find_ram(uint64_t address, uint64_t size)
{
	hwaddr offset, length = size;
	MemoryRegion *region;

	RCU_READ_LOCK_GUARD();

	region = address_space_translate(&address_space_memory, address, &offset, &length, true,
					 MEMTXATTRS_UNSPECIFIED);
	if (!memory_region_is_ram(region) || memory_region_is_rom(region) || length < size)
		return NULL;
	return (uint8_t *)memory_region_get_ram_ptr(region) + offset;
}

static bool is_single_entry(struct pt *pt)
{
	return !(pt->caps->ecx & PT_ECX_MULTI_ENTRY);
}

static void log_writes(struct pt *pt)
{
	struct pt_output *out = &pt->output;

	if (out->offset > out->logged)
		trace_log(pt_cpu(pt), "wrote", "address", out->region + out->logged,
			  "size", out->offset - out->logged, NULL);
	out->logged = out->offset;
}

void pt_output_update_msrs(struct pt *pt)
{
	struct pt_output *out = &pt->output;

	if (pt->ctl & PT_CTL_TOPA) {
		out->base_msr = out->table;
		out->mask_ptrs_msr = deposit64(out->mask_ptrs_msr, TOPA_INDEX_SHIFT,
					       TOPA_INDEX_BITS, out->index);
	}
	out->mask_ptrs_msr = deposit64(out->mask_ptrs_msr, 32, 32, out->offset);
}

/* Clears TriggerEn and sets @status. Bytes that are held back are lost. */
void pt_halt(struct pt *pt, uint64_t status)
{
	if (!pt->trigger_en)
		return;

	log_writes(pt);
	if (status)
		trace_log(pt_cpu(pt), status & PT_STATUS_ERROR ? "error" : "stopped", NULL);
	pt_output_update_msrs(pt);
	pt->output.plain_end = 0;
	pt->output.held_size = 0;
	pt->status |= status;
	pt->trigger_en = false;
}

/* The offset at which the region's PMI is due. */
static uint64_t pmi_offset(struct pt *pt)
{
	struct pt_output *out = &pt->output;

	if (!(out->entry & TOPA_INT) || out->signalled)
		return UINT64_MAX;
	return out->size - (is_single_entry(pt) ? EARLY_PMI_MARGIN : 0);
}

/* How many more bytes it takes to reach the region's PMI or its end. */
uint64_t pt_output_room(struct pt *pt)
{
	struct pt_output *out = &pt->output;
	uint64_t end = MIN(out->size, pmi_offset(pt));

	return end - MIN(end, out->offset);
}

static void set_plain_end(struct pt *pt)
{
	struct pt_output *out = &pt->output;
	bool plain = pt->trigger_en && out->host && !pt_cpu(pt)->options.hold;

	out->plain_end = plain ? MIN(out->size, pmi_offset(pt)) : 0;
}

static void enter_region(struct pt *pt, uint64_t region, uint64_t size)
{
	struct pt_output *out = &pt->output;

	if ((size & (size - 1)) || (region & (size - 1)) || out->offset >= size) {
		pt_halt(pt, PT_STATUS_ERROR);
		return;
	}

	out->region = region;
	out->size = size;
	out->host = find_ram(region, size);
	out->signalled = false;
	set_plain_end(pt);
	trace_log(pt_cpu(pt), "region", "address", region, "size", size, NULL);
}

/* Outside RAM it reads as all ones, which no entry may be. */
static uint64_t read_entry(struct pt_output *out)
{
	uint8_t *entry = find_ram(out->table + sizeof(uint64_t) * out->index, sizeof(uint64_t));

	return entry ? ldq_le_p(entry) : UINT64_MAX;
}

static bool entry_is_legal(struct pt *pt)
{
	uint32_t phys_bits = env_archcpu(pt_cpu(pt)->env)->phys_bits;
	struct pt_output *out = &pt->output;
	uint64_t entry = out->entry;

	if (out->table % TOPA_PAGE || (entry % TOPA_PAGE & ~TOPA_FLAGS) || entry >> phys_bits)
		return false;
	if (!(entry & TOPA_END))
		return !is_single_entry(pt) || !out->index;
	if (!out->index || (entry & (TOPA_INT | TOPA_STOP)))
		return false;
	return !is_single_entry(pt) || ROUND_DOWN(entry, TOPA_PAGE) == out->table;
}

static void enter_entry(struct pt *pt)
{
	struct pt_output *out = &pt->output;

	/* This ends, since entry 0 may not be END. */
	for (;;) {
		out->entry = read_entry(out);
		if (!entry_is_legal(pt)) {
			pt_halt(pt, PT_STATUS_ERROR);
			return;
		}
		if (!(out->entry & TOPA_END))
			break;
		out->table = ROUND_DOWN(out->entry, TOPA_PAGE);
		out->index = 0;
		out->offset = 0;
		out->logged = 0;
	}
	enter_region(pt, ROUND_DOWN(out->entry, TOPA_PAGE),
		     TOPA_PAGE << extract64(out->entry, TOPA_SIZE_SHIFT, 4));
}

static void leave_full_region(struct pt *pt)
{
	struct pt_output *out = &pt->output;

	if (out->entry & TOPA_STOP) {
		pt_halt(pt, PT_STATUS_STOPPED);
		return;
	}

	log_writes(pt);
	out->offset = 0;
	out->logged = 0;
	if (pt->ctl & PT_CTL_TOPA) {
		out->index = extract32(out->index + 1, 0, TOPA_INDEX_BITS);
		enter_entry(pt);
	}
}

static void store_byte(struct pt *pt, uint8_t byte)
{
	struct pt_output *out = &pt->output;
	uint8_t *place;

	place = out->host ? out->host + out->offset : find_ram(out->region + out->offset, 1);
	if (place)
		*place = byte;
	out->offset++;

	if (out->offset >= pmi_offset(pt)) {
		out->signalled = true;
		set_plain_end(pt);
		if (pt->ctl & PT_CTL_PRESERVE)
			pt->status |= PT_STATUS_PEND_PMI;
		pmu_trace_interrupt(pt_cpu(pt), PMU_STATUS_TOPA);
	}
	if (out->offset == out->size)
		leave_full_region(pt);
}

static void release_held(struct pt *pt)
{
	struct pt_output *out = &pt->output;

	for (unsigned int i = 0; i < out->held_size; i++)
		store_byte(pt, out->held[i]);
	out->held_size = 0;
}

void pt_output_slowly(struct pt *pt, const uint8_t *bytes, unsigned int size)
{
	struct pt_output *out = &pt->output;

	for (unsigned int i = 0; i < size && pt->trigger_en; i++) {
		out->held[out->held_size++] = bytes[i];
		if (out->held_size == sizeof(out->held) || !pt_cpu(pt)->options.hold)
			release_held(pt);
	}
}

/* Sets TriggerEn, unless the output is set up wrongly. */
void pt_output_start(struct pt *pt)
{
	struct pt_output *out = &pt->output;

	pt->trigger_en = true;
	out->offset = out->mask_ptrs_msr >> 32;
	out->logged = out->offset;

	if (pt->ctl & PT_CTL_TOPA) {
		out->table = out->base_msr;
		out->index = extract64(out->mask_ptrs_msr, TOPA_INDEX_SHIFT, TOPA_INDEX_BITS);
		enter_entry(pt);
	} else {
		out->entry = 0;
		enter_region(pt, out->base_msr, extract64(out->mask_ptrs_msr, 0, 32) + 1);
	}
}

/* Flushes, and clears TriggerEn. */
void pt_output_stop(struct pt *pt)
{
	release_held(pt);
	pt_halt(pt, 0);
}
