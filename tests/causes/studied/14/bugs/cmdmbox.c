// SPDX-License-Identifier: GPL-2.0
/* The command mailbox of a device's firmware. A timer stands for its interrupt. */
#include <linux/completion.h>
#include <linux/timer.h>
#include "miscfront.h"

#define CMB_TIMEOUT_MS	40
#define CMB_LOG_SIZE	512
#define CMB_LOG_PAGES	4
#define CMB_CHUNKS	128

enum cmb_opcode { CMB_IDENTIFY, CMB_GET_LOG, CMB_SAMPLE, CMB_SANITIZE };

static const unsigned int cmb_latency_ms[] = {
	[CMB_IDENTIFY] = 1, [CMB_GET_LOG] = 1, [CMB_SAMPLE] = 24, [CMB_SANITIZE] = 80,
};

struct cmb_request {
	struct list_head node;
	enum cmb_opcode opcode;
	u32 param;
	int status;
	u32 *result;
	struct completion done;
};

struct cmb_telemetry {
	u64 samples, sum;
	u32 last, peak;
};

static struct cmb_device {
	/* Guards @pending. */
	spinlock_t lock;
	struct list_head pending;
	struct timer_list irq;
	/* Guards all below. */
	struct mutex mutex;
	u8 *log;
	struct cmb_telemetry *telemetry;
	void *chunks[CMB_CHUNKS];
	unsigned int nr_chunks;
} cmb_dev;

static void cmb_interrupt(struct timer_list *timer)
{
	struct cmb_device *dev = from_timer(dev, timer, irq);
	struct cmb_request *req, *next;

	spin_lock(&dev->lock);
	list_for_each_entry_safe(req, next, &dev->pending, node) {
		list_del(&req->node);
		req->status = req->opcode == CMB_GET_LOG && req->param >= CMB_LOG_PAGES ? -EIO : 0;
		*req->result = 40 + req->param;
		complete(&req->done);
	}
	spin_unlock(&dev->lock);
}

static int cmb_exec(struct cmb_device *dev, enum cmb_opcode opcode, u32 param, u32 *result)
{
	struct cmb_request req = { .opcode = opcode, .param = param, .result = result };

	init_completion(&req.done);
	spin_lock_bh(&dev->lock);
	list_add_tail(&req.node, &dev->pending);
	mod_timer(&dev->irq, jiffies + msecs_to_jiffies(cmb_latency_ms[opcode]));
	spin_unlock_bh(&dev->lock);
	if (!wait_for_completion_timeout(&req.done, msecs_to_jiffies(CMB_TIMEOUT_MS)))
		return -ETIMEDOUT;
	return req.status;
}

static long cmb_identify(unsigned long arg)
{
	u32 version;

	return cmb_exec(&cmb_dev, CMB_IDENTIFY, 0, &version) ?: version;
}

static long cmb_sanitize(unsigned long arg)
{
	u32 blocks;

	return cmb_exec(&cmb_dev, CMB_SANITIZE, arg, &blocks);
}

static long cmb_fetch_log(unsigned long page)
{
	struct cmb_device *dev = &cmb_dev;
	u32 length;
	int err;

	guard(mutex)(&dev->mutex);
	if (dev->log)
		return -EBUSY;
	dev->log = kzalloc(CMB_LOG_SIZE, GFP_KERNEL);
	if (!dev->log)
		return -ENOMEM;
	err = cmb_exec(dev, CMB_GET_LOG, page, &length);
	if (err) {
		kfree(dev->log);
		return err;
	}
	snprintf(dev->log, CMB_LOG_SIZE, "page %lu: %u events", page, length);
	return 0;
}

static long cmb_clear_log(unsigned long arg)
{
	guard(mutex)(&cmb_dev.mutex);
	kfree(cmb_dev.log);
	cmb_dev.log = NULL;
	return 0;
}

static long cmb_telemetry_start(unsigned long arg)
{
	guard(mutex)(&cmb_dev.mutex);
	if (!cmb_dev.telemetry)
		cmb_dev.telemetry = kzalloc(sizeof(*cmb_dev.telemetry), GFP_KERNEL);
	return cmb_dev.telemetry ? 0 : -ENOMEM;
}

static long cmb_telemetry_stop(unsigned long arg)
{
	kfree(cmb_dev.telemetry);
	cmb_dev.telemetry = NULL;
	return 0;
}

static long cmb_telemetry_sample(unsigned long sensor)
{
	struct cmb_device *dev = &cmb_dev;
	u32 value;
	int err;

	guard(mutex)(&dev->mutex);
	if (!dev->telemetry)
		return -ENODEV;
	err = cmb_exec(dev, CMB_SAMPLE, sensor, &value);
	if (err)
		return err;
	dev->telemetry->samples++;
	dev->telemetry->sum += value;
	dev->telemetry->last = value;
	dev->telemetry->peak = max(dev->telemetry->peak, value);
	return value;
}

/* Stages a piece of a firmware image. */
static ssize_t cmb_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	void *chunk;

	guard(mutex)(&cmb_dev.mutex);
	if (len > PAGE_SIZE || cmb_dev.nr_chunks == CMB_CHUNKS)
		return -EFBIG;
	chunk = kmalloc(len, GFP_KERNEL);
	if (!chunk)
		return -ENOMEM;
	if (copy_from_user(chunk, buf, len)) {
		kfree(chunk);
		return -EFAULT;
	}
	cmb_dev.chunks[cmb_dev.nr_chunks++] = chunk;
	return len;
}

static const ioctl_handler_t cmb_ioctls[] = {
	cmb_identify, cmb_sanitize, cmb_fetch_log, cmb_clear_log, cmb_telemetry_start,
	cmb_telemetry_stop, cmb_telemetry_sample,
};

DEFINE_MISC_FRONT(cmb);

static int __init cmb_init(void)
{
	spin_lock_init(&cmb_dev.lock);
	mutex_init(&cmb_dev.mutex);
	INIT_LIST_HEAD(&cmb_dev.pending);
	timer_setup(&cmb_dev.irq, cmb_interrupt, 0);
	return misc_register(&cmb_misc);
}
module_init(cmb_init);

MODULE_DESCRIPTION("Firmware command mailbox");
MODULE_LICENSE("GPL");
