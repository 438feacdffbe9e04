// SPDX-License-Identifier: GPL-2.0
/* The message queue of an SPI controller. */
#include <linux/completion.h>
#include "front.h"

#define NR_CHANNELS	2

struct spiq_message {
	struct list_head node;
	void (*complete)(struct spiq_message *msg);
	void *context;
	unsigned int len;
};

struct spiq_channel {
	unsigned long transfers;
	unsigned int burst;
};

struct spiq {
	struct mutex lock;	/* for the queue and the channels */
	struct list_head queue;
	struct work_struct pump;
	bool stopped;
	unsigned long bytes;
	struct spiq_channel *idle[NR_CHANNELS], *busy[2 * NR_CHANNELS];
	int nr_idle, nr_busy;
	void *bounce;
};

static void spiq_pump(struct work_struct *work)
{
	struct spiq *ctlr = container_of(work, struct spiq, pump);

	guard(mutex)(&ctlr->lock);
	while (!ctlr->stopped && !list_empty(&ctlr->queue)) {
		struct spiq_message *msg = list_first_entry(&ctlr->queue, typeof(*msg), node);

		list_del(&msg->node);
		ctlr->bytes += msg->len;
		msg->complete(msg);
	}
}

static void spiq_submit(struct spiq *ctlr, struct spiq_message *msg)
{
	guard(mutex)(&ctlr->lock);
	list_add_tail(&msg->node, &ctlr->queue);
	schedule_work(&ctlr->pump);
}

static void spiq_wake(struct spiq_message *msg)
{
	complete(msg->context);
}

static long spiq_sync(struct spiq *ctlr, unsigned long len)
{
	DECLARE_COMPLETION_ONSTACK(done);
	struct spiq_message msg = { .complete = spiq_wake, .context = &done, .len = len };

	spiq_submit(ctlr, &msg);
	return wait_for_completion_timeout(&done, msecs_to_jiffies(20)) ? 0 : -ETIMEDOUT;
}

static void spiq_async_done(struct spiq_message *msg)
{
	kfree(msg->context);
	kfree(msg);
}

static long spiq_async(struct spiq *ctlr, unsigned long len)
{
	struct spiq_message *msg = kzalloc(sizeof(*msg), GFP_KERNEL);

	if (!msg)
		return -ENOMEM;
	msg->len = len % 512;
	msg->complete = spiq_async_done;
	msg->context = ctlr->bounce ?: kzalloc(msg->len, GFP_KERNEL);
	spiq_submit(ctlr, msg);
	return 0;
}

static long spiq_set_bounce(struct spiq *ctlr, unsigned long on)
{
	flush_work(&ctlr->pump);
	guard(mutex)(&ctlr->lock);
	kfree(ctlr->bounce);
	ctlr->bounce = on ? kzalloc(512, GFP_KERNEL) : NULL;
	return 0;
}

static long spiq_stop(struct spiq *ctlr, unsigned long stop)
{
	guard(mutex)(&ctlr->lock);
	ctlr->stopped = stop;
	schedule_work(&ctlr->pump);
	return 0;
}

static long spiq_claim_dma(struct spiq *ctlr, unsigned long unused)
{
	if (!ctlr->nr_idle)
		return -EBUSY;
	/* The engine's clock has to settle. */
	usleep_range(5000, 6000);
	guard(mutex)(&ctlr->lock);
	ctlr->busy[ctlr->nr_busy++] = ctlr->idle[--ctlr->nr_idle];
	return 0;
}

static long spiq_release_dma(struct spiq *ctlr, unsigned long unused)
{
	struct spiq_channel *chan;

	guard(mutex)(&ctlr->lock);
	if (!ctlr->nr_busy)
		return -EINVAL;
	chan = ctlr->busy[--ctlr->nr_busy];
	chan->transfers++;
	ctlr->idle[ctlr->nr_idle++] = chan;
	return 0;
}

static int spiq_probe(struct spiq *ctlr)
{
	struct spiq_channel *chans = kcalloc(NR_CHANNELS, sizeof(*chans), GFP_KERNEL);

	if (!chans)
		return -ENOMEM;
	for (int i = 0; i < NR_CHANNELS; i++)
		ctlr->idle[ctlr->nr_idle++] = &chans[i];
	mutex_init(&ctlr->lock);
	INIT_LIST_HEAD(&ctlr->queue);
	INIT_WORK(&ctlr->pump, spiq_pump);
	return 0;
}

module_front(spiq, NULL, spiq_sync, spiq_async, spiq_set_bounce, spiq_stop, spiq_claim_dma,
	     spiq_release_dma);

MODULE_DESCRIPTION("The message queue of an SPI controller");
MODULE_LICENSE("GPL");
