// SPDX-License-Identifier: GPL-2.0
/* A topology server. Nodes publish services, and connections subscribe to them. */
#include <linux/kref.h>
#include <linux/rculist.h>
#include <linux/workqueue.h>
#include "ctlnode.h"

#define TOP_SLOTS	8
#define TOP_WINDOW	4

struct top_sock {
	unsigned int in_flight;
	u64 sent;
};

struct top_conn {
	struct kref kref;
	struct top_sock *sock;
	atomic_t events;
	struct top_sub *subs[TOP_SLOTS];
	struct work_struct send;
	u8 rx[400];
};

struct top_sub {
	struct list_head link;
	struct top_conn *conn;
	unsigned int service;
	struct timer_list timer;
};

struct top_publ {
	struct list_head by_service, by_node;
	unsigned int service, node;
	bool cluster_scope;
	struct rcu_head rcu;
	char name[100];
};

static DEFINE_MUTEX(top_mutex);
static DEFINE_SPINLOCK(top_subs_lock);
static LIST_HEAD(top_subs);
static LIST_HEAD(top_services);
static LIST_HEAD(top_node_publs);
static struct top_conn *top_conns[TOP_SLOTS];
static char *top_names[64];
static unsigned int top_nr_names;

static void top_conn_release(struct kref *kref)
{
	struct top_conn *conn = container_of(kref, struct top_conn, kref);

	kfree(conn->sock);
	kfree_sensitive(conn);
}

static void top_conn_put(struct top_conn *conn)
{
	kref_put(&conn->kref, top_conn_release);
}

static int top_send_events(struct top_conn *conn)
{
	while (atomic_add_unless(&conn->events, -1, 0)) {
		if (conn->sock->in_flight >= TOP_WINDOW) {
			atomic_set(&conn->events, 0);
			top_conn_put(conn);
			return -EAGAIN;
		}
		conn->sock->in_flight++;
		conn->sock->sent++;
	}
	return 0;
}

static void top_send_work(struct work_struct *work)
{
	struct top_conn *conn = container_of(work, struct top_conn, send);

	if (top_send_events(conn))
		pr_debug("topsrv: the peer is congested\n");
	top_conn_put(conn);
}

static void top_queue_event(struct top_conn *conn)
{
	atomic_inc(&conn->events);
	kref_get(&conn->kref);
	if (!schedule_work(&conn->send))
		top_conn_put(conn);
}

static void top_report(unsigned int service)
{
	struct top_sub *sub;

	spin_lock_bh(&top_subs_lock);
	list_for_each_entry(sub, &top_subs, link)
		if (sub->service == service)
			top_queue_event(sub->conn);
	spin_unlock_bh(&top_subs_lock);
}

static void top_sub_timeout(struct timer_list *timer)
{
	struct top_sub *sub = from_timer(sub, timer, timer);

	spin_lock(&top_subs_lock);
	list_del(&sub->link);
	top_queue_event(sub->conn);
	spin_unlock(&top_subs_lock);
}

static long top_accept(unsigned int nr, unsigned long unused)
{
	struct top_conn *conn;

	if (top_conns[nr])
		return -EEXIST;
	conn = kzalloc(sizeof(*conn), GFP_KERNEL);
	if (!conn)
		return -ENOMEM;
	conn->sock = kzalloc(sizeof(*conn->sock), GFP_KERNEL);
	if (!conn->sock) {
		kfree(conn);
		return -ENOMEM;
	}
	kref_init(&conn->kref);
	INIT_WORK(&conn->send, top_send_work);
	top_conns[nr] = conn;
	return 0;
}

