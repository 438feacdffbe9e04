// SPDX-License-Identifier: GPL-2.0
/* The buffer objects of a small GPU, with a job queue and one display plane. */
#include <linux/idr.h>
#include <linux/kref.h>
#include <linux/mm.h>
#include <linux/scatterlist.h>
#include <linux/vmalloc.h>
#include <linux/workqueue.h>
#include "frontend.h"

#define DRMGEM_MAX_PAGES	64
#define DRMGEM_APERTURE_PAGES	16
#define DRMGEM_CLEAR		BIT(0)

struct drmgem_bo {
	struct kref ref;
	unsigned int pages;
	u32 *vaddr;
	struct sg_table *sgt;
	unsigned int pin_count;
	u64 last_seqno;
};

struct drmgem_job {
	struct work_struct work;
	struct drmgem_bo *bo;
	unsigned int words;
	u64 seqno;
};

static DEFINE_IDR(drmgem_handles);
static DEFINE_MUTEX(drmgem_lock);
static struct drmgem_bo *drmgem_scanout;
static atomic64_t drmgem_seqno;
static u32 drmgem_frame_crc;

static void drmgem_bo_release(struct kref *ref)
{
	struct drmgem_bo *bo = container_of(ref, struct drmgem_bo, ref);

	if (bo->sgt) {
		sg_free_table(bo->sgt);
		kfree(bo->sgt);
	}
	vfree(bo->vaddr);
	kfree(bo);
}

static void drmgem_bo_put(struct drmgem_bo *bo)
{
	if (bo)
		kref_put(&bo->ref, drmgem_bo_release);
}

static struct drmgem_bo *drmgem_bo_lookup(u32 handle)
{
	struct drmgem_bo *bo;

	guard(mutex)(&drmgem_lock);
	bo = idr_find(&drmgem_handles, handle);
	if (bo)
		kref_get(&bo->ref);
	return bo;
}

static int drmgem_create_ioctl(u32 unused, u32 pages, u32 flags)
{
	struct drmgem_bo *bo;
	int handle;

	if (!pages || pages > DRMGEM_MAX_PAGES)
		return -EINVAL;
	bo = kzalloc(sizeof(*bo), GFP_KERNEL);
	if (!bo)
		return -ENOMEM;
	kref_init(&bo->ref);
	bo->pages = pages;
	bo->vaddr = vzalloc(pages * PAGE_SIZE);
	if (!bo->vaddr) {
		kfree(bo);
		return -ENOMEM;
	}
	mutex_lock(&drmgem_lock);
	handle = idr_alloc(&drmgem_handles, bo, 1, 0, GFP_KERNEL);
	mutex_unlock(&drmgem_lock);
	if (handle < 0) {
		drmgem_bo_put(bo);
		return handle;
	}
	if (flags & DRMGEM_CLEAR) {
		/* The blitter takes a while to power up. */
		usleep_range(15000, 16000);
		memset32(bo->vaddr, 0xff000000, pages * PAGE_SIZE / sizeof(u32));
	}
	return handle;
}

static int drmgem_close_ioctl(u32 handle, u32 value, u32 flags)
{
	struct drmgem_bo *bo;

	mutex_lock(&drmgem_lock);
	bo = idr_remove(&drmgem_handles, handle);
	mutex_unlock(&drmgem_lock);
	if (!bo)
		return -ENOENT;
	drmgem_bo_put(bo);
	return 0;
}

static struct sg_table *drmgem_map_pages(struct drmgem_bo *bo)
{
	struct scatterlist *sg;
	struct sg_table *sgt;
	int i;

	if (bo->pages > DRMGEM_APERTURE_PAGES)
		return ERR_PTR(-ENOSPC);
	sgt = kmalloc(sizeof(*sgt), GFP_KERNEL);
	if (!sgt || sg_alloc_table(sgt, bo->pages, GFP_KERNEL)) {
		kfree(sgt);
		return ERR_PTR(-ENOMEM);
	}
	for_each_sgtable_sg(sgt, sg, i)
		sg_set_page(sg, vmalloc_to_page((void *)bo->vaddr + i * PAGE_SIZE), PAGE_SIZE, 0);
	return sgt;
}

