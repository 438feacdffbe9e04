/* SPDX-License-Identifier: GPL-2.0 */
/* What the drivers of targets see of the sensor bus. */
#ifndef I3CBUS_H
#define I3CBUS_H

#include "miscnode.h"

#define I3CBUS_PRIV_SIZE	32

struct i3cbus_timing {
	unsigned int scl_khz;
	unsigned long busy_us;
};

struct i3cbus_target {
	struct i3cbus_timing *timing;
	void (*ibi_handler)(struct i3cbus_target *target, u8 payload);
	u8 regs[16];
	u8 priv[I3CBUS_PRIV_SIZE] __aligned(8);
};

struct i3cbus_target *i3cbus_claim(unsigned int addr);
int i3cbus_read_reg(struct i3cbus_target *target, unsigned int reg);
void i3cbus_request_ibi(struct i3cbus_target *target,
			void (*handler)(struct i3cbus_target *target, u8 payload));
void i3cbus_free_ibi(struct i3cbus_target *target);

#endif
