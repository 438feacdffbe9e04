// SPDX-License-Identifier: GPL-2.0
/* Mixes force feedback effects for a game pad. A write gives samples to the effect last set. */
#include <linux/timer.h>
#include "ioctab.h"
#include "joyff.h"

#define JOYFF_EFFECTS	8
#define JOYFF_WAVES	4

enum joyff_type { JOYFF_UNUSED, JOYFF_CONSTANT, JOYFF_RAMP, JOYFF_PERIODIC, JOYFF_SPRING };

struct joyff_effect {
	enum joyff_type type;
	bool playing;
	int magnitude;
	unsigned int phase;
	const struct joyff_wave *wave;
	s16 *samples;
	size_t nr_samples;
};

/* The mutex orders changes. The spinlock keeps the timer out. */
static DEFINE_MUTEX(joyff_mutex);
static DEFINE_SPINLOCK(joyff_lock);
static struct joyff_effect joyff_effects[JOYFF_EFFECTS];
static const struct joyff_wave *joyff_waves[JOYFF_WAVES];
static unsigned int joyff_current;
static int joyff_force;

int joyff_register_wave(const struct joyff_wave *wave)
{
	guard(mutex)(&joyff_mutex);
	if (wave->id >= JOYFF_WAVES || joyff_waves[wave->id])
		return -EBUSY;
	joyff_waves[wave->id] = wave;
	return 0;
}
EXPORT_SYMBOL_GPL(joyff_register_wave);

void joyff_unregister_wave(const struct joyff_wave *wave)
{
	guard(mutex)(&joyff_mutex);
	joyff_waves[wave->id] = NULL;
}
EXPORT_SYMBOL_GPL(joyff_unregister_wave);

static int joyff_level(struct joyff_effect *effect)
{
	switch (effect->type) {
	case JOYFF_CONSTANT:
		return effect->magnitude;
	case JOYFF_RAMP:
		return effect->magnitude * (effect->phase % 64) / 64;
	case JOYFF_PERIODIC:
		if (effect->wave)
			return effect->wave->level(effect->phase, effect->magnitude);
		return effect->nr_samples ? effect->samples[effect->phase % effect->nr_samples] : 0;
	default:
		BUG();
	}
}

static void joyff_mix(struct timer_list *timer)
{
	bool playing = false;
	int force = 0;

	guard(spinlock)(&joyff_lock);
	for (int i = 0; i < JOYFF_EFFECTS; i++) {
		if (!joyff_effects[i].playing)
			continue;
		force += joyff_level(&joyff_effects[i]);
		joyff_effects[i].phase++;
		playing = true;
	}
	joyff_force = clamp(force, S16_MIN, S16_MAX);
	if (playing)
		mod_timer(timer, jiffies + msecs_to_jiffies(12));
}

static DEFINE_TIMER(joyff_timer, joyff_mix);

static int joyff_upload(struct file *file, unsigned long arg)
{
	unsigned int id = IOCTAB_LOW(arg), type = IOCTAB_HIGH(arg);

	if (id >= JOYFF_EFFECTS || type == JOYFF_UNUSED || type > JOYFF_PERIODIC)
		return -EINVAL;
	guard(mutex)(&joyff_mutex);
	if (joyff_effects[id].type)
		return -EEXIST;
	joyff_effects[id].type = type;
	joyff_effects[id].magnitude = 0x2000;
	joyff_current = id;
	return 0;
}

static int joyff_update(struct file *file, unsigned long arg)
{
	struct joyff_effect *effect = &joyff_effects[IOCTAB_LOW(arg) % JOYFF_EFFECTS];

	guard(mutex)(&joyff_mutex);
	guard(spinlock_bh)(&joyff_lock);
	if (!effect->type || !IOCTAB_HIGH(arg))
		return -EINVAL;
	effect->type = IOCTAB_HIGH(arg);
	if (effect->type > JOYFF_PERIODIC)
		return -EOPNOTSUPP;
	effect->phase = 0;
	joyff_current = effect - joyff_effects;
	return 0;
}

static int joyff_set_wave(struct file *file, unsigned long id)
{
	const struct joyff_wave *wave, *old;

	guard(mutex)(&joyff_mutex);
	wave = joyff_waves[id % JOYFF_WAVES];
	old = joyff_effects[joyff_current].wave;
	if (!wave || (wave != old && !try_module_get(wave->owner)))
		return -ENOENT;
	scoped_guard(spinlock_bh, &joyff_lock)
		joyff_effects[joyff_current].wave = wave;
	if (old)
		module_put(old->owner);
	return 0;
}

static int joyff_play(struct file *file, unsigned long arg)
{
	struct joyff_effect *effect = &joyff_effects[IOCTAB_LOW(arg) % JOYFF_EFFECTS];

	guard(mutex)(&joyff_mutex);
	if (!effect->type)
		return -ENOENT;
	guard(spinlock_bh)(&joyff_lock);
	effect->playing = IOCTAB_HIGH(arg);
	timer_reduce(&joyff_timer, jiffies + 1);
	return 0;
}

static int joyff_erase(struct file *file, unsigned long id)
{
	struct joyff_effect *effect = &joyff_effects[id % JOYFF_EFFECTS];

	guard(mutex)(&joyff_mutex);
	guard(spinlock_bh)(&joyff_lock);
	if (effect->wave)
		module_put(effect->wave->owner);
	kfree(effect->samples);
	memset(effect, 0, sizeof(*effect));
	return 0;
}

static ssize_t joyff_set_samples(struct file *file, const char __user *buf, size_t len,
				 loff_t *pos)
{
	struct joyff_effect *effect;
	s16 *samples;

	if (!len || len > PAGE_SIZE)
		return -EINVAL;
	samples = memdup_user(buf, len);
	if (IS_ERR(samples))
		return PTR_ERR(samples);
	guard(mutex)(&joyff_mutex);
	guard(spinlock_bh)(&joyff_lock);
	effect = &joyff_effects[joyff_current];
	effect->nr_samples = 0;
	kfree(effect->samples);
	if (len % sizeof(*samples)) {
		kfree(samples);
		return -EINVAL;
	}
	effect->samples = samples;
	effect->nr_samples = len / sizeof(*samples);
	return len;
}

static ssize_t joyff_read(struct file *file, char __user *buf, size_t len, loff_t *pos)
{
	int force = READ_ONCE(joyff_force);

	len = min(len, sizeof(force));
	return copy_to_user(buf, &force, len) ? -EFAULT : len;
}

static const ioctab_handler joyff_handlers[] = {
	joyff_upload, joyff_update, joyff_set_wave, joyff_play, joyff_erase,
};

DEFINE_IOCTAB(joyff, .read = joyff_read, .write = joyff_set_samples);

static int __init joyff_init(void)
{
	return misc_register(&joyff_misc);
}
module_init(joyff_init);

MODULE_DESCRIPTION("Force feedback mixer");
MODULE_LICENSE("GPL");
