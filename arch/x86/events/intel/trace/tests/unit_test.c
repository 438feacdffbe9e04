// SPDX-License-Identifier: GPL-2.0
/*
 * The changes of ownership that an emulator or an idle test machine never sees:
 * VMX, guests, LBR, PEBS, and an NMI between any two accesses to an MSR. They run on
 * the real unit. Those about the recorder need early_pt.
 */

#include <kunit/test.h>

#include "../../../perf_event.h"
#include "../pmu.h"
#include "../pt_session.h"
#include "../unit_perf.h"
#include "fixture.h"

static enum pt_owner owner(void)
{
	return pt_unit_owner(raw_smp_processor_id());
}

static void need_recorder(struct kunit *test)
{
	if (owner() != PT_OWNER_RECORDER)
		kunit_skip(test, "the recorder is not running");
}

static void schedule_in(struct kunit *test, struct perf_event *event)
{
	KUNIT_EXPECT_EQ(test, pt_pmu.add(event, PERF_EF_START), 0);
}

static void set_paused(struct perf_event *event, bool paused)
{
	event->hw.aux_paused = paused;
	if (paused)
		pt_pmu.stop(event, PERF_EF_PAUSE);
	else
		pt_pmu.start(event, PERF_EF_RESUME);
}

/* Tells the unit what KVM would, on a CPU that can or cannot trace under VMX. */
static void set_vmx(bool on, bool traces_in_vmx)
{
	bool really = this_cpu_xchg(pt_unit.caps.traces_in_vmx, traces_in_vmx);

	intel_pt_handle_vmx(on);
	this_cpu_write(pt_unit.caps.traces_in_vmx, really);
}

static void thaw(void)
{
	pt_unit_release(PT_OWNER_FROZEN);
}

static void play_pmi(struct fixture *fixture)
{
	intel_pt_interrupt();
}

static void play_pause(struct fixture *fixture)
{
	set_paused(fixture->event, true);
}

static void play_sample(struct fixture *fixture)
{
	bool tracing = fixture_tracing();
	unsigned int ctl_writes = fixture->ctl_writes;

	if (fixture_sample(fixture) && tracing && fixture->ctl_writes == ctl_writes)
		fixture->seen++;
}

static void play_freeze(struct fixture *fixture)
{
	struct pt_msrs msrs;

	pt_unit_freeze(&msrs);
	fixture->seen += fixture_tracing();
}

static void vmx_sees_no_write_to_the_control_register(struct kunit *test)
{
	struct perf_event *event = fixture_add_event(test, false);
	struct fixture *fixture = test->priv;

	guard(irqsave)();
	schedule_in(test, event);
	set_vmx(true, false);
	KUNIT_EXPECT_FALSE(test, fixture_tracing());
	KUNIT_EXPECT_EQ(test, owner(), PT_OWNER_VMX);

	fixture->ctl_writes = 0;
	intel_pt_interrupt();
	set_paused(event, true);
	set_paused(event, false);
	pt_pmu.del(event, 0);
	schedule_in(test, event);
	KUNIT_EXPECT_EQ(test, fixture->ctl_writes, 0);

	set_vmx(false, false);
	KUNIT_EXPECT_TRUE(test, fixture_tracing());
	KUNIT_EXPECT_EQ(test, this_cpu_read(pt_session.handle.aux_flags), PERF_AUX_FLAG_PARTIAL);
	pt_pmu.del(event, 0);
}

static void a_pmi_just_before_vmxon_really_stops(struct kunit *test)
{
	struct perf_event *event = fixture_add_event(test, false);
	struct fixture *fixture = test->priv;

	guard(irqsave)();
	schedule_in(test, event);

	/* The claim has been noted, and nothing has been done about it yet. */
	this_cpu_or(pt_unit.claims, BIT(PT_OWNER_VMX));
	intel_pt_interrupt();
	KUNIT_EXPECT_FALSE(test, fixture_tracing());
	set_vmx(false, false);

	while (fixture_next_point(fixture, play_pmi)) {
		set_vmx(true, false);
		KUNIT_EXPECT_FALSE(test, fixture_tracing());
		set_vmx(false, false);
		KUNIT_EXPECT_TRUE(test, fixture_tracing());
	}
	pt_pmu.del(event, 0);
	KUNIT_EXPECT_GT(test, fixture->points, 4);
	KUNIT_EXPECT_EQ(test, fixture->live_writes, 0);
}

