// SPDX-License-Identifier: GPL-2.0
/* A queue of notes about watched objects, with a filter by type. */
#include <linux/bitmap.h>
#include <linux/wait.h>
#include "ctlnode.h"

#define WCQ_TYPES	128
#define WCQ_REMOVAL	0

struct wcq_note {
	struct list_head link;
	unsigned int type, len;
	void *payload;
	void (*release)(struct wcq_note *note);
	u8 small[120];
};

struct wcq_watch {
	struct list_head link;
	unsigned int object;
	u64 hits;
};

struct wcq_counters {
	u64 posted, filtered;
};

struct wcq_queue {
	DECLARE_BITMAP(types, WCQ_TYPES);
	struct wcq_counters *counters;
	struct mutex mutex;	/* guards the filter and both lists */
	struct list_head notes, watches;
	wait_queue_head_t drained;
};

static struct wcq_queue *wcq;

static void wcq_release_payload(struct wcq_note *note)
{
	kfree(note->payload);
}

static void wcq_free_note(struct wcq_note *note)
{
	if (note->release)
		note->release(note);
	kfree(note);
}

static void wcq_post(struct wcq_note *note)
{
	guard(mutex)(&wcq->mutex);
	if (note->type != WCQ_REMOVAL && !test_bit(note->type, wcq->types)) {
		wcq->counters->filtered++;
		wcq_free_note(note);
		return;
	}
	wcq->counters->posted++;
	list_add_tail(&note->link, &wcq->notes);
}

static struct wcq_watch *wcq_find_watch(unsigned int object)
{
	struct wcq_watch *watch;

	list_for_each_entry(watch, &wcq->watches, link)
		if (watch->object == object)
			return watch;
	return NULL;
}

static long wcq_add_watch(unsigned int object, unsigned long unused)
{
	struct wcq_watch *watch;

	guard(mutex)(&wcq->mutex);
	if (wcq_find_watch(object))
		return -EBUSY;
	watch = kzalloc(sizeof(*watch), GFP_KERNEL);
	if (!watch)
		return -ENOMEM;
	watch->object = object;
	list_add(&watch->link, &wcq->watches);
	return 0;
}

/* The reader gets some time to see the last notes about the object. */
static long wcq_remove_watch(unsigned int object, unsigned long linger_ms)
{
	struct wcq_watch *watch;

	mutex_lock(&wcq->mutex);
	watch = wcq_find_watch(object);
	mutex_unlock(&wcq->mutex);
	if (!watch)
		return -ENOENT;
	wait_event_timeout(wcq->drained, list_empty(&wcq->notes), msecs_to_jiffies(linger_ms));
	mutex_lock(&wcq->mutex);
	list_del(&watch->link);
	mutex_unlock(&wcq->mutex);
	kfree(watch);
	return 0;
}

static long wcq_set_filter(unsigned int allow, unsigned long type)
{
	if (type >= sizeof(wcq->types) * BITS_PER_LONG)
		return -EINVAL;
	guard(mutex)(&wcq->mutex);
	__assign_bit(type, wcq->types, allow);
	return 0;
}

static long wcq_object_changed(unsigned int object, unsigned long type)
{
	struct wcq_watch *watch;
	struct wcq_note *note;

	if (type >= WCQ_TYPES)
		return -EINVAL;
	scoped_guard(mutex, &wcq->mutex) {
		watch = wcq_find_watch(object);
		if (!watch)
			return -ENOENT;
		watch->hits++;
	}
	note = kzalloc(sizeof(*note), GFP_KERNEL);
	if (!note)
		return -ENOMEM;
	note->type = type;
	note->payload = note->small;
	note->len = sprintf(note->small, "changed %u", object);
	wcq_post(note);
	return 0;
}

static long wcq_object_gone(unsigned int object, unsigned long unused)
{
	struct wcq_note *note = kmalloc(sizeof(*note), GFP_KERNEL);

	if (!note)
		return -ENOMEM;
	note->type = WCQ_REMOVAL;
	note->payload = note->small;
	note->len = sprintf(note->small, "gone %u", object);
	wcq_post(note);
	return 0;
}

static ssize_t wcq_write(struct file *file, const char __user *from, size_t len, loff_t *pos)
{
	struct wcq_note *note;
	u8 *payload;

	if (!len || len > SZ_1K)
		return -EMSGSIZE;
	payload = memdup_user(from, len);
	if (IS_ERR(payload))
		return PTR_ERR(payload);
	if (payload[0] >= WCQ_TYPES || payload[len - 1] != '.') {
		kfree(payload);
		return -EBADMSG;
	}
	note = kzalloc(sizeof(*note), GFP_KERNEL);
	if (!note) {
		kfree(payload);
		return -ENOMEM;
	}
	note->type = payload[0];
	note->payload = payload;
	note->len = len;
	note->release = wcq_release_payload;
	wcq_post(note);
	return len;
}

static ssize_t wcq_read(struct file *file, char __user *to, size_t len, loff_t *pos)
{
	struct wcq_note *note;
	ssize_t result;

	guard(mutex)(&wcq->mutex);
	note = list_first_entry_or_null(&wcq->notes, struct wcq_note, link);
	if (!note)
		return 0;
	list_del(&note->link);
	len = min_t(size_t, len, note->len);
	result = copy_to_user(to, note->payload, len) ? -EFAULT : len;
	wcq_free_note(note);
	wake_up(&wcq->drained);
	return result;
}

static const ctl_handler wcq_handlers[] = {
	wcq_add_watch, wcq_remove_watch, wcq_set_filter, wcq_object_changed, wcq_object_gone,
};

static long wcq_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	return ctl_dispatch(wcq_handlers, ARRAY_SIZE(wcq_handlers), cmd, arg);
}

CTL_NODE(wcq_node, .read = wcq_read, .write = wcq_write, .unlocked_ioctl = wcq_ioctl);

static int __init wcq_init(void)
{
	int err = -ENOMEM;

	wcq = kzalloc(sizeof(*wcq), GFP_KERNEL);
	if (!wcq)
		return err;
	mutex_init(&wcq->mutex);
	INIT_LIST_HEAD(&wcq->notes);
	INIT_LIST_HEAD(&wcq->watches);
	init_waitqueue_head(&wcq->drained);
	wcq->counters = kzalloc(sizeof(*wcq->counters), GFP_KERNEL);
	if (wcq->counters)
		err = misc_register(&wcq_node);
	if (err) {
		kfree(wcq->counters);
		kfree(wcq);
	}
	return err;
}
module_init(wcq_init);
MODULE_DESCRIPTION("Queue of notes about watched objects");
MODULE_LICENSE("GPL");
