// SPDX-License-Identifier: GPL-2.0
/* RDMA verbs in software. */
#include <linux/delay.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/refcount.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/workqueue.h>

#define IBSOFT_OBJECTS	8
#define IBSOFT_MESSAGES	32

enum {
	IBSOFT_CREATE_CQ = 100, IBSOFT_DESTROY_CQ, IBSOFT_CREATE_QP, IBSOFT_DESTROY_QP,
	IBSOFT_SET_RECV_CQ, IBSOFT_POST, IBSOFT_CONNECT, IBSOFT_REG_MR, IBSOFT_DMA_MR,
	IBSOFT_DEREG_MR,
};

struct ibsoft_cq {
	refcount_t users;
	unsigned long completions;
};

struct ibsoft_qp {
	struct ibsoft_cq *send_cq, *recv_cq;
	struct work_struct connect_work;
	bool connected;
	u64 requests[40];
};

struct ibsoft_umem {
	unsigned long pages;
};

struct ibsoft_mr {
	u32 key, access;
	u64 length;
	struct ibsoft_umem *umem;
	u64 translations[8];
};

static DEFINE_MUTEX(ibsoft_lock);
static struct ibsoft_cq *ibsoft_cqs[IBSOFT_OBJECTS];
static struct ibsoft_qp *ibsoft_qps[IBSOFT_OBJECTS];
static struct ibsoft_mr *ibsoft_mrs[IBSOFT_OBJECTS];
static void *ibsoft_messages[IBSOFT_MESSAGES];
static unsigned int ibsoft_next_message;
static unsigned long ibsoft_pinned;

static void ibsoft_put_cq(struct ibsoft_cq *cq)
{
	if (refcount_dec_and_test(&cq->users))
		kfree(cq);
}

static void ibsoft_connect_work(struct work_struct *work)
{
	struct ibsoft_qp *qp = container_of(work, struct ibsoft_qp, connect_work);

	/* The peer needs this long to answer. */
	msleep(24);
	qp->connected = true;
	qp->send_cq->completions++;
}

static long ibsoft_create_cq(unsigned int id, unsigned long arg)
{
	if (ibsoft_cqs[id])
		return -EEXIST;
	ibsoft_cqs[id] = kzalloc(sizeof(*ibsoft_cqs[id]), GFP_KERNEL);
	if (!ibsoft_cqs[id])
		return -ENOMEM;
	refcount_set(&ibsoft_cqs[id]->users, 1);
	return 0;
}

static long ibsoft_destroy_cq(unsigned int id, unsigned long arg)
{
	if (!ibsoft_cqs[id])
		return -ENOENT;
	if (!refcount_dec_if_one(&ibsoft_cqs[id]->users))
		return -EBUSY;
	kfree(ibsoft_cqs[id]);
	ibsoft_cqs[id] = NULL;
	return 0;
}

static long ibsoft_create_qp(unsigned int id, unsigned long cq_id)
{
	struct ibsoft_cq *cq = ibsoft_cqs[cq_id % IBSOFT_OBJECTS];
	struct ibsoft_qp *qp;

	if (!cq || ibsoft_qps[id])
		return -EINVAL;
	qp = kzalloc(sizeof(*qp), GFP_KERNEL);
	if (!qp)
		return -ENOMEM;
	refcount_add(2, &cq->users);
	qp->send_cq = cq;
	qp->recv_cq = cq;
	INIT_WORK(&qp->connect_work, ibsoft_connect_work);
	ibsoft_qps[id] = qp;
	return 0;
}

static long ibsoft_destroy_qp(unsigned int id, unsigned long arg)
{
	struct ibsoft_qp *qp = ibsoft_qps[id];

	if (!qp)
		return -ENOENT;
	ibsoft_qps[id] = NULL;
	cancel_work(&qp->connect_work);
	ibsoft_put_cq(qp->send_cq);
	ibsoft_put_cq(qp->recv_cq);
	kfree(qp);
	return 0;
}

