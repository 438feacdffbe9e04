// SPDX-License-Identifier: GPL-2.0
/* A disk held in pages, which can be mapped. A work item writes dirty pages back. */
#include <linux/crc32.h>
#include <linux/mm.h>
#include <linux/vmalloc.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>
#include "ioctab.h"

#define LOOPPG_MAX_PAGES	BIT(20)

/* What page_private() of a page of the disk points to. */
struct looppg_state {
	u32 checksum, writes;
};

static DEFINE_MUTEX(looppg_lock);
static DEFINE_XARRAY(looppg_pages);
static LIST_HEAD(looppg_spares);
static unsigned long *looppg_dirty;
static unsigned long looppg_capacity, looppg_cursor;
static bool looppg_read_only;

static struct looppg_state *looppg_state(struct page *page)
{
	return (struct looppg_state *)page_private(page);
}

static void looppg_writeback(struct work_struct *work)
{
	unsigned long index;
	struct page *page;

	guard(mutex)(&looppg_lock);
	xa_for_each(&looppg_pages, index, page) {
		if (test_and_clear_bit(index, looppg_dirty))
			looppg_state(page)->checksum = crc32_le(0, page_address(page), PAGE_SIZE);
	}
}

static DECLARE_DELAYED_WORK(looppg_work, looppg_writeback);

static struct page *looppg_get_page(unsigned long index)
{
	struct page *page = xa_load(&looppg_pages, index);
	struct looppg_state *state;

	if (page)
		return page;
	state = kzalloc(sizeof(*state), GFP_KERNEL);
	page = alloc_page(GFP_KERNEL | __GFP_ZERO);
	if (!state || !page || xa_insert(&looppg_pages, index, page, GFP_KERNEL)) {
		if (page)
			__free_page(page);
		kfree(state);
		return NULL;
	}
	set_page_private(page, (unsigned long)state);
	return page;
}

static int looppg_configure(struct file *file, unsigned long pages)
{
	guard(mutex)(&looppg_lock);
	if (looppg_dirty || !pages || pages > LOOPPG_MAX_PAGES)
		return -EINVAL;
	looppg_dirty = vzalloc(bitmap_size(pages));
	if (!looppg_dirty)
		return -ENOMEM;
	looppg_capacity = pages;
	return 0;
}

static int looppg_set_capacity(struct file *file, unsigned long pages)
{
	guard(mutex)(&looppg_lock);
	if (!looppg_dirty || pages < looppg_capacity || pages > LOOPPG_MAX_PAGES)
		return -EINVAL;
	looppg_capacity = pages;
	return 0;
}

static int looppg_seek(struct file *file, unsigned long index)
{
	guard(mutex)(&looppg_lock);
	if (index >= looppg_capacity)
		return -ENOSPC;
	looppg_cursor = index;
	return 0;
}

static int looppg_sync(struct file *file, unsigned long arg)
{
	flush_delayed_work(&looppg_work);
	return 0;
}

static int looppg_set_read_only(struct file *file, unsigned long on)
{
	guard(mutex)(&looppg_lock);
	if (on && !looppg_read_only)
		flush_delayed_work(&looppg_work);
	looppg_read_only = on;
	return 0;
}

/* Sets pages aside, so that writeback can go on when memory is short. */
static int looppg_reserve(struct file *file, unsigned long count)
{
	guard(mutex)(&looppg_lock);
	for (count = min(count, 4096UL); count; count--) {
		struct page *page = alloc_page(GFP_KERNEL);

		if (!page)
			return -ENOMEM;
		list_add(&page->lru, &looppg_spares);
	}
	return 0;
}

static ssize_t looppg_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct page *page;

	guard(mutex)(&looppg_lock);
	if (looppg_read_only || looppg_cursor >= looppg_capacity)
		return -EIO;
	page = looppg_get_page(looppg_cursor);
	if (!page)
		return -ENOMEM;
	len = min(len, PAGE_SIZE);
	looppg_state(page)->writes++;
	if (copy_from_user(page_address(page), buf, len))
		return -EFAULT;
	set_bit(looppg_cursor++, looppg_dirty);
	schedule_delayed_work(&looppg_work, msecs_to_jiffies(20));
	return len;
}

static vm_fault_t looppg_fault(struct vm_fault *vmf)
{
	vmf->page = xa_load(&looppg_pages, vmf->pgoff);
	return vmf->page ? 0 : VM_FAULT_SIGBUS;
}

static const struct vm_operations_struct looppg_vm_ops = { .fault = looppg_fault };

static int looppg_mmap(struct file *file, struct vm_area_struct *vma)
{
	vm_flags_set(vma, VM_DONTEXPAND | VM_DONTDUMP);
	vma->vm_ops = &looppg_vm_ops;
	return 0;
}

static const ioctab_handler looppg_handlers[] = {
	looppg_configure, looppg_set_capacity, looppg_seek, looppg_sync, looppg_set_read_only,
	looppg_reserve,
};

DEFINE_IOCTAB(looppg, .write = looppg_write, .mmap = looppg_mmap);
module_misc_device(looppg_misc);

MODULE_DESCRIPTION("Disk in pages");
MODULE_LICENSE("GPL");
