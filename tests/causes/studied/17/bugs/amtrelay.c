// SPDX-License-Identifier: GPL-2.0
/* A relay that copies one multicast group into a tunnel for each gateway that has joined. */
#include <linux/ktime.h>
#include <linux/rcupdate.h>
#include <linux/timer.h>
#include <linux/workqueue.h>
#include "frontend.h"

#define AMTRELAY_MAX_MEMBERS	8
#define AMTRELAY_MAX_REPORT	200
#define AMTRELAY_IDLE_TIME	msecs_to_jiffies(60)

struct amtrelay_tunnel {
	struct list_head list;
	u32 gateway, nonce;
	bool member;
	struct timer_list idle_timer;
	u64 tx_packets, tx_bytes, queries;
	ktime_t last_heard;
	struct work_struct query_work;
};

struct amtrelay_members {
	struct rcu_head rcu;
	unsigned int count;
	struct amtrelay_tunnel *tunnels[AMTRELAY_MAX_MEMBERS];
};

struct amtrelay_report {
	struct list_head list;
	u8 records[];
};

static LIST_HEAD(amtrelay_tunnels);
static LIST_HEAD(amtrelay_reports);
static DEFINE_SPINLOCK(amtrelay_lock);
static struct amtrelay_members __rcu *amtrelay_group;
/* Keepalives mostly come from the gateway that sent the last one. */
static struct amtrelay_tunnel *amtrelay_recent;
static u32 amtrelay_recent_gateway;

static struct amtrelay_tunnel *amtrelay_find(u32 gateway)
{
	struct amtrelay_tunnel *tunnel;

	list_for_each_entry(tunnel, &amtrelay_tunnels, list) {
		if (tunnel->gateway == gateway)
			return tunnel;
	}
	return NULL;
}

static void amtrelay_tunnel_expire(struct timer_list *timer)
{
	struct amtrelay_tunnel *tunnel = from_timer(tunnel, timer, idle_timer);

	guard(spinlock)(&amtrelay_lock);
	if (list_empty(&tunnel->list))
		return;
	if (tunnel->member || work_busy(&tunnel->query_work)) {
		mod_timer(timer, jiffies + AMTRELAY_IDLE_TIME);
		return;
	}
	list_del(&tunnel->list);
	kfree(tunnel);
}

static void amtrelay_query_work(struct work_struct *work)
{
	struct amtrelay_tunnel *tunnel = container_of(work, struct amtrelay_tunnel, query_work);

	/* Queries are spread out, so that the gateways do not all answer at once. */
	usleep_range(4000, 5000);
	tunnel->queries++;
	mod_timer(&tunnel->idle_timer, jiffies + AMTRELAY_IDLE_TIME);
}

static int amtrelay_request(u32 gateway, u32 nonce)
{
	struct amtrelay_tunnel *tunnel;

	guard(spinlock_bh)(&amtrelay_lock);
	tunnel = amtrelay_find(gateway);
	if (!tunnel) {
		tunnel = kzalloc(sizeof(*tunnel), GFP_ATOMIC);
		if (!tunnel)
			return -ENOMEM;
		tunnel->gateway = gateway;
		timer_setup(&tunnel->idle_timer, amtrelay_tunnel_expire, 0);
		INIT_WORK(&tunnel->query_work, amtrelay_query_work);
		list_add_tail(&tunnel->list, &amtrelay_tunnels);
	}
	tunnel->nonce = nonce;
	tunnel->last_heard = ktime_get();
	schedule_work(&tunnel->query_work);
	return 0;
}

static int amtrelay_teardown(u32 gateway, u32 nonce)
{
	struct amtrelay_tunnel *tunnel;

	spin_lock_bh(&amtrelay_lock);
	tunnel = amtrelay_find(gateway);
	if (!tunnel || tunnel->member) {
		spin_unlock_bh(&amtrelay_lock);
		return tunnel ? -EBUSY : -ENOENT;
	}
	list_del_init(&tunnel->list);
	if (amtrelay_recent == tunnel)
		amtrelay_recent = NULL;
	spin_unlock_bh(&amtrelay_lock);
	timer_delete_sync(&tunnel->idle_timer);
	cancel_work_sync(&tunnel->query_work);
	kfree(tunnel);
	return 0;
}

