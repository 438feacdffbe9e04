// SPDX-License-Identifier: GPL-2.0
/* A multitouch pad. */
#include <linux/interrupt.h>
#include "front.h"

#define NR_SLOTS	5

enum tp_mode { TP_RELATIVE, TP_ABSOLUTE };

struct tp_slot {
	u16 x, y, pressure, frame;
};

struct tp_area {
	unsigned int width, height;
};

struct touchpad {
	spinlock_t lock;	/* for all but the feature report */
	struct tasklet_struct irq_tasklet;
	u32 report;
	u16 frame;
	struct tp_slot slots[NR_SLOTS];
	wait_queue_head_t readers;
	enum tp_mode mode;
	union {
		unsigned long speed;
		const struct tp_area *area;
	};
	u8 feature[64];
};

static const struct tp_area tp_areas[] = { { 1920, 1080 }, { 1280, 800 } };

static void tp_store_contact(struct tp_slot *slot, u32 report, u16 frame)
{
	slot->x = report >> 4 & 0xfff;
	slot->y = report >> 16 & 0xfff;
	slot->pressure = report >> 28;
	slot->frame = frame;
}

static void tp_parse_report(struct tasklet_struct *tasklet)
{
	struct touchpad *tp = from_tasklet(tp, tasklet, irq_tasklet);

	guard(spinlock)(&tp->lock);
	tp_store_contact(&tp->slots[tp->report & 7], tp->report, tp->frame);
}

static long tp_interrupt(struct touchpad *tp, unsigned long report)
{
	guard(spinlock_bh)(&tp->lock);
	tp->report = report;
	tasklet_schedule(&tp->irq_tasklet);
	return 0;
}

static long tp_sync_frame(struct touchpad *tp, unsigned long unused)
{
	guard(spinlock_bh)(&tp->lock);
	tp->frame++;
	wake_up_interruptible(&tp->readers);
	return 0;
}

static long tp_get_x(struct touchpad *tp, unsigned long slot)
{
	unsigned int x;

	guard(spinlock_bh)(&tp->lock);
	x = tp->slots[slot % NR_SLOTS].x;
	return tp->mode == TP_ABSOLUTE ? x * tp->area->width / 4096 : x * tp->speed / 256;
}

static long tp_set_mode(struct touchpad *tp, unsigned long mode)
{
	guard(spinlock_bh)(&tp->lock);
	tp->mode = mode ? TP_ABSOLUTE : TP_RELATIVE;
	if (mode)
		tp->area = &tp_areas[mode % ARRAY_SIZE(tp_areas)];
	else
		tp->speed = 256;
	return 0;
}

static long tp_set_speed(struct touchpad *tp, unsigned long speed)
{
	guard(spinlock_bh)(&tp->lock);
	tp->speed = clamp(speed, 16, 2048);
	return 0;
}

static ssize_t tp_set_feature(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct touchpad *tp = file->private_data;

	if (len > sizeof(tp->feature))
		return -EMSGSIZE;
	return copy_from_user(tp->feature, buf, len) ? -EFAULT : len;
}

static long tp_send_feature(struct touchpad *tp, unsigned long len)
{
	u8 packet[32] = { 0x22, len };
	u8 sum = 0;

	if (len > sizeof(packet))
		return -EMSGSIZE;
	memcpy(packet + 4, tp->feature, len);
	for (int i = 0; i < len + 4; i++) {
		sum += packet[i];
		usleep_range(25, 50);
	}
	return sum;
}

static int touchpad_probe(struct touchpad *tp)
{
	spin_lock_init(&tp->lock);
	init_waitqueue_head(&tp->readers);
	tasklet_setup(&tp->irq_tasklet, tp_parse_report);
	tp->speed = 256;
	return 0;
}

module_front(touchpad, tp_set_feature, tp_interrupt, tp_sync_frame, tp_get_x, tp_set_mode,
	     tp_set_speed, tp_send_feature);

MODULE_DESCRIPTION("A multitouch pad");
MODULE_LICENSE("GPL");
