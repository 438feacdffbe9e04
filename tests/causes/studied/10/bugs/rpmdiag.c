// SPDX-License-Identifier: GPL-2.0
/* Diagnostic endpoints on rpmchan: commands, a hex dump and a log that a command turns on. */
#include <linux/kernel.h>
#include <linux/module.h>
#include <linux/workqueue.h>
#include "rpmchan.h"

enum { RPMDIAG_COMMAND = 16, RPMDIAG_DUMP, RPMDIAG_LOG };

static struct rpmchan_ept *rpmdiag_command_ept, *rpmdiag_dump_ept, *rpmdiag_log_ept;
static unsigned long rpmdiag_logged;

static size_t rpmdiag_log_rx(void *priv, const u8 *data, size_t len, u8 *reply)
{
	rpmdiag_logged += len;
	return 0;
}

static void rpmdiag_open_log(struct work_struct *work)
{
	if (!rpmdiag_log_ept)
		rpmdiag_log_ept = rpmchan_create_ept(RPMDIAG_LOG, rpmdiag_log_rx, NULL);
}

static DECLARE_WORK(rpmdiag_log_work, rpmdiag_open_log);

static size_t rpmdiag_command_rx(void *priv, const u8 *data, size_t len, u8 *reply)
{
	if (data[0] == 'L')
		schedule_work(&rpmdiag_log_work);
	return scnprintf(reply, RPMCHAN_MTU, "logged %lu", rpmdiag_logged);
}

static size_t rpmdiag_dump_rx(void *priv, const u8 *data, size_t len, u8 *reply)
{
	len = min_t(size_t, len, RPMCHAN_MTU);
	for (size_t i = 0; i < len; i++)
		reply = hex_byte_pack(reply, data[i]);
	return 2 * len;
}

static int __init rpmdiag_init(void)
{
	rpmdiag_dump_ept = rpmchan_create_ept(RPMDIAG_DUMP, rpmdiag_dump_rx, NULL);
	if (!rpmdiag_dump_ept)
		return -ENOMEM;
	rpmdiag_command_ept = rpmchan_create_ept(RPMDIAG_COMMAND, rpmdiag_command_rx, NULL);
	if (!rpmdiag_command_ept) {
		rpmchan_destroy_ept(rpmdiag_dump_ept);
		return -ENOMEM;
	}
	return 0;
}
module_init(rpmdiag_init);

static void __exit rpmdiag_exit(void)
{
	rpmchan_destroy_ept(rpmdiag_command_ept);
	cancel_work_sync(&rpmdiag_log_work);
	rpmchan_destroy_ept(rpmdiag_dump_ept);
}
module_exit(rpmdiag_exit);

MODULE_DESCRIPTION("Coprocessor diagnostics");
MODULE_LICENSE("GPL");
