// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/output/message.h"
#include "cli/run/follow.h"
#include "cli/run/proc.h"
#include "cli/run/signals.h"
#include "lib/base/base.h"

#define FOLLOW_ALL	(PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | \
			 PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT)

/* A user may lock about 8 MiB, and these make that last for some 250 threads. */
#define FULL_RINGS	24
#define SMALL_RING	8192

#define POLL_US		200

/* A 32-bit program has this code segment, and other numbers for its system calls. */
#define USER32_CS	0x23
#define SYS32_EXIT	1
#define SYS32_EXIT_GROUP 252

static struct run_process *find_process(struct run *run, pid_t pid)
{
	struct run_process *process = run->processes;

	while (process && process->pid != pid)
		process = process->next;
	return process;
}

static struct run_thread *find_thread(struct run *run, pid_t tid, struct run_process **process)
{
	for (*process = run->processes; *process; *process = (*process)->next) {
		for (struct run_thread *thread = (*process)->threads; thread; thread = thread->next)
			if (thread->task.pid == (u32)tid && !thread->gone)
				return thread;
	}
	return NULL;
}

static struct run_thread *add_thread(struct run *run, pid_t tid)
{
	struct run_thread *thread = xcalloc(1, sizeof(*thread));
	pid_t pid = proc_tgid(tid);
	struct run_process *process = find_process(run, pid);

	if (!process) {
		process = xmalloc(sizeof(*process));
		*process = (struct run_process){ .next = run->processes, .pid = pid };
		run->processes = process;
	}
	thread->task = (struct ptlog_task){ .pid = tid, .tgid = pid };
	thread->next = process->threads;
	process->threads = thread;
	run->nr_threads++;
	return thread;
}

static void free_thread(struct run *run, struct run_thread **link)
{
	struct run_thread *thread = *link;

	*link = thread->next;
	run->nr_threads -= !thread->gone;
	ring_close(&thread->ring);
	trace_free(&thread->final);
	signals_free(thread);
	free(thread);
}

static void forget_process(struct run *run, struct run_process *process)
{
	struct run_process **link = &run->processes;

	if (!process)
		return;
	while (*link != process)
		link = &(*link)->next;
	*link = process->next;
	while (process->threads)
		free_thread(run, &process->threads);
	free(process);
}

/* A thread that cannot be traced still runs: the program matters more than its trace. */
static void trace_thread(struct run *run, pid_t tid)
{
	struct run_thread *thread = add_thread(run, tid);
	size_t size = run->taper && run->nr_threads > FULL_RINGS ? SMALL_RING : run->ring_size;
	const struct error *error = error_last();

	if (!ring_open(&thread->ring, &run->source, tid, size) || errno == ESRCH || run->warned)
		return;
	notice("thread %d runs without a trace, as may later ones: %s%s%s", tid, error->message,
	       error->remedy[0] ? "; " : "", error->remedy);
	run->warned = true;
}

/*
 * A ring is complete only once its thread has left the CPU. These threads are
 * on their way out, unless seccomp has killed a single one.
 */
static void await_threads(const struct run_process *process)
{
	for (struct run_thread *thread = process->threads; thread; thread = thread->next) {
		if (thread->gone || thread->quit)
			continue;
		while (proc_is_running(thread->task.pid) &&
		       !ptrace(PTRACE_INTERRUPT, thread->task.pid, 0, 0))
			usleep(POLL_US);
		proc_read_name(&thread->task);
	}
}

static void end_process(struct run *run, struct run_end *end)
{
	struct run_process *process = end->process;

	if (process->ended)
		return;
	process->ended = true;
	await_threads(process);
	signals_blame(end);
	if (process->pid == run->pid || (end->cause && dumps_core(end->cause->info.si_signo)))
		run->ended(run, end);
}

/* A thread that has only just been started is in no list yet. */
static bool is_last(const struct run_process *process, const struct run_thread *thread)
{
	size_t known = 0;

	for (const struct run_thread *other = process->threads; other; other = other->next) {
		if (other != thread && !other->gone && !other->quit)
			return false;
		known += !other->gone;
	}
	return proc_nr_threads(thread->task.pid) <= known;
}

static bool has_called(const struct user_regs_struct *regs, u64 call, u64 call32)
{
	return regs->orig_rax == (regs->cs == USER32_CS ? call32 : call);
}

/* Where seccomp kills the whole process, it first puts the call's number back into RAX. */
static bool is_killed_alone(const struct run_process *process, const struct run_thread *thread,
			    const struct user_regs_struct *regs)
{
	return !process->ended && regs->rax != regs->orig_rax &&
	       proc_killed_by_seccomp(thread->task.pid) && !is_last(process, thread);
}

