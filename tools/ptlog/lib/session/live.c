// SPDX-License-Identifier: GPL-2.0
/* The running kernel, which is read like a dump, through /proc/kcore. */
#include <unistd.h>

#include "lib/linux/control.h"
#include "lib/linux/kernel_text.h"
#include "lib/linux/read.h"
#include "lib/linux/ring.h"
#include "lib/session/kinds.h"
#include "lib/session/live.h"

struct image *live_open(struct input *in, const struct input_spec *spec)
{
	static const char * const kcore = "/proc/kcore";
	struct image *image;
	char *directory;

	/* First of all, since each step of ours overwrites older trace. */
	if (!spec->previous_boot) {
		in->hold_fd = control_hold();
		if (in->hold_fd < 0)
			return NULL;
	}
	directory = control_read("directory");
	image = directory && !control_check_readable(kcore) ? image_open(kcore) : NULL;
	if (image) {
		/* A kernel without kdump has no VMCOREINFO. */
		zfree(image->vmcoreinfo);
		image->vmcoreinfo = xasprintf(PTLOG_VMCOREINFO_KEY "=%s", directory);
		image->truncated = false;
	}
	free(directory);
	return image;
}

static void pin_streams(struct input *in, void *unused)
{
	tasks_load(in);
	for (size_t i = 0; i < in->nr_streams; i++) {
		in->streams[i].origin->pinned = true;
		ring_load(in, &in->streams[i]);
	}
	/* The pause is ours. */
	for (size_t i = 0; !failure_is_copy(in->failure) && i < in->nr_cpus; i++) {
		if (in->cpus[i].stop_cause == PTLOG_STOP_HOLD)
			in->cpus[i].stop_cause = PTLOG_STOP_NONE;
	}
}

int live_copy_rings(struct input *in)
{
	failures_visit(in, pin_streams, NULL);
	close(in->hold_fd);
	in->hold_fd = -1;
	if (copies_are_intact(in))
		return 0;
	fail("replaced", "a new failure took the place of the one that was being read");
	return remedy("try again");
}

enum live_news live_news(struct input *in)
{
	struct ptlog_status now;

	if (table_row(in, &in->directory->status, 0, &now, sizeof(now)) &&
	    now.state == PTLOG_STATE_FROZEN && in->status.state != PTLOG_STATE_FROZEN)
		return NEWS_FROZEN;
	return copies_have_news(in) ? NEWS_HELD : NEWS_NONE;
}

bool live_cpu(struct input *in, size_t cpu, struct ptlog_cpu *row)
{
	return table_row(in, &in->directory->cpus, cpu, row, sizeof(*row));
}

struct code_copy {
	struct input *in;
	struct mapping *ranges;
	size_t nr;
};

static void copy_range(void *ctx, u64 start, u64 size)
{
	struct code_copy *copy = ctx;
	u8 *data = arena_alloc(&copy->in->arena, size);

	size = code_peek(&copy->in->program, 0, start, data, size);
	*array_add(copy->ranges, copy->nr) =
		(struct mapping){ .start = start, .size = size, .data = data };
}

void live_copy_code(struct input *in)
{
	struct code_copy copy = { .in = in };

	kernel_text_ranges(in, copy_range, &copy);
	for (size_t i = 0; i < copy.nr; i++)
		code_map(&in->program, &copy.ranges[i]);
	free(copy.ranges);
}
