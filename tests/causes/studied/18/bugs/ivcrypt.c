// SPDX-License-Identifier: GPL-2.0
/* The request queue of a cipher engine. */
#include <linux/vmalloc.h>
#include <linux/workqueue.h>
#include "ioctldev.h"

#define IVC_TFMS	4
#define IVC_BOUNCE	(4 * PAGE_SIZE)
#define IVC_AUTHSIZE	16

struct ivc_tfm {
	u8 key[32];
	unsigned int users;
	unsigned long bytes;
	u8 *bounce;
	struct timer_list rekey;
};

struct ivc_request {
	struct list_head node;
	struct ivc_tfm *tfm;
	unsigned int length;
	u8 iv[16];
};

static DEFINE_MUTEX(ivc_mutex);
static LIST_HEAD(ivc_queue);
static LIST_HEAD(ivc_backlog);
static struct ivc_tfm *ivc_tfms[IVC_TFMS];
static bool ivc_suspended;

static void ivc_process(struct ivc_request *req)
{
	struct ivc_tfm *tfm = req->tfm;

	for (unsigned int i = 0; i < req->length; i++)
		tfm->bounce[i] ^= tfm->key[i % 32] + req->iv[i % 16];
	tfm->bytes += req->length;
	tfm->users--;
}

static void ivc_pump_requests(struct work_struct *work)
{
	struct ivc_request *req;

	guard(mutex)(&ivc_mutex);
	while ((req = list_first_entry_or_null(&ivc_queue, struct ivc_request, node))) {
		list_del(&req->node);
		ivc_process(req);
		kfree_sensitive(req);
	}
}

static DECLARE_DELAYED_WORK(ivc_pump, ivc_pump_requests);

static void ivc_rekey_timer(struct timer_list *timer)
{
	struct ivc_tfm *tfm = from_timer(tfm, timer, rekey);

	tfm->key[0]++;
}

static long ivc_init_tfm(unsigned long id)
{
	struct ivc_tfm *tfm;

	guard(mutex)(&ivc_mutex);
	if (id >= IVC_TFMS || ivc_tfms[id])
		return -EINVAL;
	tfm = kzalloc(sizeof(*tfm), GFP_KERNEL);
	if (!tfm)
		return -ENOMEM;
	tfm->bounce = vzalloc(IVC_BOUNCE);
	if (!tfm->bounce) {
		kfree(tfm);
		return -ENOMEM;
	}
	timer_setup(&tfm->rekey, ivc_rekey_timer, 0);
	ivc_tfms[id] = tfm;
	return 0;
}

static long ivc_exit_tfm(unsigned long id)
{
	guard(mutex)(&ivc_mutex);
	if (id >= IVC_TFMS || !ivc_tfms[id])
		return -EINVAL;
	if (ivc_tfms[id]->users)
		return -EBUSY;
	vfree(ivc_tfms[id]->bounce);
	kfree_sensitive(ivc_tfms[id]);
	ivc_tfms[id] = NULL;
	return 0;
}

static long ivc_setkey(unsigned long arg)
{
	unsigned int lifetime_ms = arg >> 8;
	struct ivc_tfm *tfm;

	guard(mutex)(&ivc_mutex);
	tfm = ivc_tfms[arg % IVC_TFMS];
	if (!tfm)
		return -EINVAL;
	timer_delete_sync(&tfm->rekey);
	memset(tfm->key, arg, sizeof(tfm->key));
	if (lifetime_ms)
		mod_timer(&tfm->rekey, jiffies + msecs_to_jiffies(lifetime_ms));
	return 0;
}

static struct ivc_request *ivc_request_alloc(unsigned long id)
{
	struct ivc_tfm *tfm = ivc_tfms[id % IVC_TFMS];
	struct ivc_request *req = tfm ? kzalloc(sizeof(*req), GFP_KERNEL) : NULL;

	if (req) {
		req->tfm = tfm;
		tfm->users++;
	}
	return req;
}

static void ivc_enqueue(struct ivc_request *req)
{
	list_add_tail(&req->node, ivc_suspended ? &ivc_backlog : &ivc_queue);
	schedule_delayed_work(&ivc_pump, 2);
}

static long ivc_encrypt(unsigned long arg)
{
	unsigned long cryptlen = arg >> 8;
	struct ivc_request *req;

	if (cryptlen > IVC_BOUNCE - IVC_AUTHSIZE)
		return -EINVAL;
	guard(mutex)(&ivc_mutex);
	req = ivc_request_alloc(arg);
	if (!req)
		return -ENOMEM;
	req->length = cryptlen;
	ivc_enqueue(req);
	return 0;
}

static long ivc_decrypt(unsigned long arg)
{
	unsigned long cryptlen = arg >> 8;
	struct ivc_request *req;

	if (cryptlen > IVC_BOUNCE)
		return -EINVAL;
	guard(mutex)(&ivc_mutex);
	req = ivc_request_alloc(arg);
	if (!req)
		return -ENOMEM;
	req->length = cryptlen - IVC_AUTHSIZE;
	ivc_enqueue(req);
	return 0;
}

static long ivc_suspend(unsigned long unused)
{
	scoped_guard(mutex, &ivc_mutex)
		ivc_suspended = true;
	flush_delayed_work(&ivc_pump);
	return 0;
}

static long ivc_resume(unsigned long unused)
{
	guard(mutex)(&ivc_mutex);
	ivc_suspended = false;
	list_splice_tail(&ivc_backlog, &ivc_queue);
	schedule_delayed_work(&ivc_pump, 0);
	return 0;
}

static const ioctldev_handler ivc_handlers[] = {
	ivc_init_tfm, ivc_exit_tfm, ivc_setkey, ivc_encrypt, ivc_decrypt, ivc_suspend, ivc_resume,
};

static long ivc_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	return ioctldev_call(ivc_handlers, ARRAY_SIZE(ivc_handlers), cmd, arg);
}

module_ioctldev(.unlocked_ioctl = ivc_ioctl);
MODULE_DESCRIPTION("The request queue of a cipher engine");
MODULE_LICENSE("GPL");
