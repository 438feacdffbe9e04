// SPDX-License-Identifier: GPL-2.0
/* A SCSI host adapter with tagged commands. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/timer.h>
#include <linux/uaccess.h>

#define HBAQ_LUNS	4
#define HBAQ_TAGS	32
#define HBAQ_SENSE	32
#define HBAQ_NOTES	64

enum { HBAQ_QUEUE = 100, HBAQ_DOORBELL, HBAQ_ABORT, HBAQ_SET_DEPTH, HBAQ_ERRORS };
enum { HBAQ_GOOD, HBAQ_CHECK_CONDITION = 0x02, HBAQ_TASK_SET_FULL = 0x28 };

struct hbaq_stats {
	unsigned long completed, errors;
};

struct hbaq_lun {
	unsigned int depth, busy, sent;
	u8 sense_len;
	u8 sense[HBAQ_SENSE];
	struct hbaq_stats *stats;
};

struct hbaq_cmd {
	struct hbaq_lun *lun;
	void (*done)(struct hbaq_cmd *cmd, u8 status);
	unsigned int slot;
	u64 segments[48];
};

struct hbaq_reply {
	u8 status, sense_len;
};

static DEFINE_SPINLOCK(hbaq_lock);
static struct {
	struct hbaq_lun *luns[HBAQ_LUNS];
	struct hbaq_cmd *cmds[HBAQ_TAGS];
	struct hbaq_reply replies[HBAQ_TAGS];
	unsigned long queued, posted;
	u8 sense_frame[256];
	char *notes[HBAQ_NOTES];
	unsigned int next_note;
	struct timer_list poll;
} host;

static void hbaq_done(struct hbaq_cmd *cmd, u8 status)
{
	cmd->lun->busy--;
	kfree(cmd);
}

static void hbaq_good(struct hbaq_lun *lun, const struct hbaq_reply *reply)
{
	lun->stats->completed++;
}

static void hbaq_check_condition(struct hbaq_lun *lun, const struct hbaq_reply *reply)
{
	lun->stats->errors++;
	lun->sense_len = reply->sense_len;
	memcpy(lun->sense, host.sense_frame, reply->sense_len);
}

static void hbaq_task_set_full(struct hbaq_lun *lun, const struct hbaq_reply *reply)
{
	lun->stats->errors++;
	lun->depth = min(lun->depth, lun->busy - 1);
}

static void (*const hbaq_handlers[])(struct hbaq_lun *, const struct hbaq_reply *) = {
	[HBAQ_GOOD] = hbaq_good,
	[HBAQ_CHECK_CONDITION] = hbaq_check_condition,
	[HBAQ_TASK_SET_FULL] = hbaq_task_set_full,
};

static void hbaq_poll(struct timer_list *timer)
{
	unsigned int tag;

	guard(spinlock)(&hbaq_lock);
	for_each_set_bit(tag, &host.posted, HBAQ_TAGS) {
		struct hbaq_reply *reply = &host.replies[tag];
		struct hbaq_cmd *cmd = host.cmds[tag];

		if (!cmd)
			continue;
		hbaq_handlers[reply->status](cmd->lun, reply);
		host.cmds[tag] = NULL;
		cmd->done(cmd, reply->status);
	}
	host.posted = 0;
}

/* The argument has the LUN, and above it the status and sense length that the target gives. */
static long hbaq_queue(unsigned long arg)
{
	struct hbaq_lun *lun = host.luns[arg % HBAQ_LUNS];
	unsigned int tag = ffz(host.queued | host.posted);
	u8 status = arg >> 8;
	struct hbaq_cmd *cmd;

	if (status >= ARRAY_SIZE(hbaq_handlers) || !hbaq_handlers[status])
		return -EINVAL;
	if (tag >= HBAQ_TAGS || (lun->busy && lun->busy >= lun->depth))
		return -EBUSY;
	cmd = kzalloc(sizeof(*cmd), GFP_ATOMIC);
	if (!cmd)
		return -ENOMEM;
	cmd->lun = lun;
	cmd->done = hbaq_done;
	cmd->slot = lun->sent++ % lun->depth;
	lun->busy++;
	host.cmds[tag] = cmd;
	host.replies[tag] = (struct hbaq_reply){ status, arg >> 16 };
	__set_bit(tag, &host.queued);
	return tag;
}

static long hbaq_doorbell(unsigned long delay_ms)
{
	host.posted |= host.queued;
	host.queued = 0;
	mod_timer(&host.poll, jiffies + msecs_to_jiffies(delay_ms));
	return 0;
}

static long hbaq_abort(unsigned long tag)
{
	struct hbaq_cmd *cmd = tag < HBAQ_TAGS ? host.cmds[tag] : NULL;

	if (!cmd)
		return -ENOENT;
	/* A posted tag stays reserved until the firmware has answered. */
	if (__test_and_clear_bit(tag, &host.queued))
		host.cmds[tag] = NULL;
	cmd->done(cmd, HBAQ_GOOD);
	return 0;
}

static long hbaq_set_depth(unsigned long arg)
{
	host.luns[arg % HBAQ_LUNS]->depth = clamp(arg >> 8, 1, HBAQ_TAGS);
	return 0;
}

static long hbaq_errors(unsigned long arg)
{
	long errors = 0;

	for (int i = 0; i < HBAQ_LUNS; i++)
		errors += host.luns[i]->stats->errors;
	return errors;
}

static long hbaq_ioctl(struct file *file, unsigned int number, unsigned long arg)
{
	static long (*const calls[])(unsigned long) = {
		hbaq_queue, hbaq_doorbell, hbaq_abort, hbaq_set_depth, hbaq_errors,
	};

	number -= HBAQ_QUEUE;
	if (number >= ARRAY_SIZE(calls))
		return -ENOTTY;
	guard(spinlock_bh)(&hbaq_lock);
	return calls[number](arg);
}

/* Adds a note to the adapter's event log. */
static ssize_t hbaq_write(struct file *file, const char __user *from, size_t size, loff_t *pos)
{
	char *note = memdup_user_nul(from, min(size, PAGE_SIZE));

	if (IS_ERR(note))
		return PTR_ERR(note);
	scoped_guard(spinlock_bh, &hbaq_lock) {
		swap(note, host.notes[host.next_note]);
		host.next_note = (host.next_note + 1) % HBAQ_NOTES;
	}
	kfree(note);
	return size;
}

static const struct file_operations hbaq_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = hbaq_ioctl,
	.write = hbaq_write,
};

static struct miscdevice hbaq_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "hbaq",
	.fops = &hbaq_fops,
};

static int __init hbaq_init(void)
{
	static struct hbaq_stats stats[HBAQ_LUNS];

	for (int i = 0; i < HBAQ_LUNS; i++) {
		host.luns[i] = kzalloc(sizeof(*host.luns[i]), GFP_KERNEL);
		if (!host.luns[i])
			return -ENOMEM;
		host.luns[i]->depth = 8;
		host.luns[i]->stats = &stats[i];
	}
	for (int i = 0; i < sizeof(host.sense_frame); i++)
		host.sense_frame[i] = 0x70 + 3 * i;
	timer_setup(&host.poll, hbaq_poll, TIMER_PINNED);
	return misc_register(&hbaq_device);
}
module_init(hbaq_init);

MODULE_DESCRIPTION("A SCSI host adapter with tagged commands");
MODULE_LICENSE("GPL");
