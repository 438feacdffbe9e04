// SPDX-License-Identifier: GPL-2.0
/* Ports, subscribers and timed events of a MIDI sequencer. */
#include <linux/delay.h>
#include "ioctldev.h"

#define MIDISEQ_SUBSCRIBERS	4

struct midiseq_pool {
	unsigned int used, size;
};

struct midiseq_port {
	unsigned long filter;
	unsigned long delivered;
	struct list_head node;
	unsigned int number;
};

struct midiseq_event {
	struct list_head node;
	u32 tick;
	u8 port, note;
};

struct midiseq_client {
	struct midiseq_pool *pool;
	unsigned long lost;
	struct list_head ports;
	unsigned int nr_subscribers;
	unsigned long subscribers[MIDISEQ_SUBSCRIBERS];
	struct list_head events;
	u32 tick;
};

static DEFINE_MUTEX(midiseq_mutex);
static struct midiseq_pool midiseq_default_pool = { .size = 200 };
static struct midiseq_client midiseq_client = {
	.pool = &midiseq_default_pool,
	.ports = LIST_HEAD_INIT(midiseq_client.ports),
	.events = LIST_HEAD_INIT(midiseq_client.events),
};

static struct midiseq_port *midiseq_find_port(unsigned int number)
{
	struct midiseq_port *port;

	list_for_each_entry(port, &midiseq_client.ports, node) {
		if (port->number == number)
			return port;
	}
	return NULL;
}

static void midiseq_event_free(struct midiseq_event *event)
{
	list_del(&event->node);
	midiseq_client.pool->used--;
	kfree(event);
}

static long midiseq_create_port(unsigned long number)
{
	struct midiseq_port *port;

	guard(mutex)(&midiseq_mutex);
	if (number > U8_MAX || midiseq_find_port(number))
		return -EINVAL;
	port = kzalloc(sizeof(*port), GFP_KERNEL);
	if (!port)
		return -ENOMEM;
	port->number = number;
	list_add_tail(&port->node, &midiseq_client.ports);
	return 0;
}

static long midiseq_delete_port(unsigned long number)
{
	struct midiseq_event *event;
	struct midiseq_port *port;

	guard(mutex)(&midiseq_mutex);
	port = midiseq_find_port(number);
	if (!port)
		return -ENOENT;
	list_for_each_entry(event, &midiseq_client.events, node) {
		if (event->port == number)
			midiseq_event_free(event);
	}
	list_del(&port->node);
	kfree(port);
	return 0;
}

static long midiseq_set_filter(unsigned long arg)
{
	struct midiseq_port *port;

	guard(mutex)(&midiseq_mutex);
	list_for_each_entry(port, &midiseq_client.ports, node) {
		if (port->number == (arg & 0xff))
			break;
	}
	if (!port)
		return -ENOENT;
	port->filter = arg >> 8;
	return 0;
}

static long midiseq_subscribe(unsigned long address)
{
	if (READ_ONCE(midiseq_client.nr_subscribers) >= MIDISEQ_SUBSCRIBERS)
		return -ENOSPC;
	/* An identity request and its answer take this long on the wire. */
	usleep_range(12000, 12500);
	guard(mutex)(&midiseq_mutex);
	midiseq_client.subscribers[midiseq_client.nr_subscribers++] = address;
	return 0;
}

static long midiseq_enqueue(unsigned long arg)
{
	struct midiseq_event *event;

	guard(mutex)(&midiseq_mutex);
	if (midiseq_client.pool->used == midiseq_client.pool->size)
		return -EAGAIN;
	event = kmalloc(sizeof(*event), GFP_KERNEL);
	if (!event)
		return -ENOMEM;
	event->port = arg;
	event->note = arg >> 8;
	event->tick = midiseq_client.tick + (arg >> 16);
	midiseq_client.pool->used++;
	list_add_tail(&event->node, &midiseq_client.events);
	return 0;
}

static void midiseq_dispatch(struct work_struct *work)
{
	struct midiseq_event *event, *next;
	struct midiseq_port *port;

	guard(mutex)(&midiseq_mutex);
	midiseq_client.tick++;
	list_for_each_entry_safe(event, next, &midiseq_client.events, node) {
		if (event->tick > midiseq_client.tick)
			continue;
		port = midiseq_find_port(event->port);
		if (port && !(port->filter & BIT(event->note % 12)))
			port->delivered += midiseq_client.nr_subscribers;
		else
			midiseq_client.lost++;
		midiseq_event_free(event);
	}
}

static DECLARE_WORK(midiseq_work, midiseq_dispatch);

static long midiseq_tick(unsigned long unused)
{
	schedule_work(&midiseq_work);
	flush_work(&midiseq_work);
	return 0;
}

static const ioctldev_handler midiseq_handlers[] = {
	midiseq_create_port, midiseq_delete_port, midiseq_set_filter, midiseq_subscribe,
	midiseq_enqueue, midiseq_tick,
};

static long midiseq_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	return ioctldev_call(midiseq_handlers, ARRAY_SIZE(midiseq_handlers), cmd, arg);
}

module_ioctldev(.unlocked_ioctl = midiseq_ioctl);
MODULE_DESCRIPTION("Ports, subscribers and timed events of a MIDI sequencer");
MODULE_LICENSE("GPL");
