/* SPDX-License-Identifier: GPL-2.0 */
#ifndef VIDCAP_H
#define VIDCAP_H

#include <linux/notifier.h>

#define VIDCAP_INPUTS	24
#define VIDCAP_LINE	320

struct vidcap_standard {
	unsigned int width;
	unsigned int rate;
};

struct vidcap_input {
	const struct vidcap_standard *standard;
	unsigned int index;
	unsigned long frames;
	void (*process)(struct vidcap_input *input);
	void (*drain)(struct vidcap_input *input);
	u8 line[VIDCAP_LINE];
};

/* Held while an input is used or changed. */
extern struct mutex vidcap_lock;

struct vidcap_input *vidcap_input(unsigned int index);
/* The notifier is called with the index of each new input. */
int vidcap_register_notifier(struct notifier_block *notifier);

#endif
