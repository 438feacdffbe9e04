// SPDX-License-Identifier: GPL-2.0
/* A MIDI sequencer queue with one output port. */
#include <linux/delay.h>
#include <linux/fs.h>
#include <linux/hrtimer.h>
#include <linux/math64.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#define SEQPORT_NOTES		128
#define SEQPORT_PERIOD		(2 * NSEC_PER_MSEC)
#define SEQPORT_BYTE_US		320

enum {
	SEQPORT_START = 100, SEQPORT_STOP, SEQPORT_TEMPO, SEQPORT_NOTE_ON, SEQPORT_NOTE_OFF,
	SEQPORT_ATTACH, SEQPORT_DETACH,
};

struct seqport_cell {
	u64 tick;
	u8 note;
	bool held;
	struct list_head node;
};

struct seqport_synth {
	unsigned int voices;
	unsigned int head;
	u8 fifo[64];
};

struct seqport_queue {
	spinlock_t lock;	/* guards the cells and the clock */
	struct list_head pending;
	struct seqport_cell *notes[SEQPORT_NOTES];
	u32 tempo, ppq, tick_ns;
	u64 tick, fraction, played;
	struct hrtimer timer;
	struct mutex output_lock;	/* held while bytes go out */
	struct seqport_synth *synth;
};

static struct seqport_queue seqport_queue;

static void seqport_dispatch(struct seqport_queue *q, struct seqport_cell *cell)
{
	q->played++;
	if (cell->held) {
		list_del(&cell->node);
		return;
	}
	list_del_init(&cell->node);
	q->notes[cell->note] = NULL;
	kfree(cell);
}

static enum hrtimer_restart seqport_tick(struct hrtimer *timer)
{
	struct seqport_queue *q = container_of(timer, struct seqport_queue, timer);
	struct seqport_cell *cell, *next;
	u32 rest;

	spin_lock(&q->lock);
	q->tick += div_u64_rem(q->fraction + SEQPORT_PERIOD, q->tick_ns, &rest);
	q->fraction = rest;
	list_for_each_entry_safe(cell, next, &q->pending, node) {
		if (cell->tick <= q->tick)
			seqport_dispatch(q, cell);
	}
	spin_unlock(&q->lock);
	hrtimer_forward_now(timer, SEQPORT_PERIOD);
	return HRTIMER_RESTART;
}

static int seqport_start(struct seqport_queue *q, unsigned long unused)
{
	hrtimer_start(&q->timer, SEQPORT_PERIOD, HRTIMER_MODE_REL);
	return 0;
}

static int seqport_stop(struct seqport_queue *q, unsigned long unused)
{
	hrtimer_cancel(&q->timer);
	return 0;
}

/* The low half is microseconds to a quarter note, and the high half is ticks to one. */
static int seqport_set_tempo(struct seqport_queue *q, unsigned long arg)
{
	u32 tempo = lower_32_bits(arg), ppq = upper_32_bits(arg);

	if (!tempo || !ppq)
		return -EINVAL;
	guard(spinlock_irq)(&q->lock);
	q->tempo = tempo;
	q->ppq = ppq;
	q->tick_ns = tempo / ppq * NSEC_PER_USEC;
	return 0;
}

/* The note is in bits 0 to 6, the sustain flag in bit 7, and the delay in ticks above. */
static int seqport_note_on(struct seqport_queue *q, unsigned long arg)
{
	struct seqport_cell *cell = kzalloc(sizeof(*cell), GFP_KERNEL);

	if (!cell)
		return -ENOMEM;
	cell->note = arg % SEQPORT_NOTES;
	cell->held = arg & BIT(7);
	guard(spinlock_irq)(&q->lock);
	if (q->notes[cell->note]) {
		kfree(cell);
		return -EBUSY;
	}
	cell->tick = q->tick + (arg >> 8);
	q->notes[cell->note] = cell;
	list_add_tail(&cell->node, &q->pending);
	return 0;
}

static int seqport_note_off(struct seqport_queue *q, unsigned long note)
{
	struct seqport_cell *cell;

	if (note >= SEQPORT_NOTES)
		return -EINVAL;
	guard(spinlock_irq)(&q->lock);
	cell = q->notes[note];
	if (!cell)
		return 0;
	if (!list_empty(&cell->node))
		list_del_init(&cell->node);
	q->notes[note] = NULL;
	kfree(cell);
	return 0;
}

static int seqport_attach(struct seqport_queue *q, unsigned long voices)
{
	struct seqport_synth *synth;

	guard(mutex)(&q->output_lock);
	if (q->synth)
		return -EBUSY;
	synth = kzalloc(sizeof(*synth), GFP_KERNEL);
	if (!synth)
		return -ENOMEM;
	synth->voices = voices;
	q->synth = synth;
	return 0;
}

static int seqport_detach(struct seqport_queue *q, unsigned long unused)
{
	struct seqport_synth *synth;

	spin_lock_irq(&q->lock);
	synth = q->synth;
	q->synth = NULL;
	spin_unlock_irq(&q->lock);
	kfree(synth);
	return 0;
}

static ssize_t seqport_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct seqport_queue *q = &seqport_queue;
	size_t i;
	u8 byte;

	guard(mutex)(&q->output_lock);
	if (!q->synth)
		return -ENODEV;
	for (i = 0; i < len; i++) {
		if (get_user(byte, buf + i))
			return -EFAULT;
		q->synth->fifo[q->synth->head++ % sizeof(q->synth->fifo)] = byte;
		if (i % 16 == 15)
			usleep_range(16 * SEQPORT_BYTE_US, 17 * SEQPORT_BYTE_US);
	}
	return len;
}

static int (*const seqport_commands[])(struct seqport_queue *, unsigned long) = {
	seqport_start, seqport_stop, seqport_set_tempo, seqport_note_on, seqport_note_off,
	seqport_attach, seqport_detach,
};

static long seqport_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	if (cmd < SEQPORT_START || cmd > SEQPORT_DETACH)
		return -ENOTTY;
	return seqport_commands[cmd - SEQPORT_START](&seqport_queue, arg);
}

static const struct file_operations seqport_fops = {
	.owner = THIS_MODULE,
	.write = seqport_write,
	.unlocked_ioctl = seqport_ioctl,
};

static struct miscdevice seqport_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "seqport",
	.fops = &seqport_fops,
};

static int __init seqport_init(void)
{
	struct seqport_queue *q = &seqport_queue;

	spin_lock_init(&q->lock);
	mutex_init(&q->output_lock);
	INIT_LIST_HEAD(&q->pending);
	q->tempo = 500000;
	q->ppq = 500;
	q->tick_ns = NSEC_PER_MSEC;
	hrtimer_init(&q->timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
	q->timer.function = seqport_tick;
	return misc_register(&seqport_misc);
}
module_init(seqport_init);

MODULE_DESCRIPTION("A MIDI sequencer queue with one output port");
MODULE_LICENSE("GPL");
