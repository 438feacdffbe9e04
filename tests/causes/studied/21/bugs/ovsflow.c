// SPDX-License-Identifier: GPL-2.0
/* The flow table of a software switch. A write adds one action to the flow last chosen. */
#include <linux/rculist.h>
#include "ioctab.h"

#define OVSFLOW_BUCKETS		16
#define OVSFLOW_FIRST_ACTIONS	128

struct ovsflow_port {
	atomic_long_t packets, bytes;
};

struct ovsflow_actions {
	struct ovsflow_port *port;
	u32 len, size;
	u8 data[];
};

/* Limits the rate of a flow. */
struct ovsflow_meter {
	u32 id, rate, burst;
	u32 bands[16];
	u64 __percpu *hits;
};

struct ovsflow {
	struct hlist_node node;
	u32 key;
	struct ovsflow_actions *actions;
	struct ovsflow_meter *meter;
	struct rcu_head rcu;
};

static DEFINE_MUTEX(ovsflow_lock);
static struct hlist_head ovsflow_table[OVSFLOW_BUCKETS];
static struct ovsflow_port ovsflow_ports[4];
static struct ovsflow *ovsflow_chosen;

static struct hlist_head *ovsflow_bucket(u32 key)
{
	return &ovsflow_table[key % OVSFLOW_BUCKETS];
}

static struct ovsflow *ovsflow_lookup(u32 key)
{
	struct ovsflow *flow;

	hlist_for_each_entry_rcu(flow, ovsflow_bucket(key), node, lockdep_is_held(&ovsflow_lock)) {
		if (flow->key == key)
			return flow;
	}
	return NULL;
}

static struct ovsflow *ovsflow_alloc(u32 key)
{
	struct ovsflow *flow = kzalloc(sizeof(*flow), GFP_KERNEL);

	if (!flow)
		return NULL;
	flow->actions = kzalloc(OVSFLOW_FIRST_ACTIONS, GFP_KERNEL);
	if (!flow->actions) {
		kfree(flow);
		return NULL;
	}
	flow->actions->size = OVSFLOW_FIRST_ACTIONS;
	flow->actions->port = &ovsflow_ports[key % ARRAY_SIZE(ovsflow_ports)];
	flow->key = key;
	return flow;
}

static int ovsflow_cmd_new(struct file *file, unsigned long key)
{
	struct ovsflow *flow;

	guard(mutex)(&ovsflow_lock);
	flow = ovsflow_lookup(key);
	if (!flow) {
		flow = ovsflow_alloc(key);
		if (!flow)
			return -ENOMEM;
		hlist_add_head_rcu(&flow->node, ovsflow_bucket(key));
	}
	ovsflow_chosen = flow;
	return 0;
}

static int ovsflow_cmd_meter(struct file *file, unsigned long rate)
{
	struct ovsflow_meter *meter;

	guard(mutex)(&ovsflow_lock);
	if (!ovsflow_chosen || ovsflow_chosen->meter)
		return -EINVAL;
	meter = kzalloc(sizeof(*meter), GFP_KERNEL);
	if (!meter)
		return -ENOMEM;
	meter->hits = alloc_percpu(u64);
	if (!meter->hits) {
		kfree(meter);
		return -ENOMEM;
	}
	meter->id = ovsflow_chosen->key;
	meter->rate = rate;
	ovsflow_chosen->meter = meter;
	return 0;
}

static int ovsflow_cmd_clone(struct file *file, unsigned long key)
{
	struct ovsflow *flow;

	guard(mutex)(&ovsflow_lock);
	if (!ovsflow_chosen || ovsflow_lookup(key))
		return -EINVAL;
	flow = ovsflow_alloc(key);
	if (!flow)
		return -ENOMEM;
	flow->actions->port = ovsflow_chosen->actions->port;
	flow->meter = ovsflow_chosen->meter;
	hlist_add_head_rcu(&flow->node, ovsflow_bucket(key));
	return 0;
}

static void ovsflow_free_rcu(struct rcu_head *rcu)
{
	struct ovsflow *flow = container_of(rcu, struct ovsflow, rcu);

	if (flow->meter) {
		free_percpu(flow->meter->hits);
		kfree(flow->meter);
	}
	kfree(flow->actions);
	kfree(flow);
}

static int ovsflow_cmd_del(struct file *file, unsigned long key)
{
	struct ovsflow *flow;

	guard(mutex)(&ovsflow_lock);
	flow = ovsflow_lookup(key);
	if (!flow)
		return -ENOENT;
	if (flow == ovsflow_chosen)
		ovsflow_chosen = NULL;
	hlist_del_rcu(&flow->node);
	call_rcu(&flow->rcu, ovsflow_free_rcu);
	return 0;
}

