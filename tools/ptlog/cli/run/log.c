// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <syslog.h>
#include <unistd.h>

#include "cli/output/message.h"
#include "cli/run/log.h"
#include "lib/base/out.h"

int log_open(struct run_log *log, const char *path)
{
	int fd = path ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666) :
		 fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

	*log = (struct run_log){
		.path = path,
		.reports = { .fd = fd, .place = -1 },
		.notices = { .fd = STDERR_FILENO, .place = -1 },
	};
	return fd < 0 && path ? fail_errno("cannot create %s", path) : 0;
}

void log_detach(struct run_log *log)
{
	file_park(&log->reports);
	file_park(&log->notices);
	openlog("ptlog", 0, LOG_USER);
	log->detached = true;
}

static void to_syslog(const char *text, size_t size)
{
	for (const char *end; (end = memchr(text, '\n', size)); text = end + 1) {
		if (end != text)
			syslog(LOG_ERR, "%.*s", (int)(end - text), text);
		size -= end + 1 - text;
	}
}

int log_write(struct run_log *log, const char *text, size_t size)
{
	struct out out;
	int error;

	if (log->detached && !log->path)
		to_syslog(text, size);
	if (log->reports.fd < 0)
		return 0;
	file_unpark(&log->reports);
	out_init(&out, log->reports.fd);
	out_block(&out, text, size);
	out_flush(&out);
	error = out.error;
	out_free(&out);
	file_repark(&log->reports);

	errno = error;
	return error && log->path ? fail_errno("cannot write %s", log->path) : 0;
}

void log_notice(struct run_log *log, const char *text)
{
	if (log->detached)
		syslog(LOG_WARNING, "%s", text);
	file_unpark(&log->notices);
	notice("%s", text);
	file_repark(&log->notices);
}
