// SPDX-License-Identifier: GPL-2.0
/* Known code in user mode, traced through perf. This works on a stock kernel too. */
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "cli/check/check.h"
#include "lib/base/file.h"
#include "lib/input/input.h"
#include "lib/linux/control.h"

#define PMU_TYPE	"/sys/bus/event_source/devices/intel_pt/type"
#define PAGE		4096UL
#define RING_BYTES	(2 * PAGE)
#define AUX_BYTES	(32 * PAGE)

/* The compiler may neither merge these nor leave them out. */
static noinline __attribute__((aligned(64))) void go_left(void)
{
	asm volatile("nop");
}

static noinline __attribute__((aligned(64))) void go_right(void)
{
	asm volatile("nop; nop");
}

/* Conditional branches, indirect calls and returns all have to be right. */
static noinline void walk(void)
{
	for (unsigned int step = 0; step < PATH_STEPS; step++) {
		void (*go)(void) = path_way(step) ? go_right : go_left;

		asm volatile("" : "+r" (go));
		if (step % 3)
			go();
		else if (path_way(step))
			go_right();
		else
			go_left();
	}
}

static size_t read_self(void *ctx, u64 cr3, u64 addr, void *buf, size_t size)
{
	return file_read_at(*(int *)ctx, buf, size, addr);
}

static void follow(struct path *path, const u8 *trace, size_t size)
{
	struct pt_stream stream = { .data = trace, .size = size };
	int memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);

	config_set_cpu(&stream.config, cpu_signature());
	*path = (struct path){ .entries = { (uintptr_t)go_left, (uintptr_t)go_right } };
	path_follow(path, &(struct code_source){ .read = read_self, .ctx = &memory }, &stream, 0);
	close(memory);
}

static int trace_walk(int event, struct path *path)
{
	struct perf_event_mmap_page *control;
	u8 *aux = MAP_FAILED;

	control = mmap(NULL, RING_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, event, 0);
	if (control != MAP_FAILED) {
		control->aux_offset = RING_BYTES;
		control->aux_size = AUX_BYTES;
		aux = mmap(NULL, AUX_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, event, RING_BYTES);
	}
	if (aux == MAP_FAILED) {
		fail_errno("cannot map perf's buffer");
		remedy("raise kernel.perf_event_mlock_kb, or try sudo");
	} else {
		ioctl(event, PERF_EVENT_IOC_ENABLE, 0);
		walk();
		ioctl(event, PERF_EVENT_IOC_DISABLE, 0);
		follow(path, aux, min_t(u64, control->aux_head, AUX_BYTES));
		munmap(aux, AUX_BYTES);
	}
	if (control != MAP_FAILED)
		munmap(control, RING_BYTES);
	return aux == MAP_FAILED ? -1 : 0;
}

static int open_event(void)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.disabled = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
	char *type = file_slurp(PMU_TYPE, 16, NULL);
	int event;

	if (!type) {
		fail("no_pt", "the kernel has no intel_pt PMU");
		return remedy("see what 'dmesg' says of intel_pt");
	}
	attr.type = strtoul(type, NULL, 10);
	free(type);
	event = syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	if (event >= 0)
		return event;
	fail_errno("cannot open an intel_pt event");
	return remedy(errno == EBUSY ? "end the perf events that use LBR or BTS" : "try sudo");
}

void check_user_trace(struct finding *finding)
{
	struct path path;

	for (int try = 0; try < PATH_TRIES; try++) {
		int event = open_event();
		int err = event < 0 ? -1 : trace_walk(event, &path);

		if (event >= 0)
			close(event);
		if (err)
			return conclude_failure(finding);
		if (path_judge(&path, finding))
			return;
	}
}
