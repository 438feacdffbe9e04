// SPDX-License-Identifier: GPL-2.0
/* A zoned disk. Zones are written in order, and only a few may be open at a time. */
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/wait.h>

#define ZONEDEV_FIRST_IOCTL	100
#define ZONEDEV_ZONES		16
#define ZONEDEV_MAX_OPEN	3
#define ZONEDEV_ZONE_SECTORS	256
#define ZONEDEV_OPEN_TIMEOUT	msecs_to_jiffies(12)

enum zonedev_cond { ZONEDEV_EMPTY, ZONEDEV_OPEN, ZONEDEV_CLOSED, ZONEDEV_FULL };

struct zonedev_zone {
	enum zonedev_cond cond;
	unsigned int write_pointer;
};

struct zonedev_request {
	struct list_head node;
	struct zonedev_zone *zone;
	unsigned int sectors;
	int status;
	bool waited_for;
	u8 sense[96];
	u64 segments[34];
};

struct zonedev {
	spinlock_t lock;	/* the zones, @nr_open and @plugged */
	struct zonedev_zone zones[ZONEDEV_ZONES];
	struct zonedev_zone *last_opened;
	unsigned int nr_open, errors;
	wait_queue_head_t slot_wait;
	struct list_head plugged;
	struct work_struct issue;
};

static struct zonedev *zonedev;
static struct kmem_cache *zonedev_cache;

static void zonedev_release_slot(struct zonedev *dev)
{
	BUG_ON(!dev->nr_open);
	dev->nr_open--;
	wake_up(&dev->slot_wait);
}

static int zonedev_wait_for_slot(struct zonedev *dev)
{
	DEFINE_WAIT(wait);

	while (dev->nr_open >= ZONEDEV_MAX_OPEN) {
		long left;

		prepare_to_wait(&dev->slot_wait, &wait, TASK_UNINTERRUPTIBLE);
		spin_unlock(&dev->lock);
		left = schedule_timeout(ZONEDEV_OPEN_TIMEOUT);
		spin_lock(&dev->lock);
		if (!left)
			return -ETIMEDOUT;
	}
	finish_wait(&dev->slot_wait, &wait);
	return 0;
}

static long zonedev_open_zone(struct zonedev *dev, struct zonedev_zone *zone, unsigned int unused)
{
	int err;

	guard(spinlock)(&dev->lock);
	err = zonedev_wait_for_slot(dev);
	if (err)
		return err;
	if (zone->cond == ZONEDEV_OPEN || zone->cond == ZONEDEV_FULL)
		return -EINVAL;
	zone->cond = ZONEDEV_OPEN;
	dev->nr_open++;
	dev->last_opened = zone;
	return 0;
}

static long zonedev_close_zone(struct zonedev *dev, struct zonedev_zone *zone, unsigned int unused)
{
	guard(spinlock)(&dev->lock);
	if (zone->cond != ZONEDEV_OPEN)
		return -EINVAL;
	zone->cond = zone->write_pointer ? ZONEDEV_CLOSED : ZONEDEV_EMPTY;
	zonedev_release_slot(dev);
	return 0;
}

static long zonedev_finish_zone(struct zonedev *dev, struct zonedev_zone *zone, unsigned int unused)
{
	guard(spinlock)(&dev->lock);
	if (zone->cond == ZONEDEV_OPEN || zone->cond == ZONEDEV_CLOSED)
		zonedev_release_slot(dev);
	zone->cond = ZONEDEV_FULL;
	zone->write_pointer = ZONEDEV_ZONE_SECTORS;
	return 0;
}

static long zonedev_reset_zone(struct zonedev *dev, struct zonedev_zone *zone, unsigned int unused)
{
	guard(spinlock)(&dev->lock);
	if (zone->cond == ZONEDEV_OPEN)
		zonedev_release_slot(dev);
	zone->cond = ZONEDEV_EMPTY;
	zone->write_pointer = 0;
	return 0;
}

