// SPDX-License-Identifier: GPL-2.0
/* A cache of compressed clusters for a read-only file system. */
#include "cmdnode.h"

#define ERCLUST_MAX	8
#define ERCLUST_SIZE	256

struct erclust_cluster {
	struct erclust_super *sb;
	bool cached, stale;
	u8 data[ERCLUST_SIZE];
};

struct erclust_prefix {
	unsigned int index, len;
	const char *infix;
	char name[100];
};

static struct erclust_super {
	struct erclust_cluster *clusters[ERCLUST_MAX];
	struct erclust_prefix *prefix;
	unsigned long reads;
	int nr_cached;
	char label[16];
} erclust;
static struct kmem_cache *erclust_cache;
static DEFINE_MUTEX(erclust_lock);

static long erclust_grab(struct file *file, unsigned long id)
{
	struct erclust_cluster **slot = &erclust.clusters[id % ERCLUST_MAX];

	guard(mutex)(&erclust_lock);
	if (!*slot) {
		*slot = kmem_cache_zalloc(erclust_cache, GFP_KERNEL);
		if (!*slot)
			return -ENOMEM;
		(*slot)->sb = &erclust;
	}
	if (!(*slot)->cached)
		erclust.nr_cached++;
	(*slot)->cached = true;
	(*slot)->stale = false;
	return 0;
}

static void erclust_copy_match(u8 *out, unsigned int distance, unsigned int len)
{
	for (; len; len--, out++)
		*out = *(out - distance);
}

/* The low byte is the cluster, and the rest is the length of a match after four literals. */
static long erclust_decompress(struct file *file, unsigned long arg)
{
	struct erclust_cluster *cluster;
	unsigned int len = arg >> 8;

	guard(mutex)(&erclust_lock);
	cluster = erclust.clusters[arg % ERCLUST_MAX];
	if (!cluster || len > 2 * ERCLUST_SIZE)
		return -EINVAL;
	memcpy(cluster->data, "\177ELF", 4);
	erclust_copy_match(cluster->data + 4, 4, len);
	return 0;
}

static long erclust_read(struct file *file, unsigned long id)
{
	struct erclust_cluster *cluster;

	guard(mutex)(&erclust_lock);
	cluster = erclust.clusters[id % ERCLUST_MAX];
	if (!cluster)
		return -ENOENT;
	cluster->sb->reads++;
	return cluster->data[0];
}

static long erclust_invalidate(struct file *file, unsigned long id)
{
	struct erclust_cluster *cluster;

	guard(mutex)(&erclust_lock);
	cluster = erclust.clusters[id % ERCLUST_MAX];
	if (!cluster)
		return -ENOENT;
	cluster->stale = true;
	cluster->cached = false;
	erclust.nr_cached--;
	return 0;
}

static void erclust_reclaim(struct work_struct *work)
{
	guard(mutex)(&erclust_lock);
	for (int i = 0; i < ERCLUST_MAX; i++) {
		if (erclust.clusters[i] && erclust.clusters[i]->cached) {
			erclust.clusters[i]->cached = false;
			erclust.nr_cached--;
		}
	}
	BUG_ON(erclust.nr_cached);
}

static DECLARE_WORK(erclust_reclaim_work, erclust_reclaim);

static long erclust_drop_caches(struct file *file, unsigned long arg)
{
	schedule_work(&erclust_reclaim_work);
	flush_work(&erclust_reclaim_work);
	return 0;
}

static long erclust_load_prefix(struct file *file, unsigned long index)
{
	struct erclust_prefix *prefix = kmalloc(sizeof(*prefix), GFP_KERNEL);

	if (!prefix)
		return -ENOMEM;
	prefix->index = index;
	prefix->len = strscpy(prefix->name, index & 1 ? "trusted." : "user.");
	if (index & 0x80)
		prefix->infix = "overlay.";
	guard(mutex)(&erclust_lock);
	swap(prefix, erclust.prefix);
	kfree(prefix);
	return 0;
}

static long erclust_listxattr(struct file *file, unsigned long arg)
{
	guard(mutex)(&erclust_lock);
	if (!erclust.prefix)
		return -ENODATA;
	return erclust.prefix->len + (erclust.prefix->infix ? strlen(erclust.prefix->infix) : 0);
}

static ssize_t erclust_set_label(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	char *options __free(kfree) = kzalloc(len + 1, GFP_KERNEL);

	if (!options)
		return -ENOMEM;
	if (copy_from_user(options, buf, len))
		return -EFAULT;
	guard(mutex)(&erclust_lock);
	strscpy(erclust.label, options);
	return len;
}

static const cmdnode_fn erclust_cmds[] = {
	erclust_grab, erclust_decompress, erclust_read, erclust_invalidate, erclust_drop_caches,
	erclust_load_prefix, erclust_listxattr,
};

DEFINE_CMDNODE(erclust, .write = erclust_set_label);

static int __init erclust_init(void)
{
	erclust_cache = KMEM_CACHE(erclust_cluster, SLAB_NO_MERGE);
	return erclust_cache ? misc_register(&erclust_misc) : -ENOMEM;
}
module_init(erclust_init);

MODULE_DESCRIPTION("A cache of compressed clusters for a read-only file system");
MODULE_LICENSE("GPL");
