// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/run/forward.h"
#include "lib/base/base.h"

/* timeout(1) signals its child first, and the group right after. That counts as one signal. */
#define GROUP_LAG_NS	50000000
#define INIT_PID	1

/**
 * struct forwarded - the last signal of one number that was passed on
 * @by: the process of ours that did so
 * @info: as that had received it
 */
struct forwarded {
	pid_t by;
	siginfo_t info;
};

/* By number, in memory that the tracer shares. */
static struct forwarded *forwarded;
static volatile sig_atomic_t named_program;

static void send_on(pid_t program, const siginfo_t *info)
{
	forwarded[info->si_signo] = (struct forwarded){ getpid(), *info };
	kill(program, info->si_signo);
}

void forward_restore_sender(siginfo_t *info)
{
	const struct forwarded *last = &forwarded[info->si_signo];

	if (last->by && info->si_code == SI_USER && info->si_pid == last->by)
		*info = last->info;
}

/* Take @signal if it is pending, or comes within @ns. Returns its sender, or -1 if none came. */
static pid_t take_signal(int signal, long ns)
{
	siginfo_t info;
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, signal);
	while (sigtimedwait(&set, &info, &(struct timespec){ .tv_nsec = ns }) < 0) {
		if (errno != EINTR)
			return -1;
	}
	return info.si_pid;
}

static void __noreturn run_observer(int socket)
{
	int signal;

	dup2(socket, 0);
	closefrom(1);
	while (read(0, &signal, sizeof(signal)) == sizeof(signal)) {
		pid_t sender = take_signal(signal, GROUP_LAG_NS);

		send(0, &sender, sizeof(sender), MSG_NOSIGNAL);
	}
	_exit(0);
}

/* Who sent @signal to the observer, or -1. */
static pid_t ask_observer(const struct forwarder *forwarder, int signal)
{
	pid_t sender;

	send(forwarder->socket, &signal, sizeof(signal), MSG_NOSIGNAL);
	return read(forwarder->socket, &sender, sizeof(sender)) == sizeof(sender) ? sender : -1;
}

static bool went_to_group(const struct forwarder *forwarder, const siginfo_t *info)
{
	if (ask_observer(forwarder, info->si_signo) != info->si_pid)
		return false;
	/* The observer may have seen as one signal what is two here. */
	while (info->si_signo < SIGRTMIN && take_signal(info->si_signo, 0) >= 0)
		ask_observer(forwarder, info->si_signo);
	return true;
}

static void forward(const struct forwarder *forwarder, pid_t program, const siginfo_t *info)
{
	bool to_group = went_to_group(forwarder, info);

	if (info->si_pid == program) {
		/* It means its parent, which would have been ours. */
		if (!to_group && getppid())
			kill(getppid(), info->si_signo);
	} else if (info->si_code == SI_QUEUE) {
		sigqueue(program, info->si_signo, info->si_value);
	} else if (!to_group || getpgid(program) != getpgrp()) {
		send_on(program, info);
	}
}

/* Job control acts on this process as well, since that is what a shell waits for. */
void forward_prepare(struct forwarder *forwarder, sigset_t *old)
{
	sigfillset(&forwarder->signals);
	sigdelset(&forwarder->signals, SIGTSTP);
	sigdelset(&forwarder->signals, SIGTTIN);
	sigdelset(&forwarder->signals, SIGTTOU);
	sigdelset(&forwarder->signals, SIGCONT);
	sigprocmask(SIG_BLOCK, &forwarder->signals, old);
}

int forward_start(struct forwarder *forwarder)
{
	int pair[2];

	forwarded = mmap(NULL, NSIG * sizeof(*forwarded), PROT_READ | PROT_WRITE,
			 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (forwarded == MAP_FAILED)
		return fail_errno("cannot map memory");
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair))
		return fail_errno("cannot make a socket");
	forwarder->observer = fork();
	if (!forwarder->observer) {
		close(pair[0]);
		signal(SIGTSTP, SIG_IGN);
		signal(SIGTTIN, SIG_IGN);
		signal(SIGTTOU, SIG_IGN);
		run_observer(pair[1]);
	}
	forwarder->socket = pair[0];
	close(pair[1]);
	return forwarder->observer < 0 ? fail_errno("cannot fork") : 0;
}

int forward_wait(struct forwarder *forwarder, pid_t program)
{
	siginfo_t info;
	int status;

	while (!waitpid(program, &status, WNOHANG)) {
		if (sigwaitinfo(&forwarder->signals, &info) > 0 && info.si_signo != SIGCHLD)
			forward(forwarder, program, &info);
	}
	return status;
}

void forward_stop(struct forwarder *forwarder)
{
	kill(forwarder->observer, SIGKILL);
	waitpid(forwarder->observer, NULL, 0);
	close(forwarder->socket);
}

/* What init sends to all processes of a service, it sends to the program too. */
static void pass_on(int signal, siginfo_t *info, void *context)
{
	int saved = errno;

	if (info->si_pid != INIT_PID)
		send_on(named_program, info);
	errno = saved;
}

void forward_by_name(pid_t program)
{
	static const int signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2 };
	struct sigaction action = { .sa_sigaction = pass_on, .sa_flags = SA_SIGINFO | SA_RESTART };
	sigset_t set;

	if (program)
		named_program = program;
	else
		action = (struct sigaction){ .sa_handler = SIG_DFL };
	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
		sigaction(signals[i], &action, NULL);
		sigaddset(&set, signals[i]);
	}
	sigprocmask(SIG_UNBLOCK, &set, NULL);
}
