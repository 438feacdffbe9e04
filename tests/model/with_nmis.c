// SPDX-License-Identifier: GPL-2.0
/*
 * with_nmis COMMAND...: runs it on CPU 0 under a cycle counter that interrupts.
 * The event also keeps perf's jump labels from changing meanwhile.
 */

#define _GNU_SOURCE
#include <err.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.sample_period = 1000000,
		.inherit = 1,
	};
	cpu_set_t cpus = {};

	if (argc < 2)
		errx(2, "no command");
	CPU_SET(0, &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus) ||
	    syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0) < 0)
		err(1, "no NMIs");
	execvp(argv[1], argv + 1);
	err(1, "%s", argv[1]);
}