static void the_recorder_yields_to_vmx_only_where_it_must(struct kunit *test)
{
	need_recorder(test);

	guard(irqsave)();
	set_vmx(true, true);
	KUNIT_EXPECT_TRUE(test, fixture_tracing());
	set_vmx(false, true);

	set_vmx(true, false);
	KUNIT_EXPECT_FALSE(test, fixture_tracing());
	set_vmx(false, false);
	KUNIT_EXPECT_TRUE(test, fixture_tracing());
	KUNIT_EXPECT_EQ(test, owner(), PT_OWNER_RECORDER);
}

static void an_lbr_event_that_is_scheduled_out_costs_the_recorder_nothing(struct kunit *test)
{
	bool really = x86_pmu.lbr_pt_coexist;
	int cpu;

	need_recorder(test);

	x86_pmu.lbr_pt_coexist = false;
	KUNIT_EXPECT_EQ(test, x86_add_exclusive(x86_lbr_exclusive_lbr), 0);
	for_each_online_cpu(cpu)
		KUNIT_EXPECT_EQ(test, pt_unit_owner(cpu), PT_OWNER_RECORDER);
	KUNIT_EXPECT_EQ(test, PTR_ERR(fixture_create_event()), -EBUSY);
	x86_del_exclusive(x86_lbr_exclusive_lbr);
	x86_pmu.lbr_pt_coexist = really;
}

static void lbr_keeps_pt_out_only_where_it_must(struct kunit *test)
{
	struct perf_event *event = kunit_kzalloc(test, sizeof(*event), GFP_KERNEL);
	bool really = x86_pmu.lbr_pt_coexist;

	need_recorder(test);
	KUNIT_ASSERT_NOT_NULL(test, event);

	guard(irqsave)();
	x86_pmu.lbr_pt_coexist = false;
	intel_pt_lbr_add(event);
	intel_pt_lbr_add(event);
	intel_pt_lbr_del();
	KUNIT_EXPECT_EQ(test, owner(), PT_OWNER_LBR);
	KUNIT_EXPECT_FALSE(test, fixture_tracing());
	intel_pt_lbr_del();
	KUNIT_EXPECT_TRUE(test, fixture_tracing());

	x86_pmu.lbr_pt_coexist = true;
	intel_pt_lbr_add(event);
	KUNIT_EXPECT_TRUE(test, fixture_tracing());
	intel_pt_lbr_del();
	x86_pmu.lbr_pt_coexist = really;
}

static void the_recorder_pauses_for_a_guest(struct kunit *test)
{
	need_recorder(test);

	guard(irqsave)();
	intel_pt_guest_enter();
	KUNIT_EXPECT_FALSE(test, fixture_tracing());
	intel_pt_guest_exit();
	KUNIT_EXPECT_TRUE(test, fixture_tracing());
}

static void an_exit_from_a_guest_undoes_no_stop(struct kunit *test)
{
	struct pt_msrs msrs;

	need_recorder(test);

	guard(irqsave)();
	intel_pt_guest_enter();
	pt_unit_freeze(&msrs);
	intel_pt_guest_exit();
	KUNIT_EXPECT_FALSE(test, fixture_tracing());
	thaw();

	intel_pt_guest_enter();
	pt_unit_stop_recorder(&msrs);
	intel_pt_guest_exit();
	KUNIT_EXPECT_FALSE(test, fixture_tracing());

	/* A start has to wait for the exit. */
	intel_pt_guest_enter();
	pt_unit_start_recorder(&msrs);
	KUNIT_EXPECT_FALSE(test, fixture_tracing());
	intel_pt_guest_exit();
	KUNIT_EXPECT_TRUE(test, fixture_tracing());
}

