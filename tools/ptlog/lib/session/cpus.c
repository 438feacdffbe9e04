// SPDX-License-Identifier: GPL-2.0
/* Which streams the user wants. */
#include "lib/base/parse.h"
#include "lib/session/kinds.h"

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
	if (input_running_streams(in))
		keep_streams(in, is_busy, NULL);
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
