// SPDX-License-Identifier: GPL-2.0
/* A smart card reader that can be unplugged. */
#include <linux/delay.h>
#include <linux/timer.h>
#include <linux/workqueue.h>
#include "node.h"

struct cr_protocol {
	u8 (*check)(const u8 *data, size_t len);
};

struct cr_reader {
	const struct cr_protocol *protocol;
	struct delayed_work presence;
	unsigned int polls, commands;
	bool powered;
	u8 status, apdu[260];
};

struct cr_deadline {
	struct timer_list timer;
	bool passed;
};

static struct cr_reader *cr_plugged;
static DEFINE_MUTEX(cr_bus_lock);
static DEFINE_MUTEX(cr_io_lock);

static u8 cr_lrc(const u8 *data, size_t len)
{
	u8 sum = 0;

	while (len--)
		sum ^= *data++;
	return sum;
}

static const struct cr_protocol cr_t1 = { cr_lrc };

static void cr_presence(struct work_struct *work)
{
	struct cr_reader *reader = container_of(work, struct cr_reader, presence.work);

	mutex_lock(&cr_io_lock);
	reader->polls++;
	if (reader->powered)
		schedule_delayed_work(&reader->presence, 3);
	mutex_unlock(&cr_io_lock);
}

static long cr_probe(struct file *file, unsigned long unused)
{
	guard(mutex)(&cr_bus_lock);
	if (cr_plugged)
		return -EBUSY;
	cr_plugged = kzalloc(sizeof(*cr_plugged), GFP_KERNEL);
	if (!cr_plugged)
		return -ENOMEM;
	cr_plugged->protocol = &cr_t1;
	INIT_DELAYED_WORK(&cr_plugged->presence, cr_presence);
	return 0;
}

static long cr_disconnect(struct file *file, unsigned long unused)
{
	struct cr_reader *reader;

	guard(mutex)(&cr_bus_lock);
	reader = cr_plugged;
	if (!reader)
		return -ENODEV;
	cancel_delayed_work_sync(&reader->presence);
	kfree(reader);
	cr_plugged = NULL;
	return 0;
}

static long cr_power_on(struct file *file, unsigned long unused)
{
	struct cr_reader *reader = file->private_data;

	if (!reader)
		return -ENODEV;
	guard(mutex)(&cr_io_lock);
	reader->powered = true;
	schedule_delayed_work(&reader->presence, 3);
	return 0;
}

static long cr_power_off(struct file *file, unsigned long unused)
{
	struct cr_reader *reader = file->private_data;

	if (!reader)
		return -ENODEV;
	mutex_lock(&cr_io_lock);
	reader->powered = false;
	/* The contacts have to discharge. */
	msleep(30);
	cancel_delayed_work_sync(&reader->presence);
	mutex_unlock(&cr_io_lock);
	return 0;
}

static void cr_deadline_passed(struct timer_list *timer)
{
	struct cr_deadline *deadline = from_timer(deadline, timer, timer);

	WRITE_ONCE(deadline->passed, true);
}

static long cr_reset_card(struct file *file, unsigned long convention)
{
	struct cr_reader *reader = file->private_data;
	struct cr_deadline deadline = {};
	int i;

	if (!reader)
		return -ENODEV;
	guard(mutex)(&cr_io_lock);
	timer_setup_on_stack(&deadline.timer, cr_deadline_passed, 0);
	mod_timer(&deadline.timer, jiffies + 10);
	for (i = 0; i < 4 && !READ_ONCE(deadline.passed); i++) {
		usleep_range(50, 100);
		reader->apdu[i] = convention + i;
		if (reader->apdu[0] != 0x3b && reader->apdu[0] != 0x3f)
			return -EPROTO;
	}
	timer_delete_sync(&deadline.timer);
	destroy_timer_on_stack(&deadline.timer);
	return deadline.passed ? -ETIMEDOUT : 0;
}

static ssize_t cr_transmit(struct file *file, const char __user *from, size_t count, loff_t *pos)
{
	struct cr_reader *reader = file->private_data;

	if (!reader)
		return -ENODEV;
	guard(mutex)(&cr_io_lock);
	if (count > sizeof(reader->apdu) || copy_from_user(reader->apdu, from, count))
		return -EINVAL;
	reader->status = reader->protocol->check(reader->apdu, count);
	reader->commands++;
	return count;
}

static const struct command cr_commands[] = {
	{ cr_probe }, { cr_disconnect }, { cr_power_on }, { cr_power_off }, { cr_reset_card },
};

static long cr_ioctl(struct file *file, unsigned int number, unsigned long arg)
{
	return node_dispatch(cr_commands, ARRAY_SIZE(cr_commands), file, number, arg);
}

static int cr_open(struct inode *inode, struct file *file)
{
	guard(mutex)(&cr_bus_lock);
	file->private_data = cr_plugged;
	return 0;
}

DEFINE_NODE(.open = cr_open, .write = cr_transmit, .unlocked_ioctl = cr_ioctl);
module_misc_device(node);

MODULE_DESCRIPTION("A smart card reader");
MODULE_LICENSE("GPL");
