// SPDX-License-Identifier: GPL-2.0
/* A cluster's lock space: resources, and the locks that are granted on them or wait. */
#include <linux/kref.h>
#include "miscfront.h"

#define DLS_RESOURCES	16
#define DLS_LOCKS	32
#define DLS_NOQUEUE	1

enum dls_state { DLS_WAITING, DLS_GRANTED, DLS_CANCELLED };

struct dls_resource {
	struct kref ref;
	unsigned int id;
	/* Guards all below. */
	struct mutex mutex;
	struct list_head granted, waiting;
	unsigned int master;
	u64 value;
};

struct dls_lock {
	struct list_head queue;
	struct dls_resource *res;
	enum dls_state state;
	bool exclusive;
};

struct dls_message {
	struct list_head node;
	char body[];
};

/* Guards the two tables. */
static DEFINE_MUTEX(dls_table_mutex);
static struct dls_resource *dls_resources[DLS_RESOURCES];
static struct dls_lock *dls_locks[DLS_LOCKS];

/* Guards the generation and the messages. */
static DEFINE_MUTEX(dls_member_mutex);
static unsigned int dls_generation;
static LIST_HEAD(dls_outbox);

static void dls_round_trip(void)
{
	usleep_range(8000, 9000);
}

static struct dls_resource *dls_res_get(unsigned int id)
{
	struct dls_resource *res = dls_resources[id];

	if (res) {
		kref_get(&res->ref);
		return res;
	}
	res = kzalloc(sizeof(*res), GFP_KERNEL);
	if (!res)
		return NULL;
	kref_init(&res->ref);
	res->id = id;
	mutex_init(&res->mutex);
	INIT_LIST_HEAD(&res->granted);
	INIT_LIST_HEAD(&res->waiting);
	dls_resources[id] = res;
	return res;
}

static void dls_res_release(struct kref *ref)
{
	struct dls_resource *res = container_of(ref, struct dls_resource, ref);

	dls_resources[res->id] = NULL;
	kfree(res);
}

static void dls_lock_free(struct dls_lock *lock)
{
	kref_put(&lock->res->ref, dls_res_release);
	kfree(lock);
}

static bool dls_can_grant(struct dls_resource *res, struct dls_lock *lock)
{
	struct dls_lock *other;

	list_for_each_entry(other, &res->granted, queue) {
		if (other->exclusive || lock->exclusive)
			return false;
	}
	return true;
}

static int dls_enqueue(struct dls_resource *res, struct dls_lock *lock, unsigned int flags)
{
	guard(mutex)(&res->mutex);
	if (dls_can_grant(res, lock)) {
		lock->state = DLS_GRANTED;
		list_add_tail(&lock->queue, &res->granted);
		return 0;
	}
	if (flags & DLS_NOQUEUE)
		return -EAGAIN;
	list_add_tail(&lock->queue, &res->waiting);
	return 0;
}

static long dls_request(unsigned long arg)
{
	unsigned int id = ARG_BYTE(arg, 0) % DLS_LOCKS;
	struct dls_resource *res;
	struct dls_lock *lock;
	int err = -ENOMEM;

	guard(mutex)(&dls_table_mutex);
	if (dls_locks[id])
		return -EEXIST;
	res = dls_res_get(ARG_BYTE(arg, 1) % DLS_RESOURCES);
	if (!res)
		return err;
	lock = kzalloc(sizeof(*lock), GFP_KERNEL);
	if (!lock)
		goto put_res;
	lock->res = res;
	lock->exclusive = ARG_BYTE(arg, 2);
	err = dls_enqueue(res, lock, ARG_BYTE(arg, 3));
	if (err)
		goto free_lock;
	dls_locks[id] = lock;
	return 0;

free_lock:
	dls_lock_free(lock);
put_res:
	kref_put(&res->ref, dls_res_release);
	return err;
}

static void dls_grant_waiters(struct dls_resource *res)
{
	struct dls_lock *lock, *next;

	list_for_each_entry_safe(lock, next, &res->waiting, queue) {
		if (!dls_can_grant(res, lock))
			break;
		lock->state = DLS_GRANTED;
		list_move_tail(&lock->queue, &res->granted);
	}
}

static long dls_unlock(unsigned long id)
{
	struct dls_lock *lock;

	guard(mutex)(&dls_table_mutex);
	lock = dls_locks[id % DLS_LOCKS];
	if (!lock)
		return -ENOENT;
	dls_locks[id % DLS_LOCKS] = NULL;
	mutex_lock(&lock->res->mutex);
	list_del(&lock->queue);
	dls_grant_waiters(lock->res);
	mutex_unlock(&lock->res->mutex);
	dls_lock_free(lock);
	return 0;
}

static long dls_cancel(unsigned long id)
{
	struct dls_lock *lock;

	guard(mutex)(&dls_table_mutex);
	lock = dls_locks[id % DLS_LOCKS];
	if (!lock || lock->state != DLS_WAITING)
		return -EINVAL;
	mutex_lock(&lock->res->mutex);
	list_del(&lock->queue);
	lock->state = DLS_CANCELLED;
	dls_grant_waiters(lock->res);
	mutex_unlock(&lock->res->mutex);
	return 0;
}

static struct dls_resource *dls_res_hold(unsigned int id)
{
	guard(mutex)(&dls_table_mutex);
	return dls_res_get(id % DLS_RESOURCES);
}

static void dls_res_unhold(struct dls_resource *res)
{
	guard(mutex)(&dls_table_mutex);
	kref_put(&res->ref, dls_res_release);
}

static long dls_set_value(unsigned long arg)
{
	struct dls_resource *res = dls_res_hold(ARG_BYTE(arg, 0));

	if (!res)
		return -ENOMEM;
	mutex_lock(&res->mutex);
	dls_round_trip();
	mutex_lock(&dls_member_mutex);
	res->value = (u64)dls_generation << 32 | ARG_BYTE(arg, 1);
	mutex_unlock(&dls_member_mutex);
	mutex_unlock(&res->mutex);
	dls_res_unhold(res);
	return 0;
}

static long dls_remaster(unsigned long arg)
{
	struct dls_resource *res = dls_res_hold(ARG_BYTE(arg, 0));

	if (!res)
		return -ENOMEM;
	mutex_lock(&dls_member_mutex);
	dls_generation++;
	dls_round_trip();
	mutex_lock(&res->mutex);
	res->master = ARG_BYTE(arg, 1);
	dls_grant_waiters(res);
	mutex_unlock(&res->mutex);
	mutex_unlock(&dls_member_mutex);
	dls_res_unhold(res);
	return 0;
}

/* Queues a message for the other nodes. */
static ssize_t dls_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct dls_message *msg;

	if (len > PAGE_SIZE)
		return -EMSGSIZE;
	msg = kmalloc(struct_size(msg, body, len), GFP_KERNEL);
	if (!msg)
		return -ENOMEM;
	if (copy_from_user(msg->body, buf, len)) {
		kfree(msg);
		return -EFAULT;
	}
	guard(mutex)(&dls_member_mutex);
	list_add_tail(&msg->node, &dls_outbox);
	return len;
}

static const ioctl_handler_t dls_ioctls[] = {
	dls_request, dls_unlock, dls_cancel, dls_set_value, dls_remaster,
};

DEFINE_MISC_FRONT(dls);
module_misc_device(dls_misc);

MODULE_DESCRIPTION("Cluster lock space");
MODULE_LICENSE("GPL");
