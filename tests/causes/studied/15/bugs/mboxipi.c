// SPDX-License-Identifier: GPL-2.0
/* A mailbox to a coprocessor. */
#include <linux/completion.h>
#include <linux/delay.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/timer.h>
#include <linux/uaccess.h>
#include <linux/xarray.h>

#define MBI_FIRST_IOCTL	100
#define MBI_CHANNELS	16
#define MBI_RING	32
#define MBI_TIMEOUT	msecs_to_jiffies(20)
#define MBI_KEEPALIVE	msecs_to_jiffies(80)
#define MBI_MAX_LOG	256

struct mbi_ring {
	unsigned int head;
	u32 words[MBI_RING];
};

struct mbi_chan {
	struct timer_list keepalive;
	struct mbi_ring *ring;
	unsigned int id;
	unsigned int pings;
	bool suspended;
	char name[48];
};

struct mbi_call {
	struct list_head node;
	u32 token;
	u32 result;
	struct completion done;
};

struct mbi_line {
	struct list_head node;
	char *text;
};

static DEFINE_XARRAY(mbi_chans);
/* Held to open and close channels, and for the log. */
static DEFINE_MUTEX(mbi_mutex);
static LIST_HEAD(mbi_log);
static unsigned int mbi_log_lines;
/* Guards the calls and the rings. */
static DEFINE_SPINLOCK(mbi_lock);
static LIST_HEAD(mbi_calls);
static u32 mbi_token;

/* Stands in for the coprocessor's interrupt. */
static void mbi_reply(struct timer_list *timer)
{
	struct mbi_call *call;

	spin_lock(&mbi_lock);
	list_for_each_entry(call, &mbi_calls, node) {
		if (call->token == mbi_token) {
			list_del(&call->node);
			call->result = call->token & 0xff;
			complete(&call->done);
			break;
		}
	}
	spin_unlock(&mbi_lock);
}

static DEFINE_TIMER(mbi_reply_timer, mbi_reply);

static void mbi_push(struct mbi_chan *chan, u32 word)
{
	struct mbi_ring *ring = chan->ring;

	ring->words[ring->head++ % MBI_RING] = word;
}

static void mbi_keepalive(struct timer_list *timer)
{
	struct mbi_chan *chan = from_timer(chan, timer, keepalive);

	spin_lock(&mbi_lock);
	mbi_push(chan, chan->pings++);
	spin_unlock(&mbi_lock);
	if (!READ_ONCE(chan->suspended))
		mod_timer(timer, jiffies + MBI_KEEPALIVE);
}

static long mbi_chan_open(unsigned int id, u32 unused)
{
	struct mbi_chan *chan = kzalloc(sizeof(*chan), GFP_KERNEL);
	int error;

	if (!chan)
		return -ENOMEM;
	chan->id = id;
	snprintf(chan->name, sizeof(chan->name), "ipi%u", id);
	timer_setup(&chan->keepalive, mbi_keepalive, 0);
	guard(mutex)(&mbi_mutex);
	error = xa_insert(&mbi_chans, id, chan, GFP_KERNEL);
	if (error)
		goto free;
	/* The coprocessor powers the channel up. */
	msleep(25);
	chan->ring = kzalloc(sizeof(*chan->ring), GFP_KERNEL);
	if (!chan->ring) {
		xa_erase(&mbi_chans, id);
		error = -ENOMEM;
		goto free;
	}
	mod_timer(&chan->keepalive, jiffies + MBI_KEEPALIVE);
	return 0;

free:
	kfree(chan);
	return error;
}

static long mbi_chan_close(unsigned int id, u32 unused)
{
	struct mbi_chan *chan;

	guard(mutex)(&mbi_mutex);
	scoped_guard(spinlock_bh, &mbi_lock)
		chan = xa_erase(&mbi_chans, id);
	if (!chan)
		return -ENOENT;
	if (!chan->suspended)
		timer_shutdown_sync(&chan->keepalive);
	kfree(chan->ring);
	kfree(chan);
	return 0;
}

static long mbi_chan_suspend(unsigned int id, u32 suspend)
{
	struct mbi_chan *chan;

	guard(mutex)(&mbi_mutex);
	chan = xa_load(&mbi_chans, id);
	if (!chan)
		return -ENOENT;
	WRITE_ONCE(chan->suspended, !!suspend);
	if (!suspend)
		mod_timer(&chan->keepalive, jiffies + MBI_KEEPALIVE);
	return 0;
}

static long mbi_post(unsigned int id, u32 word)
{
	struct mbi_chan *chan;

	guard(spinlock_bh)(&mbi_lock);
	chan = xa_load(&mbi_chans, id);
	if (!chan)
		return -ENOENT;
	mbi_push(chan, word);
	return 0;
}

/* The coprocessor takes as many milliseconds as the word says. */
static long mbi_transact(unsigned int id, u32 word)
{
	struct mbi_call call;
	long error = mbi_post(id, word);

	if (error)
		return error;
	init_completion(&call.done);
	spin_lock_bh(&mbi_lock);
	call.token = ++mbi_token;
	list_add_tail(&call.node, &mbi_calls);
	spin_unlock_bh(&mbi_lock);
	mod_timer(&mbi_reply_timer, jiffies + msecs_to_jiffies(word));
	if (!wait_for_completion_timeout(&call.done, MBI_TIMEOUT))
		return -ETIMEDOUT;
	return call.result;
}

static long (*const mbi_ioctls[])(unsigned int, u32) = {
	mbi_chan_open, mbi_chan_close, mbi_chan_suspend, mbi_post, mbi_transact,
};

/* The argument has a word above the channel. */
static long mbi_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	cmd -= MBI_FIRST_IOCTL;
	if (cmd >= ARRAY_SIZE(mbi_ioctls))
		return -ENOTTY;
	return mbi_ioctls[cmd](arg % MBI_CHANNELS, arg / MBI_CHANNELS);
}

/* Keeps a line of the coprocessor's log. */
static ssize_t mbi_write(struct file *file, const char __user *data, size_t count, loff_t *pos)
{
	struct mbi_line *line;
	char *text;

	if (count > PAGE_SIZE)
		return -EMSGSIZE;
	guard(mutex)(&mbi_mutex);
	if (mbi_log_lines == MBI_MAX_LOG)
		return -ENOSPC;
	text = memdup_user_nul(data, count);
	if (IS_ERR(text))
		return PTR_ERR(text);
	line = kmalloc(sizeof(*line), GFP_KERNEL);
	if (!line) {
		kfree(text);
		return -ENOMEM;
	}
	line->text = text;
	list_add_tail(&line->node, &mbi_log);
	mbi_log_lines++;
	return count;
}

static const struct file_operations mbi_fops = {
	.owner = THIS_MODULE,
	.write = mbi_write,
	.unlocked_ioctl = mbi_ioctl,
};

static struct miscdevice mbi_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "mboxipi",
	.fops = &mbi_fops,
};
module_misc_device(mbi_device);

MODULE_DESCRIPTION("A mailbox to a coprocessor");
MODULE_LICENSE("GPL");
