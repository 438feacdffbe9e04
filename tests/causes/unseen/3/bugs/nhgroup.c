// SPDX-License-Identifier: GPL-2.0
/* Next hops, and groups that spread flows over them. */
#include <linux/jhash.h>
#include <linux/refcount.h>
#include <linux/workqueue.h>
#include "cmdnode.h"

#define NHG_HOPS	8
#define NHG_GROUPS	4
#define NHG_MEMBERS	4
#define NHG_BUCKETS	64

struct nhg_port {
	unsigned long packets;
	unsigned int mtu;
};

struct nhg_hop {
	struct rcu_head rcu;
	refcount_t refs;
	unsigned int id;
	struct nhg_port *port;
	u8 encap[320];
};

struct nhg_stats {
	unsigned long hits[NHG_MEMBERS];
};

struct nhg_group {
	unsigned int nr_members, nr_buckets, total;
	struct nhg_hop *members[NHG_MEMBERS];
	u8 weights[NHG_MEMBERS];
	struct work_struct upkeep;
	u32 buckets[NHG_BUCKETS];
	struct nhg_stats *stats;
};

static DEFINE_MUTEX(nhg_mutex);
static struct nhg_port nhg_ports[2] = { { .mtu = 1500 }, { .mtu = 9000 } };
static struct nhg_hop *nhg_hops[NHG_HOPS];
static struct nhg_group *nhg_groups[NHG_GROUPS];

static void nhg_hop_free_rcu(struct rcu_head *rcu)
{
	kfree(container_of(rcu, struct nhg_hop, rcu));
}

static void nhg_hop_put(struct nhg_hop *hop)
{
	if (refcount_dec_and_test(&hop->refs))
		call_rcu(&hop->rcu, nhg_hop_free_rcu);
}

static long nhg_hop_add(unsigned long id)
{
	struct nhg_hop *hop;

	guard(mutex)(&nhg_mutex);
	if (id >= NHG_HOPS || nhg_hops[id])
		return -EINVAL;
	hop = kzalloc(sizeof(*hop), GFP_KERNEL);
	if (!hop)
		return -ENOMEM;
	refcount_set(&hop->refs, 1);
	hop->id = id;
	hop->port = &nhg_ports[id % ARRAY_SIZE(nhg_ports)];
	nhg_hops[id] = hop;
	return 0;
}

static void nhg_upkeep_work(struct work_struct *work)
{
	struct nhg_group *grp = container_of(work, struct nhg_group, upkeep);

	guard(mutex)(&nhg_mutex);
	for (unsigned int i = 0; i < grp->nr_buckets; i++)
		grp->buckets[i] = i % grp->nr_members;
}

static bool nhg_is_member(struct nhg_group *grp, struct nhg_hop *hop, int count)
{
	while (count--) {
		if (grp->members[count] == hop)
			return true;
	}
	return false;
}

/* The lowest four bits name the group, and each four above them a member. */
static long nhg_group_create(unsigned long arg)
{
	unsigned int id = arg % NHG_GROUPS;
	struct nhg_group *grp;
	int i;

	guard(mutex)(&nhg_mutex);
	if (nhg_groups[id] || !(arg >> 4))
		return -EINVAL;
	grp = kzalloc(sizeof(*grp), GFP_KERNEL);
	if (!grp)
		return -ENOMEM;
	grp->stats = kzalloc(sizeof(*grp->stats), GFP_KERNEL);
	if (!grp->stats) {
		kfree(grp);
		return -ENOMEM;
	}
	for (i = 0; i < NHG_MEMBERS && (arg >>= 4); i++) {
		struct nhg_hop *hop = nhg_hops[arg % NHG_HOPS];

		grp->members[i] = hop;
		if (!hop || nhg_is_member(grp, hop, i))
			goto unwind;
		refcount_inc(&hop->refs);
		grp->weights[i] = 1;
	}
	grp->nr_members = i;
	grp->total = i;
	INIT_WORK(&grp->upkeep, nhg_upkeep_work);
	nhg_groups[id] = grp;
	return 0;

unwind:
	for (; i >= 0; i--) {
		if (grp->members[i])
			nhg_hop_put(grp->members[i]);
	}
	kfree(grp->stats);
	kfree(grp);
	return -EINVAL;
}

static long nhg_group_delete(unsigned long id)
{
	struct nhg_group *grp;

	mutex_lock(&nhg_mutex);
	grp = nhg_groups[id % NHG_GROUPS];
	nhg_groups[id % NHG_GROUPS] = NULL;
	mutex_unlock(&nhg_mutex);
	if (!grp)
		return -ENOENT;
	cancel_work_sync(&grp->upkeep);
	for (unsigned int i = 0; i < grp->nr_members; i++)
		nhg_hop_put(grp->members[i]);
	kfree(grp->stats);
	kfree(grp);
	return 0;
}

/* Bits 0-3 name the group and 4-7 the member. The next byte is the weight less one. */
static long nhg_set_weight(unsigned long arg)
{
	unsigned int member = (arg >> 4) & 0xf;
	struct nhg_group *grp;

	guard(mutex)(&nhg_mutex);
	grp = nhg_groups[arg % NHG_GROUPS];
	if (!grp || member >= grp->nr_members)
		return -ENOENT;
	grp->total -= grp->weights[member];
	grp->weights[member] = ((arg >> 8) & 0xff) + 1;
	grp->total += grp->weights[member];
	return 0;
}

static long nhg_set_buckets(unsigned long arg)
{
	unsigned int count = arg >> 8;
	struct nhg_group *grp;

	guard(mutex)(&nhg_mutex);
	grp = nhg_groups[arg % NHG_GROUPS];
	if (!grp || count > NHG_BUCKETS)
		return -EINVAL;
	grp->nr_buckets = roundup(count, grp->nr_members);
	schedule_work(&grp->upkeep);
	return 0;
}

static unsigned int nhg_select(struct nhg_group *grp, u32 hash)
{
	unsigned int i;

	if (grp->nr_buckets)
		return grp->buckets[hash % grp->nr_buckets];
	hash %= grp->total;
	for (i = 0; hash >= grp->weights[i]; i++)
		hash -= grp->weights[i];
	return i;
}

static long nhg_group_xmit(unsigned long flow)
{
	struct nhg_group *grp;
	unsigned int member;

	guard(mutex)(&nhg_mutex);
	grp = nhg_groups[flow % NHG_GROUPS];
	if (!grp)
		return -ENETUNREACH;
	member = nhg_select(grp, jhash_1word(flow, 0));
	grp->stats->hits[member]++;
	grp->members[member]->port->packets++;
	return member;
}

static long nhg_hop_xmit(unsigned long id)
{
	struct nhg_hop *hop;

	guard(mutex)(&nhg_mutex);
	hop = nhg_hops[id % NHG_HOPS];
	if (!hop)
		return -ENETUNREACH;
	hop->port->packets++;
	return hop->port->mtu;
}

DEFINE_CMDNODE(nhg, nhg_hop_add, nhg_group_create, nhg_group_delete, nhg_set_weight,
	       nhg_set_buckets, nhg_group_xmit, nhg_hop_xmit);

static int __init nhg_init(void)
{
	return misc_register(&nhg_misc);
}
module_init(nhg_init);
MODULE_DESCRIPTION("Next hop groups");
MODULE_LICENSE("GPL");
