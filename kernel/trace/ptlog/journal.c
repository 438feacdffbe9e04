// SPDX-License-Identifier: GPL-2.0
/*
 * The journal of changes to code. A dump holds the kernel's text as it was
 * last, but the trace ran through the earlier versions.
 */
#include <linux/hardirq.h>
#include <linux/kallsyms.h>
#include <linux/sizes.h>
#include <linux/spinlock.h>
#include <linux/string.h>

#include <asm/sections.h>

#include "internal.h"

/* Code is copied with interrupts off, so a long stretch goes in pieces. */
#define MAX_PIECE	SZ_2K

bool ptlog_journaling __read_mostly;

/* The rings stop when full, so it is the oldest entries that they need. */
bool ptlog_keeps_oldest __read_mostly;

/*
 * Guards both stores and the sequence. A bare lock: code is patched before
 * lockdep works, and under the locks of the tracers.
 */
static arch_spinlock_t journal_lock = __ARCH_SPIN_LOCK_UNLOCKED;
static u32 sequence;
static bool booting;
static struct ptlog_store spare_store;

#define boot_store	(&ptlog_root->journal[PTLOG_STORE_BOOT])
#define code_store	(&ptlog_root->journal[PTLOG_STORE_CODE])

static unsigned long lock_journal(void)
{
	unsigned long flags;

	local_irq_save(flags);
	arch_spin_lock(&journal_lock);
	return flags;
}

static void unlock_journal(unsigned long flags)
{
	arch_spin_unlock(&journal_lock);
	local_irq_restore(flags);
}

/**
 * struct writer - an entry in the making
 * @store: the store that has it
 * @flags: the interrupt state to go back to
 */
struct writer {
	struct ptlog_store *store;
	unsigned long flags;
};

/* Returns an entry about the code at @addr, with the lock held; or NULL, without. */
static void *begin(struct writer *writer, enum ptlog_entry_type type, size_t size,
		   unsigned long addr)
{
	void *entry = NULL;

	if (!ptlog_journaling)
		return NULL;
	/* A debugger sets its breakpoints while it has the lock's owner stopped. */
	if (in_nmi() && arch_spin_is_locked(&journal_lock)) {
		ptlog_store_lose(code_store, ptlog_arch_clock());
		return NULL;
	}

	writer->flags = lock_journal();
	if (booting && addr >= (unsigned long)_text && addr < (unsigned long)_end) {
		writer->store = boot_store;
		entry = ptlog_store_reserve(boot_store, type, size, false);
	}
	if (!entry) {
		writer->store = code_store;
		entry = ptlog_store_reserve(code_store, type, size,
					    !ptlog_keeps_oldest && !ptlog_is_kept());
	}
	if (!entry) {
		ptlog_store_lose(code_store, ptlog_arch_clock());
		unlock_journal(writer->flags);
	}
	return entry;
}

static void end(struct writer *writer, struct ptlog_entry *entry)
{
	ptlog_store_commit(writer->store, entry);
	unlock_journal(writer->flags);
}

/* Its bytes start with the code that is at @addr now. */
static struct ptlog_entry_text *begin_text(struct writer *writer, enum ptlog_entry_type type,
					   const void *addr, size_t len)
{
	size_t bytes = type == PTLOG_ENTRY_TEXT_PATCH ? 2 * len : len;
	struct ptlog_entry_text *text;

	text = begin(writer, type, offsetof(struct ptlog_entry_text, bytes) + bytes,
		     (unsigned long)addr);
	if (!text)
		return NULL;

	text->address = (unsigned long)addr;
	text->sequence = sequence++;
	text->duration = 0;
	text->site = 0;
	text->length = len;
	memcpy(text->bytes, addr, len);
	return text;
}

/*
 * The journal does the write itself, with one known instruction, so that a
 * decoder can tell exactly which instructions ran before it. With memcpy(),
 * which is among the code that gets patched, it could not.
 */
static void end_patch(struct writer *writer, struct ptlog_entry_text *text, void *alias)
{
	text->site = (unsigned long)ptlog_arch_write_text - (unsigned long)_text;
	text->duration = PTLOG_UNFINISHED;
	ptlog_store_commit(writer->store, &text->header);

	ptlog_arch_write_text(alias, text->bytes + text->length, text->length);

	text->duration = min_t(u64, ptlog_arch_clock() - text->header.tsc, PTLOG_UNFINISHED - 1);
	ptlog_kept_flush(&text->duration, sizeof(text->duration));
	unlock_journal(writer->flags);
}

/**
 * ptlog_text_write() - patch code, and log the change
 * @addr: the code
 * @alias: where it can be written
 * @src: the new bytes
 * @len: at most two pages
 *
 * Return: false if nothing was logged. The write is then left to the caller.
 */
bool ptlog_text_write(void *addr, void *alias, const void *src, size_t len)
{
	struct ptlog_entry_text *text;
	struct writer writer;

	text = begin_text(&writer, PTLOG_ENTRY_TEXT_PATCH, addr, len);
	if (!text)
		return false;
	memcpy(text->bytes + len, src, len);
	end_patch(&writer, text, alias);
	return true;
}

/* As ptlog_text_write(), with @len times the same @byte. */
bool ptlog_text_fill(void *addr, void *alias, int byte, size_t len)
{
	struct ptlog_entry_text *text;
	struct writer writer;

	text = begin_text(&writer, PTLOG_ENTRY_TEXT_PATCH, addr, len);
	if (!text)
		return false;
	memset(text->bytes + len, byte, len);
	end_patch(&writer, text, alias);
	return true;
}

