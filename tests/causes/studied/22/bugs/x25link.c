// SPDX-License-Identifier: GPL-2.0
/* Virtual calls over packet links. A frame is kept, and sent again, until it is acknowledged. */
#include <linux/crc32.h>
#include <linux/skbuff.h>
#include <linux/timer.h>
#include "ctlnode.h"

#define X2L_SLOTS	4
#define X2L_MAX_FRAME	256
#define X2L_T2		msecs_to_jiffies(40)

struct x2l_neigh {
	bool up;
	unsigned int mtu;
	u64 frames;
	u32 fcs;
};

struct x2l_call {
	bool connected;
	struct x2l_neigh *neigh;
	struct sk_buff_head unacked;
	struct timer_list t2;
	u32 facilities_sum;
};

struct x2l_facilities {
	u8 window, packet_size, called_len;
	u8 called[20];
};

static DEFINE_SPINLOCK(x2l_lock);
static struct x2l_neigh x2l_neighs[X2L_SLOTS];
static struct x2l_call x2l_calls[X2L_SLOTS];

static int x2l_transmit(struct x2l_neigh *neigh, struct sk_buff *skb)
{
	if (skb->len > neigh->mtu) {
		kfree_skb(skb);
		return -EMSGSIZE;
	}
	neigh->fcs = crc32_le(~0, skb->data, skb->len);
	neigh->frames++;
	return 0;
}

static void x2l_t2_expired(struct timer_list *t2)
{
	struct x2l_call *call = from_timer(call, t2, t2);
	struct sk_buff *skb;

	spin_lock(&x2l_lock);
	skb = skb_peek(&call->unacked);
	if (skb && call->neigh) {
		x2l_transmit(call->neigh, skb);
		mod_timer(t2, jiffies + X2L_T2);
	}
	spin_unlock(&x2l_lock);
}

static long x2l_link_up(unsigned int nr, unsigned long mtu)
{
	x2l_neighs[nr].up = true;
	x2l_neighs[nr].mtu = clamp(mtu, 16, X2L_MAX_FRAME);
	return 0;
}

static long x2l_link_down(unsigned int nr, unsigned long unused)
{
	x2l_neighs[nr].up = false;
	for (struct x2l_call *call = x2l_calls; call < x2l_calls + X2L_SLOTS; call++) {
		if (call->neigh != &x2l_neighs[nr])
			continue;
		timer_delete(&call->t2);
		__skb_queue_purge(&call->unacked);
		call->neigh = NULL;
	}
	return 0;
}

static long x2l_place_call(unsigned int nr, unsigned long link)
{
	if (link >= X2L_SLOTS || !x2l_neighs[link].up || x2l_calls[nr].connected)
		return -ENETUNREACH;
	x2l_calls[nr].neigh = &x2l_neighs[link];
	x2l_calls[nr].connected = true;
	return 0;
}

static long x2l_clear_call(unsigned int nr, unsigned long unused)
{
	struct x2l_call *call = &x2l_calls[nr];

	timer_delete(&call->t2);
	__skb_queue_purge(&call->unacked);
	call->connected = false;
	call->neigh = NULL;
	return 0;
}

static long x2l_frames_acked(unsigned int nr, unsigned long count)
{
	struct x2l_call *call = &x2l_calls[nr];

	while (count-- && !skb_queue_empty(&call->unacked))
		consume_skb(__skb_dequeue(&call->unacked));
	if (skb_queue_empty(&call->unacked))
		timer_delete(&call->t2);
	return 0;
}

/* Each facility is a letter and a byte. After 'A' that byte is the length of an address. */
static int x2l_parse_facilities(const u8 *p, size_t len, struct x2l_facilities *to)
{
	while (len >= 2) {
		size_t size = 2;

		switch (p[0]) {
		case 'W':
			to->window = p[1] & 7;
			break;
		case 'P':
			to->packet_size = p[1] & 15;
			break;
		case 'A':
			size += p[1];
			if (size > len)
				return -EPROTO;
			to->called_len = p[1];
			memcpy(to->called, p + 2, p[1]);
			break;
		default:
			return -EPROTO;
		}
		p += size;
		len -= size;
	}
	return 0;
}

static ssize_t x2l_negotiate(const char __user *from, size_t len)
{
	struct x2l_facilities facilities = { .window = 2, .packet_size = 7 };
	u8 *request = memdup_user(from, len);
	int err;

	if (IS_ERR(request))
		return PTR_ERR(request);
	err = x2l_parse_facilities(request + 1, len - 1, &facilities);
	if (!err)
		x2l_calls[request[0] % X2L_SLOTS].facilities_sum =
			crc32_le(crc32_le(0, request, len), (u8 *)&facilities, sizeof(facilities));
	kfree(request);
	return err;
}

static ssize_t x2l_write(struct file *file, const char __user *from, size_t len, loff_t *pos)
{
	struct x2l_call *call;
	struct sk_buff *skb;
	int err;

	if (!len || len > X2L_MAX_FRAME)
		return -EMSGSIZE;
	skb = alloc_skb(len, GFP_KERNEL);
	if (!skb)
		return -ENOMEM;
	if (copy_from_user(skb_put(skb, len), from, len)) {
		kfree_skb(skb);
		return -EFAULT;
	}
	call = &x2l_calls[skb->data[0] % X2L_SLOTS];
	guard(spinlock_bh)(&x2l_lock);
	if (!call->connected) {
		kfree_skb(skb);
		return -ENOTCONN;
	}
	err = x2l_transmit(call->neigh, skb);
	if (err)
		return err;
	__skb_queue_tail(&call->unacked, skb);
	mod_timer(&call->t2, jiffies + X2L_T2);
	return len;
}

static const ctl_handler x2l_handlers[] = {
	x2l_link_up, x2l_link_down, x2l_place_call, x2l_clear_call, x2l_frames_acked,
};

static long x2l_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	if (cmd == CTL_FIRST + ARRAY_SIZE(x2l_handlers)) {
		long size = strnlen_user((const char __user *)arg, X2L_MAX_FRAME);

		if (size < 2 || size > X2L_MAX_FRAME)
			return -EINVAL;
		return x2l_negotiate((const char __user *)arg, size - 1);
	}
	if (CTL_ID(arg) >= X2L_SLOTS)
		return -EINVAL;
	guard(spinlock_bh)(&x2l_lock);
	return ctl_dispatch(x2l_handlers, ARRAY_SIZE(x2l_handlers), cmd, arg);
}

CTL_NODE(x2l_node, .write = x2l_write, .unlocked_ioctl = x2l_ioctl);

static int __init x2l_init(void)
{
	for (int i = 0; i < X2L_SLOTS; i++) {
		__skb_queue_head_init(&x2l_calls[i].unacked);
		timer_setup(&x2l_calls[i].t2, x2l_t2_expired, 0);
	}
	return misc_register(&x2l_node);
}
module_init(x2l_init);
MODULE_DESCRIPTION("Virtual calls over packet links");
MODULE_LICENSE("GPL");
