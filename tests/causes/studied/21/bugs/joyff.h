/* SPDX-License-Identifier: GPL-2.0 */
/* Waveforms of force feedback, which other modules may add. */
#ifndef JOYFF_H
#define JOYFF_H

#include <linux/module.h>

struct joyff_wave {
	struct module *owner;
	unsigned int id;
	int (*level)(unsigned int phase, int magnitude);
};

int joyff_register_wave(const struct joyff_wave *wave);
void joyff_unregister_wave(const struct joyff_wave *wave);

#endif
