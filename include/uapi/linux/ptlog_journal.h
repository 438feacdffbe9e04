/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The journal's part of the in-memory format of the ptlog flight recorder:
 * stores, their entries, and modules. The rules at the top of ptlog.h apply.
 */
#ifndef _UAPI_LINUX_PTLOG_JOURNAL_H
#define _UAPI_LINUX_PTLOG_JOURNAL_H

#include <linux/types.h>

#define PTLOG_BUILD_ID_SIZE	20
#define PTLOG_MODULE_NAME_SIZE	56

/**
 * struct ptlog_store - a bounded log of entries
 * @data_phys: the memory that holds the entries; 0 if it was never allocated, or was
 *	released
 * @size: bytes at @data_phys; a multiple of 8
 * @tail: the position of the oldest entry. Positions count bytes and only grow. An entry is
 *	at its position modulo @size, and never wraps.
 * @head: the position after the newest entry. It passes an entry only when that is
 *	complete.
 * @lost: number of entries that were evicted or did not fit, and of which no
 *	other store tells. A boot store that was released counts as one.
 * @lost_tsc: the time of the newest of those. In a store of the journal, it
 *	means that no code is known before this time.
 *
 * On a running kernel read @head, the bytes, then @tail.
 */
struct ptlog_store {
	__u64 data_phys;
	__u64 size;
	__u64 tail;
	__u64 head;
	__u64 lost;
	__u64 lost_tsc;
};

/*
 * The rows of PTLOG_REC_JOURNAL; each CPU has a store too. Entries move to later
 * rows, so read them in order. In the archive and among the names, entries also
 * move from the tail to the head, so read those again if the tail has moved. An
 * entry that is on the move can be found twice.
 */
enum ptlog_store_index {
	PTLOG_STORE_BOOT	= 0,	/* what vmlinux does to itself once */
	PTLOG_STORE_CODE	= 1,	/* the newest of all other changes to code */
	PTLOG_STORE_ARCHIVE	= 2,	/* older ones that are still of use, in no order */
	PTLOG_STORE_NAMES	= 3,	/* SYMBOL_ADD for the generated code that exists */
	PTLOG_STORE_LOSSES	= 4,	/* LOSS, in no order */
};

/**
 * struct ptlog_module - a module; a row with an empty name is free
 * @name: the module's name
 * @build_id: its GNU build id, or zeros
 * @nr_symbols: the number of symbols at @symtab
 * @load_tsc: when it was loaded, which tells apart two modules that had the same address
 * @text: the address of its code
 * @text_size: bytes at @text
 * @init_text: the address of its init code
 * @init_text_size: bytes at @init_text; 0 once that code is freed
 * @symtab: the address of an Elf64_Sym[@nr_symbols], whose values are final addresses
 * @strtab: the address of the string table that holds the symbols' names
 * @btf: the address of a copy of the module's BTF, which builds on that of vmlinux; or 0
 * @btf_size: bytes at @btf
 */
struct ptlog_module {
	char name[PTLOG_MODULE_NAME_SIZE];
	__u8 build_id[PTLOG_BUILD_ID_SIZE];
	__u32 nr_symbols;
	__u64 load_tsc;
	__u64 text;
	__u64 text_size;
	__u64 init_text;
	__u64 init_text_size;
	__u64 symtab;
	__u64 strtab;
	__u64 btf;
	__u64 btf_size;
};

enum ptlog_entry_type {
	/* Fills the end of a store. It can be 8 bytes long, and so lack a tsc. */
	PTLOG_ENTRY_PAD			= 1,

	/* In the stores of the journal. */
	PTLOG_ENTRY_TEXT_PATCH		= 2,	/* ptlog_entry_text: old, then new bytes */
	PTLOG_ENTRY_TEXT_LOAD		= 3,	/* ptlog_entry_text: new bytes */
	PTLOG_ENTRY_TEXT_FREE		= 4,	/* ptlog_entry_text: old bytes */
	PTLOG_ENTRY_SYMBOL_ADD		= 5,	/* ptlog_entry_symbol: BPF, trampolines */
	PTLOG_ENTRY_SYMBOL_REMOVE	= 6,	/* ptlog_entry_symbol: those, and modules' */
	PTLOG_ENTRY_MODULE_LOAD		= 7,	/* ptlog_entry_module */
	PTLOG_ENTRY_MODULE_UNLOAD	= 8,	/* ptlog_entry_module */
	PTLOG_ENTRY_MODULE_SECTION	= 9,	/* ptlog_entry_symbol: a section of code */

