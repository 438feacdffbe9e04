// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <stdio.h>

#include "lib/causes/signal.h"

char *signal_name(char name[SIGNAL_NAME_MAX], int signal)
{
	if (sigabbrev_np(signal))
		snprintf(name, SIGNAL_NAME_MAX, "SIG%s", sigabbrev_np(signal));
	else
		snprintf(name, SIGNAL_NAME_MAX, "SIGRTMIN%+d", signal - SIGRTMIN);
	return name;
}

/* With SI_KERNEL, as for an address that is not canonical, the CPU does not tell which. */
bool signal_has_address(const struct process_signal *signal)
{
	return (signal->number == SIGSEGV || signal->number == SIGBUS) && signal->code > 0 &&
	       signal->code != SI_KERNEL;
}

void say_signal(struct out *out, const struct process_signal *signal)
{
	char name[SIGNAL_NAME_MAX];

	out_printf(out, "%s: %s", signal_name(name, signal->number), strsignal(signal->number));
	if (signal_has_address(signal))
		out_printf(out, " at address 0x%" PRIx64, signal->address);
	if (signal->sender)
		out_printf(out, ", sent by pid %u", signal->sender);
}

void death_say_headline(struct out *out, const struct input *in)
{
	const struct death *death = in->process.death;

	out_printf(out, "%s (pid %u", death->task.comm, death->task.tgid);
	if (death->task.pid != death->task.tgid)
		out_printf(out, ", thread %u", death->task.pid);
	out_str(out, ") died of ");
	say_signal(out, &death->signal);
}
