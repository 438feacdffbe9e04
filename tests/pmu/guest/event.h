/* SPDX-License-Identifier: GPL-2.0 */
/* The perf ABI, for programs that test it without perf in between. */
#ifndef EVENT_H
#define EVENT_H

#define _GNU_SOURCE
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PAGE		4096UL
#define DATA_PAGES	256

/* The word after aux_sample_size, which older headers call reserved. */
#define AUX_ACTION(attr)	(((__u32 *)(attr))[29])
#define AUX_START_PAUSED	1
#define AUX_PAUSE		2
#define AUX_RESUME		4

struct ring {
	int fd;
	struct perf_event_mmap_page *page;
	unsigned char *data, *aux;
	size_t data_size, aux_size;
};

union record {
	struct perf_event_header header;
	uint64_t words[8192];
};

static char **arguments;

/* The value of an argument NAME=VALUE. */
static inline const char *text_option(const char *name, const char *otherwise)
{
	size_t length = strlen(name);

	for (char **word = arguments + 1; *word; word++)
		if (!strncmp(*word, name, length) && (*word)[length] == '=')
			return *word + length + 1;
	return otherwise;
}

static inline long option(const char *name, long otherwise)
{
	const char *text = text_option(name, NULL);

	return text ? strtol(text, NULL, 0) : otherwise;
}

static inline long must(long result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return result;
}

static inline void move_to(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	must(sched_setaffinity(0, sizeof(set), &set), "sched_setaffinity");
}

/* A disabled event in user space. Without such a PMU, its type is one that none has. */
static inline struct perf_event_attr attr_of(const char *pmu)
{
	struct perf_event_attr attr = { .size = sizeof(attr), .disabled = 1, .exclude_kernel = 1 };
	char path[128];
	FILE *file;

	snprintf(path, sizeof(path), "/sys/bus/event_source/devices/%s/type", pmu);
	file = fopen(path, "r");
	if (!file || fscanf(file, "%u", &attr.type) != 1)
		attr.type = 0xffff;
	if (file)
		fclose(file);
	return attr;
}

/* The event that the kernel serves with BTS. */
static inline struct perf_event_attr every_branch(void)
{
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
		.sample_period = 1,
		.disabled = 1,
		.exclude_kernel = 1,
	};
}

/* Follows this thread if @cpu is -1, and else that CPU. */
static inline int open_event(struct perf_event_attr *attr, int cpu, int leader)
{
	return syscall(SYS_perf_event_open, attr, cpu < 0 ? 0 : -1, cpu, leader, 0);
}

static inline void map_data(struct ring *ring, size_t pages, bool overwrite)
{
	ring->page = mmap(NULL, (pages + 1) * PAGE, PROT_READ | (overwrite ? 0 : PROT_WRITE),
			  MAP_SHARED, ring->fd, 0);
	if (ring->page == MAP_FAILED)
		err(1, "mmap");
	ring->data = (unsigned char *)ring->page + PAGE;
	ring->data_size = pages * PAGE;
}

static inline int map_aux(struct ring *ring, size_t pages, bool snapshot)
{
	ring->aux_size = pages * PAGE;
	ring->page->aux_offset = PAGE + ring->data_size;
	ring->page->aux_size = ring->aux_size;
	ring->aux = mmap(NULL, ring->aux_size, PROT_READ | (snapshot ? 0 : PROT_WRITE), MAP_SHARED,
			 ring->fd, ring->page->aux_offset);
	return ring->aux == MAP_FAILED ? -1 : 0;
}

static inline void close_ring(struct ring *ring)
{
	if (ring->aux && ring->aux != MAP_FAILED)
		munmap(ring->aux, ring->aux_size);
	munmap(ring->page, ring->data_size + PAGE);
	close(ring->fd);
}

/* Copies the record at @position, and returns its size. */
static inline size_t record_at(const struct ring *ring, uint64_t position, union record *record)
{
	size_t i = 0;

	do
		record->words[i] = *(uint64_t *)(ring->data + (position + 8 * i) % ring->data_size);
	while (8 * ++i < record->header.size);
	return record->header.size;
}

static inline bool next_record(struct ring *ring, union record *record)
{
	uint64_t tail = ring->page->data_tail;

	if (tail == __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE))
		return false;
	tail += record_at(ring, tail, record);
	__atomic_store_n(&ring->page->data_tail, tail, __ATOMIC_RELEASE);
	return true;
}

#endif /* EVENT_H */
