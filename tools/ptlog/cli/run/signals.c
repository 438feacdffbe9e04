// SPDX-License-Identifier: GPL-2.0
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "cli/run/forward.h"
#include "cli/run/proc.h"
#include "cli/run/sigframe.h"
#include "cli/run/signals.h"
#include "lib/base/base.h"

/* To restart a system call, the kernel steps back over the instruction. */
#define SYSCALL_SIZE	2
/* An si_code of SIGSYS that older C libraries lack. */
#ifndef SYS_SECCOMP
#define SYS_SECCOMP	1
#endif

static bool is_error(int signal)
{
	return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
	       signal == SIGABRT || signal == SIGTRAP || signal == SIGSYS;
}

bool dumps_core(int signal)
{
	return is_error(signal) || signal == SIGQUIT || signal == SIGXCPU || signal == SIGXFSZ;
}

/* These are caught to clean up, and then raised again. */
static bool is_kept(int signal)
{
	return dumps_core(signal) || signal == SIGTERM || signal == SIGINT || signal == SIGHUP;
}

pid_t signal_sender(const struct run_signal *signal)
{
	int code = signal->info.si_code;

	return code == SI_USER || code == SI_TKILL || code == SI_QUEUE ? signal->info.si_pid : 0;
}

static bool is_own(const struct run_thread *thread, const struct run_signal *signal)
{
	return signal_sender(signal) == (pid_t)thread->task.tgid;
}

/* The program's own error, and nothing that another process has asked for. */
static bool is_fault(const struct run_thread *thread, const struct run_signal *signal)
{
	return is_error(signal->info.si_signo) &&
	       (signal->info.si_code > 0 || is_own(thread, signal));
}

static void read_context(pid_t tid, struct run_context *context)
{
	struct iovec ours = { context->stack, sizeof(context->stack) }, theirs = ours;

	*context = (struct run_context){ };
	if (ptrace(PTRACE_GETREGS, tid, 0, &context->regs))
		return;
	theirs.iov_base = (void *)context->regs.rsp;
	process_vm_readv(tid, &ours, 1, &theirs, 1, 0);
}

/* Whether a handler has returned, and the thread has got no further. RAX may be a result. */
static bool same_context(const struct run_context *then, const struct run_context *now)
{
	struct user_regs_struct regs = now->regs;

	regs.rax = then->regs.rax;
	return !memcmp(&then->regs, &regs, offsetof(struct user_regs_struct, orig_rax)) &&
	       then->regs.rsp == regs.rsp && then->regs.rip - regs.rip <= SYSCALL_SIZE &&
	       !memcmp(then->stack, now->stack, sizeof(then->stack));
}

static struct run_signal *last_signal(struct run_thread *thread)
{
	return thread->nr_signals ? &thread->signals[thread->nr_signals - 1] : NULL;
}

static void forget(struct run_thread *thread, size_t index)
{
	struct run_signal *signal = &thread->signals[index];

	trace_free(&signal->trace);
	memmove(signal, signal + 1, (--thread->nr_signals - index) * sizeof(*signal));
}

static bool is_in_handler(const struct sigframes *frames, const struct run_signal *signal)
{
	return sigframes_have(frames, signal->context.regs.rip, signal->context.regs.rsp);
}

/* Forget the signals that the thread has recovered from, or else the innermost. */
static void make_room(struct run_thread *thread, const struct run_context *now)
{
	struct sigframes frames;

	/* A handler that faults without end is not unwound anew at each level. */
	if (!thread->nested || now->regs.rsp >= last_signal(thread)->context.regs.rsp) {
		sigframes_find(&frames, thread->task.pid);
		for (size_t i = thread->nr_signals; i--;) {
			if (!is_in_handler(&frames, &thread->signals[i]) &&
			    !same_context(&thread->signals[i].context, now))
				forget(thread, i);
		}
		sigframes_free(&frames);
	}
	thread->nested = thread->nr_signals == MAX_SIGNALS;
	if (thread->nested)
		forget(thread, MAX_SIGNALS - 1);
}

static struct run_signal *append(struct run_process *process, struct run_thread *thread,
				 const struct run_signal *signal)
{
	if (thread->nr_signals == MAX_SIGNALS)
		make_room(thread, &signal->context);
	thread->signals[thread->nr_signals++] = *signal;
	last_signal(thread)->order = ++process->nr_signals;
	return last_signal(thread);
}

/*
 * The ring is copied at once. A handler can fill it, and so can the task
 * switches while a core file is written.
 */
void signals_add(struct run_process *process, struct run_thread *thread,
		 const struct run_source *source)
{
	struct run_signal signal = { }, *last = last_signal(thread);
	pid_t tid = thread->task.pid;

	if (ptrace(PTRACE_GETSIGINFO, tid, 0, &signal.info))
		return;
	forward_restore_sender(&signal.info);
	read_context(tid, &signal.context);
	if (last && !is_kept(last->info.si_signo))
		forget(thread, thread->nr_signals - 1);
	if (!is_kept(signal.info.si_signo)) {
		append(process, thread, &signal);
		return;
	}

	signal.fatal = !proc_handles(tid, signal.info.si_signo);
	last = last_signal(thread);
	/* A handler has put back an older one and returned, so the instruction faults again. */
	if (last && !signal.fatal && last->info.si_signo == signal.info.si_signo &&
	    is_fault(thread, last) && same_context(&last->context, &signal.context))
		return;
	if (last && !signal.fatal && last->context.regs.rsp == signal.context.regs.rsp)
		forget(thread, thread->nr_signals - 1);
	ring_read_trace(&thread->ring, source, &append(process, thread, &signal)->trace);
}

