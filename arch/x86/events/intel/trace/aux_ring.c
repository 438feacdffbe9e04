// SPDX-License-Identifier: GPL-2.0
/* Cuts perf's AUX area into regions, and builds their tables. */

#include <linux/gfp.h>
#include <linux/io.h>
#include <linux/log2.h>
#include <linux/perf_event.h>
#include <linux/slab.h>
#include <linux/topology.h>

#include "aux_ring.h"
#include "pmu.h"

/* The number of AUX areas. Once its sign bit is set, new ones are refused. */
static atomic_t nr_rings;

bool aux_rings_exist(void)
{
	return atomic_read(&nr_rings) & INT_MAX;
}

void aux_rings_refuse_new(void)
{
	atomic_or(INT_MIN, &nr_rings);
}

int aux_ring_node(const struct perf_event *event)
{
	return event->cpu < 0 ? NUMA_NO_NODE : cpu_to_node(event->cpu);
}

/* A whole page of zeros, since makedumpfile may leave slab memory out of a dump. */
void *aux_ring_alloc_page(const struct perf_event *event)
{
	struct page *page = alloc_pages_node(aux_ring_node(event), GFP_KERNEL | __GFP_ZERO, 0);

	return page ? page_address(page) : NULL;
}

/* The core leaves the order of a chunk in its first page. */
static unsigned long smallest_chunk(void **pages, int nr_pages)
{
	unsigned int order, smallest = ilog2(nr_pages);
	int i;

	for (i = 0; i < nr_pages; i += 1 << order) {
		struct page *page = virt_to_page(pages[i]);

		order = PagePrivate(page) ? page_private(page) : 0;
		smallest = min(smallest, order);
	}
	return PAGE_SIZE << smallest;
}

static unsigned int aux_ring_nr_tables(const struct aux_ring *ring)
{
	return DIV_ROUND_UP(ring->size >> ring->region_shift, TOPA_TABLE_REGIONS);
}

static int aux_ring_build_tables(struct aux_ring *ring, const struct perf_event *event)
{
	unsigned long offset = 0;
	unsigned int i;

	for (i = 0; i < aux_ring_nr_tables(ring); i++) {
		ring->tables[i] = aux_ring_alloc_page(event);
		if (!ring->tables[i])
			return -ENOMEM;

		topa_add_table(&ring->topa, ring->tables[i], virt_to_phys(ring->tables[i]));
		while (offset < ring->size &&
		       topa_add_memory(&ring->topa, virt_to_phys(aux_ring_address(ring, offset)),
				       ring->region_size))
			offset += ring->region_size;
	}
	return 0;
}

/**
 * aux_ring_init() - describe an AUX area, for &pmu.setup_aux
 * @ring: zeroed; pass it to aux_ring_destroy() even after a failure
 * @event: the event that the area is for
 * @pages: the perf core's array of the addresses of the area's pages
 * @nr_pages: how many pages there are; a power of two
 * @snapshot: the trace is to overwrite itself
 * @min_regions: make at least so many, if there are enough pages; a power of two
 *
 * Return: 0, -ENOMEM or -ESHUTDOWN.
 */
int aux_ring_init(struct aux_ring *ring, const struct perf_event *event, void **pages,
		  int nr_pages, bool snapshot, unsigned int min_regions)
{
	unsigned long largest;

	if (atomic_inc_return(&nr_rings) < 0)
		return -ESHUTDOWN;

	ring->pages = pages;
	ring->snapshot = snapshot;
	ring->size = (unsigned long)nr_pages << PAGE_SHIFT;

	largest = clamp_t(unsigned long, ring->size / min_regions, PAGE_SIZE, TOPA_MAX_REGION);
	ring->region_size = min(smallest_chunk(pages, nr_pages), largest);
	ring->region_shift = ilog2(ring->region_size);

	ring->tables = kcalloc_node(aux_ring_nr_tables(ring), sizeof(*ring->tables), GFP_KERNEL,
				    aux_ring_node(event));
	return ring->tables ? aux_ring_build_tables(ring, event) : -ENOMEM;
}

void aux_ring_destroy(struct aux_ring *ring)
{
	unsigned int i;

	for (i = 0; ring->tables && i < aux_ring_nr_tables(ring); i++)
		free_page((unsigned long)ring->tables[i]);
	kfree(ring->tables);
	atomic_dec(&nr_rings);
}
