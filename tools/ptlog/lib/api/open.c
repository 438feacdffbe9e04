// SPDX-License-Identifier: GPL-2.0
/* Opening and closing an input, and the lists of what it holds. */
#include "lib/api/api.h"
#include "lib/session/spec.h"

/* The size of the first release's options. Later members are zeros unless they are given. */
#define OPTIONS_SIZE_MIN	(offsetof(struct ptlog_options, previous_boot) + sizeof(bool))

/**
 * struct opening - one call of ptlog_open()
 * @path: its argument
 * @given: the caller's options, or NULL
 * @input: the handle, until it gets memory of its own
 * @spec: made from the options
 * @words: copies of the options' texts that parsing changes
 * @result: the handle
 */
struct opening {
	const char *path;
	const struct ptlog_options *given;
	struct ptlog_input input;
	struct input_spec spec;
	struct arena words;
	struct ptlog_input *result;
};

/* A program that was built with a later header may set members which this release lacks. */
static int read_options(struct ptlog_options *options, const struct ptlog_options *given)
{
	if (given->size < OPTIONS_SIZE_MIN)
		return fail_usage("the options' size is not set to sizeof(struct ptlog_options)");
	for (size_t i = sizeof(*options); i < given->size; i++) {
		if (((const u8 *)given)[i])
			return fail("version", "an option needs a later libptlog than %s",
				    LIBPTLOG_VERSION);
	}
	memcpy(options, given, min(given->size, sizeof(*options)));
	return 0;
}

static void add_strings(struct strings *list, const char *const *words)
{
	for (; words && *words; words++)
		*array_add(list->items, list->nr) = *words;
}

static int make_spec(struct opening *opening, const struct ptlog_options *options)
{
	struct input_spec *spec = &opening->spec;

	*spec = (struct input_spec){
		.path = opening->path,
		.cpus = options->cpus,
		.failure = options->failure,
		.previous_boot = options->previous_boot,
		.threads = options->threads,
	};
	add_strings(&spec->parts, options->more_files);
	add_strings(&spec->streams, options->streams);
	if (spec->parts.nr && !spec->path && !spec->streams.nr)
		return fail_usage("there are further files, but no first one");
	for (const char *const *word = options->code; word && *word; word++) {
		if (spec_add_elf(spec, arena_strdup(&opening->words, *word)))
			return -1;
	}
	return spec_set_config(spec, options->model, options->config) ?: spec_check(spec);
}

static void list_cpus(struct ptlog_input *input)
{
	const struct input *in = input->in;
	size_t limit = max(cpu_limit(in), in->nr_cpus), stream = 0;

	for (size_t cpu = 0; cpu < limit; cpu++) {
		size_t first = stream;

		while (stream < in->nr_streams && in->streams[stream].pt.cpu == (int)cpu)
			stream++;
		if (stream == first && (cpu >= in->nr_cpus || !in->cpus[cpu].signature))
			continue;
		*array_add(input->cpus, input->nr_cpus) = (struct ptlog_cpu_info){
			.cpu = cpu,
			.offline = input_cpu_is_offline(in, cpu),
			.first_stream = first,
			.nr_streams = stream - first,
		};
	}
}

static void list_streams(struct ptlog_input *input)
{
	const struct input *in = input->in;

	input->streams = xcalloc(in->nr_streams, sizeof(*input->streams));
	for (size_t i = 0; i < in->nr_streams; i++) {
		const struct input_stream *stream = &in->streams[i];

		input->streams[i] = (struct ptlog_stream){
			.cpu = stream->pt.cpu,
			.buffer = buffer_kind_name(stream->buffer.kind),
			.is_bts = stream->pt.format == STREAM_BTS,
			.scheduled_out = stream_is_idle(stream),
			.thread = api_thread(stream_thread(stream)),
		};
	}
}

static void list_failures(struct ptlog_input *input)
{
	const struct failure *failure;

	while ((failure = input_failure(input->in, input->nr_failures + 1))) {
		*array_add(input->failures, input->nr_failures) = (struct ptlog_failure){
			.number = failure->number,
			.reason = failure_reason_name(failure),
			.uptime_ns = failure->cause ? failure->cause->uptime_ns : 0,
			.fatal = failure_is_fatal(input->in, failure),
		};
	}
}

static int open_input(void *arg)
{
	struct opening *opening = arg;
	struct ptlog_input *input = &opening->input;
	struct ptlog_options options = { };
	struct input *in;

	if ((opening->given && read_options(&options, opening->given)) ||
	    make_spec(opening, &options))
		return -1;
	in = input_open(&opening->spec);
	if (!in)
		return -1;

	input->in = in;
	input->cpus_chosen = options.cpus ? arena_strdup(&in->arena, options.cpus) : NULL;
	input->functions = functions_new(in);
	input->info = (struct ptlog_info){
		.format = in->format,
		.release = in->has_kernel ? in->kernel.release : NULL,
		.tsc_khz = in->clock.tsc_khz,
		.freeze_tsc = in->cause ? in->cause->tsc : 0,
		.failure = in->failure->number,
	};
	list_cpus(input);
	list_streams(input);
	list_failures(input);
	opening->result = memcpy(xmalloc(sizeof(*input)), input, sizeof(*input));
	return 0;
}

static int free_members(void *arg)
{
	struct ptlog_input *input = arg;

	free(input->failures);
	free(input->streams);
	free(input->cpus);
	decoder_free(input->decoder);
	if (input->functions)
		functions_free(input->functions);
	if (input->in)
		input_close(input->in);
	return 0;
}

struct ptlog_input *ptlog_open(const char *path, const struct ptlog_options *options,
			       struct ptlog_error *error)
{
	struct opening opening = { .path = path, .given = options };

	if (options && options->size >= OPTIONS_SIZE_MIN) {
		opening.input.progress = options->progress;
		opening.input.progress_ctx = options->context;
	}
	if (api_run(&opening.input, open_input, &opening, error))
		api_close(free_members, &opening.input);
	free(opening.spec.parts.items);
	free(opening.spec.streams.items);
	free(opening.spec.elves);
	arena_free(&opening.words);
	return opening.result;
}

void ptlog_close(struct ptlog_input *input)
{
	if (input)
		api_close(free_members, input);
	free(input);
}

const struct ptlog_info *ptlog_info(const struct ptlog_input *input)
{
	return &input->info;
}

const struct ptlog_cpu_info *ptlog_cpu_at(const struct ptlog_input *input, size_t index)
{
	return index < input->nr_cpus ? &input->cpus[index] : NULL;
}

const struct ptlog_stream *ptlog_stream_at(const struct ptlog_input *input, size_t index)
{
	return index < input->in->nr_streams ? &input->streams[index] : NULL;
}

const struct ptlog_failure *ptlog_failure_at(const struct ptlog_input *input, size_t index)
{
	return index < input->nr_failures ? &input->failures[index] : NULL;
}

const struct ptlog_note *ptlog_note_at(const struct ptlog_input *input, size_t index)
{
	return index < notes_count(&input->in->notes) ? &input->in->notes.all[index] : NULL;
}
