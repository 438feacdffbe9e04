/* SPDX-License-Identifier: GPL-2.0 */
#ifndef IRPROTO_H
#define IRPROTO_H

#include <linux/spinlock.h>
#include <linux/timer.h>

#define IRP_MAX_BYTES	16

struct irp_keymap;

struct irp_receiver {
	spinlock_t lock;	/* guards all that follows, and is held around a decoder */
	struct timer_list idle;
	unsigned long idle_jiffies;
	/* If set, this is called once when the line has been quiet for a while. */
	void (*on_idle)(struct irp_receiver *rx);
	u32 held;
	u8 bytes[IRP_MAX_BYTES];
	struct irp_keymap *keymap;
	unsigned int last_key;
};

/* Gets the hexadecimal digits that follow its leader. */
typedef int irp_decode_t(struct irp_receiver *rx, const char *digits, size_t count);

int irp_register(char leader, irp_decode_t *decode);
void irp_unregister(char leader);
void irp_keydown(struct irp_receiver *rx, u32 scancode);

#endif
