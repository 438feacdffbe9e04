// SPDX-License-Identifier: GPL-2.0
/* The KUnit fixture for the tests of the unit and of perf's sessions. */

#include <kunit/test.h>
#include <linux/perf_event.h>
#include <linux/sched.h>

#include <asm/msr-trace.h>
#include <asm/msr.h>

/* Only mmap() can give an event an AUX area through the core's public interface. */
#include "../../../../../../kernel/events/internal.h"
#include "../pmu.h"
#include "../unit.h"
#include "fixture.h"

#define DATA_PAGES	16
#define AUX_PAGES	8
#define SAMPLE_BYTES	64

/* Reads the MSR without its tracepoint, so that the access is not counted. */
bool fixture_tracing(void)
{
	return __rdmsr(MSR_IA32_RTIT_CTL) & RTIT_CTL_TRACEEN;
}

static bool is_watched(const struct fixture *fixture, unsigned int msr)
{
	return raw_smp_processor_id() == fixture->cpu &&
	       msr >= MSR_IA32_RTIT_OUTPUT_BASE && msr <= MSR_IA32_RTIT_ADDR3_B;
}

static void count_access(struct fixture *fixture)
{
	void (*nmi)(struct fixture *fixture) = fixture->nmi;

	fixture->accesses++;
	if (nmi && !fixture->nmi_after--) {
		fixture->nmi = NULL;
		nmi(fixture);
	}
}

/*
 * The condition of a loop whose body meets @nmi after its first access to an
 * MSR, then after its second, and so on, until it makes no more.
 */
bool fixture_next_point(struct fixture *fixture, void (*nmi)(struct fixture *fixture))
{
	bool ran_out = fixture->nmi;

	fixture->nmi = ran_out ? NULL : nmi;
	fixture->nmi_after = fixture->points++;
	return !ran_out;
}

static void watch_write(void *data, unsigned int msr, u64 value, int failed)
{
	struct fixture *fixture = data;

	if (!is_watched(fixture, msr))
		return;
	if (msr == MSR_IA32_RTIT_CTL)
		fixture->ctl_writes++;
	else
		fixture->live_writes += fixture_tracing();
	count_access(fixture);
}

static void watch_read(void *data, unsigned int msr, u64 value, int failed)
{
	struct fixture *fixture = data;

	if (!is_watched(fixture, msr))
		return;
	if (msr != MSR_IA32_RTIT_CTL)
		fixture->live_reads += fixture_tracing();
	count_access(fixture);
}

static void stop_watching(void *data)
{
	unregister_trace_write_msr(watch_write, data);
	unregister_trace_read_msr(watch_read, data);
	tracepoint_synchronize_unregister();
}

int fixture_init(struct kunit *test)
{
	struct fixture *fixture = kunit_kzalloc(test, sizeof(*fixture), GFP_KERNEL);

	if (!pt_cap(&pt_common_caps, PT_CAP_topa_output))
		kunit_skip(test, "this machine has no Intel PT");
	KUNIT_ASSERT_NOT_NULL(test, fixture);
	test->priv = fixture;

	fixture->cpu = cpumask_first(cpu_online_mask);
	KUNIT_ASSERT_EQ(test, set_cpus_allowed_ptr(current, cpumask_of(fixture->cpu)), 0);
	KUNIT_ASSERT_EQ(test, register_trace_write_msr(watch_write, fixture), 0);
	KUNIT_ASSERT_EQ(test, register_trace_read_msr(watch_read, fixture), 0);
	return kunit_add_action_or_reset(test, stop_watching, fixture);
}

/* It traces user space only, so that no real PMI comes from a test's few packets. */
struct perf_event *fixture_create_event(void)
{
	struct perf_event_attr attr = {
		.type = pt_pmu.type,
		.size = sizeof(attr),
		.disabled = 1,
		.exclude_kernel = 1,
	};

	return perf_event_create_kernel_counter(&attr, cpumask_first(cpu_online_mask), NULL, NULL,
						NULL);
}

static void release_event(void *data)
{
	struct perf_event *event = data;
	struct perf_buffer *rb = event->rb;

	irq_work_sync(&event->pending_irq);
	WRITE_ONCE(event->rb, NULL);
	perf_event_release_kernel(event);
	if (rb) {
		rb_free_aux(rb);
		ring_buffer_put(rb);
	}
}

struct perf_event *fixture_add_event(struct kunit *test, bool snapshot)
{
	struct perf_event *event = fixture_create_event();
	struct fixture *fixture = test->priv;
	struct perf_buffer *rb;

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, event);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, release_event, event), 0);

	rb = rb_alloc(DATA_PAGES, 0, fixture->cpu, 0);
	KUNIT_ASSERT_NOT_NULL(test, rb);
	KUNIT_ASSERT_EQ(test, rb_alloc_aux(rb, event, 0, AUX_PAGES, 0,
					   snapshot ? 0 : RING_BUFFER_WRITABLE), 0);
	atomic_set(&rb->aux_mmap_count, 1);
	/* Only this CPU uses it. */
	WRITE_ONCE(event->rb, rb);
	fixture->event = event;
	return event;
}

/* What user space has been told of. */
u64 fixture_aux_head(const struct fixture *fixture)
{
	return fixture->event->rb->user_page->aux_head;
}

/* Takes an AUX sample, and returns whether it has any trace. */
bool fixture_sample(struct fixture *fixture)
{
	struct perf_output_handle handle;
	struct perf_sample_data data;
	bool has_trace;
	void *bytes;

	if (WARN_ON(perf_output_begin(&handle, &data, fixture->event, SAMPLE_BYTES)))
		return false;

	/* The test's records are too few to reach the end of the first page. */
	bytes = memset(handle.addr, 0xff, SAMPLE_BYTES);
	WARN_ON(pt_pmu.snapshot_aux(fixture->event, &handle, SAMPLE_BYTES) != SAMPLE_BYTES);
	has_trace = memchr_inv(bytes, 0, SAMPLE_BYTES);
	perf_output_end(&handle);
	return has_trace;
}
