// SPDX-License-Identifier: GPL-2.0
/*
 * The analysis that follows the trace in a saved file. A crash kernel has little memory, and
 * kills a process that takes too much. So a child does the work, and sends its blocks through a
 * pipe: whatever becomes of it, the trace is saved.
 */
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/cmd/command.h"
#include "cli/output/message.h"
#include "cli/output/terminal.h"
#include "lib/causes/report.h"
#include "lib/causes/why.h"
#include "lib/linux/data.h"
#include "lib/linux/data_names.h"
#include "lib/session/saved.h"
#include "lib/session/session.h"
#include "lib/values/log.h"

/* How many instructions of each failure are analysed, without --values and with it. */
#define PLAIN_INSNS	(4U << 20)
#define VALUES_INSNS	(16U << 20)
/* A running kernel has little memory to go on, and may be waiting to record again. */
#define LIVE_INSNS	(128U << 10)

/* How each attempt saves memory, and whether types are read. */
static const struct effort {
	struct thrift thrift;
	bool has_types;
} efforts[] = {
	{ { }, true },	/* only for the cause and for --values */
	{ { 8U << 20, 0 }, true },
	{ { 1U << 20, 1U << 20 }, true },
	{ { 1U << 20, 1U << 20 }, false },
};

/**
 * struct attempt - one run of the analysis
 * @in: the input
 * @out: the pipe
 * @flags: SAVED_F_*
 * @effort: which attempt it is
 * @work: what it does with each failure
 */
struct attempt {
	struct input *in;
	struct out out;
	u32 flags;
	const struct effort *effort;
	void (*work)(struct attempt *attempt);
};

void mention_no_values(const struct input *in)
{
	if (in->saved_fd >= 0 && in->has_kernel && !in->has_values)
		notice("this trace was saved without memory, so few values are known; %s",
		       "for more, give the dump, or a file from 'ptlog save --values'");
}

static void write_history(struct attempt *attempt)
{
	struct why_options options = {
		.insns = attempt->flags & SAVED_F_VALUES ? VALUES_INSNS :
			 attempt->in->name ? PLAIN_INSNS : LIVE_INSNS,
		.memory = attempt->effort->thrift.window,
	};
	struct saved_history history = { };

	if (why_find(attempt->in, &options, &history.why)) {
		history.error = *error_last();
		history.why.nr_steps = 0;
	}
	saved_write_history(attempt->in, &attempt->out, &history);
	free(history.why.steps);
}

static void read_values(struct attempt *attempt)
{
	struct values *values = values_new(attempt->in, attempt->effort->thrift.window);

	while (values_insns(values) < VALUES_INSNS && values_older(values))
		progress("recovering values", values_insns(values), VALUES_INSNS);
	progress_end();
	values_free(values);
	/* A listing solves the newest window twice, and may reach further pages in doing so. */
	if (!attempt->effort->thrift.window) {
		struct value_log *log = value_log_new(attempt->in, LOG_CALLS, 1);

		value_log_begin(log);
		value_log_free(log);
	}
}

/* The types of all modules, and the slab of each page that has been read. */
static void read_names(struct input *in)
{
	const struct symbols *table = &in->program.symbols;
	struct data_name name;
	u64 *pages;
	size_t nr = data_watched(in, &pages), size;

	for (size_t i = 0; i < nr; i++)
		data_name_of(in, pages[i] + PAGE_BYTES / 2, USED_AS_POINTER, 0, &name);
	free(pages);
	for (size_t i = 0; in->program.read_btf && i <= table->nr_modules; i++)
		free(in->program.read_btf(&in->program, i ? table->modules[i - 1] : NULL, &size));
}

static void write_values(struct attempt *attempt)
{
	struct input *in = attempt->in;

	saved_write_snapshots(in, &attempt->out, attempt->flags);
	if (in->cause)
		write_history(attempt);
	saved_write_register_names(in, &attempt->out);
	out_flush(&attempt->out);
	if (attempt->flags & SAVED_F_VALUES)
		read_values(attempt);
}

static void write_cause(struct attempt *attempt)
{
	const struct input_spec all = { };
	const struct cause *cause;
	struct report *report;

	if (!attempt->effort->has_types)
		return;
	report = report_new(attempt->in, &all, 0);
	cause = &report->cause;
	if (report->focus)
		diagnose(report, attempt->effort->thrift);
	/* Doubts that come of too little memory are not kept, since the trace may settle them. */
	if (attempt->effort->thrift.trace ? cause->nr_suspects && cause->suspects->confidence :
					    cause->kind)
		saved_write_cause(attempt->in, &attempt->out, cause);
	out_flush(&attempt->out);
	report_free(report);
}

static void analyse_failure(struct attempt *attempt, const struct failure *failure)
{
	input_select(attempt->in, failure);
	if (attempt->in->nr_streams)
		attempt->work(attempt);
}

