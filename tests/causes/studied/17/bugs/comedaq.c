// SPDX-License-Identifier: GPL-2.0
/* A data acquisition card, with single conversions and a stream of scans. */
#include <linux/sizes.h>
#include <linux/sort.h>
#include <linux/timer.h>
#include <linux/vmalloc.h>
#include "frontend.h"

#define COMEDAQ_CHANNELS	16
#define COMEDAQ_FIFO_DEPTH	16
#define COMEDAQ_MAX_SAMPLES	64
#define COMEDAQ_MAX_BUFFER	SZ_1M

enum { COMEDAQ_CMD = FIRST_IOCTL, COMEDAQ_CANCEL, COMEDAQ_BUFCONFIG, COMEDAQ_INSN, COMEDAQ_INFO };

struct comedaq_cmd {
	unsigned int first_channel, scan_len, flags;
};

struct comedaq_async {
	struct comedaq_cmd cmd;
	u16 *buf;
	unsigned int buf_samples, written, consumed, scan_progress;
	bool running;
	struct timer_list timer;
};

struct comedaq_subdevice {
	int (*insn_read)(unsigned int channel, unsigned int count);
	struct comedaq_async *async;
};

static DEFINE_MUTEX(comedaq_mutex);
static struct comedaq_subdevice comedaq_subdevices[2];

static u16 comedaq_convert(unsigned int channel)
{
	udelay(4);
	return 0x8000 + channel * 0x200 + (jiffies & 0x3f);
}

static int comedaq_compare(const void *a, const void *b)
{
	return *(const u16 *)a - *(const u16 *)b;
}

/* Returns the median of @count conversions. */
static int comedaq_ai_insn_read(unsigned int channel, unsigned int count)
{
	u16 samples[COMEDAQ_FIFO_DEPTH];

	for (unsigned int i = 0; i < count; i++)
		samples[i] = comedaq_convert(channel);
	sort(samples, count, sizeof(*samples), comedaq_compare, NULL);
	return samples[count / 2];
}

static int comedaq_di_insn_read(unsigned int channel, unsigned int count)
{
	unsigned int high = 0;

	for (unsigned int i = 0; i < count; i++)
		high += comedaq_convert(channel) & 1;
	return high > count / 2;
}

static void comedaq_drain_fifo(struct timer_list *timer)
{
	struct comedaq_async *async = from_timer(async, timer, timer);

	for (int i = 0; i < COMEDAQ_FIFO_DEPTH; i++) {
		u16 sample = comedaq_convert(async->cmd.first_channel + async->scan_progress);

		async->buf[async->written++ % async->buf_samples] = sample;
		async->scan_progress = (async->scan_progress + 1) % async->cmd.scan_len;
	}
	mod_timer(timer, jiffies + msecs_to_jiffies(12));
}

static int comedaq_buf_alloc(struct comedaq_async *async, size_t size)
{
	vfree(async->buf);
	async->buf = NULL;
	if (size > COMEDAQ_MAX_BUFFER)
		return -EPERM;
	async->buf = vzalloc(size);
	if (!async->buf)
		return -ENOMEM;
	async->buf_samples = size / sizeof(u16);
	async->written = 0;
	async->consumed = 0;
	return 0;
}

static int comedaq_do_cmd(struct comedaq_async *async, unsigned long arg)
{
	struct comedaq_cmd *cmd = &async->cmd;

	cmd->first_channel = ARG_ID(arg);
	cmd->scan_len = ARG_VALUE(arg);
	cmd->flags = ARG_FLAGS(arg);
	if (!cmd->scan_len || cmd->first_channel + cmd->scan_len > COMEDAQ_CHANNELS)
		return -EINVAL;
	if (async->running)
		return -EBUSY;
	if (!async->buf_samples)
		return -ENOBUFS;
	async->scan_progress = 0;
	async->running = true;
	mod_timer(&async->timer, jiffies + 1);
	return 0;
}

static int comedaq_do_insn(unsigned int channel, unsigned int count, unsigned int subdevice)
{
	if (subdevice >= ARRAY_SIZE(comedaq_subdevices) || channel >= COMEDAQ_CHANNELS)
		return -EINVAL;
	if (!count || count > COMEDAQ_MAX_SAMPLES)
		return -EINVAL;
	return comedaq_subdevices[subdevice].insn_read(channel, count);
}

static long comedaq_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct comedaq_async *async = comedaq_subdevices[0].async;

	guard(mutex)(&comedaq_mutex);
	switch (cmd) {
	case COMEDAQ_CMD:
		return comedaq_do_cmd(async, arg);
	case COMEDAQ_CANCEL:
		timer_delete_sync(&async->timer);
		async->running = false;
		return 0;
	case COMEDAQ_BUFCONFIG:
		if (async->running)
			return -EBUSY;
		return comedaq_buf_alloc(async, (ARG_VALUE(arg) ?: 1) * PAGE_SIZE);
	case COMEDAQ_INSN:
		return comedaq_do_insn(ARG_ID(arg), ARG_VALUE(arg), ARG_FLAGS(arg));
	case COMEDAQ_INFO:
		return async->buf_samples / (async->cmd.scan_len ?: 1);
	}
	return -ENOTTY;
}

static ssize_t comedaq_read(struct file *file, char __user *buf, size_t len, loff_t *pos)
{
	struct comedaq_async *async = comedaq_subdevices[0].async;
	unsigned int start, count;

	guard(mutex)(&comedaq_mutex);
	if (!async->running)
		return 0;
	start = async->consumed % async->buf_samples;
	count = min(READ_ONCE(async->written) - async->consumed, async->buf_samples - start);
	count = min_t(size_t, count, len / sizeof(u16));
	if (copy_to_user(buf, async->buf + start, count * sizeof(u16)))
		return -EFAULT;
	async->consumed += count;
	return count * sizeof(u16);
}

static const struct file_operations comedaq_fops = {
	.owner = THIS_MODULE,
	.read = comedaq_read,
	.unlocked_ioctl = comedaq_ioctl,
};

static struct miscdevice comedaq_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "comedaq",
	.fops = &comedaq_fops,
};

static int __init comedaq_init(void)
{
	struct comedaq_async *async = kzalloc(sizeof(*async), GFP_KERNEL);
	int err;

	if (!async)
		return -ENOMEM;
	timer_setup(&async->timer, comedaq_drain_fifo, 0);
	comedaq_subdevices[0].async = async;
	comedaq_subdevices[0].insn_read = comedaq_ai_insn_read;
	comedaq_subdevices[1].insn_read = comedaq_di_insn_read;
	err = comedaq_buf_alloc(async, SZ_16K) ?: misc_register(&comedaq_misc);
	if (err) {
		vfree(async->buf);
		kfree(async);
	}
	return err;
}
module_init(comedaq_init);

MODULE_DESCRIPTION("Data acquisition card");
MODULE_LICENSE("GPL");
