// SPDX-License-Identifier: GPL-2.0
/* Queue pairs and completion queues of a software RDMA device. */
#include <linux/delay.h>
#include <linux/fs.h>
#include <linux/kref.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/rwsem.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#define SRQVERBS_CQS		4
#define SRQVERBS_QPS		64
#define SRQVERBS_KEYS		128
#define SRQVERBS_DEPTH		60
#define SRQVERBS_DEFAULT_SGE	2
#define SRQVERBS_MAX_SGE	16

/* Of an argument, the low byte names the object and the rest is the operand. */
enum { SRQVERBS_CREATE_CQ = 100, SRQVERBS_CREATE_QP, SRQVERBS_REBIND_QP, SRQVERBS_DESTROY_QP,
	SRQVERBS_POST_RECV, SRQVERBS_FLUSH_QP, SRQVERBS_RESIZE_CQ, SRQVERBS_POLL_CQ,
	SRQVERBS_QUERY };

struct srqverbs_cq {
	struct kref ref;
	struct mutex lock;	/* the ring */
	u32 *ring;
	u32 size, head, tail;
	u64 completions;
};

struct srqverbs_sge {
	u64 address;
	u32 len, key;
};

struct srqverbs_qp {
	struct srqverbs_cq *cq;
	struct mutex lock;	/* the receive queue */
	u32 number, max_sge;
	u32 posted, flushed;
	u32 cq_size;
	struct srqverbs_sge queue[];
};

static DECLARE_RWSEM(srqverbs_tables);
static struct srqverbs_cq *srqverbs_cqs[SRQVERBS_CQS];
static struct srqverbs_qp *srqverbs_qps[SRQVERBS_QPS];
static void *srqverbs_keys[SRQVERBS_KEYS];
static unsigned int srqverbs_nr_keys;

static void srqverbs_firmware_command(void)
{
	usleep_range(7000, 8000);
}

static void srqverbs_release_cq(struct kref *ref)
{
	struct srqverbs_cq *cq = container_of(ref, struct srqverbs_cq, ref);

	kfree(cq->ring);
	kfree(cq);
}

static long srqverbs_create_cq(u8 id, unsigned long size)
{
	struct srqverbs_cq *cq;

	if (id >= SRQVERBS_CQS || srqverbs_cqs[id] || !size || size > 1024)
		return -EINVAL;
	cq = kzalloc(sizeof(*cq), GFP_KERNEL);
	if (!cq)
		return -ENOMEM;
	cq->ring = kcalloc(size, sizeof(*cq->ring), GFP_KERNEL);
	if (!cq->ring) {
		kfree(cq);
		return -ENOMEM;
	}
	kref_init(&cq->ref);
	mutex_init(&cq->lock);
	cq->size = size;
	srqverbs_cqs[id] = cq;
	return 0;
}

static long srqverbs_create_qp(u8 cq_id, unsigned long unused)
{
	struct srqverbs_cq *cq = srqverbs_cqs[cq_id % SRQVERBS_CQS];
	struct srqverbs_qp *qp;
	u32 number = 0;

	while (number < SRQVERBS_QPS && srqverbs_qps[number])
		number++;
	if (!cq || number == SRQVERBS_QPS)
		return -EINVAL;
	qp = kzalloc(struct_size(qp, queue, SRQVERBS_DEPTH * SRQVERBS_DEFAULT_SGE), GFP_KERNEL);
	if (!qp)
		return -ENOMEM;
	mutex_init(&qp->lock);
	qp->number = number;
	qp->max_sge = SRQVERBS_DEFAULT_SGE;
	kref_get(&cq->ref);
	qp->cq = cq;
	qp->cq_size = cq->size;
	srqverbs_qps[number] = qp;
	return number;
}

static long srqverbs_rebind_qp(u8 id, unsigned long cq_id)
{
	struct srqverbs_qp *qp = srqverbs_qps[id % SRQVERBS_QPS];
	struct srqverbs_cq *cq = srqverbs_cqs[cq_id % SRQVERBS_CQS];

	if (!qp || !cq)
		return -ENOENT;
	if (qp->cq == cq)
		return 0;
	kref_put(&qp->cq->ref, srqverbs_release_cq);
	qp->cq = cq;
	qp->cq_size = cq->size;
	return 0;
}

static long srqverbs_destroy_qp(u8 id, unsigned long unused)
{
	struct srqverbs_qp *qp = NULL;

	swap(qp, srqverbs_qps[id % SRQVERBS_QPS]);
	if (!qp)
		return -ENOENT;
	kref_put(&qp->cq->ref, srqverbs_release_cq);
	kfree(qp);
	return 0;
}

