// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <limits.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli/run/ring.h"
#include "lib/base/base.h"

#define PAGE		4096
/* Room for some eighty libraries. */
#define MAPS_SIZE	(2 * PAGE)

struct bts_sample {
	struct perf_event_header header;
	u64 from;
	u64 to;
};

struct bts_record {
	u64 from;
	u64 to;
	u64 flags;
};

struct mmap_record {
	struct perf_event_header header;
	u32 pid;
	u32 tid;
	u64 start;
	u64 size;
	u64 offset;
	char path[PATH_MAX];
};

/* Its records vary in size. Written backwards, they can be followed from the newest one on. */
static const struct perf_event_attr maps_attr = {
	.size = sizeof(maps_attr),
	.type = PERF_TYPE_SOFTWARE,
	.config = PERF_COUNT_SW_DUMMY,
	.exclude_kernel = 1,
	.exclude_hv = 1,
	.mmap = 1,
	.write_backward = 1,
};

/* A buffer that is mapped read-only is one that the kernel overwrites. */
static void *map_pages(int fd, size_t size, int protection, off_t offset)
{
	void *pages = mmap(NULL, size, protection, MAP_SHARED, fd, offset);

	if (pages != MAP_FAILED)
		return pages;
	if (errno == EPERM) {
		fail("locked_memory", "no more locked memory is allowed for trace buffers");
		remedy("give a smaller --size, or raise 'ulimit -l'");
	} else {
		fail_errno("cannot map a trace buffer of %zu bytes", size);
	}
	return NULL;
}

/* The mapping keeps the event alive, so a thread costs no file descriptor. */
static void *open_data(const struct perf_event_attr *attr, pid_t tid, size_t size)
{
	int fd = source_open(attr, tid);
	void *pages;

	if (fd < 0)
		return NULL;
	pages = map_pages(fd, PAGE + size, PROT_READ, 0);
	close(fd);
	return pages;
}

/*
 * An AUX buffer needs a data page beside it, though nothing reads that here.
 * The event is enabled last: a thread that has just stopped may still be on its
 * CPU, and a pinned event that fails to start for lack of a buffer stays off.
 */
static int open_aux(struct run_ring *ring, struct perf_event_attr attr, pid_t tid, size_t size)
{
	int fd, err = -1;

	attr.disabled = 1;
	fd = source_open(&attr, tid);
	if (fd < 0)
		return -1;
	ring->trace = map_pages(fd, 2 * PAGE, PROT_READ | PROT_WRITE, 0);
	if (ring->trace) {
		ring->trace->aux_offset = 2 * PAGE;
		ring->trace->aux_size = size;
		ring->aux = map_pages(fd, size, PROT_READ, 2 * PAGE);
	}
	if (ring->aux)
		err = ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) ? fail_errno("cannot start tracing") : 0;
	close(fd);
	return err;
}

int ring_open(struct run_ring *ring, const struct run_source *source, pid_t tid, size_t size)
{
	bool tracing;

	if (source->format == STREAM_PT) {
		tracing = !open_aux(ring, source->attr, tid, size);
	} else {
		ring->trace = open_data(&source->attr, tid, size);
		tracing = ring->trace;
	}
	if (tracing)
		ring->maps = open_data(&maps_attr, tid, MAPS_SIZE);
	if (ring->maps)
		return 0;
	ring_close(ring);
	return -1;
}

void ring_close(struct run_ring *ring)
{
	if (ring->aux)
		munmap(ring->aux, ring->trace->aux_size);
	if (ring->trace)
		munmap(ring->trace, PAGE + ring->trace->data_size);
	if (ring->maps)
		munmap(ring->maps, PAGE + MAPS_SIZE);
	*ring = (struct run_ring){ };
}

static void copy_around(void *to, const u8 *buffer, u64 buffer_size, u64 position, size_t size)
{
	u64 offset = position & (buffer_size - 1);
	size_t first = min_t(u64, size, buffer_size - offset);

	memcpy(to, buffer + offset, first);
	memcpy(to + first, buffer, size - first);
}

