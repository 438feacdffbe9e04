/* SPDX-License-Identifier: GPL-2.0 */
/* What a hardware clock offers to the PHYs that timestamp with it. */
#ifndef PTPCLK_H
#define PTPCLK_H

#include <linux/types.h>

#define PTPCLK_PINS	4
#define PTPCLK_ALARMS	4

struct ptpclk_counter {
	u64 (*read)(void);
	u32 mult, shift;
};

struct ptpclk {
	u64 pin_period[PTPCLK_PINS];
	const struct ptpclk_counter *counter;
	s64 offset;
};

struct ptpclk *ptpclk_get(void);
int ptpclk_request_alarm(void (*handler)(void *data, u64 now), void *data);
void ptpclk_free_alarm(int alarm);

#endif
