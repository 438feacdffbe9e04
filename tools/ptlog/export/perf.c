// SPDX-License-Identifier: GPL-2.0
/*
 * The folder that "perf record --kcore" makes. A plain perf.data cannot carry
 * the kernel's code, and that of a vmlinux is not what ran.
 */
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "export/export.h"

enum part { PART_DATA, PART_KCORE, PART_KALLSYMS, PART_MODULES, PART_CODE_FOLDER, NR_PARTS };

static const char *const part_names[NR_PARTS] = {
	[PART_DATA]	   = "data",
	[PART_KCORE]	   = "kcore_dir/kcore",
	[PART_KALLSYMS]	   = "kcore_dir/kallsyms",
	[PART_MODULES]	   = "kcore_dir/modules",
	[PART_CODE_FOLDER] = "kcore_dir",
};

static u64 start_time(struct input *in, u64 since)
{
	u64 start = 0;

	for (size_t i = 0; i < in->nr_streams; i++) {
		const struct pt_stream *pt = input_stream_get(in, &in->streams[i]);
		u64 tsc = chunk_time(pt, since ? chunk_at_time(pt, since) : 0);

		if (tsc && (!start || tsc < start))
			start = tsc;
		input_stream_put(in, &in->streams[i]);
	}
	return start;
}

/* Only what an export has, so that a folder with anything else in it stays. */
static int remove_export(const char *folder)
{
	for (int part = 0; part < NR_PARTS; part++) {
		char *path = xasprintf("%s/%s", folder, part_names[part]);

		remove(path);
		free(path);
	}
	return remove(folder);
}

/* The list of modules stays empty: perf then takes all code from the kcore. */
static int write_part(struct timeline *timeline, const char *path, enum part part, u64 since)
{
	struct outfile *file = outfile_create(path);

	if (!file)
		return -1;
	if (part == PART_DATA)
		perf_write_data(&file->out, timeline, since, start_time(timeline->in, since));
	else if (part == PART_KCORE)
		perf_write_kcore(&file->out, timeline, start_time(timeline->in, since));
	else if (part == PART_KALLSYMS)
		perf_write_kallsyms(&file->out, timeline->in);
	return outfile_commit(file);
}

static int write_parts(struct timeline *timeline, const char *folder, u64 since)
{
	int err = 0;

	for (int part = PART_CODE_FOLDER; part >= 0 && !err; part--) {
		char *path = xasprintf("%s/%s", folder, part_names[part]);

		if (part != PART_CODE_FOLDER)
			err = write_part(timeline, path, part, since);
		else if (mkdir(path, 0700))
			err = fail_errno("cannot create %s", path);
		free(path);
	}
	return err;
}

static bool is_replaceable(const char *path)
{
	char *code = xasprintf("%s/%s", path, part_names[PART_KCORE]);
	struct stat st;
	bool replaceable = lstat(path, &st) ? errno == ENOENT :
			   S_ISREG(st.st_mode) || (S_ISDIR(st.st_mode) && !access(code, F_OK));

	free(code);
	return replaceable;
}

static int check(const struct input *in, const char *path)
{
	for (size_t i = 0; i < in->nr_streams; i++) {
		if (!in->has_kernel || in->streams[i].pt.format != STREAM_PT) {
			fail("not_exportable", "only a kernel's PT trace can be exported for perf");
			return remedy("use --format perfetto");
		}
	}
	if (!strcmp(path, "-"))
		return fail_usage("an export for perf is a folder, so it needs a name");
	if (!is_replaceable(path))
		return fail("exists", "%s is neither a file nor an earlier export", path);
	return 0;
}

int export_perf(struct timeline *timeline, u64 since, const char *path)
{
	int len = strlen(path), err = check(timeline->in, path);
	char *temp;

	if (err)
		return err;
	while (len > 1 && path[len - 1] == '/')
		len--;
	temp = xasprintf("%.*s.XXXXXX", len, path);
	if (!mkdtemp(temp)) {
		err = fail_errno("cannot create %s", path);
		free(temp);
		return err;
	}
	err = write_parts(timeline, temp, since);
	if (!err && ((remove_export(path) && errno != ENOENT) || rename(temp, path)))
		err = fail_errno("cannot replace %s", path);
	if (err)
		remove_export(temp);
	free(temp);
	return err;
}