static void copy_data(void *to, const struct perf_event_mmap_page *page, u64 position, size_t size)
{
	copy_around(to, (const u8 *)page + page->data_offset, page->data_size, position, size);
}

/* The head of an overwritten AUX buffer does not count laps. A new buffer is all zeros. */
static void read_pt(const struct run_ring *ring, struct run_trace *trace)
{
	u64 size = ring->trace->aux_size, head = ring->trace->aux_head & (size - 1);

	for (u64 i = head; i < size && !trace->wrapped; i++)
		trace->wrapped = ring->aux[i];
	trace->size = trace->wrapped ? size : head;
	trace->head = head;
	trace->data = xmalloc(trace->size);
	copy_around(trace->data, ring->aux, size, head - trace->size, trace->size);
}

/*
 * This buffer is written forwards: the kernel copies BTS records in batches,
 * oldest first, and a backward buffer would hide where those meet. As all
 * samples have one size, they can still be followed back from the head.
 */
static void read_bts(const struct perf_event_mmap_page *page, struct run_trace *trace)
{
	u64 head = page->data_head;
	size_t nr = min_t(u64, head, page->data_size) / sizeof(struct bts_sample), first = nr;
	struct bts_record *records = xcalloc(nr + 1, sizeof(*records));
	struct bts_sample sample;

	for (; first; head -= sizeof(sample)) {
		copy_data(&sample, page, head - sizeof(sample), sizeof(sample));
		if (sample.header.type != PERF_RECORD_SAMPLE ||
		    sample.header.size != sizeof(sample))
			break;
		records[--first] = (struct bts_record){ sample.from, sample.to, 0 };
	}
	trace->size = (nr - first) * sizeof(*records);
	trace->data = memmove(records, records + first, trace->size);
	trace->wrapped = head;
	trace->head = page->data_head / sizeof(sample) * sizeof(*records);
}

void ring_read_trace(const struct run_ring *ring, const struct run_source *source,
		     struct run_trace *trace)
{
	*trace = (struct run_trace){ };
	if (!ring->trace)
		return;
	if (source->format == STREAM_PT)
		read_pt(ring, trace);
	else
		read_bts(ring->trace, trace);
}

void trace_free(struct run_trace *trace)
{
	free(trace->data);
	*trace = (struct run_trace){ };
}

/* The heads say how much is new unless the ring has gone round since, and then the bytes differ. */
size_t trace_overlap(const struct run_trace *earlier, const struct run_trace *later)
{
	u64 added = later->head - earlier->head + (later->head < earlier->head ? later->size : 0);
	size_t overlap = later->size - min_t(u64, added, later->size);

	if (!overlap || overlap > earlier->size ||
	    memcmp(earlier->data + earlier->size - overlap, later->data, overlap))
		return 0;
	return overlap;
}

u32 ring_tsc_khz(const struct run_ring *ring)
{
	const struct perf_event_mmap_page *page = ring->maps;

	return page->cap_user_time ? (1000000ULL << page->time_shift) / page->time_mult : 0;
}

void ring_read_mappings(const struct run_ring *ring, struct run_mappings *list)
{
	u64 position = ring->maps->data_head, left = min_t(u64, -position, MAPS_SIZE);
	struct mmap_record record;

	for (; left; position += record.header.size, left -= record.header.size) {
		copy_data(&record.header, ring->maps, position, sizeof(record.header));
		if (!record.header.size || record.header.size > min_t(u64, left, sizeof(record)))
			return;
		if (record.header.type != PERF_RECORD_MMAP)
			continue;
		copy_data(&record, ring->maps, position, record.header.size);
		*array_add(list->items, list->nr) = (struct run_mapping){
			.start = record.start,
			.size = record.size,
			.offset = record.offset,
			.path = xstrdup(record.path),
		};
	}
}
