// SPDX-License-Identifier: GPL-2.0
/* Controller of a sensor bus with in-band interrupts. */
#include <linux/interrupt.h>
#include "i3cbus.h"

#define I3CBUS_TARGETS	4
#define I3CBUS_CORE_KHZ	100000

static struct i3cbus_timing i3cbus_sdr = { .scl_khz = 12500 };
static struct i3cbus_target i3cbus_targets[I3CBUS_TARGETS] = {
	[0 ... I3CBUS_TARGETS - 1] = { .timing = &i3cbus_sdr },
};

static unsigned long i3cbus_pending;
static DEFINE_SPINLOCK(i3cbus_lock);

struct i3cbus_target *i3cbus_claim(unsigned int addr)
{
	return &i3cbus_targets[addr % I3CBUS_TARGETS];
}
EXPORT_SYMBOL_GPL(i3cbus_claim);

int i3cbus_read_reg(struct i3cbus_target *target, unsigned int reg)
{
	guard(spinlock_bh)(&i3cbus_lock);
	target->timing->busy_us += DIV_ROUND_UP(36 * 1000, target->timing->scl_khz);
	return target->regs[reg % sizeof(target->regs)]++;
}
EXPORT_SYMBOL_GPL(i3cbus_read_reg);

void i3cbus_request_ibi(struct i3cbus_target *target,
			void (*handler)(struct i3cbus_target *target, u8 payload))
{
	guard(spinlock_bh)(&i3cbus_lock);
	target->ibi_handler = handler;
}
EXPORT_SYMBOL_GPL(i3cbus_request_ibi);

void i3cbus_free_ibi(struct i3cbus_target *target)
{
	guard(spinlock_bh)(&i3cbus_lock);
	target->ibi_handler = NULL;
}
EXPORT_SYMBOL_GPL(i3cbus_free_ibi);

static void i3cbus_ibi_tasklet(struct tasklet_struct *tasklet)
{
	guard(spinlock)(&i3cbus_lock);
	for (int i = 0; i < I3CBUS_TARGETS; i++) {
		struct i3cbus_target *target = &i3cbus_targets[i];

		if (test_and_clear_bit(i, &i3cbus_pending) && target->ibi_handler)
			target->ibi_handler(target, target->regs[0]);
	}
}

static DECLARE_TASKLET(i3cbus_ibi, i3cbus_ibi_tasklet);

static long i3cbus_raise_ibi(unsigned long addr)
{
	set_bit(addr % I3CBUS_TARGETS, &i3cbus_pending);
	tasklet_schedule(&i3cbus_ibi);
	return 0;
}

static long i3cbus_set_rate(unsigned long hz)
{
	if (!hz || hz > 12500000)
		return -ERANGE;
	guard(spinlock_bh)(&i3cbus_lock);
	i3cbus_sdr.scl_khz = I3CBUS_CORE_KHZ / DIV_ROUND_UP(I3CBUS_CORE_KHZ * 1000UL, hz);
	return 0;
}

static long i3cbus_get_rate(unsigned long arg)
{
	return i3cbus_sdr.scl_khz;
}

static long i3cbus_get_status(unsigned long addr)
{
	return i3cbus_read_reg(i3cbus_claim(addr), 1);
}

MISCNODE(i3cbus, NULL, i3cbus_raise_ibi, i3cbus_set_rate, i3cbus_get_rate, i3cbus_get_status);

MODULE_DESCRIPTION("Controller of a sensor bus with in-band interrupts");
MODULE_LICENSE("GPL");
