// SPDX-License-Identifier: GPL-2.0
/* A device with bulk endpoints: a firmware download, transfers that time out, a receive ring. */
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/timer.h>
#include "argument.h"

#define BLOCK_BYTES	2048
#define RING		40
#define SLOTS		8
#define LAST_SECTOR	63

enum { BEGIN_UPDATE = 100, FLASH, END_UPDATE, SUBMIT, COMPLETE, UNLINK, REFILL, STATUS };

struct bulk_transfer {
	struct bulk_device *device;
	unsigned int slot;
	bool late;
	struct timer_list timeout;
	u8 data[1500];
};

struct bulk_device {
	struct mutex lock;	/* all but the count of timeouts */
	u8 *block;
	u32 checksum;
	unsigned int rejected;
	atomic_t timeouts;
	struct bulk_transfer *slots[SLOTS];
	u8 *ring[RING];
};

static struct bulk_device *device;

static noinline int bulk_begin_update(struct bulk_device *dev)
{
	if (dev->block)
		return -EBUSY;
	dev->block = kzalloc(BLOCK_BYTES, GFP_KERNEL);
	dev->checksum = 0;
	return dev->block ? 0 : -ENOMEM;
}

/* Returns how many bytes the device took. */
static noinline int bulk_flash(struct bulk_device *dev, unsigned int sector)
{
	if (!dev->block)
		return -EINVAL;
	if (sector > LAST_SECTOR)
		goto abandon;
	memset(dev->block, sector, BLOCK_BYTES);
	for (int i = 0; i < BLOCK_BYTES; i += 64)
		dev->checksum += dev->block[i];
	return BLOCK_BYTES;
abandon:
	kfree(dev->block);
	dev->rejected++;
	return 0;
}

static noinline int bulk_end_update(struct bulk_device *dev)
{
	kfree(dev->block);
	dev->block = NULL;
	return dev->rejected;
}

static void bulk_timed_out(struct timer_list *timer)
{
	struct bulk_transfer *transfer = from_timer(transfer, timer, timeout);

	transfer->late = true;
	atomic_inc(&transfer->device->timeouts);
}

static noinline int bulk_submit(struct bulk_device *dev, unsigned int slot)
{
	struct bulk_transfer *transfer;

	if (dev->slots[slot])
		return -EBUSY;
	transfer = kzalloc(sizeof(*transfer), GFP_KERNEL);
	if (!transfer)
		return -ENOMEM;
	transfer->device = dev;
	transfer->slot = slot;
	timer_setup(&transfer->timeout, bulk_timed_out, 0);
	mod_timer(&transfer->timeout, jiffies + msecs_to_jiffies(16));
	dev->slots[slot] = transfer;
	return 0;
}

static noinline int bulk_complete(struct bulk_device *dev, unsigned int slot)
{
	struct bulk_transfer *transfer = dev->slots[slot];

	if (!transfer)
		return -ENOENT;
	timer_shutdown_sync(&transfer->timeout);
	dev->slots[slot] = NULL;
	kfree(transfer);
	return 0;
}

static noinline int bulk_unlink(struct bulk_device *dev, unsigned int slot)
{
	kfree(dev->slots[slot]);
	dev->slots[slot] = NULL;
	return 0;
}

/* The device leaves the pattern in what it does not fill, which shows the length of a packet. */
static noinline int bulk_refill(struct bulk_device *dev)
{
	for (int i = 0; i < RING; i++) {
		if (dev->ring[i])
			continue;
		dev->ring[i] = kmalloc(BLOCK_BYTES, GFP_KERNEL);
		if (!dev->ring[i])
			return -ENOMEM;
		memset(dev->ring[i], 0xe7, BLOCK_BYTES);
	}
	return 0;
}

static noinline int bulk_status(struct bulk_device *dev)
{
	int late = 0;

	for (int i = 0; i < SLOTS; i++)
		late += dev->slots[i] && dev->slots[i]->late;
	return late;
}

static long bulk_ioctl(struct file *file, unsigned int command, unsigned long arg)
{
	struct bulk_device *dev = device;
	unsigned int number;
	int error = get_argument(arg, &number);

	if (error)
		return error;
	guard(mutex)(&dev->lock);
	switch (command) {
	case BEGIN_UPDATE:
		return bulk_begin_update(dev);
	case FLASH:
		return bulk_flash(dev, number);
	case END_UPDATE:
		return bulk_end_update(dev);
	case SUBMIT:
		return bulk_submit(dev, number % SLOTS);
	case COMPLETE:
		return bulk_complete(dev, number % SLOTS);
	case UNLINK:
		return bulk_unlink(dev, number % SLOTS);
	case REFILL:
		return bulk_refill(dev);
	case STATUS:
		return bulk_status(dev);
	}
	return -ENOTTY;
}

static const struct file_operations bulk_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = bulk_ioctl,
};

static struct miscdevice bulk_misc = { MISC_DYNAMIC_MINOR, "bulkio", &bulk_fops };

static int __init bulk_init(void)
{
	device = kzalloc(sizeof(*device), GFP_KERNEL);
	if (!device)
		return -ENOMEM;
	mutex_init(&device->lock);
	return misc_register(&bulk_misc);
}
module_init(bulk_init);

MODULE_DESCRIPTION("A device with bulk endpoints");
MODULE_LICENSE("GPL");
