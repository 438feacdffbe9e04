// SPDX-License-Identifier: GPL-2.0
/*
 * An engine that runs jobs later, and is given commands in its sysfs file. Its bugs
 * strike where no system call is running: in timers, a tasklet, a work item and a thread.
 */
#include <linux/device.h>
#include <linux/hrtimer.h>
#include <linux/interrupt.h>
#include <linux/jhash.h>
#include <linux/kfifo.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/slab.h>

#define JOBS		12
#define JOB_BYTES	192

struct channel {
	u64 bytes;
	u32 digest;
};

struct job {
	struct list_head node;
	struct channel *channel;
	u8 *data;
	unsigned int length;
	void (*done)(struct job *job);
};

struct engine {
	spinlock_t lock;	/* for the jobs */
	struct list_head jobs;
	struct channel *channel;
	DECLARE_KFIFO(results, u32, 64);
	unsigned int samples;
	u64 mean;
	struct timer_list timer;
	struct hrtimer sampler;
	struct tasklet_struct tasklet;
	struct work_struct work;
	struct task_struct *thread;
	struct completion kick;
};

static void engine_job_done(struct job *job)
{
	kfree(job->data);
	kfree(job);
}

static noinline struct channel *engine_open_channel(unsigned int number)
{
	if (number > 3)
		return ERR_PTR(-ENODEV);
	return kzalloc(sizeof(struct channel), GFP_KERNEL | __GFP_NOFAIL);
}

static noinline void engine_submit(struct engine *engine, struct channel *channel)
{
	struct job *job = kzalloc(sizeof(*job), GFP_KERNEL | __GFP_NOFAIL);

	job->data = kmalloc(JOB_BYTES, GFP_KERNEL | __GFP_NOFAIL);
	job->length = scnprintf(job->data, JOB_BYTES, "job of %s at %lu: %*ph", current->comm,
				jiffies, 24, engine);
	job->channel = channel;
	job->done = engine_job_done;
	guard(spinlock_irqsave)(&engine->lock);
	list_add_tail(&job->node, &engine->jobs);
}

static struct job *engine_take(struct engine *engine)
{
	struct job *job;

	guard(spinlock_irqsave)(&engine->lock);
	job = list_first_entry_or_null(&engine->jobs, struct job, node);
	if (job)
		list_del(&job->node);
	return job;
}

static noinline void engine_run(struct engine *engine)
{
	struct job *job;

	while ((job = engine_take(engine))) {
		u32 digest = jhash(job->data, job->length, job->channel->digest);

		job->channel->digest = digest;
		job->channel->bytes += job->length;
		kfifo_put(&engine->results, digest);
		job->done(job);
	}
}

static void engine_timer(struct timer_list *timer)
{
	engine_run(container_of(timer, struct engine, timer));
}

static void engine_tasklet(struct tasklet_struct *tasklet)
{
	engine_run(container_of(tasklet, struct engine, tasklet));
}

static void engine_work(struct work_struct *work)
{
	engine_run(container_of(work, struct engine, work));
}

static int engine_thread(void *data)
{
	struct engine *engine = data;

	while (!wait_for_completion_interruptible(&engine->kick))
		engine_run(engine);
	return 0;
}

static enum hrtimer_restart engine_sample(struct hrtimer *sampler)
{
	struct engine *engine = container_of(sampler, struct engine, sampler);
	struct job *job;
	u64 waiting = 0;

	guard(spinlock_irqsave)(&engine->lock);
	list_for_each_entry(job, &engine->jobs, node)
		waiting += job->length;
	engine->mean = div_u64(engine->mean + waiting, engine->samples++);
	return HRTIMER_NORESTART;
}

static struct job *engine_newest(struct engine *engine)
{
	return list_last_entry(&engine->jobs, struct job, node);
}

/* The bug: the job stays queued, with its length. */
static noinline void engine_cancel(struct job *job)
{
	kfree(job->data);
	job->data = NULL;
}

/* The bug: the callback is not optional. */
static noinline void engine_forget(struct job *job)
{
	job->done = NULL;
}

/* The bug: the count begins at 1. */
static noinline void engine_reset_samples(struct engine *engine)
{
	engine->mean = 0;
	engine->samples = 0;
}

/* The bug: the job stays queued, and its memory goes to the note of the abort. */
static noinline void engine_abort(struct job *job)
{
	static char *note;

	kfree(job);
	note = kmalloc(sizeof(*job), GFP_KERNEL | __GFP_NOFAIL);
	snprintf(note, sizeof(*job), "the newest job was aborted by %s", current->comm);
}

static ssize_t command_store(struct device *device, struct device_attribute *attribute,
			     const char *text, size_t length)
{
	struct engine *engine = dev_get_drvdata(device);
	unsigned int number;

	if (sysfs_streq(text, "submit")) {
		for (int i = 0; i < JOBS; i++)
			engine_submit(engine, engine->channel);
	} else if (sscanf(text, "channel %u", &number) == 1) {
		/* The bug: there may be no such channel. */
		engine_submit(engine, engine_open_channel(number));
	} else if (sysfs_streq(text, "cancel")) {
		engine_cancel(engine_newest(engine));
	} else if (sysfs_streq(text, "forget")) {
		engine_forget(engine_newest(engine));
	} else if (sysfs_streq(text, "abort")) {
		engine_abort(engine_newest(engine));
	} else if (sysfs_streq(text, "reset")) {
		engine_reset_samples(engine);
	} else if (sysfs_streq(text, "timer")) {
		engine->timer.expires = jiffies + 1;
		add_timer_local(&engine->timer);
	} else if (sysfs_streq(text, "sample")) {
		hrtimer_start(&engine->sampler, NSEC_PER_MSEC, HRTIMER_MODE_REL_PINNED);
	} else if (sysfs_streq(text, "tasklet")) {
		tasklet_schedule(&engine->tasklet);
	} else if (sysfs_streq(text, "work")) {
		schedule_work(&engine->work);
	} else if (sysfs_streq(text, "thread")) {
		complete(&engine->kick);
	} else {
		return -EINVAL;
	}
	return length;
}
static DEVICE_ATTR_WO(command);

static int __init engine_init(void)
{
	struct engine *engine = kzalloc(sizeof(*engine), GFP_KERNEL | __GFP_NOFAIL);
	struct device *device = root_device_register("engine");

	if (IS_ERR(device))
		return PTR_ERR(device);
	spin_lock_init(&engine->lock);
	INIT_LIST_HEAD(&engine->jobs);
	INIT_KFIFO(engine->results);
	engine->channel = engine_open_channel(0);
	engine->samples = 1;
	timer_setup(&engine->timer, engine_timer, 0);
	hrtimer_init(&engine->sampler, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
	engine->sampler.function = engine_sample;
	tasklet_setup(&engine->tasklet, engine_tasklet);
	INIT_WORK(&engine->work, engine_work);
	init_completion(&engine->kick);
	engine->thread = kthread_run(engine_thread, engine, "engine");
	dev_set_drvdata(device, engine);
	return PTR_ERR_OR_ZERO(engine->thread) ?: device_create_file(device, &dev_attr_command);
}
module_init(engine_init);

MODULE_DESCRIPTION("A queue of jobs with bugs");
MODULE_LICENSE("GPL");
