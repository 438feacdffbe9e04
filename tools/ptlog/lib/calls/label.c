// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "lib/calls/label.h"

static void describe_number(struct out *out, u64 addr)
{
	out_str(out, "0x");
	out_hex(out, addr, 0);
}

void describe_address(struct out *out, const struct function *fn, u64 addr)
{
	if (!fn) {
		describe_number(out, addr);
		return;
	}
	out_bytes(out, fn->label, fn->name_len);
	out_str(out, "+0x");
	out_hex(out, function_holds(fn, addr) ? addr - fn->addr : 0, 0);
	out_str(out, "/0x");
	out_hex(out, fn->size, 0);
	out_bytes(out, fn->label + fn->name_len, fn->label_len - fn->name_len);
}

void describe_function(struct out *out, const struct function *fn, u64 addr)
{
	if (fn)
		out_bytes(out, fn->label, fn->label_len);
	else
		describe_number(out, addr);
}

void describe_interrupt(struct out *out, const struct call *call)
{
	if (function_is(call->fn, FN_DEVICE_INTERRUPT)) {
		out_str(out, "device interrupt");
	} else if (function_is(call->fn, FN_EARLY_EXCEPTION)) {
		out_str(out, "early exception");
	} else if (role_of(call->fn) == FN_INTERRUPT) {
		describe_handler(out, call->fn->symbol->name);
	} else {
		const char *name = is_kernel_address(call->to) ? "interrupt" : "signal";

		out_printf(out, "%s: ", call->event_name ?: name);
		describe_function(out, call->fn, call->to);
	}
}

const struct function *call_source(struct timeline *timeline, const struct call *call)
{
	if (!call->from)
		return NULL;
	return function_at(timeline->functions, call->cr3, call->from, call->tsc);
}

char *task_label(char to[TASK_LABEL_MAX], const struct ptlog_task *who)
{
	if (!who)
		return strcpy(to, "?");
	/* The names of the idle tasks have the CPU's number after a slash already. */
	if (who->pid)
		snprintf(to, TASK_LABEL_MAX, "%.16s/%u", who->comm, who->pid);
	else
		snprintf(to, TASK_LABEL_MAX, "%.16s", who->comm);
	return to;
}

const char *call_kind_name(const struct call *call)
{
	static const char *const names[NR_CALL_KINDS] = {
		[CALL_NEAR]	 = "call",
		[CALL_TAIL]	 = "tail_call",
		[CALL_INTERRUPT] = "interrupt",
		[CALL_SYSCALL]	 = "syscall",
		[CALL_STRAY]	 = "stray_return",
		[CALL_RUNNING]	 = "running",
		[CALL_OUTER]	 = "outer",
		[CALL_LEAVE]	 = "return",
		[CALL_SWITCH]	 = "switch",
		[CALL_GAP]	 = "gap",
	};

	return names[call->kind];
}
