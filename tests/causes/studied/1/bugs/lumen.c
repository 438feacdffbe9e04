// SPDX-License-Identifier: GPL-2.0
/* A light sensor, with a response curve that can be replaced and a history of samples. */
#include <linux/hrtimer.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/workqueue.h>
#include "argument.h"

#define POINTS		16
#define DEPTH		16
#define CURVES		4
#define INTERVAL_NS	(200 * NSEC_PER_USEC)

enum { LOAD_CURVE = 100, COMMIT, SET_LIMIT, BURST, ALARMS };

struct lumen_curve {
	u32 id;
	u32 gain;
	u16 lux[POINTS];
};

struct lumen_limits {
	u32 low;
	u32 high;
};

struct lumen {
	struct mutex lock;	/* the curves and the limits */
	struct work_struct loader;
	unsigned int wanted;
	unsigned int failures;
	struct lumen_curve *staged;
	struct lumen_curve *active;
	struct hrtimer sampler;
	unsigned int remaining;
	unsigned int head;
	u32 raw;
	u64 history[DEPTH];
	struct lumen_limits *limits;
};

static struct lumen *sensor;

static noinline struct lumen_curve *lumen_build_curve(unsigned int id)
{
	struct lumen_curve *curve;

	if (id >= CURVES)
		return ERR_PTR(-ENOENT);
	curve = kmalloc(sizeof(*curve), GFP_KERNEL);
	if (!curve)
		return ERR_PTR(-ENOMEM);
	curve->id = id;
	curve->gain = id + 1;
	for (int i = 0; i < POINTS; i++)
		curve->lux[i] = i * i * 10;
	return curve;
}

static void lumen_load_work(struct work_struct *work)
{
	struct lumen *lm = container_of(work, struct lumen, loader);

	guard(mutex)(&lm->lock);
	kfree(lm->staged);
	lm->staged = lumen_build_curve(lm->wanted);
	if (IS_ERR(lm->staged))
		lm->failures++;
}

static noinline int lumen_commit(struct lumen *lm)
{
	guard(mutex)(&lm->lock);
	if (!lm->staged)
		return 0;
	kfree(lm->active);
	lm->active = lm->staged;
	lm->staged = NULL;
	return 0;
}

static noinline int lumen_set_limit(struct lumen *lm, u32 high)
{
	struct lumen_limits *limits = kmalloc(sizeof(*limits), GFP_KERNEL);

	if (!limits)
		return -ENOMEM;
	limits->low = high / 8;
	limits->high = high;
	guard(mutex)(&lm->lock);
	swap(lm->limits, limits);
	kfree(limits);
	return 0;
}

static inline void lumen_push(struct lumen *lm, u64 sample)
{
	if (lm->head > DEPTH)
		lm->head = 0;
	lm->history[lm->head++] = sample;
}

static enum hrtimer_restart lumen_sample(struct hrtimer *timer)
{
	struct lumen *lm = container_of(timer, struct lumen, sampler);

	lm->raw = (lm->raw * 75 + 74) % 65537;
	lumen_push(lm, ktime_get_ns() << 16 | (u16)lm->raw);
	if (!--lm->remaining)
		return HRTIMER_NORESTART;
	hrtimer_forward_now(timer, INTERVAL_NS);
	return HRTIMER_RESTART;
}

static noinline int lumen_count_alarms(struct lumen *lm)
{
	int alarms = 0;

	guard(mutex)(&lm->lock);
	for (int i = 0; i < DEPTH; i++) {
		u16 value = lm->history[i];

		alarms += value < lm->limits->low || value > lm->limits->high;
	}
	return alarms;
}

static ssize_t lumen_read(struct file *file, char __user *to, size_t size, loff_t *position)
{
	struct lumen *lm = sensor;
	u32 lux;

	scoped_guard(mutex, &lm->lock)
		lux = lm->active ? lm->active->lux[lm->raw % POINTS] * lm->active->gain : lm->raw;
	size = min(size, sizeof(lux));
	return copy_to_user(to, &lux, size) ? -EFAULT : size;
}

static long lumen_ioctl(struct file *file, unsigned int command, unsigned long arg)
{
	struct lumen *lm = sensor;
	unsigned int number;
	int error = get_argument(arg, &number);

	if (error)
		return error;
	switch (command) {
	case LOAD_CURVE:
		lm->wanted = number;
		schedule_work(&lm->loader);
		flush_work(&lm->loader);
		return 0;
	case COMMIT:
		return lumen_commit(lm);
	case SET_LIMIT:
		return lumen_set_limit(lm, number);
	case BURST:
		hrtimer_cancel(&lm->sampler);
		lm->remaining = max(number, 1U);
		hrtimer_start(&lm->sampler, INTERVAL_NS, HRTIMER_MODE_REL_PINNED);
		return 0;
	case ALARMS:
		return lumen_count_alarms(lm);
	}
	return -ENOTTY;
}

static const struct file_operations lumen_fops = {
	.owner = THIS_MODULE,
	.read = lumen_read,
	.unlocked_ioctl = lumen_ioctl,
};

static struct miscdevice lumen_device = { MISC_DYNAMIC_MINOR, "lumen", &lumen_fops };

static int __init lumen_init(void)
{
	sensor = kzalloc(sizeof(*sensor), GFP_KERNEL);
	if (!sensor)
		return -ENOMEM;
	mutex_init(&sensor->lock);
	INIT_WORK(&sensor->loader, lumen_load_work);
	hrtimer_init(&sensor->sampler, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED);
	sensor->sampler.function = lumen_sample;
	return lumen_set_limit(sensor, 50000) ?: misc_register(&lumen_device);
}
module_init(lumen_init);

MODULE_DESCRIPTION("A light sensor");
MODULE_LICENSE("GPL");
