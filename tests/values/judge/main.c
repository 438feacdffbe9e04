// SPDX-License-Identifier: GPL-2.0
/*
 * judge TRUTH [--sites] < LISTING
 *
 * Prints a line of JSON with the counts. With --sites, a line follows for each instruction
 * and each way in which ptlog has missed something there.
 */
#define _GNU_SOURCE
#include <err.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include "judge.h"

#define ENTRY_LIMIT	100000
#define MILLION		1000000

enum verdict { RIGHT, WRONG, NOT_CHECKED };

struct share {
	size_t right, all;
};

static struct {
	struct share entry_reads, recent_reads, reads, stores;
	struct share claims[2][CLAIM_KINDS];	/* the assumed, and the proven */
	struct share moves;
	size_t instructions, entry_instructions, unchecked, undecoded;
} counts;

void *grow(void *array, size_t count, size_t size)
{
	if (!(count & (count - 1)))
		array = reallocarray(array, count ? 2 * count : 1, size);
	if (!array)
		err(1, "array");
	return array;
}

static void count(struct share *share, bool right)
{
	share->right += right;
	share->all++;
}

/* The byte at @address in the instruction's first load or store of it, or -1. */
static int true_byte(const struct state *state, bool is_store, uint64_t address)
{
	for (int i = 0; i < state->record->accesses; i++) {
		const struct value_access *access = &state->accesses[i];

		if (access->is_store == is_store && address - access->address < access->size)
			return access->value >> 8 * (address - access->address) & 0xff;
	}
	return -1;
}

static const struct value_access *first_access(const struct state *state, bool is_store)
{
	for (int i = 0; i < state->record->accesses; i++) {
		if (state->accesses[i].is_store == is_store)
			return &state->accesses[i];
	}
	return NULL;
}

/* Whether an access begins at the claim's address. Of a REP, only the first elements count. */
static bool begins_access(const struct site *site, const struct state *state,
			  const struct claim *claim)
{
	int accesses = state->record->accesses;

	for (int i = 0; i < (site->is_string && accesses > 2 ? 2 : accesses); i++) {
		const struct value_access *access = &state->accesses[i];

		if (access->is_store == claim->is_store && access->address == claim->address)
			return true;
	}
	return false;
}

static enum verdict check_memory(const struct site *site, const struct state *state,
				 const struct claim *claim)
{
	/* QEMU does not show every access of XSAVE and the like, nor any of PREFETCH or CLFLUSH. */
	if (!site->is_string && (!state->record->accesses || claim->size > 16))
		return NOT_CHECKED;
	if (!claim->size || !begins_access(site, state, claim))
		return WRONG;
	if (claim->kind == MEMORY_VALUE && claim->value & ~low_bytes(claim->size))
		return WRONG;
	for (uint32_t i = 0; i < claim->size; i++) {
		int byte = true_byte(state, claim->is_store, claim->address + i);

		if (byte < 0 || (claim->kind == MEMORY_VALUE && i < 8 &&
				 byte != (uint8_t)(claim->value >> 8 * i)))
			return WRONG;
	}
	return RIGHT;
}

static uint64_t true_part(const uint64_t *registers, struct part part)
{
	return (registers[part.number] & part_mask(part)) >> part.shift;
}

static uint64_t true_register(const struct state *state, const struct claim *claim)
{
	return true_part(claim->kind == REGISTER_READ ? state->before : state->after, claim->part);
}

static char *describe_claim(const struct state *state, const struct claim *claim, size_t back)
{
	const struct value_access *access = first_access(state, claim->is_store);
	const char *verb = claim->is_store ? "writes" : "reads";
	char *text;
	int length;

	if (claim->kind < MEMORY_VALUE)
		length = asprintf(&text, "%zu from the end, %s %s/%d = %#" PRIx64 ", not %#" PRIx64,
				  back, verb, register_name(claim->part.number), claim->part.size,
				  claim->value, true_register(state, claim));
	else
		length = asprintf(&text, "%zu from the end, %s %s [%#" PRIx64 "]/%u = %#" PRIx64
				  ", not [%#" PRIx64 "]/%u = %#" PRIx64, back, verb,
				  claim->kind == ADDRESS ? "address" : "memory", claim->address,
				  claim->size, claim->value, access ? access->address : 0,
				  access ? access->size : 0, access ? access->value : 0);
	if (length < 0)
		err(1, "text");
	return text;
}

