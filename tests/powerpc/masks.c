// SPDX-License-Identifier: GPL-2.0
/* Prints what perf_event_open() says to each register mask: "EVENT KIND MASK ERRNO". */

#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

static void try_mask(int software, int user, unsigned long long mask)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = software ? PERF_TYPE_SOFTWARE : PERF_TYPE_HARDWARE,
		.config = software ? PERF_COUNT_SW_DUMMY : PERF_COUNT_HW_CPU_CYCLES,
		.sample_period = 1000000,
		.sample_type = user ? PERF_SAMPLE_REGS_USER : PERF_SAMPLE_REGS_INTR,
		.sample_regs_user = user ? mask : 0,
		.sample_regs_intr = user ? 0 : mask,
		.disabled = 1,
	};
	/* The descriptors stay open: the last close of a hardware event is slow. */
	int fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);

	printf("%s %s %#llx %d\n", software ? "software" : "hardware", user ? "user" : "intr", mask,
	       fd < 0 ? errno : 0);
}

int main(void)
{
	for (int software = 0; software <= 1; software++) {
		for (int user = 0; user <= 1; user++) {
			try_mask(software, user, 0);
			try_mask(software, user, ~0ULL);
			for (int bit = 0; bit < 64; bit++)
				try_mask(software, user, 1ULL << bit);
		}
	}
	return 0;
}