static void zonedev_issue_work(struct work_struct *work)
{
	struct zonedev *dev = container_of(work, struct zonedev, issue);

	guard(spinlock)(&dev->lock);
	while (!list_empty(&dev->plugged)) {
		struct zonedev_request *req = list_first_entry(&dev->plugged, typeof(*req), node);
		struct zonedev_zone *zone = req->zone;

		list_del(&req->node);
		if (zone->cond != ZONEDEV_OPEN ||
		    zone->write_pointer + req->sectors > ZONEDEV_ZONE_SECTORS) {
			dev->errors++;
			req->status = -EIO;
			kmem_cache_free(zonedev_cache, req);
			continue;
		}
		req->status = zone->write_pointer;
		zone->write_pointer += req->sectors;
		if (!req->waited_for)
			kmem_cache_free(zonedev_cache, req);
	}
}

static struct zonedev_request *zonedev_plug(struct zonedev *dev, struct zonedev_zone *zone,
					    unsigned int sectors, bool waited_for)
{
	struct zonedev_request *req = kmem_cache_zalloc(zonedev_cache, GFP_KERNEL);

	if (!req)
		return NULL;
	req->zone = zone;
	req->sectors = sectors;
	req->waited_for = waited_for;
	guard(spinlock)(&dev->lock);
	list_add_tail(&req->node, &dev->plugged);
	return req;
}

static long zonedev_unplug(struct zonedev *dev, struct zonedev_zone *zone, unsigned int unused)
{
	schedule_work(&dev->issue);
	flush_work(&dev->issue);
	return 0;
}

static long zonedev_append(struct zonedev *dev, struct zonedev_zone *zone, unsigned int sectors)
{
	struct zonedev_request *req = zonedev_plug(dev, zone, sectors, true);
	int status;

	if (!req)
		return -ENOMEM;
	zonedev_unplug(dev, zone, 0);
	status = req->status;
	kmem_cache_free(zonedev_cache, req);
	return status;
}

static ssize_t zonedev_write(struct file *file, const char __user *data, size_t len, loff_t *pos)
{
	struct zonedev_zone *zone = READ_ONCE(zonedev->last_opened);

	if (!zone)
		return -ENXIO;
	return zonedev_plug(zonedev, zone, DIV_ROUND_UP(len, 512), false) ? len : -ENOMEM;
}

static long (*const zonedev_ioctls[])(struct zonedev *, struct zonedev_zone *, unsigned int) = {
	zonedev_open_zone, zonedev_close_zone, zonedev_finish_zone, zonedev_reset_zone,
	zonedev_append, zonedev_unplug,
};

/* The argument has the zone in its low byte, and a number of sectors above it. */
static long zonedev_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	u8 zone = arg;

	cmd -= ZONEDEV_FIRST_IOCTL;
	if (cmd >= ARRAY_SIZE(zonedev_ioctls) || zone >= ZONEDEV_ZONES)
		return -EINVAL;
	return zonedev_ioctls[cmd](zonedev, &zonedev->zones[zone], (u16)(arg >> 8));
}

static const struct file_operations zonedev_fops = {
	.owner = THIS_MODULE,
	.write = zonedev_write,
	.unlocked_ioctl = zonedev_ioctl,
};

static struct miscdevice zonedev_misc = { MISC_DYNAMIC_MINOR, "zonedev", &zonedev_fops };

static int __init zonedev_init(void)
{
	int err;

	zonedev = kzalloc(sizeof(*zonedev), GFP_KERNEL);
	if (!zonedev)
		return -ENOMEM;
	spin_lock_init(&zonedev->lock);
	init_waitqueue_head(&zonedev->slot_wait);
	INIT_LIST_HEAD(&zonedev->plugged);
	INIT_WORK(&zonedev->issue, zonedev_issue_work);
	zonedev_cache = KMEM_CACHE(zonedev_request, 0);
	err = zonedev_cache ? misc_register(&zonedev_misc) : -ENOMEM;
	if (err) {
		kmem_cache_destroy(zonedev_cache);
		kfree(zonedev);
	}
	return err;
}
module_init(zonedev_init);

MODULE_DESCRIPTION("Zoned disk");
MODULE_LICENSE("GPL");
