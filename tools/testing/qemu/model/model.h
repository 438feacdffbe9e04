/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A model of Intel PT, BTS and the architectural PMU: one struct x86_trace
 * for each CPU. It belongs to that CPU's thread, or to the main thread while
 * the machine is stopped.
 */
#ifndef X86_TRACE_MODEL_H
#define X86_TRACE_MODEL_H

#include "qemu/timer.h"
#include "qemu/seqlock.h"
#include "system/cpu-timers.h"
#include "system/cpu-timers-internal.h"
#include "hooks.h"
#include "pt.h"

/* A real CPU, as far as the model tells them apart. */
struct trace_part {
	const char *name;
	uint32_t signature;
	uint32_t max_leaf;
	const struct pt_caps *pt;	/* NULL: no PT, and no debug store */
	const struct pt_caps *pt_odd;	/* if odd CPUs differ */
	uint32_t crystal_khz;		/* 0: CPUID does not tell of it */
	uint8_t bus_ratio;
	uint64_t arch_capabilities;
	bool pt_suspends_bts;
	bool vmx_stops_pt;
	bool fup_before_enable;		/* erratum BDM70 */
	bool needs_branch_en;		/* erratum BDM106 */
};

/* The device's properties, which device.c describes. */
struct trace_options {
	uint32_t seed;
	uint32_t overflow;
	uint32_t skid;
	uint32_t corrupt;
	int64_t tsc_adjust;
	bool defer;
	bool vary;
	bool hold;
	bool left_on;
};

#define PMU_GENERAL	4
#define PMU_FIXED	3
#define PMU_WIDTH	48
#define PMU_STATUS_TOPA	BIT_ULL(55)

enum pmu_source {
	PMU_NOTHING,
	PMU_CYCLES,
	PMU_INSTRUCTIONS,
	PMU_BRANCHES,
	PMU_SOURCES
};

struct pmu_counter {
	uint64_t value;
	enum pmu_source source;		/* PMU_NOTHING while disabled */
	bool os, user, interrupts;
};

struct pmu {
	uint64_t select[PMU_GENERAL];
	uint64_t fixed_ctrl, global_ctrl;
	uint64_t status;		/* atomic: a late PMI sets it from a timer */
	struct pmu_counter counters[PMU_GENERAL + PMU_FIXED];

	/* The counters hold all that the sources had reached at these values. */
	uint64_t seen[PMU_SOURCES];
	uint64_t branches;
	bool in_user, halted;
	bool counts_flow;		/* a counter needs each branch reported */
	bool tells_cpl;			/* a counter runs at some CPLs only */

	QEMUTimer *overflow_timer;
	uint64_t overflow_tsc;		/* when that fires */
	QEMUTimer *skid_timer;
	uint64_t late_status;		/* what that adds to status; under the BQL */
};

struct bts {
	uint64_t debugctl, ds_area;
	bool on;
	bool signalled;			/* since the index reached the threshold */
};

struct trace_clock {
	uint64_t start;			/* trace_ticks() when the TSC was 0 */
	uint64_t adjust;		/* IA32_TSC_ADJUST */
	uint32_t tsc_khz;
	uint32_t numerator, denominator;	/* of the TSC's rate to the crystal's */
};

enum vmx_exit_reason {
	VMX_EXIT_NMI = 0,
	VMX_EXIT_INTERRUPT = 1,
	VMX_EXIT_WRMSR = 32,
};

struct vmx {
	uint64_t vmcs;			/* 0 outside VMX operation */
	uint64_t tsc_offset, guest_cr3, entry_load, exit_load;
	uint64_t guest_ip, host_ip;
	target_ulong host_regs[CPU_NB_REGS];
	enum vmx_exit_reason exit_reason;
	bool entering;			/* once this WRMSR has completed */
	bool non_root;
};

struct x86_trace {
	CPUX86State *env;
	const struct trace_part *part;
	struct trace_options options;
	int log_fd;
	GRand *random;
	/* The base of CS as of the last far transfer, so the next one knows its source. */
	uint64_t cs_base;
	bool awaits_sipi;
	struct trace_clock clock;
	QEMUTimer *mtc_timer;

	struct pt pt;
	struct bts bts;
	struct pmu pmu;
	struct vmx vmx;
};

static inline struct x86_trace *pt_cpu(struct pt *pt)
{
	return container_of(pt, struct x86_trace, pt);
}

