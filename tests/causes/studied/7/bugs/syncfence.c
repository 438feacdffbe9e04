// SPDX-License-Identifier: GPL-2.0
/* A timeline of fences for a GPU. */
#include "front.h"

#define NR_HANDLES	16

struct sf_waiter {
	unsigned long wakeups;
};

struct sf_fence {
	struct kref ref;
	unsigned int seqno;
	struct list_head node;
	struct sf_waiter *waiter;
	struct syncfence *timeline;
	char name[112];
};

struct syncfence {
	struct mutex lock;	/* for all below */
	struct list_head active, done;
	struct sf_fence *handles[NR_HANDLES];
	struct sf_fence *scanout;
	struct sf_waiter waiter;
	struct work_struct retire_work;
	unsigned int next_seqno, value;
	struct backlog markers;
};

static void sf_release(struct kref *ref)
{
	kfree(container_of(ref, struct sf_fence, ref));
}

static long sf_install(struct syncfence *tl, struct sf_fence *fence, unsigned int handle)
{
	guard(mutex)(&tl->lock);
	if (tl->handles[handle]) {
		kfree(fence);
		return -EEXIST;
	}
	kref_init(&fence->ref);
	fence->timeline = tl;
	fence->seqno = ++tl->next_seqno;
	tl->handles[handle] = fence;
	kref_get(&fence->ref);
	list_add_tail(&fence->node, &tl->active);
	return 0;
}

static long sf_create(struct syncfence *tl, unsigned long handle)
{
	struct sf_fence *fence = kzalloc(sizeof(*fence), GFP_KERNEL);

	if (!fence)
		return -ENOMEM;
	fence->waiter = handle & 1 ? &tl->waiter : NULL;
	return sf_install(tl, fence, handle % NR_HANDLES);
}

static long sf_import(struct syncfence *tl, unsigned long handle)
{
	struct sf_fence *fence = kmalloc(sizeof(*fence), GFP_KERNEL);

	if (!fence)
		return -ENOMEM;
	snprintf(fence->name, sizeof(fence->name), "imported-%lu", handle);
	return sf_install(tl, fence, handle % NR_HANDLES);
}

static long sf_close(struct syncfence *tl, unsigned long handle)
{
	guard(mutex)(&tl->lock);
	if (handle >= NR_HANDLES || !tl->handles[handle])
		return -ENOENT;
	kref_put(&tl->handles[handle]->ref, sf_release);
	tl->handles[handle] = NULL;
	return 0;
}

static void sf_retire(struct work_struct *work)
{
	struct syncfence *tl = container_of(work, struct syncfence, retire_work);
	struct sf_fence *fence, *next;

	guard(mutex)(&tl->lock);
	list_for_each_entry_safe(fence, next, &tl->done, node) {
		list_del(&fence->node);
		if (fence->waiter)
			fence->waiter->wakeups++;
		kref_put(&fence->ref, sf_release);
	}
}

static long sf_advance(struct syncfence *tl, unsigned long steps)
{
	struct sf_fence *fence, *next;

	guard(mutex)(&tl->lock);
	tl->value += steps;
	list_for_each_entry_safe(fence, next, &tl->active, node) {
		if (fence->seqno <= tl->value)
			list_move_tail(&fence->node, &tl->done);
	}
	backlog_drop(&tl->markers);
	schedule_work(&tl->retire_work);
	return 0;
}

static long sf_recover(struct syncfence *tl, unsigned long unused)
{
	guard(mutex)(&tl->lock);
	tl->value = tl->next_seqno;
	list_splice_tail(&tl->active, &tl->done);
	schedule_work(&tl->retire_work);
	return 0;
}

static long sf_flip(struct syncfence *tl, unsigned long handle)
{
	struct sf_fence *fence;
	long ret = -EALREADY;

	guard(mutex)(&tl->lock);
	fence = tl->handles[handle % NR_HANDLES];
	if (!fence)
		return -ENOENT;
	if (fence != tl->scanout) {
		kref_get(&fence->ref);
		swap(fence, tl->scanout);
		ret = 0;
	}
	if (fence)
		kref_put(&fence->ref, sf_release);
	return ret;
}

static long sf_scanout_ready(struct syncfence *tl, unsigned long unused)
{
	guard(mutex)(&tl->lock);
	return !tl->scanout || tl->scanout->seqno <= tl->scanout->timeline->value;
}

static ssize_t sf_add_marker(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct syncfence *tl = file->private_data;

	guard(mutex)(&tl->lock);
	return backlog_add(&tl->markers, buf, len);
}

static int syncfence_probe(struct syncfence *tl)
{
	mutex_init(&tl->lock);
	INIT_LIST_HEAD(&tl->active);
	INIT_LIST_HEAD(&tl->done);
	INIT_WORK(&tl->retire_work, sf_retire);
	return 0;
}

module_front(syncfence, sf_add_marker, sf_create, sf_import, sf_close, sf_advance, sf_recover,
	     sf_flip, sf_scanout_ready);

MODULE_DESCRIPTION("A timeline of fences for a GPU");
MODULE_LICENSE("GPL");
