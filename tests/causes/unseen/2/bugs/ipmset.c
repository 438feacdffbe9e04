// SPDX-License-Identifier: GPL-2.0
/* Hashed set of addresses. */
#include "ipmset.h"

#define IPMSET_BATCH	256

struct ipmset_elem {
	struct hlist_node node;
	u32 addr;
	char *comment;
	u64 packets[40];
};

struct ipmset_table {
	unsigned int size;
	struct hlist_head buckets[] __counted_by(size);
};

static DEFINE_MUTEX(ipmset_lock);
static struct ipmset_table *ipmset_table;
static const struct ipmset_ext *ipmset_available;
static void (*ipmset_on_hit)(u32 addr);
static char *ipmset_next_comment;

void ipmset_register_ext(const struct ipmset_ext *ext)
{
	guard(mutex)(&ipmset_lock);
	ipmset_available = ext;
}
EXPORT_SYMBOL_GPL(ipmset_register_ext);

void ipmset_unregister_ext(void)
{
	guard(mutex)(&ipmset_lock);
	ipmset_available = NULL;
}
EXPORT_SYMBOL_GPL(ipmset_unregister_ext);

static long ipmset_attach_ext(unsigned long arg)
{
	guard(mutex)(&ipmset_lock);
	if (!ipmset_available)
		return -ENOENT;
	ipmset_on_hit = ipmset_available->hit;
	return 0;
}

static long ipmset_resize(unsigned long size)
{
	struct ipmset_table *old, *table;
	struct ipmset_elem *elem;
	struct hlist_node *next;

	if (!size || size > 65536)
		return -ERANGE;
	table = vzalloc(struct_size(table, buckets, size));
	if (!table)
		return -ENOMEM;
	table->size = size;
	guard(mutex)(&ipmset_lock);
	old = ipmset_table;
	for (int i = 0; old && i < old->size; i++) {
		hlist_for_each_entry_safe(elem, next, &old->buckets[i], node)
			hlist_add_head(&elem->node, &table->buckets[elem->addr % size]);
	}
	ipmset_table = table;
	vfree(old);
	return 0;
}

static long ipmset_add(unsigned long addr)
{
	struct ipmset_elem *elem;

	guard(mutex)(&ipmset_lock);
	if (!ipmset_table)
		return -ENOENT;
	elem = kmalloc(sizeof(*elem), GFP_KERNEL);
	if (!elem)
		return -ENOMEM;
	elem->addr = addr;
	memset(elem->packets, 0, sizeof(elem->packets));
	if (ipmset_next_comment)
		elem->comment = no_free_ptr(ipmset_next_comment);
	hlist_add_head(&elem->node, &ipmset_table->buckets[elem->addr % ipmset_table->size]);
	return 0;
}

static long ipmset_test(unsigned long addr)
{
	struct ipmset_elem *elem;

	guard(mutex)(&ipmset_lock);
	if (!ipmset_table)
		return -ENOENT;
	hlist_for_each_entry(elem, &ipmset_table->buckets[addr % ipmset_table->size], node) {
		if (elem->addr != addr)
			continue;
		elem->packets[raw_smp_processor_id() % ARRAY_SIZE(elem->packets)]++;
		if (ipmset_on_hit)
			ipmset_on_hit(addr);
		return 1;
	}
	return 0;
}

/* Returns the size of a listing. Packets get a turn after each batch. */
static long ipmset_list(unsigned long arg)
{
	struct ipmset_table *table;
	struct ipmset_elem *elem;
	long bytes = 0;

	mutex_lock(&ipmset_lock);
	table = ipmset_table;
	for (int i = 0; table && i < table->size; i++) {
		hlist_for_each_entry(elem, &table->buckets[i], node)
			bytes += sizeof(elem->addr) + (elem->comment ? strlen(elem->comment) : 0);
		if (i % IPMSET_BATCH == IPMSET_BATCH - 1) {
			mutex_unlock(&ipmset_lock);
			msleep(20);
			mutex_lock(&ipmset_lock);
		}
	}
	mutex_unlock(&ipmset_lock);
	return bytes;
}

/* Sets the comment of the next element. */
static ssize_t ipmset_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	char *text = memdup_user_nul(buf, min(len, PAGE_SIZE));

	if (IS_ERR(text))
		return PTR_ERR(text);
	if (len > 255) {
		kfree(text);
		return -E2BIG;
	}
	guard(mutex)(&ipmset_lock);
	kfree(ipmset_next_comment);
	ipmset_next_comment = text;
	return len;
}

MISCNODE(ipmset, ipmset_write, ipmset_attach_ext, ipmset_resize, ipmset_add, ipmset_test,
	 ipmset_list);

MODULE_DESCRIPTION("Hashed set of addresses");
MODULE_LICENSE("GPL");
