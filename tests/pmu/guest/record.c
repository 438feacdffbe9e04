// SPDX-License-Identifier: GPL-2.0
/*
 * Traces its own workload into the file out=FILE, and prints what the kernel
 * reported, as JSON. It reads the buffer itself, between rounds, so what is
 * lost does not depend on a scheduler.
 *
 * pmu=NAME config=N kernel=1 cpu=N   the event; with cpu=, it follows that CPU
 * pages=N watermark=N snapshot=1     its buffer
 * rounds=N on=N cpus=N               the workload; where it starts; taking turns on N CPUs
 * toggles=N                          disable and enable the event so often in each round
 * yield=1                            let other tasks run after each round
 * read=N                             read after every N rounds; 0: only at the end
 * filter=1, stop=1                   trace only step_loop(); stop half-way
 * pause=1                            trace only the odd rounds
 * samples=N                          keep N AUX samples, taken in NMIs, instead
 * write=PATH:TEXT[,...], kexec=1     do that half-way
 * halt=1                             or stop there, until SIGCONT
 */
#include "event.h"
#include "workload.h"

#include <linux/hw_breakpoint.h>
#include <linux/reboot.h>
#include <signal.h>
#include <sys/reboot.h>

#define SAMPLE_BYTES	8192
/* Where the linker puts the first byte of a static program's file. */
#define FILE_ADDRESS	0x400000

static struct ring ring;
static FILE *out;
static unsigned long bytes, aux_records, truncated, partial, overwrite, starts, samples;

#define LANDMARK(name)	__attribute__((__noipa__)) static void name(void) { asm volatile("nop"); }
LANDMARK(half_way)
LANDMARK(pause_here)
LANDMARK(resume_here)

static void save_aux(uint64_t from, uint64_t to)
{
	while (from < to) {
		size_t offset = from % ring.aux_size, size = ring.aux_size - offset;

		if (size > to - from)
			size = to - from;
		fwrite(ring.aux + offset, 1, size, out);
		bytes += size;
		from += size;
	}
}

static void read_records(void)
{
	static union record record;

	while (next_record(&ring, &record)) {
		if (record.header.type == PERF_RECORD_AUX) {
			aux_records++;
			truncated += !!(record.words[3] & PERF_AUX_FLAG_TRUNCATED);
			partial += !!(record.words[3] & PERF_AUX_FLAG_PARTIAL);
			overwrite += !!(record.words[3] & PERF_AUX_FLAG_OVERWRITE);
		} else if (record.header.type == PERF_RECORD_ITRACE_START) {
			starts++;
		} else if (record.header.type == PERF_RECORD_SAMPLE) {
			bytes += fwrite(&record.words[2], 1, record.words[1], out);
			samples++;
		}
	}
}

static void read_trace(void)
{
	uint64_t head = __atomic_load_n(&ring.page->aux_head, __ATOMIC_ACQUIRE);

	save_aux(ring.page->aux_tail, head);
	__atomic_store_n(&ring.page->aux_tail, head, __ATOMIC_RELEASE);
}

/* BTS leaves the bytes after its last whole record unused. */
static void read_snapshot(size_t unit)
{
	save_aux(ring.page->aux_head, ring.aux_size - ring.aux_size % unit);
	save_aux(0, ring.page->aux_head);
}

static void set_filter(const char *action, const void *code, size_t size)
{
	char text[256];

	snprintf(text, sizeof(text), "%s %#lx/%zu@%s", action,
		 (unsigned long)code - FILE_ADDRESS, size, arguments[0]);
	must(ioctl(ring.fd, PERF_EVENT_IOC_SET_FILTER, text), text);
}

static void act_at(void (*landmark)(void), unsigned int action)
{
	struct perf_event_attr attr = attr_of("breakpoint");

	attr.disabled = 0;
	attr.bp_type = HW_BREAKPOINT_X;
	attr.bp_addr = (unsigned long)landmark;
	attr.bp_len = sizeof(long);
	attr.sample_period = 1;
	AUX_ACTION(&attr) = action;
	must(open_event(&attr, -1, ring.fd), "breakpoint");
}

