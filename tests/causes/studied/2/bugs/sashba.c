// SPDX-License-Identifier: GPL-2.0
/* A storage adapter with tagged commands. */
#include "chardev.h"

enum { HBA_QUEUE = FIRST_IOCTL, HBA_DONE, HBA_BUSY, HBA_EXPIRE, HBA_SELECT, HBA_PROBE, HBA_DETACH,
	HBA_FLUSH };

struct hba_command {
	struct list_head node;
	unsigned int sectors;
	bool queued;
};

struct hba_target {
	unsigned int id, probes;
};

static struct hba_command commands[16];
static struct hba_target targets[4], *selected;
static LIST_HEAD(issued);
static DEFINE_SPINLOCK(hba_lock);
static DEFINE_MUTEX(target_lock);
static unsigned int timeouts;

static void sashba_timeout(struct timer_list *timer)
{
	struct hba_command *oldest;

	guard(spinlock)(&hba_lock);
	oldest = list_first_entry_or_null(&issued, struct hba_command, node);
	if (oldest) {
		list_del(&oldest->node);
		timeouts++;
	}
}

static DEFINE_TIMER(expiry, sashba_timeout);

static noinline long sashba_queue(struct hba_command *command, unsigned int sectors)
{
	guard(spinlock_bh)(&hba_lock);
	if (command->queued)
		return -EBUSY;
	command->queued = true;
	command->sectors = sectors;
	list_add_tail(&command->node, &issued);
	return 0;
}

static noinline long sashba_done(struct hba_command *command)
{
	guard(spinlock_bh)(&hba_lock);
	if (!command->queued)
		return -ENOENT;
	list_del(&command->node);
	command->queued = false;
	return command->sectors;
}

static noinline long sashba_busy(void)
{
	struct hba_command *command;
	long sectors = timeouts;

	guard(spinlock_bh)(&hba_lock);
	list_for_each_entry(command, &issued, node)
		sectors += command->sectors;
	return sectors;
}

static noinline long sashba_flush(unsigned long ms)
{
	struct hba_command *flush = kzalloc(sizeof(*flush), GFP_KERNEL);

	if (!flush)
		return -ENOMEM;
	sashba_queue(flush, 0);
	msleep(min(ms, 100UL));
	if (ms < 8) {
		kfree_sensitive(flush);
		return -ETIMEDOUT;
	}
	sashba_done(flush);
	kfree_sensitive(flush);
	return 0;
}

static noinline long sashba_select(unsigned long id)
{
	guard(mutex)(&target_lock);
	selected = &targets[id % ARRAY_SIZE(targets)];
	selected->id = id;
	return 0;
}

static noinline long sashba_probe_target(void)
{
	guard(mutex)(&target_lock);
	if (!selected)
		return -ENODEV;
	/* The disk has to spin up. */
	msleep(40);
	return ++selected->probes;
}

static noinline long sashba_detach(void)
{
	if (!selected)
		return -ENODEV;
	selected->probes = 0;
	selected = NULL;
	return 0;
}

static long sashba_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	switch (cmd) {
	case HBA_QUEUE:
		return sashba_queue(&commands[arg % 16], 8);
	case HBA_DONE:
		return sashba_done(&commands[arg % 16]);
	case HBA_BUSY:
		return sashba_busy();
	case HBA_EXPIRE:
		return mod_timer(&expiry, jiffies + 1);
	case HBA_SELECT:
		return sashba_select(arg);
	case HBA_PROBE:
		return sashba_probe_target();
	case HBA_DETACH:
		return sashba_detach();
	case HBA_FLUSH:
		return sashba_flush(arg);
	}
	return -ENOTTY;
}

DEFINE_CHARDEV(sashba, .unlocked_ioctl = sashba_ioctl);
module_misc_device(sashba);

MODULE_DESCRIPTION("A storage adapter with tagged commands");
MODULE_LICENSE("GPL");