static void perf_traces_on_through_a_guest(struct kunit *test)
{
	struct perf_event *event = fixture_add_event(test, false);

	guard(irqsave)();
	schedule_in(test, event);
	intel_pt_guest_enter();
	KUNIT_EXPECT_TRUE(test, fixture_tracing());
	intel_pt_interrupt();
	KUNIT_EXPECT_TRUE(test, fixture_tracing());
	intel_pt_guest_exit();
	KUNIT_EXPECT_EQ(test, this_cpu_read(pt_unit.loaded), PT_OWNER_PERF);
	KUNIT_EXPECT_EQ(test, this_cpu_read(pt_session.handle.aux_flags), 0);
	pt_pmu.del(event, 0);
}

static void pebs_takes_only_a_pt_event_as_its_output(struct kunit *test)
{
	struct perf_event *event = fixture_add_event(test, false);
	struct perf_event *other = kunit_kzalloc(test, sizeof(*other), GFP_KERNEL);
	bool really = x86_pmu.intel_cap.pebs_output_pt_available;

	KUNIT_ASSERT_NOT_NULL(test, other);
	if (!x86_pmu.aux_output_match)
		kunit_skip(test, "this machine has no architectural PMU");

	x86_pmu.intel_cap.pebs_output_pt_available = 1;
	KUNIT_EXPECT_TRUE(test, x86_pmu.aux_output_match(event));
	KUNIT_EXPECT_FALSE(test, x86_pmu.aux_output_match(other));
	x86_pmu.intel_cap.pebs_output_pt_available = really;
}

static void no_sample_copies_a_live_trace(struct kunit *test)
{
	struct perf_event *event = fixture_add_event(test, true);
	struct fixture *fixture = test->priv;

	guard(irqsave)();
	while (fixture_next_point(fixture, play_sample)) {
		schedule_in(test, event);
		set_paused(event, true);
		set_paused(event, false);
		KUNIT_EXPECT_TRUE(test, fixture_tracing());
		pt_pmu.del(event, 0);
	}
	schedule_in(test, event);
	KUNIT_EXPECT_TRUE(test, fixture_sample(fixture));
	pt_pmu.del(event, 0);

	KUNIT_EXPECT_GT(test, fixture->points, 4);
	KUNIT_EXPECT_EQ(test, fixture->seen, 0);
	KUNIT_EXPECT_EQ(test, fixture->live_reads, 0);
}

static void a_pmi_during_a_start_is_not_lost(struct kunit *test)
{
	struct perf_event *event = fixture_add_event(test, false);
	struct fixture *fixture = test->priv;
	u64 head;

	guard(irqsave)();
	while (fixture_next_point(fixture, play_pmi)) {
		schedule_in(test, event);
		KUNIT_EXPECT_TRUE(test, fixture_tracing());
		pt_pmu.del(event, 0);
		KUNIT_EXPECT_NE(test, this_cpu_read(pt_unit.loaded), PT_OWNER_PERF);
	}
	KUNIT_EXPECT_EQ(test, fixture->live_writes, 0);

	/* A restart makes one access, which sets TraceEn. Only a PMI moves the head after it. */
	schedule_in(test, event);
	pt_pmu.stop(event, PERF_EF_UPDATE);
	head = fixture_aux_head(fixture);
	fixture->nmi = play_pmi;
	fixture->nmi_after = 0;
	pt_pmu.start(event, 0);
	KUNIT_EXPECT_GT(test, fixture_aux_head(fixture), head);
	pt_pmu.del(event, 0);
}

static void a_pause_during_a_pmi_is_not_lost(struct kunit *test)
{
	struct perf_event *event = fixture_add_event(test, false);
	struct fixture *fixture = test->priv;

	guard(irqsave)();
	schedule_in(test, event);
	while (fixture_next_point(fixture, play_pause)) {
		intel_pt_interrupt();
		KUNIT_EXPECT_EQ(test, fixture_tracing(), !!fixture->nmi);
		if (!fixture->nmi)
			set_paused(event, false);
	}
	pt_pmu.del(event, 0);
	KUNIT_EXPECT_GT(test, fixture->points, 3);
}

static void a_freeze_asks_the_hardware(struct kunit *test)
{
	struct perf_event *event = fixture_add_event(test, false);
	struct pt_msrs first, second;

	guard(irqsave)();
	schedule_in(test, event);
	this_cpu_and(pt_unit.hw.ctl, ~(u64)RTIT_CTL_TRACEEN);

	pt_unit_freeze(&first);
	KUNIT_EXPECT_FALSE(test, fixture_tracing());
	KUNIT_EXPECT_TRUE(test, first.ctl & RTIT_CTL_TRACEEN);
	pt_unit_freeze(&second);
	KUNIT_EXPECT_MEMEQ(test, &first, &second, sizeof(first));

	pt_pmu.del(event, 0);
	thaw();
}

