// SPDX-License-Identifier: GPL-2.0
/* Asynchronous requests on registered buffers. They are queued, and a work item runs them. */
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>

#define AIORING_BUFFER_PAGES	16
#define AIORING_PAGE_LIMIT	24

enum {
	AIORING_REGISTER = 100, AIORING_FILL, AIORING_DEADLINE, AIORING_SYNC, AIORING_CANCEL,
	AIORING_ENTER, AIORING_DRAIN,
};

struct aioring_buffer {
	unsigned int users, nr_pages;
	unsigned long dirtied;
	struct page *pages[AIORING_BUFFER_PAGES];
};

struct aioring_request {
	struct list_head node;
	unsigned int opcode, tag;
	union {
		struct aioring_buffer *buffer;
		ktime_t deadline;
	};
};

struct aioring {
	struct mutex lock;	/* guards the buffers, the lists and the counts */
	struct xarray buffers;
	struct list_head queued, spare;
	unsigned int inflight, next_tag, locked_pages, late;
	wait_queue_head_t idle;
	struct work_struct work;
};

static void aioring_free_buffer(struct aioring_buffer *buffer)
{
	while (buffer->nr_pages)
		__free_page(buffer->pages[--buffer->nr_pages]);
	kfree(buffer);
}

/* The lowest byte of the argument is the index, and the rest is the number of pages. */
static long aioring_register(struct aioring *ring, unsigned long arg)
{
	unsigned long index = arg & 0xff, pages = arg >> 8;
	struct aioring_buffer *buffer;
	int err;

	if (!pages || pages > AIORING_BUFFER_PAGES)
		return -EINVAL;
	buffer = kzalloc(sizeof(*buffer), GFP_KERNEL);
	if (!buffer)
		return -ENOMEM;
	guard(mutex)(&ring->lock);
	err = xa_insert(&ring->buffers, index, buffer, GFP_KERNEL);
	if (err)
		goto free;
	err = -ENOMEM;
	if (ring->locked_pages + pages > AIORING_PAGE_LIMIT)
		goto free;
	for (; buffer->nr_pages < pages; buffer->nr_pages++) {
		buffer->pages[buffer->nr_pages] = alloc_page(GFP_KERNEL);
		if (!buffer->pages[buffer->nr_pages])
			goto erase;
	}
	ring->locked_pages += pages;
	return 0;
erase:
	xa_erase(&ring->buffers, index);
free:
	kfree(buffer);
	return err;
}

static struct aioring_request *aioring_queue(struct aioring *ring, unsigned int opcode)
{
	struct aioring_request *request;

	request = list_first_entry_or_null(&ring->spare, struct aioring_request, node);
	if (request)
		list_del(&request->node);
	else
		request = kzalloc(sizeof(*request), GFP_KERNEL);
	if (!request)
		return NULL;
	request->opcode = opcode;
	request->tag = ring->next_tag++;
	list_add_tail(&request->node, &ring->queued);
	ring->inflight++;
	return request;
}

static long aioring_prep_fill(struct aioring *ring, unsigned long index)
{
	struct aioring_request *request;
	struct aioring_buffer *buffer;

	guard(mutex)(&ring->lock);
	buffer = xa_load(&ring->buffers, index);
	if (!buffer)
		return -ENOENT;
	request = aioring_queue(ring, AIORING_FILL);
	if (!request)
		return -ENOMEM;
	request->buffer = buffer;
	buffer->users++;
	return request->tag;
}

static long aioring_prep_deadline(struct aioring *ring, unsigned long ms)
{
	struct aioring_request *request;

	guard(mutex)(&ring->lock);
	request = aioring_queue(ring, AIORING_DEADLINE);
	if (!request)
		return -ENOMEM;
	request->deadline = ktime_add_ms(ktime_get(), ms);
	return request->tag;
}

/* With an index of 0 it is a barrier only. */
static long aioring_prep_sync(struct aioring *ring, unsigned long index)
{
	struct aioring_buffer *buffer = NULL;
	struct aioring_request *request;

	guard(mutex)(&ring->lock);
	if (index) {
		buffer = xa_load(&ring->buffers, index);
		if (!buffer)
			return -ENOENT;
	}
	request = aioring_queue(ring, AIORING_SYNC);
	if (!request)
		return -ENOMEM;
	if (buffer) {
		request->buffer = buffer;
		buffer->users++;
	}
	return request->tag;
}