void signals_free(struct run_thread *thread)
{
	while (thread->nr_signals)
		forget(thread, thread->nr_signals - 1);
}

/* The first that is known to be fatal. If none is, the last: the others were survived. */
static bool is_likelier(const struct run_signal *signal, const struct run_signal *other)
{
	if (signal->fatal != other->fatal)
		return signal->fatal;
	return signal->fatal == (signal->order < other->order);
}

static bool has_called_kill(const struct run_context *context)
{
	u64 call = context->regs.orig_rax;

	return call == SYS_kill || call == SYS_tkill || call == SYS_tgkill;
}

static bool is_seccomp_victim(const struct run_thread *thread)
{
	return !thread->quit && !thread->gone && proc_killed_by_seccomp(thread->task.pid);
}

/* No thread is stopped for the signal with which seccomp kills. */
static bool find_seccomp_kill(struct run_end *end, int number)
{
	struct run_signal signal = { .info.si_signo = number, .fatal = true };
	struct run_thread *thread = end->thread;

	if (number != SIGSYS && number != SIGKILL)
		return false;
	if (!is_seccomp_victim(thread))
		thread = end->process->threads;
	while (thread && !is_seccomp_victim(thread))
		thread = thread->next;
	if (!thread)
		return false;
	signal.info.si_code = number == SIGSYS ? SYS_SECCOMP : SI_KERNEL;
	read_context(thread->task.pid, &signal.context);
	end->thread = thread;
	end->final = append(end->process, thread, &signal);
	return true;
}

/*
 * All threads exit with the fatal signal, and several may have been given it.
 * None is ever stopped for SIGKILL, which is laid on the one that sent it, or
 * else on the oldest.
 */
static void find_final(struct run_end *end, int number)
{
	struct run_signal unseen = { .info.si_signo = number, .fatal = true };
	struct run_thread *thread;

	for (thread = end->process->threads; thread; thread = thread->next) {
		const struct run_signal *last = last_signal(thread);

		if (thread->quit || !last || last->info.si_signo != number ||
		    (end->final && !is_likelier(last, end->final)))
			continue;
		end->thread = thread;
		end->final = last;
	}
	if (end->final)
		return;

	for (thread = end->process->threads; thread; thread = thread->next) {
		if (thread->quit || thread->gone)
			continue;
		end->thread = thread;
		read_context(thread->task.pid, &unseen.context);
		if (has_called_kill(&unseen.context))
			break;
	}
	if (thread && unseen.context.regs.rdi == (u64)end->process->pid)
		unseen.info.si_pid = end->process->pid;
	end->final = append(end->process, end->thread, &unseen);
}

/* Whether a handler of @signal may have brought about @end. */
static bool may_cause(const struct run_end *end, struct run_thread *thread,
		      const struct run_signal *signal)
{
	const struct run_signal *final = end->final;
	bool again = final && final->info.si_signo == signal->info.si_signo;

	if (signal == final || signal->fatal)
		return false;
	if (again && is_own(thread, final))
		return true;
	/* Other threads may be in the middle of faults that they would have survived. */
	if ((thread != end->thread && !last_signal(thread)->fatal) || !is_fault(thread, signal))
		return false;
	return !final || final->info.si_code > 0 || is_own(thread, final);
}

/* The outermost signal that @thread has not recovered from, if that led to @end. */
static const struct run_signal *find_cause(const struct run_end *end, struct run_thread *thread)
{
	const struct run_signal *last = last_signal(thread), *cause = NULL, *signal;
	struct sigframes frames = { };
	struct run_context now;
	bool unwound = false;

	if (!last || thread->quit)
		return NULL;
	if (last->fatal)
		now = last->context;
	else
		read_context(thread->task.pid, &now);

	for (signal = thread->signals; signal <= last && !cause; signal++) {
		if (!may_cause(end, thread, signal))
			continue;
		if (!unwound)
			sigframes_find(&frames, thread->task.pid);
		unwound = true;
		if (is_in_handler(&frames, signal) || same_context(&signal->context, &now))
			cause = signal;
	}
	sigframes_free(&frames);
	return cause;
}

/* With no room on the stack for a handler, the kernel sends a SIGSEGV of its own at once. */
static bool lacked_stack(const struct run_signal *cause, const struct run_signal *final)
{
	return final && final->info.si_signo == SIGSEGV && final->info.si_code == SI_KERNEL &&
	       cause->info.si_code != SI_KERNEL && same_context(&cause->context, &final->context);
}

void signals_blame(struct run_end *end)
{
	struct run_thread *thread;

	if (WIFSIGNALED(end->status) && !find_seccomp_kill(end, WTERMSIG(end->status)))
		find_final(end, WTERMSIG(end->status));
	end->cause = find_cause(end, end->thread);
	for (thread = end->process->threads; thread && !end->cause; thread = thread->next) {
		if (thread == end->thread)
			continue;
		end->cause = find_cause(end, thread);
		if (end->cause)
			end->thread = thread;
	}
	end->handled = end->cause && !lacked_stack(end->cause, end->final);
	end->cause = end->cause ?: end->final;
}
