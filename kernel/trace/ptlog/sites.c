// SPDX-License-Identifier: GPL-2.0
/*
 * Many patches in one entry, at two bytes a site where single entries would
 * take up to 144. ftrace patches every function, and a module is patched
 * thousands of times as it loads.
 */
#include <linux/list.h>
#include <linux/ptlog_journal.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "journal.h"

/* Fewer sites get an entry for each write, which a decoder can place more exactly. */
#define MIN_BATCH	8
#define MAX_BATCH	256
#define MAX_WORDS	(MAX_BATCH * PTLOG_RUN_WORDS)
#define MAX_BYTES	(MAX_BATCH * 8)

/**
 * struct draft - a &struct ptlog_entry_sites that is being built
 * @first: the address of the first site
 * @last: the address of the latest site
 * @last_len: the length of the latest site in bytes
 * @nr_words: how many @words are used
 * @length: how many bytes of @old, and of @new, are used
 * @words: the sites, encoded as in &ptlog_entry_sites.words
 * @old: the old bytes of each run
 * @new: the new bytes of each run
 */
struct draft {
	unsigned long first;
	unsigned long last;
	size_t last_len;
	size_t nr_words;
	size_t length;
	u16 words[MAX_WORDS];
	u8 old[MAX_BYTES];
	u8 new[MAX_BYTES];
};

/**
 * struct loading - a module that is being patched, and cannot run yet
 * @node: its link in the list of loadings, which the journal's lock guards
 * @row: the module's row in the directory
 * @draft: patches that are not in the journal yet
 */
struct loading {
	struct list_head node;
	const struct ptlog_module *row;
	struct draft draft;
};

static LIST_HEAD(loadings);

/* Under text_mutex. */
static struct draft batch;
static bool batch_overflowed;

/* The entry of the live patch that is going on, and who makes it. */
static struct ptlog_entry_sites *open_batch;
static struct task_struct *batch_owner;

static bool continues_run(const struct draft *draft, unsigned long addr, size_t len)
{
	const u8 *old = draft->old + draft->length, *new = draft->new + draft->length;

	return draft->nr_words && len == draft->last_len && addr - draft->last - 1 < U16_MAX &&
	       !memcmp(old, old - len, len) && !memcmp(new, new - len, len);
}

/* The old bytes are those at @addr now. Returns false if the draft is full. */
static bool add_site(struct draft *draft, unsigned long addr, const void *new, size_t len)
{
	u16 *word = draft->words + draft->nr_words;

	if (draft->nr_words + PTLOG_RUN_WORDS > MAX_WORDS || draft->length + len > MAX_BYTES)
		return false;
	if (!draft->nr_words)
		draft->first = addr;
	ptlog_flip_target(memcpy(draft->old + draft->length, (void *)addr, len), len, addr);
	ptlog_flip_target(memcpy(draft->new + draft->length, new, len), len, addr);

	if (continues_run(draft, addr, len)) {
		word[0] = addr - draft->last;
		draft->nr_words++;
	} else {
		word[0] = 0;
		word[1] = lower_16_bits(addr - draft->first);
		word[2] = upper_16_bits(addr - draft->first);
		word[3] = len;
		draft->nr_words += PTLOG_RUN_WORDS;
		draft->length += len;
	}
	draft->last = addr;
	draft->last_len = len;
	return true;
}

static void clear(struct draft *draft)
{
	draft->nr_words = 0;
	draft->length = 0;
}

/* Returns the entry, or NULL if there is no room. */
static struct ptlog_entry_sites *commit(const struct draft *draft, u32 flags)
{
	struct ptlog_entry_sites *sites;

	sites = ptlog_journal_begin(PTLOG_ENTRY_TEXT_SITES,
				    ptlog_sites_size(draft->nr_words, draft->length), draft->first);
	if (!sites)
		return NULL;

	sites->address = draft->first;
	sites->trapped_tsc = 0;
	sites->end_tsc = flags & PTLOG_SITES_F_LIVE ? 0 : sites->header.tsc;
	sites->sequence = ptlog_journal_sequence();
	sites->last_sequence = sites->sequence;
	sites->flags = flags;
	sites->nr_words = draft->nr_words;
	sites->length = draft->length;
	memcpy(sites->words, draft->words, flex_array_size(sites, words, draft->nr_words));
	memcpy(ptlog_sites_bytes(sites), draft->old, draft->length);
	memcpy(ptlog_sites_bytes(sites) + draft->length, draft->new, draft->length);
	ptlog_journal_commit(&sites->header);
	return sites;
}

