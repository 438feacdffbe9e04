// SPDX-License-Identifier: GPL-2.0
/* A flat file system with inline data. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/rcupdate.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/uaccess.h>

#define METAFS_NAMES	16
#define METAFS_INLINE	60

enum {
	METAFS_CREATE = 100, METAFS_SELECT, METAFS_LINK, METAFS_UNLINK, METAFS_ALLOCATE,
	METAFS_REMOUNT, METAFS_STAT,
};

struct metafs_attributes {
	umode_t mode;
	unsigned long changes;
};

struct metafs_inode {
	atomic_t count;
	size_t size;
	struct metafs_attributes *attributes;
	union {
		char text[METAFS_INLINE];
		char *block;
	};
	struct rcu_head rcu;
};

static DEFINE_MUTEX(metafs_lock);
static struct metafs_inode *metafs_names[METAFS_NAMES];
static char *metafs_charset;

static bool metafs_is_inline(const struct metafs_inode *inode)
{
	return inode->size <= METAFS_INLINE;
}

static char *metafs_data(struct metafs_inode *inode)
{
	return metafs_is_inline(inode) ? inode->text : inode->block;
}

static void metafs_free_inode(struct rcu_head *rcu)
{
	struct metafs_inode *inode = container_of(rcu, struct metafs_inode, rcu);

	if (!metafs_is_inline(inode))
		kfree(inode->block);
	kfree(inode->attributes);
	kfree_sensitive(inode);
}

static void metafs_put(struct metafs_inode *inode)
{
	if (atomic_dec_and_test(&inode->count))
		call_rcu(&inode->rcu, metafs_free_inode);
}

static struct metafs_inode *metafs_selected(struct file *file)
{
	return metafs_names[file->f_pos % METAFS_NAMES];
}

/* Takes over the caller's reference, whatever the outcome. */
static int metafs_add_name(unsigned long name, struct metafs_inode *inode)
{
	if (name >= METAFS_NAMES || metafs_names[name]) {
		metafs_put(inode);
		return -EEXIST;
	}
	metafs_names[name] = inode;
	return 0;
}

static long metafs_create(struct file *file, unsigned long name)
{
	struct metafs_inode *inode = kzalloc(sizeof(*inode), GFP_KERNEL);

	if (!inode)
		return -ENOMEM;
	inode->attributes = kzalloc(sizeof(*inode->attributes), GFP_KERNEL);
	if (!inode->attributes) {
		kfree(inode);
		return -ENOMEM;
	}
	inode->attributes->mode = S_IFREG | 0644;
	atomic_set(&inode->count, 1);
	file->f_pos = name;
	return metafs_add_name(name, inode);
}

static long metafs_select(struct file *file, unsigned long name)
{
	file->f_pos = name % METAFS_NAMES;
	return 0;
}

static long metafs_link(struct file *file, unsigned long name)
{
	struct metafs_inode *inode = metafs_selected(file);
	int err;

	if (!inode)
		return -ENOENT;
	inode->attributes->changes++;
	atomic_inc(&inode->count);
	err = metafs_add_name(name, inode);
	if (err)
		metafs_put(inode);
	return err;
}

static long metafs_unlink(struct file *file, unsigned long name)
{
	struct metafs_inode *inode = name < METAFS_NAMES ? metafs_names[name] : NULL;

	if (!inode)
		return -ENOENT;
	metafs_names[name] = NULL;
	metafs_put(inode);
	return 0;
}

static long metafs_allocate(struct file *file, unsigned long size)
{
	struct metafs_inode *inode = metafs_selected(file);

	if (!inode || size > PAGE_SIZE)
		return -EINVAL;
	if (size > inode->size) {
		inode->size = size;
		inode->attributes->changes++;
	}
	return 0;
}

static long metafs_remount(struct file *file, unsigned long arg)
{
	char *charset = strndup_user((const char __user *)arg, 64);

	if (IS_ERR(charset))
		return PTR_ERR(charset);
	kfree(metafs_charset);
	metafs_charset = charset;
	if (strcmp(charset, "utf8") && !strstarts(charset, "iso8859-")) {
		kfree(charset);
		return -EINVAL;
	}
	return 0;
}

static long metafs_stat(struct file *file, unsigned long name)
{
	struct metafs_inode *inode = metafs_names[name % METAFS_NAMES];

	return inode ? inode->attributes->mode : -ENOENT;
}

static long metafs_ioctl(struct file *file, unsigned int number, unsigned long arg)
{
	static long (*const calls[])(struct file *, unsigned long) = {
		metafs_create, metafs_select, metafs_link, metafs_unlink, metafs_allocate,
		metafs_remount, metafs_stat,
	};

	number -= METAFS_CREATE;
	if (number >= ARRAY_SIZE(calls))
		return -ENOTTY;
	guard(mutex)(&metafs_lock);
	return calls[number](file, arg);
}

/* Appends to the selected file. */
static ssize_t metafs_write(struct file *file, const char __user *from, size_t size, loff_t *pos)
{
	char *text __free(kfree) = memdup_user(from, min(size, PAGE_SIZE));
	struct metafs_inode *inode;

	if (IS_ERR(text))
		return PTR_ERR(text);
	guard(mutex)(&metafs_lock);
	inode = metafs_selected(file);
	if (!inode || size > PAGE_SIZE - inode->size)
		return -EINVAL;
	if (metafs_is_inline(inode) && inode->size + size > METAFS_INLINE) {
		char *block = kzalloc(PAGE_SIZE, GFP_KERNEL);

		if (!block)
			return -ENOMEM;
		inode->block = memcpy(block, inode->text, inode->size);
	}
	inode->size += size;
	memcpy(metafs_data(inode) + inode->size - size, text, size);
	inode->attributes->changes++;
	return size;
}

static ssize_t metafs_read(struct file *file, char __user *to, size_t size, loff_t *pos)
{
	struct metafs_inode *inode;
	loff_t start = 0;

	guard(mutex)(&metafs_lock);
	inode = metafs_selected(file);
	if (!inode)
		return -ENOENT;
	return simple_read_from_buffer(to, size, &start, metafs_data(inode), inode->size);
}

/* The options last until the file is closed. */
static int metafs_release(struct inode *node, struct file *file)
{
	guard(mutex)(&metafs_lock);
	kfree(metafs_charset);
	metafs_charset = NULL;
	return 0;
}

static const struct file_operations metafs_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = metafs_ioctl,
	.read = metafs_read,
	.write = metafs_write,
	.release = metafs_release,
};

static struct miscdevice metafs_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "metafs",
	.fops = &metafs_fops,
};
module_misc_device(metafs_device);

MODULE_DESCRIPTION("A flat file system with inline data");
MODULE_LICENSE("GPL");
