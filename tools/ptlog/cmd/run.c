// SPDX-License-Identifier: GPL-2.0
/* ptlog run */
#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "calls/listing.h"
#include "cmd/command.h"
#include "cmd/lister.h"
#include "run/death.h"
#include "util/file.h"

#define PT_SIZE		(64 << 10)
/* A branch takes 24 bytes, where PT takes one bit or a few bytes. */
#define BTS_SIZE	(128 << 10)
#define MIN_SIZE	(8 << 10)
#define MAX_SIZE	(1 << 30)

static struct {
	bool bts;
	bool json;
	u64 size;
	u64 last;
	const char *output;
	const char *log;
} given = { .last = 20 };

static const struct command_option options[] = {
	{ 0, "bts", OPTION_FLAG, &given.bts, NULL, "use BTS, even if the CPU has PT" },
	{ 'o', "output", OPTION_STRING, &given.output, "FILE",
	  "save the trace, for the other commands" },
	{ 0, "last", OPTION_COUNT, &given.last, "N", "print N calls and N branches (default: 20)" },
	{ 0, "log", OPTION_STRING, &given.log, "FILE", "print to FILE, not to standard error" },
	{ 0, "size", OPTION_SIZE, &given.size, "SIZE",
	  "the trace kept of each thread (default: 64K; BTS 128K)" },
	{ }
};

static struct out report;
static bool saved_a_death;
static bool failed;

static void print_text(const struct snapshot *snapshot, const siginfo_t *info)
{
	struct input *in = snapshot->in;

	death_print(&report, snapshot, info);
	if (!in->streams->pt.size)
		return;
	out_str(&report, "\nLast calls\n");
	calls_list(in, &(struct listing_options){ .last = given.last }, &report);
	out_str(&report, "\nLast branches\n");
	list_branches(in, &(struct lister_options){ .last = given.last }, &report);
}

static void print_json(const struct snapshot *snapshot, const siginfo_t *info)
{
	struct input *in = snapshot->in;
	struct json json;
	struct lister_options branches = { .last = given.last, .json = true, .into = &json };

	json_document(&json, &report);
	death_json(&json, snapshot, info);
	json_string(&json, "trace", in->streams->pt.format == STREAM_PT ? "pt" : "bts");
	json_array(&json, "calls");
	calls_list(in, &(struct listing_options){ .last = given.last, .into = &json }, &report);
	json_end(&json);
	json_array(&json, "branches");
	list_branches(in, &branches, &report);
	json_end(&json);
	json_notes(&json, in);
	json_finish(&json);
}

/* The program goes on, or ends as it would have, whatever happens to our files. */
static void complain(void)
{
	notice("%s", error_last()->message);
	failed = true;
}

/* The first death is most often the cause of the others, so it has the name that was given. */
static void save(const struct snapshot *snapshot, bool died)
{
	char *path = saved_a_death ? xasprintf("%s.%u", given.output, snapshot->task.tgid) :
		     xstrdup(given.output);

	if (input_save(snapshot->in, path))
		complain();
	saved_a_death |= died;
	free(path);
}

static void ended(struct run *run, const struct run_thread *thread, int signal)
{
	siginfo_t info = { .si_signo = signal };
	struct snapshot snapshot;

	if (!signal && (!given.output || saved_a_death))
		return;
	snapshot_take(&snapshot, run, thread, signal);
	if (given.output)
		save(&snapshot, signal);
	if (signal) {
		if (thread->signal.si_signo == signal)
			info = thread->signal;
		(given.json ? print_json : print_text)(&snapshot, &info);
		out_flush(&report);
	}
	for (size_t i = 0; i < snapshot.in->nr_notes && !given.json; i++)
		notice("%s", snapshot.in->notes[i].text);
	input_close(snapshot.in);
}

/* Of the same signal, but without a core file of ours on top of the program's. */
static int end_as(int status)
{
	sigset_t all;

	if (WIFEXITED(status))
		return WEXITSTATUS(status) ?: failed;
	prctl(PR_SET_DUMPABLE, 0);
	signal(WTERMSIG(status), SIG_DFL);
	sigfillset(&all);
	sigprocmask(SIG_UNBLOCK, &all, NULL);
	raise(WTERMSIG(status));
	return 128 + WTERMSIG(status);
}

static int prepare(struct args *args)
{
	given.json = args->json;
	if (!args->nr_operands)
		return fail_usage("no program given");
	if (given.size && (given.size < MIN_SIZE || given.size > MAX_SIZE ||
			   given.size & (given.size - 1)))
		return fail_usage("--size takes a power of two from 8K to 1G");
	if (given.output && !strcmp(given.output, "-"))
		return fail_usage("-o takes a file: standard output is the program's");
	return 0;
}

/* Whatever can be known to fail does so before the program has run for hours. */
static int try_all(struct run *run)
{
	struct run_ring ring = { };
	struct outfile *file;

	if (source_choose(&run->source, given.bts))
		return -1;
	run->ring_size = given.size ?: run->source.format == STREAM_PT ? PT_SIZE : BTS_SIZE;
	if (ring_open(&ring, &run->source, 0, run->ring_size))
		return -1;
	ring_close(&ring);

	file = given.output ? outfile_create(given.output) : NULL;
	outfile_abort(file);
	return given.output && !file ? -1 : 0;
}

static int open_report(void)
{
	int fd = given.log ? open(given.log, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666) :
		 STDERR_FILENO;

	if (fd < 0)
		return fail_errno("cannot create %s", given.log);
	out_init(&report, fd);
	return 0;
}

static int run_command(struct input *unused, const struct args *args)
{
	struct run run = { .taper = !given.size, .ended = ended };
	int status;

	if (try_all(&run) || open_report())
		return -1;
	status = run_program(&run, args->operands);
	if (report.error && given.log) {
		errno = report.error;
		fail_errno("cannot write %s", given.log);
		complain();
	}
	out_free(&report);
	return status < 0 ? -1 : end_as(status);
}

const struct command cmd_run = {
	.name = "run",
	.summary = "run a program, and show its last branches if it dies",
	.usage = "[--] PROGRAM [ARGUMENT]...",
	.description = "It follows threads and children, needs neither root nor the recorder,\n"
		       "and ends as the program did.",
	.example = "ptlog run -o crash.ptlog -- ./server --port 8080",
	.flags = CMD_PROGRAM | CMD_JSON,
	.options = options,
	.prepare = prepare,
	.run = run_command,
};
