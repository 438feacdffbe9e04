// SPDX-License-Identifier: GPL-2.0
/*
 * The folder that "perf record --kcore" makes. A plain perf.data cannot carry
 * code, and that of a vmlinux is not what ran. A program's code has a folder of
 * its own in place of the kernel's.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/export/perf.h"
#include "cli/output/outfile.h"

#define DATA		"data"
#define KERNEL_FOLDER	"kcore_dir"
#define KCORE		KERNEL_FOLDER "/kcore"
#define KALLSYMS	KERNEL_FOLDER "/kallsyms"
#define MODULES		KERNEL_FOLDER "/modules"
#define PROGRAM_FOLDER	"ptlog_code"
#define TEMP_SUFFIX	".XXXXXX"

static void remove_program(const char *folder)
{
	char *path = xasprintf("%s/%s", folder, PROGRAM_FOLDER);
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	DIR *files = fd < 0 ? NULL : fdopendir(fd);
	const struct dirent *file;

	while (files && (file = readdir(files)))
		unlinkat(fd, file->d_name, 0);
	if (files)
		closedir(files);
	free(path);
}

/* Only what an export has, so that a folder with anything else in it stays. */
static int remove_export(const char *folder)
{
	static const char *const parts[] = {
		DATA, KCORE, KALLSYMS, MODULES, KERNEL_FOLDER, PROGRAM_FOLDER
	};

	remove_program(folder);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		char *path = xasprintf("%s/%s", folder, parts[i]);

		remove(path);
		free(path);
	}
	return remove(folder);
}

static int make_folder(const char *folder, const char *name)
{
	char *path = xasprintf("%s/%s", folder, name);
	int err = mkdir(path, 0700) ? fail_errno("cannot create %s", path) : 0;

	free(path);
	return err;
}

static struct outfile *create_part(const char *folder, const char *name)
{
	char *path = xasprintf("%s/%s", folder, name);
	struct outfile *file = outfile_create(path);

	free(path);
	return file;
}

static int write_part(struct perf_export *export, const char *folder, const char *name,
		      void (*write)(struct perf_export *export))
{
	struct outfile *file = create_part(folder, name);

	if (!file)
		return -1;
	export->out = &file->out;
	if (write)
		write(export);
	return outfile_commit(file);
}

/* The list of modules stays empty: perf then takes all code from the kcore. */
static int write_kernel(struct perf_export *export, const char *folder)
{
	int err;

	reuse_find(&export->reuse, &export->in->program.symbols, export->start);
	err = make_folder(folder, KERNEL_FOLDER) ?: write_part(export, folder, MODULES, NULL) ?:
	      write_part(export, folder, KALLSYMS, perf_write_kallsyms) ?:
	      write_part(export, folder, KCORE, perf_write_kcore) ?:
	      write_part(export, folder, DATA, perf_write_data);
	reuse_free(&export->reuse);
	return err;
}

static bool has_part(const char *folder, const char *name)
{
	char *path = xasprintf("%s/%s", folder, name);
	bool found = !access(path, F_OK);

	free(path);
	return found;
}

/* The name of its own file, which perf prints; numbered if that is taken. */
static char *name_code_file(const char *folder, const struct process_mapping *mapping,
			    size_t index)
{
	const char *own = basename(mapping->path);
	char *name = xasprintf("%s/%.200s", PROGRAM_FOLDER, own[0] ? own : "anonymous"), *longer;

	while (has_part(folder, name)) {
		longer = xasprintf("%s.%zu", name, index);
		free(name);
		name = longer;
	}
	return name;
}

/* The records name these files by where they will be: in @home, which is absolute. */
static int write_program(struct perf_export *export, const char *folder, const char *home)
{
	const struct process *process = &export->in->process;
	int err = make_folder(folder, PROGRAM_FOLDER);

	export->code_paths = xcalloc(process->nr_mappings, sizeof(*export->code_paths));
	for (size_t i = 0; i < process->nr_mappings && !err; i++) {
		struct outfile *file;
		char *name;

		if (!program_has_code(export->in, &process->mappings[i]))
			continue;
		name = name_code_file(folder, &process->mappings[i], i);
		export->code_paths[i] = xasprintf("%s/%s", home, name);
		file = create_part(folder, name);
		if (file)
			program_write(&file->out, export->in, &process->mappings[i]);
		err = file ? outfile_commit(file) : -1;
		free(name);
	}
	err = err ?: write_part(export, folder, DATA, perf_write_data);
	for (size_t i = 0; i < process->nr_mappings; i++)
		free(export->code_paths[i]);
	free(export->code_paths);
	return err;
}

/* @folder has the export's name, and after that TEMP_SUFFIX. */
static int write_parts(struct timeline *timeline, const char *folder, u64 since)
{
	struct perf_export export = {
		.in = timeline->in,
		.decoder = timeline->decoder,
		.since = since,
		.start = export_start(timeline->in, since),
	};
	char *home;
	int err;

	if (export.in->has_kernel)
		return write_kernel(&export, folder);
	home = realpath(folder, NULL);
	if (!home)
		return fail_errno("cannot find %s", folder);
	home[strlen(home) - strlen(TEMP_SUFFIX)] = '\0';
	err = write_program(&export, folder, home);
	free(home);
	return err;
}

static bool is_replaceable(const char *path)
{
	struct stat st;

	if (lstat(path, &st))
		return errno == ENOENT;
	return S_ISREG(st.st_mode) ||
	       (S_ISDIR(st.st_mode) && (has_part(path, KCORE) || has_part(path, PROGRAM_FOLDER)));
}

static bool is_exportable(const struct input *in, const struct input_stream *stream)
{
	if (in->has_kernel)
		return stream->pt.format == STREAM_PT;
	return in->process.nr_mappings && stream_thread(stream) &&
	       stream->pt.format == in->streams->pt.format;
}

static int check(const struct input *in, const char *path)
{
	for (size_t i = 0; i < in->nr_streams; i++) {
		if (!is_exportable(in, &in->streams[i])) {
			fail("not_exportable",
			     "perf needs a kernel's PT trace, or a program's with its mappings");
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
	temp = xasprintf("%.*s" TEMP_SUFFIX, len, path);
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
