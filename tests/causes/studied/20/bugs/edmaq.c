// SPDX-License-Identifier: GPL-2.0
/* A DMA engine with a checksum unit, done in software. */
#include <linux/crc32.h>
#include <linux/interrupt.h>
#include <linux/ktime.h>
#include <linux/sizes.h>
#include <linux/vmalloc.h>
#include "ctldev.h"

/* Slot 0 is the null set, which ends a chain. */
#define EDMAQ_SLOTS	5

struct edmaq_param {
	u32 options, source, count, target, stride, link, index, frames;
};

struct edmaq_chan;

struct edmaq_desc {
	struct list_head node;
	void (*callback)(struct edmaq_chan *chan, struct edmaq_desc *desc);
	u32 len, crc;
	ktime_t finished;
	u32 residue;
};

struct edmaq_chan {
	spinlock_t lock;	/* guards the lists and active */
	struct list_head pending, retired;
	struct edmaq_desc *active;
	struct tasklet_struct tasklet;
	unsigned int slot;
	unsigned long bytes;
};

static struct edmaq_chan edmaq_chans[CTLDEV_IDS];
static struct edmaq_param *edmaq_params;
static unsigned long edmaq_slot_map = BIT(0);
static u8 *edmaq_window;

static void edmaq_retire(struct edmaq_chan *chan, struct edmaq_desc *desc)
{
	spin_lock(&chan->lock);
	chan->bytes += desc->len;
	list_add_tail(&desc->node, &chan->retired);
	spin_unlock(&chan->lock);
}

static void edmaq_oneshot_done(struct edmaq_chan *chan, struct edmaq_desc *desc)
{
	spin_lock(&chan->lock);
	chan->bytes += desc->len;
	spin_unlock(&chan->lock);
	kfree(desc);
}

static u32 edmaq_start_next(struct edmaq_chan *chan)
{
	struct edmaq_desc *desc;

	guard(spinlock)(&chan->lock);
	desc = list_first_entry_or_null(&chan->pending, struct edmaq_desc, node);
	if (!desc)
		return 0;
	list_del(&desc->node);
	chan->active = desc;
	edmaq_params[chan->slot] = (struct edmaq_param){ .count = desc->len, .frames = 1 };
	return desc->len;
}

static void edmaq_tasklet(struct tasklet_struct *tasklet)
{
	struct edmaq_chan *chan = from_tasklet(chan, tasklet, tasklet);
	struct edmaq_desc *desc;
	u32 len, crc;

	while ((len = edmaq_start_next(chan))) {
		crc = crc32_le(~0, edmaq_window, len);
		spin_lock(&chan->lock);
		desc = chan->active;
		chan->active = NULL;
		desc->crc = crc;
		desc->residue = 0;
		spin_unlock(&chan->lock);
		desc->callback(chan, desc);
		desc->finished = ktime_get();
	}
}

static int edmaq_take_slot(void)
{
	int slot;

	for (slot = 1; slot < EDMAQ_SLOTS; slot++) {
		if (!test_and_set_bit(slot, &edmaq_slot_map))
			return slot;
	}
	return -ENOSPC;
}

static int edmaq_request(unsigned int id, unsigned long unused)
{
	struct edmaq_chan *chan = &edmaq_chans[id];

	guard(spinlock_bh)(&chan->lock);
	if (chan->slot)
		return -EBUSY;
	chan->slot = edmaq_take_slot();
	if (!chan->slot)
		return -ENOSPC;
	chan->bytes = 0;
	return 0;
}

static int edmaq_prepare(struct edmaq_chan *chan, unsigned long len, bool oneshot)
{
	struct edmaq_desc *desc;

	if (!chan->slot || !len || len > SZ_1M)
		return -EINVAL;
	desc = kzalloc(sizeof(*desc), GFP_KERNEL);
	if (!desc)
		return -ENOMEM;
	desc->len = len;
	desc->residue = len;
	desc->callback = oneshot ? edmaq_oneshot_done : edmaq_retire;
	guard(spinlock_bh)(&chan->lock);
	list_add_tail(&desc->node, &chan->pending);
	return 0;
}

static int edmaq_submit(unsigned int id, unsigned long len)
{
	return edmaq_prepare(&edmaq_chans[id], len, false);
}

static int edmaq_submit_oneshot(unsigned int id, unsigned long len)
{
	return edmaq_prepare(&edmaq_chans[id], len, true);
}

static int edmaq_issue(unsigned int id, unsigned long unused)
{
	local_bh_disable();
	tasklet_schedule(&edmaq_chans[id].tasklet);
	local_bh_enable();
	return 0;
}

static int edmaq_terminate(unsigned int id, unsigned long unused)
{
	struct edmaq_chan *chan = &edmaq_chans[id];

	guard(spinlock_bh)(&chan->lock);
	if (chan->active) {
		list_add_tail(&chan->active->node, &chan->retired);
		chan->active = NULL;
	}
	list_splice_tail_init(&chan->pending, &chan->retired);
	return 0;
}

static int edmaq_reap(unsigned int id, unsigned long unused)
{
	struct edmaq_chan *chan = &edmaq_chans[id];
	struct edmaq_desc *desc, *next;
	LIST_HEAD(list);

	tasklet_disable(&chan->tasklet);
	scoped_guard(spinlock_bh, &chan->lock)
		list_splice_init(&chan->retired, &list);
	tasklet_enable(&chan->tasklet);
	list_for_each_entry_safe(desc, next, &list, node)
		kfree(desc);
	return 0;
}

static const ctldev_op edmaq_ops[] = {
	edmaq_request, edmaq_submit, edmaq_submit_oneshot, edmaq_issue, edmaq_terminate, edmaq_reap,
};

DEFINE_CTLDEV(edmaq, NULL);

static int __init edmaq_init(void)
{
	struct edmaq_chan *chan;
	int err = -ENOMEM;

	for (chan = edmaq_chans; chan < edmaq_chans + CTLDEV_IDS; chan++) {
		spin_lock_init(&chan->lock);
		INIT_LIST_HEAD(&chan->pending);
		INIT_LIST_HEAD(&chan->retired);
		tasklet_setup(&chan->tasklet, edmaq_tasklet);
	}
	edmaq_params = vcalloc(EDMAQ_SLOTS, sizeof(*edmaq_params));
	edmaq_window = vzalloc(SZ_1M);
	if (edmaq_params && edmaq_window)
		err = misc_register(&edmaq_misc);
	if (err) {
		vfree(edmaq_params);
		vfree(edmaq_window);
	}
	return err;
}
module_init(edmaq_init);

MODULE_DESCRIPTION("A DMA engine with a checksum unit, done in software");
MODULE_LICENSE("GPL");
