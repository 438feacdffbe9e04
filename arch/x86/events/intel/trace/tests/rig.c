// SPDX-License-Identifier: GPL-2.0
/* What the tests of the unit and of perf's sessions stand on. */

#include <kunit/test.h>
#include <linux/perf_event.h>
#include <linux/sched.h>

#include <asm/msr-trace.h>
#include <asm/msr.h>

/* Only mmap() can give an event an AUX area through the core's public interface. */
#include "../../../../../../kernel/events/internal.h"
#include "../pmu.h"
#include "../unit.h"
#include "rig.h"

#define DATA_PAGES	16
#define AUX_PAGES	8
#define SAMPLE_BYTES	64

/* Asks the hardware, past the watch. */
bool rig_tracing(void)
{
	return __rdmsr(MSR_IA32_RTIT_CTL) & RTIT_CTL_TRACEEN;
}

static bool is_watched(const struct rig *rig, unsigned int msr)
{
	return raw_smp_processor_id() == rig->cpu &&
	       msr >= MSR_IA32_RTIT_OUTPUT_BASE && msr <= MSR_IA32_RTIT_ADDR3_B;
}

static void count_access(struct rig *rig)
{
	void (*nmi)(struct rig *rig) = rig->nmi;

	rig->accesses++;
	if (nmi && !rig->nmi_after--) {
		rig->nmi = NULL;
		nmi(rig);
	}
}

/*
 * The condition of a loop whose body meets @nmi after its first access to an
 * MSR, then after its second, and so on, until it makes no more.
 */
bool rig_next_point(struct rig *rig, void (*nmi)(struct rig *rig))
{
	bool ran_out = rig->nmi;

	rig->nmi = ran_out ? NULL : nmi;
	rig->nmi_after = rig->points++;
	return !ran_out;
}

static void watch_write(void *data, unsigned int msr, u64 value, int failed)
{
	struct rig *rig = data;

	if (!is_watched(rig, msr))
		return;
	if (msr == MSR_IA32_RTIT_CTL)
		rig->ctl_writes++;
	else
		rig->live_writes += rig_tracing();
	count_access(rig);
}

static void watch_read(void *data, unsigned int msr, u64 value, int failed)
{
	struct rig *rig = data;

	if (!is_watched(rig, msr))
		return;
	if (msr != MSR_IA32_RTIT_CTL)
		rig->live_reads += rig_tracing();
	count_access(rig);
}

static void stop_watching(void *data)
{
	unregister_trace_write_msr(watch_write, data);
	unregister_trace_read_msr(watch_read, data);
	tracepoint_synchronize_unregister();
}

int rig_init(struct kunit *test)
{
	struct rig *rig = kunit_kzalloc(test, sizeof(*rig), GFP_KERNEL);

	if (!pt_cap(&pt_common_caps, PT_CAP_topa_output))
		kunit_skip(test, "this machine has no Intel PT");
	KUNIT_ASSERT_NOT_NULL(test, rig);
	test->priv = rig;

	rig->cpu = cpumask_first(cpu_online_mask);
	KUNIT_ASSERT_EQ(test, set_cpus_allowed_ptr(current, cpumask_of(rig->cpu)), 0);
	KUNIT_ASSERT_EQ(test, register_trace_write_msr(watch_write, rig), 0);
	KUNIT_ASSERT_EQ(test, register_trace_read_msr(watch_read, rig), 0);
	return kunit_add_action_or_reset(test, stop_watching, rig);
}

/* It traces user space only, so that no real PMI comes from a test's few packets. */
struct perf_event *rig_create_event(void)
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

struct perf_event *rig_add_event(struct kunit *test, bool snapshot)
{
	struct perf_event *event = rig_create_event();
	struct rig *rig = test->priv;
	struct perf_buffer *rb;

	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, event);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, release_event, event), 0);

	rb = rb_alloc(DATA_PAGES, 0, rig->cpu, 0);
	KUNIT_ASSERT_NOT_NULL(test, rb);
	KUNIT_ASSERT_EQ(test, rb_alloc_aux(rb, event, 0, AUX_PAGES, 0,
					   snapshot ? 0 : RING_BUFFER_WRITABLE), 0);
	atomic_set(&rb->aux_mmap_count, 1);
	/* Only this CPU uses it. */
	WRITE_ONCE(event->rb, rb);
	rig->event = event;
	return event;
}

/* What user space has been told of. */
u64 rig_aux_head(const struct rig *rig)
{
	return rig->event->rb->user_page->aux_head;
}

/* Takes an AUX sample, and returns whether it has any trace. */
bool rig_sample(struct rig *rig)
{
	struct perf_output_handle handle;
	struct perf_sample_data data;
	bool has_trace;
	void *bytes;

	if (WARN_ON(perf_output_begin(&handle, &data, rig->event, SAMPLE_BYTES)))
		return false;

	/* The test's records are too few to reach the end of the first page. */
	bytes = memset(handle.addr, 0xff, SAMPLE_BYTES);
	WARN_ON(pt_pmu.snapshot_aux(rig->event, &handle, SAMPLE_BYTES) != SAMPLE_BYTES);
	has_trace = memchr_inv(bytes, 0, SAMPLE_BYTES);
	perf_output_end(&handle);
	return has_trace;
}
