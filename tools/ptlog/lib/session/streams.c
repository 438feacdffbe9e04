// SPDX-License-Identifier: GPL-2.0
/* An input from files of raw packets, and from what "ptlog dump" has left beside them. */
#include <sys/mman.h>
#include <unistd.h>

#include "lib/session/file_set.h"
#include "lib/session/saved.h"

/* Whether @path is there. If not, it is freed. */
static char *existing(char *path)
{
	if (!access(path, F_OK))
		return path;
	free(path);
	return NULL;
}

/* "ptout.meta" for "ptout.0" and "ptout.0.perf", and "ptout.meta.gz" too for "ptout.0.gz". */
static char *companion_beside(const struct set_file *stream)
{
	const char *packing = stream->compressed ? strrchr(basename(stream->name), '.') : NULL;
	char *prefix = xstrdup(stream->name), *path = NULL, *dot;

	for (int tries = 2 + !!packing;
	     tries-- && !path && (dot = strrchr(basename(prefix), '.'));) {
		*dot = '\0';
		path = existing(xasprintf("%s" COMPANION_SUFFIX, prefix));
		if (!path && packing)
			path = existing(xasprintf("%s" COMPANION_SUFFIX "%s", prefix, packing));
	}
	free(prefix);
	return path;
}

static struct set_file *first_of_kind(const struct file_set *set, enum file_kind kind)
{
	struct set_file *file;

	for_each_file(file, set) {
		if (file->kind == kind)
			return file;
	}
	return NULL;
}

static int add_companion(struct file_set *set, const struct set_file *stream)
{
	char *path = stream->fd < 0 ? companion_beside(stream) : NULL;
	/* One that cannot be opened is most likely root's, and the user should hear of it. */
	int err = path && !file_set_add(set, path) ? -1 : 0;

	free(path);
	return err;
}

static int map_stream(struct file_set *set, struct set_file *file, struct pt_stream *pt)
{
	int fd = file_set_open(set, file);
	size_t size;

	if (fd < 0 || file_map(file->name, fd, &pt->data, &size))
		return -1;
	pt->size = size;
	return 0;
}

static void attach(struct input_stream *stream, const struct pt_stream *pt)
{
	stream->pt.data = pt->data;
	stream->pt.size = pt->size;
	stream->origin->load = NULL;
	stream->origin->mapped = pt->size;
}

static bool is_attached(const struct input_stream *stream, const void *unused)
{
	return !stream->origin->load;
}

static int attach_described(struct file_set *set, struct set_file *file, const char *companion)
{
	struct input *in = set->in;
	struct pt_stream pt;

	if (map_stream(set, file, &pt))
		return -1;
	for (struct input_stream *stream = in->streams; stream < in->streams + in->nr_streams;
	     stream++) {
		if (stream->origin->load && stream->pt.size == pt.size &&
		    stream->origin->fingerprint == stream_fingerprint(pt.data, pt.size)) {
			attach(stream, &pt);
			return 0;
		}
	}
	if (pt.size)
		munmap((void *)pt.data, pt.size);
	file->used = false;
	if (file->kind != KIND_PACKETS)
		return 0;
	fail("mismatch", "%s is not one of the streams that %s describes, or is given twice",
	     file->name, companion);
	return remedy("keep the files of one dump together; without %s, it is read as bare packets",
		      companion);
}

/* BTS records have no mark of their own, but the companion knows them. */
static int open_described(struct file_set *set, struct set_file *companion)
{
	int fd = file_set_open(set, companion);
	struct set_file *file;
	u32 flags;

	if (fd < 0 || saved_read(set->in, companion->name, fd, &flags))
		return -1;
	for_each_file(file, set) {
		if ((file->kind == KIND_PACKETS || file->kind == KIND_OTHER) &&
		    attach_described(set, file, companion->name))
			return -1;
	}
	keep_streams(set->in, is_attached, NULL);
	return 0;
}

static int open_bare(struct file_set *set, const struct input_spec *spec)
{
	struct pt_stream pt = { .config = spec->config };
	struct set_file *file;

	set->in->clock.tsc_khz = spec->tsc_khz;
	for_each_file(file, set) {
		if (file->kind != KIND_PACKETS)
			continue;
		if (map_stream(set, file, &pt))
			return -1;
		attach(input_add_stream(set->in, &pt), &pt);
		pt.cpu++;
	}
	return 0;
}

/* What follows --pt is taken for packets unless it is known to be something else. */
static int add_streams(struct file_set *set, const struct strings *paths)
{
	struct set_file *file;

	for (size_t i = 0; i < paths->nr; i++) {
		file = file_set_add(set, paths->items[i]);
		if (!file || (file->kind == KIND_FOLDER && file_set_list(set, file)))
			return -1;
	}
	for_each_file(file, set) {
		/* The folder of "perf record --threads" has packets in the files beside "data". */
		if (!file->given && (file->kind != KIND_PERF_DATA ||
				     strcmp(basename(file->name), "data")))
			continue;
		if (file->kind == KIND_OTHER)
			file->kind = KIND_PACKETS;
		if (file->kind != KIND_PACKETS && file->kind != KIND_COMPANION && !file->listed)
			return fail_wrong_kind(file, "stream of raw packets");
	}
	return 0;
}

/* "--pt ptout.*" leaves all but the first as operands. */
static int add_operands(struct file_set *set, const struct input_spec *spec)
{
	struct set_file *file;

	if (file_set_add_operands(set, spec))
		return -1;
	for_each_file(file, set) {
		if (file->given && kind_is_input(file->kind))
			return fail_usage("give either '%s' or --pt, not both", file->name);
	}
	return 0;
}

int streams_open(struct file_set *set, const struct input_spec *spec)
{
	struct set_file *first, *companion;

	if (add_streams(set, &spec->streams) || add_operands(set, spec))
		return -1;
	first = first_of_kind(set, KIND_PACKETS);
	if (!first)
		return fail_none_chosen(set, "stream of raw packets");
	set->in->format = "streams";
	set->in->name = arena_text(&set->in->arena, first->name, strlen(first->name));
	if (!first_of_kind(set, KIND_COMPANION) && add_companion(set, first))
		return -1;
	companion = first_of_kind(set, KIND_COMPANION);
	return companion ? open_described(set, companion) : open_bare(set, spec);
}
