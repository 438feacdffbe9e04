// SPDX-License-Identifier: GPL-2.0
/*
 * Asks the two PMUs for things that they may refuse, and prints a line
 * "QUESTION ERRNO" for each. configs=N says how many random configs to try.
 */
#include "event.h"

#include <sys/wait.h>

/* So many of the configs that are accepted are also run, on each CPU. */
#define CONFIGS_TO_RUN	100

static int verdict(const char *question, int result)
{
	printf("%s %s\n", question, result < 0 ? strerrorname_np(errno) : "OK");
	return result;
}

static void ask(const char *question, struct perf_event_attr attr, int cpu, int leader)
{
	close(verdict(question, open_event(&attr, cpu, leader)));
}

static uint64_t random_bits(void)
{
	static uint64_t state = 0x9e3779b97f4a7c15;

	state ^= state << 13;
	state ^= state >> 7;
	state ^= state << 17;
	return state;
}

/* Mostly known fields, and few at a time, or nearly all would fail for the same reason. */
static uint64_t random_config(void)
{
	static const uint64_t fields[] = {
		0x1, 0x2, 0x10, 0x20, 0x200, 0x400, 0x800, 0x1000, 0x2000,
		0x3c000, 0x780000, 0xf000000, 1UL << 31, 1UL << 55,
	};
	unsigned int one_in = 2 + random_bits() % 6;
	uint64_t config = random_bits() % 8 ? 0 : 1UL << random_bits() % 64;

	for (size_t i = 0; i < sizeof(fields) / sizeof(*fields); i++)
		if (random_bits() % one_in == 0)
			config |= fields[i] & (fields[i] & (fields[i] - 1) ? random_bits() : ~0UL);
	return config;
}

static void run_on_each_cpu(int fd)
{
	struct ring ring = { .fd = dup(fd) };

	map_data(&ring, 1, false);
	must(map_aux(&ring, 1, true), "AUX area");
	must(ioctl(fd, PERF_EVENT_IOC_ENABLE, 0), "enable");
	move_to(1);
	move_to(0);
	close_ring(&ring);
}

static void ask_configs(long count)
{
	struct perf_event_attr attr = attr_of("intel_pt");
	int accepted = 0;

	while (count--) {
		char question[32];
		int fd;

		attr.config = random_config();
		snprintf(question, sizeof(question), "config=%#llx", attr.config);
		fd = verdict(question, open_event(&attr, -1, -1));
		if (fd >= 0 && accepted++ < CONFIGS_TO_RUN)
			run_on_each_cpu(fd);
		close(fd);
	}
}

static void ask_filter(const char *question, int cpu, const char *filter)
{
	struct perf_event_attr attr = attr_of("intel_pt");
	struct ring ring;

	attr.exclude_kernel = 0;
	ring.fd = must(open_event(&attr, cpu, -1), question);
	if (verdict(question, ioctl(ring.fd, PERF_EVENT_IOC_SET_FILTER, filter)) == 0)
		run_on_each_cpu(ring.fd);
	close(ring.fd);
}

static void ask_filters(void)
{
	ask_filter("two-filters", -1, "filter 0x1000/1,stop 0x2000/1");
	ask_filter("three-filters", -1, "filter 0x1000/1,filter 0x2000/1,filter 0x3000/1");
	ask_filter("start-filter", -1, "start 0x1000/1");
	ask_filter("stop-without-size", -1, "stop 0x1000");
	ask_filter("filter-into-the-hole", -1, "filter 0x1000/0x4000000000000000");
	ask_filter("filter-within-the-hole", -1, "filter 0x4000000000000000/1");
	ask_filter("filter-past-the-end", -1, "filter 0xffffffffffffff00/0x1000");
	ask_filter("filter-of-an-unmapped-file", -1, "filter 0x1000/1@/init");
	ask_filter("file-filter-on-a-cpu", 0, "filter 0x1000/1@/init");
}

static void ask_pairs(void)
{
	static const char * const names[] = { "pt", "bts", "branches" };
	struct perf_event_attr attrs[] = {
		attr_of("intel_pt"), attr_of("intel_bts"), every_branch(),
	};
	char question[64];

	for (int first = 0; first < 3; first++) {
		int fd = verdict(names[first], open_event(&attrs[first], -1, -1));

		for (int second = 0; second < 6; second++) {
			snprintf(question, sizeof(question), "%s-then-%s%s", names[first],
				 names[second / 2], second % 2 ? "-on-a-cpu" : "");
			ask(question, attrs[second / 2], second % 2 - 1, -1);
		}
		close(fd);
	}
}

static void ask_buffer(const char *pmu, size_t pages, bool snapshot, unsigned int sample_size)
{
	struct perf_event_attr attr = attr_of(pmu);
	struct ring ring;
	char question[64];

	snprintf(question, sizeof(question), "%s-pages=%zu-snapshot=%d-samples=%u", pmu, pages,
		 snapshot, sample_size);
	attr.aux_sample_size = sample_size;
	ring.fd = open_event(&attr, -1, -1);
	if (ring.fd < 0) {
		verdict(question, -1);
		return;
	}
	map_data(&ring, 1, false);
	verdict(question, map_aux(&ring, pages, snapshot));
	close_ring(&ring);
}

static void ask_pmu(const char *pmu)
{
	struct perf_event_attr attr = attr_of(pmu);
	char question[64];

	for (int snapshot = 0; snapshot < 2; snapshot++) {
		ask_buffer(pmu, 1, snapshot, 0);
		ask_buffer(pmu, 3, snapshot, 0);
		ask_buffer(pmu, 2048, snapshot, 0);
		ask_buffer(pmu, 4, snapshot, 64);
	}
	snprintf(question, sizeof(question), "%s-start-paused", pmu);
	AUX_ACTION(&attr) = AUX_START_PAUSED;
	ask(question, attr, -1, -1);

	fflush(stdout);
	if (!must(fork(), "fork")) {
		attr = attr_of(pmu);
		must(setuid(65534), "setuid");
		snprintf(question, sizeof(question), "%s-unprivileged", pmu);
		ask(question, attr, -1, -1);
		exit(0);
	}
	wait(NULL);
}

int main(int argc, char **argv)
{
	struct perf_event_attr precise = every_branch(), dummy = attr_of("software");

	(void)argc;
	arguments = argv;
	/* The first event of a task is slow to open. */
	dummy.config = PERF_COUNT_SW_DUMMY;
	must(open_event(&dummy, -1, -1), "dummy");

	ask_filters();
	ask_pairs();
	ask_pmu("intel_pt");
	ask_pmu("intel_bts");

	precise.precise_ip = 1;
	precise.sample_type = PERF_SAMPLE_CALLCHAIN;
	ask("precise-branches-with-call-chains", precise, -1, -1);

	ask_configs(option("configs", 0));
	return 0;
}
