// SPDX-License-Identifier: GPL-2.0
/* Advertising instances of a radio controller. */
#include <linux/timer.h>
#include "cmdnode.h"

#define BTADV_MAX	4

struct btadv_instance {
	struct timer_list expiry;
	bool active, directed;
	u8 data[251];
};

struct btadv_key {
	u32 words[4];
};

struct btadv_sync {
	unsigned int interval, reports;
};

static struct btadv_dev {
	struct btadv_instance *instances[BTADV_MAX];
	struct btadv_key *irk;
	struct btadv_sync *sync;
	void *responses[32];
	unsigned int nr_responses;
	u32 address;
} btadv;
static DEFINE_MUTEX(btadv_lock);

static void btadv_expire(struct timer_list *timer)
{
	struct btadv_instance *adv = from_timer(adv, timer, expiry);

	WRITE_ONCE(adv->active, false);
}

static long btadv_add(struct file *file, unsigned long arg)
{
	struct btadv_instance *adv;

	guard(mutex)(&btadv_lock);
	if (btadv.instances[arg % BTADV_MAX])
		return -EEXIST;
	adv = kzalloc(sizeof(*adv), GFP_KERNEL);
	if (!adv)
		return -ENOMEM;
	adv->active = true;
	timer_setup(&adv->expiry, btadv_expire, 0);
	mod_timer(&adv->expiry, jiffies + msecs_to_jiffies(arg >> 8));
	btadv.instances[arg % BTADV_MAX] = adv;
	return 0;
}

static long btadv_pause(struct file *file, unsigned long id)
{
	guard(mutex)(&btadv_lock);
	if (!btadv.instances[id % BTADV_MAX])
		return -ENOENT;
	WRITE_ONCE(btadv.instances[id % BTADV_MAX]->active, false);
	return 0;
}

static long btadv_remove(struct file *file, unsigned long id)
{
	struct btadv_instance *adv;

	guard(mutex)(&btadv_lock);
	adv = btadv.instances[id % BTADV_MAX];
	if (!adv)
		return -ENOENT;
	btadv.instances[id % BTADV_MAX] = NULL;
	if (READ_ONCE(adv->active))
		timer_shutdown_sync(&adv->expiry);
	kfree(adv);
	return 0;
}

static struct btadv_key *btadv_derive_key(u32 seed)
{
	struct btadv_key *key;

	if (hweight32(seed) < 4)
		return ERR_PTR(-EKEYREJECTED);
	key = kmalloc(sizeof(*key), GFP_KERNEL);
	if (!key)
		return ERR_PTR(-ENOMEM);
	for (int i = 0; i < ARRAY_SIZE(key->words); i++)
		key->words[i] = rol32(seed, 7 * i);
	return key;
}

static long btadv_set_privacy(struct file *file, unsigned long seed)
{
	guard(mutex)(&btadv_lock);
	kfree(btadv.irk);
	btadv.irk = seed ? btadv_derive_key(seed) : NULL;
	return PTR_ERR_OR_ZERO(btadv.irk);
}

static void btadv_rotate(struct work_struct *work)
{
	guard(mutex)(&btadv_lock);
	if (btadv.irk)
		btadv.address = btadv.address * 31 + btadv.irk->words[btadv.address & 3];
}

static DECLARE_DELAYED_WORK(btadv_rotate_work, btadv_rotate);

static long btadv_rotate_after(struct file *file, unsigned long ms)
{
	mod_delayed_work(system_wq, &btadv_rotate_work, msecs_to_jiffies(ms));
	return 0;
}

static long btadv_sync_create(struct file *file, unsigned long interval)
{
	guard(mutex)(&btadv_lock);
	if (!btadv.sync)
		btadv.sync = kzalloc(sizeof(*btadv.sync), GFP_KERNEL);
	if (!btadv.sync)
		return -ENOMEM;
	btadv.sync->interval = clamp(interval, 1UL, 100UL);
	return 0;
}

static long btadv_sync_receive(struct file *file, unsigned long count)
{
	guard(mutex)(&btadv_lock);
	if (!btadv.sync)
		return -ENOTCONN;
	while (count--) {
		fsleep(btadv.sync->interval * USEC_PER_MSEC);
		btadv.sync->reports++;
	}
	return 0;
}

static long btadv_sync_lost(struct file *file, unsigned long reason)
{
	struct btadv_sync *sync = btadv.sync;

	btadv.sync = NULL;
	kfree(sync);
	return 0;
}

static ssize_t btadv_scan_rsp(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	void *data = kmalloc(len, GFP_KERNEL);

	if (!data || copy_from_user(data, buf, len)) {
		kfree(data);
		return -EFAULT;
	}
	guard(mutex)(&btadv_lock);
	swap(data, btadv.responses[btadv.nr_responses]);
	btadv.nr_responses = (btadv.nr_responses + 1) % ARRAY_SIZE(btadv.responses);
	kfree(data);
	return len;
}

static const cmdnode_fn btadv_cmds[] = {
	btadv_add, btadv_pause, btadv_remove, btadv_set_privacy, btadv_rotate_after,
	btadv_sync_create, btadv_sync_receive, btadv_sync_lost,
};

DEFINE_CMDNODE(btadv, .write = btadv_scan_rsp);
module_misc_device(btadv_misc);

MODULE_DESCRIPTION("Advertising instances of a radio controller");
MODULE_LICENSE("GPL");
