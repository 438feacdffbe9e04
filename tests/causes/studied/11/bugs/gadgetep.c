// SPDX-License-Identifier: GPL-2.0
/* The endpoints of a USB device controller, with their queues of requests. */
#include <linux/delay.h>
#include <linux/interrupt.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#define GADGETEP_COUNT		4
#define GADGETEP_MAX_BURST	16
#define GADGETEP_FIRST_IOCTL	100

enum gadgetep_type { GADGETEP_OFF, GADGETEP_BULK, GADGETEP_ISO };

struct gadgetep_request {
	struct list_head node;
	unsigned int tag;
	int status;
};

struct gadgetep_schedule {
	unsigned int interval, next_frame;
};

struct gadgetep_stream {
	u32 sequence;
	bool halted;
	u8 context[56];
};

static struct gadgetep {
	struct mutex config;	/* the type and the streams */
	spinlock_t lock;	/* what the tasklet uses */
	struct tasklet_struct irq;
	enum gadgetep_type type;
	union {
		struct gadgetep_schedule *schedule;
		struct {
			u32 packets, burst;
		} bulk;
	};
	struct list_head queue;
	struct gadgetep_request *active;
	struct gadgetep_stream *streams;
	unsigned int nr_streams, completed, failed;
} gadgetep_endpoints[GADGETEP_COUNT];

static void gadgetep_giveback(struct gadgetep *ep, struct gadgetep_request *req)
{
	list_del(&req->node);
	if (req->status)
		ep->failed++;
	else
		ep->completed++;
	kfree(req);
}

static void gadgetep_start_next(struct gadgetep *ep)
{
	ep->active = list_first_entry_or_null(&ep->queue, struct gadgetep_request, node);
}

static void gadgetep_transfer_done(struct tasklet_struct *tasklet)
{
	struct gadgetep *ep = from_tasklet(ep, tasklet, irq);

	guard(spinlock)(&ep->lock);
	if (!ep->active)
		return;
	if (ep->type == GADGETEP_ISO)
		ep->schedule->next_frame += ep->schedule->interval;
	else
		ep->bulk.packets += ep->bulk.burst;
	gadgetep_giveback(ep, ep->active);
	gadgetep_start_next(ep);
}

/* An interval makes the endpoint isochronous. */
static long gadgetep_enable(struct gadgetep *ep, unsigned int interval)
{
	guard(mutex)(&ep->config);
	if (ep->type != GADGETEP_OFF)
		return -EBUSY;
	if (!interval) {
		ep->bulk.burst = 1;
		ep->type = GADGETEP_BULK;
		return 0;
	}
	ep->schedule = kzalloc(sizeof(*ep->schedule), GFP_KERNEL);
	if (!ep->schedule)
		return -ENOMEM;
	ep->schedule->interval = interval;
	ep->type = GADGETEP_ISO;
	return 0;
}

static long gadgetep_set_burst(struct gadgetep *ep, unsigned int burst)
{
	guard(mutex)(&ep->config);
	if (ep->type == GADGETEP_OFF || !burst || burst > GADGETEP_MAX_BURST)
		return -EINVAL;
	spin_lock_bh(&ep->lock);
	ep->bulk.burst = burst;
	spin_unlock_bh(&ep->lock);
	return 0;
}

static long gadgetep_queue(struct gadgetep *ep, unsigned int tag)
{
	struct gadgetep_request *req;

	if (ep->type == GADGETEP_OFF)
		return -ESHUTDOWN;
	req = kzalloc(sizeof(*req), GFP_KERNEL);
	if (!req)
		return -ENOMEM;
	req->tag = tag;
	spin_lock_bh(&ep->lock);
	list_add_tail(&req->node, &ep->queue);
	if (!ep->active)
		gadgetep_start_next(ep);
	spin_unlock_bh(&ep->lock);
	return 0;
}

static long gadgetep_dequeue(struct gadgetep *ep, unsigned int tag)
{
	struct gadgetep_request *req;
	long ret = -ENOENT;

	spin_lock_bh(&ep->lock);
	list_for_each_entry(req, &ep->queue, node) {
		if (req->tag != tag)
			continue;
		req->status = -ECONNRESET;
		/* The controller has the active one until its transfer ends. */
		if (req == ep->active)
			list_del(&req->node);
		else
			gadgetep_giveback(ep, req);
		ret = 0;
		break;
	}
	spin_unlock_bh(&ep->lock);
	return ret;
}

static long gadgetep_host_token(struct gadgetep *ep, unsigned int unused)
{
	tasklet_schedule(&ep->irq);
	return 0;
}

static long gadgetep_alloc_streams(struct gadgetep *ep, unsigned int count)
{
	struct gadgetep_stream *streams;

	if (ep->type != GADGETEP_BULK || !count)
		return -EINVAL;
	streams = vcalloc(count, sizeof(*streams));
	if (!streams)
		return -ENOMEM;
	spin_lock_bh(&ep->lock);
	swap(ep->streams, streams);
	ep->nr_streams = count;
	spin_unlock_bh(&ep->lock);
	vfree(streams);
	return 0;
}

static long gadgetep_reset_stream(struct gadgetep *ep, unsigned int id)
{
	struct gadgetep_stream *stream;

	guard(mutex)(&ep->config);
	if (id >= ep->nr_streams)
		return -EINVAL;
	stream = &ep->streams[id];
	stream->halted = true;
	/* The FIFO has to drain. */
	msleep(25);
	stream->sequence = 0;
	stream->halted = false;
	return 0;
}

static long (*const gadgetep_ioctls[])(struct gadgetep *, unsigned int) = {
	gadgetep_enable, gadgetep_set_burst, gadgetep_queue, gadgetep_dequeue,
	gadgetep_host_token, gadgetep_alloc_streams, gadgetep_reset_stream,
};

/* The argument has the endpoint above a value of 12 bits. */
static long gadgetep_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	cmd -= GADGETEP_FIRST_IOCTL;
	if (cmd >= ARRAY_SIZE(gadgetep_ioctls))
		return -ENOTTY;
	if (arg >> 12 >= GADGETEP_COUNT)
		return -ENODEV;
	return gadgetep_ioctls[cmd](&gadgetep_endpoints[arg >> 12], arg & 0xfff);
}

static const struct file_operations gadgetep_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = gadgetep_ioctl,
};

static struct miscdevice gadgetep_misc = { MISC_DYNAMIC_MINOR, "gadgetep", &gadgetep_fops };

static int __init gadgetep_init(void)
{
	for (int i = 0; i < GADGETEP_COUNT; i++) {
		struct gadgetep *ep = &gadgetep_endpoints[i];

		mutex_init(&ep->config);
		spin_lock_init(&ep->lock);
		INIT_LIST_HEAD(&ep->queue);
		tasklet_setup(&ep->irq, gadgetep_transfer_done);
	}
	return misc_register(&gadgetep_misc);
}
module_init(gadgetep_init);

MODULE_DESCRIPTION("Endpoints of a USB device controller");
MODULE_LICENSE("GPL");
