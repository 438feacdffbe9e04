// SPDX-License-Identifier: GPL-2.0
/* The transmit ring of an Ethernet adapter. */
#include <linux/delay.h>
#include <linux/skbuff.h>
#include <linux/vmalloc.h>
#include "ioctldev.h"

#define NIC_MIN_RING	256
#define NIC_MAX_RING	4096
#define NIC_MAX_SEGMENT	256

struct nic_buffer {
	struct sk_buff *skb;
	u32 length;
	u32 stamp;
};

struct nic_adapter {
	struct mutex lock;	/* all that follows */
	struct nic_buffer *ring;
	unsigned int count, next_to_use, next_to_clean;
	unsigned long tx_packets, tx_bytes, tx_dropped, resets;
	bool up;
};

static struct nic_adapter nic = { .lock = __MUTEX_INITIALIZER(nic.lock), .count = 1024 };

static long nic_clean_tx(void)
{
	long cleaned = 0;

	while (nic.next_to_clean != nic.next_to_use) {
		struct nic_buffer *buffer = &nic.ring[nic.next_to_clean];

		nic.tx_packets++;
		nic.tx_bytes += buffer->length;
		consume_skb(buffer->skb);
		buffer->skb = NULL;
		if (++nic.next_to_clean == nic.count)
			nic.next_to_clean = 0;
		cleaned++;
	}
	return cleaned;
}

static void nic_reset_task(struct work_struct *work)
{
	/* Let the transfers that are under way end. */
	msleep(20);
	mutex_lock(&nic.lock);
	if (nic.up)
		nic_clean_tx();
	nic.resets++;
	mutex_unlock(&nic.lock);
}

static DECLARE_WORK(nic_reset, nic_reset_task);

static long nic_open(unsigned long unused)
{
	guard(mutex)(&nic.lock);
	if (nic.up)
		return -EBUSY;
	nic.ring = vcalloc(nic.count, sizeof(*nic.ring));
	if (!nic.ring)
		return -ENOMEM;
	nic.next_to_use = 0;
	nic.next_to_clean = 0;
	nic.up = true;
	return 0;
}

static long nic_close(unsigned long unused)
{
	guard(mutex)(&nic.lock);
	if (!nic.up)
		return -ENETDOWN;
	nic.up = false;
	cancel_work_sync(&nic_reset);
	nic_clean_tx();
	vfree(nic.ring);
	nic.ring = NULL;
	return 0;
}

static long nic_poll(unsigned long unused)
{
	guard(mutex)(&nic.lock);
	return nic.up ? nic_clean_tx() : -ENETDOWN;
}

static long nic_set_ringparam(unsigned long count)
{
	struct nic_buffer *ring;

	if (count < NIC_MIN_RING || count > NIC_MAX_RING)
		return -EINVAL;
	guard(mutex)(&nic.lock);
	if (nic.up) {
		ring = vcalloc(count, sizeof(*ring));
		if (!ring)
			return -ENOMEM;
		nic_clean_tx();
		vfree(nic.ring);
		nic.ring = ring;
	}
	nic.count = count;
	return 0;
}

static long nic_tx_timeout(unsigned long unused)
{
	schedule_work(&nic_reset);
	return 0;
}

static long nic_get_stats(unsigned long unused)
{
	guard(mutex)(&nic.lock);
	return nic.tx_packets;
}

static int nic_tx_map(struct sk_buff *skb)
{
	struct nic_buffer *buffer = &nic.ring[nic.next_to_use];

	buffer->skb = skb;
	buffer->stamp = jiffies;
	if (++nic.next_to_use == nic.count)
		nic.next_to_use = 0;
	if (skb->len > NIC_MAX_SEGMENT)
		return -EMSGSIZE;
	buffer->length = skb->len;
	return 0;
}

static ssize_t nic_xmit_frame(struct file *file, const char __user *from, size_t size, loff_t *pos)
{
	struct sk_buff *skb;
	int err;

	if (size > ETH_FRAME_LEN)
		return -EMSGSIZE;
	guard(mutex)(&nic.lock);
	if (!nic.up)
		return -ENETDOWN;
	if ((nic.next_to_use + 1) % nic.count == nic.next_to_clean)
		return -EBUSY;
	skb = alloc_skb(size, GFP_KERNEL);
	if (!skb)
		return -ENOMEM;
	err = copy_from_user(skb_put(skb, size), from, size) ? -EFAULT : nic_tx_map(skb);
	if (err) {
		nic.tx_dropped++;
		kfree_skb(skb);
		return err;
	}
	return size;
}

static const ioctldev_handler nic_handlers[] = {
	nic_open, nic_close, nic_poll, nic_set_ringparam, nic_tx_timeout, nic_get_stats,
};

static long nic_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	return ioctldev_call(nic_handlers, ARRAY_SIZE(nic_handlers), cmd, arg);
}

module_ioctldev(.unlocked_ioctl = nic_ioctl, .write = nic_xmit_frame);
MODULE_DESCRIPTION("The transmit ring of an Ethernet adapter");
MODULE_LICENSE("GPL");
