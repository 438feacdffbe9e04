// SPDX-License-Identifier: GPL-2.0
#include "decode/block.h"
#include "decode/disasm.h"
#include "util/util.h"

#define FIRST_BITS	12

_Static_assert(sizeof(((struct excerpt *)0)->bytes) >= BLOCK_SPAN + INSN_MAX,
	       "a block is read in one excerpt");

struct block no_block = { .first = UINT32_MAX, .class = OP_UNKNOWN };

struct block_cache *block_cache_new(struct history *history)
{
	struct block_cache *cache = xcalloc(1, sizeof(*cache));

	cache->history = history;
	cache->bits = FIRST_BITS;
	cache->buckets = xcalloc(1 << FIRST_BITS, sizeof(*cache->buckets));
	for (size_t i = 0; i < ARRAY_SIZE(cache->recent); i++)
		cache->recent[i] = &no_block;
	return cache;
}

void block_cache_free(struct block_cache *cache)
{
	arena_free(&cache->arena);
	free(cache->buckets);
	free(cache);
}

static void insert(struct block_cache *cache, struct block *block)
{
	struct block **bucket = &cache->buckets[hash_ip(block->start, cache->bits)];

	block->chain = *bucket;
	*bucket = block;
}

static void grow(struct block_cache *cache)
{
	size_t size = (size_t)1 << cache->bits++;
	struct block **old = cache->buckets;

	cache->buckets = xcalloc(2 * size, sizeof(*old));
	for (size_t i = 0; i < size; i++) {
		while (old[i]) {
			struct block *block = old[i];

			old[i] = block->chain;
			insert(cache, block);
		}
	}
	free(old);
}

static void end_with(struct block *block, const struct op *op, u64 ip)
{
	block->class = op->class;
	block->kind = op->kind;
	block->size = op->size;
	block->flags = op->flags;
	block->to[0] = ip + op->size;
	block->to[1] = op->target;
}

/* Returns how many bytes of @code the block depends on. */
static size_t gather(struct block *block, const struct history *history,
		     const struct excerpt *code, unsigned int bits)
{
	size_t offset = 0;

	do {
		u64 ip = block->start + offset;
		struct op op;

		op_decode(&op, code->bytes + offset, code->size - offset, ip, bits);
		if (op.class >= OP_INVALID) {
			if (!offset)
				end_with(block, &op, ip);
			/* In another version the block may go on, so it depends on this too. */
			return offset + (op.size ?: INSN_MAX);
		}
		if (op.class == OP_PLAIN && history_is_site(history, ip))
			op.class = OP_SITE;
		end_with(block, &op, ip);
		block->starts |= 1ULL << offset;
		block->insns++;
		offset += op.size;
	} while (block->class == OP_PLAIN && offset < BLOCK_SPAN);
	return offset;
}

static u8 quiet_ways(const struct block *block, struct history *history)
{
	if (block->class == OP_CONDITIONAL || block->class == OP_JUMP)
		return history_leaves(history, block_branch(block), block->to[1]) ? 1 : 3;
	return block->kind == FLOW_RUN ? 3 : 0;
}

static struct block *build(struct block_cache *cache, u64 context, u64 ip, u32 version)
{
	struct block *block = arena_alloc(&cache->arena, sizeof(*block));
	unsigned int bits = (context - context_space(context)) * 8;
	struct excerpt code;
	size_t used;

	block->next[0] = &no_block;
	block->next[1] = &no_block;
	block->start = ip;
	block->context = context;
	history_read(cache->history, context_space(context), ip, version, &code);
	used = gather(block, cache->history, &code, bits);

	block->last = VERSION_LAST;
	for (size_t i = 0; i < used; i++) {
		block->first = max(block->first, code.first[i]);
		block->last = min(block->last, code.last[i]);
	}
	block->quiet = quiet_ways(block, cache->history);
	if (bits != 64)
		block->flags |= bits == 32 ? FLOW_CODE32 : FLOW_CODE16;
	return block;
}

struct block *block_find(struct block_cache *cache, u64 context, u64 ip, u32 version)
{
	struct block *block = cache->buckets[hash_ip(ip, cache->bits)];

	for (; block; block = block->chain)
		if (block->start == ip && block->context == context &&
		    block_in_versions(block, version, version))
			return block;

	if (++cache->nr >> cache->bits)
		grow(cache);
	block = build(cache, context, ip, version);
	insert(cache, block);
	return block;
}
