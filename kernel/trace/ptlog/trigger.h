/* SPDX-License-Identifier: GPL-2.0 */
/* A trigger is one call of a hook. Its trace is kept by a freeze, a copy or a pause. */
#ifndef _PTLOG_TRIGGER_H
#define _PTLOG_TRIGGER_H

#include "internal.h"

/**
 * struct ptlog_trigger - what a hook knows about the failure or request that it was called for
 * @reason: the kind of failure or request
 * @flags: PTLOG_FREEZE_F_FATAL and PTLOG_FREEZE_F_TRAP from the hook. The freeze adds
 *	PTLOG_FREEZE_F_STOPPED.
 * @culprit: the CPU at fault, or PTLOG_THIS_CPU
 * @regs: the registers at the fault, or NULL
 * @at: where this CPU is. A hook without @regs sets the address, and ptlog_keep_trace()
 *	sets the rest.
 * @tsc: when the hook ran, by ptlog_clock()
 * @uptime_ns: the same moment, by local_clock()
 * @trap: the exception's vector, with PTLOG_FREEZE_F_TRAP
 * @error_code: the exception's error code, or a hung task's count of switches
 * @address: the address that could not be accessed, or a hung task's pid
 * @name: the name of the exception or of the hung task, or NULL
 * @file: the source file of a BUG(), or NULL
 * @line: the line of that BUG() in @file
 */
struct ptlog_trigger {
	enum ptlog_freeze_reason reason;
	u32 flags;
	int culprit;
	struct pt_regs *regs;
	struct ptlog_place at;
	u64 tsc;
	u64 uptime_ns;
	unsigned int trap;
	unsigned long error_code;
	unsigned long address;
	const char *name;
	const char *file;
	unsigned int line;
};

/* trigger.c */
bool ptlog_is_warning(enum ptlog_freeze_reason reason);
void ptlog_describe_trigger(struct ptlog_freeze *freeze, const struct ptlog_trigger *trigger);
bool ptlog_is_reporting(const struct ptlog_freeze *freeze);
bool ptlog_belongs_to(const struct ptlog_freeze *first, const struct ptlog_trigger *trigger);

/* freeze.c: stop the rings. @first is an earlier record of the same failure, or NULL. */
void ptlog_freeze_for(struct ptlog_trigger *trigger, const struct ptlog_freeze *first);
void ptlog_freeze_this_cpu(struct ptlog_place *at);
void ptlog_freeze_message(const char *message);
void ptlog_freeze_survived(void);

/* copy.c: copy the rings, and go on recording. */
bool ptlog_copy_continue(const struct ptlog_trigger *trigger);
bool ptlog_copy_take(const struct ptlog_trigger *trigger, const struct ptlog_freeze *first);
void ptlog_copy_survived(void);

/* pause.c: stop this CPU's ring while it prints. */
void ptlog_pause_for(const struct ptlog_trigger *trigger);
const struct ptlog_freeze *ptlog_pause_cause(const struct ptlog_trigger *trigger);
void ptlog_pause_survived(void);

#endif /* _PTLOG_TRIGGER_H */
