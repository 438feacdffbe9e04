// SPDX-License-Identifier: GPL-2.0
/* A sound card that plays queued buffers, and keeps its position with a timer. */
#include <linux/interrupt.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/timer.h>
#include "argument.h"

#define FRAME_BYTES	4
#define TICK_FRAMES	192
#define MAX_PERIOD	SZ_256K

enum { SET_PERIOD = 100, LOW_LATENCY, SET_VOLUME, START, STOP, KICK, DELAY, REAP };

struct tone_chunk {
	size_t bytes;
	u8 samples[] __counted_by(bytes);
};

struct tone_buffer {
	struct list_head node;
	struct tone_chunk *chunk;
	int status;
};

struct tone_stream {
	spinlock_t lock;	/* all of the stream */
	struct list_head pending;
	struct list_head done;
	u64 played;
	u64 position;
	u32 periods;
	u16 period_frames;
	u16 volume;
	struct timer_list clock;
	struct tasklet_struct mixer;
};

static struct tone_stream *stream;

static noinline int tone_set_period(struct tone_stream *s, unsigned int bytes)
{
	if (bytes < 16 * FRAME_BYTES || bytes > MAX_PERIOD)
		return -EINVAL;
	guard(spinlock_bh)(&s->lock);
	s->period_frames = bytes / FRAME_BYTES;
	s->periods = 0;
	return 0;
}

static noinline int tone_low_latency(struct tone_stream *s)
{
	guard(spinlock_bh)(&s->lock);
	s->period_frames = max(s->period_frames / 2, 16);
	return 0;
}

static noinline int tone_set_volume(struct tone_stream *s, unsigned int volume)
{
	guard(spinlock_bh)(&s->lock);
	s->volume = min(volume, 255U);
	return 0;
}

static void tone_tick(struct timer_list *timer)
{
	struct tone_stream *s = from_timer(s, timer, clock);

	guard(spinlock)(&s->lock);
	s->position += TICK_FRAMES;
	s->periods = div_u64(s->position, s->period_frames);
	mod_timer(timer, jiffies + 1);
}

static void tone_mix(struct tasklet_struct *tasklet)
{
	struct tone_stream *s = from_tasklet(s, tasklet, mixer);
	struct tone_buffer *buffer;

	guard(spinlock)(&s->lock);
	buffer = list_first_entry_or_null(&s->pending, struct tone_buffer, node);
	if (!buffer)
		return;
	if (buffer->chunk->bytes % FRAME_BYTES) {
		buffer->status = -EPIPE;
		list_add_tail(&buffer->node, &s->done);
		return;
	}
	for (size_t i = 0; i < buffer->chunk->bytes; i++)
		buffer->chunk->samples[i] = buffer->chunk->samples[i] * s->volume >> 8;
	s->played += buffer->chunk->bytes;
	list_move_tail(&buffer->node, &s->done);
}

static noinline long tone_delay(struct tone_stream *s)
{
	struct tone_buffer *buffer;
	long frames = 0;

	guard(spinlock_bh)(&s->lock);
	list_for_each_entry(buffer, &s->pending, node)
		frames += buffer->chunk->bytes / FRAME_BYTES;
	return frames;
}

static noinline int tone_reap(struct tone_stream *s)
{
	struct tone_buffer *buffer, *next;

	guard(spinlock_bh)(&s->lock);
	list_for_each_entry_safe(buffer, next, &s->done, node) {
		list_del(&buffer->node);
		kfree(buffer->chunk);
		kfree(buffer);
	}
	return 0;
}

static ssize_t tone_write(struct file *file, const char __user *from, size_t size, loff_t *position)
{
	struct tone_buffer *buffer __free(kfree) = kzalloc(sizeof(*buffer), GFP_KERNEL);
	struct tone_chunk *chunk __free(kfree) = NULL;

	size = min(size, PAGE_SIZE);
	chunk = kmalloc(struct_size(chunk, samples, size), GFP_KERNEL);
	if (!buffer || !chunk)
		return -ENOMEM;
	chunk->bytes = size;
	if (copy_from_user(chunk->samples, from, size))
		return -EFAULT;
	buffer->chunk = no_free_ptr(chunk);
	guard(spinlock_bh)(&stream->lock);
	list_add_tail(&no_free_ptr(buffer)->node, &stream->pending);
	return size;
}

static long tone_ioctl(struct file *file, unsigned int command, unsigned long arg)
{
	struct tone_stream *s = stream;
	unsigned int number;
	int error = get_argument(arg, &number);

	if (error)
		return error;
	switch (command) {
	case SET_PERIOD:
		return tone_set_period(s, number);
	case LOW_LATENCY:
		return tone_low_latency(s);
	case SET_VOLUME:
		return tone_set_volume(s, number);
	case START:
		mod_timer(&s->clock, jiffies + 1);
		return 0;
	case STOP:
		timer_delete_sync(&s->clock);
		return 0;
	case KICK:
		local_bh_disable();
		tasklet_schedule(&s->mixer);
		local_bh_enable();
		return 0;
	case DELAY:
		return tone_delay(s);
	case REAP:
		return tone_reap(s);
	}
	return -ENOTTY;
}

static const struct file_operations tone_fops = {
	.owner = THIS_MODULE,
	.write = tone_write,
	.unlocked_ioctl = tone_ioctl,
};

static struct miscdevice tone_device = { MISC_DYNAMIC_MINOR, "tone", &tone_fops };

static int __init tone_init(void)
{
	stream = kzalloc(sizeof(*stream), GFP_KERNEL);
	if (!stream)
		return -ENOMEM;
	spin_lock_init(&stream->lock);
	INIT_LIST_HEAD(&stream->pending);
	INIT_LIST_HEAD(&stream->done);
	stream->period_frames = 1024;
	stream->volume = 128;
	timer_setup(&stream->clock, tone_tick, 0);
	tasklet_setup(&stream->mixer, tone_mix);
	return misc_register(&tone_device);
}
module_init(tone_init);

MODULE_DESCRIPTION("A sound card");
MODULE_LICENSE("GPL");
