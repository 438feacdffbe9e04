/* SPDX-License-Identifier: GPL-2.0 */
/* The bits of a TNT packet that the decoder has read, but has not yet matched with branches. */
#ifndef PTLOG_FLOW_TNT_CACHE_H
#define PTLOG_FLOW_TNT_CACHE_H

#include <linux/types.h>

#define TNT_CACHE_EMPTY	(1ULL << 63)

/**
 * struct tnt_cache - the unused bits of one TNT packet
 * @bits: the oldest is in bit 63. A stop bit of 1 follows the newest, and then zeros.
 */
struct tnt_cache {
	u64 bits;
};

static inline void tnt_cache_clear(struct tnt_cache *cache)
{
	cache->bits = TNT_CACHE_EMPTY;
}

static inline bool tnt_cache_is_empty(const struct tnt_cache *cache)
{
	return cache->bits == TNT_CACHE_EMPTY;
}

/* Load the @payload of a TNT packet, whose highest set bit is the packet's stop bit. */
static inline void tnt_cache_fill(struct tnt_cache *cache, u64 payload)
{
	cache->bits = (payload << 1 | 1) << __builtin_clzll(payload);
}

extern const u8 tnt_short_shifts[256];

/* The same for the short TNT packet @byte. A table is faster than BSR on AMD's CPUs. */
static inline void tnt_cache_fill_short(struct tnt_cache *cache, u8 byte)
{
	cache->bits = (u64)(byte | 1) << tnt_short_shifts[byte];
}

/* Whether the oldest bit says "taken". The cache must not be empty. */
static inline bool tnt_cache_peek(const struct tnt_cache *cache)
{
	return cache->bits >> 63;
}

static inline void tnt_cache_pop(struct tnt_cache *cache)
{
	cache->bits <<= 1;
}

#endif
