// SPDX-License-Identifier: GPL-2.0
/* Channels over a short-range radio link. */
#include <linux/delay.h>
#include <linux/workqueue.h>
#include "numbered.h"

#define RFC_WINDOW	32

enum { RFC_CLOSED, RFC_CONNECTING, RFC_OPEN };
enum { RFC_BASIC, RFC_RELIABLE };

struct rfc_radio {
	unsigned int mtu;
};

struct rfc_link {
	const struct rfc_radio *radio;
	struct list_head channels;
	unsigned int users;
	unsigned long sent;
	u8 key[16];
	char name[248];
};

struct rfc_window {
	unsigned int next;
	u16 lengths[RFC_WINDOW];
};

struct rfc_chan {
	struct list_head node;
	struct rfc_link *link;
	int state, mode;
	union {
		unsigned long flush_us;
		struct rfc_window *window;
	};
};

static const struct rfc_radio rfc_radio = { 672 };
static struct rfc_link *rfc_link;
static DEFINE_MUTEX(rfc_lock);

static void rfc_idle_work(struct work_struct *work)
{
	guard(mutex)(&rfc_lock);
	if (!rfc_link || rfc_link->users)
		return;
	kfree_sensitive(rfc_link);
	rfc_link = NULL;
}

static DECLARE_DELAYED_WORK(rfc_idle_timer, rfc_idle_work);

static int rfc_link_up(struct file *file, unsigned long arg)
{
	guard(mutex)(&rfc_lock);
	if (rfc_link)
		return -EALREADY;
	rfc_link = kzalloc(sizeof(*rfc_link), GFP_KERNEL);
	if (!rfc_link)
		return -ENOMEM;
	rfc_link->radio = &rfc_radio;
	INIT_LIST_HEAD(&rfc_link->channels);
	return 0;
}

static int rfc_connect(struct file *file, unsigned long arg)
{
	struct rfc_chan *chan = file->private_data;

	guard(mutex)(&rfc_lock);
	if (!rfc_link || chan->state != RFC_CLOSED)
		return -EBADFD;
	chan->link = rfc_link;
	chan->state = RFC_CONNECTING;
	return 0;
}

static int rfc_confirm(struct file *file, unsigned long arg)
{
	struct rfc_chan *chan = file->private_data;

	guard(mutex)(&rfc_lock);
	if (chan->state != RFC_CONNECTING)
		return -EBADFD;
	chan->link->users++;
	list_add_tail(&chan->node, &chan->link->channels);
	chan->state = RFC_OPEN;
	return 0;
}

static int rfc_disconnect(struct file *file, unsigned long linger_ms)
{
	struct rfc_chan *chan = file->private_data;

	if (READ_ONCE(chan->state) != RFC_OPEN)
		return -ENOTCONN;
	if (linger_ms)
		msleep(linger_ms);
	guard(mutex)(&rfc_lock);
	list_del(&chan->node);
	chan->link->users--;
	chan->link = NULL;
	chan->state = RFC_CLOSED;
	return 0;
}

static int rfc_set_mode(struct file *file, unsigned long mode)
{
	struct rfc_chan *chan = file->private_data;
	struct rfc_window *window = NULL;

	if (mode > RFC_RELIABLE)
		return -EINVAL;
	if (mode == RFC_RELIABLE) {
		window = kzalloc(sizeof(*window), GFP_KERNEL);
		if (!window)
			return -ENOMEM;
	}
	guard(mutex)(&rfc_lock);
	if (chan->mode == RFC_RELIABLE)
		kfree(chan->window);
	chan->window = window;
	chan->mode = mode;
	return 0;
}

static int rfc_set_flush(struct file *file, unsigned long ms)
{
	struct rfc_chan *chan = file->private_data;

	if (ms > U16_MAX)
		return -EINVAL;
	guard(mutex)(&rfc_lock);
	chan->flush_us = ms * USEC_PER_MSEC;
	return 0;
}

static int rfc_idle(struct file *file, unsigned long ms)
{
	mod_delayed_work(system_wq, &rfc_idle_timer, msecs_to_jiffies(ms));
	return 0;
}

static ssize_t rfc_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct rfc_chan *chan = file->private_data;

	guard(mutex)(&rfc_lock);
	if (chan->state != RFC_OPEN)
		return -ENOTCONN;
	len = min_t(size_t, len, chan->link->radio->mtu);
	if (chan->mode == RFC_RELIABLE)
		chan->window->lengths[chan->window->next++ % RFC_WINDOW] = len;
	chan->link->sent += len;
	return len;
}

static int rfc_open(struct inode *inode, struct file *file)
{
	struct rfc_chan *chan = kzalloc(sizeof(*chan), GFP_KERNEL);

	file->private_data = chan;
	return chan ? 0 : -ENOMEM;
}

static const command_fn rfc_commands[] = {
	rfc_link_up,
	rfc_connect,
	rfc_confirm,
	rfc_disconnect,
	rfc_set_mode,
	rfc_set_flush,
	rfc_idle,
};

static long rfc_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	return run_command(rfc_commands, ARRAY_SIZE(rfc_commands), file, cmd, arg);
}

static const struct file_operations rfc_fops = {
	.owner = THIS_MODULE,
	.open = rfc_open,
	.write = rfc_write,
	.unlocked_ioctl = rfc_ioctl,
};

static struct miscdevice rfc_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "rfchan",
	.fops = &rfc_fops,
};

module_misc_device(rfc_device);

MODULE_DESCRIPTION("Channels over a short-range radio link");
MODULE_LICENSE("GPL");
