// SPDX-License-Identifier: GPL-2.0
/*
 * The registers in a perf sample: PERF_SAMPLE_REGS_INTR and _USER.
 *
 * A value is either the one that the register had when the sample's interrupt
 * came, or zero. That takes care, for two reasons. An interrupt frame lies on
 * the stack and each entry path fills only the fields that it needs, so the
 * others hold what was there before. And the PMU's registers change while its
 * interrupt is handled, before the later of its samples are written.
 */

#include <linux/bitops.h>
#include <linux/percpu.h>
#include <linux/perf_event.h>
#include <linux/perf_regs.h>
#include <linux/rcupdate.h>
#include <asm/interrupt.h>
#include <asm/ptrace.h>
#include <asm/reg.h>

#include "sample_regs.h"

/* The extended registers of this CPU. Its PMU driver sets them before it registers. */
u64 PERF_REG_EXTENDED_MASK;

enum reg_origin {
	FROM_NOWHERE,		/* this kind of CPU has no such register */
	FROM_FRAME,		/* any frame */
	FROM_SYSCALL,		/* the frame of a system call */
	FROM_FAULT_ADDRESS,	/* the frame of a fault that reports an address */
	FROM_FAULT_STATUS,	/* the frame of a fault that reports its cause */
	FROM_PMU,		/* the latch */
	FROM_PMU_ADDRESS,	/* the latch; may point into the kernel whatever was interrupted */
};

/**
 * struct reg_source - where a register comes from
 * @origin: the place, and so the samples in which the register has a value
 * @offset: in struct pt_regs, for a register of the frame
 * @read: for a register of the PMU
 */
struct reg_source {
	enum reg_origin origin;
	unsigned int offset;
	unsigned long (*read)(void);
};

#define FRAME(from, field)	{ .origin = (from), .offset = offsetof(struct pt_regs, field) }
#define GPR(n)			FRAME(FROM_FRAME, gpr[n])
#define SPR(from, name)		{ .origin = (from), .read = read_##name }

#ifdef CONFIG_PPC_BOOK3S_64
/* mfspr takes the register's number as an immediate. */
#define DEFINE_SPR_READER(name) \
	static unsigned long read_##name(void) { return mfspr(SPRN_##name); }

DEFINE_SPR_READER(SIER)
DEFINE_SPR_READER(SIER2)
DEFINE_SPR_READER(SIER3)
DEFINE_SPR_READER(MMCRA)
DEFINE_SPR_READER(MMCR0)
DEFINE_SPR_READER(MMCR1)
DEFINE_SPR_READER(MMCR2)
DEFINE_SPR_READER(MMCR3)
DEFINE_SPR_READER(PMC1)
DEFINE_SPR_READER(PMC2)
DEFINE_SPR_READER(PMC3)
DEFINE_SPR_READER(PMC4)
DEFINE_SPR_READER(PMC5)
DEFINE_SPR_READER(PMC6)
DEFINE_SPR_READER(SDAR)
DEFINE_SPR_READER(SIAR)
#endif

static const struct reg_source reg_sources[PERF_REG_EXTENDED_MAX] = {
	[PERF_REG_POWERPC_R0] =
	GPR(0),  GPR(1),  GPR(2),  GPR(3),  GPR(4),  GPR(5),  GPR(6),  GPR(7),
	GPR(8),  GPR(9),  GPR(10), GPR(11), GPR(12), GPR(13), GPR(14), GPR(15),
	GPR(16), GPR(17), GPR(18), GPR(19), GPR(20), GPR(21), GPR(22), GPR(23),
	GPR(24), GPR(25), GPR(26), GPR(27), GPR(28), GPR(29), GPR(30), GPR(31),
	[PERF_REG_POWERPC_NIP]		= FRAME(FROM_FRAME, nip),
	[PERF_REG_POWERPC_MSR]		= FRAME(FROM_FRAME, msr),
	[PERF_REG_POWERPC_ORIG_R3]	= FRAME(FROM_SYSCALL, orig_gpr3),
	[PERF_REG_POWERPC_CTR]		= FRAME(FROM_FRAME, ctr),
	[PERF_REG_POWERPC_LINK]		= FRAME(FROM_FRAME, link),
	[PERF_REG_POWERPC_XER]		= FRAME(FROM_FRAME, xer),
	[PERF_REG_POWERPC_CCR]		= FRAME(FROM_FRAME, ccr),
#ifdef CONFIG_PPC64
	[PERF_REG_POWERPC_SOFTE]	= FRAME(FROM_FRAME, softe),
#endif
	[PERF_REG_POWERPC_TRAP]		= FRAME(FROM_FRAME, trap),
	[PERF_REG_POWERPC_DAR]		= FRAME(FROM_FAULT_ADDRESS, dar),
	[PERF_REG_POWERPC_DSISR]	= FRAME(FROM_FAULT_STATUS, dsisr),
#ifdef CONFIG_PPC_BOOK3S_64
	[PERF_REG_POWERPC_SIER]		= SPR(FROM_PMU, SIER),
	[PERF_REG_POWERPC_MMCRA]	= SPR(FROM_PMU, MMCRA),
	[PERF_REG_POWERPC_MMCR0]	= SPR(FROM_PMU, MMCR0),
	[PERF_REG_POWERPC_MMCR1]	= SPR(FROM_PMU, MMCR1),
	[PERF_REG_POWERPC_MMCR2]	= SPR(FROM_PMU, MMCR2),
	[PERF_REG_POWERPC_MMCR3]	= SPR(FROM_PMU, MMCR3),
	[PERF_REG_POWERPC_SIER2]	= SPR(FROM_PMU, SIER2),
	[PERF_REG_POWERPC_SIER3]	= SPR(FROM_PMU, SIER3),
	[PERF_REG_POWERPC_PMC1]		= SPR(FROM_PMU, PMC1),
	[PERF_REG_POWERPC_PMC2]		= SPR(FROM_PMU, PMC2),
	[PERF_REG_POWERPC_PMC3]		= SPR(FROM_PMU, PMC3),
	[PERF_REG_POWERPC_PMC4]		= SPR(FROM_PMU, PMC4),
	[PERF_REG_POWERPC_PMC5]		= SPR(FROM_PMU, PMC5),
	[PERF_REG_POWERPC_PMC6]		= SPR(FROM_PMU, PMC6),
	[PERF_REG_POWERPC_SDAR]		= SPR(FROM_PMU_ADDRESS, SDAR),
	[PERF_REG_POWERPC_SIAR]		= SPR(FROM_PMU_ADDRESS, SIAR),
#endif
};

