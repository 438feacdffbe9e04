// SPDX-License-Identifier: GPL-2.0
/* Force feedback for a HID wheel. */
#include <linux/timer.h>
#include "ctldev.h"

#define HIDFF_MAX_FIELDS	256
#define HIDFF_USAGE_GAIN	'G'

enum hidff_type { HIDFF_CONSTANT, HIDFF_RUMBLE, HIDFF_CUSTOM };

struct hidff_field {
	u8 usage;
	s32 maximum, value;
};

struct hidff_envelope {
	u16 attack_steps, attack_level;
};

struct hidff_effect {
	enum hidff_type type;
	unsigned int step;
	struct hidff_envelope *envelope;
	union {
		s16 level;
		struct {
			u16 strong, weak;
		} rumble;
		struct {
			s16 *samples;
			unsigned int count;
		} custom;
	};
	unsigned long started, steps;
};

static DEFINE_MUTEX(hidff_mutex);
static struct hidff_field hidff_fields[HIDFF_MAX_FIELDS];
static unsigned int hidff_nr_fields;
static struct hidff_effect *hidff_effects[CTLDEV_IDS];
static unsigned long hidff_playing;

static int hidff_level(struct hidff_effect *effect)
{
	struct hidff_envelope *envelope = effect->envelope;

	if (envelope && effect->step < envelope->attack_steps)
		return envelope->attack_level * effect->step / envelope->attack_steps;
	switch (effect->type) {
	case HIDFF_RUMBLE:
		return effect->step & 1 ? effect->rumble.weak : effect->rumble.strong;
	case HIDFF_CUSTOM:
		return effect->custom.samples[effect->step % effect->custom.count];
	default:
		return effect->level;
	}
}

static void hidff_tick(struct timer_list *timer)
{
	struct hidff_effect *effect;
	unsigned int id;
	int force = 0;

	for_each_set_bit(id, &hidff_playing, CTLDEV_IDS) {
		effect = hidff_effects[id];
		force += hidff_level(effect);
		if (++effect->step >= effect->steps)
			clear_bit(id, &hidff_playing);
	}
	hidff_fields[0].value = clamp(force, S16_MIN, S16_MAX);
	if (hidff_playing)
		mod_timer(timer, jiffies + 1);
}

static DEFINE_TIMER(hidff_timer, hidff_tick);

static int hidff_install(unsigned int id, struct hidff_effect *effect, enum hidff_type type)
{
	effect->type = type;
	hidff_effects[id] = effect;
	return 0;
}

static int hidff_new_constant(unsigned int id, unsigned long level)
{
	struct hidff_effect *effect;

	if (hidff_effects[id])
		return -EEXIST;
	effect = kmalloc(sizeof(*effect), GFP_KERNEL);
	if (!effect)
		return -ENOMEM;
	effect->level = level;
	return hidff_install(id, effect, HIDFF_CONSTANT);
}

static int hidff_new_custom(unsigned int id, unsigned long count)
{
	struct hidff_effect *effect;
	unsigned int i;

	if (hidff_effects[id] || !count || count > 1024)
		return -EINVAL;
	effect = kzalloc(sizeof(*effect), GFP_KERNEL);
	if (!effect)
		return -ENOMEM;
	effect->custom.samples = kcalloc(count, sizeof(s16), GFP_KERNEL);
	if (!effect->custom.samples) {
		kfree(effect);
		return -ENOMEM;
	}
	for (i = 0; i < count; i++)
		effect->custom.samples[i] = i * S16_MAX / count;
	effect->custom.count = count;
	return hidff_install(id, effect, HIDFF_CUSTOM);
}

/* Changes an effect, or makes one. The value has both magnitudes, of 16 bits each. */
static int hidff_set_rumble(unsigned int id, unsigned long value)
{
	struct hidff_effect *effect = hidff_effects[id];

	if (!effect) {
		effect = kzalloc(sizeof(*effect), GFP_KERNEL);
		if (!effect)
			return -ENOMEM;
		hidff_install(id, effect, HIDFF_RUMBLE);
	}
	effect->rumble.strong = value;
	effect->rumble.weak = value >> 16;
	return 0;
}

static int hidff_set_envelope(unsigned int id, unsigned long value)
{
	struct hidff_effect *effect = hidff_effects[id];
	struct hidff_envelope *envelope;

	if (!effect || test_bit(id, &hidff_playing))
		return -EBUSY;
	envelope = kmalloc(sizeof(*envelope), GFP_KERNEL);
	if (!envelope)
		return -ENOMEM;
	envelope->attack_steps = value;
	envelope->attack_level = value >> 16;
	kfree(effect->envelope);
	effect->envelope = envelope;
	return 0;
}

static int hidff_play(unsigned int id, unsigned long steps)
{
	struct hidff_effect *effect = hidff_effects[id];

	if (!effect)
		return -ENOENT;
	effect->step = 0;
	effect->steps = steps;
	effect->started = jiffies;
	set_bit(id, &hidff_playing);
	timer_reduce(&hidff_timer, jiffies + 1);
	return 0;
}

static struct hidff_field *hidff_find_field(u8 usage)
{
	unsigned int i;

	for (i = 0; i < hidff_nr_fields; i++) {
		if (hidff_fields[i].usage == usage)
			return &hidff_fields[i];
	}
	return NULL;
}

static int hidff_set_gain(unsigned int id, unsigned long gain)
{
	struct hidff_field *field = hidff_find_field(HIDFF_USAGE_GAIN);

	if (gain > U16_MAX)
		return -EINVAL;
	field->value = gain * field->maximum / U16_MAX;
	return 0;
}

/* Takes a report descriptor, which has a byte for the usage of each field. */
static ssize_t hidff_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	unsigned int i;
	u8 *usages;

	if (len > HIDFF_MAX_FIELDS)
		return -E2BIG;
	usages = memdup_user(buf, len);
	if (IS_ERR(usages))
		return PTR_ERR(usages);
	guard(mutex)(&hidff_mutex);
	for (i = 0; i < len; i++)
		hidff_fields[i] = (struct hidff_field){ .usage = usages[i], .maximum = 255 };
	hidff_nr_fields = len;
	kfree(usages);
	return len;
}

static ssize_t hidff_read(struct file *file, char __user *buf, size_t len, loff_t *pos)
{
	loff_t start = 0;

	guard(mutex)(&hidff_mutex);
	return simple_read_from_buffer(buf, len, &start, hidff_fields,
				       hidff_nr_fields * sizeof(*hidff_fields));
}

static const ctldev_op hidff_ops[] = {
	hidff_new_constant, hidff_new_custom, hidff_set_rumble, hidff_set_envelope, hidff_play,
	hidff_set_gain,
};

DEFINE_CTLDEV(hidff, &hidff_mutex, .read = hidff_read, .write = hidff_write);

static int __init hidff_init(void)
{
	return misc_register(&hidff_misc);
}
module_init(hidff_init);

MODULE_DESCRIPTION("Force feedback for a HID wheel");
MODULE_LICENSE("GPL");
