// SPDX-License-Identifier: GPL-2.0
/* Sound streams that are looped back. */
#include <linux/hrtimer.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>
#include <linux/workqueue.h>

#define PCL_FIRST_IOCTL	100
#define PCL_CABLES	4
#define PCL_TICK	ms_to_ktime(4)
#define PCL_TICK_FRAMES	192
#define PCL_FRAMES	(16 * PCL_TICK_FRAMES)

struct pcl_stream {
	struct hrtimer timer;
	struct work_struct elapsed;
	ktime_t fed_at;
	struct pcl_stream *sink;
	u8 *area;
	unsigned int frame_bytes;
	unsigned int position;
	unsigned int period;
	atomic_t pending;
	unsigned long periods;
	int cable;
	bool running;
};

static struct pcl_stream *pcl_captures[PCL_CABLES];
static DEFINE_MUTEX(pcl_mutex);

static void pcl_elapsed(struct work_struct *work)
{
	struct pcl_stream *stream = container_of(work, struct pcl_stream, elapsed);

	while (atomic_read(&stream->pending) >= stream->period) {
		atomic_sub(stream->period, &stream->pending);
		stream->periods++;
	}
}

static enum hrtimer_restart pcl_tick(struct hrtimer *timer)
{
	struct pcl_stream *stream = container_of(timer, struct pcl_stream, timer);

	/* What has been played is silenced. */
	memset(stream->area + stream->position * stream->frame_bytes, 0,
	       PCL_TICK_FRAMES * stream->frame_bytes);
	stream->position = (stream->position + PCL_TICK_FRAMES) % PCL_FRAMES;
	if (stream->sink)
		stream->sink->fed_at = ktime_get();
	if (atomic_add_return(PCL_TICK_FRAMES, &stream->pending) >= stream->period)
		schedule_work(&stream->elapsed);
	hrtimer_forward_now(timer, PCL_TICK);
	return HRTIMER_RESTART;
}

static long pcl_set_channels(struct pcl_stream *stream, unsigned long channels)
{
	if (stream->running)
		return -EBUSY;
	if (!channels || channels > 8)
		return -EINVAL;
	stream->frame_bytes = channels * sizeof(s16);
	return 0;
}

static long pcl_set_period(struct pcl_stream *stream, unsigned long bytes)
{
	if (!bytes || bytes > PCL_FRAMES * stream->frame_bytes)
		return -EINVAL;
	stream->period = bytes / stream->frame_bytes;
	return 0;
}

static long pcl_prepare(struct pcl_stream *stream, unsigned long unused)
{
	if (stream->running)
		return -EBUSY;
	vfree(stream->area);
	stream->area = vzalloc(PCL_FRAMES * stream->frame_bytes);
	stream->position = 0;
	atomic_set(&stream->pending, 0);
	return stream->area ? 0 : -ENOMEM;
}

static long pcl_trigger(struct pcl_stream *stream, unsigned long start)
{
	if (!stream->area)
		return -EBADFD;
	stream->running = start;
	if (start)
		hrtimer_start(&stream->timer, PCL_TICK, HRTIMER_MODE_REL_SOFT);
	else
		hrtimer_cancel(&stream->timer);
	return 0;
}

static long pcl_capture(struct pcl_stream *stream, unsigned long cable)
{
	if (cable >= PCL_CABLES || pcl_captures[cable] || stream->cable >= 0)
		return -EINVAL;
	pcl_captures[cable] = stream;
	stream->cable = cable;
	return 0;
}

static long pcl_route(struct pcl_stream *stream, unsigned long cable)
{
	if (stream->running)
		return -EBUSY;
	stream->sink = cable < PCL_CABLES ? pcl_captures[cable] : NULL;
	return 0;
}

static long pcl_delay(struct pcl_stream *stream, unsigned long unused)
{
	return stream->fed_at ? ktime_us_delta(ktime_get(), stream->fed_at) : 0;
}

static long (*const pcl_ioctls[])(struct pcl_stream *, unsigned long) = {
	pcl_set_channels, pcl_set_period, pcl_prepare, pcl_trigger, pcl_capture, pcl_route,
	pcl_delay,
};

static long pcl_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	cmd -= PCL_FIRST_IOCTL;
	if (cmd >= ARRAY_SIZE(pcl_ioctls))
		return -ENOTTY;
	guard(mutex)(&pcl_mutex);
	return pcl_ioctls[cmd](file->private_data, arg);
}

static int pcl_open(struct inode *inode, struct file *file)
{
	struct pcl_stream *stream = kzalloc(sizeof(*stream), GFP_KERNEL);

	if (!stream)
		return -ENOMEM;
	hrtimer_init(&stream->timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_SOFT);
	stream->timer.function = pcl_tick;
	INIT_WORK(&stream->elapsed, pcl_elapsed);
	stream->frame_bytes = 2 * sizeof(s16);
	stream->period = PCL_FRAMES / 4;
	stream->cable = -1;
	file->private_data = stream;
	return 0;
}

static int pcl_release(struct inode *inode, struct file *file)
{
	struct pcl_stream *stream = file->private_data;

	hrtimer_cancel(&stream->timer);
	cancel_work_sync(&stream->elapsed);
	mutex_lock(&pcl_mutex);
	if (stream->cable >= 0)
		pcl_captures[stream->cable] = NULL;
	mutex_unlock(&pcl_mutex);
	vfree(stream->area);
	kfree(stream);
	return 0;
}

static const struct file_operations pcl_fops = {
	.owner = THIS_MODULE,
	.open = pcl_open,
	.release = pcl_release,
	.unlocked_ioctl = pcl_ioctl,
};

static struct miscdevice pcl_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "pcmloop",
	.fops = &pcl_fops,
};
module_misc_device(pcl_device);

MODULE_DESCRIPTION("Sound streams that are looped back");
MODULE_LICENSE("GPL");
