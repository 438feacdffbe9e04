// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "run/follow.h"
#include "util/util.h"

#define FOLLOW_ALL	(PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | \
			 PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT)

/* A user may lock about 8 MiB, and these make that last for some 250 threads. */
#define FULL_RINGS	24
#define SMALL_RING	8192

/* As a shell has them. */
#define EXIT_CANNOT_RUN	126
#define EXIT_NOT_FOUND	127

static pid_t program;

static pid_t process_of(pid_t tid)
{
	char *path = xasprintf("/proc/%d/status", tid), line[128];
	FILE *file = fopen(path, "re");
	pid_t pid = tid;

	while (file && fgets(line, sizeof(line), file) && sscanf(line, "Tgid: %d", &pid) != 1)
		;
	if (file)
		fclose(file);
	free(path);
	return pid;
}

static struct run_thread **find_thread(struct run *run, pid_t tid)
{
	struct run_thread **link = &run->threads;

	while (*link && (*link)->tid != tid)
		link = &(*link)->next;
	return link;
}

static struct run_thread *add_thread(struct run *run, pid_t tid)
{
	struct run_thread *thread = xmalloc(sizeof(*thread));

	*thread = (struct run_thread){ .next = run->threads, .tid = tid, .pid = process_of(tid) };
	run->threads = thread;
	run->nr_threads++;
	return thread;
}

static void forget_thread(struct run *run, pid_t tid)
{
	struct run_thread **link = find_thread(run, tid), *thread = *link;

	if (!thread)
		return;
	*link = thread->next;
	run->nr_threads--;
	ring_close(&thread->ring);
	free((void *)thread->at_signal.data);
	free(thread);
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

static unsigned long event_message(pid_t tid)
{
	unsigned long message = 0;

	ptrace(PTRACE_GETEVENTMSG, tid, 0, &message);
	return message;
}

/* The old code is gone, and so its trace goes. Whichever thread called exec is now the first. */
static void on_exec(struct run *run, pid_t pid)
{
	forget_thread(run, event_message(pid));
	forget_thread(run, pid);
	trace_thread(run, pid);
}

/* The others, such as SIGPIPE and SIGTERM, are the everyday end of a child. */
static bool dumps_core(int signal)
{
	return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
	       signal == SIGABRT || signal == SIGTRAP || signal == SIGSYS || signal == SIGQUIT ||
	       signal == SIGXCPU || signal == SIGXFSZ;
}

/*
 * If this signal is fatal, the thread stops next when the core file has been
 * written. Each task switch on the way adds packets, enough to fill the ring.
 */
static void on_signal(struct run *run, struct run_thread *thread)
{
	if (ptrace(PTRACE_GETSIGINFO, thread->tid, 0, &thread->signal))
		return;
	thread->signal_order = ++run->nr_signals;
	free((void *)thread->at_signal.data);
	thread->at_signal.data = NULL;
	if (thread->ring.trace && dumps_core(thread->signal.si_signo))
		ring_read_trace(&thread->ring, &run->source, &thread->at_signal);
}

/*
 * Every thread of a process exits with the fatal signal. It is that of the one
 * which was given it last. No thread is given SIGKILL, so then any will do.
 */
static bool took_signal(const struct run *run, const struct run_thread *thread, int signal)
{
	u64 order = thread->signal.si_signo == signal ? thread->signal_order : 0;

	for (const struct run_thread *other = run->threads; other; other = other->next) {
		if (other->pid != thread->pid)
			continue;
		if (other->told)
			return false;
		if (other->signal.si_signo == signal && other->signal_order > order)
			return false;
	}
	return true;
}

static void on_exit_stop(struct run *run, struct run_thread *thread)
{
	int status = event_message(thread->tid);
	int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;

	if (!signal) {
		if (thread->tid == run->pid)
			run->ended(run, thread, 0);
		return;
	}
	if ((thread->pid != run->pid && !dumps_core(signal)) || !took_signal(run, thread, signal))
		return;
	run->ended(run, thread, signal);
	for (struct run_thread *other = run->threads; other; other = other->next)
		other->told |= other->pid == thread->pid;
}

/* A request can fail only because the thread has been killed, which waitpid() tells next. */
static void on_stop(struct run *run, pid_t tid, int status)
{
	int event = status >> 16, signal = WSTOPSIG(status);
	struct run_thread *thread;

	if (event == PTRACE_EVENT_EXEC)
		on_exec(run, tid);
	else if (!*find_thread(run, tid))
		trace_thread(run, tid);
	thread = *find_thread(run, tid);

	if (event == PTRACE_EVENT_EXIT)
		on_exit_stop(run, thread);
	else if (!event)
		on_signal(run, thread);

	/* Job control has stopped it, and only SIGCONT may end that. */
	if (event == PTRACE_EVENT_STOP && signal != SIGTRAP)
		ptrace(PTRACE_LISTEN, tid, 0, 0);
	else
		ptrace(PTRACE_CONT, tid, 0, event ? 0 : signal);
}

static int follow(struct run *run)
{
	for (;;) {
		int status;
		pid_t tid = waitpid(-1, &status, __WALL);

		if (tid < 0)
			return fail_errno("cannot wait for the program");
		if (tid == run->pid && !WIFSTOPPED(status))
			return status;
		if (WIFSTOPPED(status))
			on_stop(run, tid, status);
		else
			forget_thread(run, tid);
	}
}

/* A terminal signals the program too, so what comes from the kernel is not passed on. */
static void pass_on(int signal, siginfo_t *info, void *context)
{
	int saved = errno;

	if (info->si_code != SI_KERNEL && info->si_pid != program)
		kill(program, signal);
	errno = saved;
}

static void stand_in_for(pid_t pid)
{
	static const int signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2 };
	struct sigaction action = { .sa_sigaction = pass_on, .sa_flags = SA_SIGINFO | SA_RESTART };

	program = pid;
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		sigaction(signals[i], &action, NULL);
}

static void allow_locked_memory(void)
{
	struct rlimit limit;

	getrlimit(RLIMIT_MEMLOCK, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_MEMLOCK, &limit);
}

/* A byte on @gate says that it is being followed. */
static void __noreturn become_program(int gate, char * const *argv)
{
	int status = EXIT_FAILURE;
	char go;

	if (read(gate, &go, 1) == 1) {
		execvp(argv[0], argv);
		status = errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
		notice("cannot run %s: %s", argv[0], strerror(errno));
	}
	_exit(status);
}

static int seize(struct run *run, int gate)
{
	if (ptrace(PTRACE_SEIZE, run->pid, 0, FOLLOW_ALL)) {
		fail("permission", "no permission to follow the program: ptrace: %s",
		     strerror(errno));
		return remedy("use no debugger, and set kernel.yama.ptrace_scope to 0 or 1");
	}
	add_thread(run, run->pid);
	stand_in_for(run->pid);
	allow_locked_memory();
	return write(gate, "", 1) == 1 ? 0 : fail_errno("cannot start the program");
}

int run_program(struct run *run, char * const *argv)
{
	int gate[2], status;

	if (pipe2(gate, O_CLOEXEC))
		return fail_errno("cannot make a pipe");
	run->pid = fork();
	if (!run->pid) {
		close(gate[1]);
		become_program(gate[0], argv);
	}
	status = run->pid < 0 ? fail_errno("cannot fork") : seize(run, gate[1]);
	close(gate[0]);
	close(gate[1]);

	if (!status)
		status = follow(run);
	while (run->threads)
		forget_thread(run, run->threads->tid);
	return status;
}
