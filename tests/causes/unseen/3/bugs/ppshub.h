/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PPSHUB_H
#define PPSHUB_H

#include <linux/list.h>
#include <linux/notifier.h>

enum { PPSH_ASSERT, PPSH_CLEAR, PPSH_EDGES };

struct ppsh_source;

struct ppsh_caps {
	unsigned int modes, resolution_ns;
};

struct ppsh_ops {
	int (*set_mode)(struct ppsh_source *src, unsigned int mode);
	void (*set_echo)(struct ppsh_source *src, bool on);
};

struct ppsh_stamp {
	u64 sequence, ns;
};

struct ppsh_source {
	struct list_head node;
	const struct ppsh_ops *ops;
	const struct ppsh_caps *caps;
	unsigned int edge;
	struct ppsh_stamp stamps[PPSH_EDGES];
};

struct ppsh_source *ppsh_register_source(const struct ppsh_ops *ops, const struct ppsh_caps *caps);
void ppsh_unregister_source(struct ppsh_source *src);
int ppsh_register_listener(struct notifier_block *nb);
void ppsh_unregister_listener(struct notifier_block *nb);

#endif
