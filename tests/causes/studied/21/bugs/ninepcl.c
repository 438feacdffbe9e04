// SPDX-License-Identifier: GPL-2.0
/* The client side of a network file system. A write sends a name to be walked. */
#include <linux/crc32.h>
#include <linux/delay.h>
#include <linux/sizes.h>
#include <linux/vmalloc.h>
#include <linux/workqueue.h>
#include "ioctab.h"

#define NINEPCL_CHUNK	4096

enum {
	NINEPCL_CMD_VERSION = IOCTAB_FIRST,
	NINEPCL_CMD_READDIR,
	NINEPCL_CMD_OPEN,
	NINEPCL_CMD_CLONE,
	NINEPCL_CMD_CLUNK_ALL,
};

struct ninepcl_cache {
	unsigned int users;
};

struct ninepcl_fid {
	struct list_head node;
	u32 number, mode;
	u64 qid_path;
	u32 qid_version, iounit;
	struct ninepcl_cache *cache;
};

static DEFINE_MUTEX(ninepcl_lock);
static LIST_HEAD(ninepcl_fids);
static LIST_HEAD(ninepcl_clunked);
static struct ninepcl_cache ninepcl_cache;
static u8 *ninepcl_reply;
static size_t ninepcl_msize, ninepcl_offered;
static u32 ninepcl_next_fid, ninepcl_last_qid;

static void ninepcl_negotiate(struct work_struct *work)
{
	size_t msize = READ_ONCE(ninepcl_offered);
	u8 *reply = vzalloc(msize), *old = ninepcl_reply;

	if (!reply)
		return;
	ninepcl_reply = reply;
	ninepcl_msize = msize;
	vfree(old);
}

static DECLARE_DELAYED_WORK(ninepcl_version_work, ninepcl_negotiate);

static void ninepcl_clunk(struct work_struct *work)
{
	struct ninepcl_fid *fid, *next;

	guard(mutex)(&ninepcl_lock);
	list_for_each_entry_safe(fid, next, &ninepcl_clunked, node) {
		if (fid->cache)
			fid->cache->users--;
		list_del(&fid->node);
		kfree(fid);
	}
}

static DECLARE_WORK(ninepcl_clunk_work, ninepcl_clunk);

static int ninepcl_open_fid(u32 mode)
{
	struct ninepcl_fid *fid = kzalloc(sizeof(*fid), GFP_KERNEL);

	if (!fid)
		return -ENOMEM;
	fid->number = ninepcl_next_fid++;
	fid->mode = mode;
	fid->qid_path = ninepcl_last_qid;
	if (mode == O_RDONLY) {
		fid->cache = &ninepcl_cache;
		fid->cache->users++;
	}
	list_add(&fid->node, &ninepcl_fids);
	return 0;
}

static int ninepcl_clone_fid(void)
{
	struct ninepcl_fid *fid, *old;

	old = list_first_entry_or_null(&ninepcl_fids, struct ninepcl_fid, node);
	if (!old)
		return -EBADF;
	fid = kmalloc(sizeof(*fid), GFP_KERNEL);
	if (!fid)
		return -ENOMEM;
	fid->number = ninepcl_next_fid++;
	fid->mode = old->mode;
	fid->qid_path = old->qid_path;
	fid->qid_version = old->qid_version;
	fid->iounit = old->iounit;
	if (old->cache) {
		fid->cache = old->cache;
		fid->cache->users++;
	}
	list_add(&fid->node, &ninepcl_fids);
	return 0;
}

static int ninepcl_readdir(void)
{
	const u8 *reply = ninepcl_reply;
	size_t size = ninepcl_msize;
	u32 sum = 0;

	for (size_t at = 0; at + NINEPCL_CHUNK <= size; at += NINEPCL_CHUNK) {
		usleep_range(500, 600);
		sum = crc32_le(sum, reply + at, NINEPCL_CHUNK);
	}
	return sum & INT_MAX;
}

static long ninepcl_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	guard(mutex)(&ninepcl_lock);
	switch (cmd) {
	case NINEPCL_CMD_VERSION:
		WRITE_ONCE(ninepcl_offered, clamp(arg, NINEPCL_CHUNK, SZ_1M));
		schedule_delayed_work(&ninepcl_version_work, msecs_to_jiffies(12));
		return 0;
	case NINEPCL_CMD_READDIR:
		return ninepcl_readdir();
	case NINEPCL_CMD_OPEN:
		return ninepcl_open_fid(arg);
	case NINEPCL_CMD_CLONE:
		return ninepcl_clone_fid();
	case NINEPCL_CMD_CLUNK_ALL:
		list_splice_init(&ninepcl_fids, &ninepcl_clunked);
		schedule_work(&ninepcl_clunk_work);
		return 0;
	}
	return -ENOTTY;
}

static ssize_t ninepcl_walk(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	char *name;

	if (len > NAME_MAX)
		return -ENAMETOOLONG;
	name = memdup_user_nul(buf, len);
	if (IS_ERR(name))
		return PTR_ERR(name);
	scoped_guard(mutex, &ninepcl_lock)
		ninepcl_last_qid = crc32_le(ninepcl_last_qid, name, len);
	kfree(name);
	return len;
}

static const struct file_operations ninepcl_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = ninepcl_ioctl,
	.write = ninepcl_walk,
};

static struct miscdevice ninepcl_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "ninepcl",
	.fops = &ninepcl_fops,
};
module_misc_device(ninepcl_misc);

MODULE_DESCRIPTION("Network file system client");
MODULE_LICENSE("GPL");
