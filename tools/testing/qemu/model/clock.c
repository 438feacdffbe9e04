// SPDX-License-Identifier: GPL-2.0-or-later
/* The TSC and the crystal. Both start from 0 when the machine is reset or wakes from S3. */

#include "qemu/osdep.h"
#include "model.h"

#define ICOUNT_TSC_KHZ		1000000
#define MEASURE_NS		(20 * SCALE_MS)

/* Reads the host's two clocks at one moment: a try in which we were preempted is made again. */
static void read_host_clocks(int64_t *ticks, int64_t *ns)
{
	int64_t before;

	do {
		before = get_clock();
		*ticks = cpu_get_host_ticks();
		*ns = get_clock();
	} while (*ns - before > 5 * SCALE_US);
}

/* Without icount the TSC is the host's, which is measured to the nearest MHz. */
uint32_t trace_find_tsc_khz(void)
{
	int64_t ticks[2], ns[2];

	if (icount_enabled())
		return ICOUNT_TSC_KHZ;

	read_host_clocks(&ticks[0], &ns[0]);
	g_usleep(MEASURE_NS / SCALE_US);
	read_host_clocks(&ticks[1], &ns[1]);
	return 1000 * (uint32_t)(1000.0 * (ticks[1] - ticks[0]) / (ns[1] - ns[0]) + 0.5);
}

static uint32_t common_divisor(uint32_t a, uint32_t b)
{
	return b ? common_divisor(b, a % b) : a;
}

void trace_clock_create(struct x86_trace *t, uint32_t tsc_khz)
{
	uint32_t divisor = common_divisor(tsc_khz, t->part->crystal_khz);

	t->clock.tsc_khz = tsc_khz;
	t->clock.numerator = tsc_khz / divisor;
	t->clock.denominator = t->part->crystal_khz / divisor;
}

enum x86_trace_access trace_clock_rdmsr(struct x86_trace *t, uint32_t msr, uint64_t *value)
{
	if (msr != MSR_TSC_ADJUST)
		return X86_TRACE_NOT_OURS;
	*value = t->clock.adjust;
	return X86_TRACE_DONE;
}

/* No packet tells of the step; the next TSC packet simply has it. */
enum x86_trace_access trace_clock_wrmsr(struct x86_trace *t, uint32_t msr, uint64_t value)
{
	if (msr != MSR_TSC_ADJUST)
		return X86_TRACE_NOT_OURS;
	t->clock.adjust = value;
	return X86_TRACE_DONE;
}

/* Sets @timer to fire no sooner than @ticks of the TSC from now. */
void trace_set_timer(struct x86_trace *t, QEMUTimer *timer, uint64_t ticks)
{
	timer_mod(timer, qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL) + 1 +
			 muldiv64(ticks, SCALE_MS, t->clock.tsc_khz));
}

uint64_t x86_trace_rdtsc(CPUX86State *env)
{
	return cpu_get_tsc(env) - env->trace->clock.start + trace_tsc_offset(env->trace);
}
