/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the parts of the journal share.
 *
 *	journal.c   the stores and their lock; single changes
 *	sites.c     many patches in one entry
 *	names.c     the names of the generated code that exists
 *	archive.c   what becomes of an entry that leaves the code store
 *	traces.c    the times of which there still is trace
 *	losses.c    the pages whose history is not whole
 *
 * Unless it says otherwise, a function here needs the journal's lock.
 */
#ifndef _PTLOG_JOURNAL_H
#define _PTLOG_JOURNAL_H

#include <linux/processor.h>
#include <linux/sizes.h>

#include <asm/sections.h>

#include "internal.h"

#define ptlog_boot_store	(&ptlog_root->journal[PTLOG_STORE_BOOT])
#define ptlog_code_store	(&ptlog_root->journal[PTLOG_STORE_CODE])
#define ptlog_archive_store	(&ptlog_root->journal[PTLOG_STORE_ARCHIVE])
#define ptlog_name_store	(&ptlog_root->journal[PTLOG_STORE_NAMES])
#define ptlog_loss_store	(&ptlog_root->journal[PTLOG_STORE_LOSSES])

/* As much as text_poke() writes at once. */
#define PTLOG_MAX_PATCH		(2 * PAGE_SIZE)

#define PTLOG_NAMES_SIZE	SZ_256K
#define PTLOG_NR_LOSSES		2048
#define PTLOG_LOSSES_SIZE	(PTLOG_NR_LOSSES * sizeof(struct ptlog_entry_loss))

static inline bool ptlog_in_vmlinux(u64 addr)
{
	return addr >= (unsigned long)_text && addr < (unsigned long)_end;
}

static inline size_t ptlog_sites_size(size_t nr_words, size_t length)
{
	return struct_size_t(struct ptlog_entry_sites, words, nr_words) + 2 * length;
}

/* The old bytes, which the new ones follow. */
static inline u8 *ptlog_sites_bytes(struct ptlog_entry_sites *sites)
{
	return (u8 *)&sites->words[sites->nr_words];
}

/* store.c */
struct ptlog_entry *ptlog_store_oldest(struct ptlog_store *store);
void ptlog_store_drop_oldest(struct ptlog_store *store);
bool ptlog_store_append(struct ptlog_store *store, const struct ptlog_entry *entry);

/* journal.c */
unsigned long ptlog_journal_lock(void);
void ptlog_journal_unlock(unsigned long flags);
void *ptlog_journal_begin(enum ptlog_entry_type type, size_t size, unsigned long addr);
void ptlog_journal_commit(struct ptlog_entry *entry);
u32 ptlog_journal_sequence(void);
/* Neither of these needs the lock. */
bool ptlog_journal_takes_copy(u64 size);
void ptlog_journal_copy(const void *addr, size_t len);

/* sites.c. The last two take the lock, and may sleep. */
bool ptlog_sites_absorb(unsigned long addr, const void *new, size_t len);
bool ptlog_batch_is_open(const struct ptlog_entry *entry);
void ptlog_batch_forget(void);
void ptlog_sites_begin_module(const struct ptlog_module *row);
void ptlog_sites_end_module(const struct ptlog_module *row);

/* names.c */
struct ptlog_entry_symbol *ptlog_name_begin(size_t size);
struct ptlog_entry_symbol *ptlog_name_find(u64 addr);
void ptlog_name_remove(struct ptlog_entry_symbol *name);
void ptlog_names_reset(void);

/* archive.c */
void ptlog_archive_take(struct ptlog_entry *entry);
void ptlog_archive_reset(void);

/* traces.c */
bool ptlog_trace_before(u64 tsc);
bool ptlog_wanted_trace_before(u64 tsc);
bool ptlog_trace_between(u64 from, u64 to);
bool ptlog_trace_ends_between(u64 from, u64 to);
bool ptlog_failure_between(u64 from, u64 to);

/* losses.c */
void ptlog_losses_init(void);
void ptlog_lose_code(u64 addr, u64 len, u64 until_tsc, u64 forward_tsc);
void ptlog_lose_sites(const struct ptlog_entry_sites *sites, u64 forward_tsc);

/* modules.c: the row of the module whose code has @addr, or NULL. It needs no lock. */
#ifdef CONFIG_MODULES
const struct ptlog_module *ptlog_module_at(u64 addr);
#else
static inline const struct ptlog_module *ptlog_module_at(u64 addr)
{
	return NULL;
}
#endif

static inline bool ptlog_module_has(const struct ptlog_module *row, u64 addr)
{
	return addr - row->text < row->text_size || addr - row->init_text < row->init_text_size;
}

#endif /* _PTLOG_JOURNAL_H */
