// SPDX-License-Identifier: GPL-2.0
/* Queues and memory windows of a non-transparent bridge. */
#include <linux/fs.h>
#include <linux/hrtimer.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/rcupdate.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#define NTBQP_IOCTL_BASE	100
#define NTBQP_WINDOWS		4
#define NTBQP_QUEUES		4
#define NTBQP_LINK_WAIT_MS	60

struct ntbqp_xlat {
	unsigned int align, max_size;
};

struct ntbqp_window {
	struct ntbqp_dev *ntb;
	const struct ntbqp_xlat *xlat;
	unsigned int index, size;
	struct rcu_head rcu;
	u64 segments[16];
};

struct ntbqp_queue {
	unsigned long submitted;
	unsigned long completed;
	u32 ring[40];
};

struct ntbqp_dev {
	struct mutex lock;	/* guards the queues, the link and changes of windows */
	struct ntbqp_window __rcu *windows[NTBQP_WINDOWS];
	unsigned long mapped;
	struct ntbqp_queue *queues[NTBQP_QUEUES];
	struct ntbqp_queue *dma_queue;
	unsigned long dma_cookie;
	struct hrtimer dma_timer;
	struct delayed_work link_work;
	unsigned int link_speed;
	bool link_up;
};

static const struct ntbqp_xlat ntbqp_bars[] = { { 64, SZ_64K }, { SZ_4K, SZ_1M } };
static struct ntbqp_dev *ntbqp_port;

static void ntbqp_link_work(struct work_struct *work)
{
	struct ntbqp_dev *ntb = container_of(work, struct ntbqp_dev, link_work.work);

	guard(mutex)(&ntb->lock);
	ntb->link_up = true;
}

static long ntbqp_link_enable(struct ntbqp_dev *ntb, unsigned long speed)
{
	if (!speed || speed > 5)
		return -EINVAL;
	guard(mutex)(&ntb->lock);
	if (ntb->link_up)
		return -EALREADY;
	ntb->link_speed = speed;
	INIT_DELAYED_WORK(&ntb->link_work, ntbqp_link_work);
	schedule_delayed_work(&ntb->link_work, msecs_to_jiffies(NTBQP_LINK_WAIT_MS));
	return 0;
}

static long ntbqp_link_disable(struct ntbqp_dev *ntb, unsigned long unused)
{
	if (!ntb->link_speed)
		return 0;
	cancel_delayed_work_sync(&ntb->link_work);
	guard(mutex)(&ntb->lock);
	ntb->link_up = false;
	ntb->link_speed = 0;
	return 0;
}

/* The low byte is the window, and the rest is its size. */
static long ntbqp_map(struct ntbqp_dev *ntb, unsigned long arg)
{
	struct ntbqp_window *mw;
	u8 index = arg;

	guard(mutex)(&ntb->lock);
	if (index >= NTBQP_WINDOWS || test_bit(index, &ntb->mapped))
		return -EBUSY;
	mw = kzalloc(sizeof(*mw), GFP_KERNEL);
	if (!mw)
		return -ENOMEM;
	mw->ntb = ntb;
	mw->index = index;
	mw->xlat = &ntbqp_bars[index / 2];
	mw->size = min_t(unsigned long, arg >> 8, mw->xlat->max_size);
	rcu_assign_pointer(ntb->windows[index], mw);
	set_bit(index, &ntb->mapped);
	return 0;
}

static void ntbqp_window_free_rcu(struct rcu_head *rcu)
{
	struct ntbqp_window *mw = container_of(rcu, struct ntbqp_window, rcu);

	RCU_INIT_POINTER(mw->ntb->windows[mw->index], NULL);
	kfree(mw);
}

static long ntbqp_unmap(struct ntbqp_dev *ntb, unsigned long index)
{
	struct ntbqp_window *mw;

	guard(mutex)(&ntb->lock);
	if (index >= NTBQP_WINDOWS || !test_and_clear_bit(index, &ntb->mapped))
		return -EINVAL;
	mw = rcu_dereference_protected(ntb->windows[index], lockdep_is_held(&ntb->lock));
	call_rcu(&mw->rcu, ntbqp_window_free_rcu);
	return 0;
}

