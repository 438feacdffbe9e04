// SPDX-License-Identifier: GPL-2.0
/* The client of a remote file protocol. An ioctl's value is FID << 8 | path or second FID. */
#include <linux/delay.h>
#include <linux/kref.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/xarray.h>

#define P9CHAN_FIRST_IOCTL	100
#define P9CHAN_RING		8
#define P9CHAN_DIR_CHUNK	160
#define P9CHAN_DIRTY		256
#define P9CHAN_IS_DIR		0x80

struct p9chan_ring {
	u32 head, tail;
	u8 types[P9CHAN_RING];
};

struct p9chan_node;

struct p9chan_node_ops {
	long (*size)(const struct p9chan_node *node);
};

struct p9chan_node {
	struct kref ref;
	u8 path;
	const struct p9chan_node_ops *ops;
	u64 length;
	char name[128];
};

struct p9chan_fid {
	struct p9chan_node *node;
	char *dir_chunk;
	u64 dir_offset;
};

struct p9chan_client {
	struct mutex lock;	/* guards the rest */
	struct p9chan_ring *ring;
	struct xarray fids;
	void *dirty[P9CHAN_DIRTY];
	unsigned int nr_dirty;
};

enum {
	P9CHAN_TSTAT = 24,
	P9CHAN_TREADDIR = 40,
	P9CHAN_TFSYNC = 50,
	P9CHAN_TWALK = 110,
	P9CHAN_TCLUNK = 120,
};

static struct p9chan_client p9chan_client = {
	.lock = __MUTEX_INITIALIZER(p9chan_client.lock),
	.fids = XARRAY_INIT(p9chan_client.fids, 0),
};

static int p9chan_rpc(struct p9chan_client *client, u8 type)
{
	if (!client->ring)
		return -ENOTCONN;
	client->ring->types[client->ring->head++ % P9CHAN_RING] = type;
	if (type == P9CHAN_TFSYNC)
		msleep(20);
	else
		udelay(8);
	client->ring->tail++;
	return 0;
}

static long p9chan_file_size(const struct p9chan_node *node)
{
	return node->length;
}

static long p9chan_dir_size(const struct p9chan_node *node)
{
	return round_up(node->length, 512);
}

static const struct p9chan_node_ops p9chan_file_ops = { .size = p9chan_file_size };
static const struct p9chan_node_ops p9chan_dir_ops = { .size = p9chan_dir_size };

static void p9chan_node_release(struct kref *ref)
{
	kfree(container_of(ref, struct p9chan_node, ref));
}

static struct p9chan_fid *p9chan_new_fid(struct p9chan_client *client, u8 number)
{
	struct p9chan_fid *fid = kzalloc(sizeof(*fid), GFP_KERNEL);

	if (fid && xa_insert(&client->fids, number, fid, GFP_KERNEL)) {
		kfree(fid);
		return NULL;
	}
	return fid;
}

static struct p9chan_node *p9chan_get_node(struct p9chan_client *client, u8 path)
{
	struct p9chan_node *node;
	struct p9chan_fid *fid;
	unsigned long number;

	xa_for_each(&client->fids, number, fid) {
		if (fid->node->path == path) {
			kref_get(&fid->node->ref);
			return fid->node;
		}
	}
	node = kzalloc(sizeof(*node), GFP_KERNEL);
	if (!node)
		return NULL;
	kref_init(&node->ref);
	node->path = path;
	node->ops = path & P9CHAN_IS_DIR ? &p9chan_dir_ops : &p9chan_file_ops;
	node->length = 100 * path;
	snprintf(node->name, sizeof(node->name), "node%u", path);
	return node;
}

static long p9chan_walk(struct p9chan_client *client, u8 number, u8 path)
{
	int err = p9chan_rpc(client, P9CHAN_TWALK);
	struct p9chan_node *node;
	struct p9chan_fid *fid;

	if (err)
		return err;
	node = p9chan_get_node(client, path);
	if (!node)
		return -ENOMEM;
	fid = p9chan_new_fid(client, number);
	if (!fid) {
		kref_put(&node->ref, p9chan_node_release);
		return -EEXIST;
	}
	fid->node = node;
	return 0;
}

