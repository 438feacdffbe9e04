// SPDX-License-Identifier: GPL-2.0
/* A deficit round robin scheduler. Filters map the first byte of a packet to a class. */
#include <linux/interrupt.h>
#include "ctlnode.h"

#define QOS_CLASSES	16
#define QOS_FILTERS	16
#define QOS_BUDGET	8

struct qos_packet {
	struct list_head link;
	unsigned int len;
	u8 data[];
};

struct qos_class {
	struct list_head active;
	struct list_head packets;
	unsigned int qlen, limit, filters;
	u16 quantum;
	u32 deficit;
	u64 *histogram;
	u64 bytes, drops;
	char label[208];
};

struct qos_filter {
	struct qos_class *class;
	unsigned int priority;
	struct rcu_head rcu;
};

static DEFINE_MUTEX(qos_config);
static DEFINE_SPINLOCK(qos_lock);
static LIST_HEAD(qos_active);
static struct qos_class *qos_classes[QOS_CLASSES];
static struct qos_filter __rcu *qos_filters[QOS_FILTERS];

static struct qos_class *qos_find(unsigned long id)
{
	return id < QOS_CLASSES ? qos_classes[id] : NULL;
}

static struct qos_packet *qos_peek(struct qos_class *cl)
{
	return list_first_entry_or_null(&cl->packets, struct qos_packet, link);
}

static void qos_unqueue(struct qos_class *cl, struct qos_packet *packet)
{
	list_del(&packet->link);
	cl->qlen--;
	kfree(packet);
}

static void qos_transmit(struct tasklet_struct *unused)
{
	int budget = QOS_BUDGET;

	spin_lock(&qos_lock);
	while (budget && !list_empty(&qos_active)) {
		struct qos_class *cl = list_first_entry(&qos_active, struct qos_class, active);
		struct qos_packet *packet = qos_peek(cl);

		if (packet->len > cl->deficit) {
			cl->deficit += cl->quantum;
			list_move_tail(&cl->active, &qos_active);
			continue;
		}
		cl->deficit -= packet->len;
		cl->bytes += packet->len;
		qos_unqueue(cl, packet);
		if (!cl->qlen)
			list_del_init(&cl->active);
		budget--;
	}
	spin_unlock(&qos_lock);
}

static DECLARE_TASKLET(qos_tasklet, qos_transmit);

static long qos_class_create(unsigned int id, unsigned long limit)
{
	struct qos_class *cl;

	if (id >= QOS_CLASSES || qos_classes[id])
		return -EINVAL;
	cl = kzalloc(sizeof(*cl), GFP_KERNEL);
	if (!cl)
		return -ENOMEM;
	cl->histogram = kcalloc(16, sizeof(u64), GFP_KERNEL);
	if (!cl->histogram) {
		kfree(cl);
		return -ENOMEM;
	}
	INIT_LIST_HEAD(&cl->active);
	INIT_LIST_HEAD(&cl->packets);
	cl->limit = limit;
	cl->quantum = 1514;
	snprintf(cl->label, sizeof(cl->label), "1:%x", id);
	qos_classes[id] = cl;
	return 0;
}

static long qos_class_delete(unsigned int id, unsigned long unused)
{
	struct qos_class *cl = qos_find(id);

	if (!cl)
		return -ENOENT;
	if (cl->filters)
		return -EBUSY;
	qos_classes[id] = NULL;
	spin_lock_bh(&qos_lock);
	while (cl->qlen)
		qos_unqueue(cl, qos_peek(cl));
	list_del(&cl->active);
	spin_unlock_bh(&qos_lock);
	kfree(cl->histogram);
	kfree(cl);
	return 0;
}

static long qos_set_limit(unsigned int id, unsigned long limit)
{
	struct qos_class *cl = qos_find(id);

	if (!cl)
		return -ENOENT;
	spin_lock_bh(&qos_lock);
	cl->limit = limit;
	while (cl->qlen > cl->limit) {
		qos_unqueue(cl, qos_peek(cl));
		cl->drops++;
	}
	spin_unlock_bh(&qos_lock);
	return 0;
}

