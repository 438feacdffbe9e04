/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * With values=on, the plugin writes a file values.N for each CPU, in the host's
 * byte order. For each kernel instruction that the CPU retired with PT on, it has
 *
 *	a struct value_record
 *	a uint64_t for each bit of its "before", lowest bit first
 *	a uint64_t for each bit of its "after"
 *	a struct value_access for each of its "accesses"
 *
 * A bit stands for a general register, by its number in an instruction. The
 * register is left out if it is as the file last gave it; all begin as 0.
 *
 * A REP instruction has one record: the registers at its start, or where it last
 * resumed after an interrupt, those at its end, and its first accesses.
 *
 * Recording is slow. It begins when a CPU runs VALUES_MARKER in user mode, and
 * ends at the first LIDT after every CPU has turned PT off, as in a kexec.
 */
#ifndef VALUES_H
#define VALUES_H

#include <stdint.h>

/* The eight bytes of a NOP that no compiler makes. */
#define VALUES_MARKER		0x736c617600841f0f
#define VALUES_REGISTERS	16
#define VALUES_MAX_ACCESSES	16

struct value_record {
	uint64_t address;
	uint16_t before, after;
	uint8_t accesses;	/* any beyond VALUES_MAX_ACCESSES are left out */
	uint8_t events;		/* interrupts and exceptions since the last record */
	uint8_t vector;		/* of the last of those */
	uint8_t from_user;	/* the CPU has been in user mode since the last record */
	uint8_t length;
	uint8_t code[15];
};

/* One of 16 bytes is given as two. */
struct value_access {
	uint64_t address, value;
	uint32_t size, is_store;
};

#endif
