/* SPDX-License-Identifier: GPL-2.0 */
/* What "ptlog run" knows of a process besides its trace: what it had mapped, and how it died. */
#ifndef PTLOG_PROGRAM_PROCESS_H
#define PTLOG_PROGRAM_PROCESS_H

#include <linux/ptlog.h>

#include "lib/base/base.h"

/**
 * struct process_mapping - executable memory of a process
 * @start: its address
 * @size: its length
 * @offset: in its file
 * @path: as /proc/PID/maps has it; "" for anonymous memory
 * @unmapped: it was gone by the end, as a library is after dlclose()
 */
struct process_mapping {
	u64 start;
	u64 size;
	u64 offset;
	const char *path;
	bool unmapped;
};

/**
 * struct process_signal - a signal, as a thread was given it
 * @number: its number, such as SIGSEGV
 * @code: its si_code
 * @address: its si_addr, if it is a SIGSEGV or SIGBUS that the kernel raised
 * @sender: the process that sent it, or 0
 * @ip: where the thread stood
 */
struct process_signal {
	int number;
	int code;
	u64 address;
	u32 sender;
	u64 ip;
};

enum wild_branch {
	WILD_NONE,
	WILD_CALL,
	WILD_JUMP,
	WILD_RETURN,
};

/**
 * struct death - why a process ended
 * @task: the thread that took @signal
 * @cpu: the &pt_stream.cpu of that thread's stream, which is empty if it had no ring
 * @trace_size: how many bytes of that stream lead up to @signal; a handler wrote the rest
 * @signal: the cause
 * @site: the instruction at fault: @signal.ip, or the branch that led there
 * @branch: what @site is, if there is no code at @signal.ip
 * @handled: the program caught @signal, and ended before it had recovered
 * @final: with @handled, the signal that ended it; its number is 0 if it exited
 * @exit_status: with @handled, what it exited with
 */
struct death {
	struct ptlog_task task;
	int cpu;
	u64 trace_size;
	struct process_signal signal;
	u64 site;
	enum wild_branch branch;
	bool handled;
	struct process_signal final;
	int exit_status;
};

/**
 * struct process - all zeros if the input is not from "ptlog run"
 * @mappings: none overlaps another; in the input's arena
 * @nr_mappings: the number of elements in @mappings
 * @death: NULL if it ended well
 */
struct process {
	const struct process_mapping *mappings;
	size_t nr_mappings;
	const struct death *death;
};

/* The mapping that holds @addr, or NULL. */
static inline const struct process_mapping *process_mapping_at(const struct process *process,
							       u64 addr)
{
	for (size_t i = 0; i < process->nr_mappings; i++) {
		if (addr - process->mappings[i].start < process->mappings[i].size)
			return &process->mappings[i];
	}
	return NULL;
}

#endif
