// SPDX-License-Identifier: GPL-2.0
/* Copy-on-write snapshots of a block device. A chunk is copied before its first write. */
#include <linux/rwsem.h>
#include <linux/workqueue.h>
#include "frontend.h"

#define DMSNAP_MAX		16
#define DMSNAP_CHUNKS		64
#define DMSNAP_UNMAPPED		U64_MAX
#define DMSNAP_DISK_VERSION	1

struct dmsnap_pending {
	struct list_head list;
	unsigned int chunk;
	int error;
};

struct dmsnap {
	struct rw_semaphore lock;
	/* For each chunk of the origin, where its copy is. */
	u64 *area;
	unsigned int next_free, cow_chunks;
	bool valid;
	struct list_head queued;
	struct dmsnap_pending **pending;
	struct work_struct copy_work;
};

static struct dmsnap *dmsnap_table[DMSNAP_MAX];
static DECLARE_RWSEM(dmsnap_table_lock);

static void dmsnap_copy_work(struct work_struct *work)
{
	struct dmsnap *snap = container_of(work, struct dmsnap, copy_work);
	struct dmsnap_pending *pe, *next;

	down_write(&snap->lock);
	list_for_each_entry_safe(pe, next, &snap->queued, list) {
		list_del(&pe->list);
		if (snap->next_free == snap->cow_chunks) {
			/* The next flush reports this. */
			pe->error = -ENOSPC;
			continue;
		}
		usleep_range(40, 60);
		snap->area[pe->chunk] = snap->next_free++;
		snap->pending[pe->chunk] = NULL;
		kfree(pe);
	}
	up_write(&snap->lock);
}

static int dmsnap_create(unsigned int minor, unsigned int cow_chunks)
{
	struct dmsnap *snap;

	if (dmsnap_table[minor])
		return -EEXIST;
	snap = kzalloc(sizeof(*snap), GFP_KERNEL);
	if (!snap)
		return -ENOMEM;
	snap->area = kmalloc_array(DMSNAP_CHUNKS, sizeof(u64), GFP_KERNEL);
	if (!snap->area)
		goto free_snap;
	memset64(snap->area, DMSNAP_UNMAPPED, DMSNAP_CHUNKS);
	snap->pending = kcalloc(DMSNAP_CHUNKS, sizeof(*snap->pending), GFP_KERNEL);
	if (!snap->pending)
		goto free_area;
	init_rwsem(&snap->lock);
	INIT_LIST_HEAD(&snap->queued);
	INIT_WORK(&snap->copy_work, dmsnap_copy_work);
	snap->cow_chunks = cow_chunks;
	snap->valid = true;
	dmsnap_table[minor] = snap;
	return 0;

free_area:
	kfree(snap->area);
free_snap:
	kfree(snap);
	return -ENOMEM;
}

static int dmsnap_destroy(unsigned int minor, unsigned int unused)
{
	struct dmsnap *snap = dmsnap_table[minor];

	if (!snap)
		return -ENXIO;
	dmsnap_table[minor] = NULL;
	cancel_work_sync(&snap->copy_work);
	for (int i = 0; i < DMSNAP_CHUNKS; i++)
		kfree(snap->pending[i]);
	kfree(snap->pending);
	kfree(snap->area);
	kfree(snap);
	return 0;
}

static int dmsnap_read_metadata(struct dmsnap *snap, unsigned int version)
{
	int err = 0;

	flush_work(&snap->copy_work);
	down_write(&snap->lock);
	if (!snap->valid) {
		err = -EIO;
		goto unlock;
	}
	usleep_range(200, 300);
	if (version != DMSNAP_DISK_VERSION) {
		snap->valid = false;
		kfree(snap->area);
		err = -EINVAL;
		goto unlock;
	}
	snap->next_free = 0;
	for (int i = 0; i < DMSNAP_CHUNKS; i++)
		snap->next_free += snap->area[i] != DMSNAP_UNMAPPED;
unlock:
	up_write(&snap->lock);
	return err;
}

static int dmsnap_origin_write(struct dmsnap *snap, unsigned int chunk)
{
	struct dmsnap_pending *pe;

	guard(rwsem_write)(&snap->lock);
	if (!snap->valid || chunk >= DMSNAP_CHUNKS)
		return -EIO;
	if (snap->area[chunk] != DMSNAP_UNMAPPED || snap->pending[chunk])
		return 0;
	pe = kzalloc(sizeof(*pe), GFP_NOIO);
	if (!pe)
		return -ENOMEM;
	pe->chunk = chunk;
	snap->pending[chunk] = pe;
	list_add_tail(&pe->list, &snap->queued);
	schedule_work(&snap->copy_work);
	return 0;
}

static int dmsnap_map_read(struct dmsnap *snap, unsigned int chunk)
{
	int ret;

	down_read(&snap->lock);
	if (!snap->valid) {
		ret = -EIO;
		goto unlock;
	}
	if (chunk >= DMSNAP_CHUNKS)
		return -ERANGE;
	ret = snap->area[chunk] == DMSNAP_UNMAPPED ? chunk : DMSNAP_CHUNKS + snap->area[chunk];
unlock:
	up_read(&snap->lock);
	return ret;
}

static int dmsnap_status(struct dmsnap *snap, unsigned int unused)
{
	guard(rwsem_read)(&snap->lock);
	return snap->valid ? snap->next_free : -EIO;
}

/* Gives up the copies that are not done, and returns the first error among them. */
static int dmsnap_flush(struct dmsnap *snap, unsigned int unused)
{
	int err = 0;

	guard(rwsem_write)(&snap->lock);
	for (int i = 0; i < DMSNAP_CHUNKS; i++) {
		struct dmsnap_pending *pe = snap->pending[i];

		if (!pe)
			continue;
		err = err ?: pe->error;
		snap->pending[i] = NULL;
		list_del(&pe->list);
		kfree(pe);
	}
	return err;
}

static const struct dmsnap_command {
	int (*on_table)(unsigned int minor, unsigned int value);
	int (*on_target)(struct dmsnap *snap, unsigned int value);
} dmsnap_commands[] = {
	{ .on_table = dmsnap_create },
	{ .on_table = dmsnap_destroy },
	{ .on_target = dmsnap_read_metadata },
	{ .on_target = dmsnap_origin_write },
	{ .on_target = dmsnap_map_read },
	{ .on_target = dmsnap_status },
	{ .on_target = dmsnap_flush },
};

static long dmsnap_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	const struct dmsnap_command *command;
	unsigned int minor = ARG_ID(arg);
	int ret = -ENXIO;

	cmd -= FIRST_IOCTL;
	if (cmd >= ARRAY_SIZE(dmsnap_commands) || minor >= DMSNAP_MAX)
		return -EINVAL;
	command = &dmsnap_commands[cmd];
	if (command->on_table) {
		down_write(&dmsnap_table_lock);
		ret = command->on_table(minor, ARG_VALUE(arg));
		up_write(&dmsnap_table_lock);
		return ret;
	}
	down_read(&dmsnap_table_lock);
	if (dmsnap_table[minor])
		ret = command->on_target(dmsnap_table[minor], ARG_VALUE(arg));
	up_read(&dmsnap_table_lock);
	return ret;
}

static const struct file_operations dmsnap_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = dmsnap_ioctl,
};

static struct miscdevice dmsnap_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "dmsnap",
	.fops = &dmsnap_fops,
};
module_misc_device(dmsnap_misc);

MODULE_DESCRIPTION("Copy-on-write snapshots");
MODULE_LICENSE("GPL");
