// SPDX-License-Identifier: GPL-2.0
/* Buffers that are shared with an accelerator. */
#include <linux/delay.h>
#include <linux/idr.h>
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#define PNB_FIRST_IOCTL	100
#define PNB_MAX_PAGES	64
#define PNB_MAX_NAME	128

struct pnb_fence {
	u64 sequence;
	bool signalled;
};

/* This fills a page of its own, which the accelerator reads. */
struct pnb_directory {
	unsigned int count;
	struct page *pages[PNB_MAX_PAGES];
};

struct pnb_buffer {
	u64 created;
	unsigned long flags;
	struct pnb_fence *fence;
	char *name;
	unsigned long syncs;
	u64 address;
	struct pnb_directory *directory;
	pid_t owner;
	bool view;
	bool mapped;
	u64 last_used;
};

static DEFINE_IDR(pnb_buffers);
static DEFINE_MUTEX(pnb_mutex);
static u64 pnb_sequence;
static struct pnb_buffer *pnb_selected;

static void pnb_free_directory(struct pnb_directory *directory)
{
	while (directory->count)
		__free_page(directory->pages[--directory->count]);
	free_page((unsigned long)directory);
}

static struct pnb_directory *pnb_new_directory(unsigned int count)
{
	struct pnb_directory *directory = (void *)get_zeroed_page(GFP_KERNEL);

	while (directory && directory->count < count) {
		struct page *page = alloc_page(GFP_KERNEL | __GFP_ZERO);

		if (!page) {
			pnb_free_directory(directory);
			return NULL;
		}
		directory->pages[directory->count++] = page;
	}
	return directory;
}

static void pnb_free(struct pnb_buffer *buffer)
{
	if (!buffer->view)
		pnb_free_directory(buffer->directory);
	kfree(buffer->fence);
	kfree(buffer->name);
	kfree(buffer);
}

static int pnb_publish(struct pnb_buffer *buffer)
{
	int handle = idr_alloc_cyclic(&pnb_buffers, buffer, 1, 0, GFP_KERNEL);

	if (handle < 0)
		pnb_free(buffer);
	return handle;
}

static long pnb_create(unsigned long pages)
{
	struct pnb_buffer *buffer;

	if (!pages || pages > PNB_MAX_PAGES)
		return -EINVAL;
	buffer = kzalloc(sizeof(*buffer), GFP_KERNEL);
	if (!buffer)
		return -ENOMEM;
	buffer->directory = pnb_new_directory(pages);
	if (!buffer->directory) {
		kfree(buffer);
		return -ENOMEM;
	}
	buffer->created = ktime_get_ns();
	buffer->owner = current->tgid;
	return pnb_publish(buffer);
}

/* A view has the pages of another buffer. */
static long pnb_create_view(unsigned long handle)
{
	struct pnb_buffer *parent = idr_find(&pnb_buffers, handle), *buffer;

	if (!parent)
		return -ENOENT;
	buffer = kmalloc(sizeof(*buffer), GFP_KERNEL);
	if (!buffer)
		return -ENOMEM;
	buffer->created = ktime_get_ns();
	buffer->flags = parent->flags;
	buffer->name = NULL;
	buffer->syncs = 0;
	buffer->address = parent->address;
	buffer->directory = parent->directory;
	buffer->owner = current->tgid;
	buffer->view = true;
	buffer->mapped = false;
	buffer->last_used = 0;
	return pnb_publish(buffer);
}

static long pnb_destroy(unsigned long handle)
{
	struct pnb_buffer *buffer = idr_find(&pnb_buffers, handle), *other;
	int id;

	if (!buffer)
		return -ENOENT;
	idr_for_each_entry(&pnb_buffers, other, id) {
		if (!buffer->view && other->view && other->directory == buffer->directory)
			return -EBUSY;
	}
	idr_remove(&pnb_buffers, handle);
	if (pnb_selected == buffer)
		pnb_selected = NULL;
	pnb_free(buffer);
	return 0;
}

/* The argument has the number of pages above the handle. */
static long pnb_resize(unsigned long arg)
{
	struct pnb_buffer *buffer = idr_find(&pnb_buffers, arg & 0xff);
	struct pnb_directory *directory;
	unsigned long pages = arg >> 8;

	if (!buffer || buffer->view || !pages || pages > PNB_MAX_PAGES)
		return -EINVAL;
	directory = pnb_new_directory(pages);
	if (!directory)
		return -ENOMEM;
	pnb_free_directory(buffer->directory);
	buffer->directory = directory;
	return 0;
}

static long pnb_submit(unsigned long handle)
{
	struct pnb_buffer *buffer = idr_find(&pnb_buffers, handle);

	if (!buffer)
		return -ENOENT;
	if (!buffer->fence)
		buffer->fence = kzalloc(sizeof(*buffer->fence), GFP_KERNEL);
	if (!buffer->fence)
		return -ENOMEM;
	buffer->fence->sequence = ++pnb_sequence;
	buffer->fence->signalled = false;
	buffer->last_used = ktime_get_ns();
	return 0;
}

static u8 *pnb_first_page(const struct pnb_buffer *buffer)
{
	return page_address(buffer->directory->pages[0]);
}

/* Waits for the accelerator, and gives the status that it left in the buffer. */
static long pnb_sync(unsigned long handle)
{
	struct pnb_buffer *buffer = idr_find(&pnb_buffers, handle);

	if (!buffer)
		return -ENOENT;
	if (buffer->fence && !buffer->fence->signalled) {
		buffer->fence->signalled = true;
		mutex_unlock(&pnb_mutex);
		msleep(40);
		mutex_lock(&pnb_mutex);
	}
	buffer->syncs++;
	return *pnb_first_page(buffer);
}

static long pnb_select(unsigned long handle)
{
	pnb_selected = idr_find(&pnb_buffers, handle);
	return pnb_selected ? 0 : -ENOENT;
}

static long pnb_set_name(unsigned long text)
{
	char *name;

	if (!pnb_selected)
		return -ENOENT;
	name = strndup_user((const char __user *)text, PNB_MAX_NAME);
	if (IS_ERR(name))
		return PTR_ERR(name);
	kfree(pnb_selected->name);
	pnb_selected->name = name;
	return 0;
}

static long (*const pnb_ioctls[])(unsigned long) = {
	pnb_create, pnb_create_view, pnb_destroy, pnb_resize, pnb_submit, pnb_sync, pnb_select,
	pnb_set_name,
};

static long pnb_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	cmd -= PNB_FIRST_IOCTL;
	if (cmd >= ARRAY_SIZE(pnb_ioctls))
		return -ENOTTY;
	guard(mutex)(&pnb_mutex);
	return pnb_ioctls[cmd](arg);
}

static ssize_t pnb_write(struct file *file, const char __user *data, size_t count, loff_t *pos)
{
	guard(mutex)(&pnb_mutex);
	if (!pnb_selected)
		return -ENOENT;
	count = min(count, PAGE_SIZE);
	return copy_from_user(pnb_first_page(pnb_selected), data, count) ? -EFAULT : count;
}

static const struct file_operations pnb_fops = {
	.owner = THIS_MODULE,
	.write = pnb_write,
	.unlocked_ioctl = pnb_ioctl,
};

static struct miscdevice pnb_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "pinbuf",
	.fops = &pnb_fops,
};
module_misc_device(pnb_device);

MODULE_DESCRIPTION("Buffers that are shared with an accelerator");
MODULE_LICENSE("GPL");
