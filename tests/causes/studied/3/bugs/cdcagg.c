// SPDX-License-Identifier: GPL-2.0
/* USB Ethernet that packs datagrams into blocks. */
#include <linux/delay.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/timer.h>
#include <linux/uaccess.h>
#include <linux/workqueue.h>

#define FIRST_COMMAND	100
#define MAX_DATAGRAMS	16
#define MAX_DATAGRAM	1514

struct agg_notify {
	u32 speed;
	u32 changes;
	bool carrier;
};

struct agg_datagram {
	u8 *data;
	unsigned int len;
};

static void agg_tx_timeout(struct timer_list *timer);
static void agg_link_work(struct work_struct *work);

static DEFINE_MUTEX(agg_mutex);
static DEFINE_SPINLOCK(agg_tx_lock);
static DEFINE_TIMER(agg_tx_timer, agg_tx_timeout);
static DECLARE_WORK(agg_link, agg_link_work);

static struct {
	struct agg_datagram queue[MAX_DATAGRAMS];
	unsigned int queued;
	u16 divisor, remainder, max_block;
	bool halted;
	struct agg_notify *notify;
	u64 tx_bytes, tx_blocks, tx_dropped;
} agg = { .divisor = 4, .max_block = 16384 };

static void agg_tx_timeout(struct timer_list *timer)
{
	unsigned int offset = 12;

	guard(spinlock)(&agg_tx_lock);
	for (unsigned int i = 0; i < agg.queued; i++) {
		offset = roundup(offset, agg.divisor) + agg.remainder + agg.queue[i].len;
		kfree(agg.queue[i].data);
		if (offset > agg.max_block)
			agg.tx_dropped++;
	}
	agg.queued = 0;
	agg.tx_bytes += offset;
	agg.tx_blocks++;
}

static int agg_enqueue(u8 *data, unsigned int len)
{
	guard(spinlock_bh)(&agg_tx_lock);
	if (agg.queued == MAX_DATAGRAMS)
		return -ENOBUFS;
	agg.queue[agg.queued++] = (struct agg_datagram){ data, len };
	if (!timer_pending(&agg_tx_timer))
		mod_timer(&agg_tx_timer, jiffies + 2);
	return 0;
}

static int agg_halted_xmit(u8 *data, unsigned int len)
{
	pr_debug("cdcagg: endpoint is halted, dropping %u bytes\n", len);
	agg.tx_dropped++;
	kfree(data);
	return -EPIPE;
}

static int (*agg_xmit)(u8 *data, unsigned int len) = agg_enqueue;

static ssize_t cdcagg_write(struct file *file, const char __user *from, size_t len, loff_t *pos)
{
	u8 *data;
	int err;

	if (!len || len > MAX_DATAGRAM)
		return -EMSGSIZE;
	data = memdup_user(from, len);
	if (IS_ERR(data))
		return PTR_ERR(data);
	guard(mutex)(&agg_mutex);
	err = agg_xmit(data, len);
	if (err) {
		kfree(data);
		return err;
	}
	return len;
}

static u32 agg_query_speed(void)
{
	msleep(20);
	return agg.halted ? 0 : 480;
}

static void agg_link_work(struct work_struct *work)
{
	u32 speed;

	if (!agg.notify)
		return;
	speed = agg_query_speed();
	if (speed != agg.notify->speed)
		agg.notify->changes++;
	agg.notify->speed = speed;
	agg.notify->carrier = speed;
}

static int agg_resume(unsigned long arg)
{
	if (!agg.notify)
		agg.notify = kzalloc(sizeof(*agg.notify), GFP_KERNEL);
	return agg.notify ? 0 : -ENOMEM;
}

static int agg_suspend(unsigned long arg)
{
	kfree(agg.notify);
	agg.notify = NULL;
	return 0;
}

static int agg_link_changed(unsigned long arg)
{
	schedule_work(&agg_link);
	return 0;
}

static int agg_set_halt(unsigned long arg)
{
	agg.halted = arg;
	agg_xmit = arg ? agg_halted_xmit : agg_enqueue;
	return 0;
}

static int agg_set_alignment(unsigned long arg)
{
	u16 divisor = arg, remainder = arg >> 16;

	if (divisor & (divisor - 1) || divisor > agg.max_block || remainder > divisor)
		return -EINVAL;
	guard(spinlock_bh)(&agg_tx_lock);
	agg.divisor = divisor;
	agg.remainder = remainder;
	return 0;
}

static int agg_set_block_size(unsigned long arg)
{
	guard(spinlock_bh)(&agg_tx_lock);
	agg.max_block = clamp(arg, 2048UL, 32768UL);
	agg.divisor = min(agg.divisor, agg.max_block);
	return 0;
}

static int agg_get_speed(unsigned long arg)
{
	return agg.notify ? agg.notify->speed : 0;
}

static int (*const cdcagg_commands[])(unsigned long arg) = {
	agg_resume,
	agg_suspend,
	agg_link_changed,
	agg_set_halt,
	agg_set_alignment,
	agg_set_block_size,
	agg_get_speed,
};

static long cdcagg_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	cmd -= FIRST_COMMAND;
	if (cmd >= ARRAY_SIZE(cdcagg_commands))
		return -ENOTTY;

	guard(mutex)(&agg_mutex);
	return cdcagg_commands[cmd](arg);
}

static const struct file_operations cdcagg_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = cdcagg_ioctl,
	.write = cdcagg_write,
};

static struct miscdevice cdcagg_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "cdcagg",
	.fops = &cdcagg_fops,
};
module_misc_device(cdcagg_device);

MODULE_DESCRIPTION("USB Ethernet that packs datagrams into blocks");
MODULE_LICENSE("GPL");
