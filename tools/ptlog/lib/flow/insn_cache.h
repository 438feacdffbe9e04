/* SPDX-License-Identifier: GPL-2.0 */
/* The instructions of a flow, disassembled. A trace runs the same ones over and over. */
#ifndef PTLOG_FLOW_INSN_CACHE_H
#define PTLOG_FLOW_INSN_CACHE_H

#include "lib/flow/flow.h"
#include "lib/x86/disasm.h"

#define INSN_CACHE_SIZE	16384

/**
 * struct cached_insn - one instruction
 * @ip: its address
 * @cr3: its address space
 * @version: the version of the code that has it
 * @bits: 16, 32 or 64; 0 if this place of the cache is empty
 * @bytes: its machine code
 * @insn: the result of disassembling @bytes
 */
struct cached_insn {
	u64 ip;
	u64 cr3;
	u32 version;
	unsigned int bits;
	u8 bytes[INSN_MAX];
	struct disasm insn;
};

/* All zeros is an empty cache. */
struct insn_cache {
	struct cached_insn all[INSN_CACHE_SIZE];
};

/* Returns the instruction at @ip in @run, an event of FLOW_BLOCKS. Valid until the next call. */
const struct cached_insn *insn_cache_get(struct insn_cache *cache, struct decoder *decoder,
					 const struct flow_event *run, u64 ip);

#endif
