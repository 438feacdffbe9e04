// SPDX-License-Identifier: GPL-2.0
/* Multiplexes a modem's data channels over one aggregated link. */
#include <linux/fs.h>
#include <linux/if_ether.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/skbuff.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#define QMIMUX_CHANNELS		8
#define QMIMUX_REQUESTS		256
#define QMIMUX_MTU		1500
#define QMIMUX_F_CSUM		BIT(0)
#define QMIMUX_F_ETHER		BIT(1)

enum {
	QMIMUX_ADD = 100, QMIMUX_DEL, QMIMUX_FORMAT, QMIMUX_AGG_SIZE, QMIMUX_FLUSH, QMIMUX_REQUEST,
};

struct qmimux_header {
	u8 flags;
	u8 mux_id;
	__be16 length;
};

struct qmimux_csum_header {
	__be16 start;
	__be16 insert;
};

struct qmimux_chan {
	u8 mux_id;
	struct qmimux_port *port;
	u64 tx_packets, tx_bytes;
	char name[16];
	u8 qos[32];
	struct rcu_head rcu;
};

struct qmimux_port {
	struct qmimux_chan __rcu *chans[QMIMUX_CHANNELS];
	struct qmimux_chan *recent;
	unsigned int recent_id;
	unsigned int format, headroom, agg_size;
	struct sk_buff *agg;
	struct sk_buff_head done;
	char *requests[QMIMUX_REQUESTS];
	unsigned int next_request;
};

static DEFINE_MUTEX(qmimux_lock);
static struct qmimux_port qmimux_port = {
	.headroom = sizeof(struct qmimux_header),
	.agg_size = 600,
};

static struct qmimux_chan *qmimux_find(struct qmimux_port *port, unsigned int id)
{
	if (id >= QMIMUX_CHANNELS)
		return NULL;
	if (!port->recent || port->recent_id != id) {
		port->recent = rcu_dereference_protected(port->chans[id], true);
		port->recent_id = id;
	}
	return port->recent;
}

static int qmimux_add_chan(struct qmimux_port *port, unsigned long id)
{
	struct qmimux_chan *chan;

	if (id >= QMIMUX_CHANNELS || rcu_access_pointer(port->chans[id]))
		return -EINVAL;
	chan = kzalloc(sizeof(*chan), GFP_KERNEL);
	if (!chan)
		return -ENOMEM;
	chan->mux_id = id;
	chan->port = port;
	snprintf(chan->name, sizeof(chan->name), "qmimux%lu", id);
	rcu_assign_pointer(port->chans[id], chan);
	return 0;
}

static void qmimux_free_chan(struct rcu_head *head)
{
	struct qmimux_chan *chan = container_of(head, struct qmimux_chan, rcu);

	pr_debug("%s sent %llu packets\n", chan->name, chan->tx_packets);
	kfree(chan);
}

static int qmimux_del_chan(struct qmimux_port *port, unsigned long id)
{
	struct qmimux_chan *chan;

	if (id >= QMIMUX_CHANNELS)
		return -EINVAL;
	chan = rcu_replace_pointer(port->chans[id], NULL, true);
	if (!chan)
		return -ENOENT;
	call_rcu(&chan->rcu, qmimux_free_chan);
	return 0;
}

static int qmimux_set_format(struct qmimux_port *port, unsigned long format)
{
	if (format & ~(QMIMUX_F_CSUM | QMIMUX_F_ETHER))
		return -EINVAL;
	port->format = format;
	port->headroom = sizeof(struct qmimux_header);
	if (format & QMIMUX_F_CSUM)
		port->headroom += sizeof(struct qmimux_csum_header);
	if (format & QMIMUX_F_ETHER)
		port->headroom = sizeof(struct qmimux_header) + ETH_HLEN;
	return 0;
}

static int qmimux_set_agg_size(struct qmimux_port *port, unsigned long size)
{
	if (size < 128 || size > SZ_16K)
		return -EINVAL;
	port->agg_size = size;
	return 0;
}

static int qmimux_flush(struct qmimux_port *port, unsigned long unused)
{
	if (port->agg)
		skb_queue_tail(&port->done, port->agg);
	port->agg = NULL;
	return 0;
}

