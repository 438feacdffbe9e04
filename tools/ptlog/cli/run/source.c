// SPDX-License-Identifier: GPL-2.0
#include <cpuid.h>
#include <errno.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cli/run/source.h"
#include "lib/base/base.h"

#define PT_PMU		"/sys/bus/event_source/devices/intel_pt"
#define PARANOID	"/proc/sys/kernel/perf_event_paranoid"
/* What it takes to profile one's own programs in user mode. */
#define PARANOID_ENOUGH	2

#define CPUID_7_EBX_PT	(1U << 25)

static bool read_int(const char *path, int *value)
{
	FILE *file = fopen(path, "re");
	bool good = file && fscanf(file, "%d", value) == 1;

	if (file)
		fclose(file);
	return good;
}

static int explain_refusal(void)
{
	int level;

	if (read_int(PARANOID, &level) && level > PARANOID_ENOUGH) {
		fail("permission", "no permission to trace: kernel.perf_event_paranoid is %d",
		     level);
		return remedy("as root, run 'sysctl kernel.perf_event_paranoid=%d'",
			      PARANOID_ENOUGH);
	}
	fail("permission", "no permission to trace: the kernel refuses perf_event_open()");
	return remedy("allow it in the container's or the system's security policy");
}

int source_open(const struct perf_event_attr *attr, pid_t tid)
{
	int fd = syscall(SYS_perf_event_open, attr, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd >= 0)
		return fd;
	if (errno == EACCES || errno == EPERM)
		return explain_refusal();
	if (errno != EBUSY)
		return fail_errno("cannot open a perf event");
	fail("busy", "another perf session has the trace hardware");
	return remedy("end whatever uses PT, BTS or LBR, and try again");
}

/*
 * The kernel's word, not CPUID's. Where BTS does not work, the event that asks
 * for it may still open, and then interrupts the program at every branch.
 */
static bool has_bts(void)
{
	FILE *file = fopen("/proc/cpuinfo", "re");
	bool found = false;
	char word[32];

	while (file && !found && fscanf(file, "%31s", word) == 1 && strcmp(word, "bugs"))
		found = !strcmp(word, "bts");
	if (file)
		fclose(file);
	return found;
}

static int explain_absence(bool bts)
{
	unsigned int eax, ebx = 0, ecx, edx;

	if (!bts && __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && ebx & CPUID_7_EBX_PT) {
		fail("no_driver", "this CPU has Intel PT, but the kernel offers no intel_pt PMU");
		return remedy("see the kernel's log, and check that /sys is mounted");
	}
	fail("no_hardware", "this CPU has %s Branch Trace Store",
	     bts ? "no" : "neither Intel PT nor");
	if (!access(PT_PMU, F_OK))
		return remedy("leave out --bts, to use Intel PT");
	return remedy("use an Intel CPU; a virtual machine needs its hypervisor to pass them on");
}

static void describe_cpu(struct pt_config *config)
{
	unsigned int eax, ebx, ecx, edx;

	__cpuid(1, eax, ebx, ecx, edx);
	config->family = eax >> 8 & 0xf;
	config->model = (eax >> 4 & 0xf) | (eax >> 12 & 0xf0);
	config->tsc_near = __builtin_ia32_rdtsc();
}

/* The bits of perf's config are those of the control register. Bit 0 makes it heed "branch". */
static void use_pt(struct run_source *source, int type)
{
	source->format = STREAM_PT;
	source->config.ctl = 1 | PT_CTL_BRANCH | PT_CTL_TSC;
	source->attr.type = type;
	source->attr.config = source->config.ctl;
}

/* The intel_bts PMU is only for those who may trace the kernel. This event gets BTS for anyone. */
static void use_bts(struct run_source *source)
{
	source->format = STREAM_BTS;
	source->attr.type = PERF_TYPE_HARDWARE;
	source->attr.config = PERF_COUNT_HW_BRANCH_INSTRUCTIONS;
	source->attr.sample_period = 1;
	source->attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_ADDR;
}

int source_choose(struct run_source *source, bool bts)
{
	int type;

	/* Pinned, since a trace that took turns with other events would have holes. */
	*source = (struct run_source){
		.attr.size = sizeof(source->attr),
		.attr.exclude_kernel = 1,
		.attr.exclude_hv = 1,
		.attr.pinned = 1,
	};
	describe_cpu(&source->config);
	if (!bts && read_int(PT_PMU "/type", &type))
		use_pt(source, type);
	else if (has_bts())
		use_bts(source);
	else
		return explain_absence(bts);
	return 0;
}