static void add_sampler(void)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.sample_period = 200003,
		.sample_type = PERF_SAMPLE_AUX,
		.aux_sample_size = SAMPLE_BYTES,
		.exclude_kernel = 1,
	};

	must(ioctl(must(open_event(&attr, -1, ring.fd), "sampler"), PERF_EVENT_IOC_SET_OUTPUT,
		   ring.fd), "SET_OUTPUT");
}

static void set_up(const char *pmu, bool snapshot)
{
	struct perf_event_attr attr = attr_of(pmu);

	attr.config = option("config", 0);
	attr.exclude_kernel = !option("kernel", 0);
	attr.aux_watermark = option("watermark", 0);
	AUX_ACTION(&attr) = option("pause", 0) ? AUX_START_PAUSED : 0;
	ring.fd = must(open_event(&attr, option("cpu", -1), -1), pmu);
	map_data(&ring, DATA_PAGES, false);
	must(map_aux(&ring, option("pages", 64), snapshot), "AUX area");

	if (option("filter", 0))
		set_filter("filter", step_loop, STEP_LOOP_SIZE);
	if (option("stop", 0))
		set_filter("stop", half_way, 1);
	if (option("pause", 0)) {
		act_at(pause_here, AUX_PAUSE);
		act_at(resume_here, AUX_RESUME);
	}
	if (option("samples", 0))
		add_sampler();
}

static void interlude(void)
{
	char *writes = strdup(text_option("write", "")), *rest = writes, *text;

	half_way();
	while ((text = strsep(&rest, ",")) && *text) {
		const char *path = strsep(&text, ":");
		int fd = must(open(path, O_WRONLY), path);

		must(write(fd, text, strlen(text)), path);
		close(fd);
	}
	free(writes);
	if (option("halt", 0))
		raise(SIGSTOP);
	if (option("kexec", 0))
		must(reboot(LINUX_REBOOT_CMD_KEXEC), "kexec");
}

static void toggle(unsigned long times)
{
	while (times--) {
		must(ioctl(ring.fd, PERF_EVENT_IOC_DISABLE, 0), "disable");
		must(ioctl(ring.fd, PERF_EVENT_IOC_ENABLE, 0), "enable");
	}
}

static void run(bool snapshot)
{
	unsigned long rounds = option("rounds", 100), every = option("read", 1);
	unsigned long wanted = option("samples", 0), cpus = option("cpus", 1);
	unsigned long toggles = option("toggles", 0);
	bool pause = option("pause", 0), yield = option("yield", 0);

	for (unsigned long i = 0; i < rounds || samples < wanted; i++) {
		if (i == rounds / 2)
			interlude();
		if (cpus > 1)
			move_to(i % cpus);
		if (pause && i % 2)
			resume_here();
		run_round(i % rounds);
		if (pause)
			pause_here();
		toggle(toggles);
		if (yield)
			sched_yield();

		if (!every || (i + 1) % every)
			continue;
		if (!snapshot)
			read_trace();
		read_records();
	}
}

int main(int argc, char **argv)
{
	const char *pmu;
	bool snapshot;

	(void)argc;
	arguments = argv;
	pmu = text_option("pmu", "intel_pt");
	snapshot = option("snapshot", 0);
	out = fopen(text_option("out", "/dev/null"), "w");
	if (!out)
		err(1, "out");
	setvbuf(out, malloc(1 << 20), _IOFBF, 1 << 20);

	move_to(option("on", option("cpu", 0)));
	set_up(pmu, snapshot);
	must(ioctl(ring.fd, PERF_EVENT_IOC_ENABLE, 0), "enable");
	run(snapshot);
	must(ioctl(ring.fd, PERF_EVENT_IOC_DISABLE, 0), "disable");

	read_records();
	if (!snapshot)
		read_trace();
	else if (!samples)
		read_snapshot(strcmp(pmu, "intel_bts") ? 1 : 24);
	printf("{\"bytes\": %lu, \"records\": %lu, \"truncated\": %lu, \"partial\": %lu, ",
	       bytes, aux_records, truncated, partial);
	printf("\"overwrite\": %lu, \"starts\": %lu, \"samples\": %lu}\n",
	       overwrite, starts, samples);
	return !!fclose(out);
}
