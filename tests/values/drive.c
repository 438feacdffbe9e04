// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps a guest busy, and uses a driver. It runs on CPU 0, and each argument is a step:
 *
 *	beside=LOAD	start a process that runs LOAD on CPU 1 for ever
 *	record		have the ground truth of values recorded from here on
 *	LOAD=MS		run LOAD for so many milliseconds
 *	open=PATH	open the file that the next steps use
 *	write=TEXT, read, ioctl=NUMBER,TEXT, poll, touch=PAGE, close
 *	send=TEXT	send a UDP packet to the port of bugs/tap.c
 *	elsewhere	do the next step in a new process on CPU 1, and wait for its end
 */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <dirent.h>
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include "../../tools/testing/qemu/truth/values.h"

#define PAGE		4096
#define TAP_PORT	7000

static char buffer[PAGE];
static int file = -1;

static long must(long result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return result;
}

#define MUST(call) must((long)(call), #call)

static void move_to(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	MUST(sched_setaffinity(0, sizeof(set), &set));
}

static void on_signal(int number)
{
}

static void load_calls(void)
{
	struct utsname names;
	struct stat status;

	getppid();
	MUST(uname(&names));
	MUST(stat("/tmp", &status));
	MUST(close(MUST(dup(0))));
	signal(SIGUSR1, on_signal);
	raise(SIGUSR1);
}

/* Two tasks take turns. */
static void load_pipes(void)
{
	static int there[2], back[2];

	if (!there[0]) {
		MUST(pipe(there));
		MUST(pipe(back));
		if (!MUST(fork())) {
			for (;;)
				MUST(write(back[1], buffer, MUST(read(there[0], buffer, PAGE))));
		}
	}
	MUST(write(there[1], buffer, 100));
	MUST(read(back[0], buffer, PAGE));
}

static void load_files(void)
{
	char name[32];
	int fd;

	snprintf(name, sizeof(name), "/tmp/file-%d", getpid());
	fd = MUST(open(name, O_RDWR | O_CREAT, 0600));
	MUST(write(fd, buffer, 700));
	MUST(pread(fd, buffer, 300, 200));
	MUST(close(fd));
	MUST(unlink(name));
}

static void load_proc(void)
{
	DIR *folder = opendir("/sys/kernel");
	int fd = MUST(open("/proc/self/stat", O_RDONLY));

	MUST(read(fd, buffer, PAGE));
	MUST(close(fd));
	while (readdir(folder))
		;
	closedir(folder);
}

static struct sockaddr_in loopback(int port)
{
	return (struct sockaddr_in){ .sin_family = AF_INET, .sin_port = htons(port),
				     .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
}

static void load_tcp(void)
{
	static int client, server;

	if (!client) {
		int listener = MUST(socket(AF_INET, SOCK_STREAM, 0));
		struct sockaddr_in address = loopback(0);
		socklen_t size = sizeof(address);

		MUST(bind(listener, (struct sockaddr *)&address, size));
		MUST(listen(listener, 1));
		MUST(getsockname(listener, (struct sockaddr *)&address, &size));
		client = MUST(socket(AF_INET, SOCK_STREAM, 0));
		MUST(connect(client, (struct sockaddr *)&address, size));
		server = MUST(accept(listener, NULL, NULL));
	}
	MUST(write(client, buffer, 200));
	MUST(write(server, buffer, MUST(read(server, buffer, PAGE))));
	MUST(read(client, buffer, PAGE));
}

static void load_memory(void)
{
	char *pages = mmap(NULL, 8 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);

	MUST(pages);
	for (int i = 0; i < 8; i++)
		pages[i * PAGE] = 1;
	MUST(mprotect(pages, PAGE, PROT_READ));
	MUST(munmap(pages, 8 * PAGE));
}

static void load_forks(void)
{
	pid_t child = MUST(fork());

	if (!child)
		MUST(execl("/proc/self/exe", "drive", NULL));
	MUST(waitpid(child, NULL, 0));
}

static void (*find_load(const char *name))(void)
{
	static const struct {
		const char *name;
		void (*once)(void);
	} loads[] = {
		{ "calls", load_calls }, { "pipes", load_pipes }, { "files", load_files },
		{ "proc", load_proc }, { "tcp", load_tcp }, { "memory", load_memory },
		{ "forks", load_forks }, {},
	};

	for (size_t i = 0; loads[i].name; i++) {
		if (!strcmp(name, loads[i].name))
			return loads[i].once;
	}
	errx(1, "there is no step or load '%s'", name);
}

static long milliseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void run_for(void (*once)(void), long span)
{
	for (long end = milliseconds() + span; milliseconds() < end;)
		once();
}

static void run_beside(void (*once)(void))
{
	int ready[2];

	MUST(pipe(ready));
	if (!MUST(fork())) {
		move_to(1);
		once();
		MUST(write(ready[1], "", 1));
		for (;;)
			once();
	}
	MUST(read(ready[0], buffer, 1));
}

static void touch(long page)
{
	volatile char *mapped = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, file, page * PAGE);

	MUST(mapped);
	buffer[0] = *mapped;
}

static void send_packet(const char *text)
{
	struct sockaddr_in to = loopback(TAP_PORT);
	int fd = MUST(socket(AF_INET, SOCK_DGRAM, 0));

	MUST(sendto(fd, text, strlen(text), 0, (struct sockaddr *)&to, sizeof(to)));
	MUST(close(fd));
}

static void step(char *text)
{
	const char *name = strsep(&text, "=");

	if (!strcmp(name, "beside"))
		run_beside(find_load(text));
	else if (!strcmp(name, "record"))
		asm volatile(".quad %p0" : : "i" (VALUES_MARKER));
	else if (!strcmp(name, "open"))
		file = MUST(open(text, strncmp(text, "/sys/", 5) ? O_RDWR : O_WRONLY));
	else if (!strcmp(name, "write"))
		MUST(write(file, text, strlen(text)));
	else if (!strcmp(name, "read"))
		MUST(read(file, buffer, PAGE));
	else if (!strcmp(name, "ioctl"))
		MUST(ioctl(file, atoi(text), strchr(text, ',') + 1));
	else if (!strcmp(name, "poll"))
		MUST(poll(&(struct pollfd){ file, POLLIN, 0 }, 1, 10));
	else if (!strcmp(name, "touch"))
		touch(atol(text));
	else if (!strcmp(name, "close"))
		MUST(close(file));
	else if (!strcmp(name, "send"))
		send_packet(text);
	else
		run_for(find_load(name), atol(text));
}

static void step_elsewhere(char *text)
{
	pid_t child = MUST(fork());

	if (!child) {
		move_to(1);
		step(text);
		_exit(0);
	}
	MUST(waitpid(child, NULL, 0));
}

int main(int argc, char **argv)
{
	if (argc > 1)
		move_to(0);
	for (int i = 1; i < argc; i++) {
		if (!strcmp(argv[i], "elsewhere"))
			step_elsewhere(argv[++i]);
		else
			step(argv[i]);
	}
	return 0;
}
