/* SPDX-License-Identifier: GPL-2.0 */
#ifndef GNSSRX_H
#define GNSSRX_H

#include <linux/hrtimer.h>
#include <linux/list.h>
#include <linux/mutex.h>

struct gnr_message {
	struct list_head node;
	unsigned int len;
	bool valid;
	u8 data[];
};

struct gnr_receiver;

struct gnr_protocol {
	int (*inspect)(struct gnr_receiver *rx, struct gnr_message *msg);
	void (*set_power)(struct gnr_receiver *rx, bool on);
};

struct gnr_receiver {
	/* Guards all below. */
	struct mutex mutex;
	const struct gnr_protocol *protocol;
	struct list_head messages;
	unsigned long fixes, errors;
	bool powered;
	/* For the protocol's use. */
	struct hrtimer wakeup;
};

struct gnr_receiver *gnr_attach(const struct gnr_protocol *protocol);
void gnr_detach(struct gnr_receiver *rx);

#endif
