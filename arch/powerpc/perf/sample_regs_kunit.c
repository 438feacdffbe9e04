// SPDX-License-Identifier: GPL-2.0
/*
 * KUnit tests of the register table. sample_regs.c includes this file.
 *
 * The expected values are put in place by name, through the fields of struct
 * pt_regs and with mtspr, so nothing here repeats the table's mistakes.
 */

#include <kunit/test.h>
#include <linux/hardirq.h>
#include <asm/hw_irq.h>

#define NR_REGS		PERF_REG_EXTENDED_MAX
#define REG(name)	PERF_REG_POWERPC_##name
#define REG_BIT(name)	BIT_ULL(REG(name))

/* Distinct for each register, and a user address. */
#define MARK(idx)	(0x5a000000UL + ((idx) << 16))

/* The frames that, between them, give each field a value. */
static const unsigned long telling_traps[] = { INTERRUPT_SYSCALL, INTERRUPT_DATA_STORAGE };

static void mark_frame(struct pt_regs *regs, unsigned long trap)
{
	memset(regs, 0xee, sizeof(*regs));
	for (int i = 0; i < ARRAY_SIZE(regs->gpr); i++)
		regs->gpr[i] = MARK(REG(R0) + i);
	regs->nip = MARK(REG(NIP));
	regs->msr = MARK(REG(MSR));
	regs->orig_gpr3 = MARK(REG(ORIG_R3));
	regs->ctr = MARK(REG(CTR));
	regs->link = MARK(REG(LINK));
	regs->xer = MARK(REG(XER));
	regs->ccr = MARK(REG(CCR));
	regs->softe = MARK(REG(SOFTE));
	regs->trap = trap;
	regs->dar = MARK(REG(DAR));
	regs->dsisr = MARK(REG(DSISR));
}

