// SPDX-License-Identifier: GPL-2.0
/* Classifies packets by rules, puts them into queues and keeps track of their flows. */
#include <linux/rculist.h>
#include <linux/timer.h>
#include "node.h"

#define FT_RULES	16

struct ft_counters {
	unsigned long packets, marks;
};

struct ft_queue {
	struct ft_counters *counters;
	unsigned long quantum, deficit, backlog;
};

struct ft_action {
	int (*apply)(struct ft_action *action, unsigned int key);
	unsigned long hits, mark;
	u8 cookie[96];
};

struct ft_rule {
	unsigned int key;
	struct ft_action *action;
	struct rcu_head rcu;
};

struct ft_flow {
	unsigned int key;
	unsigned long packets, expires;
	struct list_head link;
};

static DEFINE_MUTEX(ft_lock);
static DEFINE_SPINLOCK(ft_flow_lock);
static LIST_HEAD(ft_flows);
static struct ft_rule __rcu *ft_rules[FT_RULES];
static struct ft_counters ft_totals[4];
static struct ft_queue *ft_queues, *ft_default;
static unsigned int ft_nr_queues;
static unsigned long ft_timeout = 600 * HZ;
static struct timer_list ft_gc_timer;

static int ft_mark(struct ft_action *action, unsigned int key)
{
	action->hits++;
	return action->mark ^ key;
}

static struct ft_rule *ft_rule_at(unsigned long slot)
{
	return rcu_dereference_protected(ft_rules[slot % FT_RULES], lockdep_is_held(&ft_lock));
}

static void ft_rule_reclaim(struct rcu_head *head)
{
	struct ft_rule *rule = container_of(head, struct ft_rule, rcu);

	kfree(rule->action);
	kfree(rule);
}

static void ft_publish(unsigned long slot, struct ft_rule *rule)
{
	struct ft_rule *old = ft_rule_at(slot);

	rcu_assign_pointer(ft_rules[slot % FT_RULES], rule);
	if (old)
		call_rcu(&old->rcu, ft_rule_reclaim);
}

static long ft_add_rule(struct file *file, unsigned long key)
{
	struct ft_action *action = kzalloc(sizeof(*action), GFP_KERNEL);
	struct ft_rule *rule = kzalloc(sizeof(*rule), GFP_KERNEL);

	if (!rule || !action) {
		kfree(action);
		kfree(rule);
		return -ENOMEM;
	}
	action->apply = ft_mark;
	action->mark = key << 8;
	rule->key = key;
	rule->action = action;
	ft_publish(key, rule);
	return 0;
}

static long ft_delete_rule(struct file *file, unsigned long key)
{
	ft_publish(key, NULL);
	return 0;
}

/* The new rule takes the action over, with its count of hits. */
static long ft_change_rule(struct file *file, unsigned long key)
{
	struct ft_rule *old = ft_rule_at(key), *rule;

	if (!old)
		return -ENOENT;
	rule = kmemdup(old, sizeof(*old), GFP_KERNEL);
	if (!rule)
		return -ENOMEM;
	rule->key = key;
	ft_publish(key, rule);
	return 0;
}

static long ft_add_queues(struct file *file, unsigned long more)
{
	struct ft_queue *queues;

	if (!more || more > 64)
		return -EINVAL;
	queues = krealloc_array(ft_queues, ft_nr_queues + more, sizeof(*queues), GFP_KERNEL);
	if (!queues)
		return -ENOMEM;
	for (; more; more--, ft_nr_queues++)
		queues[ft_nr_queues] = (struct ft_queue){ &ft_totals[ft_nr_queues % 4], 1500 };
	ft_queues = queues;
	return 0;
}

static long ft_set_default(struct file *file, unsigned long index)
{
	if (index >= ft_nr_queues)
		return -EINVAL;
	ft_default = &ft_queues[index];
	return 0;
}

static long ft_set_timeout(struct file *file, unsigned long ticks)
{
	ft_timeout = ticks;
	return 0;
}

static void ft_track(unsigned int key)
{
	struct ft_flow *flow;

	spin_lock_bh(&ft_flow_lock);
	list_for_each_entry(flow, &ft_flows, link) {
		if (flow->key == key)
			goto found;
	}
	flow = kzalloc(sizeof(*flow), GFP_ATOMIC);
	if (!flow)
		goto out;
	flow->key = key;
	list_add(&flow->link, &ft_flows);
found:
	flow->packets++;
	flow->expires = jiffies + ft_timeout;
out:
	spin_unlock_bh(&ft_flow_lock);
}

static void ft_gc(struct timer_list *timer)
{
	struct ft_flow *flow;

	spin_lock(&ft_flow_lock);
	list_for_each_entry(flow, &ft_flows, link) {
		if (time_after(jiffies, flow->expires)) {
			list_del(&flow->link);
			kfree(flow);
		}
	}
	spin_unlock(&ft_flow_lock);
	mod_timer(timer, jiffies + 4);
}

static long ft_classify(struct file *file, unsigned long key)
{
	struct ft_queue *queue = ft_default;
	struct ft_rule *rule;
	int mark = 0;

	rcu_read_lock();
	rule = rcu_dereference(ft_rules[key % FT_RULES]);
	if (rule && rule->key == key) {
		mark = rule->action->apply(rule->action, key);
		queue = ft_nr_queues ? &ft_queues[key % ft_nr_queues] : NULL;
	}
	rcu_read_unlock();
	if (!queue)
		return -ENETDOWN;
	queue->counters->packets++;
	queue->counters->marks += !!mark;
	queue->backlog++;
	ft_track(key);
	return 0;
}

static const struct command ft_commands[] = {
	{ ft_add_rule }, { ft_delete_rule }, { ft_change_rule }, { ft_add_queues },
	{ ft_set_default }, { ft_set_timeout }, { ft_classify },
};

static long ft_ioctl(struct file *file, unsigned int number, unsigned long arg)
{
	guard(mutex)(&ft_lock);
	return node_dispatch(ft_commands, ARRAY_SIZE(ft_commands), file, number, arg);
}

DEFINE_NODE(.unlocked_ioctl = ft_ioctl);

static int __init ft_init(void)
{
	timer_setup(&ft_gc_timer, ft_gc, 0);
	mod_timer(&ft_gc_timer, jiffies + 4);
	return misc_register(&node);
}
module_init(ft_init);

MODULE_DESCRIPTION("A flow classifier");
MODULE_LICENSE("GPL");