static bool judge_claim(struct site *site, const struct state *state, const struct claim *claim,
			size_t back)
{
	enum verdict verdict = claim->kind >= MEMORY_VALUE ? check_memory(site, state, claim) :
			       claim->value == true_register(state, claim) ? RIGHT : WRONG;
	enum miss miss = verdict == NOT_CHECKED ? UNCHECKED :
			 claim->proven ? WRONG_PROVEN : WRONG_ASSUMED;

	if (verdict == NOT_CHECKED)
		counts.unchecked++;
	else
		count(&counts.claims[claim->proven][claim->kind], verdict == RIGHT);
	if (verdict != RIGHT && !site->misses[miss]++)
		site->example[miss] = describe_claim(state, claim, back);
	return verdict == RIGHT;
}

/* If QEMU's registers were stale in the plugin, a MOV would not agree with its access. */
static void check_truth(const struct site *site, const struct state *state)
{
	const struct value_access *access = state->accesses;
	uint64_t address = site->displacement;

	if (!site->has_plain_operand || site->moved.number == NO_REGISTER)
		return;
	if (site->base != NO_REGISTER)
		address += state->before[site->base];
	if (site->index != NO_REGISTER)
		address += state->before[site->index] * site->scale;
	count(&counts.moves, state->record->accesses == 1 && access->address == address &&
	      access->value == true_part(access->is_store ? state->before : state->after,
					 site->moved));
}

/* Where an instruction stands. */
struct place {
	size_t back;	/* 1 for the last */
	bool in_entry, is_recent, is_first;
};

static void count_reads(struct site *site, const uint64_t *known, struct place place)
{
	enum miss miss = place.in_entry ? ENTRY_READ : OTHER_READ;

	for (int i = 0; i < REGISTERS; i++) {
		bool right = !(site->reads[i] & ~known[i]);

		if (!site->reads[i])
			continue;
		count(&counts.reads, right);
		if (place.is_recent)
			count(&counts.recent_reads, right);
		if (place.in_entry)
			count(&counts.entry_reads, right);
		site->misses[miss] += !right;
		site->missed_registers[miss] |= !right << i;
	}
}

static void judge_insn(struct site *site, const struct state *state, const struct claim *claims,
		       size_t claim_count, struct place place)
{
	uint64_t known[REGISTERS] = {};
	bool store_known = false;

	site_decode(site, state->record);
	/* Another CPU starts the recording, so this one may have been in the middle of a REP. */
	if (place.is_first && site->is_string)
		return;
	counts.instructions++;
	counts.entry_instructions += place.in_entry;
	counts.undecoded += !site->decoded;
	check_truth(site, state);

	for (const struct claim *claim = claims; claim < claims + claim_count; claim++) {
		if (!judge_claim(site, state, claim, place.back))
			continue;
		if (claim->kind == REGISTER_READ)
			known[claim->part.number] |= part_mask(claim->part);
		store_known |= claim->kind >= MEMORY_VALUE && claim->is_store;
	}
	count_reads(site, known, place);
	if (place.back <= MILLION && site->stores_through_register && first_access(state, true)) {
		count(&counts.stores, store_known);
		site->misses[STORE] += !store_known;
	}
}

