// SPDX-License-Identifier: GPL-2.0
/* Buffer objects of a GPU. */
#include <linux/delay.h>
#include <linux/fs.h>
#include <linux/list.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>

#define GEMBO_APERTURE	256

enum {
	GEMBO_CREATE = 100, GEMBO_CLOSE, GEMBO_BIND, GEMBO_SUBMIT, GEMBO_EVICT, GEMBO_PIN,
	GEMBO_LABEL, GEMBO_USAGE,
};

struct gembo_binding {
	unsigned long pages, submits;
};

struct gembo {
	struct list_head lru;
	struct mutex reservation;	/* Guards the binding. */
	struct gembo_binding *binding;
	unsigned long pages;
	bool pinned;
	char *label;
	u64 fences[28];
};

static DEFINE_XARRAY_ALLOC1(gembo_handles);
static DEFINE_MUTEX(gembo_lru_lock);
static LIST_HEAD(gembo_lru);
static LIST_HEAD(gembo_pinned);
static atomic_long_t gembo_bound;

static struct gembo_binding *gembo_reserve_range(unsigned long pages)
{
	struct gembo_binding *binding;

	if (atomic_long_read(&gembo_bound) + pages > GEMBO_APERTURE)
		return ERR_PTR(-ENOSPC);
	binding = kzalloc(sizeof(*binding), GFP_KERNEL);
	if (!binding)
		return ERR_PTR(-ENOMEM);
	binding->pages = pages;
	atomic_long_add(pages, &gembo_bound);
	return binding;
}

static void gembo_unbind(struct gembo *bo)
{
	if (!bo->binding)
		return;
	atomic_long_sub(bo->binding->pages, &gembo_bound);
	kfree(bo->binding);
	bo->binding = NULL;
}

static void gembo_evict(struct work_struct *work)
{
	struct gembo *bo;

	guard(mutex)(&gembo_lru_lock);
	list_for_each_entry(bo, &gembo_lru, lru) {
		mutex_lock(&bo->reservation);
		gembo_unbind(bo);
		mutex_unlock(&bo->reservation);
	}
}

static DECLARE_WORK(gembo_evict_work, gembo_evict);

static long gembo_create(unsigned long pages)
{
	struct gembo *bo = kzalloc(sizeof(*bo), GFP_KERNEL);
	u32 handle;

	if (!bo)
		return -ENOMEM;
	bo->pages = pages;
	mutex_init(&bo->reservation);
	if (xa_alloc(&gembo_handles, &handle, bo, xa_limit_16b, GFP_KERNEL)) {
		kfree(bo);
		return -ENOSPC;
	}
	guard(mutex)(&gembo_lru_lock);
	list_add_tail(&bo->lru, &gembo_lru);
	return handle;
}

static long gembo_close(struct gembo *bo, unsigned long arg)
{
	xa_erase(&gembo_handles, arg & 0xffff);
	if (!bo->pinned) {
		guard(mutex)(&gembo_lru_lock);
		list_del(&bo->lru);
	}
	gembo_unbind(bo);
	kfree(bo->label);
	kfree(bo);
	return 0;
}

static long gembo_bind(struct gembo *bo, unsigned long arg)
{
	guard(mutex)(&bo->reservation);
	if (!bo->binding)
		bo->binding = gembo_reserve_range(bo->pages);
	return PTR_ERR_OR_ZERO(bo->binding);
}

static long gembo_submit(struct gembo *bo, unsigned long arg)
{
	guard(mutex)(&bo->reservation);
	if (!bo->binding)
		return -ENXIO;
	/* Wait for room in the ring. */
	usleep_range(8000, 8100);
	bo->fences[bo->binding->submits++ % ARRAY_SIZE(bo->fences)] = jiffies;
	if (!bo->pinned) {
		mutex_lock(&gembo_lru_lock);
		list_move_tail(&bo->lru, &gembo_lru);
		mutex_unlock(&gembo_lru_lock);
	}
	return 0;
}

/* Bit 16 of the argument pins the buffer for scanout. Without it, the buffer is unpinned. */
static long gembo_pin(struct gembo *bo, unsigned long arg)
{
	guard(mutex)(&gembo_lru_lock);
	bo->pinned = arg & BIT(16);
	list_move_tail(&bo->lru, bo->pinned ? &gembo_pinned : &gembo_lru);
	return 0;
}

/* The argument is the text "HANDLE:LABEL". */
static long gembo_label(const char __user *from)
{
	char *label = strndup_user(from, 512);
	struct gembo *bo = NULL;
	unsigned int handle;

	if (IS_ERR(label))
		return PTR_ERR(label);
	if (sscanf(label, "%u:", &handle) == 1)
		bo = xa_load(&gembo_handles, handle);
	if (bo)
		swap(bo->label, label);
	kfree(label);
	return bo ? 0 : -ENOENT;
}

static long gembo_pinned_pages(void)
{
	struct gembo *bo;
	long pages = 0;

	guard(mutex)(&gembo_lru_lock);
	list_for_each_entry(bo, &gembo_pinned, lru)
		pages += bo->pages;
	return pages;
}

static long gembo_ioctl(struct file *file, unsigned int number, unsigned long arg)
{
	static long (*const calls[])(struct gembo *, unsigned long) = {
		[GEMBO_CLOSE - GEMBO_CREATE] = gembo_close,
		[GEMBO_BIND - GEMBO_CREATE] = gembo_bind,
		[GEMBO_SUBMIT - GEMBO_CREATE] = gembo_submit,
		[GEMBO_PIN - GEMBO_CREATE] = gembo_pin,
	};
	struct gembo *bo;

	switch (number) {
	case GEMBO_CREATE:
		return gembo_create(arg);
	case GEMBO_EVICT:
		schedule_work(&gembo_evict_work);
		return 0;
	case GEMBO_LABEL:
		return gembo_label((const char __user *)arg);
	case GEMBO_USAGE:
		return gembo_pinned_pages();
	}
	number -= GEMBO_CREATE;
	if (number >= ARRAY_SIZE(calls) || !calls[number])
		return -ENOTTY;
	bo = xa_load(&gembo_handles, arg & 0xffff);
	return bo ? calls[number](bo, arg) : -ENOENT;
}

static const struct file_operations gembo_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = gembo_ioctl,
};

static struct miscdevice gembo_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "gembo",
	.fops = &gembo_fops,
};
module_misc_device(gembo_device);

MODULE_DESCRIPTION("Buffer objects of a GPU");
MODULE_LICENSE("GPL");