static int ovsflow_cmd_rekey(struct file *file, unsigned long key)
{
	struct ovsflow *flow;

	guard(mutex)(&ovsflow_lock);
	flow = ovsflow_chosen;
	if (!flow || ovsflow_lookup(key))
		return -EINVAL;
	if (ovsflow_bucket(key) != ovsflow_bucket(flow->key)) {
		hlist_del_rcu(&flow->node);
		synchronize_rcu();
	}
	flow->key = key;
	hlist_add_head_rcu(&flow->node, ovsflow_bucket(key));
	return 0;
}

static void ovsflow_execute(struct ovsflow *flow)
{
	if (flow->meter)
		this_cpu_inc(*flow->meter->hits);
	atomic_long_inc(&flow->actions->port->packets);
	atomic_long_add(flow->actions->len, &flow->actions->port->bytes);
}

/* Receives a burst of packets with consecutive keys. */
static int ovsflow_cmd_packets(struct file *file, unsigned long arg)
{
	int misses = 0;

	guard(mutex)(&ovsflow_lock);
	for (u32 i = 0; i <= IOCTAB_HIGH(arg); i++) {
		struct ovsflow *flow;

		rcu_read_lock_bh();
		flow = ovsflow_lookup(IOCTAB_LOW(arg) + i);
		if (flow)
			ovsflow_execute(flow);
		else
			misses++;
		rcu_read_unlock_bh();
	}
	return misses;
}

static int ovsflow_cmd_fill(struct file *file, unsigned long arg)
{
	int err = 0;

	for (u32 i = 0; i < IOCTAB_HIGH(arg) && !err; i++)
		err = ovsflow_cmd_new(file, IOCTAB_LOW(arg) + i);
	return err;
}

static u8 *ovsflow_reserve(struct ovsflow *flow, size_t len)
{
	struct ovsflow_actions *actions = flow->actions;

	if (struct_size(actions, data, actions->len + len) > actions->size) {
		actions = krealloc(flow->actions, actions->size * 2, GFP_KERNEL);
		if (!actions)
			return NULL;
		actions->size *= 2;
		flow->actions = actions;
	}
	actions->len += len;
	return actions->data + actions->len - len;
}

static ssize_t ovsflow_add_action(struct file *file, const char __user *buf, size_t len,
				  loff_t *pos)
{
	u8 *to, *action;

	if (len > PAGE_SIZE)
		return -EMSGSIZE;
	action = memdup_user(buf, len);
	if (IS_ERR(action))
		return PTR_ERR(action);
	mutex_lock(&ovsflow_lock);
	to = ovsflow_chosen ? ovsflow_reserve(ovsflow_chosen, len) : NULL;
	if (to)
		memcpy(to, action, len);
	mutex_unlock(&ovsflow_lock);
	kfree(action);
	return to ? len : -ENOSPC;
}

/* Gives each flow of a range that has no actions yet a block of padding to edit later. */
static int ovsflow_cmd_pad(struct file *file, unsigned long arg)
{
	guard(mutex)(&ovsflow_lock);
	for (u32 i = 0; i < IOCTAB_HIGH(arg); i++) {
		struct ovsflow *flow = ovsflow_lookup(IOCTAB_LOW(arg) + i);
		u8 *to;

		if (!flow || flow->actions->len)
			continue;
		to = ovsflow_reserve(flow, OVSFLOW_FIRST_ACTIONS);
		if (!to)
			return -ENOMEM;
		memset(to, 0, OVSFLOW_FIRST_ACTIONS);
	}
	return 0;
}

struct ovsflow_upcall {
	struct list_head node;
	char cookie[72];
};

static LIST_HEAD(ovsflow_upcalls);

static int ovsflow_cmd_upcall(struct file *file, unsigned long cookie)
{
	struct ovsflow_upcall *upcall = kzalloc(sizeof(*upcall), GFP_KERNEL);

	if (!upcall)
		return -ENOMEM;
	if (strncpy_from_user(upcall->cookie, (char __user *)cookie, sizeof(upcall->cookie)) < 0) {
		kfree(upcall);
		return -EFAULT;
	}
	guard(mutex)(&ovsflow_lock);
	list_add_tail(&upcall->node, &ovsflow_upcalls);
	return 0;
}

static const ioctab_handler ovsflow_handlers[] = {
	ovsflow_cmd_new, ovsflow_cmd_meter, ovsflow_cmd_clone, ovsflow_cmd_del, ovsflow_cmd_rekey,
	ovsflow_cmd_packets, ovsflow_cmd_fill, ovsflow_cmd_pad, ovsflow_cmd_upcall,
};

DEFINE_IOCTAB(ovsflow, .write = ovsflow_add_action);
module_misc_device(ovsflow_misc);

MODULE_DESCRIPTION("Flow table of a software switch");
MODULE_LICENSE("GPL");