static int qmimux_request(struct qmimux_port *port, unsigned long arg)
{
	char *text = strndup_user((const char __user *)arg, 256);
	unsigned int slot;

	if (IS_ERR(text))
		return PTR_ERR(text);
	slot = port->next_request++ % QMIMUX_REQUESTS;
	kfree(port->requests[slot]);
	port->requests[slot] = text;
	return 0;
}

static int qmimux_aggregate(struct qmimux_port *port, struct sk_buff *skb)
{
	if (skb->len > port->agg_size)
		return -EMSGSIZE;
	if (port->agg && port->agg->len + skb->len > port->agg_size)
		qmimux_flush(port, 0);
	if (!port->agg)
		port->agg = alloc_skb(port->agg_size, GFP_KERNEL);
	if (!port->agg)
		return -ENOMEM;
	__skb_put_data(port->agg, skb->data, skb->len);
	return 0;
}

static void qmimux_push_headers(struct qmimux_chan *chan, struct sk_buff *skb)
{
	struct qmimux_header *header;
	unsigned int length = skb->len;

	if (chan->port->format & QMIMUX_F_ETHER)
		memset(skb_push(skb, ETH_HLEN), 0, ETH_HLEN);
	if (chan->port->format & QMIMUX_F_CSUM)
		memset(skb_push(skb, sizeof(struct qmimux_csum_header)), 0,
		       sizeof(struct qmimux_csum_header));
	header = skb_push(skb, sizeof(*header));
	header->flags = 0;
	header->mux_id = chan->mux_id;
	header->length = cpu_to_be16(length);
}

/* The first byte is the channel's digit. */
static ssize_t qmimux_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct qmimux_chan *chan;
	struct sk_buff *skb;
	int err;
	char id;

	if (!len || len > QMIMUX_MTU || get_user(id, buf))
		return -EINVAL;
	guard(mutex)(&qmimux_lock);
	chan = qmimux_find(&qmimux_port, id - '0');
	if (!chan)
		return -ENODEV;
	skb = alloc_skb(chan->port->headroom + len, GFP_KERNEL);
	if (!skb)
		return -ENOMEM;
	skb_reserve(skb, chan->port->headroom);
	if (copy_from_user(skb_put(skb, len), buf, len)) {
		kfree_skb(skb);
		return -EFAULT;
	}
	qmimux_push_headers(chan, skb);
	err = qmimux_aggregate(chan->port, skb);
	consume_skb(skb);
	if (err)
		return err;
	chan->tx_packets++;
	chan->tx_bytes += len;
	return len;
}

static ssize_t qmimux_read(struct file *file, char __user *buf, size_t len, loff_t *pos)
{
	struct sk_buff *skb = skb_dequeue(&qmimux_port.done);
	ssize_t ret;

	if (!skb)
		return 0;
	ret = min_t(size_t, len, skb->len);
	if (copy_to_user(buf, skb->data, ret))
		ret = -EFAULT;
	consume_skb(skb);
	return ret;
}

static int (*const qmimux_commands[])(struct qmimux_port *, unsigned long) = {
	qmimux_add_chan, qmimux_del_chan, qmimux_set_format, qmimux_set_agg_size, qmimux_flush,
	qmimux_request,
};

static long qmimux_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	if (cmd < QMIMUX_ADD || cmd > QMIMUX_REQUEST)
		return -ENOTTY;
	guard(mutex)(&qmimux_lock);
	return qmimux_commands[cmd - QMIMUX_ADD](&qmimux_port, arg);
}

static const struct file_operations qmimux_fops = {
	.owner = THIS_MODULE,
	.read = qmimux_read,
	.write = qmimux_write,
	.unlocked_ioctl = qmimux_ioctl,
};

static struct miscdevice qmimux_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "qmimux",
	.fops = &qmimux_fops,
};

static int __init qmimux_init(void)
{
	skb_queue_head_init(&qmimux_port.done);
	return misc_register(&qmimux_misc);
}
module_init(qmimux_init);

MODULE_DESCRIPTION("Multiplexes a modem's data channels over one aggregated link");
MODULE_LICENSE("GPL");
