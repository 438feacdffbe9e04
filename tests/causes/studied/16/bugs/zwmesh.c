// SPDX-License-Identifier: GPL-2.0
/* Neighbours and routes of a low-power radio mesh. */
#include <linux/fs.h>
#include <linux/hash.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/rculist.h>
#include <linux/refcount.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#define ZWM_MAX_FRAME	200
#define ZWM_MAX_BITS	30

enum {
	ZWM_NEIGH_ADD = 100, ZWM_NEIGH_DEL, ZWM_ROUTE_ADD, ZWM_ROUTE_CHANGE, ZWM_REHASH,
	ZWM_TRANSMIT, ZWM_ACK,
};

struct zwm_frame {
	struct list_head node;
	unsigned int len;
	u8 dest;
	ktime_t queued_at;
	ktime_t sent_at;
	u8 data[];
};

struct zwm_neigh;

struct zwm_radio {
	/* Takes the frame over. */
	void (*xmit)(struct zwm_neigh *neigh, struct zwm_frame *frame);
};

struct zwm_neigh {
	struct list_head node;
	struct rcu_head rcu;
	refcount_t ref;
	u8 id;
	u64 tx_bytes;
	const struct zwm_radio *radio;
	s8 rssi[96];
};

struct zwm_route {
	struct hlist_node hash;
	struct zwm_neigh *via;
	u8 dest;
};

static DEFINE_MUTEX(zwm_lock);
static LIST_HEAD(zwm_neighs);
static LIST_HEAD(zwm_backlog);
static LIST_HEAD(zwm_unacked);
static struct hlist_head *zwm_table;
static unsigned int zwm_bits = 3;
static s64 zwm_rtt;

static void zwm_xmit_acked(struct zwm_neigh *neigh, struct zwm_frame *frame)
{
	neigh->tx_bytes += frame->len;
	list_add_tail(&frame->node, &zwm_unacked);
}

static void zwm_xmit_beam(struct zwm_neigh *neigh, struct zwm_frame *frame)
{
	neigh->tx_bytes += frame->len;
	kfree(frame);
}

static const struct zwm_radio zwm_listening = { .xmit = zwm_xmit_acked };
static const struct zwm_radio zwm_sleeping = { .xmit = zwm_xmit_beam };

static void zwm_neigh_reclaim(struct rcu_head *rcu)
{
	kfree(container_of(rcu, struct zwm_neigh, rcu));
}

static void zwm_neigh_put(struct zwm_neigh *neigh)
{
	if (refcount_dec_and_test(&neigh->ref))
		call_rcu(&neigh->rcu, zwm_neigh_reclaim);
}

static struct zwm_neigh *zwm_neigh_find(u8 id)
{
	struct zwm_neigh *neigh;

	list_for_each_entry_rcu(neigh, &zwm_neighs, node, lockdep_is_held(&zwm_lock)) {
		if (neigh->id == id)
			return neigh;
	}
	return NULL;
}

static struct zwm_route *zwm_route_find(u8 dest)
{
	struct zwm_route *route;

	hlist_for_each_entry(route, &zwm_table[hash_32(dest, zwm_bits)], hash) {
		if (route->dest == dest)
			return route;
	}
	return NULL;
}

static long zwm_neigh_add(u8 id, u8 sleeps)
{
	struct zwm_neigh *neigh;

	if (zwm_neigh_find(id))
		return -EEXIST;
	neigh = kzalloc(sizeof(*neigh), GFP_KERNEL);
	if (!neigh)
		return -ENOMEM;
	refcount_set(&neigh->ref, 1);
	neigh->id = id;
	neigh->radio = sleeps ? &zwm_sleeping : &zwm_listening;
	list_add_tail_rcu(&neigh->node, &zwm_neighs);
	return 0;
}

static long zwm_neigh_del(u8 id, u8 unused)
{
	struct zwm_neigh *neigh = zwm_neigh_find(id);

	if (!neigh)
		return -ENOENT;
	list_del_rcu(&neigh->node);
	zwm_neigh_put(neigh);
	return 0;
}

static long zwm_route_add(u8 dest, u8 id)
{
	struct zwm_neigh *neigh = zwm_neigh_find(id);
	struct zwm_route *route;

	if (!neigh || zwm_route_find(dest))
		return -EINVAL;
	route = kzalloc(sizeof(*route), GFP_KERNEL);
	if (!route)
		return -ENOMEM;
	refcount_inc(&neigh->ref);
	route->via = neigh;
	route->dest = dest;
	hlist_add_head(&route->hash, &zwm_table[hash_32(dest, zwm_bits)]);
	return 0;
}

