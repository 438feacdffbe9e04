// SPDX-License-Identifier: GPL-2.0
/*
 * The journal of changes to code. A dump holds the kernel's text as it was
 * last, but the trace ran through the earlier versions.
 */
#include <linux/hardirq.h>
#include <linux/kallsyms.h>
#include <linux/spinlock.h>
#include <linux/string.h>

#include "journal.h"

/* Code is copied with interrupts off, so a long stretch goes in pieces. */
#define MAX_PIECE	SZ_2K

bool ptlog_journaling __read_mostly;

/* The rings stop when full, so it is the oldest entries that they need. */
bool ptlog_keeps_oldest __read_mostly;

/*
 * Guards the stores and all that goes with them.
 * A bare lock: code is patched before lockdep works, and under the locks
 * of the tracers.
 */
static arch_spinlock_t journal_lock = __ARCH_SPIN_LOCK_UNLOCKED;
static u32 sequence;
static bool booting;
static u64 boot_end_tsc;
/* The store of the entry that is being written. */
static struct ptlog_store *target;

/* Under ptlog_lock(): memory that is set aside for arming. */
static struct ptlog_store spare_stores[PTLOG_NR_STORES];

unsigned long ptlog_journal_lock(void)
{
	unsigned long flags;

	local_irq_save(flags);
	arch_spin_lock(&journal_lock);
	return flags;
}

void ptlog_journal_unlock(unsigned long flags)
{
	arch_spin_unlock(&journal_lock);
	local_irq_restore(flags);
}

/* Returns false, without the lock, if nothing is to be logged. */
static bool enter(unsigned long *flags)
{
	if (!ptlog_journaling)
		return false;
	/* A debugger sets its breakpoints while it has the lock's owner stopped. */
	if (in_nmi() && arch_spin_is_locked(&journal_lock)) {
		ptlog_store_lose(ptlog_code_store, ptlog_clock());
		return false;
	}
	*flags = ptlog_journal_lock();
	return true;
}

static bool retire_oldest(void)
{
	struct ptlog_entry *oldest;

	if (ptlog_keeps_oldest)
		return false;
	oldest = ptlog_store_oldest(ptlog_code_store);
	if (!oldest || ptlog_batch_is_open(oldest))
		return false;
	ptlog_archive_take(oldest);
	ptlog_store_drop_oldest(ptlog_code_store);
	return true;
}

static void *begin_in(struct ptlog_store *store, enum ptlog_entry_type type, size_t size)
{
	target = store;
	return ptlog_store_reserve(store, type, size, false);
}

/* Returns an entry about the code at @addr, or NULL. The caller notes the loss of one. */
void *ptlog_journal_begin(enum ptlog_entry_type type, size_t size, unsigned long addr)
{
	void *entry = NULL;

	if (booting && ptlog_in_vmlinux(addr))
		entry = begin_in(ptlog_boot_store, type, size);
	while (!entry) {
		entry = begin_in(ptlog_code_store, type, size);
		if (!entry && !retire_oldest())
			break;
	}
	return entry;
}

void ptlog_journal_commit(struct ptlog_entry *entry)
{
	ptlog_store_commit(target, entry);
}

u32 ptlog_journal_sequence(void)
{
	return sequence++;
}

static size_t text_size(size_t bytes)
{
	return offsetof(struct ptlog_entry_text, bytes) + bytes;
}

/* Fills in @text with the code that is at @addr now. If @text is NULL, records a loss. */
static bool fill_text(struct ptlog_entry_text *text, const void *addr, size_t len)
{
	if (!text) {
		u64 now = ptlog_clock();

		ptlog_lose_code((unsigned long)addr, len, now, now);
		return false;
	}
	text->address = (unsigned long)addr;
	text->sequence = ptlog_journal_sequence();
	text->duration = 0;
	text->site = 0;
	text->length = len;
	memcpy(text->bytes, addr, len);
	return true;
}

/* Returns an entry that lacks only the new bytes, with the lock held; or NULL, without. */
static struct ptlog_entry_text *begin_patch(const void *addr, const void *new, size_t len,
					    unsigned long *flags)
{
	struct ptlog_entry_text *text;

	if (!enter(flags))
		return NULL;
	if (!ptlog_sites_absorb((unsigned long)addr, new, len)) {
		text = ptlog_journal_begin(PTLOG_ENTRY_TEXT_PATCH, text_size(2 * len),
					   (unsigned long)addr);
		if (fill_text(text, addr, len))
			return text;
	}
	ptlog_journal_unlock(*flags);
	return NULL;
}

