/* SPDX-License-Identifier: GPL-2.0 */
/* What a PMU's interrupt handler does for the registers in its samples. */
#ifndef _POWERPC_PERF_SAMPLE_REGS_H
#define _POWERPC_PERF_SAMPLE_REGS_H

#include <linux/perf_event.h>

#ifdef CONFIG_PPC_PERF_SAMPLE_REGS

void perf_regs_latch(struct perf_event *const *events, int nr);
int perf_regs_overflow(struct perf_event *event, struct perf_sample_data *data,
		       struct pt_regs *regs);

#else

static inline void perf_regs_latch(struct perf_event *const *events, int nr) { }

static inline int perf_regs_overflow(struct perf_event *event, struct perf_sample_data *data,
				     struct pt_regs *regs)
{
	return perf_event_overflow(event, data, regs);
}

#endif /* CONFIG_PPC_PERF_SAMPLE_REGS */
#endif /* _POWERPC_PERF_SAMPLE_REGS_H */
