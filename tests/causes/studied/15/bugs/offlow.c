// SPDX-License-Identifier: GPL-2.0
/* Offloaded flows, matched by IP protocol. */
#include <linux/delay.h>
#include <linux/ip.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/netdevice.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#define OFL_FIRST_IOCTL	100
#define OFL_PROTOCOLS	256
#define OFL_AGE_PERIOD	msecs_to_jiffies(16)

struct ofl_action;

struct ofl_action_ops {
	void (*apply)(struct ofl_action *action, const struct sk_buff *skb);
};

struct ofl_action {
	u64 packets;
	u64 bytes;
	const struct ofl_action_ops *ops;
	u32 rate;
};

struct ofl_counter {
	u64 reads;
	u64 cached;
};

struct ofl_flow {
	struct list_head aging;
	struct ofl_action *action;
	struct ofl_counter *counter;
	unsigned long used;
	unsigned long timeout;
	u8 protocol;
	u8 priority;
	bool in_hardware;
	struct rcu_head rcu;
};

static struct ofl_flow __rcu *ofl_table[OFL_PROTOCOLS];
static LIST_HEAD(ofl_aging);
/* Guards the table and the list. */
static DEFINE_MUTEX(ofl_mutex);
/* The firmware takes one command at a time. */
static DEFINE_MUTEX(ofl_firmware);

static void ofl_account(struct ofl_action *action, const struct sk_buff *skb)
{
	action->packets++;
	action->bytes += skb->len;
}

static const struct ofl_action_ops ofl_account_ops = { .apply = ofl_account };

static int ofl_receive(struct sk_buff *skb, struct net_device *dev, struct packet_type *type,
		       struct net_device *origin)
{
	const struct iphdr *header;
	struct ofl_flow *flow;
	struct iphdr copy;

	header = skb_header_pointer(skb, 0, sizeof(copy), &copy);
	flow = header ? rcu_dereference(ofl_table[header->protocol]) : NULL;
	if (flow) {
		WRITE_ONCE(flow->used, jiffies);
		flow->action->ops->apply(flow->action, skb);
	}
	consume_skb(skb);
	return NET_RX_SUCCESS;
}

static struct packet_type ofl_packets = { .type = htons(ETH_P_IP), .func = ofl_receive };

static struct ofl_flow *ofl_find(u8 protocol)
{
	return rcu_dereference_protected(ofl_table[protocol], lockdep_is_held(&ofl_mutex));
}

static void ofl_flow_free_rcu(struct rcu_head *rcu)
{
	struct ofl_flow *flow = container_of(rcu, struct ofl_flow, rcu);

	kfree(flow->counter);
	kfree(flow->action);
	kfree(flow);
}

static void ofl_age(struct work_struct *work);
static DECLARE_DELAYED_WORK(ofl_age_work, ofl_age);

/* An idle flow leaves the hardware, and is matched in software from then on. */
static void ofl_age(struct work_struct *work)
{
	struct ofl_flow *flow, *next;

	guard(mutex)(&ofl_mutex);
	list_for_each_entry_safe(flow, next, &ofl_aging, aging) {
		if (time_before(jiffies, READ_ONCE(flow->used) + flow->timeout))
			continue;
		flow->in_hardware = false;
		list_del(&flow->aging);
	}
	if (!list_empty(&ofl_aging))
		schedule_delayed_work(&ofl_age_work, OFL_AGE_PERIOD);
}

static long ofl_add(u8 protocol, unsigned int timeout_ms)
{
	struct ofl_flow *flow;

	guard(mutex)(&ofl_mutex);
	if (ofl_find(protocol))
		return -EEXIST;
	flow = kzalloc(sizeof(*flow), GFP_KERNEL);
	if (!flow)
		return -ENOMEM;
	flow->action = kzalloc(sizeof(*flow->action), GFP_KERNEL);
	if (!flow->action) {
		kfree(flow);
		return -ENOMEM;
	}
	flow->action->ops = &ofl_account_ops;
	flow->protocol = protocol;
	flow->used = jiffies;
	flow->timeout = msecs_to_jiffies(timeout_ms);
	flow->in_hardware = true;
	INIT_LIST_HEAD(&flow->aging);
	if (timeout_ms) {
		list_add_tail(&flow->aging, &ofl_aging);
		schedule_delayed_work(&ofl_age_work, OFL_AGE_PERIOD);
	}
	rcu_assign_pointer(ofl_table[protocol], flow);
	return 0;
}

