// SPDX-License-Identifier: GPL-2.0
/* A host controller for memory cards. A high-resolution timer stands in for its interrupt. */
#include <linux/delay.h>
#include <linux/hrtimer.h>
#include <linux/wait.h>
#include <linux/workqueue.h>
#include "ioctab.h"

#define MMCHOST_TIMEOUT		msecs_to_jiffies(20)
#define MMCHOST_PHASES		16

struct mmchost_card {
	u32 cid[4], csd[4];
	u32 status, erased, phase;
};

struct mmchost_request {
	u32 opcode, response[4];
	void (*done)(struct mmchost_request *req);
	struct completion completion;
};

struct mmchost {
	/* Guards claimed and req. */
	spinlock_t lock;
	bool claimed, present;
	wait_queue_head_t claim_wait;
	struct mmchost_card *card;
	struct mmchost_request *req;
	struct hrtimer irq;
	struct delayed_work detect;
	unsigned long commands, timeouts;
};

static struct mmchost *mmchost;

static bool mmchost_try_claim(struct mmchost *host)
{
	guard(spinlock_irqsave)(&host->lock);
	if (host->claimed)
		return false;
	host->claimed = true;
	return true;
}

static void mmchost_claim(struct mmchost *host)
{
	wait_event(host->claim_wait, mmchost_try_claim(host));
}

static void mmchost_unclaim(struct mmchost *host)
{
	scoped_guard(spinlock_irqsave, &host->lock)
		host->claimed = false;
	wake_up(&host->claim_wait);
}

static enum hrtimer_restart mmchost_irq(struct hrtimer *timer)
{
	struct mmchost *host = container_of(timer, struct mmchost, irq);
	struct mmchost_request *req;

	guard(spinlock_irqsave)(&host->lock);
	req = host->req;
	host->req = NULL;
	if (req) {
		host->commands++;
		req->done(req);
	}
	return HRTIMER_NORESTART;
}

static void mmchost_wait_done(struct mmchost_request *req)
{
	req->response[0] = req->opcode << 8;
	complete(&req->completion);
}

static int mmchost_wait_for_cmd(struct mmchost *host, u32 opcode, unsigned int busy_us)
{
	struct mmchost_request req = { .opcode = opcode, .done = mmchost_wait_done };

	init_completion(&req.completion);
	scoped_guard(spinlock_irqsave, &host->lock)
		host->req = &req;
	hrtimer_start(&host->irq, (u64)busy_us * NSEC_PER_USEC, HRTIMER_MODE_REL);
	if (!wait_for_completion_timeout(&req.completion, MMCHOST_TIMEOUT)) {
		host->timeouts++;
		return -ETIMEDOUT;
	}
	return req.response[0];
}

static void mmchost_rescan(struct work_struct *work)
{
	struct mmchost *host = container_of(work, struct mmchost, detect.work);
	struct mmchost_card *card = host->card;

	if (card && !host->present) {
		host->card = NULL;
		kfree(card);
	} else if (!card && host->present) {
		card = kzalloc(sizeof(*card), GFP_KERNEL);
		if (!card)
			return;
		mmchost_claim(host);
		card->cid[0] = mmchost_wait_for_cmd(host, 2, 100);
		card->csd[0] = mmchost_wait_for_cmd(host, 9, 100);
		host->card = card;
		mmchost_unclaim(host);
	}
}

static int mmchost_card_event(struct file *file, unsigned long present)
{
	mmchost->present = present;
	schedule_delayed_work(&mmchost->detect, msecs_to_jiffies(8));
	return 0;
}

static int mmchost_raw_cmd(struct file *file, unsigned long arg)
{
	int ret = -ENOMEDIUM;

	mmchost_claim(mmchost);
	if (mmchost->card)
		ret = mmchost_wait_for_cmd(mmchost, IOCTAB_HIGH(arg), IOCTAB_LOW(arg));
	mmchost_unclaim(mmchost);
	return ret;
}

static int mmchost_erase(struct file *file, unsigned long groups)
{
	struct mmchost *host = mmchost;
	int ret = -ENOMEDIUM;

	mmchost_claim(host);
	if (!host->card)
		goto out;
	for (ret = 0; groups && ret >= 0; groups--) {
		ret = mmchost_wait_for_cmd(host, 38, 700);
		host->card->status = ret;
		host->card->erased++;
	}
out:
	mmchost_unclaim(host);
	return min(ret, 0);
}

/* Picks the middle of the phases at which the tuning block is read correctly. */
static int mmchost_tune(struct file *file, unsigned long good_phases)
{
	struct mmchost *host = mmchost;
	int first = -1, last = -1;

	mmchost_claim(host);
	if (!host->card) {
		mmchost_unclaim(host);
		return -ENOMEDIUM;
	}
	for (int phase = 0; phase < MMCHOST_PHASES; phase++) {
		if (mmchost_wait_for_cmd(host, 19, 50) < 0 || !(good_phases & BIT(phase)))
			continue;
		if (first < 0)
			first = phase;
		last = phase;
	}
	if (first < 0)
		return -EIO;
	host->card->phase = (first + last) / 2;
	mmchost_unclaim(host);
	return 0;
}

static ssize_t mmchost_read(struct file *file, char __user *buf, size_t len, loff_t *pos)
{
	unsigned long counts[] = { mmchost->commands, mmchost->timeouts, mmchost->present };

	len = min(len, sizeof(counts));
	return copy_to_user(buf, counts, len) ? -EFAULT : len;
}

static const ioctab_handler mmchost_handlers[] = {
	mmchost_card_event, mmchost_raw_cmd, mmchost_erase, mmchost_tune,
};

DEFINE_IOCTAB(mmchost, .read = mmchost_read);

static int __init mmchost_init(void)
{
	int err;

	mmchost = kzalloc(sizeof(*mmchost), GFP_KERNEL);
	if (!mmchost)
		return -ENOMEM;
	spin_lock_init(&mmchost->lock);
	init_waitqueue_head(&mmchost->claim_wait);
	INIT_DELAYED_WORK(&mmchost->detect, mmchost_rescan);
	hrtimer_init(&mmchost->irq, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
	mmchost->irq.function = mmchost_irq;
	err = misc_register(&mmchost_misc);
	if (err)
		kfree(mmchost);
	return err;
}
module_init(mmchost_init);

MODULE_DESCRIPTION("Memory card host controller");
MODULE_LICENSE("GPL");
