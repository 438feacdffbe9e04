// SPDX-License-Identifier: GPL-2.0
/* A connection tracker with expectations. A write is a packet of the selected connection. */
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/rculist.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include "ctexpect.h"

#define CTEXPECT_LOG	128

enum { CTEXPECT_NEW = 100, CTEXPECT_DELETE, CTEXPECT_SELECT, CTEXPECT_SET_ZONE, CTEXPECT_TIMEOUT };

struct ctexpect_policy {
	unsigned int unreplied, established;
};

struct ctexpect_ext {
	const struct ctexpect_policy *policy;
	u64 packets, bytes;
	u32 sizes[32];
};

static const struct ctexpect_policy ctexpect_udp_policy = { 30, 120 };
static DEFINE_SPINLOCK(ctexpect_lock);
static LIST_HEAD(ctexpect_conns);
static LIST_HEAD(ctexpect_exps);
static ctexpect_parser_t ctexpect_parser;
static u16 ctexpect_selected;
static char *ctexpect_log[CTEXPECT_LOG];
static unsigned int ctexpect_logged;

static struct ctexpect_conn *ctexpect_find(u16 port)
{
	struct ctexpect_conn *conn;

	list_for_each_entry_rcu(conn, &ctexpect_conns, node, lockdep_is_held(&ctexpect_lock)) {
		if (conn->port == port)
			return conn;
	}
	return NULL;
}

static void ctexpect_timed_out(struct timer_list *timer)
{
	struct ctexpect_exp *exp = from_timer(exp, timer, timeout);

	guard(spinlock)(&ctexpect_lock);
	if (!list_empty(&exp->node))
		list_del(&exp->node);
}

static void ctexpect_unlink(struct ctexpect_exp *exp)
{
	timer_delete(&exp->timeout);
	if (!list_empty(&exp->node))
		list_del_init(&exp->node);
}

struct ctexpect_exp *ctexpect_expect(struct ctexpect_conn *conn, enum ctexpect_class class,
				     u16 port, unsigned int ms)
{
	struct ctexpect_exp *exp = conn->exps[class];

	if (!exp) {
		exp = kzalloc(sizeof(*exp), GFP_ATOMIC);
		if (!exp)
			return NULL;
		INIT_LIST_HEAD(&exp->node);
		timer_setup(&exp->timeout, ctexpect_timed_out, 0);
		exp->class = class;
		conn->exps[class] = exp;
	}
	exp->port = port;
	if (list_empty(&exp->node))
		list_add_tail(&exp->node, &ctexpect_exps);
	mod_timer(&exp->timeout, jiffies + msecs_to_jiffies(ms));
	return exp;
}
EXPORT_SYMBOL_GPL(ctexpect_expect);

void ctexpect_flush_class(enum ctexpect_class class)
{
	struct ctexpect_exp *exp, *next;

	guard(spinlock_bh)(&ctexpect_lock);
	list_for_each_entry_safe(exp, next, &ctexpect_exps, node) {
		if (exp->class == class)
			ctexpect_unlink(exp);
	}
}
EXPORT_SYMBOL_GPL(ctexpect_flush_class);

void ctexpect_set_parser(ctexpect_parser_t parser)
{
	guard(spinlock_bh)(&ctexpect_lock);
	ctexpect_parser = parser;
}
EXPORT_SYMBOL_GPL(ctexpect_set_parser);

static void ctexpect_free_rcu(struct rcu_head *rcu)
{
	struct ctexpect_conn *conn = container_of(rcu, struct ctexpect_conn, rcu);

	kfree(conn->ext);
	kfree(conn);
}

static long ctexpect_new(unsigned long port)
{
	struct ctexpect_conn *conn __free(kfree) = kzalloc(sizeof(*conn), GFP_KERNEL);
	struct ctexpect_ext *ext __free(kfree) = kzalloc(sizeof(*ext), GFP_KERNEL);
	struct ctexpect_exp *exp;

	if (!conn || !ext)
		return -ENOMEM;
	guard(spinlock_bh)(&ctexpect_lock);
	if (ctexpect_find(port))
		return -EEXIST;
	ext->policy = &ctexpect_udp_policy;
	conn->ext = no_free_ptr(ext);
	conn->port = port;
	list_for_each_entry(exp, &ctexpect_exps, node) {
		if (exp->port != port)
			continue;
		if (exp->expectfn)
			exp->expectfn(exp, &conn->mark);
		ctexpect_unlink(exp);
		break;
	}
	list_add_rcu(&no_free_ptr(conn)->node, &ctexpect_conns);
	return 0;
}

