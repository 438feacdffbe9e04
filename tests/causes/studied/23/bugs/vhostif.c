// SPDX-License-Identifier: GPL-2.0
/* The host's side of a virtual queue. */
#include <linux/completion.h>
#include <linux/vmalloc.h>
#include <linux/workqueue.h>
#include "ioctab.h"

#define VHOSTIF_RING		256
#define VHOSTIF_LOG_PAGES	65536

struct vhostif_memory {
	unsigned long pages;
	unsigned long *dirty;
	struct rcu_head rcu;
};

struct vhostif_used {
	u64 page;
	u32 id, len;
};

static struct vhostif_queue {
	struct mutex lock;	/* Guards the fields below. */
	struct vhostif_memory __rcu *memory;
	struct vhostif_used *used;
	unsigned int next_used;
	unsigned long kicked_page;
	atomic_t inflight;
	struct completion idle;
	struct work_struct work;
} vhostif;

static void vhostif_memory_reclaim(struct rcu_head *rcu)
{
	struct vhostif_memory *memory = container_of(rcu, struct vhostif_memory, rcu);

	vfree(memory->dirty);
	kfree(memory);
}

static long vhostif_set_memory(unsigned long pages)
{
	struct vhostif_memory *new, *old;

	if (!pages || pages > VHOSTIF_LOG_PAGES)
		return -EINVAL;
	new = kzalloc(sizeof(*new), GFP_KERNEL);
	if (!new)
		return -ENOMEM;
	guard(mutex)(&vhostif.lock);
	old = rcu_dereference_protected(vhostif.memory, true);
	new->pages = pages;
	new->dirty = old && pages <= old->pages ? old->dirty : vzalloc(bitmap_size(pages));
	if (!new->dirty) {
		kfree(new);
		return -ENOMEM;
	}
	rcu_assign_pointer(vhostif.memory, new);
	if (old)
		call_rcu(&old->rcu, vhostif_memory_reclaim);
	return 0;
}

static int vhostif_log_write(struct vhostif_queue *vq, unsigned long page)
{
	struct vhostif_memory *memory;

	guard(rcu)();
	memory = rcu_dereference(vq->memory);
	if (!memory || page >= memory->pages)
		return -EFAULT;
	set_bit(page, memory->dirty);
	return 0;
}

static void vhostif_handle_kick(struct work_struct *work)
{
	struct vhostif_queue *vq = container_of(work, struct vhostif_queue, work);
	struct vhostif_used *used;

	guard(mutex)(&vq->lock);
	if (vhostif_log_write(vq, vq->kicked_page))
		return;
	used = &vq->used[vq->next_used];
	used->page = vq->kicked_page;
	used->len = PAGE_SIZE;
	used->id = vq->next_used;
	vq->next_used = (vq->next_used + 1) % VHOSTIF_RING;
	if (atomic_dec_and_test(&vq->inflight))
		complete(&vq->idle);
}

static long vhostif_kick(unsigned long page)
{
	guard(mutex)(&vhostif.lock);
	vhostif.kicked_page = page;
	if (schedule_work(&vhostif.work))
		atomic_inc(&vhostif.inflight);
	return 0;
}

static long vhostif_set_base(unsigned long index)
{
	if (index > U16_MAX)
		return -EINVAL;
	guard(mutex)(&vhostif.lock);
	vhostif.next_used = index;
	return 0;
}

static long vhostif_get_base(unsigned long arg)
{
	guard(mutex)(&vhostif.lock);
	return vhostif.next_used;
}

static long vhostif_drain(unsigned long arg)
{
	static DEFINE_MUTEX(vhostif_drain_lock);

	guard(mutex)(&vhostif_drain_lock);
	reinit_completion(&vhostif.idle);
	if (!atomic_dec_and_test(&vhostif.inflight))
		wait_for_completion(&vhostif.idle);
	atomic_inc(&vhostif.inflight);
	return 0;
}

static const ioctab_fn vhostif_ioctls[] = {
	vhostif_set_memory, vhostif_kick, vhostif_set_base, vhostif_get_base, vhostif_drain,
};

IOCTAB_DEVICE(vhostif);

static int __init vhostif_init(void)
{
	int err;

	mutex_init(&vhostif.lock);
	atomic_set(&vhostif.inflight, 1);
	init_completion(&vhostif.idle);
	INIT_WORK(&vhostif.work, vhostif_handle_kick);
	vhostif.used = vcalloc(VHOSTIF_RING, sizeof(*vhostif.used));
	if (!vhostif.used)
		return -ENOMEM;
	err = misc_register(&vhostif_misc);
	if (err)
		vfree(vhostif.used);
	return err;
}
module_init(vhostif_init);

MODULE_DESCRIPTION("The host's side of a virtual queue");
MODULE_LICENSE("GPL");
