// SPDX-License-Identifier: GPL-2.0
/* A tunnel that wraps each packet written to it, and loops it back to the reader. */
#include <linux/fs.h>
#include <linux/interrupt.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/skbuff.h>
#include <linux/uaccess.h>

#define UDPTUN_MTU		1400
#define UDPTUN_BASE_HEADER	16
#define UDPTUN_MAX_OPTIONS	63
#define UDPTUN_TAILROOM		16

enum { UDPTUN_KEY = 100, UDPTUN_OPTIONS, UDPTUN_PAD_TO, UDPTUN_SKIP, UDPTUN_PURGE };

struct udptun {
	struct mutex lock;	/* the settings, and readers against each other */
	struct sk_buff_head tx, rx;
	struct tasklet_struct xmit;
	u32 key;
	unsigned int option_words;
	unsigned int header_len;
	unsigned int headroom;
	unsigned int pad_to;
	unsigned long packets, dropped;
};

static struct udptun udptun_device;

static unsigned int udptun_header_len(const struct udptun *tun)
{
	return UDPTUN_BASE_HEADER + (tun->key ? 4 : 0) + 4 * tun->option_words;
}

static void udptun_add_header(struct udptun *tun, struct sk_buff *skb)
{
	unsigned int len = READ_ONCE(tun->header_len);
	__be32 *header = skb_push(skb, len);

	memset(header, 0, len);
	header[0] = htonl(6081);
	header[1] = htonl(skb->len);
	header[2] = htonl(tun->packets++);
	header[3] = htonl(tun->key);
}

/* Padding hides the length of a packet from those who see it pass. */
static void udptun_add_trailer(struct udptun *tun, struct sk_buff *skb)
{
	unsigned int pad_to = READ_ONCE(tun->pad_to);
	unsigned int len = skb->len < pad_to ? pad_to - skb->len : -skb->len & 3;
	u8 *trailer = __skb_put(skb, len);

	for (unsigned int i = 0; i < len; i++)
		trailer[i] = i + 1;
}

static void udptun_xmit(struct tasklet_struct *tasklet)
{
	struct udptun *tun = from_tasklet(tun, tasklet, xmit);
	struct sk_buff *skb;

	while ((skb = skb_dequeue(&tun->tx))) {
		udptun_add_trailer(tun, skb);
		udptun_add_header(tun, skb);
		skb_queue_tail(&tun->rx, skb);
	}
}

static ssize_t udptun_write(struct file *file, const char __user *buf, size_t count, loff_t *pos)
{
	struct udptun *tun = &udptun_device;
	struct sk_buff *skb;

	if (count > UDPTUN_MTU)
		return -EMSGSIZE;
	guard(mutex)(&tun->lock);
	skb = alloc_skb(tun->headroom + count + UDPTUN_TAILROOM, GFP_KERNEL);
	if (!skb)
		return -ENOMEM;
	skb_reserve(skb, tun->headroom);
	if (copy_from_user(skb_put(skb, count), buf, count)) {
		kfree_skb(skb);
		return -EFAULT;
	}
	skb_queue_tail(&tun->tx, skb);
	local_bh_disable();
	tasklet_schedule(&tun->xmit);
	local_bh_enable();
	return count;
}

static ssize_t udptun_read(struct file *file, char __user *buf, size_t count, loff_t *pos)
{
	struct udptun *tun = &udptun_device;
	struct sk_buff *skb;
	ssize_t len;

	guard(mutex)(&tun->lock);
	skb = skb_dequeue(&tun->rx);
	if (!skb)
		return -EAGAIN;
	len = min_t(size_t, count, skb->len);
	if (copy_to_user(buf, skb->data, len))
		len = -EFAULT;
	consume_skb(skb);
	return len;
}

static long udptun_set_key(struct udptun *tun, unsigned long key)
{
	tun->key = key;
	tun->header_len = udptun_header_len(tun);
	tun->headroom = ALIGN(tun->header_len, 32);
	return 0;
}

static long udptun_set_options(struct udptun *tun, unsigned long words)
{
	if (words > UDPTUN_MAX_OPTIONS)
		return -EINVAL;
	tun->option_words = words;
	tun->header_len = udptun_header_len(tun);
	return 0;
}

static long udptun_set_padding(struct udptun *tun, unsigned long len)
{
	if (len > UDPTUN_MTU)
		return -EINVAL;
	tun->pad_to = len;
	return 0;
}

/* Passes over the next packet, and returns its length if that is within the limit. */
static long udptun_skip(struct udptun *tun, unsigned long limit)
{
	struct sk_buff *skb = skb_peek(&tun->rx);
	long len;

	if (!skb)
		return -EAGAIN;
	len = skb->len;
	if (len > limit) {
		tun->dropped++;
		len = -EMSGSIZE;
		goto free;
	}
	skb_unlink(skb, &tun->rx);
free:
	kfree_skb(skb);
	return len;
}

static long udptun_purge(struct udptun *tun, unsigned long unused)
{
	tun->dropped += skb_queue_len(&tun->rx);
	skb_queue_purge(&tun->rx);
	return 0;
}

static long udptun_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	static long (* const handlers[])(struct udptun *, unsigned long) = {
		udptun_set_key, udptun_set_options, udptun_set_padding, udptun_skip, udptun_purge,
	};

	if (cmd < UDPTUN_KEY || cmd > UDPTUN_PURGE)
		return -ENOTTY;
	guard(mutex)(&udptun_device.lock);
	return handlers[cmd - UDPTUN_KEY](&udptun_device, arg);
}

static const struct file_operations udptun_fops = {
	.owner = THIS_MODULE,
	.read = udptun_read,
	.write = udptun_write,
	.unlocked_ioctl = udptun_ioctl,
};

static struct miscdevice udptun_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "udptun",
	.fops = &udptun_fops,
};

static int __init udptun_init(void)
{
	struct udptun *tun = &udptun_device;

	mutex_init(&tun->lock);
	skb_queue_head_init(&tun->tx);
	skb_queue_head_init(&tun->rx);
	tasklet_setup(&tun->xmit, udptun_xmit);
	udptun_set_key(tun, 0);
	return misc_register(&udptun_misc);
}
module_init(udptun_init);

MODULE_DESCRIPTION("Looped-back UDP tunnel");
MODULE_LICENSE("GPL");
