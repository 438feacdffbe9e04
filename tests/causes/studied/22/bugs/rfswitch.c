// SPDX-License-Identifier: GPL-2.0
/* Radio switches behind a slow firmware, which answers commands and takes state changes. */
#include <linux/completion.h>
#include <linux/workqueue.h>
#include "ctlnode.h"

#define RFS_RADIOS	4

struct rfs_radio {
	bool soft_blocked, hard_blocked;
	unsigned int changes;
};

struct rfs_query {
	struct list_head link;
	struct rfs_radio *radio;
	struct completion answered;
	int state;
};

struct rfs_change {
	struct work_struct work;
	struct rfs_radio *radio;
	bool blocked;
};

static struct rfs_radio rfs_radios[RFS_RADIOS];
static DEFINE_SPINLOCK(rfs_lock);
static LIST_HEAD(rfs_queries);
static atomic_t rfs_pending;
static DECLARE_WAIT_QUEUE_HEAD(rfs_settled);
static unsigned int rfs_latency_ms = 4;

static void rfs_firmware_event(struct timer_list *unused)
{
	struct rfs_query *query, *next;

	spin_lock(&rfs_lock);
	list_for_each_entry_safe(query, next, &rfs_queries, link) {
		query->state = query->radio->soft_blocked | query->radio->hard_blocked << 1;
		list_del(&query->link);
		complete(&query->answered);
	}
	spin_unlock(&rfs_lock);
}

static DEFINE_TIMER(rfs_firmware, rfs_firmware_event);

static long rfs_query_state(unsigned int nr, unsigned long timeout_ms)
{
	struct rfs_query *query = kzalloc(sizeof(*query), GFP_KERNEL);
	long result = -ETIMEDOUT;

	if (!query)
		return -ENOMEM;
	query->radio = &rfs_radios[nr];
	init_completion(&query->answered);
	spin_lock_bh(&rfs_lock);
	list_add_tail(&query->link, &rfs_queries);
	spin_unlock_bh(&rfs_lock);
	timer_reduce(&rfs_firmware, jiffies + msecs_to_jiffies(rfs_latency_ms));
	if (wait_for_completion_timeout(&query->answered, msecs_to_jiffies(timeout_ms)))
		result = query->state;
	kfree(query);
	return result;
}

static void rfs_change_work(struct work_struct *work)
{
	struct rfs_change *change = container_of(work, struct rfs_change, work);
	struct rfs_radio *radio = change->radio;
	bool blocked = change->blocked;

	kfree(change);
	if (!blocked && READ_ONCE(radio->hard_blocked)) {
		pr_debug("rfswitch: the hardware switch is off\n");
		return;
	}
	WRITE_ONCE(radio->soft_blocked, blocked);
	radio->changes++;
	if (atomic_dec_and_test(&rfs_pending))
		wake_up(&rfs_settled);
}

static long rfs_set_block(unsigned int nr, unsigned long blocked)
{
	struct rfs_change *change = kzalloc(sizeof(*change), GFP_KERNEL);

	if (!change)
		return -ENOMEM;
	change->radio = &rfs_radios[nr];
	change->blocked = blocked;
	INIT_WORK(&change->work, rfs_change_work);
	atomic_inc(&rfs_pending);
	schedule_work(&change->work);
	return 0;
}

static long rfs_hardware_switch(unsigned int nr, unsigned long blocked)
{
	WRITE_ONCE(rfs_radios[nr].hard_blocked, blocked);
	return 0;
}

static long rfs_set_power_save(unsigned int nr, unsigned long on)
{
	rfs_latency_ms = on ? 80 : 4;
	return 0;
}

static long rfs_suspend(unsigned int nr, unsigned long unused)
{
	wait_event(rfs_settled, !atomic_read(&rfs_pending));
	return 0;
}

/* Takes the name that the firmware announces. */
static ssize_t rfs_write(struct file *file, const char __user *from, size_t len, loff_t *pos)
{
	static char *aliases[16];
	static atomic_t next;
	char *alias;

	if (len > NAME_MAX)
		return -ENAMETOOLONG;
	alias = memdup_user_nul(from, len);
	if (IS_ERR(alias))
		return PTR_ERR(alias);
	kfree(xchg(&aliases[atomic_inc_return(&next) % ARRAY_SIZE(aliases)], alias));
	return len;
}

static const ctl_handler rfs_handlers[] = {
	rfs_query_state, rfs_set_block, rfs_hardware_switch, rfs_set_power_save, rfs_suspend,
};

static long rfs_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	if (CTL_ID(arg) >= RFS_RADIOS)
		return -ENODEV;
	return ctl_dispatch(rfs_handlers, ARRAY_SIZE(rfs_handlers), cmd, arg);
}

CTL_NODE(rfs_node, .write = rfs_write, .unlocked_ioctl = rfs_ioctl);
builtin_misc_device(rfs_node);
MODULE_DESCRIPTION("Radio switches");
MODULE_LICENSE("GPL");
