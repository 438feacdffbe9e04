// SPDX-License-Identifier: GPL-2.0
/* Lock resources of a cluster's lock manager. */
#include <linux/kref.h>
#include <linux/rbtree.h>
#include <linux/workqueue.h>
#include "ctldev.h"

enum { DLMRES_NULL, DLMRES_SHARED, DLMRES_EXCLUSIVE, DLMRES_MODES };

struct dlmres {
	struct rb_node rb;
	unsigned int key, master;
	struct list_head granted, converting;
	char name[32];
	/* One for the tree and one for each lock. */
	struct kref ref;
};

struct dlmres_lock {
	struct list_head node;
	struct dlmres *res;
	u8 mode, wanted;
};

static DEFINE_MUTEX(dlmres_mutex);
static struct rb_root dlmres_tree;
static struct dlmres_lock *dlmres_locks[CTLDEV_IDS];
static unsigned int dlmres_dead_node;

static void dlmres_release(struct kref *ref)
{
	kfree(container_of(ref, struct dlmres, ref));
}

static struct dlmres *dlmres_alloc(unsigned int key, unsigned int master)
{
	struct dlmres *res = kzalloc(sizeof(*res), GFP_KERNEL);

	if (!res)
		return NULL;
	res->key = key;
	res->master = master;
	snprintf(res->name, sizeof(res->name), "M%016x", key);
	INIT_LIST_HEAD(&res->granted);
	INIT_LIST_HEAD(&res->converting);
	kref_init(&res->ref);
	return res;
}

static struct dlmres *dlmres_get(unsigned int key)
{
	struct rb_node **link = &dlmres_tree.rb_node, *parent = NULL;
	struct dlmres *res;

	while (*link) {
		parent = *link;
		res = rb_entry(parent, struct dlmres, rb);
		if (res->key == key)
			goto found;
		link = key < res->key ? &parent->rb_left : &parent->rb_right;
	}
	res = dlmres_alloc(key, key % 4);
	if (!res)
		return NULL;
	rb_link_node(&res->rb, parent, link);
	rb_insert_color(&res->rb, &dlmres_tree);
found:
	kref_get(&res->ref);
	return res;
}

static bool dlmres_compatible(struct dlmres *res, struct dlmres_lock *lock)
{
	struct dlmres_lock *other;

	list_for_each_entry(other, &res->granted, node) {
		if (other != lock && other->mode + lock->wanted > DLMRES_EXCLUSIVE)
			return false;
	}
	return true;
}

static void dlmres_grant_pending(struct dlmres *res)
{
	struct dlmres_lock *lock, *next;

	list_for_each_entry_safe(lock, next, &res->converting, node) {
		if (dlmres_compatible(res, lock)) {
			lock->mode = lock->wanted;
			list_move_tail(&lock->node, &res->granted);
		}
	}
}

static void dlmres_free_lock(struct dlmres_lock *lock)
{
	if (lock->res)
		kref_put(&lock->res->ref, dlmres_release);
	kfree(lock);
}

/* The value has the mode in its low four bits, and the key above. */
static int dlmres_trylock(unsigned int id, unsigned long value)
{
	struct dlmres_lock *lock;
	int err = -ENOMEM;

	if (dlmres_locks[id] || (value & 15) >= DLMRES_MODES)
		return -EINVAL;
	lock = kzalloc(sizeof(*lock), GFP_KERNEL);
	if (!lock)
		return err;
	lock->wanted = value & 15;
	lock->res = dlmres_get(value >> 4);
	if (!lock->res)
		goto free_lock;
	err = -EAGAIN;
	if (!dlmres_compatible(lock->res, lock))
		goto put_res;
	lock->mode = lock->wanted;
	list_add_tail(&lock->node, &lock->res->granted);
	dlmres_locks[id] = lock;
	return 0;

put_res:
	kref_put(&lock->res->ref, dlmres_release);
free_lock:
	dlmres_free_lock(lock);
	return err;
}

static int dlmres_convert(unsigned int id, unsigned long mode)
{
	struct dlmres_lock *lock = dlmres_locks[id];

	if (!lock || mode >= DLMRES_MODES)
		return -EINVAL;
	if (lock->mode == lock->wanted)
		list_del(&lock->node);
	lock->wanted = mode;
	if (dlmres_compatible(lock->res, lock)) {
		lock->mode = mode;
		list_add_tail(&lock->node, &lock->res->granted);
	} else {
		list_add_tail(&lock->node, &lock->res->converting);
	}
	return 0;
}

static int dlmres_unlock(unsigned int id, unsigned long unused)
{
	struct dlmres_lock *lock = dlmres_locks[id];

	if (!lock)
		return -ENOENT;
	dlmres_locks[id] = NULL;
	list_del(&lock->node);
	dlmres_grant_pending(lock->res);
	dlmres_free_lock(lock);
	return 0;
}

static int dlmres_purge(unsigned int id, unsigned long unused)
{
	struct rb_node *rb, *next;
	struct dlmres *res;

	for (rb = rb_first(&dlmres_tree); rb; rb = next) {
		next = rb_next(rb);
		res = rb_entry(rb, struct dlmres, rb);
		if (kref_read(&res->ref) == 1) {
			rb_erase(rb, &dlmres_tree);
			kref_put(&res->ref, dlmres_release);
		}
	}
	return 0;
}

static struct dlmres *dlmres_take_over(struct dlmres *old)
{
	struct dlmres *res = dlmres_alloc(old->key, 0);
	struct dlmres_lock *lock;

	if (!res)
		return old;
	list_splice(&old->granted, &res->granted);
	list_splice(&old->converting, &res->converting);
	list_for_each_entry(lock, &res->granted, node)
		lock->res = res;
	refcount_set(&res->ref.refcount, kref_read(&old->ref));
	rb_replace_node(&old->rb, &res->rb, &dlmres_tree);
	kfree(old);
	return res;
}

static void dlmres_recover(struct work_struct *work)
{
	struct dlmres *res;
	struct rb_node *rb;

	guard(mutex)(&dlmres_mutex);
	for (rb = rb_first(&dlmres_tree); rb; rb = rb_next(&res->rb)) {
		res = rb_entry(rb, struct dlmres, rb);
		if (res->master == dlmres_dead_node)
			res = dlmres_take_over(res);
	}
}

static DECLARE_WORK(dlmres_recovery, dlmres_recover);

static int dlmres_node_down(unsigned int node, unsigned long unused)
{
	dlmres_dead_node = node;
	schedule_work(&dlmres_recovery);
	return 0;
}

static const ctldev_op dlmres_ops[] = {
	dlmres_trylock, dlmres_convert, dlmres_unlock, dlmres_purge, dlmres_node_down,
};

DEFINE_CTLDEV(dlmres, &dlmres_mutex);

static int __init dlmres_init(void)
{
	return misc_register(&dlmres_misc);
}
module_init(dlmres_init);

MODULE_DESCRIPTION("Lock resources of a cluster's lock manager");
MODULE_LICENSE("GPL");
