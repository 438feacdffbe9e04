// SPDX-License-Identifier: GPL-2.0
/* A mirror of disks with a bitmap of dirty chunks. */
#include <linux/bitmap.h>
#include "numbered.h"

#define RM_DISKS	4
#define RM_CHUNKS	4096

struct rm_super {
	u64 events;
};

struct rm_disk {
	struct rm_super *super;
	unsigned long writes;
	char name[288];
};

struct rm_io {
	struct list_head node;
	unsigned long flags;
	unsigned int copies, sectors;
	sector_t sector;
	u64 spare[3];
};

static struct rm_disk *rm_disks[RM_DISKS], *rm_preferred;
static DECLARE_BITMAP(rm_dirty, RM_CHUNKS);
static struct kmem_cache *rm_cache;
static char *rm_notes[32];
static unsigned int rm_nr_notes;
static LIST_HEAD(rm_pending);
static DEFINE_MUTEX(rm_lock);

static unsigned int rm_chunk(sector_t sector)
{
	return (sector >> 10) % RM_CHUNKS;
}

static int rm_add_disk(struct file *file, unsigned long slot)
{
	struct rm_super *super __free(kfree) = kzalloc(sizeof(*super), GFP_KERNEL);
	struct rm_disk *disk __free(kfree) = kzalloc(sizeof(*disk), GFP_KERNEL);

	if (!disk || !super)
		return -ENOMEM;
	guard(mutex)(&rm_lock);
	if (slot >= RM_DISKS || rm_disks[slot])
		return -EINVAL;
	disk->super = no_free_ptr(super);
	rm_preferred = rm_preferred ?: disk;
	rm_disks[slot] = no_free_ptr(disk);
	return 0;
}

static int rm_remove_disk(struct file *file, unsigned long slot)
{
	guard(mutex)(&rm_lock);
	if (slot >= RM_DISKS || !rm_disks[slot])
		return -ENODEV;
	kfree(rm_disks[slot]->super);
	kfree(rm_disks[slot]);
	rm_disks[slot] = NULL;
	return 0;
}

static int rm_start(struct rm_io *io)
{
	for (int i = 0; i < RM_DISKS; i++) {
		if (rm_disks[i]) {
			rm_disks[i]->writes++;
			io->copies++;
		}
	}
	if (!io->copies) {
		kmem_cache_free(rm_cache, io);
		return -EIO;
	}
	__set_bit(rm_chunk(io->sector), rm_dirty);
	list_add_tail(&io->node, &rm_pending);
	return 0;
}

static int rm_submit(struct file *file, unsigned long sector)
{
	struct rm_io *io = kmem_cache_zalloc(rm_cache, GFP_KERNEL);
	int err;

	if (!io)
		return -ENOMEM;
	io->sector = sector;
	io->sectors = 8;
	guard(mutex)(&rm_lock);
	err = rm_start(io);
	if (err)
		kmem_cache_free(rm_cache, io);
	return err;
}

static int rm_complete(struct file *file, unsigned long arg)
{
	struct rm_io *io, *next;

	guard(mutex)(&rm_lock);
	list_for_each_entry_safe(io, next, &rm_pending, node) {
		__clear_bit(rm_chunk(io->sector), rm_dirty);
		list_del(&io->node);
		kmem_cache_free(rm_cache, io);
	}
	if (rm_preferred)
		rm_preferred->super->events++;
	return 0;
}

static int rm_cancel(struct file *file, unsigned long arg)
{
	struct rm_io *io, *next;
	LIST_HEAD(cancelled);

	scoped_guard(mutex, &rm_lock)
		list_splice(&rm_pending, &cancelled);
	list_for_each_entry_safe(io, next, &cancelled, node) {
		list_del(&io->node);
		kmem_cache_free(rm_cache, io);
	}
	return 0;
}

static int rm_rename(struct file *file, unsigned long slot)
{
	guard(mutex)(&rm_lock);
	if (slot >= RM_DISKS || !rm_disks[slot])
		return -ENODEV;
	snprintf(rm_disks[slot]->name, sizeof(rm_disks[slot]->name), "mirror%lu", slot);
	return 0;
}

/* Keeps a note in the array's log. */
static ssize_t rm_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	char *note = memdup_user_nul(buf, min(len, 1000));

	if (IS_ERR(note))
		return PTR_ERR(note);
	guard(mutex)(&rm_lock);
	swap(rm_notes[rm_nr_notes % ARRAY_SIZE(rm_notes)], note);
	rm_nr_notes++;
	kfree(note);
	return len;
}

static int __init rm_setup(void)
{
	rm_cache = KMEM_CACHE(rm_io, SLAB_NO_MERGE);
	return rm_cache ? 0 : -ENOMEM;
}

static const command_fn rm_commands[] = {
	rm_add_disk,
	rm_remove_disk,
	rm_submit,
	rm_complete,
	rm_cancel,
	rm_rename,
};

static long rm_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	return run_command(rm_commands, ARRAY_SIZE(rm_commands), file, cmd, arg);
}

static const struct file_operations rm_fops = {
	.owner = THIS_MODULE,
	.write = rm_write,
	.unlocked_ioctl = rm_ioctl,
};

static struct miscdevice rm_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "raidmap",
	.fops = &rm_fops,
};

static int __init rm_init(void)
{
	return rm_setup() ?: misc_register(&rm_device);
}
module_init(rm_init);

MODULE_DESCRIPTION("A mirror of disks with a bitmap of dirty chunks");
MODULE_LICENSE("GPL");
