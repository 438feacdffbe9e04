// SPDX-License-Identifier: GPL-2.0
/* Preloaded into ptlog: the kernel fails just as the first read of its trace ends. */
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int close(int fd)
{
	char link[32], path[64] = "";
	const char *command = getenv("FAILURE");
	int err;

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (readlink(link, path, sizeof(path) - 1) < 0 || strcmp(path, "/sys/kernel/ptlog/hold"))
		command = NULL;
	err = syscall(SYS_close, fd);
	if (command) {
		unsetenv("FAILURE");
		if (system(command) < 0)
			abort();
	}
	return err;
}
