// SPDX-License-Identifier: GPL-2.0
/* From what the user named to an input. */
#include <unistd.h>

#include "lib/base/parse.h"
#include "lib/program/elf_file.h"
#include "lib/session/file_set.h"
#include "lib/session/saved.h"

#define LIVE_TRIES	3

static int by_cpu(const void *left, const void *right)
{
	const struct input_stream *a = left, *b = right;

	return compare_u64(a->pt.cpu, b->pt.cpu) ?: stream_is_idle(a) - stream_is_idle(b) ?:
	       compare_u64(a->buffer.kind, b->buffer.kind) ?:
	       compare_u64(a->buffer.base_phys, b->buffer.base_phys);
}

void keep_streams(struct input *in, bool (*wanted)(const struct input_stream *, const void *),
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

static bool has_stream_between(const struct input *in, u64 first, u64 last)
{
	for (size_t i = 0; i < in->nr_streams; i++) {
		if (first <= (u64)in->streams[i].pt.cpu && (u64)in->streams[i].pt.cpu <= last)
			return true;
	}
	return false;
}

static void note_absent_cpus(struct input *in, const char *list)
{
	u64 first, last;

	while ((list = list_next(list, &first, &last))) {
		if (has_stream_between(in, first, last))
			continue;
		if (first == last)
			input_note(in, "no_match", "there is no trace of CPU %" PRIu64, first);
		else
			input_note(in, "no_match", "there is no trace of CPUs %" PRIu64 "-%" PRIu64,
				   first, last);
	}
}

static void keep_listed(struct input *in, void *list)
{
	keep_streams(in, is_listed, list);
}

static bool is_busy(const struct input_stream *stream, const void *unused)
{
	return !stream_is_idle(stream);
}

static void drop_idle(struct input *in, void *unused)
{
	for (size_t i = 0; i < in->nr_streams; i++) {
		if (!stream_is_idle(&in->streams[i]))
			return keep_streams(in, is_busy, NULL);
	}
}

int select_cpus(struct input *in, const struct input_spec *spec)
{
	int first = in->nr_streams ? in->streams[0].pt.cpu : -1;
	int last = in->nr_streams ? in->streams[in->nr_streams - 1].pt.cpu : -1;

	failures_visit(in, keep_listed, (void *)spec->cpus);
	if (spec->without_idle)
		failures_visit(in, drop_idle, NULL);
	if (in->nr_streams && spec->cpus)
		note_absent_cpus(in, spec->cpus);
	if (in->nr_streams || first < 0)
		return 0;
	fail("no_such_cpu", "there is no trace of CPU %s", spec->cpus);
	return remedy("the first CPU with one is %d, and the last is %d", first, last);
}

static int open_saved(struct file_set *set, struct set_file *file, const struct input_spec *spec)
{
	int fd = file_set_open(set, file);
	struct input *in = set->in;
	u32 flags;

	in->format = "saved";
	if (fd < 0 || saved_read(in, file->name, fd, &flags))
		return -1;
	if (spec->previous_boot && !in->previous_boot) {
		fail("no_previous_trace",
		     "there is no previous trace: %s holds only the boot that it was saved from",
		     file->name);
		return remedy("leave out --previous-boot");
	}
	return 0;
}

static struct image *open_image(struct file_set *set, struct set_file **files, size_t nr)
{
	const char **names = xcalloc(nr, sizeof(*names));
	int *fds = xcalloc(nr, sizeof(*fds));
	struct image *image = NULL;
	size_t opened;

	for (opened = 0; opened < nr; opened++) {
		names[opened] = files[opened]->name;
		fds[opened] = file_set_open(set, files[opened]);
		if (fds[opened] < 0)
			break;
	}
	if (opened == nr)
		image = image_open_fds(names, fds, nr);
	else
		while (opened)
			close(fds[--opened]);
	free(names);
	free(fds);
	return image;
}

/* A saved file may have the record of a failure without its trace. */
static int require_streams(const struct input *in, const struct input_spec *spec)
{
	if (in->nr_streams || spec->state_only || (spec->with_failures && in->nr_failures > 1))
		return 0;
	fail("no_trace", "%s does not have the trace that is selected", in->name);
	return remedy("'ptlog report' lists the failures whose traces it has");
}

/* For a trace that is already in @set->in. */
static int add_code(struct file_set *set, struct input_spec *spec)
{
	struct input *in = set->in;

	choose_code(set, spec);
	return failure_choose(in, spec->failure) ?: select_cpus(in, spec) ?:
	       require_streams(in, spec) ?: add_elves(in, spec);
}

static int open_dump(struct file_set *set, struct set_file **files, size_t nr,
		     struct input_spec *spec)
{
	struct image *image = open_image(set, files, nr);

	if (!image)
		return -1;
	set->in->format = image->format;
	choose_code(set, spec);
	return memory_load(set->in, image, spec);
}

static int open_operands(struct file_set *set, struct input_spec *spec)
{
	struct set_file **files;
	size_t nr;
	int err;

	files = file_set_add_operands(set, spec) ? NULL : choose_input(set, &nr);
	if (!files)
		return -1;
	set->in->name = arena_text(&set->in->arena, files[0]->name, strlen(files[0]->name));
	if (files[0]->kind == KIND_SAVED)
		err = open_saved(set, files[0], spec) ?: add_code(set, spec);
	else
		err = open_dump(set, files, nr, spec);
	free(files);
	return err;
}

static int open_live(struct input *in, const struct input_spec *spec)
{
	struct image *image = live_open(in, spec);

	in->format = "live";
	return image ? memory_load(in, image, spec) : -1;
}

static void set_model(struct input *in, void *ctx)
{
	const struct pt_config *config = ctx;

	for (size_t i = 0; i < in->nr_streams && config->family; i++) {
		in->streams[i].pt.config.family = config->family;
		in->streams[i].pt.config.model = config->model;
	}
}

static void finish(struct input *in, struct input_spec *spec)
{
	failures_visit(in, set_model, &spec->config);
	input_finish(in);
	note_unused_elves(in, spec);
	in->store->has_code = !spec->state_only;
	if (!in->store->has_code)
		return;
	tails_settle(in);
	stale_spaces_find(in);
}

static int open_any(struct file_set *set, struct input_spec *spec)
{
	int err;

	if (spec->streams.nr)
		err = streams_open(set, spec) ?: add_code(set, spec);
	else
		err = spec->path ? open_operands(set, spec) : open_live(set->in, spec);
	if (!err) {
		finish(set->in, spec);
		note_unused_files(set);
	} else if (set->trouble.code && !strcmp(error_last()->code, "not_a_dump")) {
		/* The dump may be in what could not be read. */
		*error_last() = set->trouble;
	}
	return err;
}

static struct input *open_once(const struct input_spec *given)
{
	struct input *in = input_new(NULL);
	struct file_set set = { .in = in }, piped_code = { .in = in };
	struct input_spec spec = *given;
	int err = 0;

	/* The code among the operands joins this list. */
	spec.elves = NULL;
	spec.nr_elves = 0;
	for (size_t i = 0; i < given->nr_elves && !err; i++) {
		*array_add(spec.elves, spec.nr_elves) = given->elves[i];
		err = copy_piped_code(&piped_code, &spec.elves[i]);
	}
	err = err ?: open_any(&set, &spec);
	file_set_free(&set);
	file_set_free(&piped_code);
	free(spec.elves);
	if (err)
		input_close(in);
	return err ? NULL : in;
}

struct input *input_open(const struct input_spec *spec)
{
	struct input *in;
	int tries = LIVE_TRIES;

	do {
		in = open_once(spec);
	} while (!in && --tries && !strcmp(error_last()->code, "replaced"));
	return in;
}
