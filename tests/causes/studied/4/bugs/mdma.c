// SPDX-License-Identifier: GPL-2.0
/* A DMA engine for copies in memory. */
#include <linux/fs.h>
#include <linux/interrupt.h>
#include <linux/list.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>

#define MDMA_SEGMENTS	6
#define MDMA_MAX_LENGTH	4096
#define MDMA_CHANNELS	2

enum { MDMA_SELECT = 100, MDMA_PREPARE, MDMA_ISSUE, MDMA_TERMINATE, MDMA_RESIDUE, MDMA_CHAIN };

struct mdma_segment {
	u64 address;
	u32 length, control;
};

struct mdma_descriptor {
	struct mdma_channel *channel;
	struct list_head node;
	void (*callback)(struct mdma_descriptor *descriptor);
	unsigned int cookie, count;
	unsigned long residue;
	struct mdma_segment segments[MDMA_SEGMENTS];
};

struct mdma_channel {
	spinlock_t lock;	/* Guards the lists and the cookies. */
	struct list_head submitted, issued;
	unsigned int cookie, completed;
	struct tasklet_struct tasklet;
};

static struct kmem_cache *mdma_cache;
static struct mdma_channel mdma_channels[MDMA_CHANNELS];

static void mdma_transfer_done(struct mdma_descriptor *descriptor)
{
	descriptor->channel->completed = descriptor->cookie;
}

static void mdma_complete(struct tasklet_struct *tasklet)
{
	struct mdma_channel *channel = from_tasklet(channel, tasklet, tasklet);
	struct mdma_descriptor *descriptor, *next;

	guard(spinlock)(&channel->lock);
	list_for_each_entry_safe(descriptor, next, &channel->issued, node) {
		list_del(&descriptor->node);
		descriptor->residue = 0;
		descriptor->callback(descriptor);
		kmem_cache_free(mdma_cache, descriptor);
	}
}

static long mdma_prepare(struct mdma_channel *channel, unsigned long length)
{
	struct mdma_descriptor *descriptor;
	u64 address = 0x40000000;

	if (!length || length / MDMA_MAX_LENGTH > MDMA_SEGMENTS)
		return -EINVAL;
	descriptor = kmem_cache_zalloc(mdma_cache, GFP_NOWAIT);
	if (!descriptor)
		return -ENOMEM;
	descriptor->channel = channel;
	descriptor->callback = mdma_transfer_done;
	descriptor->residue = length;
	while (length) {
		struct mdma_segment *segment = descriptor->segments + descriptor->count++;

		segment->address = address;
		segment->length = min(length, MDMA_MAX_LENGTH);
		address += segment->length;
		length -= segment->length;
	}
	descriptor->cookie = ++channel->cookie;
	list_add_tail(&descriptor->node, &channel->submitted);
	return descriptor->cookie;
}

static long mdma_issue(struct mdma_channel *channel, unsigned long arg)
{
	list_splice_tail_init(&channel->submitted, &channel->issued);
	tasklet_schedule(&channel->tasklet);
	return 0;
}

static long mdma_terminate(struct mdma_channel *channel, unsigned long arg)
{
	struct mdma_descriptor *descriptor, *next;
	LIST_HEAD(all);

	list_splice_tail_init(&channel->issued, &all);
	list_splice_tail(&channel->submitted, &all);
	list_for_each_entry_safe(descriptor, next, &all, node) {
		list_del(&descriptor->node);
		kmem_cache_free(mdma_cache, descriptor);
	}
	return 0;
}

static long mdma_residue(struct mdma_channel *channel, unsigned long arg)
{
	struct mdma_descriptor *descriptor;
	long residue = 0;

	list_for_each_entry(descriptor, &channel->submitted, node)
		residue += descriptor->residue;
	return residue;
}

/* Appends the last descriptor to the one before it, which saves an interrupt. */
static long mdma_chain(struct mdma_channel *channel, unsigned long control)
{
	struct mdma_descriptor *last, *previous;

	if (list_count_nodes(&channel->submitted) < 2)
		return -ENOENT;
	last = list_last_entry(&channel->submitted, struct mdma_descriptor, node);
	previous = list_prev_entry(last, node);
	if (previous->count + last->count > MDMA_SEGMENTS)
		return -ENOSPC;
	for (unsigned int i = 0; i < last->count; i++)
		previous->segments[previous->count++] = last->segments[i];
	previous->residue += last->residue;
	previous->cookie = last->cookie;
	list_del(&last->node);
	kmem_cache_free(mdma_cache, last);
	if (control)
		last->segments[last->count - 1].control |= control;
	return 0;
}

static long mdma_ioctl(struct file *file, unsigned int number, unsigned long arg)
{
	static long (*const calls[])(struct mdma_channel *, unsigned long) = {
		mdma_prepare, mdma_issue, mdma_terminate, mdma_residue, mdma_chain,
	};
	struct mdma_channel *channel = &mdma_channels[file->f_pos];

	if (number == MDMA_SELECT) {
		file->f_pos = arg % MDMA_CHANNELS;
		return 0;
	}
	number -= MDMA_PREPARE;
	if (number >= ARRAY_SIZE(calls))
		return -ENOTTY;
	guard(spinlock_bh)(&channel->lock);
	return calls[number](channel, arg);
}

static const struct file_operations mdma_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = mdma_ioctl,
};

static struct miscdevice mdma_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "mdma",
	.fops = &mdma_fops,
};

static int __init mdma_init(void)
{
	mdma_cache = KMEM_CACHE(mdma_descriptor, 0);
	if (!mdma_cache)
		return -ENOMEM;
	for (int i = 0; i < MDMA_CHANNELS; i++) {
		struct mdma_channel *channel = &mdma_channels[i];

		spin_lock_init(&channel->lock);
		INIT_LIST_HEAD(&channel->submitted);
		INIT_LIST_HEAD(&channel->issued);
		tasklet_setup(&channel->tasklet, mdma_complete);
	}
	return misc_register(&mdma_device);
}
module_init(mdma_init);

MODULE_DESCRIPTION("A DMA engine for copies in memory");
MODULE_LICENSE("GPL");
