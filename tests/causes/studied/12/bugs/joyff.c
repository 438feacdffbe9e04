// SPDX-License-Identifier: GPL-2.0
/* Force feedback for a steering wheel. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/timer.h>
#include <linux/uaccess.h>

#define JOYFF_IOCTL_BASE	100
#define JOYFF_EFFECTS		8
#define JOYFF_AXES		4
#define JOYFF_REPORTS		128
#define JOYFF_MAX_REPORT	512
#define JOYFF_MAX_SAMPLES	256

enum joyff_state { JOYFF_IDLE, JOYFF_DELAYED, JOYFF_PLAYING };

struct joyff_effect {
	struct joyff_dev *ff;
	struct timer_list timer;
	enum joyff_state state;
	unsigned int length_ms, nr_samples;
	s16 level;
	s16 *samples;
};

struct joyff_dev {
	struct mutex lock;	/* guards the effects, the gains and the reports */
	atomic_t force;
	struct joyff_effect *effects[JOYFF_EFFECTS];
	u16 gain[JOYFF_AXES];
	unsigned int next_report;
	u8 *reports[JOYFF_REPORTS];
};

static struct joyff_dev *joyff_wheel;

static void joyff_effect_timer(struct timer_list *timer)
{
	struct joyff_effect *effect = from_timer(effect, timer, timer);

	if (effect->state == JOYFF_DELAYED) {
		effect->state = JOYFF_PLAYING;
		atomic_add(effect->level, &effect->ff->force);
		mod_timer(timer, jiffies + msecs_to_jiffies(effect->length_ms));
	} else {
		effect->state = JOYFF_IDLE;
		atomic_sub(effect->level, &effect->ff->force);
	}
}

static struct joyff_effect *joyff_find(struct joyff_dev *ff, unsigned long arg)
{
	u8 id = arg;

	return id < JOYFF_EFFECTS ? ff->effects[id] : NULL;
}

/* The low byte of each argument is the effect or the axis, and the rest is the value. */
static long joyff_upload(struct joyff_dev *ff, unsigned long arg)
{
	struct joyff_effect *effect;
	u8 id = arg;

	guard(mutex)(&ff->lock);
	if (id >= JOYFF_EFFECTS || ff->effects[id])
		return -EINVAL;
	effect = kzalloc(sizeof(*effect), GFP_KERNEL);
	if (!effect)
		return -ENOMEM;
	effect->ff = ff;
	effect->level = arg >> 8;
	effect->length_ms = 8;
	timer_setup(&effect->timer, joyff_effect_timer, 0);
	ff->effects[id] = effect;
	return 0;
}

static long joyff_play(struct joyff_dev *ff, unsigned long arg)
{
	struct joyff_effect *effect;

	guard(mutex)(&ff->lock);
	effect = joyff_find(ff, arg);
	if (!effect)
		return -EINVAL;
	if (effect->state != JOYFF_IDLE)
		return -EBUSY;
	effect->state = JOYFF_DELAYED;
	mod_timer(&effect->timer, jiffies + msecs_to_jiffies((u16)(arg >> 8)));
	return 0;
}

static long joyff_erase(struct joyff_dev *ff, unsigned long arg)
{
	struct joyff_effect *effect;

	guard(mutex)(&ff->lock);
	effect = joyff_find(ff, arg);
	if (!effect)
		return -EINVAL;
	if (effect->state == JOYFF_PLAYING && timer_delete_sync(&effect->timer))
		atomic_sub(effect->level, &ff->force);
	ff->effects[(u8)arg] = NULL;
	kfree(effect->samples);
	kfree(effect);
	return 0;
}

static long joyff_set_waveform(struct joyff_dev *ff, unsigned long arg)
{
	unsigned int count = arg >> 8, i;
	struct joyff_effect *effect;

	guard(mutex)(&ff->lock);
	effect = joyff_find(ff, arg);
	if (!effect)
		return -EINVAL;
	kfree(effect->samples);
	effect->nr_samples = 0;
	if (!count || count > JOYFF_MAX_SAMPLES)
		return -EINVAL;
	effect->samples = kmalloc_array(count, sizeof(s16), GFP_KERNEL);
	if (!effect->samples)
		return -ENOMEM;
	for (i = 0; i < count; i++)
		effect->samples[i] = effect->level * i / count;
	effect->nr_samples = count;
	return 0;
}

static long joyff_set_gain(struct joyff_dev *ff, unsigned long arg)
{
	s8 axis = arg;

	if (axis >= JOYFF_AXES)
		return -EINVAL;
	guard(mutex)(&ff->lock);
	ff->gain[axis] = arg >> 8;
	return 0;
}

static long joyff_peak(struct joyff_dev *ff, unsigned long axis)
{
	long peak = 0;
	int id;

	if (axis >= JOYFF_AXES)
		return -EINVAL;
	guard(mutex)(&ff->lock);
	for (id = 0; id < JOYFF_EFFECTS; id++) {
		if (ff->effects[id])
			peak += abs(ff->effects[id]->level);
	}
	return peak * ff->gain[axis] >> 16;
}

/* The latest output reports are kept, to be sent again after a resume. */
static ssize_t joyff_write(struct file *file, const char __user *from, size_t size, loff_t *pos)
{
	struct joyff_dev *ff = joyff_wheel;
	u8 *report;

	if (!size || size > JOYFF_MAX_REPORT)
		return -EINVAL;
	report = memdup_user(from, size);
	if (IS_ERR(report))
		return PTR_ERR(report);
	mutex_lock(&ff->lock);
	swap(report, ff->reports[ff->next_report]);
	ff->next_report = (ff->next_report + 1) % JOYFF_REPORTS;
	mutex_unlock(&ff->lock);
	kfree(report);
	return size;
}

static long (*const joyff_ioctls[])(struct joyff_dev *, unsigned long) = {
	joyff_upload, joyff_play, joyff_erase, joyff_set_waveform, joyff_set_gain, joyff_peak,
};

static long joyff_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	unsigned int nr = cmd - JOYFF_IOCTL_BASE;

	if (nr >= ARRAY_SIZE(joyff_ioctls))
		return -ENOTTY;
	return joyff_ioctls[nr](joyff_wheel, arg);
}

static const struct file_operations joyff_fops = {
	.owner = THIS_MODULE,
	.write = joyff_write,
	.unlocked_ioctl = joyff_ioctl,
};

static struct miscdevice joyff_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "joyff",
	.fops = &joyff_fops,
};

static int __init joyff_init(void)
{
	int err;

	joyff_wheel = kzalloc(sizeof(*joyff_wheel), GFP_KERNEL);
	if (!joyff_wheel)
		return -ENOMEM;
	mutex_init(&joyff_wheel->lock);
	err = misc_register(&joyff_misc);
	if (err)
		kfree(joyff_wheel);
	return err;
}
module_init(joyff_init);

MODULE_DESCRIPTION("Force feedback for a steering wheel");
MODULE_LICENSE("GPL");
