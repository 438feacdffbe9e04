// SPDX-License-Identifier: GPL-2.0
/* Shares a few periodic clocks among clients, which count their ticks or log them. */
#include <linux/fs.h>
#include <linux/hrtimer.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#define TMX_CLOCKS	2
#define TMX_LOG		16

enum { TMX_PERIOD = 100, TMX_RESET, TMX_START, TMX_STOP, TMX_LOG_MODE, TMX_PRESET };

struct tmx_clock {
	struct hrtimer timer;
	ktime_t period;
	u64 ticks;
};

struct tmx_log {
	unsigned int head;
	ktime_t stamps[TMX_LOG];
};

struct tmx_client {
	struct list_head node;
	struct tmx_clock *clock;
	unsigned int divider, left;
	bool one_shot;
	bool logging;
	union {
		u64 count;
		struct tmx_log *log;
	};
};

static DEFINE_MUTEX(tmx_mutex);
static DEFINE_SPINLOCK(tmx_lock);
static LIST_HEAD(tmx_active);
static struct tmx_clock tmx_clocks[TMX_CLOCKS];

static void tmx_notify(struct tmx_client *client)
{
	if (client->logging)
		client->log->stamps[client->log->head++ % TMX_LOG] = ktime_get();
	else
		client->count++;
}

static enum hrtimer_restart tmx_clock_tick(struct hrtimer *timer)
{
	struct tmx_clock *clock = container_of(timer, struct tmx_clock, timer);
	struct tmx_client *client, *next;

	guard(spinlock)(&tmx_lock);
	clock->ticks++;
	list_for_each_entry_safe(client, next, &tmx_active, node) {
		if (client->clock != clock || --client->left)
			continue;
		tmx_notify(client);
		client->left = client->divider;
		if (client->one_shot)
			list_del(&client->node);
	}
	hrtimer_forward_now(timer, clock->period);
	return HRTIMER_RESTART;
}

static long tmx_set_period(struct tmx_client *client, unsigned long arg)
{
	struct tmx_clock *clock = &tmx_clocks[arg % TMX_CLOCKS];

	if (clock->period)
		hrtimer_cancel(&clock->timer);
	clock->period = ms_to_ktime((arg >> 4) & 0xfff);
	if (!clock->period)
		return 0;
	hrtimer_init(&clock->timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
	clock->timer.function = tmx_clock_tick;
	hrtimer_start(&clock->timer, clock->period, HRTIMER_MODE_REL);
	return 0;
}

static long tmx_reset(struct tmx_client *client, unsigned long arg)
{
	struct tmx_clock *clock = &tmx_clocks[arg % TMX_CLOCKS];
	struct tmx_client *other;

	guard(spinlock_irq)(&tmx_lock);
	list_for_each_entry(other, &tmx_active, node) {
		if (other->clock == clock)
			return -EBUSY;
	}
	memset(clock, 0, sizeof(*clock));
	return 0;
}

/* Bit 0 is the clock, bit 1 asks for a single event, and the divider begins at bit 4. */
static long tmx_start(struct tmx_client *client, unsigned long arg)
{
	guard(spinlock_irq)(&tmx_lock);
	if (!list_empty(&client->node))
		return -EBUSY;
	client->clock = &tmx_clocks[arg % TMX_CLOCKS];
	client->one_shot = arg & 2;
	client->divider = max_t(u16, arg >> 4, 1);
	client->left = client->divider;
	list_add_tail(&client->node, &tmx_active);
	return 0;
}

static long tmx_stop(struct tmx_client *client, unsigned long arg)
{
	guard(spinlock_irq)(&tmx_lock);
	list_del_init(&client->node);
	return 0;
}

static long tmx_log_mode(struct tmx_client *client, unsigned long arg)
{
	struct tmx_log *log = NULL;

	if (arg) {
		log = kzalloc(sizeof(*log), GFP_KERNEL);
		if (!log)
			return -ENOMEM;
	}
	guard(spinlock_irq)(&tmx_lock);
	if (client->logging)
		kfree(client->log);
	client->log = log;
	client->logging = arg;
	return 0;
}

static long tmx_preset(struct tmx_client *client, unsigned long arg)
{
	guard(spinlock_irq)(&tmx_lock);
	client->count = arg;
	client->left = client->divider;
	return 0;
}

static long (*const tmx_commands[])(struct tmx_client *, unsigned long) = {
	tmx_set_period, tmx_reset, tmx_start, tmx_stop, tmx_log_mode, tmx_preset,
};

static long tmx_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	if (cmd < TMX_PERIOD || cmd > TMX_PRESET)
		return -ENOTTY;
	guard(mutex)(&tmx_mutex);
	return tmx_commands[cmd - TMX_PERIOD](file->private_data, arg);
}

static ssize_t tmx_read(struct file *file, char __user *buf, size_t len, loff_t *pos)
{
	struct tmx_client *client = file->private_data;
	u64 value;

	if (len < sizeof(value))
		return -EINVAL;
	spin_lock_irq(&tmx_lock);
	value = client->logging ? client->log->stamps[(client->log->head - 1) % TMX_LOG] :
				  client->count;
	spin_unlock_irq(&tmx_lock);
	return copy_to_user(buf, &value, sizeof(value)) ? -EFAULT : sizeof(value);
}

static int tmx_open(struct inode *inode, struct file *file)
{
	struct tmx_client *client = kzalloc(sizeof(*client), GFP_KERNEL);

	if (!client)
		return -ENOMEM;
	INIT_LIST_HEAD(&client->node);
	file->private_data = client;
	return 0;
}

static int tmx_release(struct inode *inode, struct file *file)
{
	struct tmx_client *client = file->private_data;

	tmx_stop(client, 0);
	if (client->logging)
		kfree(client->log);
	kfree(client);
	return 0;
}

static const struct file_operations tmx_fops = {
	.owner = THIS_MODULE,
	.open = tmx_open,
	.release = tmx_release,
	.read = tmx_read,
	.unlocked_ioctl = tmx_ioctl,
};

static struct miscdevice tmx_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "tickmux",
	.fops = &tmx_fops,
};
module_misc_device(tmx_device);

MODULE_DESCRIPTION("Shared periodic clocks");
MODULE_LICENSE("GPL");