/* The value has the service in its low byte, and a timeout in milliseconds above. */
static long top_subscribe(unsigned int nr, unsigned long value)
{
	unsigned int service = value % TOP_SLOTS;
	struct top_conn *conn = top_conns[nr];
	struct top_sub *sub;

	if (!conn || conn->subs[service])
		return -EINVAL;
	sub = kzalloc(sizeof(*sub), GFP_KERNEL);
	if (!sub)
		return -ENOMEM;
	sub->conn = conn;
	sub->service = service;
	timer_setup(&sub->timer, top_sub_timeout, 0);
	conn->subs[service] = sub;
	spin_lock_bh(&top_subs_lock);
	list_add_tail(&sub->link, &top_subs);
	spin_unlock_bh(&top_subs_lock);
	if (value >> 8)
		mod_timer(&sub->timer, jiffies + msecs_to_jiffies(value >> 8));
	return 0;
}

static long top_hang_up(unsigned int nr, unsigned long unused)
{
	struct top_conn *conn = top_conns[nr];

	if (!conn)
		return -ENOENT;
	top_conns[nr] = NULL;
	for (int i = 0; i < TOP_SLOTS; i++) {
		struct top_sub *sub = conn->subs[i];

		if (!sub)
			continue;
		timer_shutdown_sync(&sub->timer);
		spin_lock_bh(&top_subs_lock);
		if (!list_empty(&sub->link))
			list_del_init(&sub->link);
		spin_unlock_bh(&top_subs_lock);
		kfree(sub);
	}
	top_conn_put(conn);
	return 0;
}

static long top_acknowledge(unsigned int nr, unsigned long unused)
{
	if (!top_conns[nr])
		return -ENOENT;
	WRITE_ONCE(top_conns[nr]->sock->in_flight, 0);
	return 0;
}

static long top_publish(unsigned int service, unsigned long node)
{
	struct top_publ *publ = kzalloc(sizeof(*publ), GFP_KERNEL);

	if (!publ)
		return -ENOMEM;
	publ->service = service;
	publ->node = node;
	publ->cluster_scope = node;
	snprintf(publ->name, sizeof(publ->name), "%u@%lu", service, node);
	list_add_tail_rcu(&publ->by_service, &top_services);
	list_add_tail_rcu(&publ->by_node, &top_node_publs);
	top_report(service);
	return 0;
}

static void top_publ_free_rcu(struct rcu_head *rcu)
{
	kfree(container_of(rcu, struct top_publ, rcu));
}

static long top_withdraw(unsigned int service, unsigned long node)
{
	struct top_publ *publ;

	list_for_each_entry(publ, &top_services, by_service) {
		if (publ->service != service || publ->node != node)
			continue;
		list_del_rcu(&publ->by_service);
		if (publ->cluster_scope)
			list_del_rcu(&publ->by_node);
		call_rcu(&publ->rcu, top_publ_free_rcu);
		top_report(service);
		return 0;
	}
	return -ENOENT;
}

static long top_count_for_node(unsigned int unused, unsigned long node)
{
	struct top_publ *publ;
	long count = 0;

	guard(rcu)();
	list_for_each_entry_rcu(publ, &top_node_publs, by_node)
		count += publ->node == node;
	return count;
}

static ssize_t top_write(struct file *file, const char __user *from, size_t len, loff_t *pos)
{
	char *name;

	guard(mutex)(&top_mutex);
	if (len > NAME_MAX || top_nr_names == ARRAY_SIZE(top_names))
		return -ENOSPC;
	name = memdup_user_nul(from, len);
	if (IS_ERR(name))
		return PTR_ERR(name);
	top_names[top_nr_names++] = name;
	return len;
}

static const ctl_handler top_handlers[] = {
	top_accept, top_subscribe, top_hang_up, top_acknowledge,
	top_publish, top_withdraw, top_count_for_node,
};

static long top_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	if (CTL_ID(arg) >= TOP_SLOTS)
		return -EINVAL;
	guard(mutex)(&top_mutex);
	return ctl_dispatch(top_handlers, ARRAY_SIZE(top_handlers), cmd, arg);
}

CTL_NODE(top_node, .write = top_write, .unlocked_ioctl = top_ioctl);
builtin_misc_device(top_node);
MODULE_DESCRIPTION("Topology server");
MODULE_LICENSE("GPL");
