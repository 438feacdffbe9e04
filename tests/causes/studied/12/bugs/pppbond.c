// SPDX-License-Identifier: GPL-2.0
/* A bundle of serial lines that share packets in fragments. */
#include <linux/delay.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>

#define PPPBOND_IOCTL_BASE	100
#define PPPBOND_CHANNELS	8
#define PPPBOND_FRAGS		4
#define PPPBOND_HEADER		6
#define PPPBOND_MAX_MTU		1500

struct pppbond_channel {
	struct list_head node;
	unsigned int mtu, backlog;
	unsigned long tx_frags;
	bool attached;
};

struct pppbond_frag {
	unsigned long len;
	u32 seq;
};

struct pppbond_stats {
	unsigned long rx_packets, rx_bytes;
};

struct pppbond_bundle {
	spinlock_t lock;	/* guards the list and the fragments */
	struct list_head attached;
	struct pppbond_channel channels[PPPBOND_CHANNELS];
	unsigned int nr_frags;
	u32 rx_seq, tx_seq;
	struct pppbond_frag frags[PPPBOND_FRAGS];
	struct pppbond_stats *stats;
};

static struct pppbond_stats pppbond_totals;
static struct pppbond_bundle *pppbond_unit;

static struct pppbond_channel *pppbond_channel(struct pppbond_bundle *bundle, u8 index)
{
	return &bundle->channels[index % PPPBOND_CHANNELS];
}

static long pppbond_attach(struct pppbond_bundle *bundle, unsigned long index)
{
	struct pppbond_channel *chan = pppbond_channel(bundle, index);

	guard(spinlock)(&bundle->lock);
	if (chan->attached)
		return -EALREADY;
	chan->mtu = PPPBOND_MAX_MTU;
	chan->attached = true;
	list_add_tail(&chan->node, &bundle->attached);
	return 0;
}

static long pppbond_detach(struct pppbond_bundle *bundle, unsigned long index)
{
	struct pppbond_channel *chan = pppbond_channel(bundle, index);

	if (!chan->attached)
		return -ENOTCONN;
	/* Let the line send what it has. */
	if (chan->backlog)
		msleep(min(chan->backlog, 20));
	guard(spinlock)(&bundle->lock);
	list_del(&chan->node);
	chan->backlog = 0;
	chan->attached = false;
	return 0;
}

/* The low byte is the channel, and the rest is its MTU. */
static long pppbond_set_mtu(struct pppbond_bundle *bundle, unsigned long arg)
{
	unsigned long mtu = arg >> 8;

	if (mtu < PPPBOND_HEADER || mtu > PPPBOND_MAX_MTU)
		return -EINVAL;
	guard(spinlock)(&bundle->lock);
	pppbond_channel(bundle, arg)->mtu = mtu;
	return 0;
}

static long pppbond_xmit(struct pppbond_bundle *bundle, unsigned long len)
{
	struct pppbond_channel *chan;

	guard(spinlock)(&bundle->lock);
	chan = list_first_entry_or_null(&bundle->attached, struct pppbond_channel, node);
	if (!chan)
		return -ENOTCONN;
	list_move_tail(&chan->node, &bundle->attached);
	for (len = min(len, U16_MAX); len; len -= min(len, chan->mtu - PPPBOND_HEADER)) {
		chan->tx_frags++;
		chan->backlog++;
		bundle->tx_seq++;
		udelay(1);
	}
	return 0;
}

static long pppbond_receive(struct pppbond_bundle *bundle, unsigned long len)
{
	struct pppbond_frag *frag;

	if (len > PPPBOND_MAX_MTU)
		return -EMSGSIZE;
	if (READ_ONCE(bundle->nr_frags) >= PPPBOND_FRAGS)
		return -ENOBUFS;
	/* The line delivers a byte in ten microseconds. */
	fsleep(10 * len);
	guard(spinlock)(&bundle->lock);
	frag = &bundle->frags[bundle->nr_frags++];
	frag->len = len;
	frag->seq = bundle->rx_seq++;
	return 0;
}

static long pppbond_reassemble(struct pppbond_bundle *bundle, unsigned long unused)
{
	unsigned long total = 0;
	unsigned int i;

	guard(spinlock)(&bundle->lock);
	for (i = 0; i < bundle->nr_frags; i++)
		total += bundle->frags[i].len;
	bundle->nr_frags = 0;
	bundle->stats->rx_packets++;
	bundle->stats->rx_bytes += total;
	return total;
}

static long (*const pppbond_ioctls[])(struct pppbond_bundle *, unsigned long) = {
	pppbond_attach, pppbond_detach, pppbond_set_mtu, pppbond_xmit, pppbond_receive,
	pppbond_reassemble,
};

static long pppbond_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	unsigned int nr = cmd - PPPBOND_IOCTL_BASE;

	if (nr >= ARRAY_SIZE(pppbond_ioctls))
		return -ENOTTY;
	return pppbond_ioctls[nr](pppbond_unit, arg);
}

static const struct file_operations pppbond_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = pppbond_ioctl,
};

static struct miscdevice pppbond_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "pppbond",
	.fops = &pppbond_fops,
};

static int __init pppbond_init(void)
{
	int err;

	pppbond_unit = kzalloc(sizeof(*pppbond_unit), GFP_KERNEL);
	if (!pppbond_unit)
		return -ENOMEM;
	spin_lock_init(&pppbond_unit->lock);
	INIT_LIST_HEAD(&pppbond_unit->attached);
	pppbond_unit->stats = &pppbond_totals;
	err = misc_register(&pppbond_misc);
	if (err)
		kfree(pppbond_unit);
	return err;
}
module_init(pppbond_init);

MODULE_DESCRIPTION("A bundle of serial lines that share packets in fragments");
MODULE_LICENSE("GPL");
