// SPDX-License-Identifier: GPL-2.0
/* The address cache of a LAN emulation client. */
#include <linux/rculist.h>
#include <linux/workqueue.h>
#include "ioctldev.h"

#define LEC_BUCKETS	8
#define LEC_VCCS	4

struct lec_vcc {
	unsigned int vci;
	unsigned long tx_packets;
};

struct lec_qos {
	u32 rate[30];
	struct lec_vcc *control;
	u32 burst[10];
};

struct lec_entry {
	struct hlist_node node;
	u32 mac;
	u32 flags;
	unsigned long last_used;
	struct lec_vcc *vcc;
	struct lec_qos *qos;
	struct rcu_head rcu;
};

static DEFINE_MUTEX(lec_mutex);
static struct hlist_head lec_table[LEC_BUCKETS];
static struct lec_vcc lec_vccs[LEC_VCCS];
static unsigned int lec_pending_mac, lec_pending_vci;
static void *lec_tlvs[16];
static unsigned int lec_nr_tlvs;

static struct hlist_head *lec_bucket(u32 mac)
{
	return &lec_table[mac % LEC_BUCKETS];
}

static struct lec_entry *lec_find(u32 mac)
{
	struct lec_entry *entry;

	hlist_for_each_entry_rcu(entry, lec_bucket(mac), node, lockdep_is_held(&lec_mutex)) {
		if (entry->mac == mac)
			return entry;
	}
	return NULL;
}

static struct lec_vcc *lec_vcc_connect(unsigned int vci)
{
	if (vci >= LEC_VCCS)
		return ERR_PTR(-EHOSTUNREACH);
	lec_vccs[vci].vci = vci;
	return &lec_vccs[vci];
}

static void lec_entry_free_rcu(struct rcu_head *rcu)
{
	struct lec_entry *entry = container_of(rcu, struct lec_entry, rcu);

	kfree(entry->qos);
	kfree(entry);
}

static long lec_arp_update(unsigned long mac)
{
	struct lec_entry *entry;

	guard(mutex)(&lec_mutex);
	entry = lec_find(mac);
	if (!entry) {
		entry = kzalloc(sizeof(*entry), GFP_KERNEL);
		if (!entry)
			return -ENOMEM;
		entry->mac = mac;
		entry->vcc = &lec_vccs[0];
	}
	entry->last_used = jiffies;
	hlist_add_head_rcu(&entry->node, lec_bucket(mac));
	return 0;
}

static long lec_arp_remove(unsigned long mac)
{
	struct lec_entry *entry;

	guard(mutex)(&lec_mutex);
	entry = lec_find(mac);
	if (!entry)
		return -ENOENT;
	hlist_del_rcu(&entry->node);
	call_rcu(&entry->rcu, lec_entry_free_rcu);
	return 0;
}

static long lec_set_qos(unsigned long mac)
{
	struct lec_entry *entry;
	struct lec_qos *qos;

	guard(mutex)(&lec_mutex);
	entry = lec_find(mac);
	if (!entry || entry->qos)
		return -EINVAL;
	qos = kzalloc(sizeof(*qos), GFP_KERNEL);
	if (!qos)
		return -ENOMEM;
	qos->control = &lec_vccs[1];
	rcu_assign_pointer(entry->qos, qos);
	return 0;
}

static long lec_change_flags(unsigned long arg)
{
	struct lec_entry *old, *entry;

	guard(mutex)(&lec_mutex);
	old = lec_find(arg & 0xff);
	if (!old)
		return -ENOENT;
	entry = kmemdup(old, sizeof(*old), GFP_KERNEL);
	if (!entry)
		return -ENOMEM;
	entry->flags = arg >> 8;
	hlist_replace_rcu(&old->node, &entry->node);
	call_rcu(&old->rcu, lec_entry_free_rcu);
	return 0;
}

static void lec_signal_work(struct work_struct *work)
{
	struct lec_entry *entry;

	guard(mutex)(&lec_mutex);
	entry = lec_find(lec_pending_mac);
	if (!entry)
		return;
	entry->vcc = lec_vcc_connect(lec_pending_vci);
	if (IS_ERR(entry->vcc))
		return;
	entry->last_used = jiffies;
}

static DECLARE_WORK(lec_signal, lec_signal_work);

static long lec_request_vcc(unsigned long arg)
{
	guard(mutex)(&lec_mutex);
	lec_pending_mac = arg & 0xff;
	lec_pending_vci = arg >> 8;
	schedule_work(&lec_signal);
	return 0;
}

static long lec_start_xmit(unsigned long mac)
{
	struct lec_entry *entry;
	struct lec_qos *qos;

	guard(rcu)();
	entry = lec_find(mac);
	if (!entry) {
		lec_vccs[0].tx_packets++;
		return 0;
	}
	qos = rcu_dereference(entry->qos);
	if (qos)
		qos->control->tx_packets++;
	entry->vcc->tx_packets++;
	entry->last_used = jiffies;
	return 0;
}

static long lec_flush(unsigned long unused)
{
	flush_work(&lec_signal);
	rcu_barrier();
	return 0;
}

static ssize_t lec_add_tlv(struct file *file, const char __user *from, size_t size, loff_t *pos)
{
	void *tlv;

	guard(mutex)(&lec_mutex);
	if (size > 255 || lec_nr_tlvs == ARRAY_SIZE(lec_tlvs))
		return -ENOSPC;
	tlv = memdup_user(from, size);
	if (IS_ERR(tlv))
		return PTR_ERR(tlv);
	lec_tlvs[lec_nr_tlvs++] = tlv;
	return size;
}

static const ioctldev_handler lec_handlers[] = {
	lec_arp_update, lec_arp_remove, lec_set_qos, lec_change_flags, lec_request_vcc,
	lec_start_xmit, lec_flush,
};

static long lec_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	return ioctldev_call(lec_handlers, ARRAY_SIZE(lec_handlers), cmd, arg);
}

module_ioctldev(.unlocked_ioctl = lec_ioctl, .write = lec_add_tlv);
MODULE_DESCRIPTION("The address cache of a LAN emulation client");
MODULE_LICENSE("GPL");