static long ibsoft_set_recv_cq(unsigned int id, unsigned long cq_id)
{
	struct ibsoft_cq *cq = ibsoft_cqs[cq_id % IBSOFT_OBJECTS];
	struct ibsoft_qp *qp = ibsoft_qps[id];

	if (!cq || !qp)
		return -ENOENT;
	if (cq != qp->recv_cq)
		refcount_inc(&cq->users);
	ibsoft_put_cq(qp->recv_cq);
	qp->recv_cq = cq;
	return 0;
}

static long ibsoft_post(unsigned int id, unsigned long request)
{
	struct ibsoft_qp *qp = ibsoft_qps[id];

	if (!qp)
		return -ENOENT;
	qp->requests[qp->send_cq->completions++ % ARRAY_SIZE(qp->requests)] = request;
	qp->recv_cq->completions++;
	return 0;
}

static long ibsoft_connect(unsigned int id, unsigned long arg)
{
	if (!ibsoft_qps[id])
		return -ENOENT;
	schedule_work(&ibsoft_qps[id]->connect_work);
	return 0;
}

static struct ibsoft_mr *ibsoft_new_mr(unsigned int id, u64 length)
{
	struct ibsoft_mr *mr = ibsoft_mrs[id] ? NULL : kmalloc(sizeof(*mr), GFP_KERNEL);

	if (mr) {
		mr->key = id << 8;
		mr->access = 0;
		mr->length = length;
		ibsoft_mrs[id] = mr;
	}
	return mr;
}

static long ibsoft_reg_mr(unsigned int id, unsigned long pages)
{
	struct ibsoft_umem *umem = kzalloc(sizeof(*umem), GFP_KERNEL);
	struct ibsoft_mr *mr = umem ? ibsoft_new_mr(id, pages << PAGE_SHIFT) : NULL;

	if (!mr) {
		kfree(umem);
		return -ENOMEM;
	}
	umem->pages = pages;
	ibsoft_pinned += pages;
	mr->umem = umem;
	return mr->key;
}

static long ibsoft_get_dma_mr(unsigned int id, unsigned long access)
{
	struct ibsoft_mr *mr = ibsoft_new_mr(id, U64_MAX);

	if (!mr)
		return -ENOMEM;
	mr->access = access;
	return mr->key;
}

static long ibsoft_dereg_mr(unsigned int id, unsigned long arg)
{
	struct ibsoft_mr *mr = ibsoft_mrs[id];

	if (!mr)
		return -ENOENT;
	ibsoft_mrs[id] = NULL;
	if (mr->umem) {
		ibsoft_pinned -= mr->umem->pages;
		kfree(mr->umem);
	}
	kfree(mr);
	return ibsoft_pinned;
}

/* The low byte of the argument is the object's number, and the rest is for the verb. */
static long ibsoft_ioctl(struct file *file, unsigned int number, unsigned long arg)
{
	static long (*const verbs[])(unsigned int, unsigned long) = {
		ibsoft_create_cq, ibsoft_destroy_cq, ibsoft_create_qp, ibsoft_destroy_qp,
		ibsoft_set_recv_cq, ibsoft_post, ibsoft_connect, ibsoft_reg_mr, ibsoft_get_dma_mr,
		ibsoft_dereg_mr,
	};

	number -= IBSOFT_CREATE_CQ;
	if (number >= ARRAY_SIZE(verbs))
		return -ENOTTY;
	guard(mutex)(&ibsoft_lock);
	return verbs[number](arg % IBSOFT_OBJECTS, arg >> 8);
}

/* Sends a management datagram. The last few are kept, to be sent again. */
static ssize_t ibsoft_write(struct file *file, const char __user *from, size_t size, loff_t *pos)
{
	void *message = memdup_user(from, min(size, PAGE_SIZE));
	unsigned int slot;

	if (IS_ERR(message))
		return PTR_ERR(message);
	guard(mutex)(&ibsoft_lock);
	slot = ibsoft_next_message++ % IBSOFT_MESSAGES;
	kfree(ibsoft_messages[slot]);
	ibsoft_messages[slot] = message;
	return size;
}

static const struct file_operations ibsoft_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = ibsoft_ioctl,
	.write = ibsoft_write,
};

static struct miscdevice ibsoft_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "ibsoft",
	.fops = &ibsoft_fops,
};
module_misc_device(ibsoft_device);

MODULE_DESCRIPTION("RDMA verbs in software");
MODULE_LICENSE("GPL");
