// SPDX-License-Identifier: GPL-2.0
/* Pulse-width modulation by a timer. Each open file is a channel. */
#include <linux/hrtimer.h>
#include "node.h"

#define PG_TICK		(3 * NSEC_PER_MSEC)
#define PG_CURVE	256

enum pg_state { PG_OFF, PG_STEADY, PG_FADING };

struct pg_channel {
	enum pg_state state;
	u16 period, duty, target;
	unsigned int level, ticks, points;
	struct hrtimer timer;
	u8 curve[PG_CURVE];
};

static DEFINE_MUTEX(pg_lock);

static enum hrtimer_restart pg_tick(struct hrtimer *timer)
{
	struct pg_channel *ch = container_of(timer, struct pg_channel, timer);

	if (ch->state == PG_FADING && ch->duty != ch->target)
		ch->duty += ch->duty < ch->target ? 1 : -1;
	ch->level = ch->curve[ch->duty * (ch->points - 1) / ch->period % PG_CURVE];
	ch->ticks++;
	hrtimer_forward_now(timer, PG_TICK);
	return HRTIMER_RESTART;
}

static long pg_set_period(struct file *file, unsigned long us)
{
	struct pg_channel *ch = file->private_data;

	if (!us || us > USEC_PER_SEC)
		return -ERANGE;
	ch->period = us;
	return 0;
}

static long pg_set_duty(struct file *file, unsigned long us)
{
	struct pg_channel *ch = file->private_data;

	ch->duty = min_t(unsigned long, us, ch->period);
	return 0;
}

static long pg_enable(struct file *file, unsigned long on)
{
	struct pg_channel *ch = file->private_data;

	hrtimer_cancel(&ch->timer);
	ch->state = on ? PG_STEADY : PG_OFF;
	if (on)
		hrtimer_start(&ch->timer, PG_TICK, HRTIMER_MODE_REL);
	return 0;
}

static long pg_fade(struct file *file, unsigned long us)
{
	struct pg_channel *ch = file->private_data;

	hrtimer_cancel(&ch->timer);
	ch->target = min_t(unsigned long, us, ch->period);
	ch->state = PG_FADING;
	hrtimer_start(&ch->timer, PG_TICK, HRTIMER_MODE_REL);
	return 0;
}

static long pg_set_curve(struct file *file, unsigned long points)
{
	struct pg_channel *ch = file->private_data;
	u8 i;

	if (points < 2 || points > PG_CURVE)
		return -EINVAL;
	ch->points = points;
	for (i = 0; i < ch->points; i++)
		WRITE_ONCE(ch->curve[i], i * i / ch->points);
	return 0;
}

static const struct command pg_commands[] = {
	{ pg_set_period }, { pg_set_duty }, { pg_enable }, { pg_fade }, { pg_set_curve },
};

static long pg_ioctl(struct file *file, unsigned int number, unsigned long arg)
{
	guard(mutex)(&pg_lock);
	return node_dispatch(pg_commands, ARRAY_SIZE(pg_commands), file, number, arg);
}

static int pg_open(struct inode *inode, struct file *file)
{
	struct pg_channel *ch = kzalloc(sizeof(*ch), GFP_KERNEL);

	if (!ch)
		return -ENOMEM;
	ch->period = 1000;
	ch->points = 2;
	hrtimer_init(&ch->timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
	ch->timer.function = pg_tick;
	file->private_data = ch;
	return 0;
}

static int pg_release(struct inode *inode, struct file *file)
{
	struct pg_channel *ch = file->private_data;

	if (ch->state == PG_STEADY)
		hrtimer_cancel(&ch->timer);
	kfree(ch);
	return 0;
}

DEFINE_NODE(.open = pg_open, .release = pg_release, .unlocked_ioctl = pg_ioctl);
module_misc_device(node);

MODULE_DESCRIPTION("A software PWM");
MODULE_LICENSE("GPL");
