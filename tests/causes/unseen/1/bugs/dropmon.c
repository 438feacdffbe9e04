// SPDX-License-Identifier: GPL-2.0
/* Counts and describes trapped packets. */
#include "cmdnode.h"
#include "devtrap.h"

static struct devtrap_listener *dropmon_summary, *dropmon_detail;
static unsigned long dropmon_bytes;
static DEFINE_MUTEX(dropmon_lock);

static void dropmon_count(struct devtrap_trap *trap)
{
	dropmon_bytes += trap->last_len;
}

static void dropmon_describe(struct devtrap_trap *trap)
{
	sprintf(trap->note, "t%u len %u%s", trap->id, trap->last_len,
		trap->last_len > 1500 ? " (oversized)" : "");
}

static long dropmon_set_detail(struct file *file, unsigned long on)
{
	guard(mutex)(&dropmon_lock);
	devtrap_unlisten(dropmon_detail);
	dropmon_detail = on ? devtrap_listen(dropmon_describe) : NULL;
	return on && !dropmon_detail ? -ENOMEM : 0;
}

static long dropmon_total(struct file *file, unsigned long arg)
{
	return READ_ONCE(dropmon_bytes);
}

static const cmdnode_fn dropmon_cmds[] = { dropmon_set_detail, dropmon_total };
DEFINE_CMDNODE(dropmon);

static int __init dropmon_init(void)
{
	int err;

	dropmon_summary = devtrap_listen(dropmon_count);
	if (!dropmon_summary)
		return -ENOMEM;
	err = misc_register(&dropmon_misc);
	if (err)
		devtrap_unlisten(dropmon_summary);
	return err;
}
module_init(dropmon_init);

static void __exit dropmon_exit(void)
{
	misc_deregister(&dropmon_misc);
	devtrap_unlisten(dropmon_summary);
}
module_exit(dropmon_exit);

MODULE_DESCRIPTION("Counts and describes trapped packets");
MODULE_LICENSE("GPL");