/*
 * Not every thread of a process that ends stops here: one that the kernel kills
 * while it is dying of its own signal does not. So the first to stop stands for all.
 */
static void on_exit_stop(struct run *run, struct run_process *process, struct run_thread *thread)
{
	struct run_end end = { .process = process, .stopped = thread->task.pid, .thread = thread };
	struct user_regs_struct regs;
	unsigned long status;
	bool quits, alone;

	if (ptrace(PTRACE_GETEVENTMSG, end.stopped, 0, &status) ||
	    ptrace(PTRACE_GETREGS, end.stopped, 0, &regs))
		return;
	end.status = status;
	quits = WIFEXITED(end.status) && has_called(&regs, SYS_exit, SYS32_EXIT);
	if (run->keep_quit)
		proc_read_name(&thread->task);
	alone = WIFSIGNALED(end.status) && is_killed_alone(process, thread, &regs);
	if (WIFSIGNALED(end.status) || has_called(&regs, SYS_exit_group, SYS32_EXIT_GROUP) ||
	    (quits && is_last(process, thread)))
		end_process(run, &end);
	if (alone)
		process->ended = false;
	thread->quit = quits || alone;
}

/* Its ring is locked memory, so what is kept of a thread that has quit is a copy. */
static void retire(struct run *run, struct run_process *process, struct run_thread *thread)
{
	struct run_thread **link = &process->threads;
	size_t kept = 0;

	if (run->keep_quit)
		ring_read_trace(&thread->ring, &run->source, &thread->final);
	ring_close(&thread->ring);
	signals_free(thread);
	while (*link != thread)
		link = &(*link)->next;
	*link = thread->next;
	thread->next = process->threads;
	process->threads = thread;

	for (link = &process->threads; *link;) {
		if ((*link)->quit && (*link)->gone && ++kept > run->keep_quit)
			free_thread(run, link);
		else
			link = &(*link)->next;
	}
}

/* The first thread of a process is the last to be waited for. */
static void on_gone(struct run *run, pid_t tid, int status)
{
	struct run_process *process;
	struct run_thread *thread = find_thread(run, tid, &process);

	if (!thread)
		return;
	thread->gone = true;
	run->nr_threads--;
	if (tid == process->pid) {
		end_process(run, &(struct run_end){ process, status, .thread = thread });
		forget_process(run, process);
	} else if (thread->quit) {
		retire(run, process, thread);
	}
	if (tid == run->pid)
		run->pid = 0;
}

/* A request can fail only because the thread has been killed, which waitpid() tells next. */
static void on_stop(struct run *run, pid_t tid, int status)
{
	int event = status >> 16, signal = WSTOPSIG(status);
	struct run_process *process;
	struct run_thread *thread;

	/* The old code is gone, and its traces go too. The caller of exec is the first thread. */
	if (event == PTRACE_EVENT_EXEC)
		forget_process(run, find_process(run, tid));
	thread = find_thread(run, tid, &process);
	if (!thread) {
		trace_thread(run, tid);
		thread = find_thread(run, tid, &process);
	}

	if (event == PTRACE_EVENT_EXIT)
		on_exit_stop(run, process, thread);
	else if (!event)
		signals_add(process, thread, &run->source);

	/* Job control has stopped it, and only SIGCONT may end that. */
	if (event == PTRACE_EVENT_STOP && signal != SIGTRAP)
		ptrace(PTRACE_LISTEN, tid, 0, 0);
	else
		ptrace(PTRACE_CONT, tid, 0, event ? 0 : signal);
}

/* Deal with one event. Returns false if there is no thread left to have any. */
static bool step(struct run *run)
{
	int status;
	pid_t tid = waitpid(-1, &status, __WALL);

	if (tid < 0)
		return false;
	if (WIFSTOPPED(status))
		on_stop(run, tid, status);
	else
		on_gone(run, tid, status);
	return true;
}

int follow_start(struct run *run)
{
	struct rlimit limit;

	if (ptrace(PTRACE_SEIZE, run->pid, 0, FOLLOW_ALL)) {
		fail("permission", "no permission to follow the program: ptrace: %s",
		     strerror(errno));
		return remedy("use no debugger, and set kernel.yama.ptrace_scope to 0 or 1");
	}
	add_thread(run, run->pid);

	getrlimit(RLIMIT_MEMLOCK, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_MEMLOCK, &limit);
	return 0;
}

/* The kernel is asked, since a child that has only just been forked is in no list here. */
bool follow_program(struct run *run)
{
	siginfo_t info;

	while (run->pid && step(run))
		;
	return !waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL);
}

void follow_descendants(struct run *run)
{
	while (step(run))
		;
}