	/* In a CPU's store; ptlog.h has their structures. */
	PTLOG_ENTRY_SWITCH		= 10,	/* ptlog_entry_switch */
	PTLOG_ENTRY_STOP		= 11,	/* ptlog_entry_owner */
	PTLOG_ENTRY_START		= 12,	/* ptlog_entry_owner */

	/* In the stores of the journal, from version 2 on. */
	PTLOG_ENTRY_TEXT_SITES		= 32,	/* ptlog_entry_sites */
	PTLOG_ENTRY_SYMBOL_GONE		= 33,	/* ptlog_entry_gone */
	PTLOG_ENTRY_LOSS		= 34,	/* ptlog_entry_loss */
};

/**
 * struct ptlog_entry - the header of each entry of a store
 * @size: bytes in the entry, with this header; a multiple of 8
 * @type: &enum ptlog_entry_type
 * @cpu: the CPU that wrote the entry
 * @tsc: the time, in TSC ticks, just before the event that the entry records
 */
struct ptlog_entry {
	__u32 size;
	__u16 type;
	__u16 cpu;
	__u64 tsc;
};

#define PTLOG_UNFINISHED	0xffffffffU

/**
 * struct ptlog_entry_text - one write to code
 * @header: PTLOG_ENTRY_TEXT_*
 * @address: the first byte of the code
 * @sequence: the number of this change. One counter serves all stores of the journal, and
 *	wraps at 2^32.
 * @duration: TSC ticks until the write was complete, or PTLOG_UNFINISHED
 * @site: for a patch, an offset from _text: the instruction that @header.cpu
 *	ran just before the write. Each pass of it makes exactly one entry, even
 *	if no byte changes, so a decoder can place the patch by counting. Else 0.
 * @length: bytes of code; a long stretch takes several entries
 * @bytes: @length bytes, twice for a patch. They start at the offset of this
 *	member, 38, not at the size of the structure.
 *
 * Each stage of a live patch of a few sites (INT3, tail, first byte) is an entry.
 * Another CPU may run the old bytes until the interrupt that follows the stage.
 *
 * TEXT_LOAD is for code that was not written by patching: trampolines and, in
 * kept memory only, the first few small modules, as relocated but not yet
 * patched. Others have to be rebuilt from their files and MODULE_SECTION entries.
 */
struct ptlog_entry_text {
	struct ptlog_entry header;
	__u64 address;
	__u32 sequence;
	__u32 duration;
	__u32 site;
	__u16 length;
	__u8 bytes[];
};

#define PTLOG_SITES_F_LIVE	0x1	/* by way of INT3, while the code could run */
#define PTLOG_SITES_F_MODULE	0x2	/* in one module, before it first ran */
#define PTLOG_SITES_F_FOLDED	0x4	/* several changes; what lay between them is unknown */

/**
 * struct ptlog_entry_sites - patches to many places, or many patches to the same ones
 * @header: PTLOG_ENTRY_TEXT_SITES. Until its time, the sites had the old bytes.
 * @address: the address of the first site
 * @trapped_tsc: with F_LIVE, when all CPUs saw an INT3 at each site; 0 until then
 * @end_tsc: when all CPUs saw the new bytes; 0 until then
 * @sequence: the number of this change, from the counter of &ptlog_entry_text.sequence
 * @last_sequence: with F_FOLDED, the number of the last change; else equal to @sequence
 * @flags: PTLOG_SITES_F_*
 * @nr_words: how many @words there are
 * @length: how many old bytes follow @words, and how many new ones follow those
 * @words: the sites. A 0 begins a run. The next two words are the offset of its
 *	first site from @address, as an __s32, and the fourth is the length of
 *	each of its sites. Any other word is the distance to its next site.
 *
 * The sites of a run have the same old and the same new bytes, which are stored
 * once. So that this holds for calls, see ptlog_flip_target().
 */
struct ptlog_entry_sites {
	struct ptlog_entry header;
	__u64 address;
	__u64 trapped_tsc;
	__u64 end_tsc;
	__u32 sequence;
	__u32 last_sequence;
	__u32 flags;
	__u16 nr_words;
	__u16 length;
	__u16 words[];
};

#define PTLOG_RUN_WORDS		4