static void nothing_starts_after_a_freeze_in_a_hand_over(struct kunit *test)
{
	struct perf_event *event = fixture_add_event(test, false);
	struct fixture *fixture = test->priv;

	need_recorder(test);

	guard(irqsave)();
	while (fixture_next_point(fixture, play_freeze)) {
		schedule_in(test, event);
		pt_pmu.del(event, 0);
		KUNIT_EXPECT_EQ(test, fixture_tracing(), !!fixture->nmi);
		thaw();
	}
	KUNIT_EXPECT_GT(test, fixture->points, 10);
	KUNIT_EXPECT_EQ(test, fixture->seen, 0);
	KUNIT_EXPECT_EQ(test, fixture->live_writes, 0);
}

static void registers_that_were_reset_are_written_again(struct kunit *test)
{
	struct perf_event *event = fixture_add_event(test, false);
	u64 base;

	guard(irqsave)();
	schedule_in(test, event);
	base = __rdmsr(MSR_IA32_RTIT_OUTPUT_BASE);

	intel_pt_suspend();
	KUNIT_EXPECT_FALSE(test, fixture_tracing());
	wrmsrl(MSR_IA32_RTIT_OUTPUT_BASE, 0);
	intel_pt_resume();

	KUNIT_EXPECT_TRUE(test, fixture_tracing());
	KUNIT_EXPECT_EQ(test, __rdmsr(MSR_IA32_RTIT_OUTPUT_BASE), base);
	pt_pmu.del(event, 0);
}

static void a_lesser_cpu_refuses_what_it_lacks(struct kunit *test)
{
	struct perf_event *event = fixture_add_event(test, false);
	struct pt_unit *unit = raw_cpu_ptr(&pt_unit);
	struct fixture *fixture = test->priv;
	struct pt_caps really = unit->caps;

	guard(irqsave)();
	unit->has_common_caps = false;
	unit->caps.cpuid[CPUID_EBX] = 0;
	schedule_in(test, event);
	pt_pmu.del(event, 0);

	event->attr.config = RTIT_CTL_MTC_EN;
	fixture->accesses = 0;
	KUNIT_EXPECT_EQ(test, pt_pmu.add(event, PERF_EF_START), -EINVAL);
	KUNIT_EXPECT_EQ(test, fixture->accesses, 0);

	unit->caps = really;
	unit->has_common_caps = true;
}

static struct kunit_case unit_cases[] = {
	KUNIT_CASE(vmx_sees_no_write_to_the_control_register),
	KUNIT_CASE(a_pmi_just_before_vmxon_really_stops),
	KUNIT_CASE(the_recorder_yields_to_vmx_only_where_it_must),
	KUNIT_CASE(an_lbr_event_that_is_scheduled_out_costs_the_recorder_nothing),
	KUNIT_CASE(lbr_keeps_pt_out_only_where_it_must),
	KUNIT_CASE(the_recorder_pauses_for_a_guest),
	KUNIT_CASE(an_exit_from_a_guest_undoes_no_stop),
	KUNIT_CASE(perf_traces_on_through_a_guest),
	KUNIT_CASE(pebs_takes_only_a_pt_event_as_its_output),
	KUNIT_CASE(no_sample_copies_a_live_trace),
	KUNIT_CASE(a_pmi_during_a_start_is_not_lost),
	KUNIT_CASE(a_pause_during_a_pmi_is_not_lost),
	KUNIT_CASE(a_freeze_asks_the_hardware),
	KUNIT_CASE(nothing_starts_after_a_freeze_in_a_hand_over),
	KUNIT_CASE(registers_that_were_reset_are_written_again),
	KUNIT_CASE(a_lesser_cpu_refuses_what_it_lacks),
	{}
};

static struct kunit_suite unit_suite = {
	.name = "intel_trace_unit",
	.init = fixture_init,
	.test_cases = unit_cases,
};

kunit_test_suite(unit_suite);
