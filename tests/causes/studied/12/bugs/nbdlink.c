// SPDX-License-Identifier: GPL-2.0
/* The client of a remote disk, with a simulated server. */
#include <linux/completion.h>
#include <linux/delay.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#define NBDLINK_IOCTL_BASE	100
#define NBDLINK_TAGS		16
#define NBDLINK_WINDOW		8
#define NBDLINK_TIMEOUT_MS	20

struct nbdlink_conn {
	unsigned int port, in_window;
	u64 sent;
};

struct nbdlink_req {
	void (*end_io)(struct nbdlink_req *req);
	struct completion *done;
	int status;
};

struct nbdlink_dev {
	struct mutex config_lock;	/* guards the geometry and the setting up */
	struct mutex tx_lock;		/* held while sending */
	struct nbdlink_conn *conn;
	unsigned int block_size, latency_ms;
	u64 blocks;
	spinlock_t tags_lock;		/* guards the requests in flight */
	struct nbdlink_req *inflight[NBDLINK_TAGS];
	struct delayed_work recv_work;
};

static struct nbdlink_dev *nbdlink_disk;

static void nbdlink_recv_work(struct work_struct *work)
{
	struct nbdlink_dev *nbd = container_of(work, struct nbdlink_dev, recv_work.work);
	int tag;

	guard(spinlock)(&nbd->tags_lock);
	for (tag = 0; tag < NBDLINK_TAGS; tag++) {
		struct nbdlink_req *req = nbd->inflight[tag];

		if (!req)
			continue;
		nbd->inflight[tag] = NULL;
		req->status = 0;
		req->end_io(req);
	}
}

static int nbdlink_get_tag(struct nbdlink_dev *nbd, struct nbdlink_req *req)
{
	int tag;

	guard(spinlock)(&nbd->tags_lock);
	for (tag = 0; tag < NBDLINK_TAGS; tag++) {
		if (!nbd->inflight[tag]) {
			nbd->inflight[tag] = req;
			return tag;
		}
	}
	return -EBUSY;
}

static int nbdlink_send(struct nbdlink_dev *nbd, struct nbdlink_req *req, unsigned int blocks)
{
	int tag;

	guard(mutex)(&nbd->tx_lock);
	if (!nbd->conn)
		return -ENOTCONN;
	while (blocks--) {
		if (nbd->conn->in_window == NBDLINK_WINDOW) {
			usleep_range(2000, 2500);
			nbd->conn->in_window = 0;
		}
		nbd->conn->in_window++;
		nbd->conn->sent += nbd->block_size;
	}
	tag = nbdlink_get_tag(nbd, req);
	if (tag < 0)
		return tag;
	schedule_delayed_work(&nbd->recv_work, msecs_to_jiffies(nbd->latency_ms));
	return 0;
}

static void nbdlink_end_write(struct nbdlink_req *req)
{
	kfree(req);
}

static long nbdlink_submit(struct nbdlink_dev *nbd, unsigned long blocks)
{
	struct nbdlink_req *req = kzalloc(sizeof(*req), GFP_KERNEL);
	int err;

	if (!req)
		return -ENOMEM;
	req->end_io = nbdlink_end_write;
	err = nbdlink_send(nbd, req, min(blocks, 1024));
	if (err)
		kfree(req);
	return err;
}

static void nbdlink_end_sync(struct nbdlink_req *req)
{
	complete(req->done);
}

static long nbdlink_flush(struct nbdlink_dev *nbd, unsigned long unused)
{
	DECLARE_COMPLETION_ONSTACK(done);
	struct nbdlink_req req = { .end_io = nbdlink_end_sync, .done = &done };
	int err = nbdlink_send(nbd, &req, 0);

	if (err)
		return err;
	if (!wait_for_completion_timeout(&done, msecs_to_jiffies(NBDLINK_TIMEOUT_MS)))
		return -ETIMEDOUT;
	return req.status;
}

static long nbdlink_connect(struct nbdlink_dev *nbd, unsigned long port)
{
	struct nbdlink_conn *conn;

	guard(mutex)(&nbd->config_lock);
	if (nbd->conn)
		return -EISCONN;
	conn = kzalloc(sizeof(*conn), GFP_KERNEL);
	if (!conn)
		return -ENOMEM;
	conn->port = port;
	guard(mutex)(&nbd->tx_lock);
	nbd->conn = conn;
	return 0;
}

static long nbdlink_disconnect(struct nbdlink_dev *nbd, unsigned long unused)
{
	guard(mutex)(&nbd->config_lock);
	guard(mutex)(&nbd->tx_lock);
	flush_delayed_work(&nbd->recv_work);
	kfree(nbd->conn);
	nbd->conn = NULL;
	return 0;
}

static long nbdlink_clear_sock(struct nbdlink_dev *nbd, unsigned long unused)
{
	guard(mutex)(&nbd->config_lock);
	kfree(nbd->conn);
	nbd->conn = NULL;
	nbd->blocks = 0;
	return 0;
}

static long nbdlink_set_block_size(struct nbdlink_dev *nbd, unsigned long size)
{
	u64 bytes;

	if (size < 512 || size > PAGE_SIZE || !is_power_of_2(size))
		return -EINVAL;
	mutex_lock(&nbd->config_lock);
	bytes = nbd->blocks * nbd->block_size;
	if (!IS_ALIGNED(bytes, size))
		return -EINVAL;
	nbd->block_size = size;
	nbd->blocks = bytes >> ilog2(size);
	mutex_unlock(&nbd->config_lock);
	return 0;
}

static long nbdlink_set_blocks(struct nbdlink_dev *nbd, unsigned long blocks)
{
	mutex_lock(&nbd->config_lock);
	nbd->blocks = blocks;
	mutex_unlock(&nbd->config_lock);
	return 0;
}

static long nbdlink_set_latency(struct nbdlink_dev *nbd, unsigned long ms)
{
	guard(mutex)(&nbd->tx_lock);
	nbd->latency_ms = min(ms, 1000);
	return 0;
}

static long (*const nbdlink_ioctls[])(struct nbdlink_dev *, unsigned long) = {
	nbdlink_connect, nbdlink_disconnect, nbdlink_clear_sock, nbdlink_set_block_size,
	nbdlink_set_blocks, nbdlink_set_latency, nbdlink_submit, nbdlink_flush,
};

static long nbdlink_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	unsigned int nr = cmd - NBDLINK_IOCTL_BASE;

	if (nr >= ARRAY_SIZE(nbdlink_ioctls))
		return -ENOTTY;
	return nbdlink_ioctls[nr](nbdlink_disk, arg);
}

static const struct file_operations nbdlink_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = nbdlink_ioctl,
};

static struct miscdevice nbdlink_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "nbdlink",
	.fops = &nbdlink_fops,
};

static int __init nbdlink_init(void)
{
	int err;

	nbdlink_disk = kzalloc(sizeof(*nbdlink_disk), GFP_KERNEL);
	if (!nbdlink_disk)
		return -ENOMEM;
	mutex_init(&nbdlink_disk->config_lock);
	mutex_init(&nbdlink_disk->tx_lock);
	spin_lock_init(&nbdlink_disk->tags_lock);
	INIT_DELAYED_WORK(&nbdlink_disk->recv_work, nbdlink_recv_work);
	nbdlink_disk->block_size = 512;
	err = misc_register(&nbdlink_misc);
	if (err)
		kfree(nbdlink_disk);
	return err;
}
module_init(nbdlink_init);

MODULE_DESCRIPTION("The client of a remote disk, with a simulated server");
MODULE_LICENSE("GPL");
