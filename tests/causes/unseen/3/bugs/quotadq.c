// SPDX-License-Identifier: GPL-2.0
/* Disk quotas of users, and of projects that charge a parent too. */
#include <linux/hashtable.h>
#include <linux/timekeeping.h>
#include "cmdnode.h"

#define QDQ_PROJECT	BIT(8)

struct qdq_limits {
	unsigned long hard, used;
};

struct qdq_dquot {
	struct hlist_node hash;
	unsigned int id;
	struct qdq_limits *limits;
	union {
		time64_t grace_end;
		struct qdq_limits *parent;
	};
};

static DEFINE_MUTEX(qdq_mutex);
static DEFINE_HASHTABLE(qdq_hash, 4);
static struct qdq_limits qdq_volume = { .hard = 1 << 24 };

static struct qdq_dquot *qdq_find(unsigned int id)
{
	struct qdq_dquot *dq;

	hash_for_each_possible(qdq_hash, dq, hash, id) {
		if (dq->id == id)
			return dq;
	}
	return NULL;
}

static struct qdq_limits *qdq_read_limits(void)
{
	struct qdq_limits *limits = kzalloc(sizeof(*limits), GFP_KERNEL | __GFP_NOFAIL);

	/* The time that the medium takes. */
	msleep(30);
	limits->hard = 1 << 16;
	return limits;
}

static long qdq_acquire(unsigned long id)
{
	struct qdq_dquot *dq = kzalloc(sizeof(*dq), GFP_KERNEL);

	if (!dq)
		return -ENOMEM;
	dq->id = (u16)id;
	if (id & QDQ_PROJECT)
		dq->parent = &qdq_volume;
	scoped_guard(mutex, &qdq_mutex) {
		if (qdq_find(dq->id)) {
			kfree(dq);
			return 0;
		}
		hash_add(qdq_hash, &dq->hash, dq->id);
	}
	dq->limits = qdq_read_limits();
	return 0;
}

static int qdq_add_space(struct qdq_limits *limits, unsigned long blocks)
{
	if (limits->used + blocks > limits->hard)
		return -EDQUOT;
	limits->used += blocks;
	return 0;
}

/* Here and below, the low 16 bits are the id, and the rest is the amount. */
static long qdq_charge(unsigned long arg)
{
	struct qdq_dquot *dq;
	int err;

	guard(mutex)(&qdq_mutex);
	dq = qdq_find((u16)arg);
	if (!dq)
		return -ESRCH;
	err = qdq_add_space(dq->limits, arg >> 16);
	if (err || !(dq->id & QDQ_PROJECT))
		return err;
	err = qdq_add_space(dq->parent, arg >> 16);
	if (err)
		dq->limits->used -= arg >> 16;
	return err;
}

static long qdq_set_limit(unsigned long arg)
{
	struct qdq_dquot *dq;

	guard(mutex)(&qdq_mutex);
	dq = qdq_find((u16)arg);
	if (!dq)
		return -ESRCH;
	dq->limits->hard = arg >> 16;
	if (!(dq->id & QDQ_PROJECT))
		dq->grace_end = 0;
	return 0;
}

static long qdq_set_grace(unsigned long arg)
{
	struct qdq_dquot *dq;

	guard(mutex)(&qdq_mutex);
	dq = qdq_find((u16)arg);
	if (!dq)
		return -ESRCH;
	dq->grace_end = ktime_get_real_seconds() + (arg >> 16);
	return 0;
}

DEFINE_CMDNODE(qdq, qdq_acquire, qdq_charge, qdq_set_limit, qdq_set_grace);

static int __init qdq_init(void)
{
	return misc_register(&qdq_misc);
}
module_init(qdq_init);
MODULE_DESCRIPTION("Disk quotas");
MODULE_LICENSE("GPL");
