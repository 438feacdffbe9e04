// SPDX-License-Identifier: GPL-2.0
/*
 * For LD_PRELOAD: a disk that takes each write and fails later. FAILING names
 * the step: "fsync" or "close" of a file that is written, or "directory".
 */
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool fails(const char *step, int fd)
{
	struct stat st;

	if (fstat(fd, &st))
		return false;
	if (S_ISDIR(st.st_mode))
		step = strcmp(step, "fsync") ? "" : "directory";
	else if (!S_ISREG(st.st_mode) || (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY)
		return false;
	return !strcmp(step, getenv("FAILING"));
}

static int call(long number, const char *step, int fd)
{
	bool failing = fails(step, fd);
	int result = syscall(number, fd);

	if (failing)
		errno = EIO;
	return failing ? -1 : result;
}

int fsync(int fd)
{
	return call(SYS_fsync, "fsync", fd);
}

int close(int fd)
{
	return call(SYS_close, "close", fd);
}
