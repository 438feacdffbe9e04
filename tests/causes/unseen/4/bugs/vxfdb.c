// SPDX-License-Identifier: GPL-2.0
/* The forwarding table of an overlay network. */
#include <linux/rculist.h>
#include <linux/timer.h>
#include "cmdnode.h"

#define VXF_BUCKETS	8

struct vxf_remote {
	u64 packets;
	u32 address;
};

struct vxf_entry {
	struct hlist_node hash;
	u64 mac;
	bool is_group, expires;
	union {
		struct vxf_remote *remote;
		unsigned long group;
	};
	struct rcu_head rcu;
	u8 header[280];
};

static DEFINE_SPINLOCK(vxf_lock);
static struct hlist_head vxf_table[VXF_BUCKETS];
static struct vxf_remote vxf_remotes[4];
static struct vxf_entry __rcu *vxf_flood;

static struct vxf_entry *vxf_find(u64 mac)
{
	struct vxf_entry *entry;

	hlist_for_each_entry_rcu(entry, &vxf_table[mac % VXF_BUCKETS], hash,
				 lockdep_is_held(&vxf_lock)) {
		if (entry->mac == mac)
			return entry;
	}
	return NULL;
}

static void vxf_free_rcu(struct rcu_head *rcu)
{
	kfree(container_of(rcu, struct vxf_entry, rcu));
}

static void vxf_age(struct timer_list *timer)
{
	struct hlist_node *next;
	struct vxf_entry *entry;

	guard(spinlock)(&vxf_lock);
	for (int i = 0; i < VXF_BUCKETS; i++) {
		hlist_for_each_entry_safe(entry, next, &vxf_table[i], hash) {
			if (!entry->expires)
				continue;
			hlist_del_rcu(&entry->hash);
			call_rcu(&entry->rcu, vxf_free_rcu);
		}
	}
}

static DEFINE_TIMER(vxf_timer, vxf_age);

/* An argument is a remote or a group, above 16 bits of MAC address. */
static long vxf_add(unsigned long arg)
{
	struct vxf_entry *entry;

	guard(spinlock_bh)(&vxf_lock);
	if (vxf_find((u16)arg))
		return -EEXIST;
	entry = kzalloc(sizeof(*entry), GFP_ATOMIC);
	if (!entry)
		return -ENOMEM;
	entry->mac = (u16)arg;
	entry->remote = vxf_remotes;
	hlist_add_head_rcu(&entry->hash, &vxf_table[entry->mac % VXF_BUCKETS]);
	if (arg >> 16 >= ARRAY_SIZE(vxf_remotes)) {
		kfree(entry);
		return -EADDRNOTAVAIL;
	}
	entry->remote = &vxf_remotes[arg >> 16];
	return 0;
}

static long vxf_delete(unsigned long mac)
{
	struct vxf_entry *entry;

	guard(spinlock_bh)(&vxf_lock);
	entry = vxf_find(mac);
	if (!entry)
		return -ENOENT;
	if (entry == rcu_access_pointer(vxf_flood))
		RCU_INIT_POINTER(vxf_flood, NULL);
	hlist_del_rcu(&entry->hash);
	call_rcu(&entry->rcu, vxf_free_rcu);
	return 0;
}

static long vxf_set_flood(unsigned long mac)
{
	guard(spinlock_bh)(&vxf_lock);
	rcu_assign_pointer(vxf_flood, vxf_find(mac));
	return 0;
}

static long vxf_set_dynamic(unsigned long mac)
{
	struct vxf_entry *entry;

	guard(spinlock_bh)(&vxf_lock);
	entry = vxf_find(mac);
	if (!entry)
		return -ENOENT;
	entry->expires = true;
	mod_timer(&vxf_timer, jiffies + msecs_to_jiffies(12));
	return 0;
}

static long vxf_set_group(unsigned long arg)
{
	struct vxf_entry *entry;

	guard(spinlock_bh)(&vxf_lock);
	entry = vxf_find((u16)arg);
	if (!entry)
		return -ENOENT;
	entry->group = arg >> 16;
	if (entry->expires)
		return -EOPNOTSUPP;
	entry->is_group = true;
	return 0;
}

static long vxf_xmit(unsigned long mac)
{
	struct vxf_remote *remote;
	struct vxf_entry *entry;

	guard(rcu)();
	entry = vxf_find(mac) ?: rcu_dereference(vxf_flood);
	if (!entry)
		return -EHOSTUNREACH;
	if (entry->is_group && !entry->expires)
		remote = &vxf_remotes[(entry->group ^ mac) % ARRAY_SIZE(vxf_remotes)];
	else
		remote = entry->remote;
	remote->packets++;
	return 0;
}

DEFINE_CMDNODE(vxfdb, vxf_add, vxf_delete, vxf_set_flood, vxf_set_dynamic, vxf_set_group, vxf_xmit);

static int __init vxf_init(void)
{
	return misc_register(&vxfdb_misc);
}
module_init(vxf_init);
MODULE_DESCRIPTION("Overlay forwarding table");
MODULE_LICENSE("GPL");
