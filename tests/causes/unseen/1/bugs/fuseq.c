// SPDX-License-Identifier: GPL-2.0
/* The request queues of a file system in user space. */
#include <linux/refcount.h>
#include "cmdnode.h"

#define FUSEQ_BACKING	4

struct fuseq_req {
	struct list_head node;
	refcount_t count;
	unsigned int opcode;
	unsigned long args[12];
	struct list_head intr_node;
};

struct fuseq_sync {
	struct list_head node;
	struct completion *done;
};

struct fuseq_backing {
	unsigned long flags, opened_at;
};

struct fuseq_ops {
	void (*wake)(void);
};

struct fuseq_conn {
	unsigned int nr_backing;
	struct fuseq_backing *backing[FUSEQ_BACKING];
	const struct fuseq_ops *ops;
};

static struct fuseq_conn *fuseq;
static LIST_HEAD(fuseq_pending);
static LIST_HEAD(fuseq_interrupts);
static LIST_HEAD(fuseq_syncs);
static DECLARE_WAIT_QUEUE_HEAD(fuseq_wait);
static DEFINE_MUTEX(fuseq_lock);

static void fuseq_wake_daemon(void)
{
	wake_up(&fuseq_wait);
}

static const struct fuseq_ops fuseq_dev_ops = { .wake = fuseq_wake_daemon };

static void fuseq_put(struct fuseq_req *req)
{
	if (refcount_dec_and_test(&req->count))
		kfree(req);
}

static long fuseq_send(struct file *file, unsigned long opcode)
{
	struct fuseq_req *req = kzalloc(sizeof(*req), GFP_KERNEL);

	if (!req)
		return -ENOMEM;
	refcount_set(&req->count, 1);
	req->opcode = opcode;
	INIT_LIST_HEAD(&req->intr_node);
	guard(mutex)(&fuseq_lock);
	list_add_tail(&req->node, &fuseq_pending);
	fuseq->ops->wake();
	return 0;
}

static long fuseq_interrupt(struct file *file, unsigned long fatal)
{
	struct fuseq_req *req;

	guard(mutex)(&fuseq_lock);
	req = list_first_entry_or_null(&fuseq_pending, struct fuseq_req, node);
	if (!req || !list_empty(&req->intr_node))
		return -ENOENT;
	if (fatal) {
		list_add(&req->intr_node, &fuseq_interrupts);
	} else {
		refcount_inc(&req->count);
		list_add_tail(&req->intr_node, &fuseq_interrupts);
	}
	fuseq->ops->wake();
	return 0;
}

static long fuseq_read_interrupt(struct file *file, unsigned long arg)
{
	struct fuseq_req *req;

	guard(mutex)(&fuseq_lock);
	req = list_first_entry_or_null(&fuseq_interrupts, struct fuseq_req, intr_node);
	if (!req)
		return -EAGAIN;
	list_del_init(&req->intr_node);
	fuseq_put(req);
	return 0;
}

static long fuseq_reply(struct file *file, unsigned long arg)
{
	struct fuseq_req *req;

	guard(mutex)(&fuseq_lock);
	req = list_first_entry_or_null(&fuseq_pending, struct fuseq_req, node);
	if (!req)
		return -ENOENT;
	list_del(&req->node);
	fuseq_put(req);
	return 0;
}

static long fuseq_syncfs(struct file *file, unsigned long ms)
{
	DECLARE_COMPLETION_ONSTACK(done);
	struct fuseq_sync sync = { .done = &done };

	scoped_guard(mutex, &fuseq_lock)
		list_add_tail(&sync.node, &fuseq_syncs);
	if (!wait_for_completion_timeout(&done, msecs_to_jiffies(ms)))
		return -ETIMEDOUT;
	return 0;
}

static long fuseq_sync_done(struct file *file, unsigned long arg)
{
	struct fuseq_sync *sync, *next;

	guard(mutex)(&fuseq_lock);
	list_for_each_entry_safe(sync, next, &fuseq_syncs, node) {
		list_del(&sync->node);
		complete(sync->done);
	}
	return 0;
}

static long fuseq_backing_open(struct file *file, unsigned long flags)
{
	struct fuseq_backing *backing;

	if (READ_ONCE(fuseq->nr_backing) >= FUSEQ_BACKING)
		return -EMFILE;
	backing = kmalloc(sizeof(*backing), GFP_KERNEL);
	if (!backing)
		return -ENOMEM;
	/* The lower file system takes this long to open a file. */
	msleep(20);
	*backing = (struct fuseq_backing){ flags, jiffies };
	guard(mutex)(&fuseq_lock);
	fuseq->backing[fuseq->nr_backing++] = backing;
	return 0;
}

static const cmdnode_fn fuseq_cmds[] = {
	fuseq_send, fuseq_interrupt, fuseq_read_interrupt, fuseq_reply, fuseq_syncfs,
	fuseq_sync_done, fuseq_backing_open,
};

DEFINE_CMDNODE(fuseq);

static int __init fuseq_init(void)
{
	fuseq = kzalloc(sizeof(*fuseq), GFP_KERNEL);
	if (!fuseq)
		return -ENOMEM;
	fuseq->ops = &fuseq_dev_ops;
	return misc_register(&fuseq_misc);
}
module_init(fuseq_init);

MODULE_DESCRIPTION("The request queues of a file system in user space");
MODULE_LICENSE("GPL");
