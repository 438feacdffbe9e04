// SPDX-License-Identifier: GPL-2.0
/* Thin volumes, whose requests a thread serves. */
#include <linux/delay.h>
#include <linux/fs.h>
#include <linux/kref.h>
#include <linux/kthread.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#define CXBLK_VOLUMES	4
#define CXBLK_DEPTH	64
#define CXBLK_EXTENTS	2048
#define CXBLK_SENSE	96

enum {
	CXBLK_SELECT = 100, CXBLK_READ, CXBLK_WRITE, CXBLK_DISCARD, CXBLK_FLUSH, CXBLK_VERIFY,
	CXBLK_PROTECT, CXBLK_RESIZE, CXBLK_REAP,
};

struct cxblk_table {
	u64 generation;
	u32 dirty, extents;
	u32 map[];
};

struct cxblk_volume {
	struct kref ref;
	bool read_only;
	u32 next_block;
	struct cxblk_table *table;
	u64 *generation;
	char label[256];
};

struct cxblk_request {
	struct list_head node;
	struct cxblk_volume *volume;
	unsigned int op, extent;
	int status;
	u8 *sense;
};

/* Guards the volumes and both lists. */
static DEFINE_MUTEX(cxblk_lock);
static DECLARE_WAIT_QUEUE_HEAD(cxblk_wait);
static LIST_HEAD(cxblk_queue);
static LIST_HEAD(cxblk_failed);
static struct cxblk_volume *cxblk_volumes[CXBLK_VOLUMES];
static struct kmem_cache *cxblk_sense_cache;
static unsigned int cxblk_queued;

static void cxblk_free_volume(struct kref *ref)
{
	struct cxblk_volume *volume = container_of(ref, struct cxblk_volume, ref);

	vfree(volume->table);
	kfree(volume);
}

static struct cxblk_table *cxblk_alloc_table(u32 extents)
{
	struct cxblk_table *table = vzalloc(struct_size(table, map, extents));

	if (table)
		table->extents = extents;
	return table;
}

static struct cxblk_volume *cxblk_create_volume(unsigned int index)
{
	struct cxblk_volume *volume = kzalloc(sizeof(*volume), GFP_KERNEL);

	if (!volume)
		return NULL;
	volume->table = cxblk_alloc_table(CXBLK_EXTENTS);
	if (!volume->table) {
		kfree(volume);
		return NULL;
	}
	kref_init(&volume->ref);
	volume->generation = &volume->table->generation;
	snprintf(volume->label, sizeof(volume->label), "thin%u", index);
	return volume;
}

static void cxblk_free_request(struct cxblk_request *request)
{
	if (request->sense)
		kmem_cache_free(cxblk_sense_cache, request->sense);
	kref_put(&request->volume->ref, cxblk_free_volume);
	kfree(request);
}

static int cxblk_execute(struct cxblk_request *request)
{
	struct cxblk_volume *volume = request->volume;
	struct cxblk_table *table = volume->table;

	if (request->extent >= table->extents) {
		request->sense[2] = 5;
		return -ERANGE;
	}
	switch (request->op) {
	case CXBLK_WRITE:
		if (!table->map[request->extent])
			table->map[request->extent] = ++volume->next_block;
		table->dirty++;
		break;
	case CXBLK_DISCARD:
		table->map[request->extent] = 0;
		table->dirty++;
		break;
	case CXBLK_FLUSH:
		table->dirty = 0;
		++*volume->generation;
		break;
	case CXBLK_VERIFY:
		if (!table->map[request->extent]) {
			kmem_cache_free(cxblk_sense_cache, request->sense);
			return -ENODATA;
		}
		break;
	}
	return 0;
}

static int cxblk_thread(void *unused)
{
	while (!kthread_should_stop()) {
		struct cxblk_request *request;

		wait_event_idle(cxblk_wait, READ_ONCE(cxblk_queued) || kthread_should_stop());
		if (!READ_ONCE(cxblk_queued))
			continue;
		usleep_range(60, 80);
		mutex_lock(&cxblk_lock);
		request = list_first_entry(&cxblk_queue, struct cxblk_request, node);
		list_del(&request->node);
		cxblk_queued--;
		request->status = cxblk_execute(request);
		if (request->status)
			list_add_tail(&request->node, &cxblk_failed);
		else
			cxblk_free_request(request);
		mutex_unlock(&cxblk_lock);
	}
	return 0;
}

