// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/output/message.h"
#include "cli/run/files.h"
#include "cli/run/forward.h"
#include "cli/run/launch.h"
#include "lib/base/base.h"

/* As a shell has them. */
#define EXIT_CANNOT_RUN	126
#define EXIT_NOT_FOUND	127

static bool send_byte(int socket, char byte)
{
	return send(socket, &byte, 1, MSG_NOSIGNAL) == 1;
}

/*
 * The tracer is no ancestor, so Yama has to be told to let it in. A byte to
 * @gate says that this is done, and one from there that the tracer has come.
 */
static void __noreturn become_program(int gate, char * const *argv, const sigset_t *mask)
{
	int status = EXIT_FAILURE;
	char go;

	prctl(PR_SET_PTRACER, getppid());
	if (send_byte(gate, 0) && read(gate, &go, 1) == 1) {
		sigprocmask(SIG_SETMASK, mask, NULL);
		execvp(argv[0], argv);
		status = errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
		notice("cannot run %s: %s", argv[0], strerror(errno));
	}
	_exit(status);
}

/* It answers by its exit status or, if it has to stay, by a byte to @result. */
static void __noreturn become_tracer(struct launch *launch, struct run *run, int gate, int result)
{
	bool stays, complete;
	char ready;

	setsid();
	if (read(gate, &ready, 1) != 1)
		_exit(EXIT_FAILURE);
	if (follow_start(run))
		_exit(error_print());
	forward_by_name(run->pid);
	if (!launch->needs_files)
		files_close_inherited();
	send_byte(gate, 0);
	close(gate);

	stays = follow_program(run);
	forward_by_name(0);
	complete = launch->finish(stays);
	if (stays) {
		files_close_inherited();
		send_byte(result, complete);
		follow_descendants(run);
	}
	_exit(!complete);
}

/* To wait for the tracer also counts its time and memory as ours. */
static bool await_tracer(pid_t tracer, int result)
{
	char complete;
	int status;

	if (read(result, &complete, 1) == 1)
		return complete;
	if (waitpid(tracer, &status, 0) != tracer)
		return false;
	if (WIFSIGNALED(status))
		notice("the program was not followed to its end: its tracer died (%s)",
		       strsignal(WTERMSIG(status)));
	return !status;
}

static int make_pair(int pair[2])
{
	return socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) ?
	       fail_errno("cannot make a socket") : 0;
}

/* Takes over @gate. The program leaves without running if that is closed unused. */
static int supervise(struct launch *launch, struct run *run, struct forwarder *forwarder, int gate)
{
	int result[2], status = -1;
	pid_t tracer;

	if (make_pair(result)) {
		close(gate);
		return -1;
	}
	tracer = fork();
	if (!tracer) {
		close(forwarder->socket);
		close(result[0]);
		become_tracer(launch, run, gate, result[1]);
	}
	if (tracer < 0)
		fail_errno("cannot fork");
	close(gate);
	close(result[1]);
	if (tracer > 0) {
		files_close_inherited();
		status = forward_wait(forwarder, run->pid);
		launch->complete = await_tracer(tracer, result[0]);
	}
	close(result[0]);
	return status;
}

int launch_program(struct launch *launch, struct run *run)
{
	struct forwarder forwarder;
	int gate[2], status;
	sigset_t mask;

	if (make_pair(gate))
		return -1;
	forward_prepare(&forwarder, &mask);
	run->pid = fork();
	if (!run->pid) {
		close(gate[0]);
		become_program(gate[1], launch->argv, &mask);
	}
	status = run->pid < 0 ? fail_errno("cannot fork") : 0;
	close(gate[1]);
	/* If it was ignored, the program may keep it so, but its status has to reach us. */
	signal(SIGCHLD, SIG_DFL);
	if (status || forward_start(&forwarder)) {
		close(gate[0]);
		return -1;
	}
	status = supervise(launch, run, &forwarder, gate[0]);
	forward_stop(&forwarder);
	return status;
}
