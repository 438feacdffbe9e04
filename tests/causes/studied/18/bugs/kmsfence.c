// SPDX-License-Identifier: GPL-2.0
/* Contexts and a fence timeline of a display engine. */
#include <linux/completion.h>
#include <linux/delay.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>
#include "ioctldev.h"

struct kms_engine {
	u32 emitted, retired;
	unsigned long flips;
};

struct kms_context {
	u32 id;
	u32 last_seqno;
	u64 regs[9];
	struct kms_engine *engine;
};

struct kms_fence_cb {
	struct list_head node;
	u32 seqno;
	void (*func)(struct kms_fence_cb *cb);
};

struct kms_waiter {
	struct kms_fence_cb cb;
	struct completion done;
};

static struct kms_engine kms_engine;
static DEFINE_XARRAY_ALLOC(kms_contexts);
static DEFINE_MUTEX(kms_contexts_lock);
static DEFINE_SPINLOCK(kms_fence_lock);
static LIST_HEAD(kms_callbacks);

static void kms_retire_work(struct work_struct *work)
{
	struct kms_fence_cb *cb, *next;

	guard(spinlock)(&kms_fence_lock);
	kms_engine.retired = kms_engine.emitted;
	list_for_each_entry_safe(cb, next, &kms_callbacks, node) {
		if (cb->seqno > kms_engine.retired)
			continue;
		list_del_init(&cb->node);
		cb->func(cb);
	}
}

static DECLARE_DELAYED_WORK(kms_retire, kms_retire_work);

static bool kms_add_callback(struct kms_fence_cb *cb)
{
	guard(spinlock)(&kms_fence_lock);
	if (cb->seqno <= kms_engine.retired)
		return false;
	list_add_tail(&cb->node, &kms_callbacks);
	return true;
}

static u32 kms_emit(struct kms_engine *engine)
{
	guard(spinlock)(&kms_fence_lock);
	schedule_delayed_work(&kms_retire, 1);
	return ++engine->emitted;
}

static long kms_context_create(unsigned long unused)
{
	struct kms_context *ctx = kzalloc(sizeof(*ctx), GFP_KERNEL);
	int err;

	if (!ctx)
		return -ENOMEM;
	ctx->engine = &kms_engine;
	guard(mutex)(&kms_contexts_lock);
	err = xa_alloc(&kms_contexts, &ctx->id, ctx, xa_limit_16b, GFP_KERNEL);
	if (err) {
		kfree(ctx);
		return err;
	}
	return ctx->id;
}

static long kms_context_destroy(unsigned long id)
{
	struct kms_context *ctx;

	guard(mutex)(&kms_contexts_lock);
	ctx = xa_erase(&kms_contexts, id);
	if (!ctx)
		return -ENOENT;
	kfree(ctx);
	return 0;
}

static long kms_submit(unsigned long id)
{
	struct kms_context *ctx;

	guard(mutex)(&kms_contexts_lock);
	ctx = xa_load(&kms_contexts, id);
	if (!ctx)
		return -ENOENT;
	ctx->last_seqno = kms_emit(ctx->engine);
	return 0;
}

static long kms_modeset(unsigned long id)
{
	struct kms_context *ctx;

	scoped_guard(mutex, &kms_contexts_lock)
		ctx = xa_load(&kms_contexts, id);
	if (!ctx)
		return -ENOENT;
	/* The panel needs three frames to power up. */
	msleep(50);
	ctx->last_seqno = kms_emit(ctx->engine);
	return 0;
}

static void kms_flip_done(struct kms_fence_cb *cb)
{
	kms_engine.flips++;
	kfree(cb);
}

static long kms_page_flip(unsigned long seqno)
{
	struct kms_fence_cb *cb = kmalloc(sizeof(*cb), GFP_KERNEL);

	if (!cb)
		return -ENOMEM;
	cb->seqno = seqno;
	cb->func = kms_flip_done;
	if (!kms_add_callback(cb))
		kms_flip_done(cb);
	return 0;
}

static void kms_wake_waiter(struct kms_fence_cb *cb)
{
	complete(&container_of(cb, struct kms_waiter, cb)->done);
}

static long kms_fence_wait(unsigned long seqno)
{
	struct kms_waiter waiter = { .cb = { .seqno = seqno, .func = kms_wake_waiter } };

	init_completion(&waiter.done);
	if (!kms_add_callback(&waiter.cb))
		return 0;
	if (!wait_for_completion_timeout(&waiter.done, msecs_to_jiffies(24)))
		return -ETIME;
	return 0;
}

/* The last few property blobs are kept. */
static ssize_t kms_set_blob(struct file *file, const char __user *from, size_t size, loff_t *pos)
{
	static void *blobs[8];
	static unsigned int next;
	void *blob;

	if (size > PAGE_SIZE)
		return -E2BIG;
	blob = kmalloc(size, GFP_KERNEL);
	if (!blob)
		return -ENOMEM;
	if (copy_from_user(blob, from, size)) {
		kfree(blob);
		return -EFAULT;
	}
	scoped_guard(mutex, &kms_contexts_lock) {
		swap(blob, blobs[next]);
		next = (next + 1) % ARRAY_SIZE(blobs);
	}
	kfree(blob);
	return size;
}

static const ioctldev_handler kms_handlers[] = {
	kms_context_create, kms_context_destroy, kms_submit, kms_modeset, kms_page_flip,
	kms_fence_wait,
};

static long kms_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	return ioctldev_call(kms_handlers, ARRAY_SIZE(kms_handlers), cmd, arg);
}

module_ioctldev(.unlocked_ioctl = kms_ioctl, .write = kms_set_blob);
MODULE_DESCRIPTION("Contexts and a fence timeline of a display engine");
MODULE_LICENSE("GPL");
