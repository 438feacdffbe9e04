// SPDX-License-Identifier: GPL-2.0
/* A USB hub and the devices on its ports. */
#include <linux/completion.h>
#include <linux/delay.h>
#include <linux/timer.h>
#include <linux/workqueue.h>
#include "ioctab.h"

#define SSHUB_PORTS		256
#define SSHUB_TIMEOUT_MS	20

struct sshub_child {
	struct list_head node;
	unsigned int port, speed;
	char product[64];
};

struct sshub_transfer {
	struct completion done;
	u8 setup[8];
	unsigned long submitted;
	int status;
	u32 actual;
	u8 data[32];
};

static struct sshub {
	struct mutex lock;	/* Guards the fields below. */
	struct list_head children;
	struct sshub_child *ports[SSHUB_PORTS];
	u8 power[SSHUB_PORTS];
	u8 nr_ports, changed;
	unsigned int latency_ms;
	struct sshub_transfer *transfer;
	struct timer_list controller;
	struct work_struct event;
} sshub;

static long sshub_configure(unsigned long nr_ports)
{
	if (!nr_ports || nr_ports >= SSHUB_PORTS)
		return -EINVAL;
	guard(mutex)(&sshub.lock);
	sshub.nr_ports = nr_ports;
	for (u8 port = 1; port <= sshub.nr_ports; port++) {
		WRITE_ONCE(sshub.power[port], 1);
		udelay(5);
	}
	return 0;
}

static long sshub_connect(unsigned long port)
{
	struct sshub_child *child;

	guard(mutex)(&sshub.lock);
	if (port > sshub.nr_ports || !sshub.power[port] || sshub.ports[port])
		return -EINVAL;
	child = kzalloc(sizeof(*child), GFP_KERNEL);
	if (!child)
		return -ENOMEM;
	child->port = port;
	list_add_tail(&child->node, &sshub.children);
	sshub.ports[port] = child;
	return 0;
}

static void sshub_event(struct work_struct *work)
{
	struct sshub *hub = container_of(work, struct sshub, event);
	struct sshub_child *child;

	guard(mutex)(&hub->lock);
	child = hub->ports[hub->changed];
	if (!child)
		return;
	hub->ports[child->port] = NULL;
	list_del(&child->node);
	kfree(child);
}

static long sshub_unplug(unsigned long port)
{
	sshub.changed = port;
	schedule_work(&sshub.event);
	flush_work(&sshub.event);
	return 0;
}

static long sshub_eject(unsigned long arg)
{
	u8 port = arg;
	struct sshub_child *child = sshub.ports[port];

	if (!child)
		return -ENODEV;
	/* Let the device write its cache back. */
	msleep(30);
	guard(mutex)(&sshub.lock);
	list_del(&child->node);
	sshub.ports[port] = NULL;
	kfree(child);
	return 0;
}

static void sshub_giveback(struct timer_list *timer)
{
	struct sshub_transfer *transfer = xchg(&sshub.transfer, NULL);

	transfer->data[0] = sshub.power[transfer->setup[4]];
	transfer->actual = 4;
	transfer->status = 0;
	complete(&transfer->done);
}

static long sshub_port_status(unsigned long port)
{
	struct sshub_transfer *transfer;
	long ret = -ETIMEDOUT;

	guard(mutex)(&sshub.lock);
	if (READ_ONCE(sshub.transfer))
		return -EBUSY;
	transfer = kzalloc(sizeof(*transfer), GFP_KERNEL);
	if (!transfer)
		return -ENOMEM;
	init_completion(&transfer->done);
	transfer->setup[4] = port;
	transfer->submitted = jiffies;
	sshub.transfer = transfer;
	mod_timer(&sshub.controller, jiffies + msecs_to_jiffies(sshub.latency_ms));
	if (wait_for_completion_timeout(&transfer->done, msecs_to_jiffies(SSHUB_TIMEOUT_MS)))
		ret = transfer->status ?: transfer->data[0];
	kfree(transfer);
	return ret;
}

static long sshub_set_latency(unsigned long ms)
{
	guard(mutex)(&sshub.lock);
	sshub.latency_ms = min(ms, 1000UL);
	return 0;
}

static const ioctab_fn sshub_ioctls[] = {
	sshub_configure, sshub_connect, sshub_unplug, sshub_eject, sshub_port_status,
	sshub_set_latency,
};

IOCTAB_DEVICE(sshub);

static int __init sshub_init(void)
{
	mutex_init(&sshub.lock);
	INIT_LIST_HEAD(&sshub.children);
	timer_setup(&sshub.controller, sshub_giveback, 0);
	INIT_WORK(&sshub.event, sshub_event);
	return misc_register(&sshub_misc);
}
module_init(sshub_init);

MODULE_DESCRIPTION("A USB hub and the devices on its ports");
MODULE_LICENSE("GPL");
