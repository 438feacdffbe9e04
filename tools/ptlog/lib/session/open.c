// SPDX-License-Identifier: GPL-2.0
/* From what the user named to an input. */
#include <unistd.h>

#include "lib/linux/function_names.h"
#include "lib/linux/kernel_data.h"
#include "lib/linux/read.h"
#include "lib/session/file_set.h"
#include "lib/session/saved.h"

#define LIVE_TRIES	3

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
	       require_streams(in, spec) ?:
	       program_add_elves(&in->program, spec->elves, spec->nr_elves);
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

void input_finish(struct input *in)
{
	const struct symbol *int3, *guest;

	program_finish(&in->program);
	in->program.read_btf = kernel_read_btf;
	failures_visit(in, returns_filter, NULL);
	int3 = symbols_named(&in->program.symbols, function_name(FN_BREAKPOINT), NULL);
	in->program.code.int3_entry = int3 ? int3->addr : 0;
	guest = symbols_named(&in->program.symbols, function_name(FN_GUEST_ENTRY), NULL);
	in->program.code.guest_entry = guest ? guest->addr : 0;
	in->program.code.guest_entry_size = guest ? guest->size : 0;
}

static void note_unused_code(struct input *in, const struct input_spec *spec)
{
	if (!spec->state_only)
		program_note_unused(&in->program);
	for (size_t i = 0; spec->state_only && i < spec->nr_elves; i++)
		note_unused(&in->program, spec->elves[i].name ?: spec->elves[i].path,
			    "this command reads no code");
}

static void finish(struct input *in, struct input_spec *spec)
{
	failures_visit(in, set_model, &spec->config);
	input_finish(in);
	note_unused_code(in, spec);
	in->has_code = !spec->state_only;
	if (!in->has_code)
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

/**
 * struct opening - all that one attempt to open an input holds
 * @in: the input; NULL once it has been handed out
 * @set: the operands
 * @piped_code: the files of code that came through pipes
 * @spec: a copy of the caller's, whose ELF files the code among the operands joins
 * @cleanup: frees it all if memory runs out, which also lets a running kernel record again
 */
struct opening {
	struct input *in;
	struct file_set set;
	struct file_set piped_code;
	struct input_spec spec;
	struct cleanup cleanup;
};

static void end_opening(struct cleanup *cleanup)
{
	struct opening *opening = container_of(cleanup, struct opening, cleanup);

	file_set_free(&opening->set);
	file_set_free(&opening->piped_code);
	free(opening->spec.elves);
	if (opening->in)
		input_close(opening->in);
}

static struct input *open_once(const struct input_spec *given)
{
	struct input *in = input_new(NULL);
	struct opening opening = { in, { .in = in }, { .in = in }, .spec = *given };
	struct input_spec *spec = &opening.spec;
	int err = 0;

	in->threads = given->threads ?: in->threads;
	spec->elves = NULL;
	spec->nr_elves = 0;
	cleanup_add(&opening.cleanup, end_opening);
	for (size_t i = 0; i < given->nr_elves && !err; i++) {
		*array_add(spec->elves, spec->nr_elves) = given->elves[i];
		err = copy_piped_code(&opening.piped_code, &spec->elves[i]);
	}
	if (err || open_any(&opening.set, spec) || is_cancelled())
		in = NULL;
	else
		opening.in = NULL;
	cleanup_drop(&opening.cleanup);
	end_opening(&opening.cleanup);
	return in;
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

void input_select(struct input *in, const struct failure *failure)
{
	if (failure == in->failure)
		return;
	/* A dump can be read again, and the switches of many CPUs take much memory. */
	for (size_t i = 0; i < in->nr_streams; i++)
		stream_unload(&in->streams[i]);
	failure_enter(in, failure);
	tasks_load(in);
	if (in->has_code)
		tails_settle(in);
}
