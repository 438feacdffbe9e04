// SPDX-License-Identifier: GPL-2.0
/* A memory-to-memory JPEG decoder. Each open file is a context, and they share one engine. */
#include <linux/hrtimer.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#define JPEGM2M_FIRST_IOCTL	100
#define JPEGM2M_QTABLE_SIZE	128
#define JPEGM2M_JOB_MS		24

struct jpegm2m_buf {
	struct list_head link;
	void *data;
	size_t len;
	u32 sequence;
};

struct jpegm2m_ctx {
	struct list_head job;
	struct list_head sources, done;
	unsigned int width, height, stride;
	u8 *picture;
	u8 *qtable;
	u32 sequence;
};

/* The mutex guards formats, pictures and tables, and the spinlock the lists and the engine. */
static DEFINE_MUTEX(jpegm2m_mutex);
static DEFINE_SPINLOCK(jpegm2m_lock);
static LIST_HEAD(jpegm2m_jobs);
static struct jpegm2m_ctx *jpegm2m_running;
static struct hrtimer jpegm2m_engine;

static void jpegm2m_device_run(struct work_struct *work)
{
	struct jpegm2m_ctx *ctx;

	guard(mutex)(&jpegm2m_mutex);
	scoped_guard(spinlock_irq, &jpegm2m_lock) {
		if (jpegm2m_running || list_empty(&jpegm2m_jobs))
			return;
		ctx = list_first_entry(&jpegm2m_jobs, struct jpegm2m_ctx, job);
		list_del_init(&ctx->job);
		jpegm2m_running = ctx;
	}
	for (unsigned int y = 0; y < ctx->height; y++)
		memset(ctx->picture + y * ctx->stride, ctx->qtable ? ctx->qtable[0] : 16,
		       ctx->width);
	hrtimer_start(&jpegm2m_engine, ms_to_ktime(JPEGM2M_JOB_MS), HRTIMER_MODE_REL);
}

static DECLARE_WORK(jpegm2m_work, jpegm2m_device_run);

static struct jpegm2m_buf *jpegm2m_take(struct list_head *queue)
{
	struct jpegm2m_buf *buf = list_first_entry_or_null(queue, struct jpegm2m_buf, link);

	if (buf)
		list_del(&buf->link);
	return buf;
}

static enum hrtimer_restart jpegm2m_irq(struct hrtimer *timer)
{
	struct jpegm2m_ctx *ctx;
	struct jpegm2m_buf *buf;

	guard(spinlock)(&jpegm2m_lock);
	ctx = jpegm2m_running;
	if (!ctx)
		return HRTIMER_NORESTART;
	buf = jpegm2m_take(&ctx->sources);
	buf->sequence = ctx->sequence++;
	list_add_tail(&buf->link, &ctx->done);
	jpegm2m_running = NULL;
	schedule_work(&jpegm2m_work);
	return HRTIMER_NORESTART;
}

static void jpegm2m_drain(struct list_head *queue)
{
	struct jpegm2m_buf *buf;

	while ((buf = jpegm2m_take(queue))) {
		kfree(buf->data);
		kfree(buf);
	}
}

static long jpegm2m_s_fmt(struct jpegm2m_ctx *ctx, unsigned long arg)
{
	guard(spinlock_irq)(&jpegm2m_lock);
	if (jpegm2m_running == ctx)
		return -EBUSY;
	ctx->width = clamp_t(unsigned int, arg >> 16, 16, 2048);
	ctx->height = clamp_t(unsigned int, arg & 0xffff, 16, 2048);
	ctx->stride = ALIGN(ctx->width, 64);
	return 0;
}

static long jpegm2m_reqbufs(struct jpegm2m_ctx *ctx, unsigned long count)
{
	scoped_guard(spinlock_irq, &jpegm2m_lock) {
		if (jpegm2m_running == ctx || !list_empty(&ctx->job))
			return -EBUSY;
	}
	vfree(ctx->picture);
	ctx->picture = count ? vmalloc(ctx->stride * ctx->height) : NULL;
	return count && !ctx->picture ? -ENOMEM : 0;
}