/* Both end at the freeze. What the listing does not reach has not been recovered. */
static void judge(const struct truth *truth, const struct listing *listing, size_t fault)
{
	bool *in_entry = truth_mark_entry(truth, fault, ENTRY_LIMIT);
	struct state state = {};

	for (size_t i = 0; i < truth->count; i++) {
		struct place place = { truth->count - i, in_entry[i],
				       fault != NOWHERE && i < fault && fault - i <= ENTRY_LIMIT,
				       .is_first = !i };
		const struct value_record *record = truth->insns[i].record;
		const struct listed *insn;

		truth_step(&state, record);
		if (place.back > listing->count) {
			if (place.in_entry || place.back <= MILLION)
				judge_insn(site_at(record->address), &state, NULL, 0, place);
			continue;
		}
		insn = &listing->insns[listing->count - place.back];
		judge_insn(insn->site, &state, listing->claims + insn->first_claim, insn->claims,
			   place);
	}
}

static void check_flow(const struct truth *truth, const struct listing *listing)
{
	if (!listing->count || !truth->count)
		errx(1, "the %s has no instruction", truth->count ? "listing" : "truth");
	for (size_t back = 1; back <= truth->count && back <= listing->count; back++) {
		const struct listed *insn = &listing->insns[listing->count - back];
		uint64_t address = truth->insns[truth->count - back].record->address;

		if (insn->address != address)
			errx(1, "%zu from the end, ptlog lists %#" PRIx64 " in %s, but %#" PRIx64
			     " ran", back, insn->address, insn->site->function, address);
	}
}

static void print_share(const char *name, struct share share)
{
	printf("\"%s\":[%zu,%zu],", name, share.right, share.all);
}

static void print_counts(const struct truth *truth, size_t fault)
{
	static const char * const claims[2][CLAIM_KINDS] = {
		{ "assumed_reads", "assumed_writes", "assumed_memory", "assumed_addresses" },
		{ "proven_reads", "proven_writes", "proven_memory", "proven_addresses" },
	};

	printf("{\"shares\":{");
	for (int proven = 0; proven < 2; proven++) {
		for (int kind = 0; kind < CLAIM_KINDS; kind++)
			print_share(claims[proven][kind], counts.claims[proven][kind]);
	}
	print_share("entry_reads", counts.entry_reads);
	print_share("recent_reads", counts.recent_reads);
	print_share("reads", counts.reads);
	print_share("stores", counts.stores);
	printf("\"moves\":[%zu,%zu]},", counts.moves.right, counts.moves.all);
	printf("\"recorded\":%zu,\"judged\":%zu,\"entry\":%zu,\"unchecked\":%zu,\"undecoded\":%zu,",
	       truth->count, counts.instructions, counts.entry_instructions, counts.unchecked,
	       counts.undecoded);
	printf("\"faulted\":%s}\n", fault == NOWHERE ? "false" : "true");
}

static void print_site(const struct site *site)
{
	static const char * const misses[MISSES] = {
		"entry_reads", "reads", "stores", "wrong_proven", "wrong_assumed", "unchecked",
	};

	for (int miss = 0; miss < MISSES; miss++) {
		if (!site->misses[miss])
			continue;
		printf("[\"%s\",%zu,\"%s\",\"%s\",\"%s\",\"%s", misses[miss], site->misses[miss],
		       site->function ?: "(not listed)", site->offset ?: "", site->text,
		       site->example[miss] ?: "");
		for (int i = 0; i < REGISTERS; i++) {
			if (site->missed_registers[miss] >> i & 1)
				printf("%s ", register_name(i));
		}
		puts("\"]");
	}
}

int main(int argc, char **argv)
{
	struct listing listing;
	struct truth truth;
	size_t fault;

	if (argc < 2 || argc > 3 || (argc == 3 && strcmp(argv[2], "--sites")))
		errx(2, "usage: judge TRUTH [--sites] < LISTING");
	truth = truth_read(argv[1]);
	listing = listing_read(stdin);
	check_flow(&truth, &listing);
	fault = truth_find_fault(&truth);
	judge(&truth, &listing, fault);
	print_counts(&truth, fault);
	if (argc == 3)
		visit_sites(print_site);
	return 0;
}
