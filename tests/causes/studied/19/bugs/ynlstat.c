// SPDX-License-Identifier: GPL-2.0
/* A request family that dumps counters of link events. */
#include <linux/module.h>
#include <linux/netdevice.h>
#include <linux/slab.h>

#include "ynlcore.h"

struct ynlstat_group {
	const char *name;
	unsigned int count;
	atomic_t values[8];
};

struct ynlstat_dump {
	struct ynlstat_group *group;
	unsigned int position;
};

static struct ynlstat_group ynlstat_groups[] = { { "link", 8 }, { "address", 4 } };
static bool ynlstat_watching;

static int ynlstat_link_event(struct notifier_block *block, unsigned long event, void *info)
{
	atomic_inc(&ynlstat_groups[0].values[event % 8]);
	return NOTIFY_DONE;
}

static struct notifier_block ynlstat_notifier = { .notifier_call = ynlstat_link_event };

static int ynlstat_dump_start(struct ynlcore_sock *sock, unsigned long group)
{
	struct ynlstat_dump *dump;

	if (group >= ARRAY_SIZE(ynlstat_groups))
		return -EINVAL;
	if (sock->user_data)
		return -EBUSY;
	dump = kzalloc(sizeof(*dump), GFP_KERNEL);
	if (!dump)
		return -ENOMEM;
	dump->group = &ynlstat_groups[group];
	sock->user_data = dump;
	return 0;
}

static int ynlstat_dump_next(struct ynlcore_sock *sock, unsigned long unused)
{
	struct ynlstat_dump *dump = sock->user_data;

	if (!dump)
		return -ENOENT;
	if (dump->position >= dump->group->count)
		return -ENODATA;
	return atomic_read(&dump->group->values[dump->position++]);
}

static int ynlstat_watch(struct ynlcore_sock *sock, unsigned long on)
{
	int err;

	if (!!on == ynlstat_watching)
		return 0;
	if (on)
		err = register_netdevice_notifier(&ynlstat_notifier);
	else
		err = unregister_netdevice_notifier(&ynlstat_notifier);
	if (!err)
		ynlstat_watching = on;
	return err;
}

static const struct ynlcore_family ynlstat_family = {
	.id = 0,
	.ops = { ynlstat_dump_start, ynlstat_dump_next, ynlstat_watch },
};

static int __init ynlstat_init(void)
{
	return ynlcore_register(&ynlstat_family);
}
module_init(ynlstat_init);

static void __exit ynlstat_exit(void)
{
	ynlcore_unregister(&ynlstat_family);
}
module_exit(ynlstat_exit);

MODULE_DESCRIPTION("A request family that dumps counters of link events");
MODULE_LICENSE("GPL");
