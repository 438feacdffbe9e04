// SPDX-License-Identifier: GPL-2.0
#include "lib/flow/insn_cache.h"

const struct cached_insn *insn_cache_get(struct insn_cache *cache, struct decoder *decoder,
					 const struct flow_event *run, u64 ip)
{
	unsigned int bits = run->flags & FLOW_CODE32 ? 32 : run->flags & FLOW_CODE16 ? 16 : 64;
	struct cached_insn *cached = &cache->all[ip % INSN_CACHE_SIZE];

	if (cached->ip != ip || cached->cr3 != run->run.cr3 ||
	    cached->version != run->run.version || cached->bits != bits) {
		size_t len = decoder_read(decoder, run, ip, cached->bytes, INSN_MAX);

		disassemble(&cached->insn, cached->bytes, len, ip, bits);
		cached->ip = ip;
		cached->cr3 = run->run.cr3;
		cached->version = run->run.version;
		cached->bits = bits;
	}
	return cached;
}
