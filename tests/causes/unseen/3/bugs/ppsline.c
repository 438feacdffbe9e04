// SPDX-License-Identifier: GPL-2.0
/* A pulse-per-second source on an input line, which can echo each pulse on an output. */
#include <linux/module.h>
#include "ppshub.h"

static struct ppsh_source *ppsl_source;
static bool ppsl_echoing, ppsl_level;

static int ppsl_echo(struct notifier_block *nb, unsigned long pulse, void *unused)
{
	ppsl_level = !ppsl_level;
	return NOTIFY_OK;
}

static struct notifier_block ppsl_listener = { .notifier_call = ppsl_echo };

static int ppsl_edge_of(unsigned int mode)
{
	switch (mode) {
	case BIT(PPSH_ASSERT):
		return PPSH_ASSERT;
	case BIT(PPSH_CLEAR):
		return PPSH_CLEAR;
	}
	return -EINVAL;
}

static int ppsl_set_mode(struct ppsh_source *src, unsigned int mode)
{
	src->edge = ppsl_edge_of(mode);
	if (src->edge < 0)
		return src->edge;
	ppsl_level = src->edge == PPSH_CLEAR;
	return 0;
}

static void ppsl_set_echo(struct ppsh_source *src, bool on)
{
	if (on == ppsl_echoing)
		return;
	if (on)
		ppsh_register_listener(&ppsl_listener);
	else
		ppsh_unregister_listener(&ppsl_listener);
	ppsl_echoing = on;
}

static const struct ppsh_ops ppsl_ops = { .set_mode = ppsl_set_mode, .set_echo = ppsl_set_echo };

static const struct ppsh_caps ppsl_caps __initconst = {
	.modes = BIT(PPSH_ASSERT) | BIT(PPSH_CLEAR),
	.resolution_ns = 1000,
};

static int __init ppsl_init(void)
{
	ppsl_source = ppsh_register_source(&ppsl_ops, &ppsl_caps);
	return ppsl_source ? 0 : -ENOMEM;
}
module_init(ppsl_init);

static void __exit ppsl_exit(void)
{
	ppsh_unregister_source(ppsl_source);
	ppsl_source = NULL;
}
module_exit(ppsl_exit);
MODULE_DESCRIPTION("Pulse-per-second input line");
MODULE_LICENSE("GPL");
