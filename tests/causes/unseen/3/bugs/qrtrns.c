// SPDX-License-Identifier: GPL-2.0
/* The name service of a router between processors: endpoints, servers and pending lookups. */
#include <linux/crc32.h>
#include <linux/timer.h>
#include <linux/xarray.h>
#include "cmdnode.h"

#define QNS_LOOKUPS	8

struct qns_endpoint {
	unsigned int nid;
	u32 crc;
	int (*xmit)(struct qns_endpoint *ep, u32 word);
	u8 fifo[384];
};

struct qns_server {
	unsigned int service, nid;
	struct list_head node;
};

struct qns_lookup {
	struct list_head node;
	unsigned int service, matches;
	unsigned long deadline;
};

static DEFINE_MUTEX(qns_mutex);
static DEFINE_XARRAY(qns_routes);
static LIST_HEAD(qns_servers);
static DEFINE_SPINLOCK(qns_lookup_lock);
static LIST_HEAD(qns_pending);
static struct qns_lookup *qns_lookups[QNS_LOOKUPS];
static struct timer_list qns_timer;

static int qns_fifo_xmit(struct qns_endpoint *ep, u32 word)
{
	memmove(ep->fifo + sizeof(word), ep->fifo, sizeof(ep->fifo) - sizeof(word));
	memcpy(ep->fifo, &word, sizeof(word));
	ep->crc = crc32(0, ep->fifo, sizeof(ep->fifo));
	return 0;
}

static long qns_endpoint_register(unsigned long nid)
{
	struct qns_endpoint *ep = kzalloc(sizeof(*ep), GFP_KERNEL);
	int err;

	if (!ep)
		return -ENOMEM;
	ep->nid = (u8)nid;
	ep->xmit = qns_fifo_xmit;
	guard(mutex)(&qns_mutex);
	err = xa_insert(&qns_routes, ep->nid, ep, GFP_KERNEL);
	if (err)
		kfree(ep);
	return err;
}

/* The node in the second byte is reached through the one in the first. */
static long qns_bridge(unsigned long arg)
{
	struct qns_endpoint *ep;

	guard(mutex)(&qns_mutex);
	ep = xa_load(&qns_routes, (u8)arg);
	return ep ? xa_insert(&qns_routes, (u8)(arg >> 8), ep, GFP_KERNEL) : -ENODEV;
}

static long qns_endpoint_unregister(unsigned long nid)
{
	struct qns_endpoint *ep;

	guard(mutex)(&qns_mutex);
	ep = xa_erase(&qns_routes, nid);
	if (!ep)
		return -ENODEV;
	if (ep->nid == nid)
		kfree(ep);
	return 0;
}

static long qns_send(unsigned long arg)
{
	struct qns_endpoint *ep;

	guard(mutex)(&qns_mutex);
	ep = xa_load(&qns_routes, (u8)arg);
	return ep ? ep->xmit(ep, arg >> 8) : -EHOSTUNREACH;
}

static void qns_announce(struct qns_server *srv, bool up)
{
	struct qns_endpoint *ep;
	unsigned long nid;

	xa_for_each(&qns_routes, nid, ep) {
		if (nid != srv->nid)
			ep->xmit(ep, srv->service << 1 | up);
	}
}

static long qns_new_server(unsigned long arg)
{
	struct qns_server *srv = kzalloc(sizeof(*srv), GFP_KERNEL);
	struct qns_lookup *lookup;

	if (!srv)
		return -ENOMEM;
	srv->nid = (u8)arg;
	srv->service = arg >> 8;
	guard(mutex)(&qns_mutex);
	list_add_tail(&srv->node, &qns_servers);
	qns_announce(srv, true);
	guard(spinlock_bh)(&qns_lookup_lock);
	list_for_each_entry(lookup, &qns_pending, node)
		lookup->matches += lookup->service == srv->service;
	return 0;
}

static void qns_server_remove(struct qns_server *srv)
{
	list_del(&srv->node);
	qns_announce(srv, false);
	kfree(srv);
}

static long qns_del_server(unsigned long service)
{
	struct qns_server *srv;

	guard(mutex)(&qns_mutex);
	list_for_each_entry(srv, &qns_servers, node) {
		if (srv->service == service) {
			qns_server_remove(srv);
			return 0;
		}
	}
	return -ENOENT;
}

static long qns_node_bye(unsigned long nid)
{
	struct qns_server *srv;

	guard(mutex)(&qns_mutex);
	list_for_each_entry(srv, &qns_servers, node) {
		if (srv->nid == nid)
			qns_server_remove(srv);
	}
	return 0;
}

static void qns_expire_lookups(struct timer_list *t)
{
	struct qns_lookup *lookup, *next;

	guard(spinlock)(&qns_lookup_lock);
	list_for_each_entry_safe(lookup, next, &qns_pending, node) {
		if (time_after_eq(jiffies, lookup->deadline))
			list_del(&lookup->node);
		else
			timer_reduce(t, lookup->deadline);
	}
}

/* The low byte is the slot, the next the service, and the rest the timeout in milliseconds. */
static long qns_new_lookup(unsigned long arg)
{
	struct qns_lookup *lookup = kzalloc(sizeof(*lookup), GFP_KERNEL);

	if (!lookup)
		return -ENOMEM;
	lookup->service = (u8)(arg >> 8);
	lookup->deadline = jiffies + msecs_to_jiffies(arg >> 16);
	guard(spinlock_bh)(&qns_lookup_lock);
	if (qns_lookups[arg % QNS_LOOKUPS]) {
		kfree(lookup);
		return -EBUSY;
	}
	qns_lookups[arg % QNS_LOOKUPS] = lookup;
	list_add_tail(&lookup->node, &qns_pending);
	timer_reduce(&qns_timer, lookup->deadline);
	return 0;
}

static long qns_del_lookup(unsigned long slot)
{
	struct qns_lookup *lookup;
	long matches;

	guard(spinlock_bh)(&qns_lookup_lock);
	lookup = qns_lookups[slot % QNS_LOOKUPS];
	if (!lookup)
		return -ENOENT;
	qns_lookups[slot % QNS_LOOKUPS] = NULL;
	if (!list_empty(&lookup->node))
		list_del_init(&lookup->node);
	matches = lookup->matches;
	kfree(lookup);
	return matches;
}

DEFINE_CMDNODE(qns, qns_endpoint_register, qns_bridge, qns_endpoint_unregister, qns_send,
	       qns_new_server, qns_del_server, qns_node_bye, qns_new_lookup, qns_del_lookup);

static int __init qns_init(void)
{
	timer_setup(&qns_timer, qns_expire_lookups, 0);
	return misc_register(&qns_misc);
}
module_init(qns_init);
MODULE_DESCRIPTION("Name service of an inter-processor router");
MODULE_LICENSE("GPL");
