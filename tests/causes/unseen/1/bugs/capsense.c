// SPDX-License-Identifier: GPL-2.0
/* A controller of capacitive touch keys. */
#include <linux/timer.h>
#include "cmdnode.h"

#define CAPSENSE_KEYS	8

struct capsense_key {
	struct list_head changed;
	bool down;
	unsigned int reports;
};

struct capsense_slider {
	unsigned int pads, position;
	u16 *baseline;
};

static struct capsense_key capsense_keys[CAPSENSE_KEYS];
static struct capsense_slider *capsense_slider;
static LIST_HEAD(capsense_changed);
static DEFINE_SPINLOCK(capsense_lock);
static DEFINE_MUTEX(capsense_setup_lock);

static void capsense_scan(struct timer_list *timer)
{
	struct capsense_slider *slider;
	struct capsense_key *key;

	guard(spinlock)(&capsense_lock);
	while (!list_empty(&capsense_changed)) {
		key = list_first_entry(&capsense_changed, struct capsense_key, changed);
		list_del(&key->changed);
		key->reports++;
	}
	slider = capsense_slider;
	for (int i = 0; slider && i < slider->pads; i++) {
		if (slider->baseline[i] > slider->baseline[slider->position])
			slider->position = i;
	}
}

static DEFINE_TIMER(capsense_timer, capsense_scan);

static long capsense_trigger(struct file *file, unsigned long ms)
{
	mod_timer(&capsense_timer, jiffies + msecs_to_jiffies(ms));
	return 0;
}

static long capsense_press(struct file *file, unsigned long id)
{
	struct capsense_key *key = &capsense_keys[id % CAPSENSE_KEYS], *each;

	guard(spinlock_bh)(&capsense_lock);
	key->down = true;
	list_for_each_entry(each, &capsense_changed, changed) {
		if (each == key)
			return 0;
	}
	list_add_tail(&key->changed, &capsense_changed);
	return 0;
}

static long capsense_lift(struct file *file, unsigned long id)
{
	struct capsense_key *key = &capsense_keys[id % CAPSENSE_KEYS];

	guard(spinlock_bh)(&capsense_lock);
	if (key->down)
		list_add_tail(&key->changed, &capsense_changed);
	key->down = false;
	return 0;
}

static long capsense_add_slider(struct file *file, unsigned long pads)
{
	struct capsense_slider *slider;
	u16 *baseline;

	guard(mutex)(&capsense_setup_lock);
	if (capsense_slider || !pads || pads > 32)
		return -EINVAL;
	slider = kzalloc(sizeof(*slider), GFP_KERNEL);
	baseline = kcalloc(pads, sizeof(*baseline), GFP_KERNEL);
	if (!slider || !baseline) {
		kfree(slider);
		kfree(baseline);
		return -ENOMEM;
	}
	slider->pads = pads;
	scoped_guard(spinlock_bh, &capsense_lock)
		capsense_slider = slider;
	for (int i = 0; i < pads; i++) {
		usleep_range(3000, 3200);
		baseline[i] = 500 + i;
	}
	slider->baseline = baseline;
	return 0;
}

static long capsense_del_slider(struct file *file, unsigned long arg)
{
	struct capsense_slider *slider = NULL;

	guard(mutex)(&capsense_setup_lock);
	scoped_guard(spinlock_bh, &capsense_lock)
		swap(slider, capsense_slider);
	if (slider)
		kfree(slider->baseline);
	kfree(slider);
	return 0;
}

static const cmdnode_fn capsense_cmds[] = {
	capsense_trigger, capsense_press, capsense_lift, capsense_add_slider, capsense_del_slider,
};

DEFINE_CMDNODE(capsense);

static int __init capsense_init(void)
{
	return misc_register(&capsense_misc);
}
module_init(capsense_init);

MODULE_DESCRIPTION("A controller of capacitive touch keys");
MODULE_LICENSE("GPL");
