/* SPDX-License-Identifier: GPL-2.0 */
/* An infrared receiver, as the decoders of its protocols see it. */
#ifndef RCINPUT_H
#define RCINPUT_H

#include <linux/list.h>
#include <linux/timer.h>

#define RC_SAMPLES	48

struct rc_frame {
	struct list_head node;
	u32 scancode;
	unsigned int count;
	u16 samples[RC_SAMPLES];
};

struct rc_receiver {
	struct timer_list keyup;
	unsigned int keyup_ms;
	u32 pressed;
};

struct rc_decoder {
	void (*decode)(struct rc_receiver *rc, struct rc_frame *frame);
};

void rc_set_decoder(const struct rc_decoder *decoder);

#endif
