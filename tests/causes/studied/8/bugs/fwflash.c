// SPDX-License-Identifier: GPL-2.0
/* Collects a firmware image in chunks. A thread erases and programs the flash. */
#include <linux/crc32.h>
#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#define FWFLASH_MANIFEST	1000
#define FWFLASH_MAX_CHUNK	2048
#define FWFLASH_TIMEOUT		msecs_to_jiffies(40)
#define FWFLASH_MS_PER_SECTOR	2

enum { FWFLASH_SET_MANIFEST = 100, FWFLASH_SET_DIGEST, FWFLASH_ERASE, FWFLASH_RESET, FWFLASH_SIZE };

struct fwflash_partition {
	const char *name;
	unsigned int sectors, erase_count;
};

struct fwflash_request {
	struct list_head node;
	struct fwflash_partition *partition;
	struct completion done;
	int status;
	u8 response[96];
};

struct fwflash_digest {
	u32 (*update)(u32 state, const u8 *data, size_t len);
	u32 state;
};

struct fwflash_chunk {
	struct list_head node;
	size_t len;
	u8 data[];
};

static struct fwflash {
	struct mutex lock;	/* guards the manifest, the digest and the chunks */
	char *manifest;
	struct fwflash_digest *digest;
	struct list_head chunks;
	spinlock_t queue_lock;	/* guards the queue */
	struct list_head queue;
	wait_queue_head_t wait;
} fwflash;

static struct fwflash_partition fwflash_partitions[] = {
	{ "config", 1 }, { "boot", 4 }, { "main", 48 },
};

static u32 fwflash_crc(u32 state, const u8 *data, size_t len)
{
	return crc32_le(state, data, len);
}

static u32 fwflash_sum(u32 state, const u8 *data, size_t len)
{
	while (len--)
		state += *data++;
	return state;
}

static struct fwflash_digest *fwflash_alloc_digest(unsigned long kind)
{
	struct fwflash_digest *digest;

	if (kind > 1)
		return ERR_PTR(-ENOENT);
	digest = kzalloc(sizeof(*digest), GFP_KERNEL);
	if (!digest)
		return ERR_PTR(-ENOMEM);
	digest->update = kind ? fwflash_crc : fwflash_sum;
	return digest;
}

static int fwflash_thread(void *unused)
{
	struct fwflash_request *request;

	while (!kthread_should_stop()) {
		wait_event_interruptible(fwflash.wait, !list_empty(&fwflash.queue));
		spin_lock(&fwflash.queue_lock);
		request = list_first_entry_or_null(&fwflash.queue, struct fwflash_request, node);
		if (request)
			list_del_init(&request->node);
		spin_unlock(&fwflash.queue_lock);
		if (!request)
			continue;

		msleep(request->partition->sectors * FWFLASH_MS_PER_SECTOR);
		request->partition->erase_count++;
		request->status = 0;
		complete(&request->done);
	}
	return 0;
}

static long fwflash_erase(unsigned long index)
{
	struct fwflash_request *request;
	int status;

	if (index >= ARRAY_SIZE(fwflash_partitions))
		return -EINVAL;
	request = kzalloc(sizeof(*request), GFP_KERNEL);
	if (!request)
		return -ENOMEM;
	request->partition = &fwflash_partitions[index];
	request->status = -ETIMEDOUT;
	init_completion(&request->done);
	scoped_guard(spinlock, &fwflash.queue_lock)
		list_add_tail(&request->node, &fwflash.queue);
	wake_up(&fwflash.wait);

	if (!wait_for_completion_timeout(&request->done, FWFLASH_TIMEOUT)) {
		guard(spinlock)(&fwflash.queue_lock);
		list_del_init(&request->node);
	}
	status = request->status;
	kfree(request);
	return status;
}

static long fwflash_set_manifest(unsigned long arg)
{
	char *manifest = kzalloc(FWFLASH_MANIFEST, GFP_KERNEL);

	if (!manifest)
		return -ENOMEM;
	guard(mutex)(&fwflash.lock);
	kfree(fwflash.manifest);
	if (strncpy_from_user(manifest, (const char __user *)arg, FWFLASH_MANIFEST - 1) < 0 ||
	    !str_has_prefix(manifest, "version:")) {
		kfree(manifest);
		return -EINVAL;
	}
	fwflash.manifest = manifest;
	return 0;
}

static long fwflash_set_digest(unsigned long kind)
{
	guard(mutex)(&fwflash.lock);
	kfree(fwflash.digest);
	fwflash.digest = fwflash_alloc_digest(kind);
	return PTR_ERR_OR_ZERO(fwflash.digest);
}

static long fwflash_reset(unsigned long unused)
{
	struct fwflash_chunk *chunk, *next;

	guard(mutex)(&fwflash.lock);
	list_for_each_entry_safe(chunk, next, &fwflash.chunks, node) {
		list_del(&chunk->node);
		kfree(chunk);
	}
	kfree(fwflash.manifest);
	fwflash.manifest = NULL;
	return 0;
}

static long fwflash_image_size(unsigned long unused)
{
	struct fwflash_chunk *chunk;
	long size = 0;

	guard(mutex)(&fwflash.lock);
	list_for_each_entry(chunk, &fwflash.chunks, node)
		size += chunk->len;
	return size;
}

static long (*const fwflash_ioctls[])(unsigned long) = {
	fwflash_set_manifest, fwflash_set_digest, fwflash_erase, fwflash_reset, fwflash_image_size,
};

static long fwflash_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	if (cmd < FWFLASH_SET_MANIFEST || cmd > FWFLASH_SIZE)
		return -ENOTTY;
	return fwflash_ioctls[cmd - FWFLASH_SET_MANIFEST](arg);
}

static ssize_t fwflash_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct fwflash_digest *digest;
	struct fwflash_chunk *chunk;

	if (len > FWFLASH_MAX_CHUNK)
		return -EFBIG;
	chunk = kmalloc(struct_size(chunk, data, len), GFP_KERNEL);
	if (!chunk)
		return -ENOMEM;
	chunk->len = len;
	if (copy_from_user(chunk->data, buf, len)) {
		kfree(chunk);
		return -EFAULT;
	}
	guard(mutex)(&fwflash.lock);
	digest = fwflash.digest;
	if (digest)
		digest->state = digest->update(digest->state, chunk->data, len);
	list_add_tail(&chunk->node, &fwflash.chunks);
	return len;
}

static const struct file_operations fwflash_fops = {
	.owner = THIS_MODULE,
	.write = fwflash_write,
	.unlocked_ioctl = fwflash_ioctl,
};

static struct miscdevice fwflash_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "fwflash",
	.fops = &fwflash_fops,
};

static int __init fwflash_init(void)
{
	struct task_struct *thread;
	int err;

	mutex_init(&fwflash.lock);
	spin_lock_init(&fwflash.queue_lock);
	INIT_LIST_HEAD(&fwflash.chunks);
	INIT_LIST_HEAD(&fwflash.queue);
	init_waitqueue_head(&fwflash.wait);
	err = misc_register(&fwflash_misc);
	if (err)
		return err;
	thread = kthread_run(fwflash_thread, NULL, "fwflash");
	if (IS_ERR(thread))
		misc_deregister(&fwflash_misc);
	return PTR_ERR_OR_ZERO(thread);
}
module_init(fwflash_init);

MODULE_DESCRIPTION("Firmware update for a serial flash");
MODULE_LICENSE("GPL");
