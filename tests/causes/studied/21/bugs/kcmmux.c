// SPDX-License-Identifier: GPL-2.0
/* Multiplexes the messages of many sockets over one stream. Each open file is a socket. */
#include <linux/skbuff.h>
#include <linux/workqueue.h>
#include "ioctab.h"

#define KCMMUX_HEADER	4
#define KCMMUX_MSG_ROOM	256

struct kcmmux_sock {
	struct sk_buff_head tx_queue, rx_queue;
	/* The message that further writes add to, while the socket is corked. */
	struct sk_buff *open_msg;
	struct list_head wait_node;
	bool corked, rx_wait, rx_disabled;
	unsigned long dropped;
};

static DEFINE_MUTEX(kcmmux_lock);
static LIST_HEAD(kcmmux_rx_waiters);
static struct sk_buff_head kcmmux_stream;
static unsigned int kcmmux_window = 256;

static void kcmmux_rx_work_fn(struct work_struct *work)
{
	struct kcmmux_sock *sock;
	struct sk_buff *skb;

	guard(mutex)(&kcmmux_lock);
	while (!list_empty(&kcmmux_rx_waiters) && (skb = skb_dequeue(&kcmmux_stream))) {
		sock = list_first_entry(&kcmmux_rx_waiters, struct kcmmux_sock, wait_node);
		list_del(&sock->wait_node);
		sock->rx_wait = false;
		skb_pull(skb, KCMMUX_HEADER);
		skb_queue_tail(&sock->rx_queue, skb);
	}
}

static DECLARE_WORK(kcmmux_rx_work, kcmmux_rx_work_fn);

static void kcmmux_rx_ready(struct kcmmux_sock *sock)
{
	if (sock->rx_wait || sock->rx_disabled)
		return;
	list_add_tail(&sock->wait_node, &kcmmux_rx_waiters);
	sock->rx_wait = true;
	schedule_work(&kcmmux_rx_work);
}

static int kcmmux_stream_xmit(struct sk_buff *skb)
{
	if (skb_queue_len(&kcmmux_stream) >= kcmmux_window) {
		kfree_skb(skb);
		return -ENOBUFS;
	}
	*(__be32 *)skb_push(skb, KCMMUX_HEADER) = cpu_to_be32(skb->len);
	skb_queue_tail(&kcmmux_stream, skb);
	schedule_work(&kcmmux_rx_work);
	return 0;
}

static int kcmmux_push(struct file *file, unsigned long arg)
{
	struct kcmmux_sock *sock = file->private_data;
	struct sk_buff *skb;

	guard(mutex)(&kcmmux_lock);
	sock->open_msg = NULL;
	while ((skb = skb_dequeue(&sock->tx_queue))) {
		if (kcmmux_stream_xmit(skb))
			sock->dropped++;
	}
	return 0;
}

static int kcmmux_keepalive(struct file *file, unsigned long cookie)
{
	struct sk_buff *skb = alloc_skb(KCMMUX_HEADER + sizeof(cookie), GFP_KERNEL);
	int err;

	if (!skb)
		return -ENOMEM;
	skb_reserve(skb, KCMMUX_HEADER);
	skb_put_data(skb, &cookie, sizeof(cookie));
	mutex_lock(&kcmmux_lock);
	err = kcmmux_stream_xmit(skb);
	mutex_unlock(&kcmmux_lock);
	if (err)
		kfree_skb(skb);
	return err;
}

static int kcmmux_set_window(struct file *file, unsigned long window)
{
	guard(mutex)(&kcmmux_lock);
	kcmmux_window = min(window, 1024UL);
	return 0;
}

static int kcmmux_cork(struct file *file, unsigned long on)
{
	struct kcmmux_sock *sock = file->private_data;

	guard(mutex)(&kcmmux_lock);
	sock->corked = on;
	if (!on)
		sock->open_msg = NULL;
	return 0;
}

