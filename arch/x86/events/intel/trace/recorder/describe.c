// SPDX-License-Identifier: GPL-2.0
/* The facts in the directory that only the architecture knows. */
#include <linux/mem_encrypt.h>
#include <linux/pgtable.h>

#include <asm/tsc.h>

#include "recorder.h"

void pt_recorder_describe(struct ptlog_rec_kernel *kernel, struct ptlog_rec_clock *clock)
{
	struct pt_clock ratios;

	kernel->kaslr_offset = kaslr_offset();
	kernel->page_table_phys = __pa_symbol(init_top_pgt);
	kernel->page_table_mask = sme_get_me_mask();
	/* The CPU's features, on which pgtable_l5_enabled() rests, are not known at first. */
	kernel->paging_levels = __read_cr4() & X86_CR4_LA57 ? 5 : 4;

	pt_clock_probe(&ratios);
	clock->tsc_khz = tsc_khz;
	clock->tsc_art_numerator = ratios.tsc_art_numerator;
	clock->tsc_art_denominator = ratios.tsc_art_denominator;
	clock->max_nonturbo_ratio = ratios.max_nonturbo_ratio;
}
