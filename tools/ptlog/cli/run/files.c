// SPDX-License-Identifier: GPL-2.0
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/run/files.h"
#include "lib/base/base.h"

/* Takes over @new. */
static void replace(int fd, int new)
{
	if (new < 0 || new == fd)
		return;
	dup3(new, fd, O_CLOEXEC);
	close(new);
}

static void silence(int fd)
{
	replace(fd, open("/dev/null", O_RDWR | O_CLOEXEC));
}

/* What came through an exec is not marked close-on-exec, and all that ptlog opens is. */
void files_close_inherited(void)
{
	DIR *folder = opendir("/proc/self/fd");
	const struct dirent *entry;

	while (folder && (entry = readdir(folder))) {
		int fd = entry->d_name[0] == '.' ? -1 : atoi(entry->d_name);

		if (fcntl(fd, F_GETFD) || fd == STDERR_FILENO)
			continue;
		if (fd < STDERR_FILENO)
			silence(fd);
		else
			close(fd);
	}
	if (folder)
		closedir(folder);
}

static int reopen(int fd, int flags)
{
	char *path = xasprintf("/proc/self/fd/%d", fd);

	fd = open(path, flags | O_CLOEXEC);
	free(path);
	return fd;
}

void file_park(struct parked_file *file)
{
	struct stat st;

	if (fstat(file->fd, &st) || S_ISREG(st.st_mode))
		return;
	file->place = reopen(file->fd, O_PATH);
	silence(file->fd);
}

/* It stays non-blocking: a reader that has lost interest must not hold up the program. */
void file_unpark(const struct parked_file *file)
{
	if (file->place >= 0)
		replace(file->fd, reopen(file->place, O_WRONLY | O_NOCTTY | O_NONBLOCK));
}

void file_repark(const struct parked_file *file)
{
	if (file->place >= 0)
		silence(file->fd);
}
