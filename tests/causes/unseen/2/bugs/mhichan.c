// SPDX-License-Identifier: GPL-2.0
/* Command channel of a modem. */
#include <linux/completion.h>
#include "miscnode.h"

struct mhichan_cmd {
	u32 *reply;
	u32 opcode;
	struct completion done;
	u32 words[96];
};

static void mhichan_event(struct timer_list *timer);

static DEFINE_SPINLOCK(mhichan_lock);
static DEFINE_MUTEX(mhichan_cmd_lock);
static DEFINE_TIMER(mhichan_event_timer, mhichan_event);
static struct mhichan_cmd *mhichan_pending;
static struct miscnode_log mhichan_uplink;
static struct {
	struct timer_list idle_timer;
	unsigned int transfers;
	bool powered, asleep;
} mhichan_ctrl;

static void mhichan_event(struct timer_list *timer)
{
	struct mhichan_cmd *cmd;

	guard(spinlock)(&mhichan_lock);
	cmd = mhichan_pending;
	if (!cmd)
		return;
	mhichan_pending = NULL;
	*cmd->reply = cmd->opcode + 1;
	complete(&cmd->done);
}

/* The modem takes as many milliseconds as the opcode says. */
static long mhichan_send_cmd(unsigned long opcode)
{
	struct mhichan_cmd *cmd = kzalloc(sizeof(*cmd), GFP_KERNEL);
	long ret = -ETIMEDOUT;

	if (!cmd)
		return -ENOMEM;
	cmd->reply = &cmd->words[1];
	cmd->opcode = opcode;
	init_completion(&cmd->done);
	guard(mutex)(&mhichan_cmd_lock);
	scoped_guard(spinlock_bh, &mhichan_lock)
		mhichan_pending = cmd;
	mod_timer(&mhichan_event_timer, jiffies + msecs_to_jiffies(opcode & 0xff));
	if (wait_for_completion_timeout(&cmd->done, msecs_to_jiffies(30)))
		ret = *cmd->reply;
	kfree(cmd);
	return ret;
}

static void mhichan_idle(struct timer_list *timer)
{
	guard(spinlock)(&mhichan_lock);
	mhichan_ctrl.asleep = true;
}

static long mhichan_power_up(unsigned long arg)
{
	guard(spinlock_bh)(&mhichan_lock);
	if (mhichan_ctrl.powered)
		return -EALREADY;
	timer_setup(&mhichan_ctrl.idle_timer, mhichan_idle, 0);
	mhichan_ctrl.powered = true;
	return 0;
}

static long mhichan_transfer(unsigned long idle_ms)
{
	guard(spinlock_bh)(&mhichan_lock);
	if (!mhichan_ctrl.powered)
		return -EIO;
	mhichan_ctrl.asleep = false;
	mod_timer(&mhichan_ctrl.idle_timer, jiffies + msecs_to_jiffies(idle_ms));
	return ++mhichan_ctrl.transfers;
}

static long mhichan_recover(unsigned long arg)
{
	guard(spinlock_bh)(&mhichan_lock);
	if (!mhichan_ctrl.powered)
		return -EIO;
	mhichan_ctrl.transfers = 0;
	mhichan_ctrl.asleep = false;
	timer_setup(&mhichan_ctrl.idle_timer, mhichan_idle, 0);
	return 0;
}

static long mhichan_get_state(unsigned long arg)
{
	guard(spinlock_bh)(&mhichan_lock);
	return mhichan_ctrl.powered | mhichan_ctrl.asleep << 1 | !!mhichan_pending << 2;
}

static ssize_t mhichan_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	return miscnode_keep(&mhichan_uplink, buf, len);
}

MISCNODE(mhichan, mhichan_write, mhichan_send_cmd, mhichan_power_up, mhichan_transfer,
	 mhichan_recover, mhichan_get_state);

MODULE_DESCRIPTION("Command channel of a modem");
MODULE_LICENSE("GPL");