static void aioring_recycle(struct aioring *ring, struct aioring_request *request)
{
	if (request->opcode != AIORING_DEADLINE && request->buffer) {
		request->buffer->users--;
		request->buffer = NULL;
	}
	list_move(&request->node, &ring->spare);
}

static void aioring_issue(struct aioring *ring, struct aioring_request *request)
{
	switch (request->opcode) {
	case AIORING_FILL:
		for (unsigned int i = 0; i < request->buffer->nr_pages; i++)
			memset(page_address(request->buffer->pages[i]), request->tag, 512);
		request->buffer->dirtied = jiffies;
		break;
	case AIORING_DEADLINE:
		ring->late += ktime_after(ktime_get(), request->deadline);
		break;
	case AIORING_SYNC:
		if (request->buffer)
			request->buffer->dirtied = 0;
		break;
	}
}

static void aioring_work(struct work_struct *work)
{
	struct aioring *ring = container_of(work, struct aioring, work);
	struct aioring_request *request, *next;

	guard(mutex)(&ring->lock);
	list_for_each_entry_safe(request, next, &ring->queued, node) {
		aioring_issue(ring, request);
		aioring_recycle(ring, request);
		if (!--ring->inflight)
			wake_up(&ring->idle);
	}
}

static long aioring_cancel(struct aioring *ring, unsigned long tag)
{
	struct aioring_request *request;

	guard(mutex)(&ring->lock);
	list_for_each_entry(request, &ring->queued, node) {
		if (request->tag == tag) {
			aioring_recycle(ring, request);
			return 0;
		}
	}
	return -ENOENT;
}

static long aioring_enter(struct aioring *ring, unsigned long unused)
{
	schedule_work(&ring->work);
	return 0;
}

static long aioring_drain(struct aioring *ring, unsigned long unused)
{
	schedule_work(&ring->work);
	wait_event(ring->idle, !READ_ONCE(ring->inflight));
	return 0;
}

static long (*const aioring_ioctls[])(struct aioring *, unsigned long) = {
	aioring_register, aioring_prep_fill, aioring_prep_deadline, aioring_prep_sync,
	aioring_cancel, aioring_enter, aioring_drain,
};

static long aioring_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	if (cmd < AIORING_REGISTER || cmd > AIORING_DRAIN)
		return -ENOTTY;
	return aioring_ioctls[cmd - AIORING_REGISTER](file->private_data, arg);
}

static int aioring_open(struct inode *inode, struct file *file)
{
	struct aioring *ring = kzalloc(sizeof(*ring), GFP_KERNEL);

	if (!ring)
		return -ENOMEM;
	mutex_init(&ring->lock);
	xa_init(&ring->buffers);
	INIT_LIST_HEAD(&ring->queued);
	INIT_LIST_HEAD(&ring->spare);
	init_waitqueue_head(&ring->idle);
	INIT_WORK(&ring->work, aioring_work);
	file->private_data = ring;
	return 0;
}

static int aioring_release(struct inode *inode, struct file *file)
{
	struct aioring *ring = file->private_data;
	struct aioring_request *request, *next;
	struct aioring_buffer *buffer;
	unsigned long index;

	aioring_drain(ring, 0);
	cancel_work_sync(&ring->work);
	list_for_each_entry_safe(request, next, &ring->spare, node)
		kfree(request);
	xa_for_each(&ring->buffers, index, buffer)
		aioring_free_buffer(buffer);
	xa_destroy(&ring->buffers);
	kfree(ring);
	return 0;
}

static const struct file_operations aioring_fops = {
	.owner = THIS_MODULE,
	.open = aioring_open,
	.release = aioring_release,
	.unlocked_ioctl = aioring_ioctl,
};

static struct miscdevice aioring_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "aioring",
	.fops = &aioring_fops,
};
module_misc_device(aioring_misc);

MODULE_DESCRIPTION("Asynchronous requests on registered buffers");
MODULE_LICENSE("GPL");