static inline bool trace_in_user(struct x86_trace *t)
{
	return t->env->hflags & HF_CPL_MASK;
}

/* From 0 to @limit - 1. */
static inline uint32_t trace_random(struct x86_trace *t, uint32_t limit)
{
	return g_rand_int(t->random) % limit;
}

/* As cpu_get_tsc(), without the locks that would cost more than the rest of a branch. */
static inline uint64_t trace_ticks(struct x86_trace *t)
{
	CPUState *cs = env_cpu(t->env);
	int64_t executed;

	if (!icount_enabled())
		return timers_state.cpu_ticks_offset +
		       (timers_state.cpu_ticks_enabled ? cpu_get_host_ticks() : 0);

	executed = cs->icount_budget - cs->neg.icount_decr.u16.low - cs->icount_extra;
	return timers_state.qemu_icount_bias +
	       ((timers_state.qemu_icount + executed) << timers_state.icount_time_shift);
}

/* The TSC without what software has added, so it keeps step with the crystal. */
static inline uint64_t trace_tsc(struct x86_trace *t)
{
	return trace_ticks(t) - t->clock.start;
}

/* What RDTSC and TSC packets add to that. */
static inline uint64_t trace_tsc_offset(struct x86_trace *t)
{
	return t->clock.adjust + (t->vmx.non_root ? t->vmx.tsc_offset : 0);
}

/* CR3 as PT sees it. */
static inline uint64_t trace_cr3(struct x86_trace *t)
{
	return t->vmx.non_root ? t->vmx.guest_cr3 : t->env->cr[3];
}

/* hooks.c */
enum x86_trace_access trace_write_msr(struct x86_trace *t, uint32_t msr, uint64_t value,
				      uint64_t ip);

/* clock.c */
uint32_t trace_find_tsc_khz(void);
void trace_clock_create(struct x86_trace *t, uint32_t tsc_khz);
enum x86_trace_access trace_clock_rdmsr(struct x86_trace *t, uint32_t msr, uint64_t *value);
enum x86_trace_access trace_clock_wrmsr(struct x86_trace *t, uint32_t msr, uint64_t value);
void trace_set_timer(struct x86_trace *t, QEMUTimer *timer, uint64_t ticks);

/* vmx.c */
enum x86_trace_access vmx_rdmsr(struct x86_trace *t, uint32_t msr, uint64_t *value);
enum x86_trace_access vmx_wrmsr(struct x86_trace *t, uint32_t msr, uint64_t value, uint64_t ip);
void vmx_enter(struct x86_trace *t, uint64_t from, uint64_t next);
void vmx_exit(struct x86_trace *t, uint64_t from, enum vmx_exit_reason reason);

/* device.c. The arguments after @event are names, each with a uint64_t, then NULL. */
void G_GNUC_NULL_TERMINATED trace_log(struct x86_trace *t, const char *event, ...);

/* parts.c */
const struct trace_part *trace_find_part(const char *name, Error **errp);
enum x86_trace_access trace_part_rdmsr(struct x86_trace *t, uint32_t msr, uint64_t *value);

/* pmu.c */
void pmu_create(struct x86_trace *t);
void pmu_reset(struct x86_trace *t);
enum x86_trace_access pmu_rdmsr(struct x86_trace *t, uint32_t msr, uint64_t *value);
enum x86_trace_access pmu_wrmsr(struct x86_trace *t, uint32_t msr, uint64_t value);
bool pmu_rdpmc(struct x86_trace *t, uint32_t index, uint64_t *value);
void pmu_branch(struct x86_trace *t);
void pmu_set_state(struct x86_trace *t, bool halted);
void pmu_trace_interrupt(struct x86_trace *t, uint64_t status);

/* bts.c */
void bts_reset(struct x86_trace *t);
enum x86_trace_access bts_rdmsr(struct x86_trace *t, uint32_t msr, uint64_t *value);
enum x86_trace_access bts_wrmsr(struct x86_trace *t, uint32_t msr, uint64_t value);
bool bts_records(struct x86_trace *t);
void bts_branch(struct x86_trace *t, uint64_t from, uint64_t to);
void bts_exception(struct x86_trace *t, int vector);

static inline bool trace_is_canonical(struct x86_trace *t, uint64_t address)
{
	int bits = t->env->features[FEAT_7_0_ECX] & CPUID_7_0_ECX_LA57 ? 57 : 48;

	return sextract64(address, 0, bits) == address;
}

#endif
