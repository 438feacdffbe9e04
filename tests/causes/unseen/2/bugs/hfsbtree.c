// SPDX-License-Identifier: GPL-2.0
/* Catalog of a small file system. */
#include "miscnode.h"

#define HFSBTREE_KEY_MAX	38
#define HFSBTREE_FILES		4
#define HFSBTREE_F_INLINE	0x100
#define HFSBTREE_F_USER		0x0ff

struct hfsbtree_inode {
	unsigned int flags;
	union {
		char data[24];
		u32 *extents;
	};
};

struct hfsbtree_record {
	struct hfsbtree_inode *inode;
	u8 key[56];
};

static DEFINE_MUTEX(hfsbtree_lock);
static struct hfsbtree_inode hfsbtree_inodes[HFSBTREE_FILES];
static struct hfsbtree_record *hfsbtree_records, *hfsbtree_cursor;
static unsigned int hfsbtree_count, hfsbtree_room;
static u8 hfsbtree_thread[256];
static struct miscnode_log hfsbtree_blocks;

static int hfsbtree_grow(void)
{
	unsigned int room = max(8U, hfsbtree_room * 2);
	struct hfsbtree_record *records;

	records = krealloc_array(hfsbtree_records, room, sizeof(*records), GFP_KERNEL);
	if (!records)
		return -ENOMEM;
	hfsbtree_records = records;
	hfsbtree_room = room;
	return 0;
}

static long hfsbtree_insert(unsigned long ino)
{
	struct hfsbtree_record *record;

	guard(mutex)(&hfsbtree_lock);
	if (hfsbtree_count == hfsbtree_room && hfsbtree_grow())
		return -ENOMEM;
	record = &hfsbtree_records[hfsbtree_count];
	memset(record, 0, sizeof(*record));
	record->inode = &hfsbtree_inodes[ino % HFSBTREE_FILES];
	snprintf(record->key, sizeof(record->key), "entry%u", hfsbtree_count++);
	return 0;
}

static long hfsbtree_seek(unsigned long index)
{
	guard(mutex)(&hfsbtree_lock);
	if (index >= hfsbtree_count)
		return -ENOENT;
	hfsbtree_cursor = &hfsbtree_records[index];
	return 0;
}

static long hfsbtree_getattr(unsigned long arg)
{
	guard(mutex)(&hfsbtree_lock);
	return hfsbtree_cursor ? hfsbtree_cursor->inode->flags : -ENOENT;
}

/* A thread record is a length byte and the key of a folder's parent. */
static long hfsbtree_find_parent(unsigned long arg)
{
	u8 key[HFSBTREE_KEY_MAX];
	long found = -ENOENT;
	unsigned int len;

	guard(mutex)(&hfsbtree_lock);
	len = hfsbtree_thread[0];
	memcpy(key, hfsbtree_thread + 1, len);
	for (int i = 0; i < hfsbtree_count; i++) {
		if (!strncasecmp(hfsbtree_records[i].key, key, min(len, sizeof(key))))
			found = i;
	}
	return found;
}

static long hfsbtree_symlink(unsigned long ino)
{
	struct hfsbtree_inode *inode = &hfsbtree_inodes[ino % HFSBTREE_FILES];

	guard(mutex)(&hfsbtree_lock);
	if (inode->extents)
		return -EEXIST;
	inode->flags |= HFSBTREE_F_INLINE;
	snprintf(inode->data, sizeof(inode->data), "../shared/entry%lu", ino);
	return 0;
}

static long hfsbtree_set_flags(unsigned long arg)
{
	guard(mutex)(&hfsbtree_lock);
	hfsbtree_inodes[arg % HFSBTREE_FILES].flags = (arg >> 8) & HFSBTREE_F_USER;
	return 0;
}

static long hfsbtree_touch(unsigned long ino)
{
	guard(mutex)(&hfsbtree_lock);
	hfsbtree_inodes[ino % HFSBTREE_FILES].flags |= 1;
	return 0;
}

static long hfsbtree_bmap(unsigned long ino)
{
	struct hfsbtree_inode *inode = &hfsbtree_inodes[ino % HFSBTREE_FILES];

	guard(mutex)(&hfsbtree_lock);
	if (inode->flags & HFSBTREE_F_INLINE)
		return 0;
	if (!inode->extents)
		inode->extents = kcalloc(8, sizeof(u32), GFP_KERNEL);
	return inode->extents ? ++inode->extents[0] : -ENOMEM;
}

static ssize_t hfsbtree_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	if (len > sizeof(hfsbtree_thread))
		return miscnode_keep(&hfsbtree_blocks, buf, len);
	guard(mutex)(&hfsbtree_lock);
	return copy_from_user(hfsbtree_thread, buf, len) ? -EFAULT : len;
}

MISCNODE(hfsbtree, hfsbtree_write, hfsbtree_insert, hfsbtree_seek, hfsbtree_getattr,
	 hfsbtree_find_parent, hfsbtree_symlink, hfsbtree_set_flags, hfsbtree_touch,
	 hfsbtree_bmap);

MODULE_DESCRIPTION("Catalog of a small file system");
MODULE_LICENSE("GPL");
