// SPDX-License-Identifier: GPL-2.0
/* The front end of a paravirtual disk. */
#include <linux/delay.h>
#include <linux/kref.h>
#include "ioctab.h"

#define BLKIF_TAGS	8
#define BLKIF_CACHED	64
#define BLKIF_PROTOCOL	2

struct blkif_grant {
	void *page;
	struct kref ref;
	u32 gref;
	u32 sectors[32];
};

struct blkif_request {
	struct blkif_grant *grant;
	unsigned int first, count;
};

struct blkif_ring {
	u32 produced, consumed;
	u64 entries[200];
};

struct blkif_stats {
	unsigned long *flushes;
	u32 latencies[400];
};

static struct blkif_info {
	struct mutex lock, bus_lock;
	struct blkif_ring *ring;
	struct blkif_stats *stats;
	struct blkif_grant *persistent;
	struct blkif_request requests[BLKIF_TAGS];
	void *cached[BLKIF_CACHED];
	unsigned int nr_cached;
	unsigned long capacity, flushes;
	bool connected;
} blkif;

static long blkif_connect(unsigned long protocol)
{
	guard(mutex)(&blkif.lock);
	if (blkif.connected)
		return -EISCONN;
	blkif.ring = kzalloc(sizeof(*blkif.ring), GFP_KERNEL);
	if (!blkif.ring)
		return -ENOMEM;
	if (protocol != BLKIF_PROTOCOL) {
		kfree(blkif.ring);
		return -EPROTO;
	}
	blkif.connected = true;
	return 0;
}

static long blkif_disconnect(unsigned long arg)
{
	guard(mutex)(&blkif.lock);
	blkif.connected = false;
	kfree(blkif.ring);
	blkif.ring = NULL;
	return 0;
}

static long blkif_enable_stats(unsigned long arg)
{
	guard(mutex)(&blkif.lock);
	if (!blkif.stats)
		blkif.stats = kzalloc(sizeof(*blkif.stats), GFP_KERNEL);
	if (!blkif.stats)
		return -ENOMEM;
	blkif.stats->flushes = &blkif.flushes;
	return 0;
}

static void blkif_grant_release(struct kref *ref)
{
	struct blkif_grant *grant = container_of(ref, struct blkif_grant, ref);

	free_page((unsigned long)grant->page);
	kfree(grant);
}

static struct blkif_grant *blkif_grant_alloc(void)
{
	struct blkif_grant *grant = kzalloc(sizeof(*grant), GFP_KERNEL);

	if (!grant)
		return NULL;
	grant->page = (void *)__get_free_page(GFP_KERNEL);
	if (!grant->page) {
		kfree(grant);
		return NULL;
	}
	kref_init(&grant->ref);
	return grant;
}

static long blkif_queue(unsigned long tag)
{
	struct blkif_request *req = &blkif.requests[tag % BLKIF_TAGS];

	guard(mutex)(&blkif.lock);
	if (!blkif.connected || req->grant)
		return -EBUSY;
	if (!blkif.persistent)
		blkif.persistent = blkif_grant_alloc();
	if (!blkif.persistent)
		return -ENOMEM;
	memset(blkif.persistent->page, 0, 512);
	kref_get(&blkif.persistent->ref);
	*req = (struct blkif_request){ blkif.persistent, 0, 8 };
	blkif.ring->entries[blkif.ring->produced++ % ARRAY_SIZE(blkif.ring->entries)] = tag;
	return 0;
}

static long blkif_split(unsigned long tag)
{
	struct blkif_request *req = &blkif.requests[tag % BLKIF_TAGS];
	struct blkif_request *rest = &blkif.requests[(tag + 1) % BLKIF_TAGS];

	guard(mutex)(&blkif.lock);
	if (!req->grant || rest->grant || req->count < 2)
		return -EINVAL;
	*rest = *req;
	req->count /= 2;
	rest->first += req->count;
	rest->count -= req->count;
	return 0;
}

static long blkif_end_request(unsigned long tag)
{
	struct blkif_request *req = &blkif.requests[tag % BLKIF_TAGS];

	guard(mutex)(&blkif.lock);
	if (!req->grant)
		return -ENOENT;
	kref_put(&req->grant->ref, blkif_grant_release);
	req->grant = NULL;
	return 0;
}

static long blkif_flush(unsigned long arg)
{
	guard(mutex)(&blkif.lock);
	if (blkif.stats)
		++*blkif.stats->flushes;
	while (blkif.nr_cached)
		kfree(blkif.cached[--blkif.nr_cached]);
	return 0;
}

static long blkif_resize(unsigned long sectors)
{
	guard(mutex)(&blkif.bus_lock);
	/* The back end takes a while to answer. */
	msleep(20);
	guard(mutex)(&blkif.lock);
	blkif.capacity = sectors;
	return 0;
}

static long blkif_suspend(unsigned long arg)
{
	guard(mutex)(&blkif.lock);
	if (blkif.connected)
		blkif.ring->consumed = blkif.ring->produced;
	guard(mutex)(&blkif.bus_lock);
	blkif.capacity = 0;
	return 0;
}

static ssize_t blkif_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	void *data;

	guard(mutex)(&blkif.lock);
	if (len > PAGE_SIZE || blkif.nr_cached == BLKIF_CACHED)
		return -ENOSPC;
	data = memdup_user(buf, len);
	if (IS_ERR(data))
		return PTR_ERR(data);
	blkif.cached[blkif.nr_cached++] = data;
	return len;
}

static const ioctab_fn blkif_ioctls[] = {
	blkif_connect, blkif_disconnect, blkif_enable_stats, blkif_queue, blkif_split,
	blkif_end_request, blkif_flush, blkif_resize, blkif_suspend,
};

IOCTAB_DEVICE(blkif, .write = blkif_write);

static int __init blkif_init(void)
{
	mutex_init(&blkif.lock);
	mutex_init(&blkif.bus_lock);
	return misc_register(&blkif_misc);
}
module_init(blkif_init);

MODULE_DESCRIPTION("The front end of a paravirtual disk");
MODULE_LICENSE("GPL");
