// SPDX-License-Identifier: GPL-2.0
/* A game controller with key repeat and force feedback. A client may grab its events. */
#include <linux/delay.h>
#include <linux/hrtimer.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#define EVGRAB_EVENTS	2048
#define EVGRAB_EFFECTS	8
#define EVGRAB_SAMPLES	32
#define EVGRAB_TICK	ms_to_ktime(8)
#define EVGRAB_REPEAT	msecs_to_jiffies(32)

enum {
	EVGRAB_GRAB = 100, EVGRAB_UNGRAB, EVGRAB_HOLD_KEY, EVGRAB_UPLOAD, EVGRAB_ENVELOPE,
	EVGRAB_PLAY, EVGRAB_STOP,
};

enum evgrab_type { EVGRAB_CONSTANT, EVGRAB_PERIODIC };

struct evgrab_event {
	ktime_t time;
	u32 code, value;
};

struct evgrab_client {
	struct evgrab_event *events;
	unsigned int head, tail;
	struct list_head node;
	char name[256];
};

struct evgrab_effect {
	enum evgrab_type type;
	unsigned int ticks;
	union {
		struct {
			u16 attack_ticks, attack_level, fade_ticks, fade_level;
			u16 level;
		} constant;
		struct {
			s16 *samples;
			unsigned int nr_samples;
		} periodic;
	};
};

static struct evgrab {
	spinlock_t lock;	/* guards all but the timers */
	struct list_head clients;
	struct evgrab_client *grab;
	unsigned int grab_depth, held_key;
	struct timer_list repeat;
	struct hrtimer tick;
	struct evgrab_effect effects[EVGRAB_EFFECTS];
	struct evgrab_effect *playing[EVGRAB_EFFECTS];
	unsigned int nr_effects, nr_playing;
	int force;
} evgrab;

static void evgrab_queue(struct evgrab_client *client, u32 code, u32 value)
{
	struct evgrab_event *event = &client->events[client->head++ % EVGRAB_EVENTS];

	event->time = ktime_get();
	event->code = code;
	event->value = value;
}

static void evgrab_report(u32 code, u32 value)
{
	struct evgrab_client *client;

	guard(spinlock_irqsave)(&evgrab.lock);
	if (evgrab.grab) {
		evgrab_queue(evgrab.grab, code, value);
		return;
	}
	list_for_each_entry(client, &evgrab.clients, node)
		evgrab_queue(client, code, value);
}

static void evgrab_repeat_key(struct timer_list *timer)
{
	unsigned int key = READ_ONCE(evgrab.held_key);

	if (key) {
		evgrab_report(key, 2);
		mod_timer(timer, jiffies + EVGRAB_REPEAT);
	}
}

static int evgrab_effect_force(struct evgrab_effect *effect)
{
	unsigned int now = effect->ticks++;

	if (effect->type == EVGRAB_PERIODIC)
		return effect->periodic.samples[now % effect->periodic.nr_samples];
	if (now < effect->constant.attack_ticks)
		return effect->constant.attack_level;
	return effect->constant.level;
}

static enum hrtimer_restart evgrab_tick(struct hrtimer *timer)
{
	guard(spinlock_irqsave)(&evgrab.lock);
	evgrab.force = 0;
	for (unsigned int i = 0; i < evgrab.nr_playing; i++)
		evgrab.force += evgrab_effect_force(evgrab.playing[i]);
	hrtimer_forward_now(timer, EVGRAB_TICK);
	return HRTIMER_RESTART;
}

static long evgrab_grab(struct evgrab_client *client, unsigned long unused)
{
	guard(spinlock_irq)(&evgrab.lock);
	if (evgrab.grab && evgrab.grab != client)
		return -EBUSY;
	evgrab.grab = client;
	evgrab.grab_depth++;
	return 0;
}

static long evgrab_ungrab(struct evgrab_client *client, unsigned long unused)
{
	guard(spinlock_irq)(&evgrab.lock);
	if (evgrab.grab != client)
		return -EINVAL;
	if (!--evgrab.grab_depth)
		evgrab.grab = NULL;
	return 0;
}

static long evgrab_hold_key(struct evgrab_client *client, unsigned long key)
{
	WRITE_ONCE(evgrab.held_key, key);
	mod_timer(&evgrab.repeat, jiffies + EVGRAB_REPEAT);
	return 0;
}

static long evgrab_upload(struct evgrab_client *client, unsigned long type)
{
	struct evgrab_effect *effect;

	guard(spinlock_irq)(&evgrab.lock);
	if (type > EVGRAB_PERIODIC || evgrab.nr_effects == EVGRAB_EFFECTS)
		return -EINVAL;
	effect = &evgrab.effects[evgrab.nr_effects];
	effect->type = type;
	if (type == EVGRAB_CONSTANT) {
		effect->constant.level = 0x4000;
		return evgrab.nr_effects++;
	}
	effect->periodic.samples = kmalloc_array(EVGRAB_SAMPLES, sizeof(s16), GFP_ATOMIC);
	if (!effect->periodic.samples)
		return -ENOMEM;
	effect->periodic.nr_samples = EVGRAB_SAMPLES;
	for (int i = 0; i < EVGRAB_SAMPLES; i++)
		effect->periodic.samples[i] = i * 1024 - 16384;
	return evgrab.nr_effects++;
}

