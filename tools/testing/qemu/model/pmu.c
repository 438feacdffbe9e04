// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Version 2 of the architectural PMU, through which PT and BTS interrupt too.
 *
 * Counters are brought up to date only when something could tell. A cycle is
 * a tick of the TSC while the CPU is not halted, and a timer catches its
 * overflow, so a watchdog's counter costs nothing. Instructions and branches
 * are checked at every branch.
 */

#include "qemu/osdep.h"
#include "qemu/main-loop.h"
#include "hw/i386/apic.h"
#include "model.h"

#define COUNTERS		(PMU_GENERAL + PMU_FIXED)
#define COUNTER_MASK		MAKE_64BIT_MASK(0, PMU_WIDTH)

#define SELECT_USER		BIT(16)
#define SELECT_OS		BIT(17)
#define SELECT_INTERRUPT	BIT(20)
#define SELECT_ENABLE		BIT(22)

#define FIXED_OS		BIT(0)
#define FIXED_USER		BIT(1)
#define FIXED_INTERRUPT		BIT(3)

#define RDPMC_FIXED		BIT(30)

/* A counter's bit in the global control and status. */
static uint64_t global_bit(int n)
{
	return BIT_ULL(n < PMU_GENERAL ? n : 32 + n - PMU_GENERAL);
}

static void interrupt(struct x86_trace *t, uint64_t status)
{
	BQL_LOCK_GUARD();

	qatomic_or(&t->pmu.status, status);
	apic_deliver_pmi(env_archcpu(t->env)->apic_state);
}

static void interrupt_late(void *opaque)
{
	struct x86_trace *t = opaque;

	interrupt(t, t->pmu.late_status);
	t->pmu.late_status = 0;
}

void pmu_trace_interrupt(struct x86_trace *t, uint64_t status)
{
	BQL_LOCK_GUARD();

	trace_log(t, "pmi", "status", status, NULL);
	if (!t->options.skid) {
		interrupt(t, status);
		return;
	}

	/* One that is under way takes this one with it. */
	t->pmu.late_status |= status;
	if (!timer_pending(t->pmu.skid_timer))
		timer_mod(t->pmu.skid_timer, qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL) +
					     trace_random(t, t->options.skid));
}

static bool is_counting(const struct pmu *pmu, const struct pmu_counter *counter)
{
	return counter->source && !pmu->halted && (pmu->in_user ? counter->user : counter->os);
}

static void catch_up(struct x86_trace *t)
{
	struct pmu *pmu = &t->pmu;
	uint64_t now[PMU_SOURCES] = {
		[PMU_CYCLES] = MAX(trace_tsc(t), pmu->seen[PMU_CYCLES]),
		[PMU_INSTRUCTIONS] = t->env->trace_insns,
		[PMU_BRANCHES] = pmu->branches,
	};

	for (int n = 0; n < COUNTERS; n++) {
		struct pmu_counter *counter = &pmu->counters[n];

		if (!is_counting(pmu, counter))
			continue;
		counter->value += now[counter->source] - pmu->seen[counter->source];
		if (counter->value <= COUNTER_MASK)
			continue;

		counter->value &= COUNTER_MASK;
		if (counter->interrupts)
			interrupt(t, global_bit(n));
		else
			qatomic_or(&pmu->status, global_bit(n));
	}
	memcpy(pmu->seen, now, sizeof(now));
}

/* The timer is only ever brought forward: that is rare, and firing early does no harm. */
static void expect_overflow(struct x86_trace *t)
{
	struct pmu *pmu = &t->pmu;
	uint64_t tsc = pmu->seen[PMU_CYCLES], cycles = UINT64_MAX;

	for (int n = 0; n < COUNTERS; n++) {
		const struct pmu_counter *counter = &pmu->counters[n];

		if (counter->source == PMU_CYCLES && counter->interrupts &&
		    is_counting(pmu, counter))
			cycles = MIN(cycles, COUNTER_MASK + 1 - counter->value);
	}
	if (cycles == UINT64_MAX || tsc + cycles >= pmu->overflow_tsc)
		return;

	pmu->overflow_tsc = tsc + cycles;
	trace_set_timer(t, pmu->overflow_timer, cycles);
}

static void check_overflow(CPUState *cs, run_on_cpu_data unused)
{
	struct x86_trace *t = cpu_env(cs)->trace;

	t->pmu.overflow_tsc = UINT64_MAX;
	catch_up(t);
	expect_overflow(t);
}

static void overflow_is_due(void *cs)
{
	async_run_on_cpu(cs, check_overflow, RUN_ON_CPU_NULL);
}

void pmu_branch(struct x86_trace *t)
{
	t->pmu.branches++;
	catch_up(t);
}

/* The CPL may have changed, or the CPU has halted or woken. */
void pmu_set_state(struct x86_trace *t, bool halted)
{
	struct pmu *pmu = &t->pmu;
	bool in_user = trace_in_user(t);
	bool matters = halted != pmu->halted || (pmu->tells_cpl && in_user != pmu->in_user);

	if (matters)
		catch_up(t);
	pmu->in_user = in_user;
	pmu->halted = halted;
	if (matters)
		expect_overflow(t);
}

