// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "calls/describe.h"
#include "run/death.h"

#define SIGNAL_NAME_MAX	16

/**
 * struct fault - the instruction to blame
 * @addr: where it is
 * @branch: "call", "return" or "jump" if it led to where there is no code; else NULL
 */
struct fault {
	u64 addr;
	const char *branch;
};

static const char *branch_name(const struct flow_event *event)
{
	return event->kind == FLOW_CALL ? "call" : event->kind == FLOW_RETURN ? "return" : "jump";
}

/* A thread that stands where there is no code was sent there by its last branch. */
static struct fault find_fault(const struct snapshot *snapshot)
{
	struct fault fault = { .addr = snapshot->ip };
	struct flow_event last = { };
	const struct flow_event *events;
	struct decoder *decoder;
	struct flow *flow;
	size_t nr;

	if (snapshot->ip_is_code)
		return fault;

	decoder = decoder_new(&snapshot->in->code, NULL, NULL);
	flow = flow_open(decoder, &snapshot->in->streams->pt,
			 &(struct flow_options){ .level = FLOW_BLOCKS });
	while ((nr = flow_read(flow, &events))) {
		for (size_t i = 0; i < nr; i++) {
			if (flow_is_insn(&events[i]) || events[i].kind == FLOW_TARGET)
				last = events[i];
		}
	}
	flow_close(flow);
	decoder_free(decoder);

	if (last.from && last.to == snapshot->ip && last.kind != FLOW_FAR_CALL)
		fault = (struct fault){ last.from, branch_name(&last) };
	return fault;
}

static char *signal_name(char name[SIGNAL_NAME_MAX], int signal)
{
	if (sigabbrev_np(signal))
		snprintf(name, SIGNAL_NAME_MAX, "SIG%s", sigabbrev_np(signal));
	else
		snprintf(name, SIGNAL_NAME_MAX, "SIGRTMIN%+d", signal - SIGRTMIN);
	return name;
}

/* With SI_KERNEL, as for an address that is not canonical, the CPU does not tell which. */
static bool has_address(const siginfo_t *info)
{
	return (info->si_signo == SIGSEGV || info->si_signo == SIGBUS) && info->si_code > 0 &&
	       info->si_code != SI_KERNEL;
}

static bool has_sender(const siginfo_t *info)
{
	return (info->si_code == SI_USER || info->si_code == SI_TKILL ||
		info->si_code == SI_QUEUE) && info->si_pid;
}

void death_print(struct out *out, const struct snapshot *snapshot, const siginfo_t *info)
{
	struct functions *functions = functions_new(snapshot->in);
	const struct ptlog_task *task = &snapshot->task;
	struct fault fault = find_fault(snapshot);
	const struct function *fn = function_at(functions, 0, fault.addr, 0);
	char name[SIGNAL_NAME_MAX];

	out_printf(out, "%s (pid %u", task->comm, task->tgid);
	if (task->pid != task->tgid)
		out_printf(out, ", thread %u", task->pid);
	out_printf(out, ") died of %s: %s", signal_name(name, info->si_signo),
		   strsignal(info->si_signo));
	if (has_address(info))
		out_printf(out, " at address 0x%" PRIx64, (u64)info->si_addr);
	if (has_sender(info))
		out_printf(out, ", sent by pid %d", info->si_pid);

	out_str(out, "\n  in ");
	describe_address(out, fn, fault.addr);
	describe_source(out, snapshot->in, " at ", fn, fault.addr);
	if (!fn && snapshot->ip_file)
		out_printf(out, ", at offset 0x%" PRIx64 " of %s", snapshot->ip_offset,
			   snapshot->ip_file);
	if (fault.branch) {
		out_printf(out, "\n  by a %s to ", fault.branch);
		describe_address(out, function_at(functions, 0, snapshot->ip, 0), snapshot->ip);
		out_str(out, ", where no code is mapped");
	}
	out_char(out, '\n');
	functions_free(functions);
}

static void json_signal(struct json *json, const siginfo_t *info)
{
	char name[SIGNAL_NAME_MAX];

	json_object(json, "signal");
	json_uint(json, "number", info->si_signo);
	json_string(json, "name", signal_name(name, info->si_signo));
	json_int(json, "code", info->si_code);
	if (has_address(info))
		json_hex(json, "address", (u64)info->si_addr);
	if (has_sender(info))
		json_uint(json, "sender", info->si_pid);
	json_end(json);
}

void death_json(struct json *json, const struct snapshot *snapshot, const siginfo_t *info)
{
	struct input *in = snapshot->in;
	struct functions *functions = functions_new(in);
	struct fault fault = find_fault(snapshot);

	json_uint(json, "pid", snapshot->task.tgid);
	json_uint(json, "tid", snapshot->task.pid);
	json_string(json, "comm", snapshot->task.comm);
	json_signal(json, info);
	json_place(json, "ip", in, function_at(functions, 0, snapshot->ip, 0), snapshot->ip, false);
	json_place(json, "fault", in, function_at(functions, 0, fault.addr, 0), fault.addr, true);
	json_string(json, "wild_branch", fault.branch);
	json_string(json, "ip_file", snapshot->ip_file);
	if (snapshot->ip_file)
		json_hex(json, "ip_file_offset", snapshot->ip_offset);
	functions_free(functions);
}
