// SPDX-License-Identifier: GPL-2.0
/* The file that a command is asked to write. */
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cmd/command.h"
#include "cli/output/outfile.h"
#include "lib/base/file.h"
#include "lib/session/file_set.h"
#include "lib/session/saved.h"

static bool is_same_file(const char *path, const struct stat *other)
{
	struct stat st;

	return !stat(path, &st) && st.st_dev == other->st_dev && st.st_ino == other->st_ino;
}

/* Whether the file @path is somewhere below @folder. */
static bool is_below(const char *folder, const char *path)
{
	char *top = realpath(folder, NULL), *file = realpath(path, NULL);
	bool below = top && file && !strncmp(top, file, strlen(top)) && file[strlen(top)] == '/';

	free(top);
	free(file);
	return below;
}

/* Whether the output @path, which is @st, is what @input stands for. */
static bool is_read_from(const char *input, const char *path, const struct stat *st)
{
	struct stat in;

	if (!input)
		return false;
	if (is_stdin(input))
		return !fstat(STDIN_FILENO, &in) && in.st_dev == st->st_dev &&
		       in.st_ino == st->st_ino;
	return is_same_file(input, st) ||
	       (S_ISREG(st->st_mode) && is_below(input, path) && file_holds_input(path));
}

static bool is_an_input(const struct input_spec *spec, const char *path, const struct stat *st)
{
	bool found = is_read_from(spec->path, path, st);

	for (size_t i = 0; i < spec->parts.nr; i++)
		found |= is_read_from(spec->parts.items[i], path, st);
	for (size_t i = 0; i < spec->streams.nr; i++)
		found |= is_read_from(spec->streams.items[i], path, st);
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

	if (!stat(path, &st) && is_an_input(spec, path, &st))
		return fail_usage("%s is an input, and would be overwritten", path);
	return 0;
}

int save_input(struct input *in, const char *path, bool values)
{
	struct outfile *file = outfile_create(path);
	u32 flags = values ? SAVED_F_VALUES : 0;

	if (!file)
		return -1;
	saved_write_trace(in, &file->out, flags);
	out_flush(&file->out);
	if (!file->out.error)
		save_analysis(in, &file->out, flags);
	saved_write_end(in, &file->out);
	return outfile_commit(file);
}
