// SPDX-License-Identifier: GPL-2.0
/* ptlog dump and sptdump: a file of raw packets for each CPU, and one of what goes with them. */
#include <sys/stat.h>

#include "cli/cmd/command.h"
#include "cli/output/outfile.h"
#include "lib/base/parse.h"
#include "lib/session/file_set.h"
#include "lib/session/saved.h"

static const char *prefix = "ptout";

struct result {
	struct outfile *file;
	char *path;
	u64 bytes;
};

static bool is_input(const char *operand)
{
	struct stat st;

	return is_stdin(operand) ||
	       (!stat(operand, &st) && (!S_ISDIR(st.st_mode) || folder_holds_input(operand)));
}

/* The last operand is the prefix, unless it is the input's: nothing is written under that name. */
static int prepare(struct args *args)
{
	int nr = args->nr_operands;

	if (nr && !is_input(args->operands[nr - 1]))
		prefix = args->operands[--nr];
	if (!*basename(prefix))
		return fail_usage("PREFIX is the start of a file's name, as in '%sptout'", prefix);
	take_input(args, nr);
	return 0;
}

static const char *suffix_of(const struct input *in, size_t index)
{
	const struct pt_stream *pt = &in->streams[index].pt;
	bool second = index && in->streams[index - 1].pt.cpu == pt->cpu;

	return pt->format == STREAM_BTS ? ".bts" : second ? ".perf" : "";
}

/* A CPU's further buffers of one kind are numbered from 2. */
static char *path_of(const struct input *in, size_t index)
{
	const char *suffix = suffix_of(in, index);
	int cpu = in->streams[index].pt.cpu;
	size_t number = 1;

	for (size_t i = index; i-- && in->streams[i].pt.cpu == cpu;)
		number += !strcmp(suffix_of(in, i), suffix);
	if (number > 1)
		return xasprintf("%s.%d%s%zu", prefix, cpu, suffix, number);
	return xasprintf("%s.%d%s", prefix, cpu, suffix);
}

/* The one after the streams is their companion. */
static int write_one(struct input *in, const struct input_spec *spec, size_t index,
		     struct result *result)
{
	bool is_stream = index < in->nr_streams;
	const struct pt_stream *pt;

	result->path = is_stream ? path_of(in, index) : xasprintf("%s" COMPANION_SUFFIX, prefix);
	/* Streams may take the place of those that they were read from, but not of a dump. */
	if (!spec->streams.nr && check_output(result->path, spec))
		return -1;
	result->file = outfile_create(result->path);
	if (!result->file)
		return -1;
	if (is_stream) {
		pt = input_stream_get(in, &in->streams[index]);
		out_block(&result->file->out, pt->data, pt->size);
		input_stream_put(in, &in->streams[index]);
	} else {
		saved_write_trace(in, &result->file->out, SAVED_F_COMPANION);
		saved_write_end(in, &result->file->out);
	}
	result->bytes = out_offset(&result->file->out);
	return outfile_close(result->file);
}

static void print_json(const struct input *in, const struct result *results, struct out *out)
{
	struct json json;

	json_document(&json, out);
	json_array(&json, "streams");
	for (size_t i = 0; i < in->nr_streams; i++) {
		json_object(&json, NULL);
		json_uint(&json, "cpu", in->streams[i].pt.cpu);
		json_string(&json, "kind", buffer_kind_name(in->streams[i].buffer.kind));
		json_string(&json, "file", results[i].path);
		json_uint(&json, "bytes", results[i].bytes);
		json_end(&json);
	}
	json_end(&json);
	json_string(&json, "companion", results[in->nr_streams].path);
	json_finish(&json);
}

static void print_text(const struct input *in, const struct result *results, struct out *out)
{
	char size[FORMAT_MAX];

	for (size_t i = 0; i <= in->nr_streams; i++) {
		out_text(out, results[i].path);
		out_printf(out, ": %s, ", format_size(size, results[i].bytes));
		if (i < in->nr_streams)
			out_printf(out, "CPU %d\n", in->streams[i].pt.cpu);
		else
			out_str(out, "code and symbols\n");
	}
}

static int run(struct input *in, const struct args *args)
{
	size_t nr = in->nr_streams + 1;
	struct result *results = xcalloc(nr, sizeof(*results));
	int err = 0;

	for (size_t i = 0; i < nr && !err; i++)
		err = write_one(in, &args->input, i, &results[i]);

	/* Only now do they replace those of an earlier dump, so that the set stays consistent. */
	for (size_t i = 0; i < nr; i++) {
		if (err)
			outfile_abort(results[i].file);
		else
			err = outfile_commit(results[i].file);
	}
	if (!err)
		(args->json ? print_json : print_text)(in, results, args->out);
	for (size_t i = 0; i < nr; i++)
		free(results[i].path);
	free(results);
	return err;
}

static const char description[] =
	"Writes PREFIX.N for CPU N, oldest byte first, and PREFIX.meta with the code\n"
	"and symbols that go with them. PREFIX is 'ptout' unless it is given.";

#define DUMP_COMMAND									\
	.summary = "write each CPU's raw packets to a file",				\
	.usage = "[INPUT] [PREFIX]",							\
	.description = description,							\
	.prepare = prepare,								\
	.run = run

const struct command cmd_dump = {
	DUMP_COMMAND,
	.name = "dump",
	.example = "ptlog dump /var/crash/vmcore && ptlog calls --pt ptout.0",
	.flags = CMD_INPUT | CMD_OPERANDS | CMD_JSON,
};

const struct command cmd_sptdump = {
	DUMP_COMMAND,
	.name = "sptdump",
	.example = "sptdump && sptdecode --pt ptout.0 -e vmlinux | less",
	.flags = CMD_INPUT | CMD_OPERANDS | CMD_JSON | CMD_ALIAS,
};