/*
 * The journal does the write itself, with one known instruction, so that a
 * decoder can tell exactly which instructions ran before it. With memcpy(),
 * which is among the code that gets patched, it could not.
 */
static void end_patch(struct ptlog_entry_text *text, void *alias, unsigned long flags)
{
	text->site = (unsigned long)ptlog_arch_write_text - (unsigned long)_text;
	text->duration = PTLOG_UNFINISHED;
	ptlog_journal_commit(&text->header);

	ptlog_arch_write_text(alias, text->bytes + text->length, text->length);

	text->duration = min_t(u64, ptlog_clock() - text->header.tsc, PTLOG_UNFINISHED - 1);
	ptlog_kept_flush(&text->duration, sizeof(text->duration));
	ptlog_journal_unlock(flags);
}

/**
 * ptlog_text_write() - patch code, and log the change
 * @addr: the code
 * @alias: where it can be written
 * @src: the new bytes
 * @len: at most two pages
 *
 * Return: false if the write got no entry of its own, and is left to the caller.
 */
bool ptlog_text_write(void *addr, void *alias, const void *src, size_t len)
{
	struct ptlog_entry_text *text;
	unsigned long flags;

	text = begin_patch(addr, src, len, &flags);
	if (!text)
		return false;
	memcpy(text->bytes + len, src, len);
	end_patch(text, alias, flags);
	return true;
}

/* As ptlog_text_write(), with @len times the same @byte. */
bool ptlog_text_fill(void *addr, void *alias, int byte, size_t len)
{
	struct ptlog_entry_text *text;
	unsigned long flags;

	text = begin_patch(addr, NULL, len, &flags);
	if (!text)
		return false;
	memset(text->bytes + len, byte, len);
	end_patch(text, alias, flags);
	return true;
}

/* Without a @store, the entries go where all others do. */
static void copy_text(struct ptlog_store *store, enum ptlog_entry_type type, const void *addr,
		      size_t len)
{
	const void *end = addr + len;
	unsigned long flags;

	for (; addr < end && enter(&flags); addr += len) {
		struct ptlog_entry_text *text;

		len = min_t(size_t, end - addr, MAX_PIECE);
		text = store ? begin_in(store, type, text_size(len)) :
			       ptlog_journal_begin(type, text_size(len), (unsigned long)addr);
		if (fill_text(text, addr, len))
			ptlog_journal_commit(&text->header);
		ptlog_journal_unlock(flags);
	}
}

/* New code was written in place, and has not run yet. */
void ptlog_text_load(const void *addr, size_t len)
{
	copy_text(NULL, PTLOG_ENTRY_TEXT_LOAD, addr, len);
}

/* Code that will not run again is about to be freed. */
void ptlog_text_free(const void *addr, size_t len)
{
	copy_text(NULL, PTLOG_ENTRY_TEXT_FREE, addr, len);
}

/* Whether there is room to spare for a copy of a module with @size bytes of code. */
bool ptlog_journal_takes_copy(u64 size)
{
	u64 eighth = ptlog_archive_store->size / 8;

	return ptlog_is_kept() && size <= eighth &&
	       ptlog_store_used(ptlog_archive_store) + size <= 2 * eighth;
}

/* Copies a module's code straight to the archive, so that it evicts no newer changes. */
void ptlog_journal_copy(const void *addr, size_t len)
{
	copy_text(ptlog_archive_store, PTLOG_ENTRY_TEXT_LOAD, addr, len);
}

static size_t names_size(const char *name, const char *owner)
{
	return strnlen(name, KSYM_NAME_LEN) + strlen(owner) + 2;
}

static void fill_names(char *to, const char *name, const char *owner)
{
	size_t name_size = strnlen(name, KSYM_NAME_LEN) + 1;

	strscpy(to, name, name_size);
	strscpy(to + name_size, owner, strlen(owner) + 1);
}

static size_t symbol_size(const char *name, const char *owner)
{
	return offsetof(struct ptlog_entry_symbol, name) + names_size(name, owner);
}

static void end_symbol(struct ptlog_entry_symbol *symbol, const char *name, const char *owner,
		       unsigned long addr, size_t len)
{
	if (!symbol)
		return;
	symbol->address = addr;
	symbol->length = len;
	fill_names(symbol->name, name, owner);
	ptlog_journal_commit(&symbol->header);
}

