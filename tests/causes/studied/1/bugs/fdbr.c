// SPDX-License-Identifier: GPL-2.0
/* The forwarding table of a bridge. */
#include "commands.h"
#include <linux/kref.h>
#include <linux/rculist.h>

#define FDBR_PORTS	4
#define FDBR_BUCKETS	8
#define FDBR_VLANS	4096

struct fdbr_port {
	struct kref ref;
	unsigned long sent, histogram[160];
};

struct fdbr_entry {
	struct hlist_node node;
	struct fdbr_port *port;
	u16 address;
	bool pinned;
	struct rcu_head rcu;
};

struct fdbr_config {
	unsigned long ageing;
	u32 *vlans;
	struct rcu_head rcu;
};

static DEFINE_MUTEX(fdbr_lock);
static struct fdbr_port *fdbr_ports[FDBR_PORTS];
static struct hlist_head fdbr_buckets[FDBR_BUCKETS];
static struct fdbr_config __rcu *fdbr_config;

static void fdbr_free_port(struct kref *ref)
{
	kfree(container_of(ref, struct fdbr_port, ref));
}

static struct fdbr_entry *fdbr_find(u16 address)
{
	struct fdbr_entry *entry;

	hlist_for_each_entry_rcu(entry, &fdbr_buckets[address % FDBR_BUCKETS], node, true)
		if (entry->address == address)
			return entry;
	return NULL;
}

static long fdbr_add_port(struct file *file, unsigned long number)
{
	struct fdbr_port *port;

	guard(mutex)(&fdbr_lock);
	if (number >= FDBR_PORTS || fdbr_ports[number])
		return -EINVAL;
	port = kzalloc(sizeof(*port), GFP_KERNEL);
	if (!port)
		return -ENOMEM;
	kref_init(&port->ref);
	fdbr_ports[number] = port;
	return 0;
}

/* The argument has the address in its low 16 bits, and the port above them. */
static long fdbr_learn(struct file *file, unsigned long arg)
{
	struct fdbr_port *port;
	struct fdbr_entry *entry;

	guard(mutex)(&fdbr_lock);
	port = fdbr_ports[(arg >> 16) % FDBR_PORTS];
	if (!port || fdbr_find(arg))
		return -EINVAL;
	entry = kzalloc(sizeof(*entry), GFP_KERNEL);
	if (!entry)
		return -ENOMEM;
	kref_get(&port->ref);
	entry->port = port;
	entry->address = arg;
	hlist_add_head_rcu(&entry->node, &fdbr_buckets[entry->address % FDBR_BUCKETS]);
	return 0;
}

static long fdbr_move(struct file *file, unsigned long arg)
{
	struct fdbr_port *port;
	struct fdbr_entry *entry;

	guard(mutex)(&fdbr_lock);
	port = fdbr_ports[(arg >> 16) % FDBR_PORTS];
	entry = fdbr_find(arg);
	if (!port || !entry)
		return -ENOENT;
	kref_put(&entry->port->ref, fdbr_free_port);
	WRITE_ONCE(entry->port, port);
	return 0;
}

static void fdbr_free_entry(struct rcu_head *rcu)
{
	struct fdbr_entry *entry = container_of(rcu, struct fdbr_entry, rcu);

	kref_put(&entry->port->ref, fdbr_free_port);
	kfree(entry);
}

static long fdbr_forget(struct file *file, unsigned long address)
{
	struct fdbr_entry *entry;

	guard(mutex)(&fdbr_lock);
	entry = fdbr_find(address);
	if (!entry || entry->pinned)
		return -ENOENT;
	hlist_del_rcu(&entry->node);
	call_rcu(&entry->rcu, fdbr_free_entry);
	return 0;
}

/* Pinned entries come first in their buckets. */
static long fdbr_pin(struct file *file, unsigned long address)
{
	struct fdbr_entry *entry;

	guard(mutex)(&fdbr_lock);
	entry = fdbr_find(address);
	if (!entry)
		return -ENOENT;
	entry->pinned = true;
	hlist_add_head_rcu(&entry->node, &fdbr_buckets[entry->address % FDBR_BUCKETS]);
	return 0;
}

static long fdbr_forward(struct file *file, unsigned long arg)
{
	struct fdbr_config *config;
	struct fdbr_entry *entry;

	guard(rcu)();
	config = rcu_dereference(fdbr_config);
	if (config && !config->vlans[(arg >> 16) % FDBR_VLANS])
		return 0;
	entry = fdbr_find(arg);
	if (entry)
		READ_ONCE(entry->port)->sent++;
	return !!entry;
}

static void fdbr_free_config(struct rcu_head *rcu)
{
	struct fdbr_config *config = container_of(rcu, struct fdbr_config, rcu);

	vfree(config->vlans);
	kfree(config);
}

static long fdbr_set_ageing(struct file *file, unsigned long seconds)
{
	struct fdbr_config *old, *config;

	guard(mutex)(&fdbr_lock);
	old = rcu_dereference_protected(fdbr_config, true);
	config = kzalloc(sizeof(*config), GFP_KERNEL);
	if (!config)
		return -ENOMEM;
	config->ageing = seconds * HZ;
	config->vlans = old ? old->vlans : vcalloc(FDBR_VLANS, sizeof(u32));
	if (!config->vlans) {
		kfree(config);
		return -ENOMEM;
	}
	rcu_assign_pointer(fdbr_config, config);
	if (old)
		call_rcu(&old->rcu, fdbr_free_config);
	return 0;
}

static long fdbr_allow_vlan(struct file *file, unsigned long vlan)
{
	struct fdbr_config *config;

	guard(mutex)(&fdbr_lock);
	config = rcu_dereference_protected(fdbr_config, true);
	if (!config || vlan >= FDBR_VLANS)
		return -EINVAL;
	config->vlans[vlan] = GENMASK(FDBR_PORTS - 1, 0);
	return 0;
}

static const command_fn fdbr_commands[] = {
	fdbr_add_port,
	fdbr_learn,
	fdbr_move,
	fdbr_forget,
	fdbr_pin,
	fdbr_forward,
	fdbr_set_ageing,
	fdbr_allow_vlan,
};

static long fdbr_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	return run_numbered(fdbr_commands, ARRAY_SIZE(fdbr_commands), file, cmd, arg);
}

static const struct file_operations fdbr_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = fdbr_ioctl,
};

static struct miscdevice fdbr_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "fdbr",
	.fops = &fdbr_fops,
};
module_misc_device(fdbr_device);

MODULE_DESCRIPTION("The forwarding table of a bridge");
MODULE_LICENSE("GPL");
