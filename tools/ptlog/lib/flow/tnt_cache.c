// SPDX-License-Identifier: GPL-2.0
#include "lib/flow/tnt_cache.h"

/* For each byte that is a short TNT packet, the shift that moves its stop bit just past bit 63. */
const u8 tnt_short_shifts[256] = {
	[0x04 ... 0x07] = 62, [0x08 ... 0x0f] = 61, [0x10 ... 0x1f] = 60,
	[0x20 ... 0x3f] = 59, [0x40 ... 0x7f] = 58, [0x80 ... 0xff] = 57,
};
