// SPDX-License-Identifier: GPL-2.0
/*
 * The recorder's memory. It is needed from before the first allocator until
 * long after boot, and never comes from slab, which dump filters may drop.
 */
#include <linux/gfp.h>
#include <linux/io.h>
#include <linux/memblock.h>
#include <linux/mm.h>
#include <linux/slab.h>

#include "internal.h"

static bool have_direct_map __ro_after_init;

static u64 half_of_memory __ro_after_init;

/*
 * Spares are being allocated, under ptlog_lock(). They stay out of the kept
 * memory, where the rings that they are to replace may still take the room.
 */
bool ptlog_reserving;

/* From here on memblock can allocate, and what it returns is mapped. */
void __init ptlog_memory_ready(void)
{
	have_direct_map = true;
	half_of_memory = memblock_phys_mem_size() / 2;
}

bool ptlog_memory_is_ready(void)
{
	return have_direct_map;
}

/* Whether the rings and stores may take @size bytes in all. */
bool ptlog_memory_allows(u64 size)
{
	return size <= half_of_memory + ptlog_kept_size();
}

void *ptlog_virt(phys_addr_t phys)
{
	return have_direct_map ? phys_to_virt(phys) : ptlog_arch_early_virt(phys);
}

static phys_addr_t alloc_from_pages(u64 size, int node)
{
	unsigned int order = get_order(size);
	struct page *page;

	if (order > MAX_PAGE_ORDER)
		return 0;
	page = alloc_pages_node(node, GFP_KERNEL | __GFP_NOWARN | __GFP_RETRY_MAYFAIL, order);
	if (!page)
		return 0;

	/* As alloc_pages_exact_nid(), which is gone after boot. */
	split_page(page, order);
	free_pages_exact(page_address(page) + size, (PAGE_SIZE << order) - size);
	return page_to_phys(page);
}

/* The __init allocators are called only while there is no other. */
static phys_addr_t __ref alloc_ordinary(u64 size, u64 align, int node)
{
	if (!have_direct_map)
		return ptlog_arch_early_alloc(size, align);
	if (!slab_is_available())
		return memblock_phys_alloc_try_nid(size, align, node);
	return alloc_from_pages(size, node);
}

/**
 * ptlog_alloc() - allocate physically contiguous memory
 * @size: in bytes
 * @align: a power of two from PAGE_SIZE up to @size
 * @node: the NUMA node to prefer, or NUMA_NO_NODE
 *
 * Return: its physical address, or 0.
 */
phys_addr_t ptlog_alloc(u64 size, u64 align, int node)
{
	phys_addr_t phys;

	size = PAGE_ALIGN(size);
	phys = ptlog_reserving ? 0 : ptlog_kept_alloc(size, align);
	return phys ?: alloc_ordinary(size, align, node);
}

/* As ptlog_alloc(), for what is of no use after a reset. */
phys_addr_t ptlog_alloc_unkept(u64 size, int node)
{
	return alloc_ordinary(PAGE_ALIGN(size), PAGE_SIZE, node);
}

void __ref ptlog_free(phys_addr_t phys, u64 size)
{
	size = PAGE_ALIGN(size);
	if (!phys || ptlog_kept_free(phys, size))
		return;

	if (!slab_is_available())
		memblock_phys_free(phys, size);
	else if (PageReserved(pfn_to_page(PHYS_PFN(phys))))
		free_reserved_area(phys_to_virt(phys), phys_to_virt(phys + size), -1, NULL);
	else
		free_pages_exact(phys_to_virt(phys), size);
}
