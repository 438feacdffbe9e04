// SPDX-License-Identifier: GPL-2.0-or-later
/* Branch Trace Store. Its pointers live in the guest's memory, and are read for each record. */

#include "qemu/osdep.h"
#include "model.h"
#include "exec/exec-all.h"

#define MSR_DEBUGCTL		0x1d9
#define MSR_DS_AREA		0x600

#define DEBUGCTL_LBR		BIT_ULL(0)
#define DEBUGCTL_BTF		BIT_ULL(1)
#define DEBUGCTL_TR		BIT_ULL(6)
#define DEBUGCTL_BTS		BIT_ULL(7)
#define DEBUGCTL_BTINT		BIT_ULL(8)
#define DEBUGCTL_OFF_OS		BIT_ULL(9)
#define DEBUGCTL_OFF_USER	BIT_ULL(10)
#define DEBUGCTL_BTS_BITS	MAKE_64BIT_MASK(6, 5)
/* The others are kept, and do nothing. */
#define DEBUGCTL_VALID		(MAKE_64BIT_MASK(0, 2) | MAKE_64BIT_MASK(6, 7) | BIT_ULL(14))

struct ds_area {
	uint64_t base, index, maximum, threshold;
};

struct bts_record {
	uint64_t from, to, flags;
};

/* With supervisor rights at any CPL. A page that is not writable RAM makes it fail. */
static bool access_linear(struct x86_trace *t, uint64_t address, void *data, size_t size,
			  bool store)
{
	int mmu = t->env->hflags & HF_LMA_MASK ? MMU_KNOSMAP64_IDX : MMU_KNOSMAP32_IDX;

	while (size) {
		size_t part = MIN(size, -(address | TARGET_PAGE_MASK));
		void *host;

		probe_access_flags(t->env, address, part, MMU_DATA_STORE, mmu, true, &host, 0);
		if (!host) {
			trace_log(t, "bts_unmapped", "address", address, NULL);
			return false;
		}
		memcpy(store ? host : data, store ? data : host, part);
		address += part;
		data += part;
		size -= part;
	}
	return true;
}

bool bts_records(struct x86_trace *t)
{
	uint64_t off = trace_in_user(t) ? DEBUGCTL_OFF_USER : DEBUGCTL_OFF_OS;

	return t->bts.on && !(t->bts.debugctl & off) && !(t->env->hflags & HF_SMM_MASK) &&
	       !(t->part->pt_suspends_bts && (t->pt.ctl & PT_CTL_TRACE));
}

/* Returns the new index. */
static uint64_t store_record(struct x86_trace *t, const struct ds_area *ds, uint64_t from,
			     uint64_t to)
{
	struct bts_record record = { cpu_to_le64(from), cpu_to_le64(to) };
	uint64_t index = le64_to_cpu(ds->index), maximum = le64_to_cpu(ds->maximum), stored;

	if (index + sizeof(record) > maximum && !(t->bts.debugctl & DEBUGCTL_BTINT))
		index = le64_to_cpu(ds->base);
	if (index + sizeof(record) > maximum ||
	    !access_linear(t, index, &record, sizeof(record), true))
		return index;

	index += sizeof(record);
	stored = cpu_to_le64(index);
	access_linear(t, t->bts.ds_area + offsetof(struct ds_area, index), &stored, sizeof(stored),
		      true);
	return index;
}

/* The CPU is in its state after the branch, whose CPL is the one that counts. */
void bts_branch(struct x86_trace *t, uint64_t from, uint64_t to)
{
	struct ds_area ds;
	bool reached;

	if (!bts_records(t) || !access_linear(t, t->bts.ds_area, &ds, sizeof(ds), false))
		return;

	reached = store_record(t, &ds, from, to) >= le64_to_cpu(ds.threshold);
	if (reached && !t->bts.signalled)
		pmu_trace_interrupt(t, 0);
	t->bts.signalled = reached;
}

static void set_debugctl(struct x86_trace *t, uint64_t value)
{
	bool on = (value & DEBUGCTL_TR) && (value & DEBUGCTL_BTS);

	if (on != t->bts.on) {
		trace_log(t, on ? "bts_enable" : "bts_disable", "debugctl", value, NULL);
		t->bts.signalled = false;
	}
	t->bts.on = on;
	t->bts.debugctl = value;
}

void bts_exception(struct x86_trace *t, int vector)
{
	if (vector == EXCP01_DB)
		set_debugctl(t, t->bts.debugctl & ~(DEBUGCTL_LBR | DEBUGCTL_BTF));
	else if (vector == EXCP12_MCHK)
		set_debugctl(t, t->bts.debugctl & ~DEBUGCTL_TR);
}

void bts_reset(struct x86_trace *t)
{
	set_debugctl(t, 0);
	t->bts.ds_area = 0;
}

enum x86_trace_access bts_rdmsr(struct x86_trace *t, uint32_t msr, uint64_t *value)
{
	switch (msr) {
	case MSR_DEBUGCTL:
		*value = t->bts.debugctl;
		return X86_TRACE_DONE;
	case MSR_DS_AREA:
		*value = t->bts.ds_area;
		return t->part->pt ? X86_TRACE_DONE : X86_TRACE_FAULT;
	default:
		return X86_TRACE_NOT_OURS;
	}
}

enum x86_trace_access bts_wrmsr(struct x86_trace *t, uint32_t msr, uint64_t value)
{
	switch (msr) {
	case MSR_DEBUGCTL:
		if ((value & ~DEBUGCTL_VALID) || (!t->part->pt && (value & DEBUGCTL_BTS_BITS)))
			return X86_TRACE_FAULT;
		set_debugctl(t, value);
		return X86_TRACE_DONE;
	case MSR_DS_AREA:
		if (!t->part->pt || !trace_is_canonical(t, value))
			return X86_TRACE_FAULT;
		t->bts.ds_area = value;
		return X86_TRACE_DONE;
	default:
		return X86_TRACE_NOT_OURS;
	}
}
