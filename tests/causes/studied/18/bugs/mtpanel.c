// SPDX-License-Identifier: GPL-2.0
/* Reports of multitouch panels. */
#include <linux/delay.h>
#include <linux/timer.h>
#include "ioctldev.h"

#define MTP_SLOTS	10
#define MTP_REPORT_MAX	256
#define MTP_SCREEN	4096

enum { MTP_SET_RANGE = IOCTLDEV_FIRST, MTP_SUSPEND, MTP_RESUME, MTP_SET_FEATURE, MTP_POSITION };

struct mtp_slot {
	u16 x, y, pressure, width;
	unsigned long when;
	u64 history[3];
};

struct mtp_panel {
	struct list_head node;
	const struct mtp_class *class;
	unsigned int min, span;
	unsigned int contacts;
	u32 mode;
	bool suspended;
	unsigned long released;
	struct mtp_slot slots[MTP_SLOTS];
};

struct mtp_class {
	unsigned int idle_ms;
	u16 min_pressure;
};

static const struct mtp_class mtp_default_class = { .idle_ms = 100, .min_pressure = 8 };
static struct kmem_cache *mtp_cache;
static DEFINE_SPINLOCK(mtp_lock);
static LIST_HEAD(mtp_panels);

static void mtp_expire(struct timer_list *timer)
{
	struct mtp_panel *panel;

	guard(spinlock)(&mtp_lock);
	list_for_each_entry(panel, &mtp_panels, node) {
		unsigned long idle = msecs_to_jiffies(panel->class->idle_ms);

		if (panel->contacts && time_after(jiffies, panel->slots[0].when + idle)) {
			panel->released += panel->contacts;
			panel->contacts = 0;
		}
	}
	if (!list_empty(&mtp_panels))
		mod_timer(timer, jiffies + msecs_to_jiffies(40));
}

static DEFINE_TIMER(mtp_timer, mtp_expire);

static void mtp_store_contact(struct mtp_slot *slot, const u8 *data)
{
	memcpy(slot, data, 4 * sizeof(u16));
	slot->when = jiffies;
	slot->history[2] = slot->history[1];
	slot->history[1] = slot->history[0];
	slot->history[0] = slot->x << 16 | slot->y;
}

static ssize_t mtp_raw_event(struct file *file, const char __user *from, size_t size, loff_t *pos)
{
	struct mtp_panel *panel = file->private_data;
	u8 report[MTP_REPORT_MAX];

	if (size > sizeof(report))
		return -EMSGSIZE;
	if (copy_from_user(report, from, size))
		return -EFAULT;
	guard(spinlock_bh)(&mtp_lock);
	if (panel->suspended)
		return -EAGAIN;
	panel->contacts = size / 8;
	for (unsigned int i = 0; i < size / 8; i++)
		mtp_store_contact(panel->slots + i, report + 8 * i);
	return size;
}

static int mtp_send_feature(struct mtp_panel *panel, const char __user *from)
{
	long size = strnlen_user(from, MTP_REPORT_MAX);
	char *data;
	u8 packet[32];
	u8 sum = 0;

	if (size < 2 || size > MTP_REPORT_MAX)
		return -EINVAL;
	data = memdup_user(from, size);
	if (IS_ERR(data))
		return PTR_ERR(data);
	packet[0] = size;
	memcpy(packet + 1, data, size);
	kfree(data);
	for (int i = 0; i <= size; i++) {
		sum = ror8(sum, 1) ^ packet[i];
		udelay(9);
	}
	panel->mode = sum;
	return 0;
}

static long mtp_set_range(struct mtp_panel *panel, u16 min, u16 max)
{
	if (max < min)
		return -EINVAL;
	panel->min = min;
	panel->span = max - min;
	return 0;
}

static ssize_t mtp_read(struct file *file, char __user *to, size_t size, loff_t *pos)
{
	struct mtp_panel *panel = file->private_data;
	u32 point[2];

	if (size < sizeof(point))
		return -EINVAL;
	scoped_guard(spinlock_bh, &mtp_lock) {
		point[0] = (panel->slots[0].x - panel->min) * MTP_SCREEN / panel->span;
		point[1] = (panel->slots[0].y - panel->min) * MTP_SCREEN / panel->span;
	}
	return copy_to_user(to, point, sizeof(point)) ? -EFAULT : sizeof(point);
}

static long mtp_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct mtp_panel *panel = file->private_data;

	if (cmd == MTP_SET_FEATURE)
		return mtp_send_feature(panel, (const char __user *)arg);
	guard(spinlock_bh)(&mtp_lock);
	switch (cmd) {
	case MTP_SET_RANGE:
		return mtp_set_range(panel, arg >> 16, arg);
	case MTP_SUSPEND:
	case MTP_RESUME:
		panel->suspended = cmd == MTP_SUSPEND;
		panel->contacts = 0;
		return 0;
	case MTP_POSITION:
		if (panel->slots[0].pressure < panel->class->min_pressure)
			return 0;
		return panel->slots[0].x;
	}
	return -ENOTTY;
}

static int mtp_open(struct inode *inode, struct file *file)
{
	struct mtp_panel *panel = kmem_cache_zalloc(mtp_cache, GFP_KERNEL);

	if (!panel)
		return -ENOMEM;
	panel->class = &mtp_default_class;
	panel->span = U16_MAX;
	file->private_data = panel;
	guard(spinlock_bh)(&mtp_lock);
	list_add_tail(&panel->node, &mtp_panels);
	timer_reduce(&mtp_timer, jiffies + msecs_to_jiffies(40));
	return 0;
}

static int mtp_release(struct inode *inode, struct file *file)
{
	struct mtp_panel *panel = file->private_data;

	scoped_guard(spinlock_bh, &mtp_lock)
		list_del(&panel->node);
	kmem_cache_free(mtp_cache, panel);
	return 0;
}

static const struct file_operations mtp_fops = {
	.owner = THIS_MODULE,
	.open = mtp_open,
	.release = mtp_release,
	.read = mtp_read,
	.write = mtp_raw_event,
	.unlocked_ioctl = mtp_ioctl,
};

static struct miscdevice mtp_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = KBUILD_MODNAME,
	.fops = &mtp_fops,
};

static int __init mtp_init(void)
{
	int err;

	mtp_cache = KMEM_CACHE(mtp_panel, 0);
	if (!mtp_cache)
		return -ENOMEM;
	err = misc_register(&mtp_misc);
	if (err)
		kmem_cache_destroy(mtp_cache);
	return err;
}

static void __exit mtp_exit(void)
{
	misc_deregister(&mtp_misc);
	timer_shutdown_sync(&mtp_timer);
	kmem_cache_destroy(mtp_cache);
}

module_init(mtp_init);
module_exit(mtp_exit);
MODULE_DESCRIPTION("Reports of multitouch panels");
MODULE_LICENSE("GPL");
