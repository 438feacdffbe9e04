// SPDX-License-Identifier: GPL-2.0
/* The keys of a remote control on the cecbus. */
#include <linux/bitmap.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "cecbus.h"

#define HOLD_MS	120

struct key_press {
	struct delayed_work release;
	u8 key;
};

static DECLARE_BITMAP(keys_down, 256);

static void keys_release_work(struct work_struct *work)
{
	struct key_press *press = container_of(work, struct key_press, release.work);

	clear_bit(press->key, keys_down);
	kfree(press);
}

static void keys_received(u8 opcode, u8 key)
{
	struct key_press *press;

	if (opcode != CEC_KEY_PRESSED || test_bit(key, keys_down))
		return;
	press = kmalloc(sizeof(*press), GFP_KERNEL);
	if (!press)
		return;
	press->key = key;
	set_bit(key, keys_down);
	INIT_DELAYED_WORK(&press->release, keys_release_work);
	schedule_delayed_work(&press->release, msecs_to_jiffies(HOLD_MS));
}

static struct cec_follower keys_follower = { .received = keys_received };

static int __init keys_init(void)
{
	cecbus_follow(&keys_follower);
	return 0;
}
module_init(keys_init);

static void __exit keys_exit(void)
{
	cecbus_unfollow(&keys_follower);
}
module_exit(keys_exit);

MODULE_DESCRIPTION("The keys of a remote control on the cecbus");
MODULE_LICENSE("GPL");
