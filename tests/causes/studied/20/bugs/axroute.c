// SPDX-License-Identifier: GPL-2.0
/* Routes and neighbours of a packet radio node. */
#include <linux/rcupdate.h>
#include <linux/refcount.h>
#include <linux/timer.h>
#include "ctldev.h"

#define AXROUTE_PORTS		4
#define AXROUTE_HEARD_FOR	10

struct axroute_port {
	unsigned int paclen;
	unsigned long frames, bytes;
};

struct axroute_neigh {
	struct rcu_head rcu;
	refcount_t refs;
	unsigned int id;
	struct axroute_port *port;
	struct list_head heard;
	unsigned long heard_at, frames;
	char call[16];
};

struct axroute_beacon {
	struct list_head node;
	char text[];
};

static DEFINE_MUTEX(axroute_mutex);
static struct axroute_port axroute_ports[AXROUTE_PORTS];
static struct axroute_neigh *axroute_neighs[CTLDEV_IDS], *axroute_via[CTLDEV_IDS];
static LIST_HEAD(axroute_beacons);
/* Stations that were heard lately, the oldest first. */
static LIST_HEAD(axroute_heard_list);
static DEFINE_SPINLOCK(axroute_heard_lock);

static void axroute_age(struct timer_list *timer)
{
	struct axroute_neigh *neigh, *next;

	spin_lock(&axroute_heard_lock);
	list_for_each_entry_safe(neigh, next, &axroute_heard_list, heard) {
		if (time_before(jiffies, neigh->heard_at + AXROUTE_HEARD_FOR)) {
			mod_timer(timer, neigh->heard_at + AXROUTE_HEARD_FOR);
			break;
		}
		list_del(&neigh->heard);
	}
	spin_unlock(&axroute_heard_lock);
}

static DEFINE_TIMER(axroute_age_timer, axroute_age);

static void axroute_neigh_free(struct rcu_head *rcu)
{
	kfree(container_of(rcu, struct axroute_neigh, rcu));
}

static void axroute_neigh_put(struct axroute_neigh *neigh)
{
	if (!refcount_dec_and_test(&neigh->refs))
		return;
	spin_lock_bh(&axroute_heard_lock);
	list_del_init(&neigh->heard);
	spin_unlock_bh(&axroute_heard_lock);
	call_rcu(&neigh->rcu, axroute_neigh_free);
}

static int axroute_neigh_add(unsigned int id, unsigned long port)
{
	struct axroute_neigh *neigh;

	if (axroute_neighs[id] || port >= AXROUTE_PORTS)
		return -EINVAL;
	neigh = kzalloc(sizeof(*neigh), GFP_KERNEL);
	if (!neigh)
		return -ENOMEM;
	refcount_set(&neigh->refs, 1);
	INIT_LIST_HEAD(&neigh->heard);
	snprintf(neigh->call, sizeof(neigh->call), "N0CALL-%u", id);
	neigh->id = id;
	neigh->port = &axroute_ports[port];
	neigh->port->paclen = 128;
	axroute_neighs[id] = neigh;
	return 0;
}

static int axroute_add(unsigned int dest, unsigned long id)
{
	struct axroute_neigh *neigh, *old = axroute_via[dest];

	if (id >= CTLDEV_IDS || !axroute_neighs[id])
		return -ENOENT;
	neigh = axroute_neighs[id];
	if (neigh == old)
		return 0;
	axroute_via[dest] = neigh;
	if (old)
		axroute_neigh_put(old);
	else
		refcount_inc(&neigh->refs);
	return 0;
}

static int axroute_del(unsigned int dest, unsigned long unused)
{
	struct axroute_neigh *neigh = axroute_via[dest];

	if (!neigh)
		return -ENOENT;
	axroute_via[dest] = NULL;
	axroute_neigh_put(neigh);
	return 0;
}

static int axroute_hear(unsigned int id, unsigned long unused)
{
	struct axroute_neigh *neigh = axroute_neighs[id];

	if (!neigh)
		return -ENOENT;
	spin_lock_bh(&axroute_heard_lock);
	neigh->heard_at = jiffies;
	list_move_tail(&neigh->heard, &axroute_heard_list);
	if (!timer_pending(&axroute_age_timer))
		mod_timer(&axroute_age_timer, jiffies + AXROUTE_HEARD_FOR);
	spin_unlock_bh(&axroute_heard_lock);
	return 0;
}

static int axroute_send(unsigned int dest, unsigned long len)
{
	struct axroute_neigh *neigh = axroute_via[dest];
	unsigned int frames;

	if (!neigh)
		return -EHOSTUNREACH;
	frames = DIV_ROUND_UP(len, neigh->port->paclen);
	neigh->frames += frames;
	neigh->port->frames += frames;
	neigh->port->bytes += len;
	return 0;
}

static void axroute_neigh_detach(struct axroute_neigh *neigh)
{
	unsigned int dest;

	for (dest = 0; dest < CTLDEV_IDS; dest++) {
		if (axroute_via[dest] == neigh) {
			axroute_del(dest, 0);
			break;
		}
	}
	neigh->port = NULL;
	axroute_neigh_put(neigh);
}

static int axroute_port_down(unsigned int port, unsigned long unused)
{
	struct axroute_neigh *neigh;
	unsigned int id;

	if (port >= AXROUTE_PORTS)
		return -ENODEV;
	for (id = 0; id < CTLDEV_IDS; id++) {
		neigh = axroute_neighs[id];
		if (neigh && neigh->port == &axroute_ports[port]) {
			axroute_neighs[id] = NULL;
			axroute_neigh_detach(neigh);
		}
	}
	return 0;
}

static ssize_t axroute_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct axroute_beacon *beacon;

	if (len > 256)
		return -EMSGSIZE;
	beacon = kzalloc(struct_size(beacon, text, len + 1), GFP_KERNEL);
	if (!beacon)
		return -ENOMEM;
	if (copy_from_user(beacon->text, buf, len)) {
		kfree(beacon);
		return -EFAULT;
	}
	guard(mutex)(&axroute_mutex);
	list_add_tail(&beacon->node, &axroute_beacons);
	return len;
}

static const ctldev_op axroute_ops[] = {
	axroute_neigh_add, axroute_add, axroute_del, axroute_hear, axroute_send, axroute_port_down,
};

DEFINE_CTLDEV(axroute, &axroute_mutex, .write = axroute_write);

static int __init axroute_init(void)
{
	return misc_register(&axroute_misc);
}
module_init(axroute_init);

MODULE_DESCRIPTION("Routes and neighbours of a packet radio node");
MODULE_LICENSE("GPL");
