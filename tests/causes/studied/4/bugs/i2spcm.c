// SPDX-License-Identifier: GPL-2.0
/* Playback and capture on an I2S port. */
#include <linux/fs.h>
#include <linux/hrtimer.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/sched.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>
#include <linux/wait.h>

#define I2SPCM_PERIOD	256

enum {
	I2SPCM_ATTACH = 100, I2SPCM_HW_PARAMS, I2SPCM_HW_FREE, I2SPCM_START, I2SPCM_STOP,
	I2SPCM_DRAIN,
};

enum { I2SPCM_PLAYBACK, I2SPCM_CAPTURE, I2SPCM_DIRECTIONS };

struct i2spcm_stream {
	unsigned int direction;
	u8 *area;
	size_t size;
	unsigned long hardware, application;
	wait_queue_head_t wait;
};

static DEFINE_SPINLOCK(i2spcm_lock);
static struct {
	struct i2spcm_stream *streams[I2SPCM_DIRECTIONS];
	unsigned long running;
	struct hrtimer clock;
} port;

static enum hrtimer_restart i2spcm_period(struct hrtimer *timer)
{
	unsigned int direction;

	guard(spinlock)(&i2spcm_lock);
	if (!port.running)
		return HRTIMER_NORESTART;
	for_each_set_bit(direction, &port.running, I2SPCM_DIRECTIONS) {
		struct i2spcm_stream *stream = port.streams[direction];

		stream->hardware = min(stream->hardware + I2SPCM_PERIOD, stream->application);
		wake_up(&stream->wait);
	}
	hrtimer_forward_now(timer, ms_to_ktime(5));
	return HRTIMER_RESTART;
}

static long i2spcm_attach(struct i2spcm_stream *stream, unsigned long direction)
{
	guard(spinlock_irq)(&i2spcm_lock);
	if (direction >= I2SPCM_DIRECTIONS || port.streams[direction])
		return -EBUSY;
	stream->direction = direction;
	port.streams[direction] = stream;
	return 0;
}

static long i2spcm_hw_params(struct i2spcm_stream *stream, unsigned long size)
{
	if (stream->area || size < I2SPCM_PERIOD || size > SZ_1M)
		return -EINVAL;
	stream->area = vzalloc(size);
	if (!stream->area)
		return -ENOMEM;
	stream->size = size;
	return 0;
}

static long i2spcm_hw_free(struct i2spcm_stream *stream, unsigned long arg)
{
	if (test_bit(stream->direction, &port.running))
		return -EBUSY;
	vfree(stream->area);
	stream->area = NULL;
	stream->hardware = 0;
	stream->application = 0;
	return 0;
}

static long i2spcm_start(struct i2spcm_stream *stream, unsigned long arg)
{
	guard(spinlock_irq)(&i2spcm_lock);
	if (port.streams[stream->direction] != stream || !stream->area)
		return -EBADFD;
	if (!port.running)
		hrtimer_start(&port.clock, ms_to_ktime(5), HRTIMER_MODE_REL_PINNED);
	__set_bit(stream->direction, &port.running);
	return 0;
}

static long i2spcm_stop(struct i2spcm_stream *stream, unsigned long arg)
{
	guard(spinlock_irq)(&i2spcm_lock);
	if (port.streams[stream->direction] == stream)
		__clear_bit(stream->direction, &port.running);
	return 0;
}

static long i2spcm_drain(struct i2spcm_stream *stream, unsigned long limit_ms)
{
	long left = msecs_to_jiffies(limit_ms);
	DEFINE_WAIT_FUNC(wait, woken_wake_function);

	add_wait_queue(&stream->wait, &wait);
	while (READ_ONCE(stream->hardware) != stream->application) {
		left = wait_woken(&wait, TASK_UNINTERRUPTIBLE, left);
		if (!left)
			return -EIO;
	}
	remove_wait_queue(&stream->wait, &wait);
	return 0;
}

static long i2spcm_ioctl(struct file *file, unsigned int number, unsigned long arg)
{
	static long (*const calls[])(struct i2spcm_stream *, unsigned long) = {
		i2spcm_attach, i2spcm_hw_params, i2spcm_hw_free, i2spcm_start, i2spcm_stop,
		i2spcm_drain,
	};

	number -= I2SPCM_ATTACH;
	return number < ARRAY_SIZE(calls) ? calls[number](file->private_data, arg) : -ENOTTY;
}

static size_t i2spcm_room(const struct i2spcm_stream *stream)
{
	return stream->size - (stream->application - READ_ONCE(stream->hardware));
}

static ssize_t i2spcm_write(struct file *file, const char __user *from, size_t size, loff_t *pos)
{
	struct i2spcm_stream *stream = file->private_data;
	u8 *area = stream->area;
	u8 samples[I2SPCM_PERIOD];

	if (!area)
		return -EBADFD;
	size = min(size, sizeof(samples));
	if (copy_from_user(samples, from, size))
		return -EFAULT;
	if (wait_event_interruptible(stream->wait, i2spcm_room(stream) >= size))
		return -ERESTARTSYS;
	/* The port takes unsigned samples. */
	for (size_t i = 0; i < size; i++)
		area[(stream->application + i) % stream->size] = samples[i] ^ 0x80;
	stream->application += size;
	return size;
}

static int i2spcm_open(struct inode *inode, struct file *file)
{
	struct i2spcm_stream *stream = kzalloc(sizeof(*stream), GFP_KERNEL);

	if (!stream)
		return -ENOMEM;
	init_waitqueue_head(&stream->wait);
	file->private_data = stream;
	return 0;
}

static int i2spcm_release(struct inode *inode, struct file *file)
{
	struct i2spcm_stream *stream = file->private_data;

	i2spcm_stop(stream, 0);
	scoped_guard(spinlock_irq, &i2spcm_lock)
		port.streams[stream->direction] = NULL;
	vfree(stream->area);
	kfree(stream);
	return 0;
}

static const struct file_operations i2spcm_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = i2spcm_ioctl,
	.open = i2spcm_open,
	.write = i2spcm_write,
	.release = i2spcm_release,
};

static struct miscdevice i2spcm_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "i2spcm",
	.fops = &i2spcm_fops,
};

static int __init i2spcm_init(void)
{
	hrtimer_init(&port.clock, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED);
	port.clock.function = i2spcm_period;
	return misc_register(&i2spcm_device);
}
module_init(i2spcm_init);

MODULE_DESCRIPTION("Playback and capture on an I2S port");
MODULE_LICENSE("GPL");
