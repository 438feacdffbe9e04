// SPDX-License-Identifier: GPL-2.0
/* The transfer rings of a USB host controller's endpoints. */
#include <linux/hrtimer.h>
#include "cmdnode.h"

#define XHR_ENDPOINTS	4
#define XHR_TRBS	16

struct xhr_segment {
	struct xhr_segment *next;
	u64 trbs[XHR_TRBS];
};

struct xhr_endpoint {
	struct xhr_segment *first, *last, *enqueue;
	unsigned int index;
	bool halted;
};

static DEFINE_MUTEX(xhr_mutex);
static DEFINE_SPINLOCK(xhr_lock);
static struct xhr_endpoint *xhr_endpoints[XHR_ENDPOINTS];
static struct hrtimer xhr_frame_timer;
static u64 xhr_frame;

static void xhr_push(struct xhr_endpoint *ep, u64 trb)
{
	ep->enqueue->trbs[ep->index] = trb;
	if (++ep->index == XHR_TRBS) {
		ep->index = 0;
		ep->enqueue = ep->enqueue->next;
	}
}

static enum hrtimer_restart xhr_frame_tick(struct hrtimer *timer)
{
	guard(spinlock)(&xhr_lock);
	for (int i = 0; i < XHR_ENDPOINTS; i++) {
		if (xhr_endpoints[i] && !xhr_endpoints[i]->halted)
			xhr_push(xhr_endpoints[i], xhr_frame);
	}
	xhr_frame++;
	hrtimer_forward_now(timer, ms_to_ktime(2));
	return HRTIMER_RESTART;
}

static long xhr_run(unsigned long on)
{
	guard(mutex)(&xhr_mutex);
	hrtimer_cancel(&xhr_frame_timer);
	if (on)
		hrtimer_start(&xhr_frame_timer, ms_to_ktime(2), HRTIMER_MODE_REL_PINNED);
	return 0;
}

static long xhr_add_endpoint(unsigned long id)
{
	struct xhr_segment *segment;
	struct xhr_endpoint *ep;

	guard(mutex)(&xhr_mutex);
	if (id >= XHR_ENDPOINTS || xhr_endpoints[id])
		return -EINVAL;
	ep = kzalloc(sizeof(*ep), GFP_KERNEL);
	segment = kzalloc(sizeof(*segment), GFP_KERNEL);
	if (!ep || !segment) {
		kfree(ep);
		kfree(segment);
		return -ENOMEM;
	}
	segment->next = segment;
	scoped_guard(spinlock_irq, &xhr_lock)
		xhr_endpoints[id] = ep;
	/* The controller takes this long to configure an endpoint. */
	usleep_range(5000, 6000);
	guard(spinlock_irq)(&xhr_lock);
	ep->first = segment;
	ep->last = segment;
	ep->enqueue = segment;
	return 0;
}

static long xhr_expand(unsigned long id)
{
	struct xhr_segment *segment;
	struct xhr_endpoint *ep;

	guard(mutex)(&xhr_mutex);
	ep = xhr_endpoints[id % XHR_ENDPOINTS];
	if (!ep)
		return -ENODEV;
	segment = kzalloc(sizeof(*segment), GFP_KERNEL);
	if (!segment)
		return -ENOMEM;
	guard(spinlock_irq)(&xhr_lock);
	if (ep->enqueue == ep->last) {
		segment->next = ep->first;
		ep->last->next = segment;
		ep->last = segment;
	} else {
		ep->enqueue->next = segment;
	}
	return 0;
}

static long xhr_halt(unsigned long id)
{
	guard(spinlock_irq)(&xhr_lock);
	if (!xhr_endpoints[id % XHR_ENDPOINTS])
		return -ENODEV;
	xhr_endpoints[id % XHR_ENDPOINTS]->halted = true;
	return 0;
}

static long xhr_clear_halt(unsigned long id)
{
	struct xhr_endpoint *ep;
	long err = 0;

	mutex_lock(&xhr_mutex);
	ep = xhr_endpoints[id % XHR_ENDPOINTS];
	if (!ep) {
		err = -ENODEV;
		goto unlock;
	}
	if (!READ_ONCE(ep->halted))
		return 0;
	spin_lock_irq(&xhr_lock);
	ep->enqueue = ep->first;
	ep->index = 0;
	ep->halted = false;
	spin_unlock_irq(&xhr_lock);
unlock:
	mutex_unlock(&xhr_mutex);
	return err;
}

DEFINE_CMDNODE(xhring, xhr_run, xhr_add_endpoint, xhr_expand, xhr_halt, xhr_clear_halt);

static int __init xhr_init(void)
{
	hrtimer_init(&xhr_frame_timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED);
	xhr_frame_timer.function = xhr_frame_tick;
	return misc_register(&xhring_misc);
}
module_init(xhr_init);
MODULE_DESCRIPTION("USB transfer rings");
MODULE_LICENSE("GPL");
