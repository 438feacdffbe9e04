// SPDX-License-Identifier: GPL-2.0
#include "lib/flow/tnt_cache.h"

#define BITS_1(p)	(u8)(((p) << 1 | 1) << (__builtin_clz((p) | 1) - 24))
#define BITS_4(p)	BITS_1(p), BITS_1((p) + 1), BITS_1((p) + 2), BITS_1((p) + 3)
#define BITS_16(p)	BITS_4(p), BITS_4((p) + 4), BITS_4((p) + 8), BITS_4((p) + 12)
#define BITS_64(p)	BITS_16(p), BITS_16((p) + 16), BITS_16((p) + 32), BITS_16((p) + 48)

/* For each payload of a short TNT packet, the top byte of &tnt_cache.bits. */
const u8 tnt_short_bits[128] = { BITS_64(0), BITS_64(64) };
