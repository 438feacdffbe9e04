// SPDX-License-Identifier: GPL-2.0
/* Packet traps of a switch, with groups, policers and listeners. */
#include "cmdnode.h"
#include "devtrap.h"

#define DEVTRAP_MAX	4
#define DEVTRAP_FLOWS	4096

struct devtrap_policer {
	struct rcu_head rcu;
	u32 burst;
	u32 used[DEVTRAP_FLOWS];
};

struct devtrap_group {
	struct devtrap_policer *policer;
	unsigned long packets;
};

static struct devtrap_group devtrap_groups[DEVTRAP_MAX];
static struct devtrap_trap *devtrap_traps;
static struct devtrap_policer *devtrap_policers[DEVTRAP_MAX];
static LIST_HEAD(devtrap_listeners);
static DEFINE_MUTEX(devtrap_lock);

struct devtrap_listener *devtrap_listen(void (*report)(struct devtrap_trap *trap))
{
	struct devtrap_listener *listener = kmalloc(sizeof(*listener), GFP_KERNEL);

	if (!listener)
		return NULL;
	listener->report = report;
	guard(mutex)(&devtrap_lock);
	list_add_tail(&listener->node, &devtrap_listeners);
	return listener;
}
EXPORT_SYMBOL_GPL(devtrap_listen);

void devtrap_unlisten(struct devtrap_listener *listener)
{
	if (!listener)
		return;
	guard(mutex)(&devtrap_lock);
	list_del(&listener->node);
	kfree(listener);
}
EXPORT_SYMBOL_GPL(devtrap_unlisten);

/* The low byte is the trap, and the rest is the packet's length. */
static long devtrap_packet(struct file *file, unsigned long arg)
{
	struct devtrap_trap *trap = &devtrap_traps[arg % DEVTRAP_MAX];
	struct devtrap_listener *listener;
	struct devtrap_policer *policer;

	guard(mutex)(&devtrap_lock);
	trap->last_len = arg >> 8;
	trap->group->packets++;
	policer = trap->group->policer;
	if (policer && ++policer->used[trap->last_len % DEVTRAP_FLOWS] > policer->burst)
		return 0;
	list_for_each_entry(listener, &devtrap_listeners, node)
		listener->report(trap);
	return 0;
}

static long devtrap_stats(struct file *file, unsigned long id)
{
	guard(mutex)(&devtrap_lock);
	return devtrap_traps[id % DEVTRAP_MAX].group->packets;
}

/* The low byte is the policer, which is made on first use, and the next is the group. */
static long devtrap_policer_bind(struct file *file, unsigned long arg)
{
	struct devtrap_policer **slot = &devtrap_policers[arg % DEVTRAP_MAX];

	guard(mutex)(&devtrap_lock);
	if (!*slot)
		*slot = vzalloc(sizeof(**slot));
	if (!*slot)
		return -ENOMEM;
	(*slot)->burst = 128;
	devtrap_groups[(arg >> 8) % DEVTRAP_MAX].policer = *slot;
	return 0;
}

static void devtrap_policer_free(struct rcu_head *rcu)
{
	vfree(container_of(rcu, struct devtrap_policer, rcu));
}

static long devtrap_policer_del(struct file *file, unsigned long id)
{
	struct devtrap_policer *policer = NULL;

	guard(mutex)(&devtrap_lock);
	swap(policer, devtrap_policers[id % DEVTRAP_MAX]);
	if (!policer)
		return -ENOENT;
	for (int i = 0; i < DEVTRAP_MAX; i++) {
		if (devtrap_groups[i].policer == policer) {
			devtrap_groups[i].policer = NULL;
			break;
		}
	}
	call_rcu(&policer->rcu, devtrap_policer_free);
	return 0;
}

static const cmdnode_fn devtrap_cmds[] = {
	devtrap_packet, devtrap_stats, devtrap_policer_bind, devtrap_policer_del,
};

DEFINE_CMDNODE(devtrap);

static int __init devtrap_init(void)
{
	devtrap_traps = kcalloc(DEVTRAP_MAX, sizeof(*devtrap_traps), GFP_KERNEL);
	if (!devtrap_traps)
		return -ENOMEM;
	for (int i = 0; i < DEVTRAP_MAX; i++) {
		devtrap_traps[i].id = i;
		devtrap_traps[i].group = &devtrap_groups[i];
	}
	return misc_register(&devtrap_misc);
}
module_init(devtrap_init);

MODULE_DESCRIPTION("Packet traps of a switch, with groups, policers and listeners");
MODULE_LICENSE("GPL");