static int amtrelay_keepalive(u32 gateway, u32 nonce)
{
	guard(spinlock_bh)(&amtrelay_lock);
	if (!amtrelay_recent || amtrelay_recent_gateway != gateway) {
		amtrelay_recent = amtrelay_find(gateway);
		amtrelay_recent_gateway = gateway;
	}
	if (!amtrelay_recent)
		return -ENOENT;
	amtrelay_recent->last_heard = ktime_get();
	return 0;
}

static struct amtrelay_members *amtrelay_locked_group(void)
{
	return rcu_dereference_protected(amtrelay_group, lockdep_is_held(&amtrelay_lock));
}

static int amtrelay_join(u32 gateway, u32 nonce)
{
	struct amtrelay_members *old, *new;
	struct amtrelay_tunnel *tunnel;

	guard(spinlock_bh)(&amtrelay_lock);
	old = amtrelay_locked_group();
	tunnel = amtrelay_find(gateway);
	if (!tunnel || tunnel->member || (old && old->count == AMTRELAY_MAX_MEMBERS))
		return -EINVAL;
	new = old ? kmemdup(old, sizeof(*old), GFP_ATOMIC) : kzalloc(sizeof(*new), GFP_ATOMIC);
	if (!new)
		return -ENOMEM;
	new->tunnels[new->count++] = tunnel;
	tunnel->member = true;
	rcu_assign_pointer(amtrelay_group, new);
	if (old)
		kfree_rcu(old, rcu);
	return 0;
}

static int amtrelay_leave(u32 gateway, u32 nonce)
{
	struct amtrelay_members *old, *new;
	struct amtrelay_tunnel *tunnel;

	guard(spinlock_bh)(&amtrelay_lock);
	old = amtrelay_locked_group();
	tunnel = amtrelay_find(gateway);
	if (!tunnel || !tunnel->member)
		return -EINVAL;
	new = kzalloc(sizeof(*new), GFP_ATOMIC);
	if (!new)
		return -ENOMEM;
	for (unsigned int i = 0; i < old->count; i++) {
		if (old->tunnels[i] != tunnel)
			new->tunnels[new->count++] = old->tunnels[i];
	}
	tunnel->member = false;
	mod_timer(&tunnel->idle_timer, jiffies + AMTRELAY_IDLE_TIME);
	rcu_assign_pointer(amtrelay_group, new);
	kfree(old);
	return 0;
}

static void amtrelay_encapsulate(struct amtrelay_tunnel *tunnel, unsigned int len)
{
	tunnel->tx_packets++;
	tunnel->tx_bytes += len;
	udelay(len);
}

static int amtrelay_forward(u32 unused, u32 len)
{
	struct amtrelay_members *members;

	if (len > 1500)
		return -EMSGSIZE;
	rcu_read_lock();
	members = rcu_dereference(amtrelay_group);
	for (unsigned int i = 0; members && i < members->count; i++)
		amtrelay_encapsulate(members->tunnels[i], len);
	rcu_read_unlock();
	return 0;
}

static int (*const amtrelay_messages[])(u32, u32) = {
	amtrelay_request, amtrelay_teardown, amtrelay_keepalive, amtrelay_join, amtrelay_leave,
	amtrelay_forward,
};

static long amtrelay_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	cmd -= FIRST_IOCTL;
	if (cmd >= ARRAY_SIZE(amtrelay_messages))
		return -ENOTTY;
	return amtrelay_messages[cmd](ARG_ID(arg), ARG_VALUE(arg));
}

/* Keeps a membership report for the upstream router. */
static ssize_t amtrelay_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct amtrelay_report *report;

	if (len > AMTRELAY_MAX_REPORT)
		return -EMSGSIZE;
	report = kmalloc(struct_size(report, records, len), GFP_KERNEL);
	if (!report)
		return -ENOMEM;
	if (copy_from_user(report->records, buf, len)) {
		kfree(report);
		return -EFAULT;
	}
	guard(spinlock_bh)(&amtrelay_lock);
	list_add_tail(&report->list, &amtrelay_reports);
	return len;
}

static const struct file_operations amtrelay_fops = {
	.owner = THIS_MODULE,
	.write = amtrelay_write,
	.unlocked_ioctl = amtrelay_ioctl,
};

static struct miscdevice amtrelay_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "amtrelay",
	.fops = &amtrelay_fops,
};
module_misc_device(amtrelay_misc);

MODULE_DESCRIPTION("Multicast tunnel relay");
MODULE_LICENSE("GPL");
