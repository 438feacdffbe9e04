// SPDX-License-Identifier: GPL-2.0
/* ptlog run */
#include <sys/prctl.h>
#include <sys/wait.h>

#include "cli/cmd/command.h"
#include "cli/listing/lister.h"
#include "cli/listing/listing.h"
#include "cli/output/outfile.h"
#include "cli/report/death.h"
#include "cli/report/print.h"
#include "cli/run/launch.h"
#include "cli/run/log.h"
#include "cli/run/snapshot.h"
#include "lib/base/file.h"
#include "lib/input/fill.h"

#define PT_SIZE		(64 << 10)
/* A branch takes 24 bytes, where PT takes one bit or a few bytes. */
#define BTS_SIZE	(128 << 10)
#define MIN_SIZE	(8 << 10)
#define MAX_SIZE	(1 << 30)
/* Of how many threads that ended before their process a saved trace has the rings. */
#define QUIT_THREADS	16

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
	  "save every thread's trace, for the other commands" },
	{ 0, "last", OPTION_COUNT, &given.last, "N", "print N calls and N branches (default: 20)" },
	{ 0, "log", OPTION_STRING, &given.log, "FILE", "print to FILE, not to standard error" },
	{ 0, "size", OPTION_SIZE, &given.size, "SIZE",
	  "the trace kept of each thread (default: 64K; BTS 128K)" },
	{ }
};

static const struct input_spec first_stream = { .cpus = "0" };
static struct run_log run_log;
static bool saved_a_death;
static bool failed;

static void print_text(struct out *out, struct input *in)
{
	struct report *report = report_new(in, &first_stream, PATH_LINES);

	death_say_headline(out, in);
	out_char(out, '\n');
	death_print_details(out, in, report->timeline->functions);
	print_path(out, report);
	report_free(report);
	if (!in->streams->pt.size)
		return;
	out_str(out, "\nLast calls\n");
	calls_list(in, &(struct listing_options){ .last = given.last }, out);
	out_str(out, "\nLast branches\n");
	list_branches(in, &(struct lister_options){ .last = given.last }, out);
}

static void print_json(struct out *out, struct input *in)
{
	struct report *report = report_new(in, &first_stream, PATH_LINES);
	struct json json;
	struct lister_options branches = { .last = given.last, .json = true, .into = &json };

	json_document(&json, out);
	death_print_json(&json, in, report->timeline->functions);
	json_string(&json, "trace", in->streams->pt.format == STREAM_PT ? "pt" : "bts");
	report_json_path(&json, report);
	report_free(report);
	json_array(&json, "calls");
	calls_list(in, &(struct listing_options){ .last = given.last, .into = &json }, out);
	json_end(&json);
	json_array(&json, "branches");
	list_branches(in, &branches, out);
	json_end(&json);
	json_notes(&json, in);
	json_finish(&json);
}

/* The program goes on, or ends as it would have, whatever happens to our files. */
static void complain(void)
{
	log_notice(&run_log, error_last()->message);
	failed = true;
}

/* The stream stays in memory, since it could not be loaded again at another size. */
static void cut_at_signal(struct input *in)
{
	const struct death *death = in->process.death;

	for (struct input_stream *s = in->streams; s < in->streams + in->nr_streams; s++) {
		if (s->pt.cpu == death->cpu && input_stream_get(in, s)->size > death->trace_size)
			stream_truncate(&s->pt, death->trace_size);
	}
}

/* Only the thread at fault is shown, and only up to the fault. */
static void print_death(struct input *in)
{
	struct out text;

	select_cpus(in, &first_stream);
	cut_at_signal(in);
	out_init(&text, -1);
	(given.json ? print_json : print_text)(&text, in);
	if (log_write(&run_log, text.start, out_offset(&text)))
		complain();
	out_free(&text);
}

/* The first death is most often the cause of the others, so it has the name that was given. */
static void save(struct input *in, pid_t pid)
{
	char *path = saved_a_death ? xasprintf("%s.%d", given.output, pid) : xstrdup(given.output);

	if (save_input(in, path, false))
		complain();
	saved_a_death |= !!in->process.death;
	free(path);
}

static void ended(struct run *run, const struct run_end *end)
{
	struct input *in;

	if (!end->cause && (!given.output || saved_a_death))
		return;
	in = snapshot_take(end, &run->source, given.output);
	if (given.output)
		save(in, end->process->pid);
	if (end->cause)
		print_death(in);
	for (size_t i = 0; i < in->notes.nr && !given.json; i++)
		log_notice(&run_log, in->notes.all[i].text);
	input_close(in);
}

static bool finish(bool stays)
{
	if (stays)
		log_detach(&run_log);
	return !failed;
}

/* Of the same signal, but without a core file of ours on top of the program's. */
static int end_as(int status, bool complete)
{
	sigset_t fatal;

	if (WIFEXITED(status))
		return WEXITSTATUS(status) ?: !complete;
	prctl(PR_SET_DUMPABLE, 0);
	signal(WTERMSIG(status), SIG_DFL);
	sigemptyset(&fatal);
	sigaddset(&fatal, WTERMSIG(status));
	sigprocmask(SIG_UNBLOCK, &fatal, NULL);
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

static bool names_descriptor(const char *path)
{
	return path && (!strncmp(path, "/dev/", 5) || !strncmp(path, "/proc/", 6));
}

static int run_command(struct input *unused, const struct args *args)
{
	struct run run = {
		.taper = !given.size,
		.keep_quit = given.output ? QUIT_THREADS : 0,
		.ended = ended,
	};
	struct launch launch = {
		.argv = args->operands,
		.needs_files = names_descriptor(given.output),
		.finish = finish,
	};
	int status;

	if (try_all(&run) || log_open(&run_log, given.log))
		return -1;
	status = launch_program(&launch, &run);
	return status < 0 ? -1 : end_as(status, launch.complete);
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