static long cxblk_submit(struct cxblk_volume *volume, unsigned int op, unsigned int extent)
{
	struct cxblk_request *request;
	int error;

	if (cxblk_queued == CXBLK_DEPTH)
		return -EAGAIN;
	request = kzalloc(sizeof(*request), GFP_KERNEL);
	if (!request)
		return -ENOMEM;
	kref_get(&volume->ref);
	request->volume = volume;
	request->op = op;
	request->extent = extent;
	error = -EROFS;
	if (op == CXBLK_WRITE && volume->read_only)
		goto free;
	if (op == CXBLK_DISCARD && volume->read_only)
		goto put;
	error = -ENOMEM;
	request->sense = kmem_cache_zalloc(cxblk_sense_cache, GFP_KERNEL);
	if (!request->sense)
		goto free;
	list_add_tail(&request->node, &cxblk_queue);
	cxblk_queued++;
	wake_up(&cxblk_wait);
	return 0;

put:
	kref_put(&volume->ref, cxblk_free_volume);
free:
	cxblk_free_request(request);
	return error;
}

static long cxblk_resize(struct cxblk_volume *volume, unsigned long extents)
{
	struct cxblk_table *old = volume->table, *table;

	if (extents <= old->extents || extents > SZ_64K)
		return -EINVAL;
	table = cxblk_alloc_table(extents);
	if (!table)
		return -ENOMEM;
	table->generation = old->generation;
	table->dirty = old->dirty;
	memcpy(table->map, old->map, flex_array_size(old, map, old->extents));
	volume->table = table;
	vfree(old);
	return 0;
}

static long cxblk_reap(void)
{
	struct cxblk_request *request;
	int status;

	request = list_first_entry_or_null(&cxblk_failed, struct cxblk_request, node);
	if (!request)
		return -EAGAIN;
	status = request->status;
	list_del(&request->node);
	cxblk_free_request(request);
	return -status;
}

static long cxblk_select(struct file *file, unsigned long index)
{
	struct cxblk_volume *old = file->private_data;

	if (index >= CXBLK_VOLUMES)
		return -ENXIO;
	if (!cxblk_volumes[index])
		cxblk_volumes[index] = cxblk_create_volume(index);
	if (!cxblk_volumes[index])
		return -ENOMEM;
	kref_get(&cxblk_volumes[index]->ref);
	file->private_data = cxblk_volumes[index];
	if (old)
		kref_put(&old->ref, cxblk_free_volume);
	return 0;
}

static long cxblk_ioctl(struct file *file, unsigned int command, unsigned long arg)
{
	struct cxblk_volume *volume;

	guard(mutex)(&cxblk_lock);
	volume = file->private_data;
	switch (command) {
	case CXBLK_SELECT:
		return cxblk_select(file, arg);
	case CXBLK_READ ... CXBLK_VERIFY:
		return cxblk_submit(volume, command, arg);
	case CXBLK_PROTECT:
		volume->read_only = arg;
		return 0;
	case CXBLK_RESIZE:
		return cxblk_resize(volume, arg);
	case CXBLK_REAP:
		return cxblk_reap();
	}
	return -ENOTTY;
}

static int cxblk_open(struct inode *inode, struct file *file)
{
	guard(mutex)(&cxblk_lock);
	file->private_data = NULL;
	return cxblk_select(file, 0);
}

static int cxblk_release(struct inode *inode, struct file *file)
{
	struct cxblk_volume *volume = file->private_data;

	kref_put(&volume->ref, cxblk_free_volume);
	return 0;
}

static const struct file_operations cxblk_fops = {
	.owner = THIS_MODULE,
	.open = cxblk_open,
	.release = cxblk_release,
	.unlocked_ioctl = cxblk_ioctl,
};

static struct miscdevice cxblk_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "cxblk",
	.fops = &cxblk_fops,
};

static int __init cxblk_init(void)
{
	struct task_struct *thread;
	int error;

	cxblk_sense_cache = kmem_cache_create("cxblk_sense", CXBLK_SENSE, 0, 0, NULL);
	if (!cxblk_sense_cache)
		return -ENOMEM;
	thread = kthread_run_on_cpu(cxblk_thread, NULL, num_online_cpus() - 1, "cxblk/%u");
	if (IS_ERR(thread)) {
		kmem_cache_destroy(cxblk_sense_cache);
		return PTR_ERR(thread);
	}
	error = misc_register(&cxblk_device);
	if (error) {
		kthread_stop(thread);
		kmem_cache_destroy(cxblk_sense_cache);
	}
	return error;
}
module_init(cxblk_init);

MODULE_DESCRIPTION("Thin volumes");
MODULE_LICENSE("GPL");
