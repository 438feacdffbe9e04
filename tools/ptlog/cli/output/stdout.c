// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <unistd.h>

#include "cli/output/message.h"
#include "cli/output/stdout.h"
#include "lib/base/base.h"

static struct out standard;
static bool keep_status;

static void end_program(struct out *out)
{
	if (out->error == EPIPE && keep_status)
		return;
	/* "ptlog calls | head" has done what was asked of it. */
	if (out->error == EPIPE)
		exit(EXIT_SUCCESS);
	errno = out->error;
	fail_errno("cannot write to standard output");
	exit(error_print());
}

struct out *out_stdout(void)
{
	if (!standard.start) {
		out_init(&standard, STDOUT_FILENO);
		standard.on_error = end_program;
	}
	return &standard;
}

void stdout_keep_status(void)
{
	keep_status = true;
}

void stdout_finish(void)
{
	stdout_keep_status();
	out_flush(out_stdout());
	/* A network file system reports a failed write only when the file is closed. */
	if (standard.flushed && !standard.error && close(dup(standard.fd))) {
		standard.error = errno;
		end_program(&standard);
	}
}
