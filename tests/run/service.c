// SPDX-License-Identifier: GPL-2.0
/* service count|daemon: programs that live with a shell's signals and pipes. */

#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void write_pid(const char *fifo)
{
	FILE *file = fopen(fifo, "w");

	if (!file || fprintf(file, "%d\n", getpid()) < 0 || fclose(file))
		err(1, "%s", fifo);
}

/*
 * Tells the FIFO "up" when it is ready, and each time that it has taken a
 * signal. Prints their numbers until SIGRTMAX, which is the last to be taken.
 * No tracer sees what sigwaitinfo() takes.
 */
static int count(void)
{
	int up = open("up", O_WRONLY), number;
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	while (write(up, "\n", 1) == 1 && (number = sigwaitinfo(&all, NULL)) != SIGRTMAX)
		printf("%d\n", number);
	return 0;
}

static __attribute__((__noipa__)) int serve(int *request)
{
	return *request;
}

/* Gives its pid to the FIFO "up", and crashes when a line comes from the FIFO "go". */
static int become_daemon(void)
{
	char line;

	if (daemon(1, 0))
		err(1, "daemon");
	write_pid("up");
	return read(open("go", O_RDONLY), &line, 1) == 1 ? serve(NULL) + 1 : 1;
}

int main(int argc, char **argv)
{
	return argc > 1 && !strcmp(argv[1], "count") ? count() : become_daemon();
}
