// SPDX-License-Identifier: GPL-2.0
/* A pool of packet frames that an adapter's queues share. */
#include <linux/delay.h>
#include <linux/fs.h>
#include <linux/gfp.h>
#include <linux/kfifo.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#define XUMEM_FRAMES		32
#define XUMEM_QUEUES		4
#define XUMEM_TX_SLOTS		(PAGE_SIZE / sizeof(struct xumem_desc))

enum {
	XUMEM_GROW = 100, XUMEM_SHRINK, XUMEM_FILL, XUMEM_BIND, XUMEM_TX_RING, XUMEM_SEND,
	XUMEM_COMPLETE,
};

struct xumem_stats {
	u64 packets, bytes;
};

struct xumem_queue {
	unsigned int id;
	struct xumem_stats *stats;
};

struct xumem_desc {
	struct xumem_queue *queue;
	u32 length, flags;
};

static DEFINE_MUTEX(xumem_lock);
static DEFINE_MUTEX(xumem_rx_lock);
static void *xumem_frames[XUMEM_FRAMES];
static unsigned int xumem_nr_frames;
static DEFINE_KFIFO(xumem_fill_ring, void *, XUMEM_FRAMES);
static struct xumem_queue *xumem_queues[XUMEM_QUEUES];
static struct xumem_desc *xumem_tx_ring;
static unsigned int xumem_tx_head, xumem_tx_tail;

static int xumem_grow(unsigned long count)
{
	if (count > XUMEM_FRAMES)
		return -EINVAL;
	while (xumem_nr_frames < count) {
		void *frame = (void *)get_zeroed_page(GFP_KERNEL);

		if (!frame)
			return -ENOMEM;
		xumem_frames[xumem_nr_frames++] = frame;
	}
	return 0;
}

static int xumem_shrink(unsigned long count)
{
	while (xumem_nr_frames > count) {
		free_page((unsigned long)xumem_frames[--xumem_nr_frames]);
		xumem_frames[xumem_nr_frames] = NULL;
	}
	return 0;
}

static int xumem_fill(unsigned long index)
{
	if (index >= xumem_nr_frames)
		return -EINVAL;
	return kfifo_put(&xumem_fill_ring, xumem_frames[index]) ? 0 : -ENOBUFS;
}

static int xumem_bind(unsigned long id)
{
	struct xumem_stats *stats;
	struct xumem_queue *queue;

	if (id >= XUMEM_QUEUES || xumem_queues[id])
		return -EINVAL;
	queue = kzalloc(sizeof(*queue), GFP_KERNEL);
	stats = kzalloc(sizeof(*stats), GFP_KERNEL);
	if (!queue || !stats) {
		kfree(queue);
		kfree(stats);
		return -ENOMEM;
	}
	queue->id = id;
	/* Pairs with the load in xumem_write(). */
	smp_store_release(&xumem_queues[id], queue);
	/* The adapter needs this long to restart a queue. */
	usleep_range(10000, 11000);
	queue->stats = stats;
	return 0;
}

static int xumem_make_tx_ring(unsigned long unused)
{
	if (xumem_tx_ring)
		return -EBUSY;
	xumem_tx_ring = (void *)get_zeroed_page(GFP_KERNEL);
	return xumem_tx_ring ? 0 : -ENOMEM;
}

static int xumem_send(unsigned long id)
{
	struct xumem_desc *desc;

	if (!xumem_tx_ring || id >= XUMEM_QUEUES || !xumem_queues[id])
		return -EINVAL;
	if (xumem_tx_head - xumem_tx_tail == XUMEM_TX_SLOTS)
		return -ENOBUFS;
	desc = &xumem_tx_ring[xumem_tx_head++ % XUMEM_TX_SLOTS];
	desc->queue = xumem_queues[id];
	desc->length = 60;
	return 0;
}

static void xumem_account(struct xumem_queue *queue, size_t length)
{
	queue->stats->packets++;
	queue->stats->bytes += length;
}

static int xumem_complete(unsigned long budget)
{
	for (; budget && xumem_tx_tail != xumem_tx_head; budget--) {
		struct xumem_desc *desc = &xumem_tx_ring[xumem_tx_tail++ % XUMEM_TX_SLOTS];

		xumem_account(desc->queue, desc->length);
		desc->queue = NULL;
	}
	return 0;
}

/* Receives a packet. The first byte is the queue's digit. */
static ssize_t xumem_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct xumem_queue *queue;
	void *frame;
	u8 id;

	if (!len || len > PAGE_SIZE || get_user(id, buf))
		return -EINVAL;
	id -= '0';
	/* Pairs with the store in xumem_bind(). */
	queue = id < XUMEM_QUEUES ? smp_load_acquire(&xumem_queues[id]) : NULL;
	if (!queue)
		return -ENXIO;
	guard(mutex)(&xumem_rx_lock);
	if (!kfifo_get(&xumem_fill_ring, &frame))
		return -ENOBUFS;
	if (copy_from_user(frame, buf, len))
		return -EFAULT;
	xumem_account(queue, len);
	return len;
}

static int (*const xumem_commands[])(unsigned long) = {
	xumem_grow, xumem_shrink, xumem_fill, xumem_bind, xumem_make_tx_ring, xumem_send,
	xumem_complete,
};

static long xumem_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	if (cmd < XUMEM_GROW || cmd > XUMEM_COMPLETE)
		return -ENOTTY;
	guard(mutex)(&xumem_lock);
	return xumem_commands[cmd - XUMEM_GROW](arg);
}

static const struct file_operations xumem_fops = {
	.owner = THIS_MODULE,
	.write = xumem_write,
	.unlocked_ioctl = xumem_ioctl,
};

static struct miscdevice xumem_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "xumem",
	.fops = &xumem_fops,
};
module_misc_device(xumem_misc);

MODULE_DESCRIPTION("A pool of packet frames that an adapter's queues share");
MODULE_LICENSE("GPL");
