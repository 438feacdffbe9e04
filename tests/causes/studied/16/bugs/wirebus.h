/* SPDX-License-Identifier: GPL-2.0 */
/* What the one-wire bus offers to the drivers of its chip families. */
#ifndef WIREBUS_H
#define WIREBUS_H

#include <linux/completion.h>
#include <linux/list.h>
#include <linux/notifier.h>
#include <linux/workqueue.h>

struct wirebus_family;

struct wirebus_chip {
	u8 code;
	struct wirebus_family *family;
	void *data;
	/* For the family's use. */
	struct delayed_work work;
	u8 memory[32];
};

struct wirebus_family {
	struct list_head node;
	u8 code;
	int (*bind)(struct wirebus_chip *chip);
	void (*unbind)(struct wirebus_chip *chip);
	long (*command)(struct wirebus_chip *chip, u8 op, unsigned long value);
};

struct wirebus_xfer {
	struct list_head node;
	struct wirebus_chip *chip;
	u8 *buf;
	unsigned int len;
	struct completion done;
};

void wirebus_register_family(struct wirebus_family *family);
void wirebus_unregister_family(struct wirebus_family *family);
int wirebus_register_reset_notifier(struct notifier_block *block);
int wirebus_unregister_reset_notifier(struct notifier_block *block);
void wirebus_submit(struct wirebus_xfer *xfer);
void wirebus_cancel(struct wirebus_xfer *xfer);

#endif