/**
 * ptlog_flip_target() - convert a site's bytes to or from their stored form
 * @bytes: the bytes of the site, which are converted in place
 * @length: how many there are. Only a CALL or JMP of five bytes is changed.
 * @address: the site's address to store the bytes, or its negative to get them back
 */
static inline void ptlog_flip_target(__u8 *bytes, __u32 length, __u32 address)
{
	__u32 target;

	if (length != 5 || (bytes[0] != 0xe8 && bytes[0] != 0xe9))
		return;
	__builtin_memcpy(&target, bytes + 1, sizeof(target));
	target += address;
	__builtin_memcpy(bytes + 1, &target, sizeof(target));
}

/**
 * struct ptlog_site - a cursor over a &struct ptlog_entry_sites; start with all zeros
 * @address: the address of the current site
 * @length: how many bytes the site has
 * @offset: where its bytes start among the entry's old bytes, and among the new
 * @next: the index in &ptlog_entry_sites.words of the next word to read
 */
struct ptlog_site {
	__u64 address;
	__u32 length;
	__u32 offset;
	__u32 next;
};

/**
 * ptlog_next_site() - go on to the next site
 * @sites: an entry that is as long as its @nr_words and @length say
 * @site: the cursor, which is advanced
 *
 * Return: 0 at the end, and at a word that makes no sense.
 */
static inline int ptlog_next_site(const struct ptlog_entry_sites *sites, struct ptlog_site *site)
{
	const __u16 *word = sites->words + site->next;

	if (site->next >= sites->nr_words)
		return 0;
	if (*word) {
		site->address += *word;
		site->next++;
	} else if (sites->nr_words - site->next >= PTLOG_RUN_WORDS) {
		site->address = sites->address + (__s32)(word[1] | (__u32)word[2] << 16);
		site->offset += site->length;
		site->length = word[3];
		site->next += PTLOG_RUN_WORDS;
	} else {
		return 0;
	}
	return site->length && site->offset + site->length <= sites->length;
}

/**
 * struct ptlog_entry_loss - changes to a stretch of code are no longer in the journal
 * @header: PTLOG_ENTRY_LOSS. The stretch is not known before its time.
 * @address: the first byte of the stretch
 * @size: its length in bytes. That is one page, unless too many pages have had losses.
 * @forward_tsc: if not 0, the time after which the stretch cannot be rebuilt by applying
 *	the journal to vmlinux
 */
struct ptlog_entry_loss {
	struct ptlog_entry header;
	__u64 address;
	__u64 size;
	__u64 forward_tsc;
};

/**
 * struct ptlog_entry_symbol - a name that kallsyms of vmlinux does not have
 * @header: PTLOG_ENTRY_SYMBOL_* or PTLOG_ENTRY_MODULE_SECTION
 * @address: the first byte of the symbol or section
 * @length: its size in bytes
 * @name: the symbol's or section's name, a NUL, its owner's name (a module,
 *	"bpf", "ftrace", "kprobes"), a NUL. It starts at offset 28.
 *
 * A module's symbols are copied here, as SYMBOL_REMOVE, when their code is
 * freed; they were valid from its load_tsc. A module copied by TEXT_LOAD also
 * has SYMBOL_ADD entries.
 */
struct ptlog_entry_symbol {
	struct ptlog_entry header;
	__u64 address;
	__u32 length;
	char name[];
};

/**
 * struct ptlog_entry_gone - a name has left the store of names
 * @header: PTLOG_ENTRY_SYMBOL_GONE
 * @since_tsc: when the name was added
 * @address: the first byte of the code that had the name
 * @length: the size of that code in bytes
 * @name: the symbol's name and its owner's, each ending in a NUL. It starts at offset 36.
 */
struct ptlog_entry_gone {
	struct ptlog_entry header;
	__u64 since_tsc;
	__u64 address;
	__u32 length;
	char name[];
};

/**
 * struct ptlog_entry_module - a module is loaded or unloaded
 * @header: PTLOG_ENTRY_MODULE_LOAD, which comes before its sections and any
 *	patch to it, or PTLOG_ENTRY_MODULE_UNLOAD, after its symbols and text
 * @module: a copy of its row at the time; symtab and strtab may be stale
 */
struct ptlog_entry_module {
	struct ptlog_entry header;
	struct ptlog_module module;
};

#endif /* _UAPI_LINUX_PTLOG_JOURNAL_H */
