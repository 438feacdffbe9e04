// SPDX-License-Identifier: GPL-2.0
/* An ATM adapter in loopback. Each open file is a virtual circuit. */
#include <linux/delay.h>
#include <linux/interrupt.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/skbuff.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#define ATMVC_CELL	48
#define ATMVC_MAX_SDU	9180
#define ATMVC_BACKLOG	64

enum { ATMVC_SET_AAL = 100, ATMVC_SET_SDU, ATMVC_SET_RATE, ATMVC_BEST_EFFORT, ATMVC_GET_CELLS };

struct atmvc_shaper {
	unsigned int peak_rate;
	unsigned int interval_ns;
	unsigned long updates;
};

struct atmvc_vcc {
	struct mutex config_lock;	/* guards send and shaper */
	int (*send)(struct atmvc_vcc *vcc, struct sk_buff *skb);
	struct atmvc_shaper *shaper;
	unsigned int max_sdu;
	struct sk_buff *rx_skb;
	struct sk_buff_head tx_queue, rx_queue;
	struct tasklet_struct tasklet;
	unsigned long cells, dropped;
};

static void atmvc_rx_cell(struct atmvc_vcc *vcc, const u8 *data, unsigned int len, bool last)
{
	struct sk_buff *fresh;

	vcc->cells++;
	if (vcc->rx_skb->len + len > vcc->max_sdu) {
		vcc->dropped++;
		skb_trim(vcc->rx_skb, 0);
		return;
	}
	skb_put_data(vcc->rx_skb, data, len);
	if (!last)
		return;

	fresh = skb_queue_len(&vcc->rx_queue) < ATMVC_BACKLOG ? dev_alloc_skb(vcc->max_sdu) : NULL;
	if (!fresh) {
		vcc->dropped++;
		skb_trim(vcc->rx_skb, 0);
		return;
	}
	skb_queue_tail(&vcc->rx_queue, vcc->rx_skb);
	vcc->rx_skb = fresh;
}

static void atmvc_tasklet(struct tasklet_struct *tasklet)
{
	struct atmvc_vcc *vcc = from_tasklet(vcc, tasklet, tasklet);
	struct sk_buff *skb;

	while ((skb = skb_dequeue(&vcc->tx_queue))) {
		while (skb->len) {
			unsigned int len = min(skb->len, ATMVC_CELL);

			atmvc_rx_cell(vcc, skb->data, len, len == skb->len);
			skb_pull(skb, len);
		}
		consume_skb(skb);
	}
}

static int atmvc_aal5_send(struct atmvc_vcc *vcc, struct sk_buff *skb)
{
	if (skb->len > vcc->max_sdu)
		return -EMSGSIZE;
	skb_queue_tail(&vcc->tx_queue, skb);
	tasklet_schedule(&vcc->tasklet);
	return 0;
}

static int atmvc_aal0_send(struct atmvc_vcc *vcc, struct sk_buff *skb)
{
	if (skb->len != ATMVC_CELL) {
		vcc->dropped++;
		kfree_skb(skb);
		return -EINVAL;
	}
	skb_queue_tail(&vcc->tx_queue, skb);
	tasklet_schedule(&vcc->tasklet);
	return 0;
}

static ssize_t atmvc_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct atmvc_vcc *vcc = file->private_data;
	struct sk_buff *skb;
	int err = -EFAULT;

	if (!len || len > ATMVC_MAX_SDU)
		return -EMSGSIZE;
	skb = alloc_skb(len, GFP_KERNEL);
	if (!skb)
		return -ENOMEM;
	if (copy_from_user(skb_put(skb, len), buf, len))
		goto free;
	mutex_lock(&vcc->config_lock);
	err = vcc->send(vcc, skb);
	mutex_unlock(&vcc->config_lock);
	if (err)
		goto free;
	return len;
free:
	kfree_skb(skb);
	return err;
}

static ssize_t atmvc_read(struct file *file, char __user *buf, size_t len, loff_t *pos)
{
	struct atmvc_vcc *vcc = file->private_data;
	struct sk_buff *skb = skb_dequeue(&vcc->rx_queue);
	ssize_t ret;

	if (!skb)
		return 0;
	ret = min_t(size_t, len, skb->len);
	if (copy_to_user(buf, skb->data, ret))
		ret = -EFAULT;
	consume_skb(skb);
	return ret;
}

