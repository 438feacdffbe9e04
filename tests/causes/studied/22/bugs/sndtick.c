// SPDX-License-Identifier: GPL-2.0
/* Sequencer timers. Each open file has one, with a queue of the ticks that it has not read. */
#include <linux/hrtimer.h>
#include <linux/vmalloc.h>
#include <linux/workqueue.h>
#include "ctlnode.h"

#define SNT_PERIOD_NS	NSEC_PER_MSEC
#define SNT_IDLE	msecs_to_jiffies(60)

enum { SNT_START = CTL_FIRST, SNT_STOP, SNT_TEMPO, SNT_PPQ, SNT_QUEUE, SNT_NOTIFY };

struct snt_event {
	u64 time, tick;
};

struct snt_timer {
	struct timer_list idle;
	struct delayed_work notify;
	struct hrtimer clock;
	spinlock_t lock;	/* guards the tempo and the queue */
	u32 tempo, ppq, resolution;
	u64 elapsed, notified;
	struct snt_event *queue;
	unsigned int size, tail, used;
	bool powered;
	char *title;
};

static enum hrtimer_restart snt_interrupt(struct hrtimer *clock)
{
	struct snt_timer *t = container_of(clock, struct snt_timer, clock);

	spin_lock(&t->lock);
	t->elapsed += hrtimer_forward_now(clock, SNT_PERIOD_NS) * SNT_PERIOD_NS;
	if (t->used < t->size) {
		struct snt_event *event = &t->queue[t->tail++];

		event->time = t->elapsed;
		event->tick = div_u64(t->elapsed, t->resolution);
		t->tail %= t->size;
		t->used++;
	}
	spin_unlock(&t->lock);
	return HRTIMER_RESTART;
}

static void snt_idle_expired(struct timer_list *idle)
{
	struct snt_timer *t = from_timer(t, idle, idle);

	WRITE_ONCE(t->powered, hrtimer_active(&t->clock));
}

static void snt_notify_work(struct work_struct *work)
{
	struct snt_timer *t = container_of(work, struct snt_timer, notify.work);

	t->notified = READ_ONCE(t->elapsed);
	WRITE_ONCE(t->powered, true);
	mod_timer(&t->idle, jiffies + SNT_IDLE);
}

static int snt_set_tempo(struct snt_timer *t, u32 tempo, u32 ppq)
{
	if (!tempo || !ppq || tempo > 60 * USEC_PER_SEC)
		return -EINVAL;
	guard(spinlock_irq)(&t->lock);
	t->tempo = tempo;
	t->ppq = ppq;
	if (tempo < USEC_PER_SEC)
		t->resolution = tempo * 1000 / ppq;
	else
		t->resolution = tempo / ppq * 1000;
	return 0;
}

static int snt_resize_queue(struct snt_timer *t, unsigned long size)
{
	struct snt_event *queue;

	if (size < 32 || size > 4096)
		return -EINVAL;
	queue = vcalloc(size, sizeof(*queue));
	if (!queue)
		return -ENOMEM;
	spin_lock_irq(&t->lock);
	swap(t->queue, queue);
	t->size = size;
	t->used = 0;
	spin_unlock_irq(&t->lock);
	vfree(queue);
	return 0;
}

static int snt_open(struct inode *inode, struct file *file)
{
	struct snt_timer *t = kzalloc(sizeof(*t), GFP_KERNEL);

	if (!t)
		return -ENOMEM;
	spin_lock_init(&t->lock);
	if (snt_resize_queue(t, 1024)) {
		kfree(t);
		return -ENOMEM;
	}
	snt_set_tempo(t, 500000, 96);
	timer_setup(&t->idle, snt_idle_expired, 0);
	INIT_DELAYED_WORK(&t->notify, snt_notify_work);
	hrtimer_init(&t->clock, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
	t->clock.function = snt_interrupt;
	file->private_data = t;
	return 0;
}

static int snt_release(struct inode *inode, struct file *file)
{
	struct snt_timer *t = file->private_data;

	hrtimer_cancel(&t->clock);
	timer_delete_sync(&t->idle);
	flush_delayed_work(&t->notify);
	vfree(t->queue);
	kfree(t->title);
	kfree(t);
	return 0;
}

static ssize_t snt_read(struct file *file, char __user *to, size_t len, loff_t *pos)
{
	struct snt_timer *t = file->private_data;
	struct snt_event event;

	if (len < sizeof(event))
		return -EINVAL;
	scoped_guard(spinlock_irq, &t->lock) {
		if (!t->used)
			return 0;
		event = t->queue[(t->tail + t->size - t->used--) % t->size];
	}
	return copy_to_user(to, &event, sizeof(event)) ? -EFAULT : sizeof(event);
}

static ssize_t snt_write(struct file *file, const char __user *from, size_t len, loff_t *pos)
{
	struct snt_timer *t = file->private_data;
	char *title;

	if (len > NAME_MAX)
		return -ENAMETOOLONG;
	title = memdup_user_nul(from, len);
	if (IS_ERR(title))
		return PTR_ERR(title);
	kfree(xchg(&t->title, title));
	return len;
}

static long snt_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct snt_timer *t = file->private_data;

	switch (cmd) {
	case SNT_START:
		hrtimer_start(&t->clock, SNT_PERIOD_NS, HRTIMER_MODE_REL);
		return 0;
	case SNT_STOP:
		hrtimer_cancel(&t->clock);
		return 0;
	case SNT_TEMPO:
		return snt_set_tempo(t, arg, t->ppq);
	case SNT_PPQ:
		return snt_set_tempo(t, t->tempo, arg);
	case SNT_QUEUE:
		return snt_resize_queue(t, arg);
	case SNT_NOTIFY:
		schedule_delayed_work(&t->notify, msecs_to_jiffies(arg));
		return 0;
	}
	return -ENOTTY;
}

CTL_NODE(snt_node, .open = snt_open, .release = snt_release, .read = snt_read,
	 .write = snt_write, .unlocked_ioctl = snt_ioctl);
module_misc_device(snt_node);
MODULE_DESCRIPTION("Sequencer timers");
MODULE_LICENSE("GPL");
