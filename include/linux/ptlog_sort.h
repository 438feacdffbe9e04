/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A sort for the tables of jump labels and static calls, which is cheap to trace.
 *
 * They are sorted at the top of setup_arch(), while the recorder has only its
 * small first ring and every indirect call still goes through a retpoline. With
 * sort(), each comparison and each swap then costs an address in the trace, and
 * a distribution's tables fill that ring twice over. Inlined, a step costs a bit.
 */
#ifndef _LINUX_PTLOG_SORT_H
#define _LINUX_PTLOG_SORT_H

#include <linux/sort.h>

#ifdef CONFIG_EARLY_PT

/* As sort(), a heapsort. @cmp and @swap_func have to be constants, and neither can be NULL. */
static __always_inline void ptlog_sort(void *base, size_t num, size_t size, cmp_func_t cmp,
				       swap_func_t swap_func)
{
	size_t unsifted = num / 2, parent, child;

	while (num > 1) {
		if (unsifted)
			unsifted--;
		else
			swap_func(base, base + --num * size, size);

		for (parent = unsifted; (child = 2 * parent + 1) < num; parent = child) {
			if (child + 1 < num)
				child += cmp(base + child * size, base + (child + 1) * size) < 0;
			if (cmp(base + parent * size, base + child * size) >= 0)
				break;
			swap_func(base + parent * size, base + child * size, size);
		}
	}
}

#else

#define ptlog_sort	sort

#endif /* CONFIG_EARLY_PT */
#endif /* _LINUX_PTLOG_SORT_H */