static int drmgem_pin_ioctl(u32 handle, u32 value, u32 flags)
{
	struct drmgem_bo *bo = drmgem_bo_lookup(handle);
	int err = 0;

	if (!bo)
		return -ENOENT;
	mutex_lock(&drmgem_lock);
	if (!bo->pin_count) {
		bo->sgt = drmgem_map_pages(bo);
		err = PTR_ERR_OR_ZERO(bo->sgt);
	}
	if (!err)
		bo->pin_count++;
	mutex_unlock(&drmgem_lock);
	drmgem_bo_put(bo);
	return err;
}

static int drmgem_unpin_ioctl(u32 handle, u32 value, u32 flags)
{
	struct drmgem_bo *bo = drmgem_bo_lookup(handle);

	if (!bo)
		return -ENOENT;
	mutex_lock(&drmgem_lock);
	if (bo->pin_count && !--bo->pin_count) {
		sg_free_table(bo->sgt);
		kfree(bo->sgt);
		bo->sgt = NULL;
	}
	mutex_unlock(&drmgem_lock);
	drmgem_bo_put(bo);
	return 0;
}

static void drmgem_job_free(struct drmgem_job *job)
{
	drmgem_bo_put(job->bo);
	kfree(job);
}

static void drmgem_job_run(struct work_struct *work)
{
	struct drmgem_job *job = container_of(work, struct drmgem_job, work);

	memset32(job->bo->vaddr, job->seqno, job->words);
	job->bo->last_seqno = job->seqno;
	drmgem_job_free(job);
}

static int drmgem_submit_ioctl(u32 handle, u32 words, u32 flags)
{
	struct drmgem_bo *bo = drmgem_bo_lookup(handle);
	struct drmgem_job *job;
	int err;

	if (!bo)
		return -ENOENT;
	job = kzalloc(sizeof(*job), GFP_KERNEL);
	if (!job) {
		err = -ENOMEM;
		goto put_bo;
	}
	INIT_WORK(&job->work, drmgem_job_run);
	job->bo = bo;
	job->words = words;
	if (words * sizeof(u32) > bo->pages * PAGE_SIZE) {
		err = -EINVAL;
		goto free_job;
	}
	job->seqno = atomic64_inc_return(&drmgem_seqno);
	schedule_work(&job->work);
	return 0;

free_job:
	drmgem_job_free(job);
put_bo:
	drmgem_bo_put(bo);
	return err;
}

static void drmgem_vblank(struct work_struct *work)
{
	u32 crc = 0;

	guard(mutex)(&drmgem_lock);
	if (!drmgem_scanout)
		return;
	for (int i = 0; i < 256; i++)
		crc = rol32(crc, 3) ^ drmgem_scanout->vaddr[i];
	drmgem_frame_crc = crc;
	schedule_delayed_work(to_delayed_work(work), msecs_to_jiffies(16));
}

static DECLARE_DELAYED_WORK(drmgem_vblank_work, drmgem_vblank);

/* Handle 0 turns the plane off. Returns the checksum of the last frame. */
static int drmgem_flip_ioctl(u32 handle, u32 value, u32 flags)
{
	struct drmgem_bo *bo = drmgem_bo_lookup(handle);

	if (handle && !bo)
		return -ENOENT;
	mutex_lock(&drmgem_lock);
	swap(bo, drmgem_scanout);
	mutex_unlock(&drmgem_lock);
	drmgem_bo_put(bo);
	schedule_delayed_work(&drmgem_vblank_work, 1);
	return drmgem_frame_crc & INT_MAX;
}

static int (*const drmgem_ioctls[])(u32, u32, u32) = {
	drmgem_create_ioctl, drmgem_close_ioctl, drmgem_pin_ioctl, drmgem_unpin_ioctl,
	drmgem_submit_ioctl, drmgem_flip_ioctl,
};

static long drmgem_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	cmd -= FIRST_IOCTL;
	if (cmd >= ARRAY_SIZE(drmgem_ioctls))
		return -ENOTTY;
	return drmgem_ioctls[cmd](ARG_ID(arg), ARG_VALUE(arg), ARG_FLAGS(arg));
}

static const struct file_operations drmgem_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = drmgem_ioctl,
};

static struct miscdevice drmgem_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "drmgem",
	.fops = &drmgem_fops,
};
module_misc_device(drmgem_misc);

MODULE_DESCRIPTION("GPU buffer objects");
MODULE_LICENSE("GPL");
