// SPDX-License-Identifier: GPL-2.0
/* An allocator of on-chip memory. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/rbtree.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#define OCMEM_IOCTL_BASE	100
#define OCMEM_PAGES		4
#define OCMEM_QUOTA		0x400
#define OCMEM_NOTES		128

struct ocmem_region {
	struct rb_node node;
	unsigned int handle, size, selected;
	struct ocmem_client *owner;
	char name[32];
};

struct ocmem_client {
	struct ocmem_region *window;
	unsigned int used, nr_notes;
	char *notes[OCMEM_NOTES];
};

/* Guards the regions, the pages and the clients. */
static DEFINE_MUTEX(ocmem_lock);
static struct rb_root ocmem_regions = RB_ROOT;
static struct page *ocmem_status, *ocmem_pages[OCMEM_PAGES];

static struct ocmem_region *ocmem_lookup(unsigned int handle)
{
	struct rb_node *node = ocmem_regions.rb_node;

	while (node) {
		struct ocmem_region *region = rb_entry(node, struct ocmem_region, node);

		if (handle == region->handle)
			return region;
		node = handle < region->handle ? node->rb_left : node->rb_right;
	}
	return ERR_PTR(-ENOENT);
}

static bool ocmem_less(struct rb_node *a, const struct rb_node *b)
{
	return rb_entry(a, struct ocmem_region, node)->handle <
	       rb_entry(b, struct ocmem_region, node)->handle;
}

static int ocmem_charge(struct ocmem_client *client, unsigned int size)
{
	if (size > OCMEM_QUOTA - client->used)
		return -EDQUOT;
	client->used += size;
	return 0;
}

/* The low byte is the handle, and the rest is the size. */
static long ocmem_alloc(struct ocmem_client *client, unsigned long arg)
{
	struct ocmem_region *region;
	int err = -EEXIST;

	region = kzalloc(sizeof(*region), GFP_KERNEL);
	if (!region)
		return -ENOMEM;
	region->handle = (u8)arg;
	region->size = arg >> 8;
	region->owner = client;
	snprintf(region->name, sizeof(region->name), "%s:%d", current->comm, current->pid);
	guard(mutex)(&ocmem_lock);
	if (!IS_ERR(ocmem_lookup(region->handle)))
		goto free;
	rb_add(&region->node, &ocmem_regions, ocmem_less);
	err = ocmem_charge(client, region->size);
	if (err)
		goto free;
	return 0;

free:
	kfree(region);
	return err;
}

static long ocmem_free(struct ocmem_client *client, unsigned long handle)
{
	struct ocmem_region *region;

	guard(mutex)(&ocmem_lock);
	region = ocmem_lookup(handle);
	if (IS_ERR(region))
		return PTR_ERR(region);
	if (region->owner != client || region->selected)
		return -EBUSY;
	client->used -= region->size;
	rb_erase(&region->node, &ocmem_regions);
	kfree(region);
	return 0;
}

static void ocmem_deselect(struct ocmem_client *client)
{
	if (client->window)
		client->window->selected--;
	client->window = NULL;
}

static long ocmem_select(struct ocmem_client *client, unsigned long handle)
{
	guard(mutex)(&ocmem_lock);
	ocmem_deselect(client);
	client->window = ocmem_lookup(handle);
	if (IS_ERR(client->window))
		return PTR_ERR(client->window);
	client->window->selected++;
	return 0;
}

static long ocmem_query(struct ocmem_client *client, unsigned long handle)
{
	struct ocmem_region *region;

	guard(mutex)(&ocmem_lock);
	region = ocmem_lookup(handle);
	return IS_ERR(region) ? PTR_ERR(region) : region->size;
}

/* Page 0 tells the state of the memory, which itself begins at page 1. */
static vm_fault_t ocmem_fault(struct vm_fault *vmf)
{
	struct page **slot;

	if (vmf->pgoff > OCMEM_PAGES)
		return VM_FAULT_SIGBUS;
	guard(mutex)(&ocmem_lock);
	slot = vmf->pgoff ? &ocmem_pages[vmf->pgoff - 1] : &ocmem_status;
	if (!*slot)
		*slot = alloc_page(GFP_KERNEL | __GFP_ZERO);
	if (!*slot)
		return VM_FAULT_OOM;
	vmf->page = *slot;
	if (!vmf->pgoff) {
		*(u32 *)page_address(vmf->page) = OCMEM_PAGES;
		return 0;
	}
	get_page(vmf->page);
	return 0;
}

static const struct vm_operations_struct ocmem_vm_ops = {
	.fault = ocmem_fault,
};

static int ocmem_mmap(struct file *file, struct vm_area_struct *vma)
{
	vm_flags_set(vma, VM_DONTEXPAND | VM_DONTDUMP);
	vma->vm_ops = &ocmem_vm_ops;
	return 0;
}

/* A client may leave notes, which go into a dump of the memory. */
static ssize_t ocmem_write(struct file *file, const char __user *from, size_t size, loff_t *pos)
{
	struct ocmem_client *client = file->private_data;
	char *note;

	guard(mutex)(&ocmem_lock);
	if (size > 255 || client->nr_notes == OCMEM_NOTES)
		return -ENOSPC;
	note = memdup_user_nul(from, size);
	if (IS_ERR(note))
		return PTR_ERR(note);
	client->notes[client->nr_notes++] = note;
	return size;
}

static int ocmem_open(struct inode *inode, struct file *file)
{
	struct ocmem_client *client = kzalloc(sizeof(*client), GFP_KERNEL);

	file->private_data = client;
	return client ? 0 : -ENOMEM;
}

static int ocmem_release(struct inode *inode, struct file *file)
{
	struct ocmem_client *client = file->private_data;
	struct rb_node *node;

	guard(mutex)(&ocmem_lock);
	ocmem_deselect(client);
	for (node = rb_first(&ocmem_regions); node; node = rb_next(node)) {
		struct ocmem_region *region = rb_entry(node, struct ocmem_region, node);

		if (region->owner == client)
			region->owner = NULL;
	}
	while (client->nr_notes)
		kfree(client->notes[--client->nr_notes]);
	kfree(client);
	return 0;
}

static long (*const ocmem_ioctls[])(struct ocmem_client *, unsigned long) = {
	ocmem_alloc, ocmem_free, ocmem_select, ocmem_query,
};

static long ocmem_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	unsigned int nr = cmd - OCMEM_IOCTL_BASE;

	if (nr >= ARRAY_SIZE(ocmem_ioctls))
		return -ENOTTY;
	return ocmem_ioctls[nr](file->private_data, arg);
}

static const struct file_operations ocmem_fops = {
	.owner = THIS_MODULE,
	.open = ocmem_open,
	.release = ocmem_release,
	.write = ocmem_write,
	.mmap = ocmem_mmap,
	.unlocked_ioctl = ocmem_ioctl,
};

static struct miscdevice ocmem_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "ocmem",
	.fops = &ocmem_fops,
};
module_misc_device(ocmem_misc);

MODULE_DESCRIPTION("An allocator of on-chip memory");
MODULE_LICENSE("GPL");