/* Exchanges the PMU's registers with @values. MMCR0 comes first, as it stops the counters. */
static void exchange_pmu_regs(unsigned long *values)
{
	u64 present = readable_pmu_regs();

#define EXCHANGE(name)						\
	do {							\
		int idx = PERF_REG_POWERPC_##name;		\
								\
		if (present & BIT_ULL(idx)) {			\
			unsigned long old = mfspr(SPRN_##name);	\
								\
			mtspr(SPRN_##name, values[idx]);	\
			values[idx] = old;			\
		}						\
	} while (0)
	EXCHANGE(MMCR0);
	EXCHANGE(MMCR1);
	EXCHANGE(MMCR2);
	EXCHANGE(MMCR3);
	EXCHANGE(MMCRA);
	EXCHANGE(SIER);
	EXCHANGE(SIER2);
	EXCHANGE(SIER3);
	EXCHANGE(PMC1);
	EXCHANGE(PMC2);
	EXCHANGE(PMC3);
	EXCHANGE(PMC4);
	EXCHANGE(PMC5);
	EXCHANGE(PMC6);
	EXCHANGE(SDAR);
	EXCHANGE(SIAR);
#undef EXCHANGE
}

/**
 * struct fake_pmi - an interrupt of the PMU, acted out
 * @event: the one event on the PMU
 * @pmu: what to write to the PMU; afterwards what it held, which may lack reserved bits
 * @regs: the frame
 * @sampled: the values of a sample
 */
struct fake_pmi {
	struct perf_event event;
	unsigned long pmu[NR_REGS];
	struct pt_regs regs;
	unsigned long sampled[NR_REGS];
};

static void reset_pmi(struct fake_pmi *pmi, unsigned long trap)
{
	for (int idx = FIRST_PMU_REG; idx < NR_REGS; idx++)
		pmi->pmu[idx] = MARK(idx);
	pmi->pmu[REG(MMCR0)] = MMCR0_FC | MMCR0_FC56;
	pmi->event.attr.sample_regs_intr = ~0ULL;
	mark_frame(&pmi->regs, trap);
}

/* The sample is read only when the PMU has its own values back, as after a throttled event. */
static void take_sample(struct fake_pmi *pmi, const struct reg_source *sources)
{
	struct perf_event *event = &pmi->event;
	unsigned long flags;

	local_irq_save(flags);
	hard_irq_disable();
	irq_enter();

	exchange_pmu_regs(pmi->pmu);
	if (sources == reg_sources)
		perf_regs_latch(&event, 1);
	else
		latch_sources(sources, readable_pmu_regs());
	exchange_pmu_regs(pmi->pmu);

	__this_cpu_write(pmu_latch.event, event);
	for (int idx = 0; idx < NR_REGS; idx++)
		pmi->sampled[idx] = sources == reg_sources ? perf_reg_value(&pmi->regs, idx) :
				    source_value(sources, &pmi->regs, idx);
	__this_cpu_write(pmu_latch.event, NULL);

	irq_exit();
	local_irq_restore(flags);
}

static unsigned long expected_value(const struct fake_pmi *pmi, int idx)
{
	bool syscall = pmi->regs.trap == INTERRUPT_SYSCALL;

	if (idx >= FIRST_PMU_REG)
		return readable_pmu_regs() & BIT_ULL(idx) ? pmi->pmu[idx] : 0;
	if (idx == REG(TRAP))
		return pmi->regs.trap;
	if (idx == REG(ORIG_R3))
		return syscall ? MARK(idx) : 0;
	if (idx == REG(DAR) || idx == REG(DSISR))
		return syscall ? 0 : MARK(idx);
	return MARK(idx);
}

/* The first register that @sources gets wrong, or -1. */
static int first_wrong_reg(struct fake_pmi *pmi, const struct reg_source *sources)
{
	for (int i = 0; i < ARRAY_SIZE(telling_traps); i++) {
		reset_pmi(pmi, telling_traps[i]);
		take_sample(pmi, sources);
		for (int idx = 0; idx < NR_REGS; idx++)
			if (pmi->sampled[idx] != expected_value(pmi, idx))
				return idx;
	}
	return -1;
}

static void each_register_comes_from_its_place(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, first_wrong_reg(test->priv, reg_sources), -1);
}

/* Shows that the test above has teeth, for each pair of rows that this CPU has. */
static void swapping_any_two_rows_is_noticed(struct kunit *test)
{
	struct reg_source *copy = kunit_kmalloc(test, sizeof(reg_sources), GFP_KERNEL);
	u64 present = (BIT_ULL(FIRST_PMU_REG) - 1) | readable_pmu_regs();
	int pairs = 0;

	KUNIT_ASSERT_NOT_NULL(test, copy);
	memcpy(copy, reg_sources, sizeof(reg_sources));
	KUNIT_ASSERT_EQ(test, first_wrong_reg(test->priv, copy), -1);

	for (int a = 0; a < NR_REGS; a++) {
		for (int b = a + 1; b < NR_REGS; b++) {
			if (!(present & BIT_ULL(a)) || !(present & BIT_ULL(b)))
				continue;
			swap(copy[a], copy[b]);
			KUNIT_EXPECT_NE_MSG(test, first_wrong_reg(test->priv, copy), -1,
					    "rows %d and %d", a, b);
			swap(copy[a], copy[b]);
			pairs++;
		}
	}
	kunit_info(test, "%d pairs of rows swapped\n", pairs);
}

static void unsaved_fields_read_as_zero(struct kunit *test)
{
	static const struct {
		unsigned long trap;
		u64 saved;
	} frames[] = {
		{ 0,				0 },	/* a tracepoint */
		{ INTERRUPT_PERFMON,		0 },
		{ INTERRUPT_DECREMENTER,	0 },
		{ INTERRUPT_PROGRAM,		0 },
		{ INTERRUPT_SYSCALL,		REG_BIT(ORIG_R3) },
		{ INTERRUPT_SYSCALL | 1,	REG_BIT(ORIG_R3) },	/* not to be restarted */
		{ 0x3000,			REG_BIT(ORIG_R3) },	/* scv */
		{ INTERRUPT_DATA_SEGMENT,	REG_BIT(DAR) },
		{ INTERRUPT_INST_SEGMENT,	REG_BIT(DAR) },
		{ INTERRUPT_DATA_STORAGE,	REG_BIT(DAR) | REG_BIT(DSISR) },
		{ INTERRUPT_INST_STORAGE,	REG_BIT(DAR) | REG_BIT(DSISR) },
		{ INTERRUPT_ALIGNMENT,		REG_BIT(DAR) | REG_BIT(DSISR) },
	};
	static const int optional[] = { REG(ORIG_R3), REG(DAR), REG(DSISR) };
	struct fake_pmi *pmi = test->priv;

	for (int i = 0; i < ARRAY_SIZE(frames); i++) {
		mark_frame(&pmi->regs, frames[i].trap);
		for (int j = 0; j < ARRAY_SIZE(optional); j++) {
			int idx = optional[j];

			KUNIT_EXPECT_EQ_MSG(test, perf_reg_value(&pmi->regs, idx),
					    frames[i].saved & BIT_ULL(idx) ? MARK(idx) : 0,
					    "trap %#lx, register %d", frames[i].trap, idx);
		}
	}
}

static void the_latch_is_for_its_own_interrupt(struct kunit *test)
{
	struct fake_pmi *pmi = test->priv;

	reset_pmi(pmi, INTERRUPT_PERFMON);
	take_sample(pmi, reg_sources);
	KUNIT_ASSERT_NE(test, pmi->sampled[REG(MMCRA)], 0);
	KUNIT_EXPECT_EQ(test, perf_reg_value(&pmi->regs, REG(MMCRA)), 0);

	/* The next interrupt has no use for MMCRA, and must not offer the old value. */
	reset_pmi(pmi, INTERRUPT_PERFMON);
	pmi->event.attr.sample_regs_intr = REG_BIT(NIP);
	take_sample(pmi, reg_sources);
	KUNIT_EXPECT_EQ(test, pmi->sampled[REG(MMCRA)], 0);
}

static void kernel_addresses_are_hidden_from_user_events(struct kunit *test)
{
	static const int addresses[] = { REG(SIAR), REG(SDAR) };
	struct fake_pmi *pmi = test->priv;

	if (!(readable_pmu_regs() & REG_BIT(SIAR)))
		kunit_skip(test, "this CPU has no extended registers");

	for (int i = 0; i < ARRAY_SIZE(addresses); i++) {
		int kernel = addresses[i], user = addresses[!i];

		for (int exclude = 0; exclude <= 1; exclude++) {
			reset_pmi(pmi, INTERRUPT_PERFMON);
			pmi->pmu[kernel] = PAGE_OFFSET;
			pmi->event.attr.exclude_kernel = exclude;
			take_sample(pmi, reg_sources);
			KUNIT_EXPECT_EQ(test, pmi->sampled[kernel], exclude ? 0 : PAGE_OFFSET);
			KUNIT_EXPECT_EQ(test, pmi->sampled[user], MARK(user));
		}
	}
}

static int sample_regs_test_init(struct kunit *test)
{
	test->priv = kunit_kzalloc(test, sizeof(struct fake_pmi), GFP_KERNEL);
	return test->priv ? 0 : -ENOMEM;
}

static struct kunit_case sample_regs_cases[] = {
	KUNIT_CASE(each_register_comes_from_its_place),
	KUNIT_CASE(swapping_any_two_rows_is_noticed),
	KUNIT_CASE(unsaved_fields_read_as_zero),
	KUNIT_CASE(the_latch_is_for_its_own_interrupt),
	KUNIT_CASE(kernel_addresses_are_hidden_from_user_events),
	{}
};

static struct kunit_suite sample_regs_suite = {
	.name = "powerpc_sample_regs",
	.init = sample_regs_test_init,
	.test_cases = sample_regs_cases,
};

kunit_test_suite(sample_regs_suite);
