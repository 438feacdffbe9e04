// SPDX-License-Identifier: GPL-2.0
/* The forwarding database of an Ethernet switch. Lookups run under RCU. */
#include <linux/delay.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/rculist.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#define SWFDB_PORTS	4
#define SWFDB_BUCKETS	512
#define SWFDB_TRAPPED	128

/* Of an argument, the low 16 bits are an address or a port and the rest is the operand. */
enum { SWFDB_LEARN = 100, SWFDB_SET_VLAN, SWFDB_FORGET, SWFDB_FORWARD, SWFDB_RESIZE,
	SWFDB_MIRROR_ADD, SWFDB_MIRROR_DEL };

struct swfdb_mirror {
	struct list_head node;
	unsigned long frames;
	struct rcu_head rcu;
};

struct swfdb_port {
	unsigned long frames;
	struct swfdb_mirror *mirror;
};

struct swfdb_group {
	unsigned int count;
	struct swfdb_port *ports[SWFDB_PORTS];
	unsigned long frames[SWFDB_PORTS];
};

struct swfdb_entry {
	struct hlist_node node;
	u16 address, vlan;
	struct swfdb_group *group;
	struct rcu_head rcu;
};

static DEFINE_MUTEX(swfdb_lock);
static struct hlist_head __rcu *swfdb_table;
static unsigned int swfdb_mask = SWFDB_BUCKETS - 1;
static struct swfdb_port swfdb_ports[SWFDB_PORTS];
static LIST_HEAD(swfdb_mirrors);
static void *swfdb_trapped[SWFDB_TRAPPED];
static unsigned int swfdb_nr_trapped;

static void swfdb_wait_for_chip(void)
{
	usleep_range(6000, 7000);
}

static struct hlist_head *swfdb_bucket(u16 address)
{
	struct hlist_head *table = rcu_dereference_check(swfdb_table, lockdep_is_held(&swfdb_lock));

	return &table[address & READ_ONCE(swfdb_mask)];
}

static struct swfdb_entry *swfdb_find(u16 address)
{
	struct swfdb_entry *entry;

	hlist_for_each_entry_rcu(entry, swfdb_bucket(address), node, lockdep_is_held(&swfdb_lock)) {
		if (entry->address == address)
			return entry;
	}
	return NULL;
}

static void swfdb_free_entry(struct rcu_head *rcu)
{
	struct swfdb_entry *entry = container_of(rcu, struct swfdb_entry, rcu);

	kfree(entry->group);
	kfree(entry);
}

static long swfdb_learn(u16 address, unsigned long ports)
{
	struct swfdb_entry *entry;
	unsigned int port;

	guard(mutex)(&swfdb_lock);
	if (swfdb_find(address))
		return -EEXIST;
	entry = kzalloc(sizeof(*entry), GFP_KERNEL);
	if (!entry)
		return -ENOMEM;
	entry->group = kzalloc(sizeof(*entry->group), GFP_KERNEL);
	if (!entry->group) {
		kfree(entry);
		return -ENOMEM;
	}
	for_each_set_bit(port, &ports, SWFDB_PORTS)
		entry->group->ports[entry->group->count++] = &swfdb_ports[port];
	entry->address = address;
	entry->vlan = 1;
	hlist_add_head_rcu(&entry->node, swfdb_bucket(address));
	return 0;
}

static long swfdb_set_vlan(u16 address, unsigned long vlan)
{
	struct swfdb_entry *old, *new;

	guard(mutex)(&swfdb_lock);
	old = swfdb_find(address);
	if (!old)
		return -ENOENT;
	if (old->vlan == vlan)
		return 0;
	new = kmemdup(old, sizeof(*old), GFP_KERNEL);
	if (!new)
		return -ENOMEM;
	new->vlan = vlan;
	hlist_replace_rcu(&old->node, &new->node);
	call_rcu(&old->rcu, swfdb_free_entry);
	return 0;
}

static long swfdb_forget(u16 address, unsigned long unused)
{
	struct swfdb_entry *entry;

	guard(mutex)(&swfdb_lock);
	entry = swfdb_find(address);
	if (!entry)
		return -ENOENT;
	hlist_del_rcu(&entry->node);
	call_rcu(&entry->rcu, swfdb_free_entry);
	return 0;
}

