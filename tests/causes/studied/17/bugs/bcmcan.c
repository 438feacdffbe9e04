// SPDX-License-Identifier: GPL-2.0
/* A CAN broadcast manager: it sends frames in cycles, and reports those that change. */
#include <linux/hrtimer.h>
#include <linux/rculist.h>
#include "frontend.h"

#define BCMCAN_MTU		16
#define BCMCAN_FD_MTU		72
#define BCMCAN_MAX_FRAMES	32

#define BCMCAN_EXTENDED		BIT(0)
#define BCMCAN_FD		BIT(1)
#define BCMCAN_CYCLIC		BIT(2)
#define BCMCAN_WANT_ECHO	BIT(3)

struct bcmcan_sock {
	struct mutex lock;	/* guards the lists */
	struct list_head rx_ops, tx_ops, backlog;
	unsigned long changes, lost_echoes;
};

struct bcmcan_op {
	struct list_head list;
	u32 can_id, flags, nframes, current_frame;
	u8 *frames;
	struct bcmcan_sock *sock;
	struct hrtimer timer, echo_timer;
	struct rcu_head rcu;
};

struct bcmcan_receiver {
	struct hlist_node node;
	u32 can_id;
	void (*func)(const u8 *payload, void *data);
	void *data;
	struct rcu_head rcu;
};

struct bcmcan_block {
	struct list_head list;
	size_t len;
	u8 data[];
};

static HLIST_HEAD(bcmcan_standard);
static HLIST_HEAD(bcmcan_extended);
static DEFINE_SPINLOCK(bcmcan_receivers_lock);

static struct hlist_head *bcmcan_receivers(u32 flags)
{
	return flags & BCMCAN_EXTENDED ? &bcmcan_extended : &bcmcan_standard;
}

static size_t bcmcan_frame_size(u32 flags)
{
	return flags & BCMCAN_FD ? BCMCAN_FD_MTU : BCMCAN_MTU;
}

static int bcmcan_rx_register(u32 can_id, u32 flags, void (*func)(const u8 *, void *), void *data)
{
	struct bcmcan_receiver *rcv = kzalloc(sizeof(*rcv), GFP_KERNEL);

	if (!rcv)
		return -ENOMEM;
	rcv->can_id = can_id;
	rcv->func = func;
	rcv->data = data;
	spin_lock_bh(&bcmcan_receivers_lock);
	hlist_add_head_rcu(&rcv->node, bcmcan_receivers(flags));
	spin_unlock_bh(&bcmcan_receivers_lock);
	return 0;
}

static void bcmcan_rx_unregister(struct hlist_head *head, void *data)
{
	struct bcmcan_receiver *rcv;

	spin_lock_bh(&bcmcan_receivers_lock);
	hlist_for_each_entry(rcv, head, node) {
		if (rcv->data == data) {
			hlist_del_rcu(&rcv->node);
			kfree_rcu(rcv, rcu);
			break;
		}
	}
	spin_unlock_bh(&bcmcan_receivers_lock);
}

static void bcmcan_deliver(u32 can_id, u32 flags, const u8 *payload)
{
	struct bcmcan_receiver *rcv;

	rcu_read_lock();
	hlist_for_each_entry_rcu(rcv, bcmcan_receivers(flags), node) {
		if (rcv->can_id == can_id)
			rcv->func(payload, rcv->data);
	}
	rcu_read_unlock();
}

static void bcmcan_rx_handler(const u8 *payload, void *data)
{
	struct bcmcan_op *op = data;

	if (memcmp(op->frames, payload, BCMCAN_MTU)) {
		memcpy(op->frames, payload, BCMCAN_MTU);
		op->sock->changes++;
	}
}

static enum hrtimer_restart bcmcan_tx_timeout(struct hrtimer *timer)
{
	struct bcmcan_op *op = container_of(timer, struct bcmcan_op, timer);

	bcmcan_deliver(op->can_id, op->flags,
		       op->frames + op->current_frame * bcmcan_frame_size(op->flags));
	if (++op->current_frame >= op->nframes)
		op->current_frame = 0;
	hrtimer_forward_now(timer, ms_to_ktime(5));
	return HRTIMER_RESTART;
}

