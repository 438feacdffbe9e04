// SPDX-License-Identifier: GPL-2.0
#include "lib/base/base.h"
#include "lib/base/thread.h"
#include "lib/flow/block.h"
#include "lib/x86/disasm.h"

#define SLAB_BLOCKS	1023

_Static_assert(sizeof(struct block) == CACHE_LINE, "a step of the walk touches one cache line");
_Static_assert(sizeof(((struct code_window *)0)->bytes) >= BLOCK_SPAN + INSN_MAX,
	       "a block fits one window of code");

const struct block no_block = { .first = UINT32_MAX, .class = OP_UNKNOWN };

void block_store_init(struct block_store *store, struct history *history)
{
	*store = (struct block_store){ .history = history };
	adaptive_mutex_init(&store->lock);
}

void block_store_free(struct block_store *store)
{
	for (struct block_cache *cache; (cache = store->idle); free(cache))
		store->idle = cache->next;
	hash_table_free(&store->table);
	arena_free(&store->arena);
	pthread_mutex_destroy(&store->lock);
}

struct block_cache *block_cache_get(struct block_store *store)
{
	struct block_cache *cache;

	pthread_mutex_lock(&store->lock);
	cache = store->idle;
	store->idle = cache ? cache->next : NULL;
	pthread_mutex_unlock(&store->lock);
	if (cache)
		return cache;

	cache = xcalloc(1, sizeof(*cache));
	cache->store = store;
	for (size_t i = 0; i < ARRAY_SIZE(cache->recent); i++)
		cache->recent[i] = NO_BLOCK;
	return cache;
}

void block_cache_put(struct block_cache *cache)
{
	struct block_store *store = cache->store;

	pthread_mutex_lock(&store->lock);
	cache->next = store->idle;
	store->idle = cache;
	pthread_mutex_unlock(&store->lock);
}

static u64 key_of(const void *block)
{
	return block_start(block);
}

static struct block *search(const struct block_store *store, u64 context, u64 ip, u32 version)
{
	struct block *block;

	hash_for_each_possible(block, &store->table, ip) {
		if (block_start(block) == ip && block->context == context &&
		    block_in_versions(block, version, version))
			return block;
	}
	return NULL;
}

static struct block *allocate(struct block_store *store)
{
	if (store->spare == store->slab_end) {
		void *slab = arena_alloc(&store->arena, (SLAB_BLOCKS + 1) * sizeof(struct block));

		store->spare = slab + -(uintptr_t)slab % CACHE_LINE;
		store->slab_end = store->spare + SLAB_BLOCKS;
	}
	return store->spare++;
}

static void end_with(struct block *block, const struct op *op, u64 ip)
{
	static const u8 kinds[] = {
		[BRANCH_NONE] = FLOW_RUN, [BRANCH_CONDITIONAL] = FLOW_TAKEN,
		[BRANCH_JUMP] = FLOW_JUMP, [BRANCH_CALL] = FLOW_CALL,
		[BRANCH_RETURN] = FLOW_RETURN, [BRANCH_FAR_CALL] = FLOW_FAR_CALL,
		[BRANCH_FAR_RETURN] = FLOW_FAR_RETURN, [BRANCH_IRET] = FLOW_IRET,
		[BRANCH_FAR_JUMP] = FLOW_FAR_JUMP,
	};

	block->length += op->size;
	block->class = op->class;
	block->kind = kinds[op->kind];
	block->size = op->size;
	block->flags = (op->flags & OP_F_INDIRECT ? FLOW_INDIRECT : 0) |
		       (op->flags & OP_F_SOFTWARE ? FLOW_SOFTWARE : 0);
	block->to[0] = ip + op->size;
	block->to[1] = op->target;
}

/* Decode the instructions of @block. Returns how many bytes of @code the block depends on. */
static size_t decode_insns(struct block *block, const struct history *history,
			   const struct code_window *code, unsigned int bits)
{
	size_t offset = 0;

	do {
		u64 ip = block->to[0];
		struct op op;

		op_decode(&op, code->bytes + offset, code->size - offset, ip, bits);
		if (op.class >= OP_INVALID) {
			if (!offset)
				end_with(block, &op, ip);
			/* In another version the block may go on, so these bytes count too. */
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

static u8 omitted_edges(const struct block *block, struct history *history)
{
	if (block->class == OP_CONDITIONAL || block->class == OP_JUMP)
		return history_leaves(history, block_branch(block), block->to[1]) ? 1 : 3;
	return block->kind == FLOW_RUN ? 3 : 0;
}

static void build(struct block *block, struct history *history, u64 context, u64 ip, u32 version)
{
	unsigned int bits = (context - context_space(context)) * 8;
	struct code_window code;
	size_t used;

	*block = (struct block){
		.next = { NO_BLOCK, NO_BLOCK },
		.to = { ip, ip },
		.last = VERSION_LAST,
		.context = context,
	};
	history_read(history, context_space(context), ip, version, &code);
	used = decode_insns(block, history, &code, bits);
	for (size_t i = 0; i < used; i++) {
		block->first = max(block->first, code.first[i]);
		block->last = min(block->last, code.last[i]);
	}
	if (block->class == OP_UNKNOWN && code.lost)
		block->kind = FLOW_GAP;
	block->omitted = omitted_edges(block, history);
	if (bits != 64)
		block->flags |= bits == 32 ? FLOW_CODE32 : FLOW_CODE16;
}

struct block *block_find(struct block_store *store, u64 context, u64 ip, u32 version)
{
	struct block *block = search(store, context, ip, version), built;

	if (block)
		return block;
	build(&built, store->history, context, ip, version);

	/* Another thread may have added the block in the meantime. */
	scope_lock(&store->lock);
	block = search(store, context, ip, version);
	if (!block) {
		block = allocate(store);
		*block = built;
		hash_table_add(&store->table, block, key_of);
	}
	scope_unlock(&store->lock);
	return block;
}
