// SPDX-License-Identifier: GPL-2.0
/* An Ethernet adapter with a receive ring. What is written arrives from the wire. */
#include <linux/if_vlan.h>
#include <linux/skbuff.h>
#include "node.h"

#define ER_FRAME	120
#define ER_HEADER	14
#define ER_DONE		1

struct er_desc {
	u16 flags, len;
	u32 hash;
	u8 data[ER_FRAME];
};

struct er_adapter;

struct er_phy_ops {
	int (*speed)(struct er_adapter *er);
	void (*restart)(struct er_adapter *er);
};

struct er_adapter {
	struct er_desc *ring;
	unsigned int size, head, tail, coalesce, stalls, restarts;
	unsigned long packets, bytes;
	bool strip_fcs;
	DECLARE_BITMAP(vlans, VLAN_N_VID);
	const struct er_phy_ops *phy;
	struct timer_list watchdog;
	struct delayed_work poll;
};

static struct er_adapter *er_card;
static DEFINE_MUTEX(er_config_lock);
static DEFINE_SPINLOCK(er_ring_lock);

static int er_copper_speed(struct er_adapter *er)
{
	return er->restarts & 1 ? 100 : 1000;
}

static int er_fibre_speed(struct er_adapter *er)
{
	return 10000;
}

static void er_phy_restart(struct er_adapter *er)
{
	er->restarts++;
}

static const struct er_phy_ops er_phys[] = {
	{ er_copper_speed, er_phy_restart }, { er_fibre_speed, er_phy_restart },
};

static void er_watchdog(struct timer_list *timer)
{
	struct er_adapter *er = from_timer(er, timer, watchdog);

	spin_lock(&er_ring_lock);
	if (er->ring[er->tail].flags & ER_DONE)
		er->stalls++;
	spin_unlock(&er_ring_lock);
	mod_timer(timer, jiffies + 12);
}

static void er_poll(struct work_struct *work)
{
	struct er_adapter *er = container_of(work, struct er_adapter, poll.work);

	spin_lock_bh(&er_ring_lock);
	while (er->ring[er->tail].flags & ER_DONE) {
		struct er_desc *desc = &er->ring[er->tail];
		struct sk_buff *skb = alloc_skb(ER_FRAME, GFP_ATOMIC);

		if (!skb)
			break;
		skb_put_data(skb, desc->data + ER_HEADER, desc->len);
		er->packets++;
		er->bytes += skb->len;
		consume_skb(skb);
		desc->flags = 0;
		er->tail = (er->tail + 1) % er->size;
	}
	spin_unlock_bh(&er_ring_lock);
}

static ssize_t er_receive(struct file *file, const char __user *from, size_t count, loff_t *pos)
{
	struct er_adapter *er = er_card;
	struct er_desc *desc;
	u8 frame[ER_FRAME];

	if (count < ER_HEADER || count > ER_FRAME || copy_from_user(frame, from, count))
		return -EINVAL;
	guard(mutex)(&er_config_lock);
	spin_lock_bh(&er_ring_lock);
	desc = &er->ring[er->head];
	if (!(desc->flags & ER_DONE)) {
		memcpy(desc->data, frame, count);
		desc->len = count - ER_HEADER - (er->strip_fcs ? ETH_FCS_LEN : 0);
		desc->hash = frame[0] * 31 + frame[5];
		desc->flags = ER_DONE;
		er->head = (er->head + 1) % er->size;
	}
	spin_unlock_bh(&er_ring_lock);
	schedule_delayed_work(&er->poll, er->coalesce);
	return count;
}

static void er_down(struct er_adapter *er)
{
	timer_delete_sync(&er->watchdog);
	cancel_delayed_work_sync(&er->poll);
}

static void er_up(struct er_adapter *er)
{
	er->head = 0;
	er->tail = 0;
	mod_timer(&er->watchdog, jiffies + 12);
}

static long er_set_ring(struct file *file, unsigned long size)
{
	struct er_adapter *er = er_card;

	if (size < 8 || size > U16_MAX)
		return -EINVAL;
	er_down(er);
	kfree(er->ring);
	er->size = size;
	er->ring = kcalloc(size, sizeof(*er->ring), GFP_KERNEL | __GFP_NOWARN);
	er_up(er);
	return er->ring ? 0 : -ENOMEM;
}

static long er_set_coalesce(struct file *file, unsigned long ticks)
{
	er_card->coalesce = min(ticks, 20UL);
	return 0;
}

static long er_set_features(struct file *file, unsigned long features)
{
	er_card->strip_fcs = features & 1;
	return 0;
}

static long er_add_vid(struct file *file, unsigned long vid)
{
	if (vid > VLAN_N_VID)
		return -EINVAL;
	set_bit(vid, er_card->vlans);
	return 0;
}

static long er_kill_vid(struct file *file, unsigned long vid)
{
	if (vid >= VLAN_N_VID)
		return -EINVAL;
	clear_bit(vid, er_card->vlans);
	return 0;
}

static long er_set_port(struct file *file, unsigned long port)
{
	if (port >= ARRAY_SIZE(er_phys))
		return -EINVAL;
	er_card->phy = &er_phys[port];
	er_card->phy->restart(er_card);
	return 0;
}

static long er_get_link(struct file *file, unsigned long unused)
{
	return er_card->phy->speed(er_card) + er_card->stalls;
}

static const struct command er_commands[] = {
	{ er_set_ring }, { er_set_coalesce }, { er_set_features }, { er_add_vid }, { er_kill_vid },
	{ er_set_port }, { er_get_link },
};

static long er_ioctl(struct file *file, unsigned int number, unsigned long arg)
{
	guard(mutex)(&er_config_lock);
	return node_dispatch(er_commands, ARRAY_SIZE(er_commands), file, number, arg);
}

DEFINE_NODE(.write = er_receive, .unlocked_ioctl = er_ioctl);

static int __init er_init(void)
{
	struct er_adapter *er = kzalloc(sizeof(*er), GFP_KERNEL);

	if (!er)
		return -ENOMEM;
	er->size = 16;
	er->ring = kcalloc(er->size, sizeof(*er->ring), GFP_KERNEL);
	if (!er->ring) {
		kfree(er);
		return -ENOMEM;
	}
	er->phy = er_phys;
	timer_setup(&er->watchdog, er_watchdog, 0);
	INIT_DELAYED_WORK(&er->poll, er_poll);
	er_card = er;
	er_up(er);
	return misc_register(&node);
}
module_init(er_init);

MODULE_DESCRIPTION("An Ethernet adapter");
MODULE_LICENSE("GPL");
