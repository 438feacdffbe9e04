// SPDX-License-Identifier: GPL-2.0
/* Runs jobs on an accelerator. Each job works on a buffer, and holds a reference to it. */
#include <linux/delay.h>
#include <linux/kref.h>
#include <linux/workqueue.h>
#include "node.h"

#define NP_HANDLES	8

struct np_layout {
	unsigned int stride, planes;
};

struct np_buffer {
	const struct np_layout *layout;
	struct kref ref;
	unsigned long uses;
	u64 pages[20];
};

struct np_job {
	struct list_head link;
	struct np_buffer *buffer;
	unsigned long seqno, cost;
};

struct np_context {
	u64 *registers;
	unsigned long switches;
};

static const struct np_layout np_linear = { 64, 1 };
static struct np_buffer *np_handles[NP_HANDLES];
static struct np_context *np_context;
static unsigned long np_seqno, np_cycles;
static DEFINE_MUTEX(np_lock);
static LIST_HEAD(np_queued);
static LIST_HEAD(np_running);

static void np_buffer_release(struct kref *ref)
{
	kfree(container_of(ref, struct np_buffer, ref));
}

static void np_buffer_put(struct np_buffer *buffer)
{
	kref_put(&buffer->ref, np_buffer_release);
}

static void np_job_destroy(struct np_job *job)
{
	np_buffer_put(job->buffer);
	kfree(job);
}

static long np_create(struct file *file, unsigned long handle)
{
	struct np_buffer *buffer;

	guard(mutex)(&np_lock);
	if (handle >= NP_HANDLES || np_handles[handle])
		return -EINVAL;
	buffer = kzalloc(sizeof(*buffer), GFP_KERNEL);
	if (!buffer)
		return -ENOMEM;
	kref_init(&buffer->ref);
	buffer->layout = &np_linear;
	np_handles[handle] = buffer;
	return 0;
}

static long np_destroy(struct file *file, unsigned long handle)
{
	guard(mutex)(&np_lock);
	if (handle >= NP_HANDLES || !np_handles[handle])
		return -EINVAL;
	np_buffer_put(np_handles[handle]);
	np_handles[handle] = NULL;
	return 0;
}

/* The argument is the handle, plus ten times the number of rows. */
static long np_submit(struct file *file, unsigned long arg)
{
	struct np_buffer *buffer;
	struct np_job *job;
	int err = -ENOMEM;

	guard(mutex)(&np_lock);
	buffer = np_handles[arg % 10 % NP_HANDLES];
	if (!buffer)
		return -ENOENT;
	kref_get(&buffer->ref);
	job = kzalloc(sizeof(*job), GFP_KERNEL);
	if (!job)
		goto put;
	job->buffer = buffer;
	job->cost = arg / 10 * buffer->layout->stride;
	if (job->cost > PAGE_SIZE) {
		err = -E2BIG;
		goto destroy;
	}
	job->seqno = ++np_seqno;
	list_add_tail(&job->link, &np_queued);
	return 0;

destroy:
	np_job_destroy(job);
put:
	np_buffer_put(buffer);
	return err;
}

static long np_kick(struct file *file, unsigned long count)
{
	guard(mutex)(&np_lock);
	while (count-- && !list_empty(&np_queued)) {
		struct np_job *job = list_first_entry(&np_queued, struct np_job, link);

		job->buffer->uses++;
		list_move_tail(&job->link, &np_running);
	}
	return 0;
}

static void np_retire(struct work_struct *work)
{
	struct np_job *job, *next;

	guard(mutex)(&np_lock);
	list_for_each_entry_safe(job, next, &np_running, link) {
		np_cycles += job->cost * job->buffer->layout->planes;
		list_del(&job->link);
		np_job_destroy(job);
	}
}

static DECLARE_WORK(np_retire_work, np_retire);

static long np_interrupt(struct file *file, unsigned long unused)
{
	schedule_work(&np_retire_work);
	return 0;
}

/* After a reset, what was running is run again. */
static long np_recover(struct file *file, unsigned long unused)
{
	guard(mutex)(&np_lock);
	list_splice(&np_running, &np_queued);
	np_cycles = 0;
	return 0;
}

static long np_resume(struct file *file, unsigned long unused)
{
	struct np_context *context;

	guard(mutex)(&np_lock);
	if (np_context)
		return 0;
	context = kzalloc(sizeof(*context) + 32 * sizeof(u64), GFP_KERNEL);
	if (!context)
		return -ENOMEM;
	context->registers = (u64 *)(context + 1);
	np_context = context;
	return 0;
}

static void np_idle(struct work_struct *work)
{
	kfree(np_context);
	np_context = NULL;
}

static DECLARE_DELAYED_WORK(np_idle_work, np_idle);

static long np_autosuspend(struct file *file, unsigned long ticks)
{
	mod_delayed_work(system_wq, &np_idle_work, ticks);
	return 0;
}

static long np_save_state(struct file *file, unsigned long unused)
{
	int i;

	guard(mutex)(&np_lock);
	if (!np_context)
		return -EAGAIN;
	for (i = 0; i < 32; i++) {
		usleep_range(800, 900);
		np_context->registers[i] = np_cycles + i;
	}
	np_context->switches++;
	return 0;
}

static const struct command np_commands[] = {
	{ np_create }, { np_destroy }, { np_submit }, { np_kick }, { np_interrupt }, { np_recover },
	{ np_resume }, { np_autosuspend }, { np_save_state },
};

static long np_ioctl(struct file *file, unsigned int number, unsigned long arg)
{
	return node_dispatch(np_commands, ARRAY_SIZE(np_commands), file, number, arg);
}

DEFINE_NODE(.unlocked_ioctl = np_ioctl);

static int __init np_init(void)
{
	return misc_register(&node);
}
module_init(np_init);

MODULE_DESCRIPTION("The scheduler of an accelerator");
MODULE_LICENSE("GPL");
