// SPDX-License-Identifier: GPL-2.0
/* The playback stream of a USB audio device. A timer stands for the bus's frames. */
#include <linux/fs.h>
#include <linux/hrtimer.h>
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>
#include <linux/workqueue.h>

#define UACSTREAM_PACKET	64
#define UACSTREAM_UNITS		8
#define UACSTREAM_FRAME		(2 * NSEC_PER_MSEC)

enum { UACSTREAM_ATTACH = 100, UACSTREAM_DETACH, UACSTREAM_UNIT, UACSTREAM_RATE,
	UACSTREAM_HW_PARAMS, UACSTREAM_HW_FREE, UACSTREAM_START, UACSTREAM_STOP,
	UACSTREAM_VOLUME };
enum uacstream_state { UACSTREAM_IDLE, UACSTREAM_RUNNING, UACSTREAM_DRAINING };
enum uacstream_type { UACSTREAM_SOURCE = 1, UACSTREAM_SELECTOR };

struct uacstream_unit {
	u8 id, type, input;
	u32 rate;
};

struct uacstream {
	struct mutex lock;	/* all but what the timer changes */
	enum uacstream_state state;
	struct hrtimer frame;
	u8 *buffer;
	size_t size;
	size_t written, played;
	u8 packet[UACSTREAM_PACKET];
	struct uacstream_unit units[UACSTREAM_UNITS];
	unsigned int nr_units;
	struct workqueue_struct *control_queue;
	struct delayed_work volume_work;
	int volume, wanted_volume;
};

static struct uacstream uacstream_card;

static enum hrtimer_restart uacstream_frame(struct hrtimer *timer)
{
	struct uacstream *stream = container_of(timer, struct uacstream, frame);

	if (READ_ONCE(stream->written) - stream->played >= UACSTREAM_PACKET) {
		memcpy(stream->packet, stream->buffer + stream->played % stream->size,
		       UACSTREAM_PACKET);
		stream->played += UACSTREAM_PACKET;
	} else if (READ_ONCE(stream->state) != UACSTREAM_DRAINING) {
		memset(stream->packet, 0, UACSTREAM_PACKET);
	} else {
		WRITE_ONCE(stream->state, UACSTREAM_IDLE);
		return HRTIMER_NORESTART;
	}
	hrtimer_forward_now(timer, UACSTREAM_FRAME);
	return HRTIMER_RESTART;
}

static void uacstream_send_volume(struct work_struct *work)
{
	struct uacstream *stream = container_of(work, struct uacstream, volume_work.work);

	stream->volume = READ_ONCE(stream->wanted_volume);
}

static long uacstream_attach(struct uacstream *stream, unsigned long unused)
{
	if (stream->control_queue)
		return -EBUSY;
	stream->control_queue = alloc_ordered_workqueue("uacstream", 0);
	return stream->control_queue ? 0 : -ENOMEM;
}

static long uacstream_detach(struct uacstream *stream, unsigned long unused)
{
	hrtimer_cancel(&stream->frame);
	stream->state = UACSTREAM_IDLE;
	flush_workqueue(stream->control_queue);
	destroy_workqueue(stream->control_queue);
	stream->control_queue = NULL;
	stream->nr_units = 0;
	return 0;
}

/* The bytes of a descriptor are, from the lowest: its number, its type and its input. */
static long uacstream_add_unit(struct uacstream *stream, unsigned long descriptor)
{
	if (stream->nr_units == UACSTREAM_UNITS)
		return -ENOSPC;
	stream->units[stream->nr_units++] = (struct uacstream_unit){
		.id = descriptor, .type = descriptor >> 8, .input = descriptor >> 16,
	};
	return 0;
}

static struct uacstream_unit *uacstream_find_unit(struct uacstream *stream, u8 id)
{
	for (unsigned int i = 0; i < stream->nr_units; i++) {
		if (stream->units[i].id == id)
			return &stream->units[i];
	}
	return NULL;
}

