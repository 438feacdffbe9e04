// SPDX-License-Identifier: GPL-2.0
/* A power meter with a channel and a table of gains for each rail. */
#include "meter.h"
#include "node.h"

#define SH_RAILS	96
#define SH_POINTS	22

static struct meter_channel *sh_channels[SH_RAILS];
static u32 *sh_gains[SH_RAILS];
static unsigned int sh_rails;
static DEFINE_MUTEX(sh_lock);

static int sh_sample(int range)
{
	return (jiffies & 0xff) << range;
}

static const struct meter_ops sh_ops = { sh_sample };

static long sh_add_rail(struct file *file, unsigned long id)
{
	if (sh_rails == SH_RAILS)
		return -ENOSPC;
	sh_gains[sh_rails] = kcalloc(SH_POINTS, sizeof(u32), GFP_KERNEL);
	if (!sh_gains[sh_rails])
		return -ENOMEM;
	sh_channels[sh_rails++] = meter_add_channel(id, "rail", &sh_ops);
	return 0;
}

/* The argument is the rail, plus a hundred times the number of points. */
static long sh_calibrate(struct file *file, unsigned long arg)
{
	unsigned long rail = arg % 100, points = arg / 100, i;

	if (rail >= sh_rails || points > SH_POINTS * sizeof(u32))
		return -EINVAL;
	for (i = 0; i < points; i++)
		sh_gains[rail][i] = 0x10000 + 37 * i + sh_sample(0);
	return 0;
}

static long sh_clear_gains(struct file *file, unsigned long rail)
{
	if (rail >= sh_rails)
		return -EINVAL;
	memset(sh_gains[rail], 0, SH_POINTS * sizeof(u32));
	return 0;
}

static const struct command sh_commands[] = {
	{ sh_add_rail }, { sh_calibrate }, { sh_clear_gains },
};

static long sh_ioctl(struct file *file, unsigned int number, unsigned long arg)
{
	guard(mutex)(&sh_lock);
	return node_dispatch(sh_commands, ARRAY_SIZE(sh_commands), file, number, arg);
}

DEFINE_NODE(.unlocked_ioctl = sh_ioctl);

static int __init sh_init(void)
{
	return misc_register(&node);
}
module_init(sh_init);

MODULE_DESCRIPTION("A power meter with shunt resistors");
MODULE_LICENSE("GPL");
