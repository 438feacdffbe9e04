// SPDX-License-Identifier: GPL-2.0
/* A compressed block store that writes idle blocks back. */
#include <linux/crc32.h>
#include <linux/fs.h>
#include <linux/hash.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/unaligned.h>
#include <linux/vmalloc.h>
#include <linux/workqueue.h>

#define ZWBACK_BUCKETS		8
#define ZWBACK_BLOCK		320
#define ZWBACK_WORKSPACE	SZ_32K

enum {
	ZWBACK_STORE = 100, ZWBACK_SEEK, ZWBACK_PIN, ZWBACK_LOOKUP, ZWBACK_SET_LEVEL,
	ZWBACK_RECOMPRESS, ZWBACK_WRITEBACK,
};

struct zwback_entry {
	struct zwback_entry *next;
	u32 index;
	u32 crc;
	bool pinned;
	u8 data[ZWBACK_BLOCK];
};

struct zwback_stream {
	unsigned int level;
	u16 *workspace;
};

static DEFINE_MUTEX(zwback_lock);
static struct kmem_cache *zwback_cache;
static struct zwback_entry *zwback_hash[ZWBACK_BUCKETS];
static struct zwback_stream zwback_primary, zwback_secondary;

static struct zwback_entry *zwback_find(u32 index)
{
	struct zwback_entry *entry = zwback_hash[index % ZWBACK_BUCKETS];

	while (entry && entry->index != index)
		entry = entry->next;
	return entry;
}

static void zwback_link(struct zwback_entry *entry)
{
	struct zwback_entry **head = &zwback_hash[entry->index % ZWBACK_BUCKETS];

	entry->next = *head;
	*head = entry;
}

/* Stores empty blocks. The first one's index is in the low 16 bits, and their number above. */
static int zwback_store(unsigned long arg)
{
	u32 index = arg & 0xffff, end = index + (u8)(arg >> 16);
	struct zwback_entry *entry;

	for (; index < end; index++) {
		if (zwback_find(index))
			continue;
		entry = kmem_cache_zalloc(zwback_cache, GFP_KERNEL);
		if (!entry)
			return -ENOMEM;
		entry->index = index;
		zwback_link(entry);
	}
	return 0;
}

/* A pinned block goes to the front of its chain. */
static int zwback_pin(u32 index)
{
	struct zwback_entry *entry = zwback_hash[index % ZWBACK_BUCKETS], *prev = NULL;

	for (; entry && entry->index != index; entry = entry->next)
		prev = entry;
	if (!entry)
		return -ENOENT;
	if (prev)
		prev->next = entry->next;
	zwback_link(entry);
	entry->pinned = true;
	return 0;
}

static int zwback_set_level(unsigned long level)
{
	u16 *workspace;

	if (!level || level > 4)
		return -EINVAL;
	workspace = vzalloc(level * ZWBACK_WORKSPACE);
	if (!workspace)
		return -ENOMEM;
	vfree(zwback_primary.workspace);
	zwback_primary.workspace = workspace;
	zwback_primary.level = level;
	return 0;
}

static void zwback_compress(struct zwback_stream *stream, struct zwback_entry *entry)
{
	int i;

	for (i = 0; i < ZWBACK_BLOCK; i += 4)
		stream->workspace[hash_32(get_unaligned_le32(entry->data + i), 12)] = i;
	entry->crc = crc32_le(stream->level, entry->data, ZWBACK_BLOCK);
}

static void zwback_writeback(struct work_struct *work)
{
	struct zwback_stream *stream;
	struct zwback_entry *entry;
	int i;

	guard(mutex)(&zwback_lock);
	stream = zwback_secondary.workspace ? &zwback_secondary : &zwback_primary;
	if (!stream->workspace)
		return;
	for (i = 0; i < ZWBACK_BUCKETS; i++) {
		for (entry = zwback_hash[i]; entry; entry = entry->next) {
			if (!entry->pinned)
				zwback_compress(stream, entry);
		}
	}
}

static DECLARE_WORK(zwback_work, zwback_writeback);

static ssize_t zwback_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	unsigned int offset = *pos % ZWBACK_BLOCK;
	struct zwback_entry *entry;

	len = min_t(size_t, len, ZWBACK_BLOCK);
	guard(mutex)(&zwback_lock);
	entry = zwback_find(*pos / ZWBACK_BLOCK);
	if (!entry)
		return -ENXIO;
	if (copy_from_user(entry->data + offset, buf, len))
		return -EFAULT;
	if (zwback_primary.workspace)
		zwback_compress(&zwback_primary, entry);
	*pos += len;
	return len;
}

static long zwback_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	guard(mutex)(&zwback_lock);
	switch (cmd) {
	case ZWBACK_STORE:
		return zwback_store(arg);
	case ZWBACK_SEEK:
		file->f_pos = (u32)arg;
		return 0;
	case ZWBACK_PIN:
		return zwback_pin(arg);
	case ZWBACK_LOOKUP:
		return !!zwback_find(arg);
	case ZWBACK_SET_LEVEL:
		return zwback_set_level(arg);
	case ZWBACK_RECOMPRESS:
		/* The two streams never run at once, so they share a workspace. */
		zwback_secondary.workspace = arg ? zwback_primary.workspace : NULL;
		zwback_secondary.level = arg;
		return 0;
	case ZWBACK_WRITEBACK:
		queue_work(system_unbound_wq, &zwback_work);
		return 0;
	}
	return -ENOTTY;
}

static const struct file_operations zwback_fops = {
	.owner = THIS_MODULE,
	.write = zwback_write,
	.unlocked_ioctl = zwback_ioctl,
};

static struct miscdevice zwback_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "zwback",
	.fops = &zwback_fops,
};

static int __init zwback_init(void)
{
	int err;

	zwback_cache = KMEM_CACHE(zwback_entry, 0);
	if (!zwback_cache)
		return -ENOMEM;
	err = misc_register(&zwback_misc);
	if (err)
		kmem_cache_destroy(zwback_cache);
	return err;
}
module_init(zwback_init);

MODULE_DESCRIPTION("A compressed block store that writes idle blocks back");
MODULE_LICENSE("GPL");
