// SPDX-License-Identifier: GPL-2.0
/* The host's side of virtio queues. */
#include <linux/vmalloc.h>
#include "front.h"

#define NR_QUEUES	3
#define MAX_RING	256

struct vq_notifier {
	struct kref ref;
	unsigned long signals;
	char name[320];
};

struct vq_used {
	u64 id, len;
};

struct vq {
	bool enabled;
	unsigned int num, last_used, kicks;
	struct vq_used *used;
	unsigned long *log;
	struct vq_notifier *call;
};

struct vhostq {
	struct mutex lock;	/* for all below */
	struct vq queues[NR_QUEUES];
	struct vq *selected;
	unsigned long *log;
	struct vq_notifier *notifier;
	struct work_struct work;
};

static void vq_notifier_release(struct kref *ref)
{
	kfree(container_of(ref, struct vq_notifier, ref));
}

static void vq_add_used(struct vq *vq)
{
	unsigned int slot = vq->last_used++ & (vq->num - 1);

	vq->used[slot] = (struct vq_used){ vq->kicks, 1514 };
	if (vq->log)
		__set_bit(slot, vq->log);
	if (vq->call)
		vq->call->signals++;
}

static void vhostq_worker(struct work_struct *work)
{
	struct vhostq *dev = container_of(work, struct vhostq, work);

	guard(mutex)(&dev->lock);
	for (struct vq *vq = dev->queues; vq < dev->queues + NR_QUEUES; vq++) {
		for (; vq->enabled && vq->kicks; vq->kicks--)
			vq_add_used(vq);
	}
}

static long vhostq_select(struct vhostq *dev, unsigned long index)
{
	guard(mutex)(&dev->lock);
	dev->selected = &dev->queues[index % NR_QUEUES];
	return 0;
}

static long vhostq_enable(struct vhostq *dev, unsigned long on)
{
	guard(mutex)(&dev->lock);
	dev->selected->enabled = on;
	return 0;
}

static long vhostq_kick(struct vhostq *dev, unsigned long buffers)
{
	guard(mutex)(&dev->lock);
	dev->selected->kicks += buffers % MAX_RING;
	schedule_work(&dev->work);
	return 0;
}

static long vhostq_set_num(struct vhostq *dev, unsigned long num)
{
	guard(mutex)(&dev->lock);
	dev->selected->num = num;
	if (!is_power_of_2(num) || num > MAX_RING)
		return -EINVAL;
	dev->selected->last_used = 0;
	return 0;
}

static long vhostq_set_log(struct vhostq *dev, unsigned long pages)
{
	unsigned long *log = vzalloc(clamp(pages, 1, 64) * PAGE_SIZE);

	if (!log)
		return -ENOMEM;
	guard(mutex)(&dev->lock);
	for (int i = 0; i < NR_QUEUES; i++) {
		if (dev->queues[i].enabled)
			dev->queues[i].log = log;
	}
	vfree(dev->log);
	dev->log = log;
	return 0;
}

static long vhostq_set_call(struct vhostq *dev, unsigned long on)
{
	struct vq_notifier *old;

	guard(mutex)(&dev->lock);
	old = dev->selected->call;
	if (on)
		kref_get(&dev->notifier->ref);
	dev->selected->call = on ? dev->notifier : NULL;
	if (old)
		kref_put(&old->ref, vq_notifier_release);
	return 0;
}

static long vhostq_reset_queue(struct vhostq *dev, unsigned long index)
{
	struct vq *vq = &dev->queues[index % NR_QUEUES];

	guard(mutex)(&dev->lock);
	vq->enabled = false;
	vq->last_used = 0;
	vq->kicks = 0;
	if (vq->call)
		kref_put(&vq->call->ref, vq_notifier_release);
	return 0;
}

static int vhostq_probe(struct vhostq *dev)
{
	mutex_init(&dev->lock);
	INIT_WORK(&dev->work, vhostq_worker);
	dev->selected = dev->queues;
	dev->notifier = kzalloc(sizeof(*dev->notifier), GFP_KERNEL);
	if (!dev->notifier)
		return -ENOMEM;
	kref_init(&dev->notifier->ref);
	for (int i = 0; i < NR_QUEUES; i++) {
		dev->queues[i].num = MAX_RING;
		dev->queues[i].used = vcalloc(MAX_RING, sizeof(struct vq_used));
		if (!dev->queues[i].used)
			return -ENOMEM;
	}
	return 0;
}

module_front(vhostq, NULL, vhostq_select, vhostq_enable, vhostq_kick, vhostq_set_num,
	     vhostq_set_log, vhostq_set_call, vhostq_reset_queue);

MODULE_DESCRIPTION("The host's side of virtio queues");
MODULE_LICENSE("GPL");