#define FIRST_PMU_REG	PERF_REG_POWERPC_SIER

/**
 * struct pmu_latch - the PMU's registers at the start of its latest interrupt
 * @event: whose sample is being written; NULL outside perf_regs_overflow()
 * @valid: the registers that were read, as a sample mask
 * @value: by register number, from FIRST_PMU_REG on
 *
 * One for each CPU. Only the PMU's interrupt writes it, and that does not nest.
 */
struct pmu_latch {
	const struct perf_event *event;
	u64 valid;
	unsigned long value[PERF_REG_EXTENDED_MAX - FIRST_PMU_REG];
};

static DEFINE_PER_CPU(struct pmu_latch, pmu_latch);

static bool frame_has_fault_status(const struct pt_regs *regs)
{
	switch (TRAP(regs)) {
	case INTERRUPT_DATA_STORAGE:
	case INTERRUPT_INST_STORAGE:
		return true;
	case INTERRUPT_ALIGNMENT:
		return !IS_ENABLED(CONFIG_BOOKE);
	case INTERRUPT_INST_TLB_ERROR_8xx:
	case INTERRUPT_DATA_TLB_ERROR_8xx:
		return IS_ENABLED(CONFIG_PPC_8xx);
	}
	return false;
}

static bool frame_has_fault_address(const struct pt_regs *regs)
{
	switch (TRAP(regs)) {
	case INTERRUPT_ALIGNMENT:
		return true;
	case INTERRUPT_DATA_SEGMENT:
	case INTERRUPT_INST_SEGMENT:
		return IS_ENABLED(CONFIG_PPC_BOOK3S_64);
	}
	return frame_has_fault_status(regs);
}

static unsigned long latched_value(int idx, bool is_address)
{
	/* A software event may get here preemptible, and then does not look at the latch. */
	const struct pmu_latch *latch = raw_cpu_ptr(&pmu_latch);
	unsigned long value;

	if (!in_hardirq() || !latch->event || !(latch->valid & BIT_ULL(idx)))
		return 0;

	value = latch->value[idx - FIRST_PMU_REG];
	if (is_address && latch->event->attr.exclude_kernel && is_kernel_addr(value))
		return 0;
	return value;
}

/* Whether this frame's entry path has written a field that not all of them write. */
static bool frame_has(struct pt_regs *regs, enum reg_origin origin)
{
	if (origin == FROM_SYSCALL)
		return trap_is_syscall(regs);
	if (origin == FROM_FAULT_ADDRESS)
		return frame_has_fault_address(regs);
	return origin == FROM_FAULT_STATUS && frame_has_fault_status(regs);
}

static unsigned long frame_value(struct pt_regs *regs, const struct reg_source *source)
{
	return *(unsigned long *)((void *)regs + source->offset);
}

/* Out of line, so that the registers which every frame has are read without a stack frame. */
static noinline unsigned long optional_value(struct pt_regs *regs, unsigned int idx,
					     const struct reg_source *source)
{
	if (idx >= FIRST_PMU_REG && source->read)
		return latched_value(idx, source->origin == FROM_PMU_ADDRESS);
	return frame_has(regs, source->origin) ? frame_value(regs, source) : 0;
}

