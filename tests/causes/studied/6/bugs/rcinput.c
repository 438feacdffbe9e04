// SPDX-License-Identifier: GPL-2.0
/* An infrared receiver. */
#include <linux/xarray.h>
#include "numbered.h"
#include "rcinput.h"

struct rc_key {
	unsigned int keycode, presses;
};

static struct rc_receiver rc_receiver;
static const struct rc_decoder *rc_decoder;
static struct kmem_cache *rc_cache;
static LIST_HEAD(rc_frames);
static DEFINE_XARRAY(rc_keymap);
static DEFINE_MUTEX(rc_lock);

void rc_set_decoder(const struct rc_decoder *decoder)
{
	guard(mutex)(&rc_lock);
	rc_decoder = decoder;
}
EXPORT_SYMBOL_GPL(rc_set_decoder);

static void rc_keyup(struct timer_list *timer)
{
	WRITE_ONCE(rc_receiver.pressed, 0);
}

/* Each byte is a pulse or a space, in units of 10 us. */
static ssize_t rc_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct rc_frame *frame;
	u8 raw[RC_SAMPLES];

	if (len > RC_SAMPLES)
		return -EINVAL;
	if (copy_from_user(raw, buf, len))
		return -EFAULT;
	frame = kmem_cache_zalloc(rc_cache, GFP_KERNEL);
	if (!frame)
		return -ENOMEM;
	while (frame->count < len) {
		frame->samples[frame->count] = raw[frame->count] * 10;
		frame->count++;
	}
	guard(mutex)(&rc_lock);
	list_add_tail(&frame->node, &rc_frames);
	return len;
}

static int rc_decode(struct file *file, unsigned long budget)
{
	struct rc_frame *frame;

	guard(mutex)(&rc_lock);
	list_for_each_entry(frame, &rc_frames, node) {
		if (!rc_decoder || frame->scancode)
			continue;
		rc_decoder->decode(&rc_receiver, frame);
		if (!--budget)
			break;
	}
	return 0;
}

static int rc_map_key(struct file *file, unsigned long scancode)
{
	struct rc_key *key = kzalloc(sizeof(*key), GFP_KERNEL);
	int err;

	if (!key)
		return -ENOMEM;
	key->keycode = scancode & 0x7f;
	err = xa_insert(&rc_keymap, scancode, key, GFP_KERNEL);
	if (err)
		kfree(key);
	return err;
}

static int rc_set_keyup(struct file *file, unsigned long ms)
{
	guard(mutex)(&rc_lock);
	rc_receiver.keyup_ms = min(ms, 2000);
	return 0;
}

static int rc_report(struct file *file, unsigned long arg)
{
	struct rc_frame *frame, *next;
	int keycode = 0;

	guard(mutex)(&rc_lock);
	list_for_each_entry_safe(frame, next, &rc_frames, node) {
		if (frame->scancode) {
			struct rc_key *key = xa_load(&rc_keymap, frame->scancode);

			key->presses++;
			keycode = key->keycode;
		}
		list_del(&frame->node);
		kmem_cache_free(rc_cache, frame);
	}
	return keycode;
}

static int __init rc_setup(void)
{
	timer_setup(&rc_receiver.keyup, rc_keyup, 0);
	rc_cache = KMEM_CACHE(rc_frame, SLAB_NO_MERGE);
	return rc_cache ? 0 : -ENOMEM;
}

static const command_fn rc_commands[] = {
	rc_decode,
	rc_map_key,
	rc_set_keyup,
	rc_report,
};

static long rc_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	return run_command(rc_commands, ARRAY_SIZE(rc_commands), file, cmd, arg);
}

static const struct file_operations rc_fops = {
	.owner = THIS_MODULE,
	.write = rc_write,
	.unlocked_ioctl = rc_ioctl,
};

static struct miscdevice rc_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "rcinput",
	.fops = &rc_fops,
};

static int __init rc_init(void)
{
	return rc_setup() ?: misc_register(&rc_device);
}
module_init(rc_init);

MODULE_DESCRIPTION("An infrared receiver");
MODULE_LICENSE("GPL");
