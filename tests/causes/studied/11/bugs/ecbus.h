/* SPDX-License-Identifier: GPL-2.0 */
/* What an embedded controller offers to the drivers of its functions. */
#ifndef ECBUS_H
#define ECBUS_H

#include <linux/types.h>

enum { ECBUS_EVENT_CHARGE, ECBUS_EVENT_PACK, ECBUS_EVENT_ALARM, ECBUS_EVENTS = 8 };
enum { ECBUS_REG_CHARGE, ECBUS_REG_PACK, ECBUS_REG_ALARM, ECBUS_REGS = 16 };
enum { ECBUS_BLOCK_BOARD, ECBUS_BLOCK_PACK, ECBUS_BLOCKS };

struct ecbus_layout {
	const char *name;
	unsigned int size;
};

struct ecbus_block {
	u8 data[160];
	const struct ecbus_layout *layout;
};

int ecbus_add_handler(unsigned int event, void (*handle)(void *data), void *data);
void ecbus_remove_handler(unsigned int event);
u8 ecbus_read_reg(unsigned int reg);
void ecbus_write_reg(unsigned int reg, u8 value);
struct ecbus_block *ecbus_get_block(unsigned int index);

#endif
