// SPDX-License-Identifier: GPL-2.0
/* The file that a command is asked to write. */
#include <sys/stat.h>
#include <unistd.h>

#include "cmd/command.h"

static bool is_same_file(const char *path, const struct stat *other)
{
	struct stat st;

	return path && !stat(path, &st) && st.st_dev == other->st_dev && st.st_ino == other->st_ino;
}

static bool is_an_input(const struct input_spec *spec, const struct stat *st)
{
	bool found = is_same_file(spec->path, st);

	for (size_t i = 0; i < spec->parts.nr; i++)
		found |= is_same_file(spec->parts.items[i], st);
	for (size_t i = 0; i < spec->streams.nr; i++)
		found |= is_same_file(spec->streams.items[i], st);
	for (size_t i = 0; i < spec->nr_elves; i++)
		found |= is_same_file(spec->elves[i].path, st);
	return found;
}

bool is_stdout(const char *path)
{
	struct stat st;

	return !strcmp(path, "-") || (!fstat(STDOUT_FILENO, &st) && is_same_file(path, &st));
}

int check_output(const char *path, const struct input_spec *spec)
{
	struct stat st;

	if (!stat(path, &st) && is_an_input(spec, &st))
		return fail_usage("%s is an input, and would be lost", path);
	return 0;
}