static long swfdb_forward(u16 address, unsigned long unused)
{
	struct swfdb_mirror *mirror;
	struct swfdb_entry *entry;

	guard(rcu)();
	list_for_each_entry_rcu(mirror, &swfdb_mirrors, node)
		mirror->frames++;
	entry = swfdb_find(address);
	if (!entry)
		return 0;
	for (unsigned int i = 0; i < entry->group->count; i++) {
		entry->group->ports[i]->frames++;
		entry->group->frames[i]++;
	}
	return entry->group->count;
}

static long swfdb_resize(u16 buckets, unsigned long unused)
{
	struct hlist_head *old, *new;
	unsigned int old_mask;

	if (!is_power_of_2(buckets) || buckets < SWFDB_BUCKETS)
		return -EINVAL;
	new = vcalloc(buckets, sizeof(*new));
	if (!new)
		return -ENOMEM;
	guard(mutex)(&swfdb_lock);
	old = rcu_dereference_protected(swfdb_table, lockdep_is_held(&swfdb_lock));
	old_mask = swfdb_mask;
	WRITE_ONCE(swfdb_mask, buckets - 1);
	swfdb_wait_for_chip();
	for (unsigned int i = 0; i <= old_mask; i++) {
		struct swfdb_entry *entry;
		struct hlist_node *next;

		hlist_for_each_entry_safe(entry, next, &old[i], node) {
			hlist_del_rcu(&entry->node);
			hlist_add_head_rcu(&entry->node, &new[entry->address & swfdb_mask]);
		}
	}
	rcu_assign_pointer(swfdb_table, new);
	synchronize_rcu();
	vfree(old);
	return 0;
}

static long swfdb_mirror_add(u16 number, unsigned long unused)
{
	struct swfdb_port *port = &swfdb_ports[number % SWFDB_PORTS];

	guard(mutex)(&swfdb_lock);
	if (port->mirror)
		return -EEXIST;
	port->mirror = kzalloc(sizeof(*port->mirror), GFP_KERNEL);
	if (!port->mirror)
		return -ENOMEM;
	list_add_tail_rcu(&port->mirror->node, &swfdb_mirrors);
	return 0;
}

static long swfdb_mirror_del(u16 number, unsigned long unused)
{
	struct swfdb_port *port = &swfdb_ports[number % SWFDB_PORTS];
	struct swfdb_mirror *mirror = READ_ONCE(port->mirror);

	if (!mirror)
		return -ENOENT;
	guard(mutex)(&swfdb_lock);
	swfdb_wait_for_chip();
	list_del_rcu(&mirror->node);
	port->mirror = NULL;
	kfree_rcu(mirror, rcu);
	return 0;
}

/* The last frames that the chip has trapped to the CPU are kept. */
static ssize_t swfdb_write(struct file *file, const char __user *buf, size_t count, loff_t *pos)
{
	void *frame = memdup_user(buf, min_t(size_t, count, 1514));

	if (IS_ERR(frame))
		return PTR_ERR(frame);
	mutex_lock(&swfdb_lock);
	swap(frame, swfdb_trapped[swfdb_nr_trapped % SWFDB_TRAPPED]);
	swfdb_nr_trapped++;
	mutex_unlock(&swfdb_lock);
	kfree(frame);
	return count;
}

static long swfdb_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	static long (* const handlers[])(u16, unsigned long) = {
		swfdb_learn, swfdb_set_vlan, swfdb_forget, swfdb_forward, swfdb_resize,
		swfdb_mirror_add, swfdb_mirror_del,
	};

	if (cmd < SWFDB_LEARN || cmd > SWFDB_MIRROR_DEL)
		return -ENOTTY;
	return handlers[cmd - SWFDB_LEARN](arg, arg >> 16);
}

static const struct file_operations swfdb_fops = {
	.owner = THIS_MODULE,
	.write = swfdb_write,
	.unlocked_ioctl = swfdb_ioctl,
};

static struct miscdevice swfdb_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "swfdb",
	.fops = &swfdb_fops,
};

static int __init swfdb_init(void)
{
	struct hlist_head *table = vcalloc(SWFDB_BUCKETS, sizeof(*table));
	int err;

	if (!table)
		return -ENOMEM;
	RCU_INIT_POINTER(swfdb_table, table);
	err = misc_register(&swfdb_misc);
	if (err)
		vfree(table);
	return err;
}
module_init(swfdb_init);

MODULE_DESCRIPTION("Switch forwarding database");
MODULE_LICENSE("GPL");
