/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The values of instructions, for listings. They are found backwards and listed forwards,
 * so they are kept meanwhile: packed, and all but the latest window's in a temporary file.
 * An instruction's age is how many more its stream has run after it.
 */
#ifndef PTLOG_VALUES_LOG_H
#define PTLOG_VALUES_LOG_H

#include "lib/values/values.h"

enum log_mode {
	LOG_OPERANDS,	/* what each instruction has read and written */
	LOG_CALLS,	/* after each branch, the registers of arguments and of the result */
};

#define ITEM_MEMORY	X86_NO_REGISTER

/**
 * struct log_item - a register whose value is known, or an access whose address is
 * @value: valid if @certainty is not VALUE_UNKNOWN
 * @address: of an access
 * @reg: an &enum x86_register, or ITEM_MEMORY
 * @size: in bytes, or PART_HIGH_BYTE
 * @is_written: else it is read
 * @certainty: the &enum certainty of @value; for an access, no more than that of @address
 * @address_certainty: that of @address
 */
struct log_item {
	u64 value;
	u64 address;
	u8 reg;
	u8 size;
	bool is_written;
	u8 certainty;
	u8 address_certainty;
};

#define MAX_ITEMS	(2 * NR_REGISTERS + 8)

/* Unless @limit is 0, no more instructions of a lane will be asked for. */
struct value_log *value_log_new(struct input *in, enum log_mode mode, u64 limit);
void value_log_free(struct value_log *log);

/* Solves the first windows, and then the newest again. value_log_get() does this if need be. */
void value_log_begin(struct value_log *log);

/* Fills in @items, with what is read first. Returns how many there are. */
size_t value_log_get(struct value_log *log, size_t stream, u64 age,
		     struct log_item items[MAX_ITEMS]);

#endif