static long qos_set_quantum(unsigned int id, unsigned long quantum)
{
	struct qos_class *cl = qos_find(id);

	if (!cl || !quantum || quantum > SZ_1M)
		return -EINVAL;
	spin_lock_bh(&qos_lock);
	cl->quantum = quantum;
	spin_unlock_bh(&qos_lock);
	return 0;
}

static struct qos_filter *qos_filter_at(unsigned int key)
{
	return rcu_dereference_protected(qos_filters[key], lockdep_is_held(&qos_config));
}

static long qos_filter_add(unsigned int key, unsigned long class)
{
	struct qos_class *cl = qos_find(class);
	struct qos_filter *filter;

	if (!cl || key >= QOS_FILTERS || qos_filter_at(key))
		return -EINVAL;
	filter = kzalloc(sizeof(*filter), GFP_KERNEL);
	if (!filter)
		return -ENOMEM;
	filter->class = cl;
	cl->filters++;
	rcu_assign_pointer(qos_filters[key], filter);
	return 0;
}

static long qos_filter_change(unsigned int key, unsigned long priority)
{
	struct qos_filter *old = key < QOS_FILTERS ? qos_filter_at(key) : NULL;
	struct qos_filter *filter;

	if (!old)
		return -ENOENT;
	filter = kmemdup(old, sizeof(*old), GFP_KERNEL);
	if (!filter)
		return -ENOMEM;
	filter->priority = priority;
	rcu_assign_pointer(qos_filters[key], filter);
	old->class->filters--;
	kfree_rcu(old, rcu);
	return 0;
}

static long qos_filter_delete(unsigned int key, unsigned long unused)
{
	struct qos_filter *filter = key < QOS_FILTERS ? qos_filter_at(key) : NULL;

	if (!filter)
		return -ENOENT;
	RCU_INIT_POINTER(qos_filters[key], NULL);
	synchronize_rcu();
	filter->class->filters--;
	kfree(filter);
	return 0;
}

static long qos_kick(unsigned int id, unsigned long unused)
{
	local_bh_disable();
	tasklet_schedule(&qos_tasklet);
	local_bh_enable();
	return 0;
}

static int qos_enqueue(struct qos_class *cl, struct qos_packet *packet)
{
	cl->histogram[fls(packet->len)]++;
	if (cl->qlen >= cl->limit) {
		cl->drops++;
		return -ENOBUFS;
	}
	list_add_tail(&packet->link, &cl->packets);
	if (!cl->qlen++) {
		cl->deficit = cl->quantum;
		list_add_tail(&cl->active, &qos_active);
	}
	return 0;
}

static ssize_t qos_write(struct file *file, const char __user *from, size_t len, loff_t *pos)
{
	struct qos_packet *packet;
	struct qos_filter *filter;
	int err = -EFAULT;

	if (!len || len > 1514)
		return -EMSGSIZE;
	packet = kmalloc(struct_size(packet, data, len), GFP_KERNEL);
	if (!packet)
		return -ENOMEM;
	packet->len = len;
	if (!copy_from_user(packet->data, from, len)) {
		rcu_read_lock();
		filter = rcu_dereference(qos_filters[packet->data[0] % QOS_FILTERS]);
		spin_lock_bh(&qos_lock);
		err = filter ? qos_enqueue(filter->class, packet) : -ENETUNREACH;
		spin_unlock_bh(&qos_lock);
		rcu_read_unlock();
	}
	if (err)
		kfree(packet);
	return err ?: len;
}

static const ctl_handler qos_handlers[] = {
	qos_class_create, qos_class_delete, qos_set_limit, qos_set_quantum,
	qos_filter_add, qos_filter_change, qos_filter_delete, qos_kick,
};

static long qos_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	guard(mutex)(&qos_config);
	return ctl_dispatch(qos_handlers, ARRAY_SIZE(qos_handlers), cmd, arg);
}

CTL_NODE(qos_node, .write = qos_write, .unlocked_ioctl = qos_ioctl);
builtin_misc_device(qos_node);
MODULE_DESCRIPTION("Deficit round robin scheduler");
MODULE_LICENSE("GPL");
