/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Who has the trace unit of a CPU. Nothing else writes its MSRs.
 *
 * Each party claims the unit and releases it on its own, and the owner is the
 * highest claim that stands. So there is no order of events to get wrong: when
 * VMX leaves, whoever is next has the unit again.
 *
 * All functions act on the CPU that they run on and want interrupts off. Only
 * those that say so may be called from an NMI.
 */
#ifndef _INTEL_TRACE_UNIT_H
#define _INTEL_TRACE_UNIT_H

#include <linux/bitops.h>
#include <linux/percpu.h>
#include <linux/types.h>

#include <asm/msr-index.h>

#include "caps.h"
#include "topa.h"

/**
 * enum pt_owner - the parties, in rising order of precedence
 * @PT_OWNER_NOBODY: no claim stands
 * @PT_OWNER_RECORDER: the flight recorder
 * @PT_OWNER_GUEST: KVM runs a guest, whose flow is not the recorder's to keep
 * @PT_OWNER_LBR: an LBR or BTS-sampling event is scheduled in, and PT would suspend it
 * @PT_OWNER_BTS: an intel_bts event is scheduled in, and PT would suspend it
 * @PT_OWNER_PERF: an intel_pt event is scheduled in
 * @PT_OWNER_VMX: VMX operation, on a CPU that cannot trace there
 * @PT_OWNER_OFFLINE: the CPU is down, or was never up
 * @PT_OWNER_SUSPEND: suspend or hibernation
 * @PT_OWNER_SHUTDOWN: reboot or kexec; never released
 * @PT_OWNER_FROZEN: the kernel is dying; never released
 *
 * Only the recorder and perf trace. The others hold the unit to keep it off.
 */
enum pt_owner {
	PT_OWNER_NOBODY,
	PT_OWNER_RECORDER,
	PT_OWNER_GUEST,
	PT_OWNER_LBR,
	PT_OWNER_BTS,
	PT_OWNER_PERF,
	PT_OWNER_VMX,
	PT_OWNER_OFFLINE,
	PT_OWNER_SUSPEND,
	PT_OWNER_SHUTDOWN,
	PT_OWNER_FROZEN,
};

/* An address range; both ends are inside it, and canonical. */
struct pt_range {
	u64 first;
	u64 last;
};

enum pt_range_use {
	PT_RANGE_FILTER = 1,
	PT_RANGE_STOP = 2,
};

#define PT_CTL_RANGES	GENMASK_ULL(47, 32)

/* The bits of the control register that put range @n to a use. */
static inline u64 pt_range_ctl(unsigned int n, enum pt_range_use use)
{
	return (u64)use << (32 + 4 * n);
}

/* The hardware has ended the trace, and holds it until these are cleared. */
#define PT_STATUS_ENDED	(RTIT_STATUS_STOPPED | RTIT_STATUS_ERROR)

/**
 * struct pt_msrs - the registers of a unit
 * @ctl: IA32_RTIT_CTL
 * @status: IA32_RTIT_STATUS
 * @output: where the next byte goes
 * @ranges: IA32_RTIT_ADDRn_A and IA32_RTIT_ADDRn_B, for as many ranges as the CPU has
 */
struct pt_msrs {
	u64 ctl;
	u64 status;
	struct topa_cursor output;
	struct pt_range ranges[PT_MAX_RANGES];
};

/**
 * struct pt_unit - one CPU's unit; private to the unit*.[ch] files and to perf
 * @claims: a bit for each &enum pt_owner that wants the unit
 * @loaded: whose output pointers and status are in the registers, and newer
 *	there than in @recorder or @perf; or nobody's
 * @changing: how many changes to the recorder's claim or trace are under way
 * @present: the CPU has been up, and has PT with ToPA
 * @has_common_caps: the CPU can do all that pt_common_caps promises
 * @hw: what was last written to the registers, or read from them
 * @perf: perf's registers, as of its last stop
 * @recorder: the recorder's registers, as of its last stop
 * @frozen_ctl: the control register, as the first pt_unit_freeze() found it
 * @caps: the CPU's capabilities; valid if @present
 */
struct pt_unit {
	unsigned long claims;
	enum pt_owner loaded;
	u8 changing;
	bool present;
	bool has_common_caps;
	struct pt_msrs hw;
	struct pt_msrs perf;
	struct pt_msrs recorder;
	u64 frozen_ctl;
	struct pt_caps caps;
};

DECLARE_PER_CPU(struct pt_unit, pt_unit);

static inline void pt_unit_begin_change(void)
{
	this_cpu_inc(pt_unit.changing);
	barrier();
}

static inline void pt_unit_end_change(void)
{
	barrier();
	this_cpu_dec(pt_unit.changing);
}

/* Whether the caller has interrupted such a change, and so must not start the recorder. */
static inline bool pt_unit_is_changing(void)
{
	return this_cpu_read(pt_unit.changing);
}

bool pt_unit_cpu_up(void);
const struct pt_caps *pt_unit_caps(int cpu);
enum pt_owner pt_unit_owner(int cpu);

void pt_unit_claim(enum pt_owner who);
void pt_unit_release(enum pt_owner who);
void pt_unit_reset(void);

void pt_unit_start_recorder(const struct pt_msrs *msrs);
void pt_unit_stop_recorder(struct pt_msrs *msrs);
void pt_unit_peek(void (*look)(const struct topa_cursor *at, bool writing, void *arg), void *arg);

void pt_unit_freeze(struct pt_msrs *msrs);

/*
 * The recorder defines these. They run on the CPU concerned, with
 * interrupts off, in the scheduler or in an NMI.
 *
 * pt_recorder_starting() comes just before TraceEn is set, and
 * pt_recorder_stopped() after it was cleared, with exact output pointers. @to is
 * the new owner: PT_OWNER_NOBODY after pt_unit_stop_recorder(). If an NMI stops
 * the recorder in the middle of a start or a stop, pt_recorder_stopped() can
 * come twice; the later call is right. pt_recorder_waiting() says who keeps the
 * recorder out, whenever that may have changed without its running.
 *
 * A recorder that stops with PT_STATUS_ENDED has nothing to come back to, and
 * loses its claim.
 *
 * pt_recorder_interrupt() says that perf's handler has taken a ToPA PMI, which
 * may have been the recorder's.
 */
#ifdef CONFIG_EARLY_PT
void pt_recorder_starting(const struct pt_msrs *msrs);
void pt_recorder_stopped(const struct pt_msrs *msrs, enum pt_owner to);
void pt_recorder_waiting(enum pt_owner owner);
void pt_recorder_interrupt(void);
#else
static inline void pt_recorder_starting(const struct pt_msrs *msrs) { }
static inline void pt_recorder_stopped(const struct pt_msrs *msrs, enum pt_owner to) { }
static inline void pt_recorder_waiting(enum pt_owner owner) { }
static inline void pt_recorder_interrupt(void) { }
#endif

#endif /* _INTEL_TRACE_UNIT_H */
