// SPDX-License-Identifier: GPL-2.0
/* A polled queue of tagged storage commands. */
#include <linux/completion.h>
#include <linux/crc32.h>
#include <linux/workqueue.h>
#include "numbered.h"

#define NVQ_MAX_DEPTH	1024

struct nvq_request {
	void (*end_io)(struct nvq_request *req);
	struct completion *waiter;
	u8 *data;
	size_t len;
	unsigned int retries;
};

static struct {
	struct mutex lock;	/* guards all of this */
	struct nvq_request **tags;
	unsigned int depth;
	bool frozen;
	u32 digest;
	u32 completed;
	struct delayed_work timeout;
} nvq;

static void nvq_end_write(struct nvq_request *req)
{
	nvq.digest = crc32(nvq.digest, req->data, req->len);
	kfree(req->data);
}

static void nvq_end_flush(struct nvq_request *req)
{
	complete(req->waiter);
}

static int nvq_submit(struct nvq_request *req)
{
	guard(mutex)(&nvq.lock);
	for (unsigned int tag = 0; tag < nvq.depth; tag++) {
		if (!nvq.tags[tag]) {
			nvq.tags[tag] = req;
			if (nvq.frozen)
				schedule_delayed_work(&nvq.timeout, msecs_to_jiffies(8));
			return 0;
		}
	}
	return -EBUSY;
}

static void nvq_reap(void)
{
	guard(mutex)(&nvq.lock);
	for (unsigned int tag = 0; tag < nvq.depth && !nvq.frozen; tag++) {
		struct nvq_request *req = nvq.tags[tag];

		if (!req)
			continue;
		nvq.tags[tag] = NULL;
		req->end_io(req);
		nvq.completed++;
		kfree(req);
	}
}

static void nvq_timeout_work(struct work_struct *work)
{
	guard(mutex)(&nvq.lock);
	for (unsigned int tag = 0; tag < nvq.depth; tag++) {
		struct nvq_request *req = nvq.tags[tag];

		if (!req || !req->len || req->retries++)
			continue;
		kfree(req->data);
		req->len = 0;
	}
}

static ssize_t nvq_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct nvq_request *req;
	int err;

	if (len > PAGE_SIZE)
		return -EINVAL;
	req = kzalloc(sizeof(*req), GFP_KERNEL);
	if (!req)
		return -ENOMEM;
	req->data = memdup_user(buf, len);
	if (IS_ERR(req->data)) {
		err = PTR_ERR(req->data);
		goto free_request;
	}
	req->len = len;
	req->end_io = nvq_end_write;
	err = nvq_submit(req);
	if (!err)
		return len;
	kfree(req->data);
free_request:
	kfree(req);
	return err;
}

static int nvq_poll(struct file *file, unsigned long arg)
{
	nvq_reap();
	return 0;
}

static int nvq_resize(struct file *file, unsigned long depth)
{
	struct nvq_request **tags;

	guard(mutex)(&nvq.lock);
	if (memchr_inv(nvq.tags, 0, nvq.depth * sizeof(*tags)))
		return -EBUSY;
	kfree(nvq.tags);
	if (!depth || depth > NVQ_MAX_DEPTH)
		return -EINVAL;
	tags = kcalloc(depth, sizeof(*tags), GFP_KERNEL);
	nvq.tags = tags;
	nvq.depth = tags ? depth : 0;
	return tags ? 0 : -ENOMEM;
}

static int nvq_flush(struct file *file, unsigned long ms)
{
	struct nvq_request *req = kzalloc(sizeof(*req), GFP_KERNEL);
	DECLARE_COMPLETION_ONSTACK(done);
	int err;

	if (!req)
		return -ENOMEM;
	req->waiter = &done;
	req->end_io = nvq_end_flush;
	err = nvq_submit(req);
	if (err) {
		kfree(req);
		return err;
	}
	nvq_reap();
	return wait_for_completion_timeout(&done, msecs_to_jiffies(ms)) ? 0 : -ETIMEDOUT;
}

static int nvq_get_log(struct file *file, unsigned long arg)
{
	u32 log[128] = {};

	nvq_reap();
	log[0] = nvq.completed;
	log[1] = nvq.digest;
	return crc32(0, log, sizeof(log)) & 0xffff;
}

static int nvq_freeze(struct file *file, unsigned long on)
{
	guard(mutex)(&nvq.lock);
	nvq.frozen = on;
	return 0;
}

static int __init nvq_setup(void)
{
	mutex_init(&nvq.lock);
	INIT_DELAYED_WORK(&nvq.timeout, nvq_timeout_work);
	return 0;
}

static const command_fn nvq_commands[] = {
	nvq_poll,
	nvq_resize,
	nvq_flush,
	nvq_get_log,
	nvq_freeze,
};

static long nvq_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	return run_command(nvq_commands, ARRAY_SIZE(nvq_commands), file, cmd, arg);
}

static const struct file_operations nvq_fops = {
	.owner = THIS_MODULE,
	.write = nvq_write,
	.unlocked_ioctl = nvq_ioctl,
};

static struct miscdevice nvq_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "nvqueue",
	.fops = &nvq_fops,
};

static int __init nvq_init(void)
{
	return nvq_setup() ?: misc_register(&nvq_device);
}
module_init(nvq_init);

MODULE_DESCRIPTION("A polled queue of tagged storage commands");
MODULE_LICENSE("GPL");
