// SPDX-License-Identifier: GPL-2.0
/* A round-robin packet scheduler with classes. */
#include <linux/interrupt.h>
#include <linux/skbuff.h>
#include "numbered.h"

#define QD_CLASSES	8
#define QD_HEADROOM	32

struct qd_class {
	struct list_head active;
	struct sk_buff_head *leaf;
	unsigned int filters, overhead;
	unsigned long bytes;
	bool paused;
	unsigned long histogram[40];
};

static struct qd_class *qd_classes[QD_CLASSES], *qd_filter;
static LIST_HEAD(qd_active);
static DEFINE_SPINLOCK(qd_lock);

static struct qd_class *qd_find(unsigned long id)
{
	return id < QD_CLASSES ? qd_classes[id] : NULL;
}

static void qd_dequeue(struct tasklet_struct *tasklet)
{
	guard(spinlock)(&qd_lock);
	while (!list_empty(&qd_active)) {
		struct qd_class *cl = list_first_entry(&qd_active, struct qd_class, active);
		struct sk_buff *skb = __skb_dequeue(cl->leaf);

		if (skb_queue_empty(cl->leaf))
			list_del(&cl->active);
		else
			list_move_tail(&cl->active, &qd_active);
		memset(skb_push(skb, cl->overhead), 0, cl->overhead);
		cl->bytes += skb->len;
		consume_skb(skb);
	}
}

static DECLARE_TASKLET(qd_tasklet, qd_dequeue);

static int qd_add_class(struct file *file, unsigned long id)
{
	struct sk_buff_head *leaf __free(kfree) = kmalloc(sizeof(*leaf), GFP_KERNEL);
	struct qd_class *cl __free(kfree) = kzalloc(sizeof(*cl), GFP_KERNEL);

	if (!cl || !leaf)
		return -ENOMEM;
	guard(spinlock_bh)(&qd_lock);
	if (id >= QD_CLASSES || qd_classes[id])
		return -EINVAL;
	skb_queue_head_init(leaf);
	cl->leaf = no_free_ptr(leaf);
	qd_classes[id] = no_free_ptr(cl);
	return 0;
}

static int qd_delete_class(struct file *file, unsigned long id)
{
	struct qd_class *cl;

	guard(spinlock_bh)(&qd_lock);
	cl = qd_find(id);
	if (!cl || cl->filters)
		return cl ? -EBUSY : -ENOENT;
	if (!skb_queue_empty(cl->leaf))
		list_del(&cl->active);
	__skb_queue_purge(cl->leaf);
	kfree(cl->leaf);
	cl->leaf = NULL;
	qd_classes[id] = NULL;
	kfree(cl);
	return 0;
}

static int qd_bind(struct file *file, unsigned long id)
{
	guard(spinlock_bh)(&qd_lock);
	if (qd_filter)
		qd_filter->filters--;
	qd_filter = qd_find(id);
	if (qd_filter)
		qd_filter->filters++;
	return 0;
}

/* Unlike qd_bind(), this keeps the old class if there is no new one. */
static int qd_rebind(struct file *file, unsigned long id)
{
	struct qd_class *cl;

	guard(spinlock_bh)(&qd_lock);
	cl = qd_find(id);
	if (!cl || !qd_filter)
		return -ENOENT;
	qd_filter->filters--;
	qd_filter = cl;
	return 0;
}

static int qd_pause(struct file *file, unsigned long id)
{
	struct qd_class *cl;

	guard(spinlock_bh)(&qd_lock);
	cl = qd_find(id);
	if (!cl || cl->paused)
		return -EINVAL;
	cl->paused = true;
	if (!skb_queue_empty(cl->leaf))
		list_del(&cl->active);
	return 0;
}

static int qd_set_overhead(struct file *file, unsigned long bytes)
{
	guard(spinlock_bh)(&qd_lock);
	if (!qd_filter || bytes > U8_MAX)
		return -EINVAL;
	qd_filter->overhead = bytes;
	return 0;
}

static int qd_run(struct file *file, unsigned long arg)
{
	tasklet_schedule(&qd_tasklet);
	return 0;
}

static int qd_enqueue(struct sk_buff *skb)
{
	struct qd_class *cl;

	guard(spinlock_bh)(&qd_lock);
	cl = qd_filter;
	if (!cl || cl->paused)
		return -ENOBUFS;
	if (skb_queue_empty(cl->leaf))
		list_add_tail(&cl->active, &qd_active);
	__skb_queue_tail(cl->leaf, skb);
	return 0;
}

static ssize_t qd_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct sk_buff *skb = len <= 1500 ? alloc_skb(QD_HEADROOM + len, GFP_KERNEL) : NULL;
	int err;

	if (!skb)
		return -ENOMEM;
	skb_reserve(skb, QD_HEADROOM);
	err = copy_from_user(skb_put(skb, len), buf, len) ? -EFAULT : qd_enqueue(skb);
	if (err)
		kfree_skb(skb);
	return err ?: len;
}

static const command_fn qd_commands[] = {
	qd_add_class,
	qd_delete_class,
	qd_bind,
	qd_rebind,
	qd_pause,
	qd_set_overhead,
	qd_run,
};

static long qd_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	return run_command(qd_commands, ARRAY_SIZE(qd_commands), file, cmd, arg);
}

static const struct file_operations qd_fops = {
	.owner = THIS_MODULE,
	.write = qd_write,
	.unlocked_ioctl = qd_ioctl,
};

static struct miscdevice qd_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "qdclass",
	.fops = &qd_fops,
};

module_misc_device(qd_device);

MODULE_DESCRIPTION("A round-robin packet scheduler with classes");
MODULE_LICENSE("GPL");