static __always_inline unsigned long source_value(const struct reg_source *sources,
						  struct pt_regs *regs, unsigned int idx)
{
	const struct reg_source *source = &sources[idx];

	if (likely(source->origin == FROM_FRAME))
		return frame_value(regs, source);
	return optional_value(regs, idx, source);
}

u64 perf_reg_value(struct pt_regs *regs, int idx)
{
	if (WARN_ON_ONCE((unsigned int)idx >= ARRAY_SIZE(reg_sources)))
		return 0;

	return source_value(reg_sources, regs, idx);
}

int perf_reg_validate(u64 mask)
{
	u64 offered = PERF_REG_PMU_MASK | PERF_REG_EXTENDED_MASK;

	return mask && (mask & offered) == mask ? 0 : -EINVAL;
}

u64 perf_reg_abi(struct task_struct *task)
{
	return is_tsk_32bit_task(task) ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64;
}

void perf_get_regs_user(struct perf_regs *regs_user, struct pt_regs *regs)
{
	struct pt_regs *frame = task_pt_regs(current);

	*regs_user = (struct perf_regs){
		.regs = frame,
		.abi = frame ? perf_reg_abi(current) : PERF_SAMPLE_REGS_ABI_NONE,
	};
}

/* The PMU's registers that this CPU has. To read another might trap. */
static u64 readable_pmu_regs(void)
{
	if (!IS_ENABLED(CONFIG_PPC_BOOK3S_64))
		return 0;

	return PERF_REG_EXTENDED_MASK | BIT_ULL(PERF_REG_POWERPC_MMCRA) |
	       (is_sier_available() ? BIT_ULL(PERF_REG_POWERPC_SIER) : 0);
}

static void latch_sources(const struct reg_source *sources, u64 mask)
{
	struct pmu_latch *latch = this_cpu_ptr(&pmu_latch);

	latch->valid = mask;
	for (; mask; mask &= mask - 1) {
		unsigned int idx = __ffs64(mask);

		if (sources[idx].read)
			latch->value[idx - FIRST_PMU_REG] = sources[idx].read();
	}
}

/**
 * perf_regs_latch() - keep the PMU's registers for the samples of this interrupt
 * @events: the events on the PMU; only registers that one of them samples are read
 * @nr: how many there are
 *
 * To be called before the handler writes to the PMU. Stopping an event, as
 * throttling does, lets the PMU run again, and it then samples the handler.
 */
void perf_regs_latch(struct perf_event *const *events, int nr)
{
	u64 wanted = 0;

	/* A mask that its event's sample_type does not use was never validated. */
	while (nr--)
		wanted |= events[nr]->attr.sample_regs_intr | events[nr]->attr.sample_regs_user;

	latch_sources(reg_sources, wanted >> FIRST_PMU_REG ? wanted & readable_pmu_regs() : 0);
}

/*
 * The interrupt comes some time after the overflow, so that of an event which
 * counts in user mode only can land in the kernel. Describe the place where
 * the task entered the kernel instead. The perf core leaves alone whatever
 * part of a sample is filled in already.
 */
static void sample_user_frame(struct perf_event *event, struct perf_sample_data *data,
			      struct pt_regs *regs, struct pt_regs *user)
{
	/* This is SIAR if it can be, which knows the instruction better than any frame. */
	unsigned long ip = perf_instruction_pointer(regs);

	data->ip = is_kernel_addr(ip) ? user->nip : ip;
	data->sample_flags |= PERF_SAMPLE_IP;

	rcu_read_lock();
	perf_sample_save_callchain(data, event, user);
	rcu_read_unlock();

	if (event->attr.sample_type & PERF_SAMPLE_REGS_INTR) {
		perf_get_regs_user(&data->regs_intr, regs);
		data->dyn_size += (1 + hweight64(event->attr.sample_regs_intr)) * sizeof(u64);
		data->sample_flags |= PERF_SAMPLE_REGS_INTR;
	}
}

/**
 * perf_regs_overflow() - perf_event_overflow() for the interrupt of the CPU's PMU
 * @event: the event whose period has ended
 * @data: its sample, so far
 * @regs: the interrupt's frame
 *
 * Return: nonzero if the event has to be stopped.
 */
int perf_regs_overflow(struct perf_event *event, struct perf_sample_data *data,
		       struct pt_regs *regs)
{
	struct pmu_latch *latch = this_cpu_ptr(&pmu_latch);
	int stop;

	if (event->attr.exclude_kernel && !user_mode(regs)) {
		/* A kernel thread has nothing that this event may see. */
		if (!task_pt_regs(current))
			return perf_event_account_interrupt(event);
		sample_user_frame(event, data, regs, task_pt_regs(current));
	}

	latch->event = event;
	stop = perf_event_overflow(event, data, regs);
	latch->event = NULL;
	return stop;
}

#ifdef CONFIG_PPC_PERF_SAMPLE_REGS_KUNIT_TEST
#include "sample_regs_kunit.c"
#endif
