// SPDX-License-Identifier: GPL-2.0
/* A silicon tuner for the dvbfe demodulator. */
#include <linux/module.h>
#include <linux/slab.h>

#include "dvbfe.h"

#define REG_POWER	0x00
#define REG_PLL		0x09
#define REG_FILTER	0x40
#define MAX_XFER	24
#define MAX_TAPS	32

struct e4_state {
	u32 khz;
	u8 taps[MAX_TAPS];
};

static int e4_write_regs(struct frontend *fe, u8 reg, const u8 *values, unsigned int len)
{
	u8 message[MAX_XFER];

	message[0] = reg;
	memcpy(message + 1, values, len);
	return dvbfe_i2c_write(fe, message, len + 1);
}

static int e4_init(struct frontend *fe)
{
	static const u8 on[] = { 0x07, 0x01 };
	struct e4_state *state = fe->tuner_priv ?: kzalloc(sizeof(*state), GFP_KERNEL);

	if (!state)
		return -ENOMEM;
	fe->tuner_priv = state;
	return e4_write_regs(fe, REG_POWER, on, sizeof(on));
}

static int e4_sleep(struct frontend *fe)
{
	static const u8 off[] = { 0x00 };
	int err = e4_write_regs(fe, REG_POWER, off, sizeof(off));

	kfree(fe->tuner_priv);
	fe->demod_priv = NULL;
	return err;
}

static int e4_set_frequency(struct frontend *fe, u32 khz)
{
	struct e4_state *state = fe->tuner_priv;
	__le32 divider = cpu_to_le32(khz * 64 / 1800);

	if (!state)
		return -EAGAIN;
	state->khz = khz;
	return e4_write_regs(fe, REG_PLL, (u8 *)&divider, sizeof(divider));
}

static int e4_set_filter(struct frontend *fe, unsigned int taps)
{
	struct e4_state *state = fe->tuner_priv;

	if (!state || taps > MAX_TAPS)
		return -EINVAL;
	for (unsigned int i = 0; i < taps; i++)
		state->taps[i] = 7 * min(i + 1, taps - i);
	return e4_write_regs(fe, REG_FILTER, state->taps, taps);
}

static int e4_read_strength(struct frontend *fe)
{
	struct e4_state *state = fe->tuner_priv;

	return state ? 90 - state->khz / 20000 : 0;
}

static const struct tuner_ops e4_ops = {
	.init = e4_init,
	.sleep = e4_sleep,
	.set_frequency = e4_set_frequency,
	.set_filter = e4_set_filter,
};

static int __init e4_attach(void)
{
	struct frontend *fe = dvbfe_lock();

	fe->tuner = e4_ops;
	fe->read_strength = e4_read_strength;
	dvbfe_unlock(fe);
	return 0;
}
module_init(e4_attach);

static void __exit e4_detach(void)
{
	struct frontend *fe = dvbfe_lock();

	memset(&fe->tuner, 0, sizeof(fe->tuner));
	kfree(fe->tuner_priv);
	fe->tuner_priv = NULL;
	dvbfe_unlock(fe);
}
module_exit(e4_detach);

MODULE_DESCRIPTION("A silicon tuner for the dvbfe demodulator");
MODULE_LICENSE("GPL");