static enum hrtimer_restart bcmcan_echo_timeout(struct hrtimer *timer)
{
	struct bcmcan_op *op = container_of(timer, struct bcmcan_op, echo_timer);

	op->sock->lost_echoes++;
	return HRTIMER_NORESTART;
}

static struct bcmcan_op *bcmcan_find_op(struct list_head *ops, u32 can_id)
{
	struct bcmcan_op *op;

	list_for_each_entry(op, ops, list) {
		if (op->can_id == can_id)
			return op;
	}
	return NULL;
}

static struct bcmcan_op *bcmcan_alloc_op(struct bcmcan_sock *sock, u32 can_id, u32 nframes,
					 u32 flags)
{
	struct bcmcan_op *op = kzalloc(sizeof(*op), GFP_KERNEL);

	if (!op)
		return NULL;
	op->frames = kcalloc(nframes, bcmcan_frame_size(flags), GFP_KERNEL);
	if (!op->frames) {
		kfree(op);
		return NULL;
	}
	op->sock = sock;
	op->can_id = can_id;
	op->nframes = nframes;
	op->flags = flags;
	hrtimer_init(&op->timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_SOFT);
	op->timer.function = bcmcan_tx_timeout;
	hrtimer_init(&op->echo_timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_SOFT);
	op->echo_timer.function = bcmcan_echo_timeout;
	return op;
}

static int bcmcan_tx_setup(struct bcmcan_sock *sock, u32 can_id, u32 nframes, u32 flags)
{
	struct bcmcan_op *op = bcmcan_find_op(&sock->tx_ops, can_id);
	size_t size = bcmcan_frame_size(flags);

	if (!nframes || nframes > BCMCAN_MAX_FRAMES)
		return -EINVAL;
	if (!op) {
		op = bcmcan_alloc_op(sock, can_id, nframes, flags);
		if (!op)
			return -ENOMEM;
		list_add_tail(&op->list, &sock->tx_ops);
	} else if (nframes > op->nframes) {
		return -E2BIG;
	}
	hrtimer_cancel(&op->timer);
	op->flags = flags;
	op->nframes = nframes;
	op->current_frame = 0;
	for (u32 i = 0; i < nframes; i++)
		memset(op->frames + i * size, 0xa0 + i, size);
	if (flags & BCMCAN_CYCLIC)
		hrtimer_start(&op->timer, ms_to_ktime(5), HRTIMER_MODE_REL_SOFT);
	if (flags & BCMCAN_WANT_ECHO)
		hrtimer_start(&op->echo_timer, ms_to_ktime(90), HRTIMER_MODE_REL_SOFT);
	return 0;
}

static void bcmcan_free_op_rcu(struct rcu_head *rcu)
{
	struct bcmcan_op *op = container_of(rcu, struct bcmcan_op, rcu);

	kfree(op->frames);
	kfree(op);
}

static int bcmcan_tx_delete(struct bcmcan_sock *sock, u32 can_id, u32 value, u32 flags)
{
	struct bcmcan_op *op = bcmcan_find_op(&sock->tx_ops, can_id);

	if (!op)
		return -ENOENT;
	list_del(&op->list);
	hrtimer_cancel(&op->timer);
	call_rcu(&op->rcu, bcmcan_free_op_rcu);
	return 0;
}

static int bcmcan_rx_setup(struct bcmcan_sock *sock, u32 can_id, u32 value, u32 flags)
{
	struct bcmcan_op *op;
	int err;

	if (bcmcan_find_op(&sock->rx_ops, can_id))
		return -EEXIST;
	op = bcmcan_alloc_op(sock, can_id, 1, flags);
	if (!op)
		return -ENOMEM;
	err = bcmcan_rx_register(can_id, flags, bcmcan_rx_handler, op);
	if (err) {
		kfree(op->frames);
		kfree(op);
		return err;
	}
	list_add_tail(&op->list, &sock->rx_ops);
	return 0;
}

