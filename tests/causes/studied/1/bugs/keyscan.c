// SPDX-License-Identifier: GPL-2.0
/* A matrix keypad with a backlight. */
#include "commands.h"

#define KEYSCAN_KEYS	16
#define KEYSCAN_CODES	256

struct keyscan_client {
	struct timer_list repeat;
	unsigned int delay, count;
	u32 events[320];
};

static u32 keyscan_map[KEYSCAN_KEYS];
static DECLARE_BITMAP(keyscan_down, KEYSCAN_CODES);
static unsigned long keyscan_changed;
static unsigned int keyscan_last, keyscan_brightness;

static void keyscan_scan(struct timer_list *timer)
{
	unsigned long changed = xchg(&keyscan_changed, 0);
	unsigned int key;

	for_each_set_bit(key, &changed, KEYSCAN_KEYS) {
		keyscan_last = keyscan_map[key];
		change_bit(keyscan_last, keyscan_down);
	}
}

static DEFINE_TIMER(keyscan_debounce, keyscan_scan);

static void keyscan_repeat(struct timer_list *timer)
{
	struct keyscan_client *client = from_timer(client, timer, repeat);

	client->events[client->count++ % ARRAY_SIZE(client->events)] = keyscan_last;
}

static void keyscan_dim(struct work_struct *work)
{
	keyscan_brightness /= 2;
}

static DECLARE_DELAYED_WORK(keyscan_dimmer, keyscan_dim);

/* The argument has the key in its low byte, and the code above that. */
static long keyscan_set_keycode(struct file *file, unsigned long arg)
{
	u8 key = arg;

	if (key >= KEYSCAN_KEYS)
		return -EINVAL;
	if (keyscan_map[key] < KEYSCAN_CODES)
		clear_bit(keyscan_map[key], keyscan_down);
	keyscan_map[key] = arg >> 8;
	return 0;
}

static long keyscan_press(struct file *file, unsigned long key)
{
	struct keyscan_client *client = file->private_data;

	if (key >= KEYSCAN_KEYS)
		return -EINVAL;
	set_bit(key, &keyscan_changed);
	mod_timer(&keyscan_debounce, jiffies + 1);
	if (client->delay)
		mod_timer(&client->repeat, jiffies + client->delay);
	return 0;
}

static long keyscan_set_repeat(struct file *file, unsigned long ms)
{
	struct keyscan_client *client = file->private_data;

	client->delay = msecs_to_jiffies(min(ms, 1000UL));
	return 0;
}

static long keyscan_light(struct file *file, unsigned long ms)
{
	keyscan_brightness = 255;
	mod_delayed_work(system_wq, &keyscan_dimmer, msecs_to_jiffies(ms));
	return keyscan_brightness;
}

static int keyscan_open(struct inode *inode, struct file *file)
{
	struct keyscan_client *client = kzalloc(sizeof(*client), GFP_KERNEL);

	if (!client)
		return -ENOMEM;
	timer_setup(&client->repeat, keyscan_repeat, 0);
	file->private_data = client;
	return 0;
}

static int keyscan_release(struct inode *inode, struct file *file)
{
	struct keyscan_client *client = file->private_data;

	if (client->delay)
		timer_shutdown_sync(&client->repeat);
	kfree(client);
	return 0;
}

static const command_fn keyscan_commands[] = {
	keyscan_set_keycode,
	keyscan_press,
	keyscan_set_repeat,
	keyscan_light,
};

static long keyscan_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	return run_numbered(keyscan_commands, ARRAY_SIZE(keyscan_commands), file, cmd, arg);
}

static const struct file_operations keyscan_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = keyscan_ioctl,
	.open = keyscan_open,
	.release = keyscan_release,
};

static struct miscdevice keyscan_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "keyscan",
	.fops = &keyscan_fops,
};

static int __init keyscan_init(void)
{
	for (int key = 0; key < KEYSCAN_KEYS; key++)
		keyscan_map[key] = key + 2;
	return misc_register(&keyscan_device);
}
module_init(keyscan_init);

static void __exit keyscan_exit(void)
{
	misc_deregister(&keyscan_device);
	timer_shutdown_sync(&keyscan_debounce);
	flush_work(&keyscan_dimmer.work);
}
module_exit(keyscan_exit);

MODULE_DESCRIPTION("A matrix keypad with a backlight");
MODULE_LICENSE("GPL");
