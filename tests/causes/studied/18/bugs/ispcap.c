// SPDX-License-Identifier: GPL-2.0
/* Buffers and controls of a camera's image processor. */
#include <linux/kref.h>
#include "ioctldev.h"

#define ISP_HANDLES	16
#define ISP_TABLES	8

struct isp_buffer;

struct isp_mem_ops {
	void (*sync)(struct isp_buffer *buf);
};

struct isp_fence {
	unsigned long signalled;
};

struct isp_buffer {
	struct kref kref;
	u32 sequence;
	const struct isp_mem_ops *ops;
	struct isp_fence *out_fence;
	void *vaddr;
	u32 metadata[160];
};

struct isp_range {
	int min, max;
};

struct isp_ctrl {
	u32 id;
	int value;
	const struct isp_range *range;
	char name[48];
};

static DEFINE_MUTEX(isp_mutex);
/* Each handle holds a reference. */
static struct isp_buffer *isp_handles[ISP_HANDLES];
static struct isp_fence isp_frame_fence;
static u32 isp_sequence;
static const struct isp_range isp_byte_range = { 0, 255 };
static struct isp_ctrl *isp_ctrls, *isp_auto_master;
static unsigned int isp_nr_ctrls;
static void *isp_tables[ISP_TABLES];
static unsigned int isp_nr_tables;

static void isp_sync_for_cpu(struct isp_buffer *buf)
{
	memset(buf->vaddr, buf->sequence, 64);
}

static const struct isp_mem_ops isp_page_ops = { .sync = isp_sync_for_cpu };

static void isp_buffer_release(struct kref *kref)
{
	struct isp_buffer *buf = container_of(kref, struct isp_buffer, kref);

	free_page((unsigned long)buf->vaddr);
	kfree(buf);
}

static int isp_free_handle(void)
{
	for (int handle = 0; handle < ISP_HANDLES; handle++) {
		if (!isp_handles[handle])
			return handle;
	}
	return -EMFILE;
}

static struct isp_buffer *isp_lookup(unsigned long handle)
{
	return handle < ISP_HANDLES ? isp_handles[handle] : NULL;
}

static int isp_buffer_install(struct isp_buffer *buf)
{
	int handle = isp_free_handle();

	kref_init(&buf->kref);
	buf->ops = &isp_page_ops;
	buf->vaddr = (void *)get_zeroed_page(GFP_KERNEL);
	if (handle < 0 || !buf->vaddr) {
		kref_put(&buf->kref, isp_buffer_release);
		return -ENOMEM;
	}
	isp_handles[handle] = buf;
	return handle;
}

static long isp_reqbuf(unsigned long fenced)
{
	struct isp_buffer *buf = kzalloc(sizeof(*buf), GFP_KERNEL);

	if (!buf)
		return -ENOMEM;
	if (fenced)
		buf->out_fence = &isp_frame_fence;
	return isp_buffer_install(buf);
}

static long isp_clone_buf(unsigned long handle)
{
	struct isp_buffer *from = isp_lookup(handle), *buf;

	if (!from)
		return -ENOENT;
	buf = kmalloc(sizeof(*buf), GFP_KERNEL);
	if (!buf)
		return -ENOMEM;
	buf->sequence = from->sequence;
	memcpy(buf->metadata, from->metadata, sizeof(buf->metadata));
	return isp_buffer_install(buf);
}

static long isp_dup_handle(unsigned long handle)
{
	struct isp_buffer *buf = isp_lookup(handle);
	int copy = isp_free_handle();

	if (!buf || copy < 0)
		return -EINVAL;
	kref_get(&buf->kref);
	isp_handles[copy] = buf;
	return copy;
}

static long isp_expbuf(unsigned long handle)
{
	struct isp_buffer *buf = isp_lookup(handle);
	int exported = isp_free_handle();

	if (!buf || exported < 0)
		return -EINVAL;
	buf->ops->sync(buf);
	isp_handles[exported] = buf;
	return exported;
}

static long isp_close_handle(unsigned long handle)
{
	struct isp_buffer *buf = isp_lookup(handle);

	if (!buf)
		return -ENOENT;
	isp_handles[handle] = NULL;
	kref_put(&buf->kref, isp_buffer_release);
	return 0;
}

static long isp_buffer_done(unsigned long handle)
{
	struct isp_buffer *buf = isp_lookup(handle);

	if (!buf)
		return -ENOENT;
	buf->sequence = isp_sequence++;
	buf->ops->sync(buf);
	if (buf->out_fence)
		buf->out_fence->signalled++;
	if (isp_auto_master)
		buf->metadata[0] = min(isp_auto_master->value, isp_auto_master->range->max);
	return 0;
}

static long isp_add_ctrls(unsigned long count)
{
	struct isp_ctrl *ctrls;

	if (!count || count > 32)
		return -EINVAL;
	ctrls = krealloc_array(isp_ctrls, isp_nr_ctrls + count, sizeof(*ctrls), GFP_KERNEL);
	if (!ctrls)
		return -ENOMEM;
	isp_ctrls = ctrls;
	for (; count; count--, isp_nr_ctrls++)
		ctrls[isp_nr_ctrls] = (struct isp_ctrl){ isp_nr_ctrls, 128, &isp_byte_range };
	return 0;
}

static long isp_auto_cluster(unsigned long id)
{
	if (id >= isp_nr_ctrls)
		return -EINVAL;
	isp_auto_master = &isp_ctrls[id];
	return 0;
}

static long isp_set_ctrl(unsigned long arg)
{
	struct isp_ctrl *ctrl;

	if ((arg & 0xff) >= isp_nr_ctrls)
		return -EINVAL;
	ctrl = &isp_ctrls[arg & 0xff];
	ctrl->value = clamp_t(int, arg >> 8, ctrl->range->min, ctrl->range->max);
	return 0;
}

static long isp_drop_tables(unsigned long unused)
{
	while (isp_nr_tables)
		kfree(isp_tables[--isp_nr_tables]);
	return 0;
}

static ssize_t isp_load_table(struct file *file, const char __user *from, size_t size, loff_t *pos)
{
	void *table;

	guard(mutex)(&isp_mutex);
	if (size > PAGE_SIZE || isp_nr_tables == ISP_TABLES)
		return -ENOSPC;
	table = memdup_user(from, size);
	if (IS_ERR(table))
		return PTR_ERR(table);
	isp_tables[isp_nr_tables++] = table;
	return size;
}

static const ioctldev_handler isp_handlers[] = {
	isp_reqbuf, isp_clone_buf, isp_dup_handle, isp_expbuf, isp_close_handle, isp_buffer_done,
	isp_add_ctrls, isp_auto_cluster, isp_set_ctrl, isp_drop_tables,
};

static long isp_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	guard(mutex)(&isp_mutex);
	return ioctldev_call(isp_handlers, ARRAY_SIZE(isp_handlers), cmd, arg);
}

module_ioctldev(.unlocked_ioctl = isp_ioctl, .write = isp_load_table);
MODULE_DESCRIPTION("Buffers and controls of a camera's image processor");
MODULE_LICENSE("GPL");
