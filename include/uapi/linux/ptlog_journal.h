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
 * @data_phys: its bytes; 0 if it was never allocated, or was released
 * @size: a multiple of 8
 * @tail: position of the oldest entry. Positions only grow; an entry is at
 *	its position modulo @size, and never wraps.
 * @head: position after the newest entry
 * @lost: number of entries that were evicted or did not fit
 * @lost_tsc: the time of the newest of those. Going back from the final text
 *	is sound after this time; going forward only up to @head, and only if
 *	@tail is 0. With early_pt=once, and for code in kept memory, it stays 0.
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

/* The rows of PTLOG_REC_JOURNAL. The third kind of store is in each CPU. */
enum ptlog_store_index {
	PTLOG_STORE_BOOT	= 0,	/* what vmlinux does to itself once */
	PTLOG_STORE_CODE	= 1,	/* all other changes to code */
};

/**
 * struct ptlog_module - a module; a row with an empty name is free
 * @name: its name
 * @build_id: its GNU build id, or zeros
 * @nr_symbols: see @symtab
 * @load_tsc: when it was loaded; tells two at one address apart
 * @text: its code
 * @text_size: in bytes
 * @init_text: its init code
 * @init_text_size: in bytes; 0 once that is freed
 * @symtab: Elf64_Sym[@nr_symbols], whose values are final addresses
 * @strtab: their names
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
};

enum ptlog_entry_type {
	/* Fills the end of a store. It can be 8 bytes long, and so lack a tsc. */
	PTLOG_ENTRY_PAD			= 1,

	/* In the boot and code stores. */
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
};

/**
 * struct ptlog_entry - how each entry of a store begins
 * @size: with this header; a multiple of 8
 * @type: &enum ptlog_entry_type
 * @cpu: the CPU that wrote it
 * @tsc: just before what it tells of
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
 * @address: the first byte
 * @sequence: counts up across the boot and code stores
 * @duration: TSC ticks until the write was complete, or PTLOG_UNFINISHED
 * @site: for a patch, an offset from _text: the instruction that @header.cpu
 *	ran just before the write. Each pass of it makes exactly one entry, even
 *	if no byte changes, so a decoder can place the patch by counting. Else 0.
 * @length: bytes of code; a long stretch takes several entries
 * @bytes: @length bytes, twice for a patch. They start at the offset of this
 *	member, 38, not at the size of the structure.
 *
 * Each stage of a live patch (INT3, tail, first byte) is an entry. Another CPU
 * may run the old bytes until the interrupt that follows the stage.
 *
 * TEXT_LOAD is for code that was not written by patching: trampolines and, in
 * kept memory only, modules of up to an eighth of the store, as relocated but
 * not yet patched. Larger ones have to be rebuilt from their files and
 * MODULE_SECTION entries.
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

/**
 * struct ptlog_entry_symbol - a name that kallsyms of vmlinux does not have
 * @header: PTLOG_ENTRY_SYMBOL_* or PTLOG_ENTRY_MODULE_SECTION
 * @address: the first byte
 * @length: in bytes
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
 * struct ptlog_entry_module - a module comes or goes
 * @header: PTLOG_ENTRY_MODULE_LOAD, which comes before its sections and any
 *	patch to it, or PTLOG_ENTRY_MODULE_UNLOAD, after its symbols and text
 * @module: its row at the time; symtab and strtab may be stale
 */
struct ptlog_entry_module {
	struct ptlog_entry header;
	struct ptlog_module module;
};

#endif /* _UAPI_LINUX_PTLOG_JOURNAL_H */
