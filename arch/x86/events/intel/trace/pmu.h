/* SPDX-License-Identifier: GPL-2.0 */
/* What the files of the two PMUs offer each other, beyond buffers and sessions. */
#ifndef _INTEL_TRACE_PMU_H
#define _INTEL_TRACE_PMU_H

#include <linux/init.h>
#include <linux/types.h>

struct attribute_group;
struct perf_event;
struct pmu;

extern struct pmu pt_pmu;

int __init pt_pmu_register(void);
const struct attribute_group **__init pt_sysfs_groups(void);

bool aux_rings_exist(void);
void aux_rings_refuse_new(void);

#ifdef CONFIG_EARLY_PT
void intel_trace_note_borrower(const struct perf_event *event);
#else
static inline void intel_trace_note_borrower(const struct perf_event *event) { }
#endif

#ifdef CONFIG_INTEL_TRACE_BTS_PMU
void bts_session_freeze(void);
#else
static inline void bts_session_freeze(void) { }
#endif

#endif /* _INTEL_TRACE_PMU_H */
