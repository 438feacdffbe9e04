// SPDX-License-Identifier: GPL-2.0
/* A tap that filters and encapsulates packets. */
#include <linux/skbuff.h>
#include "ioctab.h"

#define TAPIF_MTU	1500
#define TAPIF_ALIAS	96

struct tapif_counter {
	unsigned long packets, bytes;
};

struct tapif_filter {
	unsigned int min_len, max_len;
	struct tapif_counter *drops;
	unsigned long passed;
	u8 addresses[10][6];
};

static struct tapif_dev {
	struct mutex lock;	/* Guards the fields below. */
	struct sk_buff_head queue;
	struct tapif_filter *filter;
	struct tapif_counter drops;
	unsigned int header_len, headroom, read_limit;
	char alias[TAPIF_ALIAS];
} tapif;

static long tapif_set_tunnel(unsigned long version)
{
	guard(mutex)(&tapif.lock);
	tapif.header_len = version == 6 ? 56 : 36;
	tapif.headroom = ALIGN(tapif.header_len, 16);
	return 0;
}

static long tapif_add_option(unsigned long words)
{
	guard(mutex)(&tapif.lock);
	if (words > 31 || tapif.header_len > 256)
		return -EINVAL;
	tapif.header_len += 4 + 4 * words;
	return 0;
}

static long tapif_set_alias(unsigned long arg)
{
	char *alias = strndup_user((void __user *)arg, TAPIF_ALIAS);

	if (IS_ERR(alias))
		return PTR_ERR(alias);
	guard(mutex)(&tapif.lock);
	strscpy(tapif.alias, alias);
	kfree(alias);
	return 0;
}

static long tapif_attach_filter(unsigned long arg)
{
	struct tapif_filter *filter = kmalloc(sizeof(*filter), GFP_KERNEL);

	if (!filter)
		return -ENOMEM;
	filter->min_len = arg & 0xff;
	filter->max_len = TAPIF_MTU;
	filter->passed = 0;
	memset(filter->addresses, 0xff, sizeof(filter->addresses));
	if (arg & BIT(8))
		filter->drops = &tapif.drops;
	guard(mutex)(&tapif.lock);
	swap(tapif.filter, filter);
	kfree(filter);
	return 0;
}

static long tapif_set_read_limit(unsigned long len)
{
	guard(mutex)(&tapif.lock);
	tapif.read_limit = min(len, PAGE_SIZE);
	return 0;
}

static long tapif_purge(unsigned long arg)
{
	guard(mutex)(&tapif.lock);
	skb_queue_purge(&tapif.queue);
	return 0;
}

static bool tapif_accepts(struct tapif_filter *filter, size_t len)
{
	if (len >= filter->min_len && len <= filter->max_len) {
		filter->passed++;
		return true;
	}
	if (filter->drops) {
		filter->drops->packets++;
		filter->drops->bytes += len;
	}
	return false;
}

static ssize_t tapif_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct sk_buff *skb;

	if (len > TAPIF_MTU)
		return -EMSGSIZE;
	guard(mutex)(&tapif.lock);
	if (tapif.filter && !tapif_accepts(tapif.filter, len))
		return len;
	skb = alloc_skb(tapif.headroom + len, GFP_KERNEL);
	if (!skb)
		return -ENOMEM;
	skb_reserve(skb, tapif.headroom);
	if (copy_from_user(skb_put(skb, len), buf, len)) {
		kfree_skb(skb);
		return -EFAULT;
	}
	memset(skb_push(skb, tapif.header_len), 0, tapif.header_len);
	skb_queue_tail(&tapif.queue, skb);
	return len;
}

static ssize_t tapif_read(struct file *file, char __user *buf, size_t len, loff_t *pos)
{
	struct sk_buff *skb;
	ssize_t ret = -EMSGSIZE;

	guard(mutex)(&tapif.lock);
	skb = skb_peek(&tapif.queue);
	if (!skb)
		return -EAGAIN;
	if (skb->len > min_t(size_t, len, tapif.read_limit))
		goto out;
	skb_unlink(skb, &tapif.queue);
	ret = copy_to_user(buf, skb->data, skb->len) ? -EFAULT : (ssize_t)skb->len;
out:
	consume_skb(skb);
	return ret;
}

static const ioctab_fn tapif_ioctls[] = {
	tapif_set_tunnel, tapif_add_option, tapif_set_alias, tapif_attach_filter,
	tapif_set_read_limit, tapif_purge,
};

IOCTAB_DEVICE(tapif, .read = tapif_read, .write = tapif_write);

static int __init tapif_init(void)
{
	mutex_init(&tapif.lock);
	skb_queue_head_init(&tapif.queue);
	tapif.read_limit = PAGE_SIZE;
	return misc_register(&tapif_misc);
}
module_init(tapif_init);

MODULE_DESCRIPTION("A tap that filters and encapsulates packets");
MODULE_LICENSE("GPL");