/* The low byte is the clock, and the rest the rate. */
static long uacstream_set_rate(struct uacstream *stream, unsigned long arg)
{
	struct uacstream_unit *clock = uacstream_find_unit(stream, arg);
	int depth = 0;

	if (!clock)
		return -ENOENT;
	while (clock->type == UACSTREAM_SELECTOR) {
		if (++depth > UACSTREAM_UNITS)
			return -ELOOP;
		clock = uacstream_find_unit(stream, clock->input);
	}
	if (clock->type != UACSTREAM_SOURCE)
		return -EINVAL;
	clock->rate = arg >> 8;
	return 0;
}

static long uacstream_hw_params(struct uacstream *stream, unsigned long size)
{
	if (stream->buffer || stream->state != UACSTREAM_IDLE)
		return -EBUSY;
	if (!size || size > SZ_1M || !PAGE_ALIGNED(size))
		return -EINVAL;
	stream->buffer = vzalloc(size);
	if (!stream->buffer)
		return -ENOMEM;
	stream->size = size;
	stream->written = 0;
	stream->played = 0;
	return 0;
}

static long uacstream_hw_free(struct uacstream *stream, unsigned long unused)
{
	if (!stream->buffer || stream->state == UACSTREAM_RUNNING)
		return -EBADFD;
	vfree(stream->buffer);
	stream->buffer = NULL;
	return 0;
}

static long uacstream_start(struct uacstream *stream, unsigned long unused)
{
	if (!stream->buffer || stream->state != UACSTREAM_IDLE)
		return -EBADFD;
	stream->state = UACSTREAM_RUNNING;
	hrtimer_start(&stream->frame, UACSTREAM_FRAME, HRTIMER_MODE_REL);
	return 0;
}

static long uacstream_stop(struct uacstream *stream, unsigned long drain)
{
	if (stream->state != UACSTREAM_RUNNING)
		return -EBADFD;
	if (!drain)
		hrtimer_cancel(&stream->frame);
	WRITE_ONCE(stream->state, drain ? UACSTREAM_DRAINING : UACSTREAM_IDLE);
	return 0;
}

/* A slider sends many values. The device gets the last one. */
static long uacstream_set_volume(struct uacstream *stream, unsigned long volume)
{
	WRITE_ONCE(stream->wanted_volume, min(volume, 100UL));
	mod_delayed_work(stream->control_queue, &stream->volume_work, msecs_to_jiffies(100));
	return 0;
}

static ssize_t uacstream_write(struct file *file, const char __user *buf, size_t count, loff_t *pos)
{
	struct uacstream *stream = &uacstream_card;
	size_t offset, room;

	guard(mutex)(&stream->lock);
	if (!stream->buffer)
		return -EBADFD;
	offset = stream->written % stream->size;
	room = stream->size - (stream->written - READ_ONCE(stream->played));
	count = min3(count, room, stream->size - offset);
	if (copy_from_user(stream->buffer + offset, buf, count))
		return -EFAULT;
	WRITE_ONCE(stream->written, stream->written + count);
	return count;
}

static long uacstream_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	static long (* const handlers[])(struct uacstream *, unsigned long) = {
		uacstream_attach, uacstream_detach, uacstream_add_unit, uacstream_set_rate,
		uacstream_hw_params, uacstream_hw_free, uacstream_start, uacstream_stop,
		uacstream_set_volume,
	};
	struct uacstream *stream = &uacstream_card;

	if (cmd < UACSTREAM_ATTACH || cmd > UACSTREAM_VOLUME)
		return -ENOTTY;
	guard(mutex)(&stream->lock);
	if (cmd != UACSTREAM_ATTACH && !stream->control_queue)
		return -ENODEV;
	return handlers[cmd - UACSTREAM_ATTACH](stream, arg);
}

static const struct file_operations uacstream_fops = {
	.owner = THIS_MODULE,
	.write = uacstream_write,
	.unlocked_ioctl = uacstream_ioctl,
};

static struct miscdevice uacstream_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "uacstream",
	.fops = &uacstream_fops,
};

static int __init uacstream_init(void)
{
	struct uacstream *stream = &uacstream_card;

	mutex_init(&stream->lock);
	hrtimer_init(&stream->frame, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
	stream->frame.function = uacstream_frame;
	INIT_DELAYED_WORK(&stream->volume_work, uacstream_send_volume);
	return misc_register(&uacstream_misc);
}
module_init(uacstream_init);

MODULE_DESCRIPTION("USB audio playback");
MODULE_LICENSE("GPL");
