// SPDX-License-Identifier: GPL-2.0
/* A journal of metadata blocks. */
#include <linux/delay.h>
#include <linux/fs.h>
#include <linux/kthread.h>
#include <linux/list.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/wait.h>

#define JRNL_BLOCKS	64
#define JRNL_CREDITS	48

enum { JRNL_DIRTY = 100, JRNL_FORGET, JRNL_RESERVE, JRNL_COMMIT, JRNL_SYNC_BLOCK, JRNL_STATE };

struct jrnl_transaction {
	unsigned int tid, credits, nr_buffers;
	atomic_t updates;
	bool sync;
	struct list_head buffers;
};

struct jrnl_buffer {
	struct jrnl_transaction *owner;
	struct list_head node;
	unsigned int committed_tid;
	bool revoked;
};

struct jrnl {
	struct mutex lock;	/* Guards the transaction and the buffers. */
	struct jrnl_transaction *running;
	unsigned int next_tid, requests, commits;
	wait_queue_head_t wait;
	struct jrnl_buffer buffers[JRNL_BLOCKS];
};

static struct jrnl *journal;

static struct jrnl_transaction *jrnl_start(struct jrnl *j)
{
	if (!j->running) {
		struct jrnl_transaction *t = kzalloc(sizeof(*t), GFP_NOFS);

		if (!t)
			return NULL;
		t->tid = ++j->next_tid;
		INIT_LIST_HEAD(&t->buffers);
		j->running = t;
	}
	atomic_inc(&j->running->updates);
	return j->running;
}

static void jrnl_stop(struct jrnl *j, struct jrnl_transaction *t)
{
	if (atomic_dec_and_test(&t->updates))
		wake_up(&j->wait);
}

static void jrnl_unfile(struct jrnl_buffer *buffer)
{
	list_del(&buffer->node);
	buffer->owner->nr_buffers--;
	buffer->owner = NULL;
}

static void jrnl_commit(struct jrnl *j)
{
	struct jrnl_buffer *buffer, *next;
	struct jrnl_transaction *t;

	guard(mutex)(&j->lock);
	t = j->running;
	if (!t)
		return;
	wait_event(j->wait, !atomic_read(&t->updates));
	j->running = NULL;
	list_for_each_entry_safe(buffer, next, &t->buffers, node) {
		buffer->committed_tid = t->tid;
		jrnl_unfile(buffer);
	}
	if (WARN(t->nr_buffers, "transaction %u has %d buffers left\n", t->tid, t->nr_buffers))
		return;
	kfree(t);
}

static int jrnl_thread(void *data)
{
	struct jrnl *j = data;

	while (!kthread_should_stop()) {
		wait_event_idle(j->wait, j->requests != j->commits);
		jrnl_commit(j);
		j->commits++;
		wake_up(&j->wait);
	}
	return 0;
}

static long jrnl_dirty(struct jrnl *j, unsigned long block)
{
	struct jrnl_buffer *buffer = &j->buffers[block % JRNL_BLOCKS];
	struct jrnl_transaction *t;

	guard(mutex)(&j->lock);
	t = jrnl_start(j);
	if (!t)
		return -ENOMEM;
	buffer->revoked = false;
	if (!buffer->owner) {
		buffer->owner = t;
		list_add_tail(&buffer->node, &t->buffers);
		t->nr_buffers++;
	}
	jrnl_stop(j, t);
	return 0;
}

static long jrnl_forget(struct jrnl *j, unsigned long block)
{
	struct jrnl_buffer *buffer = &j->buffers[block % JRNL_BLOCKS];

	guard(mutex)(&j->lock);
	if (!buffer->owner)
		return 0;
	if (buffer->committed_tid) {
		/* The log has an older copy, which must not be replayed. */
		buffer->revoked = true;
		buffer->owner->nr_buffers--;
	}
	jrnl_unfile(buffer);
	return 0;
}

static long jrnl_reserve(struct jrnl *j, unsigned long credits)
{
	struct jrnl_transaction *t;

	if (credits > JRNL_CREDITS)
		return -EINVAL;
	guard(mutex)(&j->lock);
	t = jrnl_start(j);
	if (!t)
		return -ENOMEM;
	if (t->credits + credits > JRNL_CREDITS)
		return -ENOSPC;
	t->credits += credits;
	jrnl_stop(j, t);
	return 0;
}

static long jrnl_force_commit(struct jrnl *j, unsigned long wait)
{
	unsigned int request;

	scoped_guard(mutex, &j->lock)
		request = ++j->requests;
	wake_up(&j->wait);
	if (wait)
		return wait_event_interruptible(j->wait, (int)(j->commits - request) >= 0);
	return 0;
}

static long jrnl_sync_block(struct jrnl *j, unsigned long block)
{
	long tid = 0;

	mutex_lock(&j->lock);
	if (j->buffers[block % JRNL_BLOCKS].owner) {
		/* Let other writers join this transaction. */
		mutex_unlock(&j->lock);
		msleep(20);
		mutex_lock(&j->lock);
		j->running->sync = true;
		tid = j->running->tid;
	}
	mutex_unlock(&j->lock);
	return tid;
}

static long jrnl_state(struct jrnl *j, unsigned long unused)
{
	guard(mutex)(&j->lock);
	return j->running ? j->running->nr_buffers : 0;
}

static long jrnl_ioctl(struct file *file, unsigned int number, unsigned long arg)
{
	static long (*const calls[])(struct jrnl *, unsigned long) = {
		jrnl_dirty, jrnl_forget, jrnl_reserve, jrnl_force_commit, jrnl_sync_block,
		jrnl_state,
	};

	number -= JRNL_DIRTY;
	return number < ARRAY_SIZE(calls) ? calls[number](journal, arg) : -ENOTTY;
}

static const struct file_operations jrnl_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = jrnl_ioctl,
};

static struct miscdevice jrnl_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "jrnl",
	.fops = &jrnl_fops,
};

static int __init jrnl_init(void)
{
	struct task_struct *thread;

	journal = kzalloc(sizeof(*journal), GFP_KERNEL);
	if (!journal)
		return -ENOMEM;
	mutex_init(&journal->lock);
	init_waitqueue_head(&journal->wait);
	thread = kthread_run_on_cpu(jrnl_thread, journal, 1, "jrnl/%u");
	return PTR_ERR_OR_ZERO(thread) ?: misc_register(&jrnl_device);
}
module_init(jrnl_init);

MODULE_DESCRIPTION("A journal of metadata blocks");
MODULE_LICENSE("GPL");
