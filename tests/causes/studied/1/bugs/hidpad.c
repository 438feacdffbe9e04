// SPDX-License-Identifier: GPL-2.0
/* A game pad with force feedback. */
#include "commands.h"

#define HIDPAD_EFFECTS	4
#define HIDPAD_REPORT	2048

struct hidpad_motor {
	int level, limit;
};

struct hidpad_effect {
	struct hidpad_motor *motor;
	unsigned int length, position;
	s16 wave[640];
};

static DEFINE_MUTEX(hidpad_lock);
static struct hidpad_motor hidpad_motors[2] = { { .limit = 255 }, { .limit = 127 } };
static struct {
	struct hidpad_effect *effects[HIDPAD_EFFECTS];
	unsigned long playing;
	u8 *layout, *report;
	int gain;
	bool held;
} hidpad = { .gain = 100 };

static void hidpad_rumble(struct work_struct *work)
{
	unsigned int slot;

	guard(mutex)(&hidpad_lock);
	if (hidpad.held)
		return;
	for_each_set_bit(slot, &hidpad.playing, HIDPAD_EFFECTS) {
		struct hidpad_effect *effect = hidpad.effects[slot];
		int limit = effect->motor->limit;

		effect->motor->level = min(effect->wave[effect->position] * hidpad.gain, limit);
		effect->position = (effect->position + 1) % effect->length;
	}
	hidpad.playing = 0;
}

static DECLARE_WORK(hidpad_work, hidpad_rumble);

static int hidpad_shape(struct hidpad_effect *effect, unsigned int length)
{
	if (!length || length > ARRAY_SIZE(effect->wave))
		return -EINVAL;
	effect->length = length;
	effect->position = 0;
	for (unsigned int i = 0; i < length; i++)
		effect->wave[i] = i % 16;
	return 0;
}

/* The argument has the slot in its low byte, and the length above that. */
static long hidpad_upload(struct file *file, unsigned long arg)
{
	unsigned int slot = arg % HIDPAD_EFFECTS;
	struct hidpad_effect *effect;
	int error;

	guard(mutex)(&hidpad_lock);
	effect = hidpad.effects[slot] ?: kzalloc(sizeof(*effect), GFP_KERNEL);
	if (!effect)
		return -ENOMEM;
	effect->motor = &hidpad_motors[slot & 1];
	error = hidpad_shape(effect, arg >> 8);
	if (error) {
		kfree(effect);
		return error;
	}
	hidpad.effects[slot] = effect;
	return 0;
}

static long hidpad_play(struct file *file, unsigned long slot)
{
	guard(mutex)(&hidpad_lock);
	if (slot >= HIDPAD_EFFECTS || !hidpad.effects[slot])
		return -ENOENT;
	__set_bit(slot, &hidpad.playing);
	schedule_work(&hidpad_work);
	return 0;
}

static long hidpad_load_layout(struct file *file, unsigned long arg)
{
	guard(mutex)(&hidpad_lock);
	if (!hidpad.layout)
		hidpad.layout = kzalloc(HIDPAD_REPORT, GFP_KERNEL);
	if (!hidpad.layout)
		return -ENOMEM;
	if (strncpy_from_user(hidpad.layout, (char __user *)arg, HIDPAD_REPORT) < 4 ||
	    memcmp(hidpad.layout, "PAD", 3)) {
		kfree(hidpad.layout);
		return -EINVAL;
	}
	return 0;
}

static long hidpad_reset(struct file *file, unsigned long arg)
{
	guard(mutex)(&hidpad_lock);
	kfree(hidpad.layout);
	hidpad.layout = NULL;
	hidpad.playing = 0;
	hidpad.gain = 100;
	return 0;
}

static long hidpad_set_gain(struct file *file, unsigned long gain)
{
	struct hidpad_effect *effect;

	guard(mutex)(&hidpad_lock);
	hidpad.gain = min(gain, 100UL);
	for (int slot = 0; slot < HIDPAD_EFFECTS; slot++) {
		effect = hidpad.effects[slot];
		if (effect)
			effect->position = 0;
	}
	return 0;
}

static long hidpad_erase(struct file *file, unsigned long slot)
{
	if (slot >= HIDPAD_EFFECTS)
		return -EINVAL;
	guard(mutex)(&hidpad_lock);
	kfree(hidpad.effects[slot]);
	hidpad.effects[slot] = NULL;
	return 0;
}

static long hidpad_hold(struct file *file, unsigned long on)
{
	guard(mutex)(&hidpad_lock);
	hidpad.held = on;
	if (!on)
		schedule_work(&hidpad_work);
	return 0;
}

static ssize_t hidpad_write(struct file *file, const char __user *from, size_t len, loff_t *pos)
{
	if (len > HIDPAD_REPORT)
		return -EMSGSIZE;
	guard(mutex)(&hidpad_lock);
	if (!hidpad.report)
		hidpad.report = kmalloc(HIDPAD_REPORT, GFP_KERNEL);
	if (!hidpad.report)
		return -ENOMEM;
	return copy_from_user(hidpad.report, from, len) ? -EFAULT : len;
}

static const command_fn hidpad_commands[] = {
	hidpad_upload,
	hidpad_play,
	hidpad_load_layout,
	hidpad_reset,
	hidpad_set_gain,
	hidpad_erase,
	hidpad_hold,
};

static long hidpad_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	return run_numbered(hidpad_commands, ARRAY_SIZE(hidpad_commands), file, cmd, arg);
}

static const struct file_operations hidpad_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = hidpad_ioctl,
	.write = hidpad_write,
};

static struct miscdevice hidpad_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "hidpad",
	.fops = &hidpad_fops,
};
module_misc_device(hidpad_device);

MODULE_DESCRIPTION("A game pad with force feedback");
MODULE_LICENSE("GPL");