static long p9chan_clone(struct p9chan_client *client, u8 number, u8 from)
{
	struct p9chan_fid *fid, *old = xa_load(&client->fids, from);
	int err = old ? p9chan_rpc(client, P9CHAN_TWALK) : -EBADF;

	if (err)
		return err;
	fid = p9chan_new_fid(client, number);
	if (!fid)
		return -EEXIST;
	fid->node = old->node;
	fid->dir_offset = old->dir_offset;
	return 0;
}

static long p9chan_clunk(struct p9chan_client *client, u8 number, u8 arg)
{
	struct p9chan_fid *fid = xa_erase(&client->fids, number);

	if (!fid)
		return -EBADF;
	kref_put(&fid->node->ref, p9chan_node_release);
	kfree(fid->dir_chunk);
	kfree(fid);
	return p9chan_rpc(client, P9CHAN_TCLUNK);
}

static long p9chan_stat(struct p9chan_client *client, u8 number, u8 arg)
{
	struct p9chan_fid *fid = xa_load(&client->fids, number);

	if (!fid)
		return -EBADF;
	return p9chan_rpc(client, P9CHAN_TSTAT) ?: fid->node->ops->size(fid->node);
}

static long p9chan_readdir(struct p9chan_client *client, u8 number, u8 arg)
{
	struct p9chan_fid *fid = xa_load(&client->fids, number);
	int err;

	if (!fid)
		return -EBADF;
	if (!fid->dir_chunk)
		fid->dir_chunk = kzalloc(P9CHAN_DIR_CHUNK, GFP_KERNEL);
	if (!fid->dir_chunk)
		return -ENOMEM;
	err = p9chan_rpc(client, P9CHAN_TREADDIR);
	if (!err && !(fid->node->path & P9CHAN_IS_DIR))
		err = -ENOTDIR;
	if (err) {
		kfree(fid->dir_chunk);
		return err;
	}
	return snprintf(fid->dir_chunk, P9CHAN_DIR_CHUNK, "%s/%llu", fid->node->name,
			fid->dir_offset++);
}

static long p9chan_fsync(struct p9chan_client *client, u8 number, u8 arg)
{
	int err = p9chan_rpc(client, P9CHAN_TFSYNC);

	while (!err && client->nr_dirty)
		kfree(client->dirty[--client->nr_dirty]);
	return err;
}

static long p9chan_connect(struct p9chan_client *client, u8 number, u8 arg)
{
	if (client->ring)
		return -EISCONN;
	client->ring = kzalloc(sizeof(*client->ring), GFP_KERNEL);
	return client->ring ? 0 : -ENOMEM;
}

static long (*const p9chan_ioctls[])(struct p9chan_client *, u8, u8) = {
	p9chan_connect, p9chan_walk, p9chan_clone, p9chan_clunk, p9chan_stat, p9chan_readdir,
	p9chan_fsync,
};

static long p9chan_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	cmd -= P9CHAN_FIRST_IOCTL;
	if (cmd >= ARRAY_SIZE(p9chan_ioctls))
		return -ENOTTY;
	guard(mutex)(&p9chan_client.lock);
	return p9chan_ioctls[cmd](&p9chan_client, arg >> 8, arg);
}

static ssize_t p9chan_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct p9chan_client *client = &p9chan_client;
	void *data;

	guard(mutex)(&client->lock);
	if (client->nr_dirty == P9CHAN_DIRTY)
		return -ENOSPC;
	data = memdup_user(buf, len);
	if (IS_ERR(data))
		return PTR_ERR(data);
	client->dirty[client->nr_dirty++] = data;
	return len;
}

static const struct file_operations p9chan_fops = {
	.owner = THIS_MODULE,
	.write = p9chan_write,
	.unlocked_ioctl = p9chan_ioctl,
};

static ssize_t p9chan_hangup_store(struct device *dev, struct device_attribute *attr,
				   const char *buf, size_t len)
{
	struct p9chan_ring *ring = p9chan_client.ring;

	p9chan_client.ring = NULL;
	kfree(ring);
	return len;
}

static struct device_attribute p9chan_hangup = __ATTR(hangup, 0200, NULL, p9chan_hangup_store);

static struct attribute *p9chan_attrs[] = { &p9chan_hangup.attr, NULL };
ATTRIBUTE_GROUPS(p9chan);

static struct miscdevice p9chan_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "p9chan",
	.fops = &p9chan_fops,
	.groups = p9chan_groups,
};
module_misc_device(p9chan_device);

MODULE_DESCRIPTION("The client of a remote file protocol");
MODULE_LICENSE("GPL");
