// SPDX-License-Identifier: GPL-2.0
/* A USB Power Delivery port. */
#include <linux/delay.h>
#include <linux/hex.h>
#include <linux/workqueue.h>
#include "numbered.h"

#define PD_MAX_OBJECTS	7

static struct {
	struct mutex lock;	/* guards the contract */
	struct mutex mode_lock;	/* guards the alternate mode */
	struct delayed_work keepalive;
	struct work_struct swap;
	bool attached, host;
	unsigned int millivolts, pings;
	u16 svid;
} port;

static void pd_transmit(unsigned int objects)
{
	usleep_range(3000 + objects * 200, 3500 + objects * 200);
}

static void pd_keepalive_work(struct work_struct *work)
{
	guard(mutex)(&port.lock);
	if (port.attached)
		port.pings++;
}

static void pd_swap_work(struct work_struct *work)
{
	mutex_lock(&port.lock);
	pd_transmit(0);
	port.host = !port.host;
	mutex_lock(&port.mode_lock);
	port.svid = 0;
	mutex_unlock(&port.mode_lock);
	mutex_unlock(&port.lock);
}

static int pd_attach(struct file *file, unsigned long host)
{
	guard(mutex)(&port.lock);
	INIT_DELAYED_WORK(&port.keepalive, pd_keepalive_work);
	port.attached = true;
	port.host = host;
	port.millivolts = 5000;
	return 0;
}

static int pd_detach(struct file *file, unsigned long arg)
{
	scoped_guard(mutex, &port.lock)
		port.attached = false;
	cancel_delayed_work_sync(&port.keepalive);
	return 0;
}

static int pd_keepalive(struct file *file, unsigned long ms)
{
	guard(mutex)(&port.lock);
	if (!port.attached)
		return -ENOTCONN;
	schedule_delayed_work(&port.keepalive, msecs_to_jiffies(ms));
	return 0;
}

static int pd_enter_mode(struct file *file, unsigned long svid)
{
	int err = -EOPNOTSUPP;

	mutex_lock(&port.mode_lock);
	pd_transmit(1);
	mutex_lock(&port.lock);
	if (port.attached) {
		port.svid = svid;
		err = 0;
	}
	mutex_unlock(&port.lock);
	mutex_unlock(&port.mode_lock);
	return err;
}

static int pd_swap_role(struct file *file, unsigned long arg)
{
	schedule_work(&port.swap);
	return 0;
}

static unsigned int pd_best_voltage(const u32 *objects, unsigned int count)
{
	unsigned int best = 5000;

	for (unsigned int i = 0; i < count; i++)
		best = max(best, (objects[i] >> 10 & 0x3ff) * 50);
	return min(best, 20000);
}

/* Takes the partner's source capabilities in hex: a count, and so many objects. */
static ssize_t pd_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	char *text = memdup_user_nul(buf, min(len, 256));
	u32 objects[PD_MAX_OBJECTS];
	int count, err = -EPROTO;

	if (IS_ERR(text))
		return PTR_ERR(text);
	count = hex_to_bin(text[0]);
	if (count > 0 && len == 1 + 8 * count)
		err = hex2bin((u8 *)objects, text + 1, count * sizeof(u32));
	kfree(text);
	if (err)
		return err;
	mutex_lock(&port.lock);
	pd_transmit(1);
	port.millivolts = pd_best_voltage(objects, count);
	mutex_unlock(&port.lock);
	return len;
}

static int __init pd_setup(void)
{
	mutex_init(&port.lock);
	mutex_init(&port.mode_lock);
	INIT_WORK(&port.swap, pd_swap_work);
	INIT_DELAYED_WORK(&port.keepalive, pd_keepalive_work);
	return 0;
}

static const command_fn pd_commands[] = {
	pd_attach,
	pd_detach,
	pd_keepalive,
	pd_enter_mode,
	pd_swap_role,
};

static long pd_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	return run_command(pd_commands, ARRAY_SIZE(pd_commands), file, cmd, arg);
}

static const struct file_operations pd_fops = {
	.owner = THIS_MODULE,
	.write = pd_write,
	.unlocked_ioctl = pd_ioctl,
};

static struct miscdevice pd_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "pdport",
	.fops = &pd_fops,
};

static int __init pd_init(void)
{
	return pd_setup() ?: misc_register(&pd_device);
}
module_init(pd_init);

MODULE_DESCRIPTION("A USB Power Delivery port");
MODULE_LICENSE("GPL");
