// SPDX-License-Identifier: GPL-2.0
/* Multicast groups and neighbours of an InfiniBand port. A write queues a packet. */
#include <linux/rbtree.h>
#include <linux/timer.h>
#include <linux/workqueue.h>
#include "ioctab.h"

#define IPOIBMC_MAX_LID		0x400
#define IPOIBMC_RATES		8
#define IPOIBMC_PROBE_TIME	msecs_to_jiffies(60)

struct ipoibmc_ah {
	u32 lid, rate;
	u64 last_send;
};

struct ipoibmc_group {
	struct list_head pending;
	u8 mgid[16];
	struct rb_node node;
	u32 lid;
	struct ipoibmc_ah *ah;
};

struct ipoibmc_neigh {
	u8 address[20];
	u32 probes;
	struct timer_list timer;
};

struct ipoibmc_packet {
	struct list_head node;
	u8 data[];
};

static DEFINE_MUTEX(ipoibmc_lock);
static struct rb_root ipoibmc_groups;
static LIST_HEAD(ipoibmc_joining);
static LIST_HEAD(ipoibmc_backlog);
static struct ipoibmc_neigh *ipoibmc_neighs;
static unsigned int ipoibmc_nr_neighs, ipoibmc_max_neighs;
static u64 ipoibmc_sent;

static struct ipoibmc_ah *ipoibmc_create_ah(u32 lid, u32 rate)
{
	struct ipoibmc_ah *ah;

	if (rate >= IPOIBMC_RATES)
		return ERR_PTR(-EINVAL);
	ah = kzalloc(sizeof(*ah), GFP_KERNEL);
	if (!ah)
		return ERR_PTR(-ENOMEM);
	ah->lid = lid;
	ah->rate = rate;
	return ah;
}

static struct ipoibmc_group *ipoibmc_find(u32 lid)
{
	struct rb_node *node = ipoibmc_groups.rb_node;

	while (node) {
		struct ipoibmc_group *group = rb_entry(node, struct ipoibmc_group, node);

		if (lid == group->lid)
			return group;
		node = lid < group->lid ? node->rb_left : node->rb_right;
	}
	return NULL;
}

static bool ipoibmc_less(struct rb_node *a, const struct rb_node *b)
{
	return rb_entry(a, struct ipoibmc_group, node)->lid <
	       rb_entry(b, struct ipoibmc_group, node)->lid;
}

static void ipoibmc_join_task(struct work_struct *work)
{
	struct ipoibmc_group *group, *next;
	struct ipoibmc_ah *ah;

	guard(mutex)(&ipoibmc_lock);
	list_for_each_entry_safe(group, next, &ipoibmc_joining, pending) {
		list_del_init(&group->pending);
		if (group->lid >= IPOIBMC_MAX_LID) {
			kfree(group);
			continue;
		}
		ah = ipoibmc_create_ah(group->lid, 2);
		if (!IS_ERR(ah))
			group->ah = ah;
	}
}

static DECLARE_WORK(ipoibmc_join_work, ipoibmc_join_task);

static int ipoibmc_join(struct file *file, unsigned long lid)
{
	struct ipoibmc_group *group;

	guard(mutex)(&ipoibmc_lock);
	if (ipoibmc_find(lid))
		return -EEXIST;
	group = kzalloc(sizeof(*group), GFP_KERNEL);
	if (!group)
		return -ENOMEM;
	group->lid = lid;
	rb_add(&group->node, &ipoibmc_groups, ipoibmc_less);
	list_add_tail(&group->pending, &ipoibmc_joining);
	schedule_work(&ipoibmc_join_work);
	return 0;
}

static int ipoibmc_leave(struct file *file, unsigned long lid)
{
	struct ipoibmc_group *group;

	guard(mutex)(&ipoibmc_lock);
	group = ipoibmc_find(lid);
	if (!group)
		return -ENOENT;
	rb_erase(&group->node, &ipoibmc_groups);
	list_del(&group->pending);
	kfree(group->ah);
	kfree(group);
	return 0;
}

