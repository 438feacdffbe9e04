// SPDX-License-Identifier: GPL-2.0
/* Frames packets for a serial line. One open file may watch what goes out. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/rwsem.h>
#include <linux/skbuff.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/workqueue.h>

#define SLP_MTU		1500
#define SLP_SNAP	1100

enum { SLP_FRAMING = 100, SLP_FLOW, SLP_MONITOR, SLP_ESCAPE, SLP_RATE, SLP_STATS };

struct slp_framing {
	unsigned int header_len;
	u8 flag;
};

struct slp_client {
	u8 snap[SLP_SNAP];
	const struct slp_framing *framing;
	unsigned int snap_len;
};

struct slp_line {
	struct rw_semaphore config;
	const struct slp_framing *framing;
	unsigned int header_len;
	unsigned int headroom;
	unsigned int rate;
	bool stopped;
	struct slp_client *monitor;
	DECLARE_BITMAP(escaped, 256);
	struct sk_buff_head queue;
	struct work_struct tx_work;
	u64 tx_bytes;
};

static const struct slp_framing slp_framings[] = {
	{ .header_len = 1, .flag = 0xc0 },
	{ .header_len = 4, .flag = 0x7e },
	{ .header_len = 18, .flag = 0xc0 },
};

static struct slp_line slp_line;

static void slp_capture(struct slp_client *client, struct sk_buff *skb)
{
	unsigned int skip = client->framing->header_len;

	if (skb->len < skip)
		return;
	client->snap_len = min_t(unsigned int, skb->len - skip, SLP_SNAP);
	memcpy(client->snap, skb->data + skip, client->snap_len);
}

static void slp_tx_work(struct work_struct *work)
{
	struct slp_line *line = container_of(work, struct slp_line, tx_work);
	struct sk_buff *skb;

	down_read(&line->config);
	while (!line->stopped && (skb = skb_dequeue(&line->queue))) {
		memset(skb_push(skb, line->header_len), line->framing->flag, line->header_len);
		for (unsigned int i = 0; i < skb->len; i++)
			line->tx_bytes += 1 + test_bit(skb->data[i], line->escaped);
		if (line->monitor)
			slp_capture(line->monitor, skb);
		consume_skb(skb);
	}
	up_read(&line->config);
}

static int slp_set_framing(struct slp_line *line, unsigned long index)
{
	if (index >= ARRAY_SIZE(slp_framings))
		return -EINVAL;
	down_write(&line->config);
	line->framing = &slp_framings[index];
	line->header_len = line->framing->header_len;
	up_write(&line->config);
	return 0;
}

static int slp_set_flow(struct slp_line *line, bool run)
{
	down_write(&line->config);
	line->stopped = !run;
	up_write(&line->config);
	if (run)
		schedule_work(&line->tx_work);
	return 0;
}

static int slp_set_monitor(struct slp_line *line, struct slp_client *client, bool on)
{
	down_write(&line->config);
	client->framing = line->framing;
	line->monitor = on ? client : NULL;
	up_write(&line->config);
	return 0;
}

static int slp_escape(struct slp_line *line, u8 byte)
{
	down_read(&line->config);
	if (byte == line->framing->flag)
		return -EINVAL;
	set_bit(byte, line->escaped);
	up_read(&line->config);
	return 0;
}

static long slp_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct slp_line *line = &slp_line;
	long result;

	switch (cmd) {
	case SLP_FRAMING:
		return slp_set_framing(line, arg);
	case SLP_FLOW:
		return slp_set_flow(line, arg);
	case SLP_MONITOR:
		return slp_set_monitor(line, file->private_data, arg);
	case SLP_ESCAPE:
		return slp_escape(line, arg);
	case SLP_RATE:
		down_write(&line->config);
		line->rate = arg;
		up_write(&line->config);
		return 0;
	case SLP_STATS:
		down_read(&line->config);
		result = line->tx_bytes;
		up_read(&line->config);
		return result;
	}
	return -ENOTTY;
}

static ssize_t slp_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct slp_line *line = &slp_line;
	struct sk_buff *skb;

	if (len > SLP_MTU)
		return -EMSGSIZE;
	skb = alloc_skb(line->headroom + len, GFP_KERNEL);
	if (!skb)
		return -ENOMEM;
	skb_reserve(skb, line->headroom);
	if (copy_from_user(skb_put(skb, len), buf, len)) {
		kfree_skb(skb);
		return -EFAULT;
	}
	skb_queue_tail(&line->queue, skb);
	schedule_work(&line->tx_work);
	return len;
}

static ssize_t slp_read(struct file *file, char __user *buf, size_t len, loff_t *pos)
{
	struct slp_client *client = file->private_data;

	guard(rwsem_write)(&slp_line.config);
	len = min_t(size_t, len, client->snap_len);
	return copy_to_user(buf, client->snap, len) ? -EFAULT : len;
}

static int slp_open(struct inode *inode, struct file *file)
{
	struct slp_client *client = kzalloc(sizeof(*client), GFP_KERNEL);

	if (!client)
		return -ENOMEM;
	file->private_data = client;
	return 0;
}

static int slp_release(struct inode *inode, struct file *file)
{
	flush_work(&slp_line.tx_work);
	kfree(file->private_data);
	return 0;
}

static const struct file_operations slp_fops = {
	.owner = THIS_MODULE,
	.open = slp_open,
	.release = slp_release,
	.read = slp_read,
	.write = slp_write,
	.unlocked_ioctl = slp_ioctl,
};

static struct miscdevice slp_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "slipline",
	.fops = &slp_fops,
};

static int __init slp_init(void)
{
	struct slp_line *line = &slp_line;

	init_rwsem(&line->config);
	skb_queue_head_init(&line->queue);
	INIT_WORK(&line->tx_work, slp_tx_work);
	line->framing = &slp_framings[0];
	line->header_len = line->framing->header_len;
	line->headroom = ALIGN(line->header_len, 8);
	return misc_register(&slp_device);
}
module_init(slp_init);

MODULE_DESCRIPTION("Packet framing for a serial line");
MODULE_LICENSE("GPL");
