/* SPDX-License-Identifier: GPL-2.0 */
/* What the socket multiplexer offers to transports and to monitors. */
#ifndef VSMUX_H
#define VSMUX_H

#include <linux/notifier.h>
#include <linux/types.h>

#define VSM_STREAM	BIT(0)
#define VSM_DGRAM	BIT(1)

struct vsm_buffer {
	unsigned int size, used;
	u8 data[];
};

struct vsm_sock {
	const struct vsm_transport *transport;
	struct vsm_buffer *rx;
	u64 sent;
};

struct vsm_transport {
	struct module *owner;
	unsigned int features;
	int (*set_buffer)(struct vsm_sock *sk, unsigned long size);
	int (*send)(struct vsm_sock *sk, const u8 *data, size_t len);
};

int vsm_register_transport(const struct vsm_transport *transport);
void vsm_unregister_transport(const struct vsm_transport *transport);

/* A tap is called with the length of each packet that is sent. */
int vsm_add_tap(struct notifier_block *tap);
void vsm_remove_tap(struct notifier_block *tap);

#endif