static long jpegm2m_s_quality(struct jpegm2m_ctx *ctx, unsigned long quality)
{
	kfree(ctx->qtable);
	if (!quality) {
		ctx->qtable = NULL;
		return 0;
	}
	if (quality > 100)
		return -ERANGE;
	ctx->qtable = kmalloc(JPEGM2M_QTABLE_SIZE, GFP_KERNEL);
	if (!ctx->qtable)
		return -ENOMEM;
	for (int i = 0; i < JPEGM2M_QTABLE_SIZE; i++)
		ctx->qtable[i] = clamp((16 + i) * (200 - 2 * (int)quality) / 100, 1, 255);
	return 0;
}

static long jpegm2m_decode(struct jpegm2m_ctx *ctx, unsigned long arg)
{
	guard(spinlock_irq)(&jpegm2m_lock);
	if (!ctx->picture || list_empty(&ctx->sources))
		return -EINVAL;
	if (jpegm2m_running == ctx || !list_empty(&ctx->job))
		return -EBUSY;
	list_add_tail(&ctx->job, &jpegm2m_jobs);
	schedule_work(&jpegm2m_work);
	return 0;
}

static long jpegm2m_dqbufs(struct jpegm2m_ctx *ctx, unsigned long arg)
{
	guard(spinlock_irq)(&jpegm2m_lock);
	jpegm2m_drain(&ctx->done);
	return ctx->sequence;
}

static long (*const jpegm2m_ioctls[])(struct jpegm2m_ctx *, unsigned long) = {
	jpegm2m_s_fmt, jpegm2m_reqbufs, jpegm2m_s_quality, jpegm2m_decode, jpegm2m_dqbufs,
};

static long jpegm2m_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	cmd -= JPEGM2M_FIRST_IOCTL;
	if (cmd >= ARRAY_SIZE(jpegm2m_ioctls))
		return -ENOTTY;
	guard(mutex)(&jpegm2m_mutex);
	return jpegm2m_ioctls[cmd](file->private_data, arg);
}

static ssize_t jpegm2m_write(struct file *file, const char __user *from, size_t len, loff_t *pos)
{
	struct jpegm2m_ctx *ctx = file->private_data;
	struct jpegm2m_buf *buf;
	void *data;

	data = memdup_user(from, len);
	if (IS_ERR(data))
		return PTR_ERR(data);
	buf = kzalloc(sizeof(*buf), GFP_KERNEL);
	if (!buf) {
		kfree(data);
		return -ENOMEM;
	}
	buf->data = data;
	buf->len = len;
	guard(spinlock_irq)(&jpegm2m_lock);
	list_add_tail(&buf->link, &ctx->sources);
	return len;
}

static int jpegm2m_open(struct inode *inode, struct file *file)
{
	struct jpegm2m_ctx *ctx = kzalloc(sizeof(*ctx), GFP_KERNEL);

	if (!ctx)
		return -ENOMEM;
	INIT_LIST_HEAD(&ctx->job);
	INIT_LIST_HEAD(&ctx->sources);
	INIT_LIST_HEAD(&ctx->done);
	ctx->width = 64;
	ctx->height = 64;
	ctx->stride = 64;
	file->private_data = ctx;
	return 0;
}

static int jpegm2m_release(struct inode *inode, struct file *file)
{
	struct jpegm2m_ctx *ctx = file->private_data;

	guard(mutex)(&jpegm2m_mutex);
	scoped_guard(spinlock_irq, &jpegm2m_lock) {
		list_del(&ctx->job);
		jpegm2m_drain(&ctx->sources);
		jpegm2m_drain(&ctx->done);
	}
	vfree(ctx->picture);
	kfree(ctx->qtable);
	kfree(ctx);
	return 0;
}

static const struct file_operations jpegm2m_fops = {
	.owner = THIS_MODULE,
	.open = jpegm2m_open,
	.release = jpegm2m_release,
	.write = jpegm2m_write,
	.unlocked_ioctl = jpegm2m_ioctl,
};

static struct miscdevice jpegm2m_device = { MISC_DYNAMIC_MINOR, "jpegm2m", &jpegm2m_fops };

static int __init jpegm2m_init(void)
{
	hrtimer_init(&jpegm2m_engine, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
	jpegm2m_engine.function = jpegm2m_irq;
	return misc_register(&jpegm2m_device);
}
module_init(jpegm2m_init);

MODULE_DESCRIPTION("A memory-to-memory JPEG decoder");
MODULE_LICENSE("GPL");