static long ofl_delete(u8 protocol, unsigned int unused)
{
	struct ofl_flow *flow;

	guard(mutex)(&ofl_firmware);
	guard(mutex)(&ofl_mutex);
	flow = ofl_find(protocol);
	if (!flow)
		return -ENOENT;
	RCU_INIT_POINTER(ofl_table[protocol], NULL);
	if (!list_empty(&flow->aging))
		list_del_init(&flow->aging);
	call_rcu(&flow->rcu, ofl_flow_free_rcu);
	return 0;
}

static long ofl_reprioritize(u8 protocol, unsigned int priority)
{
	struct ofl_flow *old, *flow;

	guard(mutex)(&ofl_firmware);
	guard(mutex)(&ofl_mutex);
	old = ofl_find(protocol);
	if (!old)
		return -ENOENT;
	flow = kmemdup(old, sizeof(*old), GFP_KERNEL);
	if (!flow)
		return -ENOMEM;
	flow->priority = priority;
	old->counter = NULL;
	if (list_empty(&old->aging))
		INIT_LIST_HEAD(&flow->aging);
	else
		list_replace_init(&old->aging, &flow->aging);
	rcu_assign_pointer(ofl_table[protocol], flow);
	call_rcu(&old->rcu, ofl_flow_free_rcu);
	return 0;
}

static long ofl_set_rate(u8 protocol, unsigned int rate)
{
	struct ofl_flow *flow;

	guard(mutex)(&ofl_mutex);
	flow = ofl_find(protocol);
	if (!flow)
		return -ENOENT;
	flow->action->rate = rate;
	return 0;
}

static long ofl_bind_counter(u8 protocol, unsigned int unused)
{
	struct ofl_flow *flow;

	guard(mutex)(&ofl_mutex);
	flow = ofl_find(protocol);
	if (!flow || flow->counter)
		return -EINVAL;
	flow->counter = kzalloc(sizeof(*flow->counter), GFP_KERNEL);
	return flow->counter ? 0 : -ENOMEM;
}

static long ofl_unbind_counter(u8 protocol, unsigned int unused)
{
	struct ofl_flow *flow;

	guard(mutex)(&ofl_mutex);
	flow = ofl_find(protocol);
	if (!flow)
		return -ENOENT;
	kfree(flow->counter);
	flow->counter = NULL;
	return 0;
}

static long ofl_query(u8 protocol, unsigned int unused)
{
	struct ofl_flow *flow;

	guard(mutex)(&ofl_firmware);
	scoped_guard(mutex, &ofl_mutex)
		flow = ofl_find(protocol);
	if (!flow || !flow->counter)
		return -ENOENT;
	/* The firmware needs this long to latch its counters. */
	msleep(30);
	flow->counter->cached = flow->action->packets;
	flow->counter->reads++;
	return flow->counter->cached & INT_MAX;
}

static long (*const ofl_ioctls[])(u8, unsigned int) = {
	ofl_add, ofl_delete, ofl_reprioritize, ofl_set_rate, ofl_bind_counter, ofl_unbind_counter,
	ofl_query,
};

/* The argument has a value above the protocol. */
static long ofl_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	cmd -= OFL_FIRST_IOCTL;
	if (cmd >= ARRAY_SIZE(ofl_ioctls))
		return -ENOTTY;
	return ofl_ioctls[cmd](arg & 0xff, arg >> 8);
}

static const struct file_operations ofl_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = ofl_ioctl,
};

static struct miscdevice ofl_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "offlow",
	.fops = &ofl_fops,
};

static int __init ofl_init(void)
{
	int error = misc_register(&ofl_device);

	if (!error)
		dev_add_pack(&ofl_packets);
	return error;
}
module_init(ofl_init);

MODULE_DESCRIPTION("Offloaded flows, matched by IP protocol");
MODULE_LICENSE("GPL");