static void copy_text(enum ptlog_entry_type type, const void *addr, size_t len)
{
	struct ptlog_entry_text *text;
	struct writer writer;
	size_t done;

	for (done = 0; done < len; done += MAX_PIECE) {
		text = begin_text(&writer, type, addr + done, min_t(size_t, len - done, MAX_PIECE));
		if (!text)
			break;
		end(&writer, &text->header);
	}
}

/* New code was written in place, and has not run yet. */
void ptlog_text_load(const void *addr, size_t len)
{
	copy_text(PTLOG_ENTRY_TEXT_LOAD, addr, len);
}

/* Code that will not run again is about to be freed. */
void ptlog_text_free(const void *addr, size_t len)
{
	copy_text(PTLOG_ENTRY_TEXT_FREE, addr, len);
}

void ptlog_journal_symbol(enum ptlog_entry_type type, const char *name, const char *owner,
			  unsigned long addr, size_t len)
{
	size_t name_size = strnlen(name, KSYM_NAME_LEN) + 1, owner_size = strlen(owner) + 1;
	struct ptlog_entry_symbol *symbol;
	struct writer writer;

	symbol = begin(&writer, type,
		       offsetof(struct ptlog_entry_symbol, name) + name_size + owner_size, addr);
	if (!symbol)
		return;
	symbol->address = addr;
	symbol->length = len;
	strscpy(symbol->name, name, name_size);
	strscpy(symbol->name + name_size, owner, owner_size);
	end(&writer, &symbol->header);
}

/* A name for generated code comes or goes. */
void ptlog_symbol(const char *name, const char *owner, unsigned long addr, size_t len, bool gone)
{
	ptlog_journal_symbol(gone ? PTLOG_ENTRY_SYMBOL_REMOVE : PTLOG_ENTRY_SYMBOL_ADD, name,
			     owner, addr, len);
}

/* Out-of-line code of ftrace or kprobes comes or goes, along with its name. */
void ptlog_trampoline(const char *name, unsigned long addr, size_t len, bool gone)
{
	ptlog_symbol(name, str_has_prefix(name, "ftrace") ? "ftrace" : "kprobes", addr, len, gone);
	copy_text(gone ? PTLOG_ENTRY_TEXT_FREE : PTLOG_ENTRY_TEXT_LOAD, (void *)addr, len);
}

void ptlog_journal_module(enum ptlog_entry_type type, const struct ptlog_module *module)
{
	struct ptlog_entry_module *entry;
	struct writer writer;

	entry = begin(&writer, type, sizeof(*entry), module->text);
	if (!entry)
		return;
	entry->module = *module;
	end(&writer, &entry->header);
}

static bool release_store(struct ptlog_store *store)
{
	unsigned long flags = lock_journal();
	struct ptlog_store old = *store;

	*store = (struct ptlog_store) { };
	ptlog_status->flags &= ~PTLOG_STATUS_FROM_BOOT;
	unlock_journal(flags);

	ptlog_free(old.data_phys, old.size);
	return old.data_phys;
}

/*
 * No ring reaches back to the boot any more. In kept memory the store stays:
 * the next boot has no other way to get from vmlinux to the code that ran.
 */
bool ptlog_journal_drop_boot(void)
{
	return !ptlog_is_kept() && release_store(boot_store);
}

void ptlog_journal_end_boot(void)
{
	WRITE_ONCE(booting, false);
}

/* While there is one CPU. Each call moves the stores to the best memory there is. */
int __init ptlog_journal_start_boot(u64 boot_size, u64 code_size, bool once)
{
	if (ptlog_store_grow(boot_store, boot_size, NUMA_NO_NODE))
		return -ENOMEM;
	/* In kept memory nothing is evicted, so the store has to last. */
	code_size = max(code_size, ptlog_kept_size() / 8);
	if (code_size && ptlog_store_grow(code_store, code_size, NUMA_NO_NODE))
		return -ENOMEM;

	ptlog_status->flags |= PTLOG_STATUS_FROM_BOOT;
	ptlog_keeps_oldest = once;
	booting = true;
	ptlog_journaling = true;
	return 0;
}

/* One in kept memory is never replaced, since the next boot needs all of its entries. */
static bool needs_new_code_store(u64 size)
{
	return !code_store->data_phys || (code_store->size < size && !ptlog_is_kept());
}

/* Sets memory aside, so that ptlog_journal_start(), which has to follow, cannot fail. */
int ptlog_journal_reserve(u64 code_size)
{
	if (!needs_new_code_store(code_size))
		return 0;
	return ptlog_store_grow(&spare_store, code_size, NUMA_NO_NODE);
}

/* For rings that start empty, after boot. What the code store knows is still of use. */
int ptlog_journal_start(u64 code_size, bool once)
{
	unsigned long flags;

	ptlog_journal_drop_boot();
	if (needs_new_code_store(code_size)) {
		release_store(code_store);
		if (ptlog_store_provide(code_store, &spare_store, code_size, NUMA_NO_NODE))
			return -ENOMEM;
		ptlog_store_free(&spare_store);
	}

	flags = lock_journal();
	if ((once || ptlog_keeps_oldest) && !ptlog_is_kept())
		ptlog_store_empty(code_store);
	ptlog_keeps_oldest = once;
	ptlog_journaling = true;
	unlock_journal(flags);
	return 0;
}

void ptlog_journal_stop(void)
{
	if (ptlog_is_kept())
		return;
	WRITE_ONCE(ptlog_journaling, false);
	release_store(boot_store);
	release_store(code_store);
}
