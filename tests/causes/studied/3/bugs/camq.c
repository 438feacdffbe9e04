// SPDX-License-Identifier: GPL-2.0
/* The buffer queue of a USB camera. */
#include <linux/delay.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>
#include <linux/workqueue.h>

#define FIRST_COMMAND	100
#define MAX_BUFFERS	8
#define MAX_BANDWIDTH	3072

struct cam_buffer {
	struct list_head node;
	u8 *pixels;
	unsigned int sequence;
	bool queued;
};

static void cam_frame_work(struct work_struct *work);

static DEFINE_MUTEX(cam_mutex);
static DECLARE_DELAYED_WORK(cam_frame, cam_frame_work);
static LIST_HEAD(cam_active);

static struct {
	struct cam_buffer *buffers[MAX_BUFFERS];
	unsigned int count, width, height, sequence, exposure;
	bool streaming;
} cam = { .width = 64, .height = 48 };

static void cam_frame_work(struct work_struct *work)
{
	struct cam_buffer *buffer;

	usleep_range(cam.exposure, cam.exposure + 100);
	guard(mutex)(&cam_mutex);
	if (!cam.streaming)
		return;
	buffer = list_first_entry_or_null(&cam_active, struct cam_buffer, node);
	if (buffer) {
		list_del(&buffer->node);
		for (unsigned int y = 0; y < cam.height; y++)
			memset(buffer->pixels + y * cam.width * 2, y + cam.sequence, cam.width * 2);
		buffer->sequence = cam.sequence++;
		buffer->queued = false;
	}
	schedule_delayed_work(&cam_frame, 2);
}

static int cam_free_buffers(unsigned long arg)
{
	if (cam.streaming)
		return -EBUSY;
	while (cam.count) {
		struct cam_buffer *buffer = cam.buffers[--cam.count];

		if (buffer->queued)
			list_del(&buffer->node);
		vfree(buffer->pixels);
		kfree(buffer);
	}
	return 0;
}

static int cam_request_buffers(unsigned long count)
{
	if (cam.count || count > MAX_BUFFERS)
		return -EBUSY;
	while (cam.count < count) {
		struct cam_buffer *buffer = kzalloc(sizeof(*buffer), GFP_KERNEL);

		if (!buffer)
			break;
		buffer->pixels = vmalloc(cam.width * cam.height * 2);
		if (!buffer->pixels) {
			kfree(buffer);
			break;
		}
		cam.buffers[cam.count++] = buffer;
	}
	return cam.count;
}

static int cam_set_format(unsigned long arg)
{
	if (cam.streaming)
		return -EBUSY;
	cam.width = clamp(arg & 0xffff, 32UL, 640UL);
	cam.height = clamp(arg >> 16, 24UL, 480UL);
	return 0;
}

static int cam_queue_buffer(unsigned long index)
{
	if (index >= cam.count || cam.buffers[index]->queued)
		return -EINVAL;
	cam.buffers[index]->queued = true;
	list_add_tail(&cam.buffers[index]->node, &cam_active);
	return 0;
}

static int cam_start_streaming(unsigned long bandwidth)
{
	if (cam.streaming)
		return -EBUSY;
	if (bandwidth > MAX_BANDWIDTH) {
		for (unsigned int i = 0; i < cam.count; i++)
			cam.buffers[i]->queued = false;
		return -ENOSPC;
	}
	cam.streaming = true;
	schedule_delayed_work(&cam_frame, 1);
	return 0;
}

static void cam_return_buffers(void)
{
	struct cam_buffer *buffer, *next;

	list_for_each_entry_safe(buffer, next, &cam_active, node) {
		list_del(&buffer->node);
		buffer->queued = false;
	}
}

static int cam_stop_streaming(unsigned long arg)
{
	cam.streaming = false;
	cancel_delayed_work(&cam_frame);
	cam_return_buffers();
	return 0;
}

static int cam_set_exposure(unsigned long us)
{
	cam.exposure = min(us, 100000UL);
	return 0;
}

static int cam_suspend(unsigned long arg)
{
	cam.streaming = false;
	cancel_delayed_work_sync(&cam_frame);
	cam_return_buffers();
	return 0;
}

static int (*const camq_commands[])(unsigned long arg) = {
	cam_request_buffers,
	cam_free_buffers,
	cam_set_format,
	cam_queue_buffer,
	cam_start_streaming,
	cam_stop_streaming,
	cam_set_exposure,
	cam_suspend,
};

static long camq_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	cmd -= FIRST_COMMAND;
	if (cmd >= ARRAY_SIZE(camq_commands))
		return -ENOTTY;

	guard(mutex)(&cam_mutex);
	return camq_commands[cmd](arg);
}

static const struct file_operations camq_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = camq_ioctl,
};

static struct miscdevice camq_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "camq",
	.fops = &camq_fops,
};
module_misc_device(camq_device);

MODULE_DESCRIPTION("The buffer queue of a USB camera");
MODULE_LICENSE("GPL");