static int ipoibmc_set_rate(struct file *file, unsigned long arg)
{
	struct ipoibmc_group *group;

	guard(mutex)(&ipoibmc_lock);
	group = ipoibmc_find(IOCTAB_LOW(arg));
	if (!group || !group->ah)
		return -ENOENT;
	kfree(group->ah);
	group->ah = ipoibmc_create_ah(group->lid, IOCTAB_HIGH(arg));
	return PTR_ERR_OR_ZERO(group->ah);
}

static int ipoibmc_send(struct file *file, unsigned long lid)
{
	struct ipoibmc_packet *packet;
	struct ipoibmc_group *group;

	guard(mutex)(&ipoibmc_lock);
	group = ipoibmc_find(lid);
	if (!group || !group->ah)
		return -ENETUNREACH;
	group->ah->last_send = ++ipoibmc_sent;
	packet = list_first_entry_or_null(&ipoibmc_backlog, struct ipoibmc_packet, node);
	if (packet) {
		list_del(&packet->node);
		kfree(packet);
	}
	return 0;
}

static void ipoibmc_neigh_probe(struct timer_list *timer)
{
	struct ipoibmc_neigh *neigh = from_timer(neigh, timer, timer);

	if (++neigh->probes < 3)
		mod_timer(timer, jiffies + IPOIBMC_PROBE_TIME);
}

static int ipoibmc_neigh_reserve(struct file *file, unsigned long count)
{
	struct ipoibmc_neigh *neighs;

	guard(mutex)(&ipoibmc_lock);
	if (count <= ipoibmc_max_neighs || count > 256)
		return -EINVAL;
	neighs = krealloc_array(ipoibmc_neighs, count, sizeof(*neighs), GFP_KERNEL);
	if (!neighs)
		return -ENOMEM;
	ipoibmc_neighs = neighs;
	ipoibmc_max_neighs = count;
	return 0;
}

static int ipoibmc_neigh_add(struct file *file, unsigned long qpn)
{
	struct ipoibmc_neigh *neigh;

	guard(mutex)(&ipoibmc_lock);
	if (ipoibmc_nr_neighs == ipoibmc_max_neighs)
		return -ENOSPC;
	neigh = &ipoibmc_neighs[ipoibmc_nr_neighs++];
	memset(neigh, 0, sizeof(*neigh));
	memcpy(neigh->address, &qpn, sizeof(qpn));
	timer_setup(&neigh->timer, ipoibmc_neigh_probe, 0);
	mod_timer(&neigh->timer, jiffies + IPOIBMC_PROBE_TIME);
	return 0;
}

static int ipoibmc_neigh_flush(struct file *file, unsigned long arg)
{
	guard(mutex)(&ipoibmc_lock);
	while (ipoibmc_nr_neighs)
		timer_delete_sync(&ipoibmc_neighs[--ipoibmc_nr_neighs].timer);
	return 0;
}

static ssize_t ipoibmc_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct ipoibmc_packet *packet;

	if (len > 2044)
		return -EMSGSIZE;
	packet = kmalloc(struct_size(packet, data, len), GFP_KERNEL);
	if (!packet)
		return -ENOMEM;
	if (copy_from_user(packet->data, buf, len)) {
		kfree(packet);
		return -EFAULT;
	}
	guard(mutex)(&ipoibmc_lock);
	list_add_tail(&packet->node, &ipoibmc_backlog);
	return len;
}

static const ioctab_handler ipoibmc_handlers[] = {
	ipoibmc_join, ipoibmc_leave, ipoibmc_set_rate, ipoibmc_send, ipoibmc_neigh_reserve,
	ipoibmc_neigh_add, ipoibmc_neigh_flush,
};

DEFINE_IOCTAB(ipoibmc, .write = ipoibmc_write);
module_misc_device(ipoibmc_misc);

MODULE_DESCRIPTION("InfiniBand multicast groups");
MODULE_LICENSE("GPL");
