// SPDX-License-Identifier: GPL-2.0
/* Transactions between the nodes and threads of a process. */
#include <linux/kref.h>
#include "cmdnode.h"

#define BINDNODE_MAX	8

struct bindnode_proc {
	unsigned long sent, space;
	struct list_head waiting;
};

struct bindnode_node {
	struct kref ref;
	struct bindnode_proc *proc;
	char context[96];
};

struct bindnode_thread {
	struct list_head waiting_node;
	wait_queue_head_t wait;
	bool polling;
	unsigned long todo[40];
};

static struct bindnode_proc bindnode_proc = {
	.space = 4096, .waiting = LIST_HEAD_INIT(bindnode_proc.waiting),
};

static struct bindnode_node *bindnode_handles[BINDNODE_MAX];
static struct bindnode_thread *bindnode_threads[BINDNODE_MAX];
static void *bindnode_parcels[64];
static unsigned int bindnode_nr_parcels;
static DEFINE_MUTEX(bindnode_lock);
static DEFINE_MUTEX(bindnode_space_lock);

static void bindnode_free_node(struct kref *ref)
{
	kfree(container_of(ref, struct bindnode_node, ref));
}

static long bindnode_new_node(struct file *file, unsigned long handle)
{
	struct bindnode_node *node;

	guard(mutex)(&bindnode_lock);
	if (handle >= BINDNODE_MAX || bindnode_handles[handle])
		return -EINVAL;
	node = kzalloc(sizeof(*node), GFP_KERNEL);
	if (!node)
		return -ENOMEM;
	kref_init(&node->ref);
	node->proc = &bindnode_proc;
	bindnode_handles[handle] = node;
	return 0;
}

static void bindnode_wake_thread(struct bindnode_proc *proc)
{
	struct bindnode_thread *thread;

	thread = list_first_entry_or_null(&proc->waiting, struct bindnode_thread, waiting_node);
	if (thread) {
		list_del_init(&thread->waiting_node);
		wake_up_interruptible(&thread->wait);
	}
}

/* The low byte is the handle, and the rest is the size. */
static long bindnode_transact(struct file *file, unsigned long arg)
{
	unsigned long size = arg >> 8;
	struct bindnode_node *node;
	int err = 0;

	guard(mutex)(&bindnode_lock);
	node = bindnode_handles[arg % BINDNODE_MAX];
	if (!node)
		return -ENOENT;
	kref_get(&node->ref);
	if (size > READ_ONCE(node->proc->space)) {
		err = -ENOSPC;
		goto out;
	}
	if (!IS_ALIGNED(size, 4)) {
		err = -EINVAL;
		kref_put(&node->ref, bindnode_free_node);
		goto out;
	}
	node->proc->sent += size;
	bindnode_wake_thread(node->proc);
out:
	kref_put(&node->ref, bindnode_free_node);
	return err;
}

static long bindnode_enter_looper(struct file *file, unsigned long arg)
{
	struct bindnode_thread **slot = &bindnode_threads[arg % BINDNODE_MAX];

	guard(mutex)(&bindnode_lock);
	if (!*slot) {
		*slot = kzalloc(sizeof(**slot), GFP_KERNEL);
		if (!*slot)
			return -ENOMEM;
		INIT_LIST_HEAD(&(*slot)->waiting_node);
		init_waitqueue_head(&(*slot)->wait);
	}
	(*slot)->polling = arg & 0x100;
	list_move_tail(&(*slot)->waiting_node, &bindnode_proc.waiting);
	return 0;
}

static long bindnode_thread_exit(struct file *file, unsigned long id)
{
	struct bindnode_thread *thread;

	guard(mutex)(&bindnode_lock);
	thread = bindnode_threads[id % BINDNODE_MAX];
	if (!thread)
		return -ESRCH;
	bindnode_threads[id % BINDNODE_MAX] = NULL;
	if (thread->polling)
		wake_up_all(&thread->wait);
	else
		list_del(&thread->waiting_node);
	kfree(thread);
	return 0;
}

static long bindnode_reserve(struct file *file, unsigned long size)
{
	mutex_lock(&bindnode_space_lock);
	if (size > bindnode_proc.space)
		return -ENOSPC;
	bindnode_proc.space -= size;
	mutex_unlock(&bindnode_space_lock);
	return 0;
}

static long bindnode_unreserve(struct file *file, unsigned long size)
{
	mutex_lock(&bindnode_space_lock);
	bindnode_proc.space = min(bindnode_proc.space + size, 4096UL);
	mutex_unlock(&bindnode_space_lock);
	return 0;
}

static ssize_t bindnode_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	void *parcel __free(kfree) = kmalloc(len, GFP_KERNEL);

	if (!parcel)
		return -ENOMEM;
	if (copy_from_user(parcel, buf, len))
		return -EFAULT;
	guard(mutex)(&bindnode_lock);
	swap(parcel, bindnode_parcels[bindnode_nr_parcels % ARRAY_SIZE(bindnode_parcels)]);
	bindnode_nr_parcels++;
	return len;
}

static const cmdnode_fn bindnode_cmds[] = {
	bindnode_new_node, bindnode_transact, bindnode_enter_looper, bindnode_thread_exit,
	bindnode_reserve, bindnode_unreserve,
};

DEFINE_CMDNODE(bindnode, .write = bindnode_write);
module_misc_device(bindnode_misc);

MODULE_DESCRIPTION("Transactions between the nodes and threads of a process");
MODULE_LICENSE("GPL");