static long atmvc_set_aal(struct atmvc_vcc *vcc, unsigned long aal)
{
	if (aal != 0 && aal != 5)
		return -EPROTONOSUPPORT;
	guard(mutex)(&vcc->config_lock);
	vcc->send = aal ? atmvc_aal5_send : atmvc_aal0_send;
	return 0;
}

static long atmvc_set_sdu(struct atmvc_vcc *vcc, unsigned long size)
{
	if (size < ATMVC_CELL || size > ATMVC_MAX_SDU)
		return -EINVAL;
	guard(mutex)(&vcc->config_lock);
	tasklet_disable(&vcc->tasklet);
	vcc->max_sdu = size;
	skb_trim(vcc->rx_skb, 0);
	tasklet_enable(&vcc->tasklet);
	return 0;
}

static long atmvc_set_rate(struct atmvc_vcc *vcc, unsigned long rate)
{
	if (!rate || rate > NSEC_PER_SEC)
		return -EINVAL;
	guard(mutex)(&vcc->config_lock);
	if (!vcc->shaper) {
		vcc->shaper = kzalloc(sizeof(*vcc->shaper), GFP_KERNEL);
		if (!vcc->shaper)
			return -ENOMEM;
	}
	/* The scheduler table may change only once the cell FIFO has drained. */
	msleep(20);
	vcc->shaper->peak_rate = rate;
	vcc->shaper->interval_ns = NSEC_PER_SEC / rate;
	vcc->shaper->updates++;
	return 0;
}

static long atmvc_best_effort(struct atmvc_vcc *vcc, unsigned long unused)
{
	kfree(vcc->shaper);
	vcc->shaper = NULL;
	return 0;
}

static long atmvc_get_cells(struct atmvc_vcc *vcc, unsigned long unused)
{
	return vcc->cells & LONG_MAX;
}

static long (*const atmvc_ioctls[])(struct atmvc_vcc *, unsigned long) = {
	atmvc_set_aal, atmvc_set_sdu, atmvc_set_rate, atmvc_best_effort, atmvc_get_cells,
};

static long atmvc_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	if (cmd < ATMVC_SET_AAL || cmd > ATMVC_GET_CELLS)
		return -ENOTTY;
	return atmvc_ioctls[cmd - ATMVC_SET_AAL](file->private_data, arg);
}

static int atmvc_open(struct inode *inode, struct file *file)
{
	struct atmvc_vcc *vcc = kzalloc(sizeof(*vcc), GFP_KERNEL);

	if (!vcc)
		return -ENOMEM;
	vcc->max_sdu = 4 * ATMVC_CELL;
	vcc->rx_skb = dev_alloc_skb(vcc->max_sdu);
	if (!vcc->rx_skb) {
		kfree(vcc);
		return -ENOMEM;
	}
	vcc->send = atmvc_aal5_send;
	mutex_init(&vcc->config_lock);
	skb_queue_head_init(&vcc->tx_queue);
	skb_queue_head_init(&vcc->rx_queue);
	tasklet_setup(&vcc->tasklet, atmvc_tasklet);
	file->private_data = vcc;
	return 0;
}

static int atmvc_release(struct inode *inode, struct file *file)
{
	struct atmvc_vcc *vcc = file->private_data;

	tasklet_kill(&vcc->tasklet);
	skb_queue_purge(&vcc->tx_queue);
	skb_queue_purge(&vcc->rx_queue);
	consume_skb(vcc->rx_skb);
	kfree(vcc->shaper);
	kfree(vcc);
	return 0;
}

static const struct file_operations atmvc_fops = {
	.owner = THIS_MODULE,
	.open = atmvc_open,
	.release = atmvc_release,
	.read = atmvc_read,
	.write = atmvc_write,
	.unlocked_ioctl = atmvc_ioctl,
};

static struct miscdevice atmvc_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "atmvc",
	.fops = &atmvc_fops,
};
module_misc_device(atmvc_misc);

MODULE_DESCRIPTION("ATM virtual circuits in loopback");
MODULE_LICENSE("GPL");
