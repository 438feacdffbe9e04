// SPDX-License-Identifier: GPL-2.0
/* The recorder's records of the kernel, of its own state and of each CPU. */
#include "lib/linux/read.h"

static void read_status(struct input *in)
{
	if (!table_row(in, &in->directory->status, 0, &in->status, sizeof(in->status))) {
		image_fail(in->image, "why the recorder stopped");
		input_note_failure(in);
	} else if (in->status.magic != PTLOG_STATUS_MAGIC) {
		input_note(in, "damaged", "the record of why the recorder stopped was overwritten");
	} else {
		return;
	}
	in->status = (struct ptlog_status){ .state = PTLOG_STATE_FROZEN };
}

/* Of the failure that is shown. Returns -1 if none can be read. */
static int read_cpus(struct input *in)
{
	struct ptlog_rec_table table = in->directory->cpus;
	bool copied = failure_is_copy(in->failure);
	size_t unread = 0;

	if (copied)
		table.rows_phys = in->failure->copy.cpus_phys;
	in->nr_cpus = min_t(u32, table.count, MAX_CPUS);
	in->cpus = xcalloc(in->nr_cpus, sizeof(*in->cpus));
	for (size_t i = 0; i < in->nr_cpus; i++) {
		struct ptlog_cpu *cpu = &in->cpus[i];

		if (!table_row(in, &table, i, cpu, sizeof(*cpu)))
			image_fail(in->image, "the record of a CPU");
		else if (cpu->magic != PTLOG_CPU_MAGIC)
			fail("damaged", "the record of CPU %zu%s was overwritten", i,
			     copied ? " at an earlier failure" : "");
		else
			continue;
		*cpu = (struct ptlog_cpu){ };
		unread++;
		input_note_failure(in);
	}
	return unread && unread == in->nr_cpus ? -1 : 0;
}

static void read_copy_cpus(struct input *in, void *unused)
{
	if (failure_is_copy(in->failure))
		read_cpus(in);
}

int records_read(struct input *in)
{
	in->version = in->directory->header.version;
	in->kernel = in->directory->kernel;
	in->clock = in->directory->clock;
	read_status(in);
	if (read_cpus(in))
		return -1;
	copies_read(in);
	failures_visit(in, read_copy_cpus, NULL);
	input_adopt_kernel(in);
	return 0;
}