static int bcmcan_rx_delete(struct bcmcan_sock *sock, u32 can_id, u32 value, u32 flags)
{
	struct bcmcan_op *op = bcmcan_find_op(&sock->rx_ops, can_id);

	if (!op)
		return -ENOENT;
	bcmcan_rx_unregister(bcmcan_receivers(flags), op);
	list_del(&op->list);
	synchronize_rcu();
	kfree(op->frames);
	kfree(op);
	return 0;
}

static int bcmcan_tx_send(struct bcmcan_sock *sock, u32 can_id, u32 value, u32 flags)
{
	struct bcmcan_op *op = bcmcan_find_op(&sock->tx_ops, can_id);
	u8 payload[BCMCAN_MTU];

	memset(payload, value, sizeof(payload));
	local_bh_disable();
	bcmcan_deliver(can_id, flags, payload);
	local_bh_enable();
	if (op)
		hrtimer_cancel(&op->echo_timer);
	return 0;
}

static int (*const bcmcan_opcodes[])(struct bcmcan_sock *, u32, u32, u32) = {
	bcmcan_tx_setup, bcmcan_tx_delete, bcmcan_rx_setup, bcmcan_rx_delete, bcmcan_tx_send,
};

static long bcmcan_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct bcmcan_sock *sock = file->private_data;
	int err;

	cmd -= FIRST_IOCTL;
	if (cmd >= ARRAY_SIZE(bcmcan_opcodes))
		return -ENOTTY;
	mutex_lock(&sock->lock);
	err = bcmcan_opcodes[cmd](sock, ARG_ID(arg), ARG_VALUE(arg), ARG_FLAGS(arg));
	mutex_unlock(&sock->lock);
	return err;
}

/* Raw frames wait in the backlog until the bus is free. */
static ssize_t bcmcan_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct bcmcan_sock *sock = file->private_data;
	struct bcmcan_block *block;

	if (len > BCMCAN_MAX_FRAMES * BCMCAN_MTU)
		return -EMSGSIZE;
	block = kmalloc(struct_size(block, data, len), GFP_KERNEL);
	if (!block)
		return -ENOMEM;
	if (copy_from_user(block->data, buf, len)) {
		kfree(block);
		return -EFAULT;
	}
	block->len = len;
	mutex_lock(&sock->lock);
	list_add_tail(&block->list, &sock->backlog);
	mutex_unlock(&sock->lock);
	return len;
}

static int bcmcan_open(struct inode *inode, struct file *file)
{
	struct bcmcan_sock *sock = kzalloc(sizeof(*sock), GFP_KERNEL);

	if (!sock)
		return -ENOMEM;
	mutex_init(&sock->lock);
	INIT_LIST_HEAD(&sock->rx_ops);
	INIT_LIST_HEAD(&sock->tx_ops);
	INIT_LIST_HEAD(&sock->backlog);
	file->private_data = sock;
	return 0;
}

static int bcmcan_release(struct inode *inode, struct file *file)
{
	struct bcmcan_sock *sock = file->private_data;
	struct bcmcan_block *block, *next_block;
	struct bcmcan_op *op, *next;

	list_for_each_entry_safe(op, next, &sock->tx_ops, list) {
		hrtimer_cancel(&op->echo_timer);
		bcmcan_tx_delete(sock, op->can_id, 0, op->flags);
	}
	list_for_each_entry_safe(op, next, &sock->rx_ops, list)
		bcmcan_rx_delete(sock, op->can_id, 0, op->flags);
	list_for_each_entry_safe(block, next_block, &sock->backlog, list)
		kfree(block);
	kfree(sock);
	return 0;
}

static const struct file_operations bcmcan_fops = {
	.owner = THIS_MODULE,
	.open = bcmcan_open,
	.release = bcmcan_release,
	.write = bcmcan_write,
	.unlocked_ioctl = bcmcan_ioctl,
};

static struct miscdevice bcmcan_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "bcmcan",
	.fops = &bcmcan_fops,
};
module_misc_device(bcmcan_misc);

MODULE_DESCRIPTION("CAN broadcast manager");
MODULE_LICENSE("GPL");