static void configure_general(struct pmu_counter *counter, uint64_t select)
{
	switch (select & SELECT_ENABLE ? select & 0xffff : 0) {
	case 0x003c:
	case 0x013c:
		counter->source = PMU_CYCLES;
		break;
	case 0x00c0:
		counter->source = PMU_INSTRUCTIONS;
		break;
	case 0x00c4:
		counter->source = PMU_BRANCHES;
		break;
	default:
		counter->source = PMU_NOTHING;
	}
	counter->os = select & SELECT_OS;
	counter->user = select & SELECT_USER;
	counter->interrupts = select & SELECT_INTERRUPT;
}

static void configure_fixed(struct pmu_counter *counter, int n, uint64_t fixed_ctrl)
{
	uint64_t control = extract64(fixed_ctrl, 4 * n, 4);

	counter->source = n ? PMU_CYCLES : PMU_INSTRUCTIONS;
	counter->os = control & FIXED_OS;
	counter->user = control & FIXED_USER;
	counter->interrupts = control & FIXED_INTERRUPT;
}

static void configure(struct pmu *pmu)
{
	pmu->counts_flow = false;
	pmu->tells_cpl = false;

	for (int n = 0; n < COUNTERS; n++) {
		struct pmu_counter *counter = &pmu->counters[n];

		if (n < PMU_GENERAL)
			configure_general(counter, pmu->select[n]);
		else
			configure_fixed(counter, n - PMU_GENERAL, pmu->fixed_ctrl);
		if (!(pmu->global_ctrl & global_bit(n)) || !(counter->os || counter->user))
			counter->source = PMU_NOTHING;

		pmu->counts_flow |= counter->source && counter->source != PMU_CYCLES;
		pmu->tells_cpl |= counter->source && counter->os != counter->user;
	}
}

static uint64_t *find_register(struct pmu *pmu, uint32_t msr)
{
	switch (msr) {
	case MSR_P6_PERFCTR0 ... MSR_P6_PERFCTR0 + PMU_GENERAL - 1:
		return &pmu->counters[msr - MSR_P6_PERFCTR0].value;
	case MSR_CORE_PERF_FIXED_CTR0 ... MSR_CORE_PERF_FIXED_CTR0 + PMU_FIXED - 1:
		return &pmu->counters[PMU_GENERAL + msr - MSR_CORE_PERF_FIXED_CTR0].value;
	case MSR_P6_EVNTSEL0 ... MSR_P6_EVNTSEL0 + PMU_GENERAL - 1:
		return &pmu->select[msr - MSR_P6_EVNTSEL0];
	case MSR_CORE_PERF_FIXED_CTR_CTRL:
		return &pmu->fixed_ctrl;
	case MSR_CORE_PERF_GLOBAL_CTRL:
		return &pmu->global_ctrl;
	case MSR_CORE_PERF_GLOBAL_STATUS:
		return &pmu->status;
	default:
		return NULL;
	}
}

enum x86_trace_access pmu_rdmsr(struct x86_trace *t, uint32_t msr, uint64_t *value)
{
	uint64_t *reg = find_register(&t->pmu, msr);

	if (!reg)
		return X86_TRACE_NOT_OURS;
	catch_up(t);
	*value = qatomic_read(reg);
	return X86_TRACE_DONE;
}

enum x86_trace_access pmu_wrmsr(struct x86_trace *t, uint32_t msr, uint64_t value)
{
	uint64_t *reg = find_register(&t->pmu, msr);

	switch (msr) {
	case MSR_CORE_PERF_GLOBAL_STATUS:
		return X86_TRACE_FAULT;
	case MSR_CORE_PERF_GLOBAL_OVF_CTRL:
		qatomic_and(&t->pmu.status, ~value);
		return X86_TRACE_DONE;
	case MSR_P6_PERFCTR0 ... MSR_P6_PERFCTR0 + PMU_GENERAL - 1:
		value = (int32_t)value & COUNTER_MASK;
		break;
	case MSR_CORE_PERF_FIXED_CTR0 ... MSR_CORE_PERF_FIXED_CTR0 + PMU_FIXED - 1:
		value &= COUNTER_MASK;
		break;
	}
	if (!reg)
		return X86_TRACE_NOT_OURS;

	catch_up(t);
	*reg = value;
	configure(&t->pmu);
	expect_overflow(t);
	return X86_TRACE_DONE;
}

bool pmu_rdpmc(struct x86_trace *t, uint32_t index, uint64_t *value)
{
	if (index < PMU_GENERAL)
		return pmu_rdmsr(t, MSR_P6_PERFCTR0 + index, value);
	if (index >= RDPMC_FIXED && index < RDPMC_FIXED + PMU_FIXED)
		return pmu_rdmsr(t, MSR_CORE_PERF_FIXED_CTR0 + index - RDPMC_FIXED, value);
	return false;
}

void pmu_reset(struct x86_trace *t)
{
	struct pmu *pmu = &t->pmu;

	timer_del(pmu->overflow_timer);
	timer_del(pmu->skid_timer);
	*pmu = (struct pmu){
		.global_ctrl = MAKE_64BIT_MASK(0, PMU_GENERAL),
		.overflow_timer = pmu->overflow_timer,
		.overflow_tsc = UINT64_MAX,
		.skid_timer = pmu->skid_timer,
	};
}

void pmu_create(struct x86_trace *t)
{
	t->pmu.overflow_timer = timer_new_ns(QEMU_CLOCK_VIRTUAL, overflow_is_due, env_cpu(t->env));
	t->pmu.skid_timer = timer_new_ns(QEMU_CLOCK_VIRTUAL, interrupt_late, t);
}
