// SPDX-License-Identifier: GPL-2.0
/* The request queue of a cryptographic coprocessor. */
#include <linux/completion.h>
#include <linux/workqueue.h>
#include "cmdnode.h"

#define ZCQ_FUNCTIONS	8

struct zcq_domain {
	unsigned long requests, failures;
};

struct zcq_request {
	struct work_struct work;
	struct completion done;
	unsigned int function;
};

struct zcq_key {
	struct zcq_domain *domain;
	u8 token[1200];
};

static DEFINE_MUTEX(zcq_card_mutex);
static DEFINE_MUTEX(zcq_queue_mutex);
static DEFINE_MUTEX(zcq_key_mutex);
static struct zcq_domain zcq_domain;
static struct zcq_key *zcq_key;
static bool zcq_online = true;

static void zcq_reply_work(struct work_struct *work)
{
	struct zcq_request *request = container_of(work, struct zcq_request, work);

	guard(mutex)(&zcq_queue_mutex);
	if (request->function >= ZCQ_FUNCTIONS) {
		zcq_domain.failures++;
		return;
	}
	zcq_domain.requests++;
	complete(&request->done);
}

static long zcq_request(unsigned long function)
{
	struct zcq_request *request;

	if (!READ_ONCE(zcq_online))
		return -ENODEV;
	request = kzalloc(sizeof(*request), GFP_KERNEL);
	if (!request)
		return -ENOMEM;
	request->function = function;
	init_completion(&request->done);
	INIT_WORK(&request->work, zcq_reply_work);
	schedule_work(&request->work);
	wait_for_completion(&request->done);
	kfree(request);
	return 0;
}

static long zcq_set_online(unsigned long online)
{
	guard(mutex)(&zcq_card_mutex);
	msleep(20);
	guard(mutex)(&zcq_queue_mutex);
	WRITE_ONCE(zcq_online, online);
	return 0;
}

static long zcq_reset_queue(unsigned long unused)
{
	guard(mutex)(&zcq_queue_mutex);
	msleep(20);
	zcq_domain.failures = 0;
	guard(mutex)(&zcq_card_mutex);
	WRITE_ONCE(zcq_online, true);
	return 0;
}

static long zcq_import_key(unsigned long seed)
{
	guard(mutex)(&zcq_key_mutex);
	if (zcq_key)
		return -EEXIST;
	zcq_key = kmalloc(sizeof(*zcq_key), GFP_KERNEL);
	if (!zcq_key)
		return -ENOMEM;
	zcq_key->domain = &zcq_domain;
	memset(zcq_key->token, seed, sizeof(zcq_key->token));
	return 0;
}

static long zcq_sign(unsigned long blocks)
{
	struct zcq_key *key;

	guard(mutex)(&zcq_key_mutex);
	key = zcq_key;
	if (!key)
		return -ENOKEY;
	while (blocks--) {
		usleep_range(4000, 4500);
		key->domain->requests++;
	}
	return 0;
}

static long zcq_zeroize(unsigned long unused)
{
	guard(mutex)(&zcq_card_mutex);
	kfree_sensitive(zcq_key);
	zcq_key = NULL;
	return 0;
}

DEFINE_CMDNODE(zcryptq, zcq_request, zcq_set_online, zcq_reset_queue, zcq_import_key, zcq_sign,
	       zcq_zeroize);

static int __init zcq_init(void)
{
	return misc_register(&zcryptq_misc);
}
module_init(zcq_init);
MODULE_DESCRIPTION("Cryptographic coprocessor queue");
MODULE_LICENSE("GPL");
