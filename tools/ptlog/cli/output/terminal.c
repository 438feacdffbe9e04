// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "cli/output/stdout.h"
#include "cli/output/terminal.h"
#include "lib/base/base.h"

#define PROGRESS_DELAY_MS	500
#define PROGRESS_PERIOD_MS	200

static pid_t pager;
static u64 progress_due;
static bool progress_shown;

static bool is_terminal(int fd)
{
	return isatty(fd) && strcmp(getenv("TERM") ?: "dumb", "dumb");
}

bool term_has_colour(void)
{
	return is_terminal(STDOUT_FILENO) && !*(getenv("NO_COLOR") ?: "");
}

void out_colour(struct out *out, enum colour colour)
{
	static const char * const codes[] = {
		[COLOUR_NONE]	= "\033[m",
		[COLOUR_BOLD]	= "\033[1m",
		[COLOUR_DIM]	= "\033[2m",
		[COLOUR_RED]	= "\033[1;31m",
		[COLOUR_GREEN]	= "\033[32m",
		[COLOUR_YELLOW]	= "\033[33m",
		[COLOUR_BLUE]	= "\033[34m",
		[COLOUR_CYAN]	= "\033[36m",
	};

	if (out->colour)
		out_str(out, codes[colour]);
}

static void pager_wait(void)
{
	/* The pager owns the terminal, and Ctrl-C with it. */
	signal(SIGINT, SIG_IGN);
	close(STDOUT_FILENO);
	waitpid(pager, NULL, 0);
}

void pager_start(void)
{
	char *command = getenv("PTLOG_PAGER") ?: getenv("PAGER") ?:
			"command -v less >/dev/null && exec less || exec cat";
	char * const argv[] = { "sh", "-c", command, NULL };
	posix_spawn_file_actions_t actions;
	int ends[2];

	if (!is_terminal(STDOUT_FILENO) || !*command || pipe2(ends, O_CLOEXEC))
		return;

	/* Leave if it fits the screen, pass colour, keep the text afterwards. */
	setenv("LESS", "FRX", 0);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
	if (!posix_spawnp(&pager, argv[0], &actions, NULL, argv, environ)) {
		dup2(ends[1], STDOUT_FILENO);
		atexit(pager_wait);
	}
	posix_spawn_file_actions_destroy(&actions);
	close(ends[0]);
	close(ends[1]);
}

static void draw_progress(const char *what, u64 done, u64 total)
{
	struct timespec time;
	u64 now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
	now = time.tv_sec * 1000 + time.tv_nsec / 1000000;
	if (!progress_due)
		progress_due = now + PROGRESS_DELAY_MS;
	if (now < progress_due)
		return;
	progress_due = now + PROGRESS_PERIOD_MS;

	/* Output that has begun to reach the screen is progress enough. */
	if (!is_terminal(STDERR_FILENO) ||
	    (out_stdout()->flushed && (pager || isatty(STDOUT_FILENO))))
		return;
	fprintf(stderr, "%s: %3.0f%%\033[K\r", what, total ? 100.0 * done / total : 0);
	progress_shown = true;
}

static void erase_progress(void)
{
	if (progress_shown)
		fputs("\033[K", stderr);
	progress_shown = false;
}

int show_progress(void *ctx, const char *stage, u64 done, u64 total)
{
	if (stage)
		draw_progress(stage, done, total);
	else
		erase_progress();
	return 0;
}
