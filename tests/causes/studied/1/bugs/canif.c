// SPDX-License-Identifier: GPL-2.0
/* A CAN controller that hears its own frames. */
#include "commands.h"

#define CANIF_CLOCK	8000000
#define CANIF_QUANTA	16
#define CANIF_BOXES	4

struct canif_counters {
	unsigned long frames, bytes, accepted;
};

struct canif_filter {
	u32 id, mask;
};

struct canif_box {
	u32 id, len;
	u8 data[8];
	struct canif_counters *counters;
};

static struct canif_counters canif_classic, canif_flexible;
static DEFINE_SPINLOCK(canif_lock);
static struct {
	struct canif_box boxes[CANIF_BOXES];
	struct canif_filter *filter;
	unsigned int head, tail;
	u32 prescaler, id;
	bool fd;
} canif = { .prescaler = 4 };

static bool canif_accepts(const struct canif_box *box)
{
	return !canif.filter || !((box->id ^ canif.filter->id) & canif.filter->mask);
}

static void canif_tx_done(struct timer_list *timer)
{
	spin_lock(&canif_lock);
	while (canif.tail != canif.head) {
		struct canif_box *box = &canif.boxes[canif.tail++ % CANIF_BOXES];

		box->counters->frames++;
		box->counters->bytes += box->len;
		if (canif_accepts(box))
			box->counters->accepted++;
	}
	spin_unlock(&canif_lock);
}

static DEFINE_TIMER(canif_timer, canif_tx_done);

static ssize_t canif_write(struct file *file, const char __user *from, size_t len, loff_t *pos)
{
	struct canif_box *box;
	u8 data[64];

	if (len > (canif.fd ? 64 : 8))
		return -EMSGSIZE;
	if (copy_from_user(data, from, len))
		return -EFAULT;
	guard(spinlock_bh)(&canif_lock);
	if (canif.head - canif.tail == CANIF_BOXES)
		return -ENOBUFS;
	box = &canif.boxes[canif.head++ % CANIF_BOXES];
	box->counters = canif.fd ? &canif_flexible : &canif_classic;
	box->id = canif.id;
	box->len = len;
	memcpy(box->data, data, len);
	timer_reduce(&canif_timer, jiffies + 1);
	return len;
}

static long canif_set_bitrate(struct file *file, unsigned long rate)
{
	if (rate < 10000 || rate > 1000000)
		return -EINVAL;
	guard(spinlock_bh)(&canif_lock);
	canif.prescaler = CANIF_CLOCK / (rate * CANIF_QUANTA);
	return 0;
}

static long canif_set_fd(struct file *file, unsigned long on)
{
	guard(spinlock_bh)(&canif_lock);
	canif.fd = on;
	if (on && canif.prescaler > 32)
		canif.prescaler = 32;
	return 0;
}

static long canif_set_filter(struct file *file, unsigned long arg)
{
	struct canif_filter *filter = memdup_user((void __user *)arg, sizeof(*filter));

	guard(spinlock_bh)(&canif_lock);
	kfree(canif.filter);
	canif.filter = filter;
	return PTR_ERR_OR_ZERO(filter);
}

static long canif_set_id(struct file *file, unsigned long id)
{
	guard(spinlock_bh)(&canif_lock);
	canif.id = id & 0x7ff;
	return 0;
}

static long canif_get_load(struct file *file, unsigned long arg)
{
	unsigned long bits = 8 * (canif_classic.bytes + canif_flexible.bytes);

	return bits * 1000 / (CANIF_CLOCK / CANIF_QUANTA / canif.prescaler);
}

static const command_fn canif_commands[] = {
	canif_set_bitrate,
	canif_set_fd,
	canif_set_filter,
	canif_set_id,
	canif_get_load,
};

static long canif_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	return run_numbered(canif_commands, ARRAY_SIZE(canif_commands), file, cmd, arg);
}

static const struct file_operations canif_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = canif_ioctl,
	.write = canif_write,
};

static struct miscdevice canif_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "canif",
	.fops = &canif_fops,
};
module_misc_device(canif_device);

MODULE_DESCRIPTION("A CAN controller that hears its own frames");
MODULE_LICENSE("GPL");
