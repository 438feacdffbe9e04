// SPDX-License-Identifier: GPL-2.0
/*
 * snapshot FILE: copies the running recorder's record from /dev/mem, for
 * harness/record.py. The file is pieces of memory, each after its address and
 * size. Larger rings are left out, and so is the boot store's content.
 * It prints the address, size and head of CPU 0's ring.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "../../include/uapi/linux/ptlog.h"

#define MAX_RING	(1 << 20)
#define TOPA_END	1

static FILE *out;
static int memory;

static void *copy(__u64 phys, __u64 size)
{
	__u64 header[] = { phys, size };
	void *data = malloc(size + 1);

	if (!data || (size && pread(memory, data, size, phys) != (ssize_t)size))
		err(1, "reading %#llx", phys);
	fwrite(header, sizeof(header), 1, out);
	fwrite(data, size, 1, out);
	return data;
}

static void copy_store(const struct ptlog_store *store)
{
	free(copy(store->data_phys, store->head < store->size ? store->head : store->size));
}

static void copy_ring(const struct ptlog_buffer *ring)
{
	const __u64 *entry;

	if (ring->layout == PTLOG_LAYOUT_CONTIGUOUS && ring->size <= MAX_RING)
		free(copy(ring->base_phys, ring->size));
	if (ring->layout != PTLOG_LAYOUT_TOPA)
		return;
	for (entry = copy(ring->base_phys, PTLOG_PAGE_SIZE); !(*entry & TOPA_END); entry++)
		if (ring->size <= MAX_RING)
			free(copy(*entry & ~0xfffULL, 4096ULL << (*entry >> 6 & 15)));
}

static void copy_excerpts(const struct ptlog_cpu *cpu)
{
	struct ptlog_excerpt *rows = copy(cpu->excerpts_phys, cpu->nr_excerpts * sizeof(*rows));

	for (__u32 i = 0; i < cpu->nr_excerpts; i++)
		if (rows[i].kind == PTLOG_EXCERPT_LOOP)
			free(copy(rows[i].data_phys, rows[i].size));
	free(rows);
}

static void copy_cpus(const struct ptlog_cpu *cpu, __u32 count)
{
	for (; count--; cpu++) {
		copy_store(&cpu->store);
		copy_ring(&cpu->recorder);
		copy_excerpts(cpu);
	}
}

static void copy_table(const struct ptlog_rec_table *table)
{
	const void *rows = copy(table->rows_phys, table->count * table->row_size);
	const struct ptlog_store *stores = rows;
	const struct ptlog_copy *copies = rows;
	const struct ptlog_cpu *cpus = rows;
	static __u32 nr_cpus;

	if (table->header.type == PTLOG_REC_JOURNAL)
		copy_store(&stores[PTLOG_STORE_CODE]);
	if (table->header.type == PTLOG_REC_CPUS) {
		printf("%llu %llu %llu\n", cpus->recorder.base_phys, cpus->recorder.size,
		       cpus->recorder.head);
		nr_cpus = table->count;
		copy_cpus(cpus, nr_cpus);
	}
	for (__u32 i = 0; table->header.type == PTLOG_REC_COPIES && i < table->count; i++) {
		if (copies[i].flags & PTLOG_COPY_F_VALID)
			copy_cpus(copy(copies[i].cpus_phys, nr_cpus * sizeof(*cpus)), nr_cpus);
	}
}

int main(int argc, char **argv)
{
	FILE *file = fopen("/sys/kernel/ptlog/directory", "r");
	const struct ptlog_directory *directory;
	const struct ptlog_record *record;
	__u64 phys;

	if (argc != 2 || !file || fscanf(file, "%llx", &phys) != 1)
		errx(1, "usage, as root: snapshot FILE");
	out = fopen(argv[1], "w");
	memory = open("/dev/mem", O_RDONLY);
	if (!out || memory < 0 || open("/sys/kernel/ptlog/hold", O_WRONLY) < 0)
		err(1, "open");

	directory = copy(phys, PTLOG_PAGE_SIZE);
	for (__u32 at = sizeof(*directory); at < directory->size; at += record->size) {
		record = (const void *)directory + at;
		if ((record->type >= PTLOG_REC_STATUS && record->type <= PTLOG_REC_JOURNAL) ||
		    record->type == PTLOG_REC_COPIES)
			copy_table((const void *)record);
	}
	return !!fclose(out);
}
