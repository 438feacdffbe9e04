// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <linux/sockios.h>

#include "cli/output/outfile.h"
#include "lib/base/base.h"

#define DRAIN_POLL_MS	5

static struct outfile *unfinished;

static void remove_unfinished(void)
{
	for (struct outfile *file = unfinished; file; file = file->next) {
		if (file->temp)
			unlink(file->temp);
	}
}

static void remove_and_die(int sig)
{
	remove_unfinished();
	signal(sig, SIG_DFL);
	raise(sig);
}

static void arrange_removal(void)
{
	static const int signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM };
	static bool arranged;

	if (arranged)
		return;
	arranged = true;
	atexit(remove_unfinished);
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++) {
		if (signal(signals[i], remove_and_die) == SIG_IGN)
			signal(signals[i], SIG_IGN);
	}
}

static int open_output(struct outfile *file)
{
	struct stat st;
	char *target;

	if (!strcmp(file->path, "-"))
		return dup(STDOUT_FILENO);
	if (!stat(file->path, &st) && !S_ISREG(st.st_mode))
		return open(file->path, O_WRONLY | O_CLOEXEC);

	/* /dev/stdout is a link, and must stay one. Any other link is replaced, never followed. */
	target = strncmp(file->path, "/dev/", 5) ? NULL : realpath(file->path, NULL);
	if (target) {
		free(file->path);
		file->path = target;
	}
	file->temp = xasprintf("%s.XXXXXX", file->path);
	return mkostemp(file->temp, O_CLOEXEC);
}

struct outfile *outfile_create(const char *path)
{
	struct outfile *file = xcalloc(1, sizeof(*file));
	int fd;

	arrange_removal();
	file->path = xstrdup(path);
	fd = open_output(file);
	if (fd < 0) {
		fail_errno("cannot create %s", path);
		free(file->temp);
		free(file->path);
		free(file);
		return NULL;
	}
	out_init(&file->out, fd);
	file->next = unfinished;
	unfinished = file;
	return file;
}

/* A write only fills the buffer of a pipe or socket, and a reader can die with that unread. */
static int await_reader(int fd, bool is_socket)
{
	struct pollfd file = { .fd = fd };
	bool discarded;
	int unread;

	do {
		/* Nothing announces an empty buffer, but this ends early if the reader leaves. */
		if (poll(&file, 1, DRAIN_POLL_MS) < 0 && errno != EINTR)
			return errno;
		if (ioctl(fd, is_socket ? SIOCOUTQ : FIONREAD, &unread))
			return errno;
	} while (unread && !file.revents);

	/* A socket's buffer is also emptied by a reader that leaves, which sets its error. */
	discarded = is_socket && poll(&file, 1, 0) > 0 && file.revents & POLLERR;
	return unread || discarded ? EPIPE : 0;
}

static int make_safe(int fd)
{
	struct stat st;

	if (fstat(fd, &st))
		return errno;
	if (S_ISFIFO(st.st_mode) || S_ISSOCK(st.st_mode))
		return await_reader(fd, S_ISSOCK(st.st_mode));
	/* EINVAL is from a file that has no disk behind it. */
	return fsync(fd) && errno != EINVAL ? errno : 0;
}

/*
 * Close the file once its bytes are safe: on the disk, or taken by the reader
 * of a pipe or socket. Returns 0, or the errno of the first failure.
 */
static int out_close(struct out *out)
{
	if (out->fd < 0)
		return out->error;

	out_flush(out);
	out->error = out->error ?: make_safe(out->fd);
	if (close(out->fd) && !out->error)
		out->error = errno;
	free(out->start);
	*out = (struct out){ .fd = -1, .error = out->error, .flushed = out->flushed };
	return out->error;
}

int outfile_close(struct outfile *file)
{
	errno = out_close(&file->out);
	return errno ? fail_errno("cannot write %s", file->path) : 0;
}

void outfile_abort(struct outfile *file)
{
	struct outfile **link = &unfinished;

	if (!file)
		return;
	if (file->out.fd >= 0)
		close(file->out.fd);
	if (file->temp)
		unlink(file->temp);
	while (*link != file)
		link = &(*link)->next;
	*link = file->next;
	out_free(&file->out);
	free(file->temp);
	free(file->path);
	free(file);
}

/* A new name outlasts a reset only once its directory is on the disk too. */
static int sync_directory_of(const char *path)
{
	char *name = xasprintf("%.*s.", (int)(basename(path) - path), path);
	int fd = open(name, O_RDONLY | O_CLOEXEC), err = 0;

	/* An unreadable directory cannot be synced, nor can one of some file systems. */
	if (fd < 0 ? errno != EACCES : fsync(fd) && errno != EINVAL)
		err = fail_errno("cannot write %s", path);
	if (fd >= 0)
		close(fd);
	free(name);
	return err;
}

int outfile_commit(struct outfile *file)
{
	int err = outfile_close(file);

	if (!err && file->temp)
		err = rename(file->temp, file->path) ? fail_errno("cannot create %s", file->path) :
		      sync_directory_of(file->path);
	outfile_abort(file);
	return err;
}
