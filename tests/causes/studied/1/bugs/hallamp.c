// SPDX-License-Identifier: GPL-2.0
/* A current clamp. It may get a channel for the neutral wire, and a file of statistics. */
#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include "meter.h"
#include "node.h"

#define HA_PHASES	3

static struct meter_channel *ha_channels[HA_PHASES + 1];
static struct proc_dir_entry *ha_statistics;
static unsigned long ha_samples;
static DEFINE_MUTEX(ha_lock);

static int ha_sample(int range)
{
	return ++ha_samples % 230 >> range;
}

static const struct meter_ops ha_ops = { ha_sample };

static int ha_show(struct seq_file *seq, void *unused)
{
	seq_printf(seq, "samples %lu\n", ha_samples);
	return 0;
}

static long ha_set_wiring(struct file *file, unsigned long wires)
{
	if (wires > HA_PHASES && !ha_channels[HA_PHASES])
		ha_channels[HA_PHASES] = meter_add_channel(HA_PHASES, "neutral", &ha_ops);
	return 0;
}

static long ha_set_debug(struct file *file, unsigned long on)
{
	if (on && !ha_statistics) {
		ha_statistics = proc_create_single("driver/hallamp", 0444, NULL, ha_show);
	} else if (!on) {
		proc_remove(ha_statistics);
		ha_statistics = NULL;
	}
	return 0;
}

static const struct command ha_commands[] = { { ha_set_wiring }, { ha_set_debug } };

static long ha_ioctl(struct file *file, unsigned int number, unsigned long arg)
{
	guard(mutex)(&ha_lock);
	return node_dispatch(ha_commands, ARRAY_SIZE(ha_commands), file, number, arg);
}

DEFINE_NODE(.unlocked_ioctl = ha_ioctl);

static int __init ha_init(void)
{
	int err = misc_register(&node), i;

	for (i = 0; !err && i < HA_PHASES; i++)
		ha_channels[i] = meter_add_channel(i, "phase", &ha_ops);
	return err;
}
module_init(ha_init);

static void __exit ha_exit(void)
{
	int i;

	misc_deregister(&node);
	for (i = 0; i < HA_PHASES; i++)
		meter_remove_channel(ha_channels[i]);
}
module_exit(ha_exit);

MODULE_DESCRIPTION("A current clamp");
MODULE_LICENSE("GPL");