/* The block that ends a file tells the parent that all went well. */
static int analyse(void *arg)
{
	struct attempt *attempt = arg;
	struct input *in = attempt->in;
	const struct failure *shown = in->failure, *failure;

	if (attempt->flags & SAVED_F_VALUES)
		data_watch(in);
	if (!attempt->effort->has_types)
		in->program.read_btf = NULL;
	else if (in->cause)
		types_prepare(&in->program);
	analyse_failure(attempt, shown);
	for_each_failure(failure, in) {
		if (failure != shown)
			analyse_failure(attempt, failure);
	}
	if (attempt->flags & SAVED_F_VALUES) {
		read_names(in);
		saved_write_memory(in, &attempt->out);
	}
	out_bytes(&attempt->out, &(struct saved_block){ .type = BLOCK_END },
		  sizeof(struct saved_block));
	out_flush(&attempt->out);
	return 0;
}

/* The number after @key in a file of /proc, which is in KiB; or 0. */
static u64 proc_bytes(const char *path, const char *key)
{
	FILE *file = fopen(path, "re");
	char line[128];
	u64 kib = 0;

	while (file && !kib && fgets(line, sizeof(line), file)) {
		if (!strncmp(line, key, strlen(key)))
			kib = strtoull(line + strlen(key), NULL, 10);
	}
	if (file)
		fclose(file);
	return kib << 10;
}

/* Better that an allocation fails than that the kernel kills; and if it does, let it kill us. */
static void limit_memory(void)
{
	u64 available = proc_bytes("/proc/meminfo", "MemAvailable:");
	int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
	struct rlimit limit;

	if (available && !getrlimit(RLIMIT_DATA, &limit)) {
		limit.rlim_cur = min_t(u64, limit.rlim_cur, available - available / 4 +
				       proc_bytes("/proc/self/status", "VmData:"));
		setrlimit(RLIMIT_DATA, &limit);
	}
	if (fd >= 0) {
		dprintf(fd, "1000");
		close(fd);
	}
}

/* The parent's handlers would remove its file, so the child takes no signal, and dies with it. */
static __noreturn void run_child(struct attempt *attempt)
{
	struct scope scope = { .progress = show_progress };
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	/* A save is no time to wait for the download of a debug file. */
	unsetenv("DEBUGINFOD_URLS");
	limit_memory();
	_exit(!!scope_run(&scope, analyse, attempt));
}

/* Passes on each block that arrives whole. Returns whether the last one did. */
static bool relay_blocks(FILE *from, struct out *out)
{
	struct saved_block block;

	while (fread(&block, sizeof(block), 1, from)) {
		char *to;

		if (block.type == BLOCK_END)
			return true;
		to = out_reserve(out, sizeof(block) + block.stored);
		if (!fread(mempcpy(to, &block, sizeof(block)), block.stored, 1, from))
			break;
		out->pos += sizeof(block) + block.stored;
	}
	return false;
}

static bool run_attempt(struct attempt *attempt, struct out *out)
{
	bool is_whole = false;
	int ends[2];
	FILE *from;
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC))
		return false;
	out_init(&attempt->out, ends[1]);
	pid = fork();
	if (!pid) {
		close(ends[0]);
		run_child(attempt);
	}
	out_free(&attempt->out);
	close(ends[1]);
	from = fdopen(ends[0], "r");
	if (from) {
		is_whole = relay_blocks(from, out);
		fclose(from);
	} else {
		close(ends[0]);
	}
	if (pid > 0)
		waitpid(pid, NULL, 0);
	return is_whole;
}

/* A saved trace has its analysis already. */
static void copy_analysis(struct input *in, struct out *out, u32 flags)
{
	const struct failure *shown = in->failure, *failure;

	for_each_failure(failure, in) {
		input_select(in, failure);
		saved_write_snapshots(in, out, flags);
		saved_write_register_names(in, out);
		if (failure->history)
			saved_write_history(in, out, failure->history);
		if (failure->diagnosis)
			saved_write_cause(in, out, failure->diagnosis);
	}
	input_select(in, shown);
	if (flags & SAVED_F_VALUES)
		saved_write_memory(in, out);
}

static bool run_attempts(struct attempt attempt, struct out *out)
{
	for (; attempt.effort < efforts + ARRAY_SIZE(efforts); attempt.effort++) {
		if (run_attempt(&attempt, out))
			return true;
	}
	return false;
}

void save_analysis(struct input *in, struct out *out, u32 flags)
{
	struct attempt values = {
		.in = in, .flags = flags, .effort = efforts + !(flags & SAVED_F_VALUES),
		.work = write_values,
	};

	if (in->saved_fd >= 0)
		copy_analysis(in, out, flags);
	if (!in->image)
		return;
	malloc_trim(0);
	if (!run_attempts(values, out))
		input_note(in, "no_analysis",
			   "the analysis of values did not fit in memory, or failed, when the trace was saved; the trace itself is whole");
	/* Without it, a report works out what it can from the trace, and says so. */
	if (in->name && in->cause)
		run_attempts((struct attempt){ .in = in, .effort = efforts, .work = write_cause },
			     out);
}