static int kcmmux_abort_tx(struct file *file, unsigned long arg)
{
	struct kcmmux_sock *sock = file->private_data;
	struct sk_buff *skb;

	guard(mutex)(&kcmmux_lock);
	while ((skb = skb_dequeue(&sock->tx_queue))) {
		sock->dropped++;
		kfree_skb(skb);
	}
	return 0;
}

static int kcmmux_recv_disable(struct file *file, unsigned long disable)
{
	struct kcmmux_sock *sock = file->private_data;

	guard(mutex)(&kcmmux_lock);
	sock->rx_disabled = disable;
	if (disable)
		sock->rx_wait = false;
	else
		kcmmux_rx_ready(sock);
	return 0;
}

static ssize_t kcmmux_sendmsg(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct kcmmux_sock *sock = file->private_data;
	u8 data[KCMMUX_MSG_ROOM];
	struct sk_buff *skb;

	if (len > sizeof(data))
		return -EMSGSIZE;
	if (copy_from_user(data, buf, len))
		return -EFAULT;
	guard(mutex)(&kcmmux_lock);
	skb = sock->open_msg;
	if (!skb) {
		skb = alloc_skb(KCMMUX_HEADER + KCMMUX_MSG_ROOM, GFP_KERNEL);
		if (!skb)
			return -ENOMEM;
		skb_reserve(skb, KCMMUX_HEADER);
		skb_queue_tail(&sock->tx_queue, skb);
	}
	if (skb->len + len > KCMMUX_MSG_ROOM)
		return -EMSGSIZE;
	skb_put_data(skb, data, len);
	/* A message that has grown goes behind those that are complete. */
	skb_unlink(skb, &sock->tx_queue);
	skb_queue_tail(&sock->tx_queue, skb);
	sock->open_msg = sock->corked ? skb : NULL;
	return len;
}

static ssize_t kcmmux_recvmsg(struct file *file, char __user *buf, size_t len, loff_t *pos)
{
	struct kcmmux_sock *sock = file->private_data;
	struct sk_buff *skb;
	ssize_t ret = 0;

	guard(mutex)(&kcmmux_lock);
	skb = skb_dequeue(&sock->rx_queue);
	if (skb) {
		ret = min_t(size_t, len, skb->len);
		if (copy_to_user(buf, skb->data, ret))
			ret = -EFAULT;
		consume_skb(skb);
	}
	kcmmux_rx_ready(sock);
	return ret;
}

static int kcmmux_open(struct inode *inode, struct file *file)
{
	struct kcmmux_sock *sock = kzalloc(sizeof(*sock), GFP_KERNEL);

	if (!sock)
		return -ENOMEM;
	skb_queue_head_init(&sock->tx_queue);
	skb_queue_head_init(&sock->rx_queue);
	file->private_data = sock;
	return 0;
}

static int kcmmux_release(struct inode *inode, struct file *file)
{
	struct kcmmux_sock *sock = file->private_data;

	guard(mutex)(&kcmmux_lock);
	if (sock->rx_wait)
		list_del(&sock->wait_node);
	skb_queue_purge(&sock->tx_queue);
	skb_queue_purge(&sock->rx_queue);
	kfree(sock);
	return 0;
}

static const ioctab_handler kcmmux_handlers[] = {
	kcmmux_push, kcmmux_keepalive, kcmmux_set_window, kcmmux_cork, kcmmux_abort_tx,
	kcmmux_recv_disable,
};

DEFINE_IOCTAB(kcmmux, .open = kcmmux_open, .release = kcmmux_release,
	      .read = kcmmux_recvmsg, .write = kcmmux_sendmsg);

static int __init kcmmux_init(void)
{
	skb_queue_head_init(&kcmmux_stream);
	return misc_register(&kcmmux_misc);
}
module_init(kcmmux_init);

MODULE_DESCRIPTION("Connection multiplexer");
MODULE_LICENSE("GPL");
