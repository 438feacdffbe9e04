// SPDX-License-Identifier: GPL-2.0
/* A demultiplexer of transport streams, with a filter for each program. */
#include "chardev.h"

enum { TS_ADD = FIRST_IOCTL, TS_START, TS_STOP, TS_PACKET, TS_BUFFER, TS_SECTION };

struct ts_feed {
	struct list_head node;
	unsigned int pid, packets;
	u8 *section;
	bool running;
};

struct ts_filter {
	struct ts_feed *feed;
	u8 match[80];
};

static struct ts_feed feeds[8];
static struct ts_filter *filters[8];
static LIST_HEAD(running);
static DEFINE_MUTEX(ts_lock);

static noinline long tsdemux_add(unsigned int index, unsigned int pid)
{
	guard(mutex)(&ts_lock);
	if (filters[index])
		return -EBUSY;
	filters[index] = kzalloc(sizeof(*filters[index]), GFP_KERNEL);
	if (!filters[index])
		return -ENOMEM;
	filters[index]->feed = &feeds[index];
	feeds[index].pid = pid;
	return 0;
}

static noinline long tsdemux_start(struct ts_feed *feed)
{
	guard(mutex)(&ts_lock);
	feed->packets = 0;
	feed->running = true;
	list_add(&feed->node, &running);
	return 0;
}

static noinline long tsdemux_stop(struct ts_feed *feed)
{
	guard(mutex)(&ts_lock);
	if (feed->running)
		list_del(&feed->node);
	feed->running = false;
	return 0;
}

static noinline long tsdemux_packet(unsigned int pid)
{
	struct ts_feed *feed;

	guard(mutex)(&ts_lock);
	list_for_each_entry(feed, &running, node) {
		if (feed->pid == pid)
			feed->packets++;
	}
	return 0;
}

static noinline long tsdemux_set_buffer(struct ts_feed *feed, unsigned int pages)
{
	u8 *old = feed->section;

	if (!pages || pages > 64)
		return -EINVAL;
	feed->section = vzalloc(pages * PAGE_SIZE);
	vfree(old);
	return feed->section ? 0 : -ENOMEM;
}

static noinline long tsdemux_section(struct ts_filter *filter)
{
	u8 *section;

	guard(mutex)(&ts_lock);
	section = filter->feed->section;
	if (!section)
		return -ENOBUFS;
	/* The rest of the section is on its way. */
	msleep(30);
	memset(section, 0xff, 184);
	return !memcmp(section, filter->match, 16);
}

/* The first character names the filter, and each other one is a 16-bit word to match. */
static ssize_t tsdemux_write(struct file *file, const char __user *from, size_t size, loff_t *pos)
{
	struct ts_filter *filter;
	u8 text[80];
	u16 *words;

	if (!size || size > sizeof(filter->match))
		return -EINVAL;
	if (copy_from_user(text, from, size))
		return -EFAULT;
	guard(mutex)(&ts_lock);
	filter = filters[text[0] % 8];
	if (!filter)
		return -ENOENT;
	words = (u16 *)filter->match;
	for (size_t i = 1; i < size; i++)
		*words++ = text[i] | 0xff00;
	return size;
}

static long tsdemux_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	unsigned int index = arg % 8;

	switch (cmd) {
	case TS_ADD:
		return tsdemux_add(index, arg);
	case TS_START:
		return tsdemux_start(&feeds[index]);
	case TS_STOP:
		return tsdemux_stop(&feeds[index]);
	case TS_PACKET:
		return tsdemux_packet(arg);
	case TS_BUFFER:
		return tsdemux_set_buffer(&feeds[index], arg >> 8);
	case TS_SECTION:
		return filters[index] ? tsdemux_section(filters[index]) : -ENOENT;
	}
	return -ENOTTY;
}

DEFINE_CHARDEV(tsdemux, .write = tsdemux_write, .unlocked_ioctl = tsdemux_ioctl);
module_misc_device(tsdemux);

MODULE_DESCRIPTION("A demultiplexer of transport streams, with a filter for each program");
MODULE_LICENSE("GPL");
