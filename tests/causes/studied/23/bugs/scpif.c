// SPDX-License-Identifier: GPL-2.0
/* Clocks and sensors of a system control processor. */
#include <linux/completion.h>
#include <linux/workqueue.h>
#include "ioctab.h"
#include "mboxhub.h"

#define SCPIF_SENSOR	0x100
#define SCPIF_CLOCK	0x200
#define SCPIF_TIMEOUT	msecs_to_jiffies(12)

struct scpif_call {
	struct mboxhub_msg msg;
	struct completion answered;
};

static unsigned long scpif_period;
static long scpif_temperature;

static void scpif_answered(struct mboxhub_msg *msg)
{
	complete(&container_of(msg, struct scpif_call, msg)->answered);
}

static long scpif_read_sensor(unsigned long id)
{
	struct scpif_call call = { .msg = { .command = SCPIF_SENSOR | (u8)id } };

	call.msg.done = scpif_answered;
	init_completion(&call.answered);
	mboxhub_send(&call.msg);
	if (!wait_for_completion_timeout(&call.answered, SCPIF_TIMEOUT)) {
		mboxhub_cancel(&call.msg);
		return -ETIMEDOUT;
	}
	return call.msg.reply;
}

static long scpif_set_clock(unsigned long level)
{
	struct scpif_call call = { .msg = { .command = SCPIF_CLOCK | (u8)level } };

	call.msg.done = scpif_answered;
	init_completion(&call.answered);
	mboxhub_send(&call.msg);
	return wait_for_completion_timeout(&call.answered, SCPIF_TIMEOUT) ? 0 : -ETIMEDOUT;
}

static void scpif_monitor(struct work_struct *work)
{
	unsigned long period = READ_ONCE(scpif_period);

	WRITE_ONCE(scpif_temperature, scpif_read_sensor(0));
	if (period)
		schedule_delayed_work(to_delayed_work(work), period);
}

static DECLARE_DELAYED_WORK(scpif_monitor_work, scpif_monitor);

static long scpif_set_monitor(unsigned long ms)
{
	WRITE_ONCE(scpif_period, msecs_to_jiffies(min(ms, 60000UL)));
	if (ms)
		mod_delayed_work(system_wq, &scpif_monitor_work, scpif_period);
	else
		cancel_delayed_work_sync(&scpif_monitor_work);
	return READ_ONCE(scpif_temperature);
}

static const ioctab_fn scpif_ioctls[] = { scpif_read_sensor, scpif_set_clock, scpif_set_monitor };

IOCTAB_DEVICE(scpif);

static int __init scpif_init(void)
{
	return misc_register(&scpif_misc);
}
module_init(scpif_init);

static void __exit scpif_exit(void)
{
	misc_deregister(&scpif_misc);
	WRITE_ONCE(scpif_period, 0);
	flush_work(&scpif_monitor_work.work);
}
module_exit(scpif_exit);

MODULE_DESCRIPTION("Clocks and sensors of a system control processor");
MODULE_LICENSE("GPL");
