/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Compares what "ptlog insns --values --json" lists for one CPU with the ground truth.
 * It shares no code with ptlog, and disassembles with Capstone where ptlog uses Zydis.
 */
#ifndef JUDGE_H
#define JUDGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include "../../../tools/testing/qemu/truth/values.h"

#define REGISTERS	VALUES_REGISTERS
#define RCX		1
#define RSP		4
#define NO_REGISTER	(-1)
#define NOWHERE		((size_t)-1)

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* Returns @array, which has @count elements of @size bytes, with room for one more. */
void *grow(void *array, size_t count, size_t size);

static inline uint64_t low_bytes(unsigned int count)
{
	return count >= 8 ? ~0ULL : (1ULL << 8 * count) - 1;
}

/* A general register, or a part of one such as "ah". */
struct part {
	int8_t number;
	uint8_t shift, size;
};

static inline uint64_t part_mask(struct part part)
{
	return low_bytes(part.size) << part.shift;
}

/* truth.c: what a CPU really did. */
struct retired {
	const struct value_record *record;
	uint64_t rsp_before, rsp_after;
};

struct truth {
	struct retired *insns;
	size_t count;
};

struct state {
	const struct value_record *record;
	uint64_t before[REGISTERS], after[REGISTERS];
	const struct value_access *accesses;
};

struct truth truth_read(const char *path);
const void *truth_step(struct state *state, const struct value_record *record);
size_t truth_find_fault(const struct truth *truth);
bool *truth_mark_entry(const struct truth *truth, size_t fault, size_t limit);

/* listing.c: what ptlog says. */
enum claim_kind { REGISTER_READ, REGISTER_WRITE, MEMORY_VALUE, ADDRESS, CLAIM_KINDS };

struct claim {
	uint64_t address, value;
	uint32_t size;
	struct part part;
	uint8_t kind;
	bool is_store, proven;
};

struct listed {
	uint64_t address;
	size_t first_claim, claims;
	struct site *site;
};

struct listing {
	struct listed *insns;
	struct claim *claims;
	size_t count, claim_count;
};

struct listing listing_read(FILE *file);

/* site.c: the instruction at an address, and how ptlog did there. */
enum miss { ENTRY_READ, OTHER_READ, STORE, WRONG_PROVEN, WRONG_ASSUMED, UNCHECKED, MISSES };

struct site {
	struct site *next;
	uint64_t address;
	char *function, *offset;	/* by ptlog, and for labels only */

	uint8_t code[15], length;
	bool decoded, is_string;
	char text[80];
	uint64_t reads[REGISTERS];	/* the bits that it uses */
	bool stores_through_register;

	/* For the check of the truth itself: its memory operand, and the register of a MOV. */
	bool has_plain_operand;
	int base, index, scale;
	int64_t displacement;
	struct part moved;

	size_t misses[MISSES];
	uint16_t missed_registers[MISSES];
	char *example[MISSES];
};

struct part part_named(const char *name, size_t length);
const char *register_name(int number);
struct site *site_at(uint64_t address);
void site_decode(struct site *site, const struct value_record *record);
void visit_sites(void (*call)(const struct site *site));

#endif
