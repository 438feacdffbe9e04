/* SPDX-License-Identifier: GPL-2.0 */
/* One CPU's trace, and all that has to be known to read it. Zero always means "not known". */
#ifndef PTLOG_SOURCE_STREAM_H
#define PTLOG_SOURCE_STREAM_H

#include <linux/ptlog.h>
#include <linux/types.h>

/* Why a stretch of the trace is missing, or was not decoded. */
enum gap_cause {
	GAP_NONE,
	GAP_OVERFLOW,		/* the CPU dropped packets */
	GAP_WRAP,		/* the ring was overwritten up to here */
	GAP_NO_SYNC,		/* bytes with no PSB before them */
	GAP_CORRUPT,		/* illegal packets, or packets in an illegal order */
	GAP_MISMATCH,		/* the packets contradict the code */
	GAP_NO_CODE,		/* the code at an address is unknown */
	GAP_JOURNAL,		/* the journal has lost code changes that the stretch needs */
	GAP_MISSING_PAGE,	/* part of the buffer is not in the dump */
	GAP_ZEROS,		/* more zeros than a CPU or a driver pads with */
	GAP_GUEST,		/* a virtual machine ran */
	GAP_FILTERED,		/* code outside the address ranges ran */
	GAP_NO_TNT,		/* recorded without conditional branches */
	GAP_PERF,		/* the unit was lent to perf */
	GAP_VMX,		/* the unit was unusable in VMX operation */
	GAP_LBR_BTS,		/* the unit had to yield to LBR or BTS */
	GAP_STOPPED,		/* the recorder was paused, frozen, suspended or offline */
	GAP_OVERWRITTEN,	/* between an excerpt of a ring and the trace that follows it */
	GAP_REPORT,		/* the CPU was printing a warning */
	GAP_TRUNCATED,		/* perf's buffer was full */
	NR_GAP_CAUSES
};

/* A word for JSON, such as "overflow", and a phrase for people. */
const char *gap_cause_name(enum gap_cause cause);
const char *gap_cause_text(enum gap_cause cause);

static inline bool gap_is_loan(enum gap_cause cause)
{
	return cause == GAP_PERF || cause == GAP_LBR_BTS;
}

/**
 * struct stream_break - a place where the bytes do not continue those before them
 * @offset: the byte offset of the place
 * @size: how many bytes from there on are not trace; 0 if two pieces simply meet
 * @cause: why trace is missing there
 */
struct stream_break {
	u64 offset;
	u64 size;
	enum gap_cause cause;
};

/**
 * struct stream_pause - a time during which this stream did not have the trace unit
 * @begin: the TSC when it lost the unit
 * @end: the TSC when it got it back, or 0
 * @cause: GAP_PERF, GAP_VMX, GAP_LBR_BTS, GAP_GUEST, GAP_REPORT or GAP_STOPPED
 * @borrower: for GAP_PERF and GAP_LBR_BTS, the task that owns the event
 */
struct stream_pause {
	u64 begin;
	u64 end;
	enum gap_cause cause;
	struct ptlog_task borrower;
};

/* The bits of IA32_RTIT_CTL that matter to a reader. */
#define PT_CTL_TRACE_EN		(1ULL << 0)
#define PT_CTL_CYC		(1ULL << 1)
#define PT_CTL_OS		(1ULL << 2)
#define PT_CTL_USER		(1ULL << 3)
#define PT_CTL_MTC		(1ULL << 9)
#define PT_CTL_TSC		(1ULL << 10)
#define PT_CTL_BRANCH		(1ULL << 13)
#define PT_CTL_EVENT		(1ULL << 31)
#define PT_CTL_NO_TNT		(1ULL << 55)
#define PT_CTL_MTC_FREQ(ctl)	((unsigned int)((ctl) >> 14) & 0xf)
#define PT_CTL_ADDR_CFG(ctl, n)	((unsigned int)((ctl) >> (32 + 4 * (n))) & 0xf)
#define PT_ADDR_FILTER		1
#define PT_RANGES		4

/* The bits of IA32_RTIT_STATUS by which a unit says that it has stopped by itself. */
#define PT_STATUS_ENDED		(3ULL << 4)

/**
 * struct pt_config - the CPU, and how it was told to trace
 * @family: the CPU's family, as in /proc/cpuinfo; with @model it selects the errata
 * @model: the CPU's model, as in /proc/cpuinfo
 * @ctl: IA32_RTIT_CTL while tracing; 0 is taken for an ordinary branch trace
 * @ranges: the first and last address of each range that @ctl enables
 * @tsc_ctc_num: the numerator of the ratio of the TSC to the crystal clock (CPUID 0x15
 *	EBX). Without it, MTC packets give no time.
 * @tsc_ctc_den: the denominator of that ratio (CPUID 0x15 EAX)
 * @nonturbo_ratio: the ratio of the TSC to the bus's clock (MSR 0xce bits 15:8). Without
 *	it, the length of a cycle is measured against the MTC packets.
 * @tsc_near: any TSC value of the same month, for the 8 bits that TSC packets lack
 */
struct pt_config {
	unsigned int family;
	unsigned int model;
	u64 ctl;
	u64 ranges[PT_RANGES][2];
	u32 tsc_ctc_num;
	u32 tsc_ctc_den;
	u32 nonturbo_ratio;
	u64 tsc_near;
};

/* Set the family and model, from CPUID 1 EAX. */
void config_set_cpu(struct pt_config *config, u32 signature);

/* Whether address ranges limit the trace, and whether they let @ip through. */
bool config_has_filter(const struct pt_config *config);
bool config_traces(const struct pt_config *config, u64 ip);

#define BTS_RECORD_SIZE		24

enum stream_format {
	STREAM_PT,
	STREAM_BTS,	/* 24-byte records: from, to, flags; all-zero ones are padding */
};

/**
 * struct pt_stream - the decoder's input, which it neither changes nor trusts
 * @format: what @data holds
 * @cpu: the CPU that wrote it, as &code_change.cpu counts them
 * @data: the bytes, oldest first
 * @size: the number of bytes
 * @wrapped: older bytes were overwritten
 * @config: the CPU and its settings
 * @breaks: the places where trace is missing, in order of offset
 * @nr_breaks: the number of breaks
 * @pauses: the times without the trace unit, in order
 * @nr_pauses: the number of pauses
 */
struct pt_stream {
	enum stream_format format;
	int cpu;
	const u8 *data;
	size_t size;
	bool wrapped;
	struct pt_config config;
	const struct stream_break *breaks;
	size_t nr_breaks;
	const struct stream_pause *pauses;
	size_t nr_pauses;
};

/* Keep only the first @size bytes. The stream must have at least that many. */
void stream_truncate(struct pt_stream *stream, u64 size);

#endif
