// SPDX-License-Identifier: GPL-2.0
/* notes_load KIND ROUNDS: system calls with next to no work in user mode, for bench/notes.py. */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define PROGRAM	"/opt/busybox/true"

static long check(long result)
{
	if (result < 0)
		err(1, "a system call failed");
	return result;
}

static void use_files(int rounds)
{
	struct stat info;

	while (rounds--) {
		check(close(check(open(PROGRAM, O_RDONLY))));
		check(stat(PROGRAM, &info));
	}
}

static void start_children(int rounds, int exec)
{
	while (rounds--) {
		if (!check(fork()))
			_exit(exec && execl(PROGRAM, PROGRAM, NULL));
		check(wait(NULL));
	}
}

/* One task sends to itself, so that no task switch dilutes the notes. */
static void use_loopback(int rounds, int type)
{
	struct sockaddr_in address = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int server = check(socket(AF_INET, type, 0)), client = check(socket(AF_INET, type, 0));
	socklen_t size = sizeof(address);
	char message[64] = { };

	check(bind(server, (void *)&address, size));
	check(getsockname(server, (void *)&address, &size));
	if (type == SOCK_STREAM) {
		check(listen(server, 1));
		check(setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)));
	}
	check(connect(client, (void *)&address, size));
	if (type == SOCK_STREAM)
		server = check(accept(server, NULL, NULL));
	while (rounds--) {
		check(write(client, message, sizeof(message)));
		check(read(server, message, sizeof(message)));
	}
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: notes_load files|tcp|udp|fork|exec ROUNDS");
	if (!strcmp(argv[1], "files"))
		use_files(atoi(argv[2]));
	else if (!strcmp(argv[1], "tcp") || !strcmp(argv[1], "udp"))
		use_loopback(atoi(argv[2]), *argv[1] == 't' ? SOCK_STREAM : SOCK_DGRAM);
	else
		start_children(atoi(argv[2]), !strcmp(argv[1], "exec"));
	return 0;
}
