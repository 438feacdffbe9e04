/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Basic blocks. Each is decoded once, and then points to those that followed it.
 * Threads share them: nothing in a block changes but its links, which are guesses.
 */
#ifndef PTLOG_FLOW_BLOCK_H
#define PTLOG_FLOW_BLOCK_H

#include <pthread.h>

#include "lib/base/base.h"
#include "lib/base/hash_table.h"
#include "lib/flow/flow.h"
#include "lib/program/history.h"
#include "lib/x86/opcode.h"

#define BLOCK_SPAN	64	/* the instructions of a block start within so many bytes */
#define CACHE_LINE	64
#define RECENT_BITS	13

/**
 * struct block - instructions in a row, of which only the last may branch
 * @next: guesses at the blocks at @to; never NULL, but they may be of another version
 * @to: the address after the block, and the target of its last instruction. If that
 *	is no direct branch, the two are the same.
 * @first: the first version of the code that has this block
 * @last: the last version that has it
 * @class: the &enum op_class of the last instruction
 * @kind: the &enum flow_kind of the last instruction, or FLOW_GAP if the journal has
 *	lost the code
 * @size: the length of the last instruction
 * @insns: the number of instructions. OP_INVALID and OP_UNKNOWN are always blocks of
 *	their own, and count as 0.
 * @flags: the FLOW_* flags for the events of the block
 * @omitted: bit N is set if FLOW_CALLS has no event for going to @to[N]
 * @length: the length of the block in bytes
 * @context: the address space, plus the size of an address in bytes
 * @starts: a bit for the offset of each instruction
 */
struct block {
	struct block *next[2];
	u64 to[2];
	u32 first;
	u32 last;
	u8 class;
	u8 kind;
	u8 size;
	u8 insns;
	u16 flags;
	u8 omitted;
	u8 length;
	u64 context;
	u64 starts;
} __aligned(CACHE_LINE);

/**
 * struct block_store - all blocks of some code; they last as long as it does
 * @history: the code that they are decoded from
 * @table: all versions of all blocks, by address. It is searched without @lock.
 * @lock: held to add a block, and to use @idle. The fields from here on change with
 *	each new block, so they start a cache line of their own.
 * @arena: the memory of the blocks, which is taken in slabs
 * @spare: the next free block in the current slab
 * @slab_end: the end of that slab
 * @idle: a list of the caches that no thread is using
 */
struct block_store {
	struct history *history;
	struct hash_table table;

	pthread_mutex_t lock __aligned(CACHE_LINE);
	struct arena arena;
	struct block *spare;
	struct block *slab_end;
	struct block_cache *idle;
};

/**
 * struct block_cache - one thread's cache of the targets of indirect branches
 * @store: the store that the blocks belong to
 * @next: the next cache in &block_store.idle
 * @recent: for each hash of an address, the block of the latest such target
 */
struct block_cache {
	struct block_store *store;
	struct block_cache *next;
	struct block *recent[1 << RECENT_BITS];
};

/* The target of a missing link. It is in no version, so the check of the version catches it. */
extern const struct block no_block;
#define NO_BLOCK	((struct block *)&no_block)

void block_store_init(struct block_store *store, struct history *history);
/* All its caches must have been put back. */
void block_store_free(struct block_store *store);
/* Returns the block at @ip in @version of the code, and decodes it if that has not been done. */
struct block *block_find(struct block_store *store, u64 context, u64 ip, u32 version);

/* A cache keeps its contents from one user to the next. */
struct block_cache *block_cache_get(struct block_store *store);
void block_cache_put(struct block_cache *cache);

/* Returns the place in @cache for the block at @ip. It may hold any other block. */
static inline struct block **block_cache_slot(struct block_cache *cache, u64 ip)
{
	return &cache->recent[hash_u64(ip, RECENT_BITS)];
}

/* Pairs with link_set(): another thread may have built the block. */
static inline struct block *link_follow(struct block *const *link)
{
	return __atomic_load_n(link, __ATOMIC_ACQUIRE);
}

static inline void link_set(struct block **link, struct block *block)
{
	__atomic_store_n(link, block, __ATOMIC_RELEASE);
}

static inline u64 block_context(const struct history *history, u64 cr3, unsigned int bits, u64 ip)
{
	return history_space(history, cr3, ip) | bits / 8;
}

static inline u64 context_space(u64 context)
{
	return context & ~0xfULL;
}

static inline bool block_in_versions(const struct block *block, u32 oldest, u32 newest)
{
	return likely(block->first <= oldest) && likely(block->last >= newest);
}

/* Whether FLOW_CALLS has no event for going from @block to @block->to[@taken]. */
static inline bool block_is_omitted(const struct block *block, bool taken)
{
	return block->omitted >> taken & 1;
}

/* Whether the code of @block is unknown because the journal has lost changes to it. */
static inline bool block_is_lost(const struct block *block)
{
	return block->class == OP_UNKNOWN && block->kind == FLOW_GAP;
}

static inline u64 block_start(const struct block *block)
{
	return block->to[0] - block->length;
}

/* The address of the last instruction. */
static inline u64 block_branch(const struct block *block)
{
	return block->to[0] - block->size;
}

/* Whether an instruction of @block starts at @ip. */
static inline bool block_has(const struct block *block, u64 ip)
{
	u64 offset = ip - block_start(block);

	return offset < BLOCK_SPAN && (block->starts >> offset & 1);
}

/* Whether @block ends with VMLAUNCH or VMRESUME. The other far jumps are longer, or indirect. */
static inline bool block_enters_vm(const struct block *block)
{
	return block->kind == FLOW_FAR_JUMP && block->size == 3 && !(block->flags & FLOW_INDIRECT);
}

/* Fill in @event->run for instructions that ran from the start of @block. */
static inline void block_describe(const struct block *block, struct flow_event *event)
{
	event->run.start = block_start(block);
	event->run.cr3 = context_space(block->context);
	event->run.version = block->first;
}

#endif
