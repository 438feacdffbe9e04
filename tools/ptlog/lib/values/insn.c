// SPDX-License-Identifier: GPL-2.0
#include "lib/values/insn.h"

#define CODE_FLAGS	(FLOW_CODE32 | FLOW_CODE16)
/* In place of a version: it was looked up by time. */
#define NO_VERSION	UINT32_MAX

static u64 key_of(const void *item)
{
	return ((const struct insn *)item)->form.ip;
}

struct insn *insn_new(struct insns *insns, const u8 *code, size_t len, u64 ip, u16 flags)
{
	struct insn *insn = arena_alloc(&insns->arena, sizeof(*insn));

	form_decode(&insn->form, code, len, ip,
		    flags & FLOW_CODE32 ? 32 : flags & FLOW_CODE16 ? 16 : 64);
	memcpy(insn->code, code, insn->form.length);
	insn->flags = flags;
	insn->version = NO_VERSION;
	insn->number = insns->nr;
	insn->moves_gs = insns->gs_mover && ip - insns->gs_mover->addr < insns->gs_mover->size;
	*array_add(insns->all, insns->nr) = insn;
	hash_table_add(&insns->by_address, insn, key_of);
	return insn;
}

struct insn *insn_at(struct insns *insns, const struct flow_event *run, u64 ip)
{
	u16 flags = run->flags & CODE_FLAGS;
	struct insn *insn;
	u8 code[INSN_MAX];

	hash_for_each_possible(insn, &insns->by_address, ip) {
		if (insn->form.ip == ip && insn->version == run->run.version &&
		    insn->cr3 == run->run.cr3 && insn->flags == flags)
			return insn;
	}
	insn = insn_new(insns, code, decoder_read(insns->decoder, run, ip, code, sizeof(code)), ip,
			flags);
	insn->version = run->run.version;
	insn->cr3 = run->run.cr3;
	return insn;
}

struct insn *insn_at_time(struct insns *insns, u64 tsc, u64 ip)
{
	u8 code[INSN_MAX];
	size_t len = decoder_read_at(insns->decoder, tsc, ip, code, sizeof(code));
	struct insn *insn;

	hash_for_each_possible(insn, &insns->by_address, ip) {
		if (insn->form.ip == ip && !insn->flags && insn->form.length <= len &&
		    (insn->form.length || !len) && !memcmp(insn->code, code, insn->form.length))
			return insn;
	}
	return insn_new(insns, code, len, ip, 0);
}

struct insn *insn_find_next(struct insns *insns, struct insn *insn)
{
	struct flow_event run = {
		.flags = insn->flags,
		.run = { insn->form.ip, insn->cr3, insn->version },
	};

	insn->next = insn_at(insns, &run, insn->form.ip + insn->form.length);
	return insn->next;
}

void insns_free(struct insns *insns)
{
	hash_table_free(&insns->by_address);
	free(insns->all);
	arena_free(&insns->arena);
}
