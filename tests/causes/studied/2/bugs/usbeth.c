// SPDX-License-Identifier: GPL-2.0
/* A USB network adapter, which frames packets in a tasklet. */
#include "chardev.h"
#include <linux/interrupt.h>
#include <linux/skbuff.h>

enum { ETH_MTU = FIRST_IOCTL, ETH_RECEIVE, ETH_SEND, ETH_COMPLETE, ETH_RESET, ETH_BACKLOG,
	ETH_MODE };

struct eth_framing {
	unsigned int (*trailer)(unsigned int size);
};

static unsigned int usbeth_pad(unsigned int size)
{
	return -size & 3;
}

static unsigned int usbeth_checksum(unsigned int size)
{
	return 4;
}

/* Framing 2 is reserved. */
static const struct eth_framing framings[] = { { usbeth_pad }, { usbeth_checksum }, {} };
static struct sk_buff_head pending;
static DEFINE_SPINLOCK(eth_lock);
static struct {
	const struct eth_framing *framing;
	unsigned int mtu, urb_size, bytes;
	struct sk_buff *in_flight;
} eth = { framings, 1500, 1514 };

static void usbeth_transmit(struct tasklet_struct *tasklet)
{
	struct sk_buff *skb;

	guard(spinlock)(&eth_lock);
	if (eth.in_flight)
		return;
	skb = __skb_dequeue(&pending);
	if (skb)
		eth.bytes += eth.framing->trailer(skb->len);
	eth.in_flight = skb;
}

static DECLARE_TASKLET(transmitter, usbeth_transmit);

static noinline long usbeth_change_mtu(unsigned long mtu)
{
	if (mtu < 68 || mtu > 9000)
		return -EINVAL;
	eth.mtu = mtu;
	if (mtu + 14 < eth.urb_size)
		eth.urb_size = mtu + 14;
	return 0;
}

static noinline long usbeth_receive(unsigned int size)
{
	struct sk_buff *skb = alloc_skb(eth.urb_size, GFP_ATOMIC);

	if (!skb)
		return -ENOMEM;
	skb_put_zero(skb, min(size, eth.mtu + 14));
	eth.bytes += skb->len;
	consume_skb(skb);
	return 0;
}

static noinline long usbeth_send(unsigned int size)
{
	struct sk_buff *skb = alloc_skb(eth.mtu, GFP_ATOMIC);

	if (!skb)
		return -ENOMEM;
	skb_put_zero(skb, min(size, eth.mtu));
	__skb_queue_tail(&pending, skb);
	tasklet_schedule(&transmitter);
	return 0;
}

static noinline long usbeth_complete(void)
{
	if (!eth.in_flight)
		return -ENOENT;
	eth.bytes += eth.in_flight->len;
	consume_skb(eth.in_flight);
	eth.in_flight = NULL;
	tasklet_schedule(&transmitter);
	return 0;
}

static noinline long usbeth_reset(void)
{
	kfree_skb(eth.in_flight);
	eth.in_flight = NULL;
	__skb_queue_purge(&pending);
	memset(&pending, 0, sizeof(pending));
	eth.bytes = 0;
	return 0;
}

static noinline long usbeth_set_framing(unsigned long mode)
{
	if (mode >= ARRAY_SIZE(framings))
		return -EINVAL;
	eth.framing = &framings[mode];
	return 0;
}

static long usbeth_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	guard(spinlock_bh)(&eth_lock);
	switch (cmd) {
	case ETH_MTU:
		return usbeth_change_mtu(arg);
	case ETH_RECEIVE:
		return usbeth_receive(arg);
	case ETH_SEND:
		return usbeth_send(arg);
	case ETH_COMPLETE:
		return usbeth_complete();
	case ETH_RESET:
		return usbeth_reset();
	case ETH_BACKLOG:
		return skb_queue_len(&pending);
	case ETH_MODE:
		return usbeth_set_framing(arg);
	}
	return -ENOTTY;
}

DEFINE_CHARDEV(usbeth, .unlocked_ioctl = usbeth_ioctl);

static int __init usbeth_init(void)
{
	skb_queue_head_init(&pending);
	return misc_register(&usbeth);
}
module_init(usbeth_init);

MODULE_DESCRIPTION("A USB network adapter, which frames packets in a tasklet");
MODULE_LICENSE("GPL");
