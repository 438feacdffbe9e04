// SPDX-License-Identifier: GPL-2.0
/* A MIDI sequencer with ports and a timed queue. */
#include "front.h"

#define NR_PORTS	8
#define MAX_SOURCES	2

struct seq_port {
	struct list_head subscribers;
	unsigned int sources;
	unsigned long received;
};

struct seq_sub {
	struct list_head node;
	struct seq_port *dest;
	u8 channel_map[128];
};

struct seq_event {
	struct list_head node;
	unsigned int note, tick;
};

struct seqport {
	struct mutex lock;	/* for all but the clock */
	struct seq_port ports[NR_PORTS];
	struct list_head queue;
	struct seq_event *last;
	struct timer_list clock;
	unsigned int ppq, tick_us, tick;
	unsigned long started;
	struct backlog sysex;
};

static long seq_subscribe(struct seqport *seq, unsigned long arg)
{
	struct seq_port *src = &seq->ports[arg / 16 % NR_PORTS];
	struct seq_sub *sub = kzalloc(sizeof(*sub), GFP_KERNEL);

	if (!sub)
		return -ENOMEM;
	guard(mutex)(&seq->lock);
	sub->dest = &seq->ports[arg % NR_PORTS];
	list_add_tail(&sub->node, &src->subscribers);
	if (sub->dest->sources == MAX_SOURCES) {
		kfree(sub);
		return -EBUSY;
	}
	sub->dest->sources++;
	return 0;
}

static long seq_unsubscribe(struct seqport *seq, unsigned long port)
{
	struct seq_sub *sub, *next;

	guard(mutex)(&seq->lock);
	list_for_each_entry_safe(sub, next, &seq->ports[port % NR_PORTS].subscribers, node) {
		sub->dest->sources--;
		list_del(&sub->node);
		kfree(sub);
	}
	return 0;
}

static long seq_deliver(struct seqport *seq, unsigned long port)
{
	struct seq_sub *sub;

	guard(mutex)(&seq->lock);
	list_for_each_entry(sub, &seq->ports[port % NR_PORTS].subscribers, node)
		sub->dest->received++;
	return 0;
}

static void seq_clock_tick(struct timer_list *timer)
{
	struct seqport *seq = from_timer(seq, timer, clock);

	seq->tick = jiffies_to_usecs(jiffies - seq->started) / seq->tick_us;
	mod_timer(timer, jiffies + 2);
}

static long seq_set_tempo(struct seqport *seq, unsigned long beat_us)
{
	if (!beat_us || beat_us > 4 * USEC_PER_SEC)
		return -EINVAL;
	guard(mutex)(&seq->lock);
	seq->tick_us = beat_us / seq->ppq;
	return 0;
}

static long seq_run(struct seqport *seq, unsigned long on)
{
	guard(mutex)(&seq->lock);
	timer_delete_sync(&seq->clock);
	seq->started = jiffies;
	if (on)
		mod_timer(&seq->clock, jiffies + 2);
	return 0;
}

static long seq_enqueue(struct seqport *seq, unsigned long note)
{
	struct seq_event *event = kmalloc(sizeof(*event), GFP_KERNEL);

	if (!event)
		return -ENOMEM;
	guard(mutex)(&seq->lock);
	event->note = note;
	event->tick = seq->tick;
	list_add_tail(&event->node, &seq->queue);
	seq->last = event;
	return 0;
}

static long seq_repeat_last(struct seqport *seq, unsigned long delay)
{
	guard(mutex)(&seq->lock);
	if (!seq->last)
		return -ENOENT;
	seq->last->tick = seq->tick + delay;
	list_add_tail(&seq->last->node, &seq->queue);
	return 0;
}

static long seq_dispatch(struct seqport *seq, unsigned long unused)
{
	guard(mutex)(&seq->lock);
	while (!list_empty(&seq->queue)) {
		struct seq_event *event = list_first_entry(&seq->queue, struct seq_event, node);

		list_del(&event->node);
		seq->ports[0].received++;
		if (event != seq->last)
			kfree(event);
	}
	backlog_drop(&seq->sysex);
	return 0;
}

static long seq_count_note(struct seqport *seq, unsigned long note)
{
	struct seq_event *event;
	unsigned int count = 0;

	guard(mutex)(&seq->lock);
	list_for_each_entry(event, &seq->queue, node)
		count += event->note == note;
	return count;
}

static ssize_t seq_write_sysex(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct seqport *seq = file->private_data;

	guard(mutex)(&seq->lock);
	return backlog_add(&seq->sysex, buf, len);
}

static int seqport_probe(struct seqport *seq)
{
	mutex_init(&seq->lock);
	for (int i = 0; i < NR_PORTS; i++)
		INIT_LIST_HEAD(&seq->ports[i].subscribers);
	INIT_LIST_HEAD(&seq->queue);
	timer_setup(&seq->clock, seq_clock_tick, 0);
	seq->ppq = 384;
	seq->tick_us = 1302;
	return 0;
}

module_front(seqport, seq_write_sysex, seq_subscribe, seq_unsubscribe, seq_deliver, seq_set_tempo,
	     seq_run, seq_enqueue, seq_repeat_last, seq_dispatch, seq_count_note);

MODULE_DESCRIPTION("A MIDI sequencer with ports and a timed queue");
MODULE_LICENSE("GPL");
