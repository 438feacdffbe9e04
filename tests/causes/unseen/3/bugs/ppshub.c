// SPDX-License-Identifier: GPL-2.0
/* Collects the time stamps of pulse-per-second sources. */
#include <linux/timekeeping.h>
#include "cmdnode.h"
#include "ppshub.h"

static DEFINE_MUTEX(ppsh_mutex);
static LIST_HEAD(ppsh_sources);
static BLOCKING_NOTIFIER_HEAD(ppsh_listeners);
static unsigned long ppsh_pulses;

struct ppsh_source *ppsh_register_source(const struct ppsh_ops *ops, const struct ppsh_caps *caps)
{
	struct ppsh_source *src;

	if (!caps->modes)
		return NULL;
	src = kzalloc(sizeof(*src), GFP_KERNEL);
	if (!src)
		return NULL;
	src->ops = ops;
	src->caps = caps;
	guard(mutex)(&ppsh_mutex);
	list_add_tail(&src->node, &ppsh_sources);
	return src;
}
EXPORT_SYMBOL_GPL(ppsh_register_source);

void ppsh_unregister_source(struct ppsh_source *src)
{
	guard(mutex)(&ppsh_mutex);
	list_del(&src->node);
	kfree(src);
}
EXPORT_SYMBOL_GPL(ppsh_unregister_source);

int ppsh_register_listener(struct notifier_block *nb)
{
	return blocking_notifier_chain_register(&ppsh_listeners, nb);
}
EXPORT_SYMBOL_GPL(ppsh_register_listener);

void ppsh_unregister_listener(struct notifier_block *nb)
{
	blocking_notifier_chain_unregister(&ppsh_listeners, nb);
}
EXPORT_SYMBOL_GPL(ppsh_unregister_listener);

static long ppsh_pulse(unsigned long arg)
{
	struct ppsh_source *src;

	guard(mutex)(&ppsh_mutex);
	list_for_each_entry(src, &ppsh_sources, node) {
		struct ppsh_stamp *stamp = &src->stamps[src->edge];

		stamp->sequence++;
		stamp->ns = ktime_get_real_ns();
	}
	blocking_notifier_call_chain(&ppsh_listeners, ++ppsh_pulses, NULL);
	return 0;
}

static long ppsh_set_mode(unsigned long mode)
{
	struct ppsh_source *src;
	int err = 0;

	guard(mutex)(&ppsh_mutex);
	list_for_each_entry(src, &ppsh_sources, node)
		err = src->ops->set_mode(src, mode) ?: err;
	return err;
}

static long ppsh_set_echo(unsigned long on)
{
	struct ppsh_source *src;

	guard(mutex)(&ppsh_mutex);
	list_for_each_entry(src, &ppsh_sources, node)
		src->ops->set_echo(src, on);
	return 0;
}

static long ppsh_get_resolution(unsigned long arg)
{
	struct ppsh_source *src;
	unsigned int worst = 0;

	guard(mutex)(&ppsh_mutex);
	list_for_each_entry(src, &ppsh_sources, node)
		worst = max(worst, src->caps->resolution_ns);
	return worst;
}

DEFINE_CMDNODE(ppsh, ppsh_pulse, ppsh_set_mode, ppsh_set_echo, ppsh_get_resolution);

static int __init ppsh_init(void)
{
	return misc_register(&ppsh_misc);
}
module_init(ppsh_init);
MODULE_DESCRIPTION("Pulse-per-second core");
MODULE_LICENSE("GPL");
