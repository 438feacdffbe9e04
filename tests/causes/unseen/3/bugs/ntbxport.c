// SPDX-License-Identifier: GPL-2.0
/* Queue pairs over the memory windows of a non-transparent bridge. */
#include <linux/interrupt.h>
#include <linux/sizes.h>
#include <linux/timer.h>
#include "cmdnode.h"

#define NTBX_QUEUES	4
#define NTBX_FRAME	256
#define NTBX_RETRY_MS	60

struct ntbx_header {
	u32 ready, len;
};

struct ntbx_window {
	void *base;
	unsigned int frames;
};

struct ntbx_queue {
	unsigned int index, rx_next, retries;
	bool link_up;
	unsigned long rx_bytes;
	struct ntbx_window *mw;
	struct timer_list link_timer;
	struct tasklet_struct rx_tasklet;
	u32 spads[64];
};

static DEFINE_MUTEX(ntbx_mutex);
static struct ntbx_window ntbx_windows[NTBX_QUEUES];
static struct ntbx_queue *ntbx_queues[NTBX_QUEUES];
static unsigned long ntbx_peer_ready;

static void ntbx_rx_tasklet(struct tasklet_struct *t)
{
	struct ntbx_queue *qp = from_tasklet(qp, t, rx_tasklet);
	struct ntbx_header *hdr = qp->mw->base + qp->rx_next * NTBX_FRAME;

	qp->rx_bytes += hdr->len;
	hdr->ready = 0;
	if (++qp->rx_next >= qp->mw->frames)
		qp->rx_next = 0;
}

static void ntbx_link_timer(struct timer_list *t)
{
	struct ntbx_queue *qp = from_timer(qp, t, link_timer);

	qp->link_up = test_bit(qp->index, &ntbx_peer_ready);
	if (!qp->link_up)
		qp->retries++;
	mod_timer(t, jiffies + msecs_to_jiffies(NTBX_RETRY_MS));
}

static int ntbx_alloc_mw(struct ntbx_window *mw, size_t size)
{
	if (size < NTBX_FRAME || size > SZ_64K)
		return -ENOMEM;
	mw->base = kzalloc(size, GFP_KERNEL);
	if (!mw->base)
		return -ENOMEM;
	mw->frames = size / NTBX_FRAME;
	return 0;
}

static void ntbx_free_mw(struct ntbx_window *mw)
{
	kfree(mw->base);
	mw->base = NULL;
	mw->frames = 0;
}

static long ntbx_create_queue(unsigned long index)
{
	struct ntbx_queue *qp;

	guard(mutex)(&ntbx_mutex);
	if (index >= NTBX_QUEUES || ntbx_queues[index])
		return -EINVAL;
	qp = kzalloc(sizeof(*qp), GFP_KERNEL);
	if (!qp)
		return -ENOMEM;
	qp->index = index;
	qp->mw = &ntbx_windows[index];
	if (ntbx_alloc_mw(qp->mw, SZ_4K)) {
		kfree(qp);
		return -ENOMEM;
	}
	qp->link_up = test_bit(index, &ntbx_peer_ready);
	tasklet_setup(&qp->rx_tasklet, ntbx_rx_tasklet);
	timer_setup(&qp->link_timer, ntbx_link_timer, 0);
	mod_timer(&qp->link_timer, jiffies + msecs_to_jiffies(NTBX_RETRY_MS));
	ntbx_queues[index] = qp;
	return 0;
}

static long ntbx_free_queue(unsigned long index)
{
	struct ntbx_queue *qp;

	guard(mutex)(&ntbx_mutex);
	qp = ntbx_queues[index % NTBX_QUEUES];
	if (!qp)
		return -ENOENT;
	ntbx_queues[qp->index] = NULL;
	if (qp->link_up) {
		timer_shutdown_sync(&qp->link_timer);
		tasklet_kill(&qp->rx_tasklet);
	}
	ntbx_free_mw(qp->mw);
	kfree(qp);
	return 0;
}

static long ntbx_peer_event(unsigned long mask)
{
	WRITE_ONCE(ntbx_peer_ready, mask);
	return 0;
}

/* The low byte names the queue, and the rest is the size in KiB. */
static long ntbx_set_mw(unsigned long arg)
{
	struct ntbx_queue *qp;
	int err;

	guard(mutex)(&ntbx_mutex);
	qp = ntbx_queues[arg % NTBX_QUEUES];
	if (!qp)
		return -ENOENT;
	tasklet_disable(&qp->rx_tasklet);
	ntbx_free_mw(qp->mw);
	qp->rx_next = 0;
	err = ntbx_alloc_mw(qp->mw, (arg >> 8) * SZ_1K);
	tasklet_enable(&qp->rx_tasklet);
	return err;
}

static long ntbx_doorbell(unsigned long bits)
{
	guard(mutex)(&ntbx_mutex);
	for (int i = 0; i < NTBX_QUEUES; i++) {
		struct ntbx_queue *qp = ntbx_queues[i];

		if (bits & BIT(i) && qp && qp->link_up)
			tasklet_schedule(&qp->rx_tasklet);
	}
	return 0;
}

/* The low byte names the queue, the next the scratchpad, and the rest is the value. */
static long ntbx_spad_write(unsigned long arg)
{
	u8 spad = arg >> 8;
	struct ntbx_queue *qp;
	long err = 0;

	mutex_lock(&ntbx_mutex);
	qp = ntbx_queues[arg % NTBX_QUEUES];
	if (!qp || spad >= ARRAY_SIZE(qp->spads)) {
		err = -EINVAL;
		goto out;
	}
	if (!qp->link_up)
		return -ENOLINK;
	qp->spads[spad] = arg >> 16;
out:
	mutex_unlock(&ntbx_mutex);
	return err;
}

DEFINE_CMDNODE(ntbx, ntbx_create_queue, ntbx_free_queue, ntbx_peer_event, ntbx_set_mw,
	       ntbx_doorbell, ntbx_spad_write);

static int __init ntbx_init(void)
{
	return misc_register(&ntbx_misc);
}
module_init(ntbx_init);
MODULE_DESCRIPTION("Transport over a non-transparent bridge");
MODULE_LICENSE("GPL");
