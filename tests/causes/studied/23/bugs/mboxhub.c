// SPDX-License-Identifier: GPL-2.0
/* A mailbox to a system control processor. */
#include <linux/workqueue.h>
#include "ioctab.h"
#include "mboxhub.h"

static DEFINE_MUTEX(mboxhub_lock);
static LIST_HEAD(mboxhub_queue);
static bool mboxhub_asleep;

static void mboxhub_transmit(struct work_struct *work)
{
	struct mboxhub_msg *msg;

	guard(mutex)(&mboxhub_lock);
	while (!mboxhub_asleep && !list_empty(&mboxhub_queue)) {
		msg = list_first_entry(&mboxhub_queue, struct mboxhub_msg, node);
		list_del_init(&msg->node);
		msg->reply = msg->command * 25;
		msg->done(msg);
	}
}

static DECLARE_WORK(mboxhub_work, mboxhub_transmit);

void mboxhub_send(struct mboxhub_msg *msg)
{
	guard(mutex)(&mboxhub_lock);
	list_add_tail(&msg->node, &mboxhub_queue);
	schedule_work(&mboxhub_work);
}
EXPORT_SYMBOL_GPL(mboxhub_send);

void mboxhub_cancel(struct mboxhub_msg *msg)
{
	guard(mutex)(&mboxhub_lock);
	list_del_init(&msg->node);
}
EXPORT_SYMBOL_GPL(mboxhub_cancel);

static long mboxhub_set_sleep(unsigned long asleep)
{
	guard(mutex)(&mboxhub_lock);
	mboxhub_asleep = asleep;
	schedule_work(&mboxhub_work);
	return 0;
}

static const ioctab_fn mboxhub_ioctls[] = { mboxhub_set_sleep };

IOCTAB_DEVICE(mboxhub);

static int __init mboxhub_init(void)
{
	return misc_register(&mboxhub_misc);
}
module_init(mboxhub_init);

MODULE_DESCRIPTION("A mailbox to a system control processor");
MODULE_LICENSE("GPL");
