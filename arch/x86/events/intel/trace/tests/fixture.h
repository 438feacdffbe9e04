/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An intel_pt event that a test schedules by hand, and a watch on the unit's
 * MSRs that can play an NMI after any access to them.
 */
#ifndef _INTEL_TRACE_TESTS_FIXTURE_H
#define _INTEL_TRACE_TESTS_FIXTURE_H

#include <linux/perf_event.h>

struct kunit;

/**
 * struct fixture - a test's &kunit.priv
 * @event: an event with an AUX area, which is disabled as far as the perf core knows
 * @cpu: the CPU that the test is bound to
 * @accesses: how many times the unit's MSRs have been read or written
 * @ctl_writes: how many of those accesses wrote the control register
 * @live_writes: how many wrote another register while TraceEn was set
 * @live_reads: how many read the output pointers while TraceEn was set
 * @nmi: the simulated NMI, which runs once and is then set to NULL
 * @nmi_after: how many more accesses pass before the one that @nmi follows
 * @points: how often fixture_next_point() has set @nmi
 * @seen: a place for @nmi to store what it saw
 */
struct fixture {
	struct perf_event *event;
	int cpu;
	unsigned int accesses;
	unsigned int ctl_writes;
	unsigned int live_writes;
	unsigned int live_reads;
	void (*nmi)(struct fixture *fixture);
	unsigned int nmi_after;
	unsigned int points;
	u64 seen;
};

int fixture_init(struct kunit *test);
struct perf_event *fixture_create_event(void);
struct perf_event *fixture_add_event(struct kunit *test, bool snapshot);
bool fixture_tracing(void);
u64 fixture_aux_head(const struct fixture *fixture);
bool fixture_sample(struct fixture *fixture);
bool fixture_next_point(struct fixture *fixture, void (*nmi)(struct fixture *fixture));

#endif /* _INTEL_TRACE_TESTS_FIXTURE_H */