void ptlog_journal_symbol(enum ptlog_entry_type type, const char *name, const char *owner,
			  unsigned long addr, size_t len)
{
	unsigned long flags;

	if (!enter(&flags))
		return;
	end_symbol(ptlog_journal_begin(type, symbol_size(name, owner), addr), name, owner, addr,
		   len);
	ptlog_journal_unlock(flags);
}

/* Returns false if the store of names is full. remove_name() does if it lacks the name. */
static bool add_name(const char *name, const char *owner, unsigned long addr, size_t len)
{
	struct ptlog_entry_symbol *symbol = ptlog_name_begin(symbol_size(name, owner));

	target = ptlog_name_store;
	end_symbol(symbol, name, owner, addr, len);
	return symbol;
}

static bool remove_name(const char *name, const char *owner, unsigned long addr, size_t len)
{
	struct ptlog_entry_symbol *symbol = ptlog_name_find(addr);
	size_t size = offsetof(struct ptlog_entry_gone, name) + names_size(name, owner);
	struct ptlog_entry_gone *gone;

	if (!symbol)
		return false;
	gone = ptlog_journal_begin(PTLOG_ENTRY_SYMBOL_GONE, size, addr);
	if (gone) {
		gone->since_tsc = symbol->header.tsc;
		gone->address = addr;
		gone->length = len;
		fill_names(gone->name, name, owner);
		ptlog_journal_commit(&gone->header);
	}
	ptlog_name_remove(symbol);
	return true;
}

/* A name for generated code comes or goes. */
void ptlog_symbol(const char *name, const char *owner, unsigned long addr, size_t len, bool gone)
{
	unsigned long flags;
	bool done;

	if (!enter(&flags))
		return;
	done = gone ? remove_name(name, owner, addr, len) : add_name(name, owner, addr, len);
	ptlog_journal_unlock(flags);

	if (!done)
		ptlog_journal_symbol(gone ? PTLOG_ENTRY_SYMBOL_REMOVE : PTLOG_ENTRY_SYMBOL_ADD,
				     name, owner, addr, len);
}

/* Out-of-line code of ftrace or kprobes comes or goes, along with its name. */
void ptlog_trampoline(const char *name, unsigned long addr, size_t len, bool gone)
{
	ptlog_symbol(name, str_has_prefix(name, "ftrace") ? "ftrace" : "kprobes", addr, len, gone);
	copy_text(NULL, gone ? PTLOG_ENTRY_TEXT_FREE : PTLOG_ENTRY_TEXT_LOAD, (void *)addr, len);
}

void ptlog_journal_module(enum ptlog_entry_type type, const struct ptlog_module *module)
{
	struct ptlog_entry_module *entry;
	unsigned long flags;

	if (!enter(&flags))
		return;
	entry = ptlog_journal_begin(type, sizeof(*entry), module->text);
	if (entry) {
		entry->module = *module;
		ptlog_journal_commit(&entry->header);
	}
	ptlog_journal_unlock(flags);
}

/* Frees a store, and records that no code is known before @lost_tsc, unless that is 0. */
static bool release_store(enum ptlog_store_index index, u64 lost_tsc)
{
	struct ptlog_store *store = &ptlog_root->journal[index];
	unsigned long flags = ptlog_journal_lock();
	struct ptlog_store old = *store;

	if (lost_tsc)
		ptlog_store_lose(store, lost_tsc);
	*store = (struct ptlog_store) { .lost = !!lost_tsc, .lost_tsc = lost_tsc };
	ptlog_status->flags &= ~PTLOG_STATUS_FROM_BOOT;
	if (index == PTLOG_STORE_CODE)
		ptlog_batch_forget();
	else if (index == PTLOG_STORE_ARCHIVE)
		ptlog_archive_reset();
	else if (index == PTLOG_STORE_NAMES)
		ptlog_names_reset();
	ptlog_journal_unlock(flags);

	ptlog_free(old.data_phys, old.size);
	return old.data_phys;
}

/* In kept memory the store stays: the next boot needs it to rebuild the code from vmlinux. */
static bool release_boot_store(void)
{
	if (ptlog_is_kept() || !ptlog_boot_store->data_phys)
		return false;
	return release_store(PTLOG_STORE_BOOT, boot_end_tsc);
}

/* No ring reaches back to the boot any more. Returns false if other trace may. */
bool ptlog_journal_drop_boot(void)
{
	unsigned long flags = ptlog_journal_lock();
	bool needed = ptlog_wanted_trace_before(boot_end_tsc);

	ptlog_journal_unlock(flags);
	return !needed && !ptlog_holds_failure() && release_boot_store();
}