static long srqverbs_post_recv(u8 id, unsigned long nr_sge)
{
	struct srqverbs_qp *qp = srqverbs_qps[id % SRQVERBS_QPS];
	struct srqverbs_sge *sge;

	if (!qp || !nr_sge || nr_sge > SRQVERBS_MAX_SGE)
		return -EINVAL;
	guard(mutex)(&qp->lock);
	if (qp->posted - qp->flushed == SRQVERBS_DEPTH)
		return -ENOMEM;
	sge = &qp->queue[qp->posted % SRQVERBS_DEPTH * qp->max_sge];
	for (unsigned int i = 0; i < nr_sge; i++) {
		sge[i].address = 0x7f3a00000000 + (qp->posted * SRQVERBS_MAX_SGE + i) * PAGE_SIZE;
		sge[i].len = PAGE_SIZE;
		sge[i].key = srqverbs_nr_keys;
	}
	qp->posted++;
	return 0;
}

static long srqverbs_flush_qp(u8 id, unsigned long unused)
{
	struct srqverbs_qp *qp = srqverbs_qps[id % SRQVERBS_QPS];
	struct srqverbs_cq *cq;

	if (!qp)
		return -ENOENT;
	mutex_lock(&qp->lock);
	srqverbs_firmware_command();
	cq = qp->cq;
	mutex_lock(&cq->lock);
	for (; qp->flushed != qp->posted && cq->head - cq->tail < cq->size; qp->flushed++)
		cq->ring[cq->head++ % cq->size] = qp->number;
	mutex_unlock(&cq->lock);
	mutex_unlock(&qp->lock);
	return 0;
}

static long srqverbs_resize_cq(u8 id, unsigned long size)
{
	struct srqverbs_cq *cq = srqverbs_cqs[id % SRQVERBS_CQS];
	u32 *ring;

	if (!cq || !size || size > 1024)
		return -EINVAL;
	ring = kcalloc(size, sizeof(*ring), GFP_KERNEL);
	if (!ring)
		return -ENOMEM;
	mutex_lock(&cq->lock);
	srqverbs_firmware_command();
	swap(ring, cq->ring);
	cq->size = size;
	cq->tail = cq->head;
	for (int i = 0; i < SRQVERBS_QPS; i++) {
		struct srqverbs_qp *qp = srqverbs_qps[i];

		if (!qp || qp->cq != cq)
			continue;
		mutex_lock(&qp->lock);
		qp->cq_size = size;
		mutex_unlock(&qp->lock);
	}
	mutex_unlock(&cq->lock);
	kfree(ring);
	return 0;
}

static long srqverbs_poll_cq(u8 id, unsigned long unused)
{
	struct srqverbs_cq *cq = srqverbs_cqs[id % SRQVERBS_CQS];

	if (!cq)
		return -ENOENT;
	guard(mutex)(&cq->lock);
	if (cq->head == cq->tail)
		return -EAGAIN;
	cq->completions++;
	return cq->ring[cq->tail++ % cq->size];
}

/* Counts the queue pairs whose completion queue has something to poll. */
static long srqverbs_query(u8 id, unsigned long unused)
{
	long busy = 0;

	for (int i = 0; i < SRQVERBS_QPS; i++) {
		struct srqverbs_qp *qp = srqverbs_qps[i];

		if (qp && READ_ONCE(qp->cq->head) != READ_ONCE(qp->cq->tail))
			busy++;
	}
	return busy;
}

static ssize_t srqverbs_write(struct file *file, const char __user *buf, size_t count, loff_t *pos)
{
	void *key;

	guard(rwsem_write)(&srqverbs_tables);
	if (count > 256 || srqverbs_nr_keys == SRQVERBS_KEYS)
		return -ENOSPC;
	key = memdup_user(buf, count);
	if (IS_ERR(key))
		return PTR_ERR(key);
	srqverbs_keys[srqverbs_nr_keys++] = key;
	return count;
}

static long srqverbs_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	static long (* const handlers[])(u8, unsigned long) = {
		srqverbs_create_cq, srqverbs_create_qp, srqverbs_rebind_qp, srqverbs_destroy_qp,
		srqverbs_post_recv, srqverbs_flush_qp, srqverbs_resize_cq, srqverbs_poll_cq,
		srqverbs_query,
	};
	bool changes_tables = cmd <= SRQVERBS_DESTROY_QP;
	long result;

	if (cmd < SRQVERBS_CREATE_CQ || cmd > SRQVERBS_QUERY)
		return -ENOTTY;
	if (changes_tables)
		down_write(&srqverbs_tables);
	else
		down_read(&srqverbs_tables);
	result = handlers[cmd - SRQVERBS_CREATE_CQ](arg, arg >> 8);
	if (changes_tables)
		up_write(&srqverbs_tables);
	else
		up_read(&srqverbs_tables);
	return result;
}

static const struct file_operations srqverbs_fops = {
	.owner = THIS_MODULE,
	.write = srqverbs_write,
	.unlocked_ioctl = srqverbs_ioctl,
};

static struct miscdevice srqverbs_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "srqverbs",
	.fops = &srqverbs_fops,
};
module_misc_device(srqverbs_misc);

MODULE_DESCRIPTION("Software RDMA queues");
MODULE_LICENSE("GPL");