static void flush(struct loading *loading)
{
	const struct ptlog_module *row = loading->row;
	u64 now = ptlog_clock();

	if (loading->draft.nr_words && !commit(&loading->draft, PTLOG_SITES_F_MODULE)) {
		ptlog_lose_code(row->text, row->text_size, now, now);
		ptlog_lose_code(row->init_text, row->init_text_size, now, now);
	}
	clear(&loading->draft);
}

static struct loading *loading_at(unsigned long addr)
{
	struct loading *loading;

	list_for_each_entry(loading, &loadings, node)
		if (ptlog_module_has(loading->row, addr))
			return loading;
	return NULL;
}

/* Whether a write that is about to be made needs no entry of its own. @new can be NULL. */
bool ptlog_sites_absorb(unsigned long addr, const void *new, size_t len)
{
	struct loading *loading;

	if (open_batch && batch_owner == current && in_task())
		return true;

	loading = loading_at(addr);
	if (!loading)
		return false;
	/* A dump has the result, and no trace can need the steps to it. */
	if (!ptlog_is_kept())
		return true;
	if (new && add_site(&loading->draft, addr, new, len))
		return true;
	flush(loading);
	return new && add_site(&loading->draft, addr, new, len);
}

/* Without memory, each patch to the module gets an entry. */
void ptlog_sites_begin_module(const struct ptlog_module *row)
{
	struct loading *loading;
	unsigned long flags;

	loading = ptlog_journaling ? kzalloc(sizeof(*loading), GFP_KERNEL) : NULL;
	if (!loading)
		return;
	loading->row = row;

	flags = ptlog_journal_lock();
	list_add(&loading->node, &loadings);
	ptlog_journal_unlock(flags);
}

void ptlog_sites_end_module(const struct ptlog_module *row)
{
	unsigned long flags = ptlog_journal_lock();
	struct loading *loading, *found = NULL;

	list_for_each_entry(loading, &loadings, node)
		if (loading->row == row)
			found = loading;
	if (found) {
		flush(found);
		list_del(&found->node);
	}
	ptlog_journal_unlock(flags);
	kfree(found);
}

/* Returns false if the writes are to be logged one by one. */
bool ptlog_batch_begin(unsigned int nr_sites)
{
	clear(&batch);
	batch_overflowed = false;
	return ptlog_journaling && nr_sites >= MIN_BATCH;
}

void ptlog_batch_add(const void *addr, const void *new, size_t len)
{
	batch_overflowed |= !add_site(&batch, (unsigned long)addr, new, len);
}

/* If this makes no entry, the writes are logged one by one after all. */
void ptlog_batch_commit(void)
{
	unsigned long flags = ptlog_journal_lock();
	struct loading *loading;

	if (!batch_overflowed && !loading_at(batch.first)) {
		/* The batch may reach into a module whose earlier patches are still drafts. */
		list_for_each_entry(loading, &loadings, node)
			flush(loading);
		open_batch = commit(&batch, PTLOG_SITES_F_LIVE);
		batch_owner = current;
	}
	ptlog_journal_unlock(flags);
}

static void stamp_batch(bool ends)
{
	unsigned long flags;

	if (!READ_ONCE(open_batch))
		return;

	flags = ptlog_journal_lock();
	if (open_batch) {
		*(ends ? &open_batch->end_tsc : &open_batch->trapped_tsc) = ptlog_clock();
		ptlog_kept_flush(open_batch, sizeof(*open_batch));
	}
	if (ends)
		ptlog_batch_forget();
	ptlog_journal_unlock(flags);
}

void ptlog_batch_trapped(void)
{
	stamp_batch(false);
}

void ptlog_batch_end(void)
{
	stamp_batch(true);
}

/* Such an entry is still being written to, and must stay where it is. */
bool ptlog_batch_is_open(const struct ptlog_entry *entry)
{
	return open_batch && entry == &open_batch->header;
}

/* Its store is about to go. Any writes that remain are logged one by one. */
void ptlog_batch_forget(void)
{
	WRITE_ONCE(open_batch, NULL);
}
