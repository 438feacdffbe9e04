// SPDX-License-Identifier: GPL-2.0
/* A removable disk with zones. */
#include "commands.h"

#define ZDISK_ZONES	8

struct zdisk_medium {
	unsigned long reads;
	char sector[512];
};

static DECLARE_RWSEM(zdisk_lock);
static struct {
	struct zdisk_medium *medium;
	unsigned long to_reset;
	unsigned int nr_open, limit;
	bool open[ZDISK_ZONES];
} zdisk = { .limit = 4 };

static long zdisk_insert(struct file *file, unsigned long arg)
{
	guard(rwsem_write)(&zdisk_lock);
	if (zdisk.medium)
		return -EBUSY;
	zdisk.medium = kzalloc(sizeof(*zdisk.medium), GFP_KERNEL);
	return zdisk.medium ? 0 : -ENOMEM;
}

static long zdisk_eject(struct file *file, unsigned long arg)
{
	guard(rwsem_read)(&zdisk_lock);
	kfree(zdisk.medium);
	zdisk.medium = NULL;
	return 0;
}

static ssize_t zdisk_read(struct file *file, char __user *to, size_t len, loff_t *pos)
{
	guard(rwsem_read)(&zdisk_lock);
	if (!zdisk.medium)
		return -ENOMEDIUM;
	/* The head takes this long to get there. */
	msleep(20);
	zdisk.medium->reads++;
	len = min(len, sizeof(zdisk.medium->sector));
	return copy_to_user(to, zdisk.medium->sector, len) ? -EFAULT : len;
}

static long zdisk_open_zone(struct file *file, unsigned long zone)
{
	guard(rwsem_write)(&zdisk_lock);
	if (zone >= ZDISK_ZONES || zdisk.open[zone] || zdisk.nr_open >= zdisk.limit)
		return -EINVAL;
	zdisk.open[zone] = true;
	zdisk.nr_open++;
	return 0;
}

static long zdisk_close_zone(struct file *file, unsigned long zone)
{
	guard(rwsem_write)(&zdisk_lock);
	if (zone >= ZDISK_ZONES || !zdisk.open[zone])
		return -EINVAL;
	if (WARN_ON(!zdisk.nr_open))
		return -EIO;
	zdisk.open[zone] = false;
	zdisk.nr_open--;
	return 0;
}

static void zdisk_erase(struct work_struct *work)
{
	unsigned int zone;

	guard(rwsem_write)(&zdisk_lock);
	for_each_set_bit(zone, &zdisk.to_reset, ZDISK_ZONES) {
		zdisk.open[zone] = false;
		zdisk.nr_open--;
	}
	zdisk.to_reset = 0;
}

static DECLARE_WORK(zdisk_work, zdisk_erase);

static long zdisk_reset_zone(struct file *file, unsigned long zone)
{
	if (zone >= ZDISK_ZONES)
		return -EINVAL;
	guard(rwsem_write)(&zdisk_lock);
	__set_bit(zone, &zdisk.to_reset);
	schedule_work(&zdisk_work);
	return 0;
}

static long zdisk_set_limit(struct file *file, unsigned long limit)
{
	if (!limit || limit > ZDISK_ZONES)
		return -EINVAL;
	down_write(&zdisk_lock);
	if (limit < zdisk.nr_open)
		return -EBUSY;
	zdisk.limit = limit;
	up_write(&zdisk_lock);
	return 0;
}

static const command_fn zdisk_commands[] = {
	zdisk_insert,
	zdisk_eject,
	zdisk_open_zone,
	zdisk_close_zone,
	zdisk_reset_zone,
	zdisk_set_limit,
};

static long zdisk_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	return run_numbered(zdisk_commands, ARRAY_SIZE(zdisk_commands), file, cmd, arg);
}

static const struct file_operations zdisk_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = zdisk_ioctl,
	.read = zdisk_read,
};

static struct miscdevice zdisk_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "zdisk",
	.fops = &zdisk_fops,
};
module_misc_device(zdisk_device);

MODULE_DESCRIPTION("A removable disk with zones");
MODULE_LICENSE("GPL");
