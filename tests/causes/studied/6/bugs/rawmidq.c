// SPDX-License-Identifier: GPL-2.0
/* A raw MIDI port in loopback. */
#include <linux/delay.h>
#include <linux/vmalloc.h>
#include <linux/wait.h>
#include <linux/workqueue.h>
#include "numbered.h"

#define RMQ_SYSEX	64
#define RMQ_BURST	128

struct rmq_port;

struct rmq_sink {
	void (*event)(struct rmq_port *port, u8 byte);
};

struct rmq_stream {
	size_t head, tail;
	unsigned long events;
	wait_queue_head_t sleep;
};

struct rmq_port {
	struct mutex lock;	/* guards all of this */
	struct work_struct work;
	u8 *buffer;
	size_t size;
	struct rmq_stream stream;
	bool in_sysex;
	unsigned int sysex_len;
	u8 sysex[RMQ_SYSEX];
	const struct rmq_sink *sink;
	u8 notes[128];
};

static struct rmq_port *rmq;

static void rmq_count(struct rmq_port *port, u8 byte)
{
	port->stream.events++;
}

static void rmq_play(struct rmq_port *port, u8 byte)
{
	port->notes[byte & 0x7f]++;
}

static const struct rmq_sink rmq_sinks[] = { { rmq_count }, { rmq_play } };

/* The port takes text, in which brackets stand for the ends of a system exclusive message. */
static void rmq_parse(struct rmq_port *port, u8 byte)
{
	if (byte == '[') {
		port->in_sysex = true;
		port->sysex_len = 0;
	} else if (byte == ']') {
		port->in_sysex = false;
	} else if (port->in_sysex) {
		port->sysex[port->sysex_len++] = byte;
	} else {
		port->sink->event(port, byte);
	}
}

static void rmq_output_work(struct work_struct *work)
{
	struct rmq_port *port = container_of(work, struct rmq_port, work);
	struct rmq_stream *stream = &port->stream;

	guard(mutex)(&port->lock);
	while (stream->tail != stream->head)
		rmq_parse(port, port->buffer[stream->tail++ % port->size]);
	wake_up(&stream->sleep);
}

static ssize_t rmq_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	size_t size, done = 0;
	u8 *buffer;

	mutex_lock(&rmq->lock);
	buffer = rmq->buffer;
	size = rmq->size;
	while (done < len && rmq->stream.head - rmq->stream.tail < size) {
		u8 byte;

		if (get_user(byte, buf + done))
			break;
		buffer[rmq->stream.head++ % size] = byte;
		if (++done % RMQ_BURST)
			continue;
		mutex_unlock(&rmq->lock);
		usleep_range(15000, 16000);
		mutex_lock(&rmq->lock);
	}
	mutex_unlock(&rmq->lock);
	schedule_work(&rmq->work);
	return done;
}

static int rmq_resize(struct file *file, unsigned long size)
{
	u8 *buffer;

	if (size < 32 || size > 1 << 20)
		return -EINVAL;
	buffer = vzalloc(size);
	if (!buffer)
		return -ENOMEM;
	mutex_lock(&rmq->lock);
	swap(rmq->buffer, buffer);
	rmq->size = size;
	rmq->stream.tail = rmq->stream.head;
	mutex_unlock(&rmq->lock);
	vfree(buffer);
	vm_unmap_aliases();
	return 0;
}

static int rmq_drain(struct file *file, unsigned long arg)
{
	return wait_event_interruptible(rmq->stream.sleep, rmq->stream.head == rmq->stream.tail);
}

static int rmq_reset(struct file *file, unsigned long hard)
{
	guard(mutex)(&rmq->lock);
	rmq->in_sysex = false;
	rmq->stream.tail = rmq->stream.head;
	if (hard) {
		memset(&rmq->stream, 0, sizeof(rmq->stream));
		memset(rmq->notes, 0, sizeof(rmq->notes));
	}
	return 0;
}

static int rmq_set_thru(struct file *file, unsigned long on)
{
	guard(mutex)(&rmq->lock);
	rmq->sink = &rmq_sinks[!!on];
	return 0;
}

static int __init rmq_setup(void)
{
	rmq = kzalloc(sizeof(*rmq), GFP_KERNEL);
	if (!rmq)
		return -ENOMEM;
	mutex_init(&rmq->lock);
	INIT_WORK(&rmq->work, rmq_output_work);
	init_waitqueue_head(&rmq->stream.sleep);
	rmq->sink = &rmq_sinks[0];
	return 0;
}

static const command_fn rmq_commands[] = {
	rmq_resize,
	rmq_drain,
	rmq_reset,
	rmq_set_thru,
};

static long rmq_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	return run_command(rmq_commands, ARRAY_SIZE(rmq_commands), file, cmd, arg);
}

static const struct file_operations rmq_fops = {
	.owner = THIS_MODULE,
	.write = rmq_write,
	.unlocked_ioctl = rmq_ioctl,
};

static struct miscdevice rmq_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "rawmidq",
	.fops = &rmq_fops,
};

static int __init rmq_init(void)
{
	return rmq_setup() ?: misc_register(&rmq_device);
}
module_init(rmq_init);

MODULE_DESCRIPTION("A raw MIDI port in loopback");
MODULE_LICENSE("GPL");
