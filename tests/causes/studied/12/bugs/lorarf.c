// SPDX-License-Identifier: GPL-2.0
/* A long-range radio with acknowledged frames. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/skbuff.h>
#include <linux/uaccess.h>
#include <linux/unaligned.h>
#include <linux/workqueue.h>

#define LORARF_IOCTL_BASE	100
#define LORARF_MAC_HEADER	8
#define LORARF_SEC_HEADER	6
#define LORARF_MAX_PAYLOAD	51
#define LORARF_FIFO_SIZE	1024
#define LORARF_MAX_TRIES	2

struct lorarf_cb {
	u8 tries;
};

struct lorarf_radio {
	struct mutex lock;	/* guards the settings and the FIFO */
	unsigned int headroom, key_index;
	u16 counter;
	struct sk_buff_head txq, unacked, rxq;
	struct work_struct tx_work;
	struct timer_list window_timer;
	unsigned long tx_frames, tx_dropped;
	u8 fifo[LORARF_FIFO_SIZE];
};

static struct lorarf_radio *lorarf_phy;

static struct lorarf_cb *lorarf_cb(struct sk_buff *skb)
{
	return (struct lorarf_cb *)skb->cb;
}

static unsigned int lorarf_header_len(const struct lorarf_radio *radio)
{
	return LORARF_MAC_HEADER + (radio->key_index ? LORARF_SEC_HEADER : 0);
}

static void lorarf_tx_work(struct work_struct *work)
{
	struct lorarf_radio *radio = container_of(work, struct lorarf_radio, tx_work);
	struct sk_buff *skb;

	guard(mutex)(&radio->lock);
	while ((skb = skb_dequeue(&radio->txq))) {
		if (radio->key_index)
			memset(skb_push(skb, LORARF_SEC_HEADER), radio->key_index,
			       LORARF_SEC_HEADER);
		put_unaligned_le64(radio->counter++, skb_push(skb, LORARF_MAC_HEADER));
		lorarf_cb(skb)->tries = 1;
		radio->tx_frames++;
		skb_queue_tail(&radio->unacked, skb);
	}
}

/* The receive window has closed without an acknowledgment. */
static void lorarf_window_closed(struct timer_list *timer)
{
	struct lorarf_radio *radio = from_timer(radio, timer, window_timer);
	struct sk_buff *skb;

	guard(spinlock_irqsave)(&radio->unacked.lock);
	skb = skb_peek(&radio->unacked);
	if (!skb)
		return;
	if (lorarf_cb(skb)->tries++ < LORARF_MAX_TRIES) {
		radio->tx_frames++;
		return;
	}
	radio->tx_dropped++;
	kfree_skb(skb);
}

static long lorarf_open_window(struct lorarf_radio *radio, unsigned long ms)
{
	mod_timer(&radio->window_timer, jiffies + msecs_to_jiffies(ms));
	return 0;
}

static long lorarf_ack(struct lorarf_radio *radio, unsigned long count)
{
	struct sk_buff *skb;

	timer_delete_sync(&radio->window_timer);
	while (count-- && (skb = skb_dequeue(&radio->unacked)))
		consume_skb(skb);
	return 0;
}

static long lorarf_set_key(struct lorarf_radio *radio, unsigned long index)
{
	if (index > 15)
		return -EINVAL;
	guard(mutex)(&radio->lock);
	skb_queue_purge(&radio->txq);
	radio->headroom = lorarf_header_len(radio);
	radio->key_index = index;
	return 0;
}

static long lorarf_join(struct lorarf_radio *radio, unsigned long index)
{
	if (index > 15)
		return -EINVAL;
	guard(mutex)(&radio->lock);
	skb_queue_purge(&radio->txq);
	radio->counter = 0;
	radio->key_index = index;
	radio->headroom = lorarf_header_len(radio);
	return 0;
}

/* The chip has so many bytes in its FIFO. */
static long lorarf_rx_done(struct lorarf_radio *radio, unsigned long len)
{
	struct sk_buff *skb;
	unsigned int i;

	if (len < LORARF_MAC_HEADER || len > LORARF_FIFO_SIZE)
		return -EPROTO;
	guard(mutex)(&radio->lock);
	skb = dev_alloc_skb(lorarf_header_len(radio) + LORARF_MAX_PAYLOAD);
	if (!skb)
		return -ENOMEM;
	for (i = 0; i < len; i++)
		radio->fifo[i] ^= i * 29 + radio->key_index;
	skb_put_data(skb, radio->fifo, len);
	skb_pull(skb, LORARF_MAC_HEADER);
	skb_queue_tail(&radio->rxq, skb);
	return 0;
}

static ssize_t lorarf_read(struct file *file, char __user *to, size_t size, loff_t *pos)
{
	struct sk_buff *skb = skb_dequeue(&lorarf_phy->rxq);
	ssize_t len;

	if (!skb)
		return -EAGAIN;
	len = min_t(size_t, size, skb->len);
	if (copy_to_user(to, skb->data, len))
		len = -EFAULT;
	consume_skb(skb);
	return len;
}

static ssize_t lorarf_write(struct file *file, const char __user *from, size_t size, loff_t *pos)
{
	struct lorarf_radio *radio = lorarf_phy;
	struct sk_buff *skb;

	if (size > LORARF_MAX_PAYLOAD)
		return -EMSGSIZE;
	guard(mutex)(&radio->lock);
	skb = alloc_skb(radio->headroom + size, GFP_KERNEL);
	if (!skb)
		return -ENOMEM;
	skb_reserve(skb, radio->headroom);
	if (copy_from_user(skb_put(skb, size), from, size)) {
		kfree_skb(skb);
		return -EFAULT;
	}
	skb_queue_tail(&radio->txq, skb);
	schedule_work(&radio->tx_work);
	return size;
}

static long (*const lorarf_ioctls[])(struct lorarf_radio *, unsigned long) = {
	lorarf_join, lorarf_set_key, lorarf_open_window, lorarf_ack, lorarf_rx_done,
};

static long lorarf_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	unsigned int nr = cmd - LORARF_IOCTL_BASE;

	if (nr >= ARRAY_SIZE(lorarf_ioctls))
		return -ENOTTY;
	return lorarf_ioctls[nr](lorarf_phy, arg);
}

static const struct file_operations lorarf_fops = {
	.owner = THIS_MODULE,
	.read = lorarf_read,
	.write = lorarf_write,
	.unlocked_ioctl = lorarf_ioctl,
};

static struct miscdevice lorarf_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "lorarf",
	.fops = &lorarf_fops,
};

static int __init lorarf_init(void)
{
	int err;

	lorarf_phy = kzalloc(sizeof(*lorarf_phy), GFP_KERNEL);
	if (!lorarf_phy)
		return -ENOMEM;
	mutex_init(&lorarf_phy->lock);
	skb_queue_head_init(&lorarf_phy->txq);
	skb_queue_head_init(&lorarf_phy->unacked);
	skb_queue_head_init(&lorarf_phy->rxq);
	INIT_WORK(&lorarf_phy->tx_work, lorarf_tx_work);
	timer_setup(&lorarf_phy->window_timer, lorarf_window_closed, 0);
	lorarf_phy->headroom = LORARF_MAC_HEADER;
	err = misc_register(&lorarf_misc);
	if (err)
		kfree(lorarf_phy);
	return err;
}
module_init(lorarf_init);

MODULE_DESCRIPTION("A long-range radio with acknowledged frames");
MODULE_LICENSE("GPL");
