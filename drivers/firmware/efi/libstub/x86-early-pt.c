// SPDX-License-Identifier: GPL-2.0
/*
 * The range of early_pt_mem= has the previous boot's trace. Allocate it, so that
 * the firmware hands out other memory for the kernel and the initrd. Loader data
 * is ordinary RAM to the kernel, which then reserves the range for itself.
 */
#include <linux/efi.h>

#include <asm/early_pt_syntax.h>
#include <asm/efi.h>

#include "efistub.h"

static u64 range_start, range_size;

/* The firmware may be using parts of the range. These are the free ones between them. */
static struct {
	efi_physical_addr_t start;
	unsigned long pages;
} pieces[16];
static unsigned int nr_pieces;

void efi_early_pt_option(const char *param, char *val)
{
	if (early_pt_is(param, "early_pt_mem") &&
	    !early_pt_parse_range(early_pt_unquote(val), &range_start, &range_size))
		range_size = 0;
}

static void claim_piece(const efi_memory_desc_t *desc)
{
	u64 end = min(range_start + range_size, desc->phys_addr + desc->num_pages * EFI_PAGE_SIZE);
	efi_physical_addr_t start = round_down(max(range_start, desc->phys_addr), EFI_PAGE_SIZE);
	unsigned long pages;

	if (desc->type != EFI_CONVENTIONAL_MEMORY || start >= end)
		return;

	pages = DIV_ROUND_UP(end - start, EFI_PAGE_SIZE);
	if (efi_bs_call(allocate_pages, EFI_ALLOCATE_ADDRESS, EFI_LOADER_DATA, pages, &start))
		return;
	pieces[nr_pieces].start = start;
	pieces[nr_pieces++].pages = pages;
}

void efi_early_pt_claim(void)
{
	struct efi_boot_memmap *map __free(efi_pool) = NULL;
	unsigned long at;

	if (!range_size || efi_get_memory_map(&map, false) != EFI_SUCCESS)
		return;

	for (at = 0; at < map->map_size && nr_pieces < ARRAY_SIZE(pieces); at += map->desc_size)
		claim_piece((void *)map->map + at);
}

/* Gives the range up if the boot has no room without it. Returns whether to try again. */
bool efi_early_pt_yield(efi_status_t status)
{
	if (status != EFI_OUT_OF_RESOURCES || !nr_pieces)
		return false;

	efi_warn("Out of memory; using the range of early_pt_mem=, which may overwrite its record\n");
	while (nr_pieces) {
		nr_pieces--;
		efi_bs_call(free_pages, pieces[nr_pieces].start, pieces[nr_pieces].pages);
	}
	return true;
}
