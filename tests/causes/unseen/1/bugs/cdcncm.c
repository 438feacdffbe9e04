// SPDX-License-Identifier: GPL-2.0
/* Packs datagrams into transfer blocks. */
#include <linux/skbuff.h>
#include "cmdnode.h"

#define CDCNCM_MTU	1514
#define CDCNCM_NDPS	16
#define CDCNCM_FILTER	2048

struct cdcncm_ndp {
	u8 next, datagrams;
};

static struct cdcncm_ctx {
	unsigned int tx_max, nr_rx;
	unsigned long tx_bytes, rx_packets;
	struct sk_buff *tx_skb;
	u8 *filter;
	void *rx[64];
	struct cdcncm_ndp ndp[CDCNCM_NDPS];
} cdcncm = { .tx_max = 4096 };
static DEFINE_MUTEX(cdcncm_lock);

static void cdcncm_submit(void)
{
	if (cdcncm.tx_skb)
		cdcncm.tx_bytes += cdcncm.tx_skb->len;
	consume_skb(cdcncm.tx_skb);
	cdcncm.tx_skb = NULL;
}

static long cdcncm_set_tx_max(struct file *file, unsigned long size)
{
	if (size < CDCNCM_MTU || size > SZ_16K)
		return -EINVAL;
	guard(mutex)(&cdcncm_lock);
	cdcncm_submit();
	cdcncm.tx_max = size;
	return 0;
}

/* The device tells the largest block that it takes. */
static long cdcncm_ntb_parameters(struct file *file, unsigned long out_max)
{
	guard(mutex)(&cdcncm_lock);
	cdcncm_submit();
	if (out_max)
		cdcncm.tx_max = min_t(unsigned long, out_max, SZ_16K);
	return 0;
}

static long cdcncm_xmit(struct file *file, unsigned long len)
{
	if (len > CDCNCM_MTU)
		return -EMSGSIZE;
	guard(mutex)(&cdcncm_lock);
	if (cdcncm.tx_skb && cdcncm.tx_skb->len + len > cdcncm.tx_max)
		cdcncm_submit();
	if (!cdcncm.tx_skb)
		cdcncm.tx_skb = alloc_skb(cdcncm.tx_max, GFP_KERNEL);
	if (!cdcncm.tx_skb)
		return -ENOMEM;
	skb_put_zero(cdcncm.tx_skb, len);
	return 0;
}

static long cdcncm_set_filter(struct file *file, unsigned long groups)
{
	guard(mutex)(&cdcncm_lock);
	if (!cdcncm.filter)
		cdcncm.filter = kzalloc(CDCNCM_FILTER, GFP_KERNEL);
	if (!cdcncm.filter)
		return -ENOMEM;
	if (groups > CDCNCM_FILTER / 6) {
		kfree(cdcncm.filter);
		return -E2BIG;
	}
	memset(cdcncm.filter, 0x33, groups * 6);
	return 0;
}

static long cdcncm_stop(struct file *file, unsigned long arg)
{
	guard(mutex)(&cdcncm_lock);
	cdcncm_submit();
	kfree(cdcncm.filter);
	cdcncm.filter = NULL;
	return 0;
}

/* From the lowest byte up: the index, that of the next pointer, and the number of datagrams. */
static long cdcncm_rx_ndp(struct file *file, unsigned long arg)
{
	u8 index = arg, next = arg >> 8;

	if (index >= CDCNCM_NDPS || next >= CDCNCM_NDPS)
		return -EINVAL;
	guard(mutex)(&cdcncm_lock);
	cdcncm.ndp[index] = (struct cdcncm_ndp){ next, arg >> 16 };
	return 0;
}

static long cdcncm_rx_fixup(struct file *file, unsigned long first)
{
	guard(mutex)(&cdcncm_lock);
	for (u8 i = first % CDCNCM_NDPS; i; i = cdcncm.ndp[i].next) {
		for (int n = 0; n < cdcncm.ndp[i].datagrams; n++) {
			if (cdcncm.rx[n % ARRAY_SIZE(cdcncm.rx)])
				cdcncm.rx_packets++;
		}
	}
	return cdcncm.rx_packets;
}

static ssize_t cdcncm_rx_block(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	void *block = kmalloc(len, GFP_KERNEL);

	if (!block || copy_from_user(block, buf, len)) {
		kfree(block);
		return -EFAULT;
	}
	guard(mutex)(&cdcncm_lock);
	swap(block, cdcncm.rx[cdcncm.nr_rx]);
	cdcncm.nr_rx = (cdcncm.nr_rx + 1) % ARRAY_SIZE(cdcncm.rx);
	kfree(block);
	return len;
}

static const cmdnode_fn cdcncm_cmds[] = {
	cdcncm_set_tx_max, cdcncm_ntb_parameters, cdcncm_xmit, cdcncm_set_filter, cdcncm_stop,
	cdcncm_rx_ndp, cdcncm_rx_fixup,
};

DEFINE_CMDNODE(cdcncm, .write = cdcncm_rx_block);
module_misc_device(cdcncm_misc);

MODULE_DESCRIPTION("Packs datagrams into transfer blocks");
MODULE_LICENSE("GPL");