static long zwm_route_change(u8 dest, u8 id)
{
	struct zwm_route *route = zwm_route_find(dest);
	struct zwm_neigh *neigh = zwm_neigh_find(id);

	if (!route || !neigh)
		return -ENOENT;
	if (route->via != neigh) {
		zwm_neigh_put(route->via);
		route->via = neigh;
	}
	return 0;
}

static long zwm_rehash(u8 bits, u8 unused)
{
	unsigned int old_size = 1U << zwm_bits;
	struct hlist_node *next;
	struct hlist_head *table;
	struct zwm_route *route;

	if (!bits || bits > ZWM_MAX_BITS)
		return -EINVAL;
	zwm_bits = bits;
	table = kcalloc(1UL << bits, sizeof(*table), GFP_KERNEL | __GFP_NOWARN);
	if (!table)
		return -ENOMEM;
	for (unsigned int i = 0; i < old_size; i++) {
		hlist_for_each_entry_safe(route, next, &zwm_table[i], hash)
			hlist_add_head(&route->hash, &table[hash_32(route->dest, bits)]);
	}
	kfree(zwm_table);
	zwm_table = table;
	return 0;
}

static long zwm_transmit(u8 dest, u8 unused)
{
	struct zwm_route *route = zwm_route_find(dest);
	struct zwm_frame *frame;

	if (!route)
		return -EHOSTUNREACH;
	frame = list_first_entry_or_null(&zwm_backlog, struct zwm_frame, node);
	if (!frame)
		return -ENODATA;
	list_del(&frame->node);
	frame->dest = dest;
	route->via->radio->xmit(route->via, frame);
	frame->sent_at = ktime_get();
	return 0;
}

static long zwm_ack(u8 dest, u8 unused)
{
	struct zwm_frame *frame;

	list_for_each_entry(frame, &zwm_unacked, node) {
		if (frame->dest != dest)
			continue;
		zwm_rtt += (ktime_us_delta(ktime_get(), frame->sent_at) - zwm_rtt) / 8;
		list_del(&frame->node);
		kfree(frame);
		return 0;
	}
	return -ENOENT;
}

static long (*const zwm_commands[])(u8, u8) = {
	zwm_neigh_add, zwm_neigh_del, zwm_route_add, zwm_route_change, zwm_rehash, zwm_transmit,
	zwm_ack,
};

static long zwm_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	if (cmd < ZWM_NEIGH_ADD || cmd > ZWM_ACK)
		return -ENOTTY;
	guard(mutex)(&zwm_lock);
	return zwm_commands[cmd - ZWM_NEIGH_ADD](arg, arg >> 8);
}

static ssize_t zwm_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct zwm_frame *frame;

	if (len > ZWM_MAX_FRAME)
		return -EMSGSIZE;
	frame = kmalloc(struct_size(frame, data, len), GFP_KERNEL);
	if (!frame)
		return -ENOMEM;
	if (copy_from_user(frame->data, buf, len)) {
		kfree(frame);
		return -EFAULT;
	}
	frame->len = len;
	frame->queued_at = ktime_get();
	frame->sent_at = 0;
	guard(mutex)(&zwm_lock);
	list_add_tail(&frame->node, &zwm_backlog);
	return len;
}

static ssize_t zwm_read(struct file *file, char __user *buf, size_t len, loff_t *pos)
{
	struct zwm_neigh *neigh;
	char text[128];
	int used = scnprintf(text, sizeof(text), "rtt %lld\n", zwm_rtt);

	rcu_read_lock();
	list_for_each_entry_rcu(neigh, &zwm_neighs, node)
		used += scnprintf(text + used, sizeof(text) - used, "%u %llu\n", neigh->id,
				  neigh->tx_bytes);
	rcu_read_unlock();
	return simple_read_from_buffer(buf, len, pos, text, used);
}

static const struct file_operations zwm_fops = {
	.owner = THIS_MODULE,
	.read = zwm_read,
	.write = zwm_write,
	.unlocked_ioctl = zwm_ioctl,
};

static struct miscdevice zwm_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "zwmesh",
	.fops = &zwm_fops,
};

static int __init zwm_init(void)
{
	int err;

	zwm_table = kcalloc(1UL << zwm_bits, sizeof(*zwm_table), GFP_KERNEL);
	if (!zwm_table)
		return -ENOMEM;
	err = misc_register(&zwm_device);
	if (err)
		kfree(zwm_table);
	return err;
}
module_init(zwm_init);

MODULE_DESCRIPTION("Routing for a low-power radio mesh");
MODULE_LICENSE("GPL");
