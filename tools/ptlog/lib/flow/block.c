// SPDX-License-Identifier: GPL-2.0
#include "lib/base/base.h"
#include "lib/base/lock.h"
#include "lib/flow/block.h"
#include "lib/x86/disasm.h"

#define FIRST_BITS	13
#define SLAB_BLOCKS	1023

_Static_assert(sizeof(struct block) == CACHE_LINE, "a step of the walk touches one line");
_Static_assert(sizeof(((struct excerpt *)0)->bytes) >= BLOCK_SPAN + INSN_MAX,
	       "a block is read in one excerpt");

struct block no_block = { .first = UINT32_MAX, .class = OP_UNKNOWN };

/* A hash table that is at most half full. Threads may still be searching the @older ones. */
struct block_table {
	struct block_table *older;
	unsigned int bits;
	struct block *slots[];
};

static struct block_table *table_new(unsigned int bits)
{
	struct block_table *table = xcalloc(1, sizeof(*table) + (sizeof(*table->slots) << bits));

	table->bits = bits;
	return table;
}

void block_store_init(struct block_store *store, struct history *history)
{
	*store = (struct block_store){ .history = history, .table = table_new(FIRST_BITS) };
	brief_lock_init(&store->lock);
}

void block_store_free(struct block_store *store)
{
	for (struct block_cache *cache; (cache = store->idle); free(cache))
		store->idle = cache->next;
	for (struct block_table *table; (table = store->table); free(table))
		store->table = table->older;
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
		cache->recent[i] = &no_block;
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

static size_t next_slot(const struct block_table *table, size_t slot)
{
	return (slot + 1) & (((size_t)1 << table->bits) - 1);
}

static struct block *search(const struct block_store *store, u64 context, u64 ip, u32 version)
{
	const struct block_table *table = __atomic_load_n(&store->table, __ATOMIC_ACQUIRE);

	for (size_t slot = hash_ip(ip, table->bits);; slot = next_slot(table, slot)) {
		struct block *block = link_follow(&table->slots[slot]);

		if (!block || (block_start(block) == ip && block->context == context &&
			       block_in_versions(block, version, version)))
			return block;
	}
}

static void insert(struct block_table *table, struct block *block)
{
	size_t slot = hash_ip(block_start(block), table->bits);

	while (table->slots[slot])
		slot = next_slot(table, slot);
	link_set(&table->slots[slot], block);
}

static void grow(struct block_store *store)
{
	struct block_table *older = store->table, *table = table_new(older->bits + 1);

	for (size_t slot = 0; !(slot >> older->bits); slot++)
		if (older->slots[slot])
			insert(table, older->slots[slot]);
	table->older = older;
	__atomic_store_n(&store->table, table, __ATOMIC_RELEASE);
}

static struct block *allocate(struct block_store *store)
{
	if (!(store->nr++ % SLAB_BLOCKS)) {
		void *slab = arena_alloc(&store->arena, (SLAB_BLOCKS + 1) * sizeof(struct block));

		store->spare = slab + -(uintptr_t)slab % CACHE_LINE;
	}
	return store->spare++;
}

static void end_with(struct block *block, const struct op *op, u64 ip)
{
	block->length += op->size;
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
		u64 ip = block->to[0];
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

static void build(struct block *block, struct history *history, u64 context, u64 ip, u32 version)
{
	unsigned int bits = (context - context_space(context)) * 8;
	struct excerpt code;
	size_t used;

	*block = (struct block){
		.next = { &no_block, &no_block },
		.to = { ip, ip },
		.last = VERSION_LAST,
		.context = context,
	};
	history_read(history, context_space(context), ip, version, &code);
	used = gather(block, history, &code, bits);
	for (size_t i = 0; i < used; i++) {
		block->first = max(block->first, code.first[i]);
		block->last = min(block->last, code.last[i]);
	}
	if (block->class == OP_UNKNOWN && code.lost)
		block->kind = FLOW_GAP;
	block->quiet = quiet_ways(block, history);
	if (bits != 64)
		block->flags |= bits == 32 ? FLOW_CODE32 : FLOW_CODE16;
}

struct block *block_find(struct block_store *store, u64 context, u64 ip, u32 version)
{
	struct block *block = search(store, context, ip, version), built;

	if (block)
		return block;
	build(&built, store->history, context, ip, version);

	/* Another thread may have been quicker. */
	pthread_mutex_lock(&store->lock);
	block = search(store, context, ip, version);
	if (!block) {
		block = allocate(store);
		*block = built;
		if (store->nr >> (store->table->bits - 1))
			grow(store);
		insert(store->table, block);
	}
	pthread_mutex_unlock(&store->lock);
	return block;
}
