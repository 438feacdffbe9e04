// SPDX-License-Identifier: GPL-2.0
/* Decodes an infrared protocol whose bits differ in the width of their pulse. */
#include <linux/module.h>
#include <linux/slab.h>
#include "rcinput.h"

#define WIDTH_BITS	8
#define WIDTH_ONE_US	490
#define WIDTH_GAP_US	6000
#define WIDTH_WORD	12

struct width_state {
	struct timer_list repeat;
	struct rc_receiver *rc;
};

static struct width_state *width;

static void width_repeat_end(struct timer_list *timer)
{
	struct width_state *state = from_timer(state, timer, repeat);

	mod_timer(&state->rc->keyup, jiffies + 1);
}

/* The receiver does not report the silence after the last pulse. */
static void width_pad(struct rc_frame *frame)
{
	do {
		frame->samples[frame->count++] = WIDTH_GAP_US;
	} while (frame->count % WIDTH_WORD);
}

static void width_decode(struct rc_receiver *rc, struct rc_frame *frame)
{
	u32 code = 1;

	width_pad(frame);
	for (int i = 0; i < WIDTH_BITS; i++)
		code = code << 1 | (frame->samples[i] >= WIDTH_ONE_US);
	frame->scancode = code;
	WRITE_ONCE(rc->pressed, code);
	width->rc = rc;
	mod_timer(&width->repeat, jiffies + msecs_to_jiffies(rc->keyup_ms));
}

static const struct rc_decoder width_decoder = { .decode = width_decode };

static int __init width_init(void)
{
	width = kzalloc(sizeof(*width), GFP_KERNEL);
	if (!width)
		return -ENOMEM;
	timer_setup(&width->repeat, width_repeat_end, 0);
	rc_set_decoder(&width_decoder);
	return 0;
}
module_init(width_init);

static void __exit width_exit(void)
{
	rc_set_decoder(NULL);
}
module_exit(width_exit);

MODULE_DESCRIPTION("Decoder of pulse-width infrared frames");
MODULE_LICENSE("GPL");
