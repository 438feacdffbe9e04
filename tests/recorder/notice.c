// SPDX-License-Identifier: GPL-2.0
/*
 * notice [COMMAND]: freezes the recorder, or starts a command that does. Prints
 * what a poller of the state and a listener to uevents hear.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define PATIENCE_MS	30000

static void await(int fd, short events, const char *what)
{
	struct pollfd wanted = { .fd = fd, .events = events };

	if (poll(&wanted, 1, PATIENCE_MS) != 1)
		errx(1, "no %s came", what);
}

int main(int argc, char **argv)
{
	struct sockaddr_nl kernel = { .nl_family = AF_NETLINK, .nl_groups = 1 };
	int uevents = socket(AF_NETLINK, SOCK_DGRAM, NETLINK_KOBJECT_UEVENT);
	int state = open("/sys/kernel/ptlog/state", O_RDWR);
	char text[2048];
	ssize_t size;

	if (bind(uevents, (struct sockaddr *)&kernel, sizeof(kernel)))
		err(1, "bind");
	/* A poller hears of what happens after its last read. */
	if (read(state, text, sizeof(text)) < 0 || (argc < 2 && pwrite(state, "freeze", 6, 0) < 0))
		err(1, "state");
	if (argc > 1 && !fork())
		return execvp(argv[1], argv + 1);

	await(state, POLLPRI, "wake-up");
	size = pread(state, text, sizeof(text), 0);
	printf("woken: %.*s", size < 0 ? 0 : (int)size, text);

	await(uevents, POLLIN, "uevent");
	size = recv(uevents, text, sizeof(text), 0);
	for (ssize_t at = 0; at < size; at += strlen(text + at) + 1)
		puts(text + at);
	return 0;
}
