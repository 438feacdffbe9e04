/* SPDX-License-Identifier: GPL-2.0 */
#ifndef DVBFE_H
#define DVBFE_H

#include <linux/types.h>

struct frontend;

struct tuner_ops {
	int (*init)(struct frontend *fe);
	int (*sleep)(struct frontend *fe);
	int (*set_frequency)(struct frontend *fe, u32 khz);
	int (*set_filter)(struct frontend *fe, unsigned int taps);
};

struct frontend {
	struct tuner_ops tuner;
	int (*read_strength)(struct frontend *fe);
	void *tuner_priv;
	void *demod_priv;
	u32 khz;
	int strength;
};

struct frontend *dvbfe_lock(void);
void dvbfe_unlock(struct frontend *fe);
int dvbfe_i2c_write(struct frontend *fe, const u8 *data, unsigned int len);

#endif
