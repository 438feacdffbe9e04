// SPDX-License-Identifier: GPL-2.0
/* Path group of a multipath disk. */
#include "miscnode.h"

#define MPATHPG_PATHS	4

struct mpathpg_path {
	char wwid[256];
	ktime_t activated;
	unsigned long ios;
	bool failed;
};

struct mpathpg_io {
	struct list_head node;
	sector_t sector;
	u8 data[512];
};

static DEFINE_MUTEX(mpathpg_lock);
static LIST_HEAD(mpathpg_queued);
static struct mpathpg_path *mpathpg_paths[MPATHPG_PATHS];
static struct mpathpg_path *mpathpg_initializing;
static unsigned int mpathpg_nr_valid;
static unsigned long mpathpg_sectors;
static struct miscnode_log mpathpg_messages;

static long mpathpg_add_path(unsigned long id)
{
	struct mpathpg_path *path;

	guard(mutex)(&mpathpg_lock);
	if (id >= MPATHPG_PATHS || mpathpg_paths[id])
		return -EINVAL;
	path = kzalloc(sizeof(*path), GFP_KERNEL);
	if (!path)
		return -ENOMEM;
	snprintf(path->wwid, sizeof(path->wwid), "lun-%lu", id);
	mpathpg_paths[id] = path;
	mpathpg_nr_valid++;
	return 0;
}

static long mpathpg_remove_path(unsigned long id)
{
	struct mpathpg_path *path;

	guard(mutex)(&mpathpg_lock);
	if (id >= MPATHPG_PATHS || !mpathpg_paths[id])
		return -EINVAL;
	path = mpathpg_paths[id];
	mpathpg_paths[id] = NULL;
	if (!path->failed)
		mpathpg_nr_valid--;
	kfree(path);
	return 0;
}

static void mpathpg_init_done(struct work_struct *work)
{
	guard(mutex)(&mpathpg_lock);
	mpathpg_initializing->activated = ktime_get();
	mpathpg_initializing = NULL;
}

static DECLARE_DELAYED_WORK(mpathpg_init_work, mpathpg_init_done);

static long mpathpg_activate(unsigned long id)
{
	guard(mutex)(&mpathpg_lock);
	if (id >= MPATHPG_PATHS || !mpathpg_paths[id] || mpathpg_initializing)
		return -EINVAL;
	mpathpg_initializing = mpathpg_paths[id];
	schedule_delayed_work(&mpathpg_init_work, msecs_to_jiffies(24));
	return 0;
}

static long mpathpg_fail_path(unsigned long id)
{
	guard(mutex)(&mpathpg_lock);
	if (id >= MPATHPG_PATHS || !mpathpg_paths[id] || mpathpg_paths[id]->failed)
		return -EINVAL;
	mpathpg_paths[id]->failed = true;
	mpathpg_nr_valid--;
	return 0;
}

static long mpathpg_select(unsigned long sector)
{
	unsigned int skip;

	if (!READ_ONCE(mpathpg_nr_valid))
		return -EIO;
	/* An array that has just switched over needs time to settle. */
	if (delayed_work_pending(&mpathpg_init_work))
		msleep(40);
	guard(mutex)(&mpathpg_lock);
	skip = sector % mpathpg_nr_valid;
	for (int i = 0; i < MPATHPG_PATHS; i++) {
		if (mpathpg_paths[i] && !mpathpg_paths[i]->failed && !skip--) {
			mpathpg_paths[i]->ios++;
			return i;
		}
	}
	return -EIO;
}

static long mpathpg_queue_io(unsigned long sector)
{
	struct mpathpg_io *io = kzalloc(sizeof(*io), GFP_KERNEL);

	if (!io)
		return -ENOMEM;
	io->sector = sector;
	guard(mutex)(&mpathpg_lock);
	list_add_tail(&io->node, &mpathpg_queued);
	return 0;
}

static long mpathpg_dispatch(unsigned long arg)
{
	struct mpathpg_io *io, *next;

	guard(mutex)(&mpathpg_lock);
	list_for_each_entry_safe(io, next, &mpathpg_queued, node) {
		mpathpg_sectors += io->sector;
		list_del(&io->node);
		kfree(io);
	}
	return mpathpg_sectors & INT_MAX;
}

static long mpathpg_presuspend(unsigned long arg)
{
	struct mpathpg_io *io, *next;
	LIST_HEAD(aborted);

	scoped_guard(mutex, &mpathpg_lock)
		list_splice(&mpathpg_queued, &aborted);
	list_for_each_entry_safe(io, next, &aborted, node) {
		list_del(&io->node);
		kfree(io);
	}
	return 0;
}

static ssize_t mpathpg_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	return miscnode_keep(&mpathpg_messages, buf, len);
}

MISCNODE(mpathpg, mpathpg_write, mpathpg_add_path, mpathpg_remove_path, mpathpg_activate,
	 mpathpg_fail_path, mpathpg_select, mpathpg_queue_io, mpathpg_dispatch,
	 mpathpg_presuspend);

MODULE_DESCRIPTION("Path group of a multipath disk");
MODULE_LICENSE("GPL");
