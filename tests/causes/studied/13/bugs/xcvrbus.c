// SPDX-License-Identifier: GPL-2.0
/* The transceiver cages of a switch, and the slow bus that reaches them. */
#include <linux/delay.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "xcvrbus.h"

#define XCVRBUS_PORTS	4
#define XCVRBUS_POLL	msecs_to_jiffies(24)

enum { XCVRBUS_INSERT = 100, XCVRBUS_EJECT, XCVRBUS_UP, XCVRBUS_DOWN, XCVRBUS_ALARMS,
	XCVRBUS_DIAG, XCVRBUS_SIGNAL };

static void xcvrbus_poll(struct work_struct *work);

static DEFINE_MUTEX(xcvrbus_lock);
static DECLARE_DELAYED_WORK(xcvrbus_poller, xcvrbus_poll);
static struct xcvrbus_port *xcvrbus_ports;
static struct xcvrbus_stats xcvrbus_counters[XCVRBUS_PORTS];
static const struct xcvrbus_driver *xcvrbus_bound;

static void xcvrbus_poll(struct work_struct *work)
{
	guard(mutex)(&xcvrbus_lock);
	for (int i = 0; i < XCVRBUS_PORTS; i++) {
		struct xcvrbus_port *port = &xcvrbus_ports[i];

		port->stats->polls++;
		if (port->signal == port->reported)
			continue;
		port->reported = port->signal;
		if (port->signal_handler)
			port->signal_handler(port, port->signal);
		port->stats->signal_changes++;
	}
	schedule_delayed_work(&xcvrbus_poller, XCVRBUS_POLL);
}

static void xcvrbus_transfer(struct work_struct *work)
{
	struct xcvrbus_port *port = container_of(work, struct xcvrbus_port, transfer);
	u32 words[2] = { 41500 + 250 * port->number, 620 + port->stats->transfers };

	usleep_range(300, 500);
	port->stats->transfers++;
	port->done(port->context, words);
}

int xcvrbus_read_async(struct xcvrbus_port *port, xcvrbus_done_t done, void *context)
{
	flush_work(&port->transfer);
	port->done = done;
	port->context = context;
	queue_work(system_unbound_wq, &port->transfer);
	return 0;
}
EXPORT_SYMBOL_GPL(xcvrbus_read_async);

static void xcvrbus_detach(struct xcvrbus_port *port)
{
	flush_work(&port->transfer);
	xcvrbus_bound->remove(port);
	port->present = false;
	port->up = false;
}

int xcvrbus_register(const struct xcvrbus_driver *driver)
{
	guard(mutex)(&xcvrbus_lock);
	if (xcvrbus_bound)
		return -EBUSY;
	xcvrbus_bound = driver;
	return 0;
}
EXPORT_SYMBOL_GPL(xcvrbus_register);

void xcvrbus_unregister(const struct xcvrbus_driver *driver)
{
	guard(mutex)(&xcvrbus_lock);
	for (int i = 0; i < XCVRBUS_PORTS; i++) {
		if (xcvrbus_ports[i].present)
			xcvrbus_detach(&xcvrbus_ports[i]);
	}
	xcvrbus_bound = NULL;
}
EXPORT_SYMBOL_GPL(xcvrbus_unregister);

/* The low four bits are the port, and the next turns something on or off. */
static long xcvrbus_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct xcvrbus_port *port = &xcvrbus_ports[arg % XCVRBUS_PORTS];
	bool on = arg & 0x10;
	int err = 0;

	guard(mutex)(&xcvrbus_lock);
	if (cmd == XCVRBUS_SIGNAL) {
		port->signal = on;
		return 0;
	}
	if (!xcvrbus_bound || (!port->present && cmd != XCVRBUS_INSERT))
		return -ENODEV;
	switch (cmd) {
	case XCVRBUS_INSERT:
		if (port->present)
			return -EBUSY;
		err = xcvrbus_bound->probe(port);
		port->present = !err;
		return err;
	case XCVRBUS_EJECT:
		xcvrbus_detach(port);
		return 0;
	case XCVRBUS_UP:
		if (!port->up)
			err = xcvrbus_bound->start(port);
		port->up = !err;
		return err;
	case XCVRBUS_DOWN:
		if (port->up)
			xcvrbus_bound->stop(port);
		port->up = false;
		return 0;
	case XCVRBUS_ALARMS:
		return xcvrbus_bound->set_alarms(port, on);
	case XCVRBUS_DIAG:
		return xcvrbus_bound->read_diag(port);
	}
	return -ENOTTY;
}

static const struct file_operations xcvrbus_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = xcvrbus_ioctl,
};

static struct miscdevice xcvrbus_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "xcvrbus",
	.fops = &xcvrbus_fops,
};

static int __init xcvrbus_init(void)
{
	int err;

	xcvrbus_ports = kcalloc(XCVRBUS_PORTS, sizeof(*xcvrbus_ports), GFP_KERNEL);
	if (!xcvrbus_ports)
		return -ENOMEM;
	for (int i = 0; i < XCVRBUS_PORTS; i++) {
		xcvrbus_ports[i].number = i;
		xcvrbus_ports[i].stats = &xcvrbus_counters[i];
		INIT_WORK(&xcvrbus_ports[i].transfer, xcvrbus_transfer);
	}
	err = misc_register(&xcvrbus_misc);
	if (err)
		kfree(xcvrbus_ports);
	else
		schedule_delayed_work(&xcvrbus_poller, XCVRBUS_POLL);
	return err;
}
module_init(xcvrbus_init);

MODULE_DESCRIPTION("Transceiver cages");
MODULE_LICENSE("GPL");