/* The low byte is the window, and the rest is an offset in it. */
static long ntbqp_translate(struct ntbqp_dev *ntb, unsigned long arg)
{
	unsigned long offset = arg >> 8;
	struct ntbqp_window *mw;
	u8 index = arg;

	guard(rcu)();
	if (index >= NTBQP_WINDOWS || !test_bit(index, &ntb->mapped))
		return -ENXIO;
	mw = rcu_dereference(ntb->windows[index]);
	if (offset >= mw->size)
		return -ERANGE;
	return round_down(offset, mw->xlat->align);
}

static long ntbqp_queue_create(struct ntbqp_dev *ntb, unsigned long index)
{
	guard(mutex)(&ntb->lock);
	if (index >= NTBQP_QUEUES || ntb->queues[index])
		return -EINVAL;
	ntb->queues[index] = kzalloc(sizeof(*ntb->queues[index]), GFP_KERNEL);
	return ntb->queues[index] ? 0 : -ENOMEM;
}

static long ntbqp_queue_destroy(struct ntbqp_dev *ntb, unsigned long index)
{
	guard(mutex)(&ntb->lock);
	if (index >= NTBQP_QUEUES)
		return -EINVAL;
	kfree(ntb->queues[index]);
	ntb->queues[index] = NULL;
	return 0;
}

static enum hrtimer_restart ntbqp_dma_done(struct hrtimer *timer)
{
	struct ntbqp_dev *ntb = container_of(timer, struct ntbqp_dev, dma_timer);

	ntb->dma_queue->completed = ntb->dma_cookie;
	ntb->dma_queue = NULL;
	return HRTIMER_NORESTART;
}

/* The low byte is the queue, and the rest is the length. A byte takes a microsecond. */
static long ntbqp_transfer(struct ntbqp_dev *ntb, unsigned long arg)
{
	struct ntbqp_queue *qp;
	u16 len = arg >> 8;

	guard(mutex)(&ntb->lock);
	qp = ntb->queues[(u8)arg % NTBQP_QUEUES];
	if (!qp)
		return -ENXIO;
	if (hrtimer_active(&ntb->dma_timer))
		return -EBUSY;
	qp->ring[qp->submitted++ % ARRAY_SIZE(qp->ring)] = len;
	ntb->dma_queue = qp;
	ntb->dma_cookie++;
	hrtimer_start(&ntb->dma_timer, ns_to_ktime(len * NSEC_PER_USEC), HRTIMER_MODE_REL);
	return 0;
}

static long (*const ntbqp_ioctls[])(struct ntbqp_dev *, unsigned long) = {
	ntbqp_link_enable, ntbqp_link_disable, ntbqp_map, ntbqp_unmap, ntbqp_translate,
	ntbqp_queue_create, ntbqp_queue_destroy, ntbqp_transfer,
};

static long ntbqp_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	unsigned int nr = cmd - NTBQP_IOCTL_BASE;

	if (nr >= ARRAY_SIZE(ntbqp_ioctls))
		return -ENOTTY;
	return ntbqp_ioctls[nr](ntbqp_port, arg);
}

static const struct file_operations ntbqp_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = ntbqp_ioctl,
};

static struct miscdevice ntbqp_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "ntbqp",
	.fops = &ntbqp_fops,
};

static int __init ntbqp_init(void)
{
	int err;

	ntbqp_port = kzalloc(sizeof(*ntbqp_port), GFP_KERNEL);
	if (!ntbqp_port)
		return -ENOMEM;
	mutex_init(&ntbqp_port->lock);
	hrtimer_init(&ntbqp_port->dma_timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
	ntbqp_port->dma_timer.function = ntbqp_dma_done;
	err = misc_register(&ntbqp_misc);
	if (err)
		kfree(ntbqp_port);
	return err;
}
module_init(ntbqp_init);

MODULE_DESCRIPTION("Queues and memory windows of a non-transparent bridge");
MODULE_LICENSE("GPL");
