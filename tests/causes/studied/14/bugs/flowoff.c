// SPDX-License-Identifier: GPL-2.0
/* The flow rules that a network card has taken over, with their actions and counters. */
#include <linux/timer.h>
#include <linux/workqueue.h>
#include "miscfront.h"

struct flo_packet {
	u32 key, mark, port;
};

struct flo_action {
	struct list_head node;
	void (*apply)(struct flo_packet *packet, u32 operand);
	u32 operand;
};

struct flo_rule {
	struct list_head node;
	struct list_head actions;
	u64 hw_bytes;
	u64 packets;
	u32 key, priority;
	bool expiring;
};

static struct flo_table {
	/* Guards all below. */
	spinlock_t lock;
	struct list_head rules;
	u32 last_key;
	struct flo_rule *stats_rule;
	struct timer_list stats_irq;
	struct work_struct expire;
} flo_table;

static void flo_set_mark(struct flo_packet *packet, u32 operand)
{
	packet->mark = operand;
}

static void flo_redirect(struct flo_packet *packet, u32 operand)
{
	packet->port = operand;
}

static struct flo_rule *flo_find(u32 key)
{
	struct flo_rule *rule;

	list_for_each_entry(rule, &flo_table.rules, node) {
		if (rule->key == key && !rule->expiring)
			return rule;
	}
	return NULL;
}

static void flo_free_actions(struct flo_rule *rule)
{
	struct flo_action *action, *next;

	list_for_each_entry_safe(action, next, &rule->actions, node)
		kfree(action);
}

static void flo_cancel_stats(struct flo_rule *rule)
{
	if (flo_table.stats_rule == rule)
		flo_table.stats_rule = NULL;
}

static void flo_stats_done(struct timer_list *timer)
{
	struct flo_rule *rule;

	spin_lock(&flo_table.lock);
	rule = flo_table.stats_rule;
	if (rule)
		rule->hw_bytes = rule->packets * 1514;
	flo_table.stats_rule = NULL;
	spin_unlock(&flo_table.lock);
}

/* Takes the oldest rule out of the card. */
static void flo_expire_work(struct work_struct *work)
{
	struct flo_rule *rule;

	spin_lock_bh(&flo_table.lock);
	rule = list_first_entry_or_null(&flo_table.rules, struct flo_rule, node);
	if (rule)
		rule->expiring = true;
	spin_unlock_bh(&flo_table.lock);
	if (!rule)
		return;
	/* The card drains the flow's queue. */
	msleep(20);
	spin_lock_bh(&flo_table.lock);
	flo_cancel_stats(rule);
	list_del(&rule->node);
	spin_unlock_bh(&flo_table.lock);
	flo_free_actions(rule);
	kfree(rule);
}

static long flo_add(unsigned long priority)
{
	struct flo_rule *rule = kzalloc(sizeof(*rule), GFP_KERNEL);

	if (!rule)
		return -ENOMEM;
	INIT_LIST_HEAD(&rule->actions);
	rule->priority = priority;
	spin_lock_bh(&flo_table.lock);
	rule->key = ++flo_table.last_key;
	list_add_tail(&rule->node, &flo_table.rules);
	spin_unlock_bh(&flo_table.lock);
	return 0;
}

static long flo_add_action(unsigned long arg)
{
	struct flo_action *action = kmalloc(sizeof(*action), GFP_KERNEL);
	struct flo_rule *rule;

	if (!action)
		return -ENOMEM;
	action->apply = ARG_BYTE(arg, 1) ? flo_redirect : flo_set_mark;
	action->operand = ARG_BYTE(arg, 2);
	spin_lock_bh(&flo_table.lock);
	rule = flo_find(ARG_BYTE(arg, 0));
	if (rule)
		list_add_tail(&action->node, &rule->actions);
	else
		kfree(action);
	spin_unlock_bh(&flo_table.lock);
	return rule ? 0 : -ENOENT;
}

static long flo_replace(unsigned long arg)
{
	struct flo_rule *old, *rule = kmalloc(sizeof(*rule), GFP_KERNEL);

	if (!rule)
		return -ENOMEM;
	spin_lock_bh(&flo_table.lock);
	old = flo_find(ARG_BYTE(arg, 0));
	if (old) {
		*rule = *old;
		rule->priority = ARG_BYTE(arg, 1);
		flo_cancel_stats(old);
		list_replace(&old->node, &rule->node);
	}
	spin_unlock_bh(&flo_table.lock);
	kfree(old ?: rule);
	return old ? 0 : -ENOENT;
}

static long flo_delete(unsigned long key)
{
	struct flo_rule *rule;

	spin_lock_bh(&flo_table.lock);
	rule = flo_find(key);
	if (rule)
		list_del(&rule->node);
	spin_unlock_bh(&flo_table.lock);
	if (!rule)
		return -ENOENT;
	flo_free_actions(rule);
	kfree(rule);
	return 0;
}

static long flo_flush(unsigned long arg)
{
	struct flo_rule *rule, *next;

	spin_lock_bh(&flo_table.lock);
	flo_table.stats_rule = NULL;
	list_for_each_entry_safe(rule, next, &flo_table.rules, node) {
		list_del(&rule->node);
		flo_free_actions(rule);
		kfree(rule);
	}
	spin_unlock_bh(&flo_table.lock);
	return 0;
}

static long flo_request_stats(unsigned long key)
{
	spin_lock_bh(&flo_table.lock);
	flo_table.stats_rule = flo_find(key);
	mod_timer(&flo_table.stats_irq, jiffies + 2);
	spin_unlock_bh(&flo_table.lock);
	return 0;
}

static long flo_expire(unsigned long arg)
{
	schedule_work(&flo_table.expire);
	return 0;
}

/* Runs a packet with the given key through the table. */
static ssize_t flo_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct flo_packet packet = {};
	struct flo_action *action;
	struct flo_rule *rule;
	int err = kstrtou32_from_user(buf, len, 10, &packet.key);

	if (err)
		return err;
	spin_lock_bh(&flo_table.lock);
	rule = flo_find(packet.key);
	if (rule) {
		rule->packets++;
		list_for_each_entry(action, &rule->actions, node)
			action->apply(&packet, action->operand);
	}
	spin_unlock_bh(&flo_table.lock);
	return len;
}

static const ioctl_handler_t flo_ioctls[] = {
	flo_add, flo_add_action, flo_replace, flo_delete, flo_flush, flo_request_stats, flo_expire,
};

DEFINE_MISC_FRONT(flo);

static int __init flo_init(void)
{
	spin_lock_init(&flo_table.lock);
	INIT_LIST_HEAD(&flo_table.rules);
	timer_setup(&flo_table.stats_irq, flo_stats_done, 0);
	INIT_WORK(&flo_table.expire, flo_expire_work);
	return misc_register(&flo_misc);
}
module_init(flo_init);

MODULE_DESCRIPTION("Offloaded flow rules");
MODULE_LICENSE("GPL");
