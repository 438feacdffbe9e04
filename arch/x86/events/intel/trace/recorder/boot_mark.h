/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _EARLY_PT_BOOT_MARK_H
#define _EARLY_PT_BOOT_MARK_H

#include <linux/types.h>

bool early_pt_mark_boot(void);
bool early_pt_mark_reset(void);
void early_pt_unmark_boot(void);

#endif /* _EARLY_PT_BOOT_MARK_H */
