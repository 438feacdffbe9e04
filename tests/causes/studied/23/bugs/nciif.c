// SPDX-License-Identifier: GPL-2.0
/* An NFC controller with logical connections. */
#include <linux/workqueue.h>
#include "ioctab.h"

#define NCIIF_MAX_TARGETS	4
#define NCIIF_MAX_PAYLOAD	96

struct nciif_conn {
	struct list_head list;
	void (*deliver)(struct nciif_conn *conn, const u8 *data, size_t len);
	u8 id, credits, rx_len;
	u8 rx[NCIIF_MAX_PAYLOAD];
};

struct nciif_frame {
	struct list_head list;
	size_t len;
	u8 data[NCIIF_MAX_PAYLOAD];
};

struct nciif_target {
	u32 protocols, index;
	u64 uid;
};

static struct nciif_dev {
	struct mutex lock;	/* Guards the fields below. */
	unsigned int nr_targets;
	struct nciif_target targets[NCIIF_MAX_TARGETS];
	struct list_head conns, tx_queue;
	struct nciif_conn *rf_conn;
	struct work_struct rsp_work;
	u8 closing;
	bool standby;
} nciif;

static void nciif_store_rx(struct nciif_conn *conn, const u8 *data, size_t len)
{
	memcpy(conn->rx, data, len);
	conn->rx_len = len;
	conn->credits++;
}

static struct nciif_conn *nciif_find_conn(u8 id)
{
	struct nciif_conn *conn;

	list_for_each_entry(conn, &nciif.conns, list) {
		if (conn->id == id)
			return conn;
	}
	return NULL;
}

static long nciif_conn_create(unsigned long id)
{
	struct nciif_conn *conn;

	guard(mutex)(&nciif.lock);
	if (nciif_find_conn(id))
		return -EEXIST;
	conn = kzalloc(sizeof(*conn), GFP_KERNEL);
	if (!conn)
		return -ENOMEM;
	conn->id = id;
	conn->deliver = nciif_store_rx;
	list_add_tail(&conn->list, &nciif.conns);
	if (!id)
		nciif.rf_conn = conn;
	return 0;
}

static void nciif_rsp_work(struct work_struct *work)
{
	struct nciif_conn *conn;

	guard(mutex)(&nciif.lock);
	conn = nciif_find_conn(nciif.closing);
	if (conn) {
		list_del(&conn->list);
		kfree(conn);
	}
}

static long nciif_conn_close(unsigned long id)
{
	nciif.closing = id;
	schedule_work(&nciif.rsp_work);
	flush_work(&nciif.rsp_work);
	return 0;
}

static long nciif_discover_ntf(unsigned long uid)
{
	struct nciif_target *target;

	guard(mutex)(&nciif.lock);
	for (int i = 0; i < nciif.nr_targets; i++) {
		if (nciif.targets[i].uid == uid)
			return i;
	}
	if (nciif.nr_targets > NCIIF_MAX_TARGETS)
		return -ENOSPC;
	target = &nciif.targets[nciif.nr_targets];
	target->protocols = BIT(uid & 7);
	target->index = nciif.nr_targets++;
	target->uid = uid;
	return target->index;
}

static long nciif_set_standby(unsigned long on)
{
	guard(mutex)(&nciif.lock);
	nciif.standby = on;
	return 0;
}

static long nciif_exchange(unsigned long arg)
{
	struct nciif_frame *frame, *next;

	guard(mutex)(&nciif.lock);
	if (!nciif.rf_conn)
		return -ENOTCONN;
	list_for_each_entry_safe(frame, next, &nciif.tx_queue, list) {
		nciif.rf_conn->deliver(nciif.rf_conn, frame->data, frame->len);
		list_del(&frame->list);
		kfree(frame);
	}
	return 0;
}

/* The transport's entry point, which secure element drivers also call. */
int nciif_send_frame(struct nciif_frame *frame);

int nciif_send_frame(struct nciif_frame *frame)
{
	guard(mutex)(&nciif.lock);
	if (nciif.standby) {
		pr_debug("nciif: no answer to a frame of %zu bytes\n", frame->len);
		kfree(frame);
		return -EREMOTEIO;
	}
	list_add_tail(&frame->list, &nciif.tx_queue);
	return 0;
}
EXPORT_SYMBOL_GPL(nciif_send_frame);

static ssize_t nciif_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct nciif_frame *frame;
	int err;

	if (len > NCIIF_MAX_PAYLOAD)
		return -EMSGSIZE;
	frame = kzalloc(sizeof(*frame), GFP_KERNEL);
	if (!frame)
		return -ENOMEM;
	frame->len = len;
	err = copy_from_user(frame->data, buf, len) ? -EFAULT : nciif_send_frame(frame);
	if (err) {
		kfree(frame);
		return err;
	}
	return len;
}

static const ioctab_fn nciif_ioctls[] = {
	nciif_conn_create, nciif_conn_close, nciif_discover_ntf, nciif_set_standby, nciif_exchange,
};

IOCTAB_DEVICE(nciif, .write = nciif_write);

static int __init nciif_init(void)
{
	mutex_init(&nciif.lock);
	INIT_LIST_HEAD(&nciif.conns);
	INIT_LIST_HEAD(&nciif.tx_queue);
	INIT_WORK(&nciif.rsp_work, nciif_rsp_work);
	return misc_register(&nciif_misc);
}
module_init(nciif_init);

MODULE_DESCRIPTION("An NFC controller with logical connections");
MODULE_LICENSE("GPL");
