// SPDX-License-Identifier: GPL-2.0
/* Virtqueues of a device that user space emulates. */
#include <linux/crc32.h>
#include "cmdnode.h"

#define VDQ_QUEUES	2
#define VDQ_SIZE	32
#define VDQ_END		0xffff

struct vdq_queue {
	u16 next[VDQ_SIZE];
	DECLARE_BITMAP(posted, VDQ_SIZE);
	u16 free_head;
	u32 features_crc;
};

static DEFINE_SPINLOCK(vdq_lock);
static DECLARE_RWSEM(vdq_bounce_sem);
static struct vdq_queue *vdq_queues[8];
static u8 vdq_config[1024];
static void *vdq_bounce;
static size_t vdq_bounce_pages;

static long vdq_post(unsigned long index)
{
	struct vdq_queue *vq = vdq_queues[index % VDQ_QUEUES];
	u16 id;

	guard(spinlock)(&vdq_lock);
	id = vq->free_head;
	if (id == VDQ_END)
		return -ENOSPC;
	vq->free_head = vq->next[id];
	__set_bit(id, vq->posted);
	return id;
}

static void vdq_recycle(struct vdq_queue *vq, u16 id)
{
	vq->next[id] = vq->free_head;
	vq->free_head = id;
}

/* These two take a queue above eight bits of descriptor. */
static long vdq_used(unsigned long arg)
{
	struct vdq_queue *vq = vdq_queues[(arg >> 8) % VDQ_QUEUES];

	guard(spinlock)(&vdq_lock);
	if (!__test_and_clear_bit(arg % VDQ_SIZE, vq->posted))
		return -ENOENT;
	vdq_recycle(vq, arg % VDQ_SIZE);
	return 0;
}

static long vdq_cancel(unsigned long arg)
{
	struct vdq_queue *vq = vdq_queues[(arg >> 8) % VDQ_QUEUES];

	guard(spinlock)(&vdq_lock);
	__clear_bit(arg % VDQ_SIZE, vq->posted);
	vdq_recycle(vq, arg % VDQ_SIZE);
	return 0;
}

static long vdq_room(unsigned long index)
{
	struct vdq_queue *vq = vdq_queues[index % VDQ_QUEUES];
	long room = 0;

	guard(spinlock)(&vdq_lock);
	for (u16 id = vq->free_head; id != VDQ_END; id = vq->next[id])
		room++;
	return room;
}

static long vdq_negotiate(unsigned long index)
{
	if (index > VDQ_QUEUES)
		return -EINVAL;
	guard(spinlock)(&vdq_lock);
	vdq_config[index]++;
	vdq_queues[index]->features_crc = crc32_le(~0, vdq_config, sizeof(vdq_config));
	return 0;
}

static long vdq_set_bounce(unsigned long pages)
{
	void *area = pages && pages <= 64 ? vzalloc(pages * PAGE_SIZE) : NULL;

	if (!area)
		return -ENOMEM;
	guard(rwsem_write)(&vdq_bounce_sem);
	vfree(vdq_bounce);
	vdq_bounce = area;
	vdq_bounce_pages = pages;
	return 0;
}

static long vdq_transfer(unsigned long pattern)
{
	void *area;

	guard(rwsem_read)(&vdq_bounce_sem);
	area = vdq_bounce;
	for (size_t left = vdq_bounce_pages; left; left--, area += PAGE_SIZE) {
		memset(area, pattern, PAGE_SIZE);
		usleep_range(2000, 2500);
	}
	return 0;
}

static long vdq_reset(unsigned long unused)
{
	guard(rwsem_read)(&vdq_bounce_sem);
	vdq_bounce_pages = 0;
	vfree(xchg(&vdq_bounce, NULL));
	return 0;
}

DEFINE_CMDNODE(vduseq, vdq_post, vdq_used, vdq_cancel, vdq_room, vdq_negotiate, vdq_set_bounce,
	       vdq_transfer, vdq_reset);

static int __init vdq_init(void)
{
	static struct vdq_queue queues[VDQ_QUEUES];

	for (int i = 0; i < VDQ_QUEUES; i++) {
		vdq_queues[i] = &queues[i];
		queues[i].free_head = VDQ_END;
		for (int id = VDQ_SIZE - 1; id >= 0; id--)
			vdq_recycle(&queues[i], id);
	}
	return misc_register(&vduseq_misc);
}
module_init(vdq_init);
MODULE_DESCRIPTION("Virtqueues in user space");
MODULE_LICENSE("GPL");
