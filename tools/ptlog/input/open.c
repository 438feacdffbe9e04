// SPDX-License-Identifier: GPL-2.0
/* From what the user named to an input. */
#include <sys/mman.h>
#include <unistd.h>

#include "input/elf_file.h"
#include "input/saved.h"
#include "util/parse.h"

static int by_cpu(const void *left, const void *right)
{
	const struct input_stream *a = left, *b = right;

	return compare_u64(a->pt.cpu, b->pt.cpu) ?: compare_u64(a->buffer.kind, b->buffer.kind);
}

static void keep_streams(struct input *in,
			 bool (*wanted)(const struct input_stream *, const void *),
			 const void *arg)
{
	size_t kept = 0;

	for (size_t i = 0; i < in->nr_streams; i++) {
		if (wanted(&in->streams[i], arg))
			in->streams[kept++] = in->streams[i];
		else
			stream_free(&in->streams[i]);
	}
	in->nr_streams = kept;
	array_sort(in->streams, kept, sizeof(*in->streams), by_cpu);
}

static bool is_listed(const struct input_stream *stream, const void *list)
{
	return !list || list_contains(list, stream->pt.cpu) > 0;
}

int select_cpus(struct input *in, const struct input_spec *spec)
{
	int first = in->nr_streams ? in->streams[0].pt.cpu : -1;
	int last = in->nr_streams ? in->streams[in->nr_streams - 1].pt.cpu : -1;

	keep_streams(in, is_listed, spec->cpus);
	if (in->nr_streams || first < 0)
		return 0;
	fail("no_such_cpu", "there is no trace of CPU %s", spec->cpus);
	return remedy("the first CPU with one is %d, and the last is %d", first, last);
}

static int open_saved(struct input *in, const struct input_spec *spec, int fd)
{
	u32 flags;

	in->format = "saved";
	if (saved_read(in, spec->path, fd, &flags))
		return -1;
	if (spec->parts.nr)
		return fail_usage("unexpected argument '%s'", spec->parts.items[0]);
	if (flags & SAVED_F_COMPANION) {
		fail("not_a_dump", "%s only goes with the streams beside it", spec->path);
		return remedy("give each of those with --pt, and it is found");
	}
	if (spec->previous_boot && !in->previous_boot) {
		fail("no_previous_trace",
		     "there is no previous trace: %s holds only the boot that it was saved from",
		     spec->path);
		return remedy("leave out --previous-boot");
	}
	return select_cpus(in, spec) ?: add_elves(in, spec);
}

static int open_file(struct input *in, const struct input_spec *spec)
{
	int fd = file_open(spec->path);
	struct strings paths = { };
	struct image *image;

	in->name = arena_text(&in->arena, spec->path, strlen(spec->path));
	if (fd < 0)
		return -1;
	if (is_saved(fd))
		return open_saved(in, spec, fd);
	close(fd);

	*array_add(paths.items, paths.nr) = spec->path;
	for (size_t i = 0; i < spec->parts.nr; i++)
		*array_add(paths.items, paths.nr) = spec->parts.items[i];
	image = image_open(paths.items, paths.nr);
	free(paths.items);
	if (!image)
		return -1;
	in->format = image->format;
	return memory_load(in, image, spec);
}

static int open_live(struct input *in, const struct input_spec *spec)
{
	struct image *image = live_open(in, spec);

	in->format = "live";
	return image ? memory_load(in, image, spec) : -1;
}

/* "ptout.meta" for "ptout.0" and "ptout.0.perf", to be freed; or NULL. */
static char *find_companion(const char *stream)
{
	char *prefix = xstrdup(stream), *path = NULL, *dot;

	for (int tries = 2; tries-- && !path && (dot = strrchr(basename(prefix), '.'));) {
		*dot = '\0';
		path = xasprintf("%s" COMPANION_SUFFIX, prefix);
		if (access(path, F_OK)) {
			free(path);
			path = NULL;
		}
	}
	free(prefix);
	return path;
}

static void attach(struct input_stream *stream, const u8 *data, size_t size)
{
	stream->pt.data = data;
	stream->pt.size = size;
	stream->origin->load = NULL;
	stream->origin->mapped = size;
}

static bool is_attached(const struct input_stream *stream, const void *unused)
{
	return !stream->origin->load;
}

static int attach_described(struct input *in, const char *path, const char *companion)
{
	const u8 *data;
	size_t size;

	if (file_map(path, &data, &size))
		return -1;
	for (struct input_stream *stream = in->streams; stream < in->streams + in->nr_streams;
	     stream++) {
		if (stream->origin->load && stream->pt.size == size &&
		    stream->origin->fingerprint == stream_fingerprint(data, size)) {
			attach(stream, data, size);
			return 0;
		}
	}
	if (size)
		munmap((void *)data, size);
	fail("mismatch", "%s is not one of the streams that %s describes, or is given twice", path,
	     companion);
	return remedy("keep the files of one dump together; without %s, it is read as bare packets",
		      companion);
}

static int open_described(struct input *in, const struct input_spec *spec, const char *companion)
{
	int fd = file_open(companion);
	u32 flags;

	if (fd < 0 || saved_read(in, companion, fd, &flags))
		return -1;
	for (size_t i = 0; i < spec->streams.nr; i++) {
		if (attach_described(in, spec->streams.items[i], companion))
			return -1;
	}
	keep_streams(in, is_attached, NULL);
	return 0;
}

static int open_bare(struct input *in, const struct input_spec *spec)
{
	in->clock.tsc_khz = spec->tsc_khz;
	for (size_t i = 0; i < spec->streams.nr; i++) {
		const u8 *data;
		size_t size;

		if (file_map(spec->streams.items[i], &data, &size))
			return -1;
		attach(input_add_stream(in,
					&(struct pt_stream){ .cpu = i, .config = spec->config }),
		       data, size);
	}
	return 0;
}

static bool has_companion_magic(const char *path)
{
	int fd = path ? file_open(path) : -1;
	/* One that cannot be opened is most likely root's, and the user should hear of it. */
	bool found = path && (fd < 0 || is_saved(fd));

	if (fd >= 0)
		close(fd);
	return found;
}

static int open_streams(struct input *in, const struct input_spec *spec)
{
	const char *first = spec->streams.items[0];
	char *companion = find_companion(first);
	int err = has_companion_magic(companion) ? open_described(in, spec, companion) :
		  open_bare(in, spec);

	free(companion);
	in->format = "streams";
	in->name = arena_text(&in->arena, first, strlen(first));
	return err ?: select_cpus(in, spec) ?: add_elves(in, spec);
}

struct input *input_open(const struct input_spec *spec)
{
	struct input *in = input_new(NULL);
	int err = spec->streams.nr ? open_streams(in, spec) :
		  spec->path ? open_file(in, spec) : open_live(in, spec);

	if (err) {
		input_close(in);
		return NULL;
	}
	for (size_t i = 0; i < in->nr_streams && spec->config.family; i++) {
		in->streams[i].pt.config.family = spec->config.family;
		in->streams[i].pt.config.model = spec->config.model;
	}
	input_finish(in);
	if (!spec->state_only)
		tails_settle(in);
	return in;
}
