// SPDX-License-Identifier: GPL-2.0
/* Passes SCSI commands through to a target, with a reserved buffer for their data. */
#include <linux/crc32.h>
#include <linux/sizes.h>
#include <linux/vmalloc.h>
#include <linux/workqueue.h>
#include "cmdnode.h"

#define SGR_TAGS	8
#define SGR_MAX_CDB	252

struct sgr_request {
	unsigned int tag, cdb_len;
	unsigned long deadline;
	u8 cdb[32];
	void (*done)(struct sgr_request *req, u8 status);
	u8 sense[256];
};

static void sgr_timeout_work(struct work_struct *work);

static DEFINE_MUTEX(sgr_mutex);
static DECLARE_DELAYED_WORK(sgr_watchdog, sgr_timeout_work);
static struct sgr_request *sgr_tags[SGR_TAGS];
static unsigned long sgr_active, sgr_good, sgr_failed;
static unsigned int sgr_timeout_ms = 30000;
static void *sgr_reserve;
static size_t sgr_reserve_len;
static bool sgr_reserve_busy;

static void sgr_request_done(struct sgr_request *req, u8 status)
{
	req->sense[0] = status;
	if (status)
		sgr_failed++;
	else
		sgr_good++;
}

static long sgr_submit(unsigned long arg)
{
	char *cdb __free(kfree) = strndup_user((const char __user *)arg, SGR_MAX_CDB);
	struct sgr_request *req;
	unsigned int tag;

	if (IS_ERR(cdb))
		return PTR_ERR(no_free_ptr(cdb));
	guard(mutex)(&sgr_mutex);
	tag = ffz(sgr_active);
	if (tag >= SGR_TAGS)
		return -EAGAIN;
	req = kzalloc(sizeof(*req), GFP_KERNEL);
	if (!req)
		return -ENOMEM;
	req->tag = tag;
	req->done = sgr_request_done;
	req->deadline = jiffies + msecs_to_jiffies(sgr_timeout_ms);
	req->cdb_len = strlen(cdb);
	memcpy(req->cdb, cdb, req->cdb_len);
	sgr_tags[tag] = req;
	__set_bit(tag, &sgr_active);
	schedule_delayed_work(&sgr_watchdog, 2);
	return tag;
}

/* The target answers: the low byte is the tag, and the next the status. */
static long sgr_complete(unsigned long arg)
{
	unsigned int tag = arg % SGR_TAGS;
	struct sgr_request *req;

	guard(mutex)(&sgr_mutex);
	req = sgr_tags[tag];
	if (!req)
		return -ENOENT;
	sgr_tags[tag] = NULL;
	__clear_bit(tag, &sgr_active);
	req->done(req, arg >> 8);
	kfree(req);
	return 0;
}

static void sgr_timeout_work(struct work_struct *work)
{
	unsigned int tag;

	guard(mutex)(&sgr_mutex);
	for_each_set_bit(tag, &sgr_active, SGR_TAGS) {
		struct sgr_request *req = sgr_tags[tag];

		if (time_before(jiffies, req->deadline))
			continue;
		__clear_bit(tag, &sgr_active);
		req->done(req, 0xff);
		kfree(req);
	}
	if (sgr_active)
		schedule_delayed_work(&sgr_watchdog, 2);
}

static long sgr_set_timeout(unsigned long ms)
{
	guard(mutex)(&sgr_mutex);
	sgr_timeout_ms = ms;
	return sgr_good + sgr_failed;
}

static long sgr_set_reserved(unsigned long kib)
{
	void *buf;

	if (!kib || kib > SZ_4K)
		return -EINVAL;
	buf = vzalloc(kib * SZ_1K);
	if (!buf)
		return -ENOMEM;
	guard(mutex)(&sgr_mutex);
	vfree(sgr_reserve);
	sgr_reserve = buf;
	sgr_reserve_len = kib * SZ_1K;
	return 0;
}

static long sgr_verify(unsigned long seed)
{
	size_t len;
	void *buf;
	u32 crc;

	scoped_guard(mutex, &sgr_mutex) {
		if (!sgr_reserve || sgr_reserve_busy)
			return -EBUSY;
		sgr_reserve_busy = true;
		buf = sgr_reserve;
		len = sgr_reserve_len;
	}
	crc = crc32(seed, buf, len);
	guard(mutex)(&sgr_mutex);
	sgr_reserve_busy = false;
	return crc >> 1;
}

DEFINE_CMDNODE(sgr, sgr_submit, sgr_complete, sgr_set_timeout, sgr_set_reserved, sgr_verify);

static int __init sgr_init(void)
{
	return misc_register(&sgr_misc);
}
module_init(sgr_init);
MODULE_DESCRIPTION("SCSI pass-through requests");
MODULE_LICENSE("GPL");