static long ctexpect_delete(unsigned long port)
{
	struct ctexpect_conn *conn;

	scoped_guard(spinlock_bh, &ctexpect_lock) {
		conn = ctexpect_find(port);
		if (!conn)
			return -ENOENT;
		list_del_rcu(&conn->node);
		for (int i = 0; i < CTEXPECT_CLASSES; i++) {
			if (conn->exps[i])
				ctexpect_unlink(conn->exps[i]);
		}
	}
	for (int i = 0; i < CTEXPECT_CLASSES; i++) {
		if (conn->exps[i])
			timer_shutdown_sync(&conn->exps[i]->timeout);
		kfree(conn->exps[i]);
	}
	call_rcu(&conn->rcu, ctexpect_free_rcu);
	return 0;
}

static long ctexpect_select(unsigned long port)
{
	WRITE_ONCE(ctexpect_selected, port);
	return 0;
}

/* Readers must see the zone and the mark change together, so the entry is replaced. */
static long ctexpect_set_zone(unsigned long zone)
{
	struct ctexpect_conn *old, *conn;

	guard(spinlock_bh)(&ctexpect_lock);
	old = ctexpect_find(ctexpect_selected);
	if (!old)
		return -ENOENT;
	conn = kmemdup(old, sizeof(*old), GFP_ATOMIC);
	if (!conn)
		return -ENOMEM;
	conn->zone = zone;
	conn->mark = 0;
	list_replace_rcu(&old->node, &conn->node);
	call_rcu(&old->rcu, ctexpect_free_rcu);
	return 0;
}

static long ctexpect_get_timeout(unsigned long port)
{
	struct ctexpect_conn *conn;

	guard(rcu)();
	conn = ctexpect_find(port);
	if (!conn)
		return -ENOENT;
	if (conn->ext->packets > 1)
		return conn->ext->policy->established;
	return conn->ext->policy->unreplied;
}

static long (*const ctexpect_ioctls[])(unsigned long) = {
	ctexpect_new, ctexpect_delete, ctexpect_select, ctexpect_set_zone, ctexpect_get_timeout,
};

static long ctexpect_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	if (cmd < CTEXPECT_NEW || cmd > CTEXPECT_TIMEOUT)
		return -ENOTTY;
	if (arg > U16_MAX)
		return -EINVAL;
	return ctexpect_ioctls[cmd - CTEXPECT_NEW](arg);
}

static ssize_t ctexpect_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct ctexpect_conn *conn;
	unsigned int slot;
	char *payload;

	if (len > 1500)
		return -EMSGSIZE;
	payload = memdup_user_nul(buf, len);
	if (IS_ERR(payload))
		return PTR_ERR(payload);

	guard(spinlock_bh)(&ctexpect_lock);
	slot = ctexpect_logged++ % CTEXPECT_LOG;
	kfree(ctexpect_log[slot]);
	ctexpect_log[slot] = payload;
	conn = ctexpect_find(ctexpect_selected);
	if (!conn)
		return -ENOTCONN;
	conn->ext->sizes[conn->ext->packets++ % ARRAY_SIZE(conn->ext->sizes)] = len;
	conn->ext->bytes += len;
	if (ctexpect_parser)
		ctexpect_parser(conn, payload);
	return len;
}

static const struct file_operations ctexpect_fops = {
	.owner = THIS_MODULE,
	.write = ctexpect_write,
	.unlocked_ioctl = ctexpect_ioctl,
};

static struct miscdevice ctexpect_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "ctexpect",
	.fops = &ctexpect_fops,
};
module_misc_device(ctexpect_misc);

MODULE_DESCRIPTION("Connection tracker with expectations");
MODULE_LICENSE("GPL");