void ptlog_journal_end_boot(void)
{
	unsigned long flags = ptlog_journal_lock();

	booting = false;
	boot_end_tsc = ptlog_clock();
	ptlog_journal_unlock(flags);
}

static u64 store_size(enum ptlog_store_index index, u64 code_size)
{
	if (index == PTLOG_STORE_NAMES)
		return PTLOG_NAMES_SIZE;
	return index == PTLOG_STORE_LOSSES ? PTLOG_LOSSES_SIZE : code_size;
}

/* What all stores but that of the boot take, at least. */
u64 ptlog_journal_size(u64 code_size)
{
	enum ptlog_store_index index;
	u64 size = 0;

	for (index = PTLOG_STORE_CODE; index < PTLOG_NR_STORES; index++)
		size += store_size(index, code_size);
	return size;
}

static int __init grow_later_stores(u64 code_size)
{
	enum ptlog_store_index index;

	for (index = PTLOG_STORE_CODE; index < PTLOG_NR_STORES; index++) {
		u64 size = store_size(index, code_size);

		/* In kept memory, it also has to hold all that is in force. */
		if (index == PTLOG_STORE_ARCHIVE)
			size = max(size, ptlog_kept_room() / 5);
		if (ptlog_store_grow(&ptlog_root->journal[index], size, NUMA_NO_NODE))
			return -ENOMEM;
	}
	ptlog_losses_init();
	return 0;
}

/* While there is one CPU. Each call moves the stores to the best memory there is. */
int __init ptlog_journal_start_boot(u64 boot_size, u64 code_size, bool once)
{
	if (ptlog_store_grow(ptlog_boot_store, boot_size, NUMA_NO_NODE) ||
	    (code_size && grow_later_stores(code_size)))
		return -ENOMEM;

	ptlog_status->flags |= PTLOG_STATUS_FROM_BOOT;
	ptlog_keeps_oldest = once;
	booting = true;
	ptlog_journaling = true;
	return 0;
}

/* A store in kept memory is never replaced, since the next boot needs its entries. */
static bool needs_new_store(enum ptlog_store_index index, u64 code_size)
{
	const struct ptlog_store *store = &ptlog_root->journal[index];

	return !store->data_phys ||
	       (store->size < store_size(index, code_size) && !ptlog_is_kept());
}

static void free_spares(void)
{
	enum ptlog_store_index index;

	for (index = PTLOG_STORE_CODE; index < PTLOG_NR_STORES; index++)
		ptlog_store_free(&spare_stores[index]);
}

/* Sets memory aside, so that ptlog_journal_start(), which has to follow, cannot fail. */
int ptlog_journal_reserve(u64 code_size)
{
	enum ptlog_store_index index;

	for (index = PTLOG_STORE_CODE; index < PTLOG_NR_STORES; index++) {
		if (needs_new_store(index, code_size) &&
		    ptlog_store_grow(&spare_stores[index], store_size(index, code_size),
				     NUMA_NO_NODE)) {
			free_spares();
			return -ENOMEM;
		}
	}
	return 0;
}

/* Prepares the stores for arming after boot. The entries that they have are kept. */
int ptlog_journal_start(u64 code_size, bool once)
{
	enum ptlog_store_index index;
	unsigned long flags;
	int err = 0;

	release_boot_store();
	for (index = PTLOG_STORE_CODE; index < PTLOG_NR_STORES; index++) {
		if (!needs_new_store(index, code_size))
			continue;
		release_store(index, ptlog_clock());
		err |= ptlog_store_install(&ptlog_root->journal[index], &spare_stores[index],
					   store_size(index, code_size), NUMA_NO_NODE);
	}
	free_spares();

	flags = ptlog_journal_lock();
	if ((once || ptlog_keeps_oldest) && !ptlog_is_kept()) {
		ptlog_batch_forget();
		ptlog_store_empty(ptlog_code_store);
		ptlog_store_lose(ptlog_code_store, ptlog_clock());
	}
	ptlog_losses_init();
	ptlog_keeps_oldest = once;
	ptlog_journaling = true;
	ptlog_journal_unlock(flags);
	return err;
}

void ptlog_journal_stop(void)
{
	enum ptlog_store_index index;

	if (ptlog_is_kept())
		return;
	WRITE_ONCE(ptlog_journaling, false);
	for (index = 0; index < PTLOG_NR_STORES; index++)
		release_store(index, 0);
}