/* From the lowest byte up: the effect, the length of each ramp, and its level in two bytes. */
static long evgrab_set_envelope(struct evgrab_client *client, unsigned long arg)
{
	struct evgrab_effect *effect;
	u8 id = arg, ticks = arg >> 8;
	u16 level = arg >> 16;

	guard(spinlock_irq)(&evgrab.lock);
	if (id >= evgrab.nr_effects)
		return -ENOENT;
	effect = &evgrab.effects[id];
	effect->constant.attack_ticks = ticks;
	effect->constant.attack_level = level;
	effect->constant.fade_ticks = ticks;
	effect->constant.fade_level = level / 2;
	return 0;
}

static long evgrab_play(struct evgrab_client *client, unsigned long id)
{
	guard(spinlock_irq)(&evgrab.lock);
	if (id >= evgrab.nr_effects || evgrab.nr_playing == EVGRAB_EFFECTS)
		return -EINVAL;
	evgrab.effects[id].ticks = 0;
	evgrab.playing[evgrab.nr_playing++] = &evgrab.effects[id];
	return 0;
}

/* Stops the effect that was started last. */
static long evgrab_stop(struct evgrab_client *client, unsigned long unused)
{
	if (!READ_ONCE(evgrab.nr_playing))
		return -ENOENT;
	/* The motor ramps down first. */
	msleep(20);
	guard(spinlock_irq)(&evgrab.lock);
	evgrab.nr_playing--;
	return 0;
}

static long (*const evgrab_ioctls[])(struct evgrab_client *, unsigned long) = {
	evgrab_grab, evgrab_ungrab, evgrab_hold_key, evgrab_upload, evgrab_set_envelope,
	evgrab_play, evgrab_stop,
};

static long evgrab_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	if (cmd < EVGRAB_GRAB || cmd > EVGRAB_STOP)
		return -ENOTTY;
	return evgrab_ioctls[cmd - EVGRAB_GRAB](file->private_data, arg);
}

static ssize_t evgrab_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	for (size_t i = 0; i < len; i++) {
		u8 key;

		if (get_user(key, buf + i))
			return -EFAULT;
		evgrab_report(key, 1);
		evgrab_report(key, 0);
	}
	return len;
}

static ssize_t evgrab_read(struct file *file, char __user *buf, size_t len, loff_t *pos)
{
	struct evgrab_client *client = file->private_data;
	struct evgrab_event event;

	if (len < sizeof(event))
		return -EINVAL;
	scoped_guard(spinlock_irq, &evgrab.lock) {
		if (client->tail == client->head)
			return 0;
		event = client->events[client->tail++ % EVGRAB_EVENTS];
	}
	return copy_to_user(buf, &event, sizeof(event)) ? -EFAULT : sizeof(event);
}

static int evgrab_open(struct inode *inode, struct file *file)
{
	struct evgrab_client *client = kzalloc(sizeof(*client), GFP_KERNEL);

	if (!client)
		return -ENOMEM;
	client->events = vcalloc(EVGRAB_EVENTS, sizeof(*client->events));
	if (!client->events) {
		kfree(client);
		return -ENOMEM;
	}
	snprintf(client->name, sizeof(client->name), "%s-%d", current->comm, current->pid);
	file->private_data = client;
	guard(spinlock_irq)(&evgrab.lock);
	list_add_tail(&client->node, &evgrab.clients);
	return 0;
}

static int evgrab_release(struct inode *inode, struct file *file)
{
	struct evgrab_client *client = file->private_data;

	evgrab_ungrab(client, 0);
	scoped_guard(spinlock_irq, &evgrab.lock)
		list_del(&client->node);
	vfree(client->events);
	kfree(client);
	return 0;
}

static const struct file_operations evgrab_fops = {
	.owner = THIS_MODULE,
	.open = evgrab_open,
	.release = evgrab_release,
	.read = evgrab_read,
	.write = evgrab_write,
	.unlocked_ioctl = evgrab_ioctl,
};

static struct miscdevice evgrab_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "evgrab",
	.fops = &evgrab_fops,
};

static int __init evgrab_init(void)
{
	int err;

	spin_lock_init(&evgrab.lock);
	INIT_LIST_HEAD(&evgrab.clients);
	timer_setup(&evgrab.repeat, evgrab_repeat_key, 0);
	hrtimer_init(&evgrab.tick, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
	evgrab.tick.function = evgrab_tick;
	err = misc_register(&evgrab_misc);
	if (!err)
		hrtimer_start(&evgrab.tick, EVGRAB_TICK, HRTIMER_MODE_REL);
	return err;
}
module_init(evgrab_init);

MODULE_DESCRIPTION("Game controller with force feedback");
MODULE_LICENSE("GPL");
