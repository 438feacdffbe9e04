// SPDX-License-Identifier: GPL-2.0
/* Optical transceivers in the cages of xcvrbus. */
#include <linux/device.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "xcvrbus.h"

#define XCVRSFP_HOT	70000

struct xcvrsfp {
	struct xcvrbus_port *port;
	struct task_struct *monitor;
	u32 temperature;
	u32 rx_power;
	unsigned int losses;
	unsigned int hot_samples;
};

static void xcvrsfp_diag_done(void *context, const u32 *words)
{
	struct xcvrsfp *sfp = context;

	sfp->temperature = words[0];
	sfp->rx_power = words[1];
}

static void xcvrsfp_signal_changed(struct xcvrbus_port *port, bool signal)
{
	struct xcvrsfp *sfp = port->priv;

	if (sfp && !signal)
		sfp->losses++;
}

static int xcvrsfp_monitor(void *data)
{
	struct xcvrsfp *sfp = data;

	while (!kthread_should_stop()) {
		if (READ_ONCE(sfp->temperature) > XCVRSFP_HOT)
			sfp->hot_samples++;
		schedule_timeout_interruptible(HZ / 10);
	}
	return 0;
}

static int xcvrsfp_probe(struct xcvrbus_port *port)
{
	struct xcvrsfp *sfp = kzalloc(sizeof(*sfp), GFP_KERNEL);

	if (!sfp)
		return -ENOMEM;
	sfp->port = port;
	port->priv = sfp;
	return xcvrbus_read_async(port, xcvrsfp_diag_done, sfp);
}

static void xcvrsfp_remove(struct xcvrbus_port *port)
{
	kfree(port->priv);
	port->priv = NULL;
}

static int xcvrsfp_start(struct xcvrbus_port *port)
{
	struct xcvrsfp *sfp = port->priv;
	struct task_struct *task = kthread_run(xcvrsfp_monitor, sfp, "xcvrsfp/%u", port->number);

	if (IS_ERR(task))
		return PTR_ERR(task);
	sfp->monitor = task;
	return 0;
}

static void xcvrsfp_stop(struct xcvrbus_port *port)
{
	struct xcvrsfp *sfp = port->priv;

	kthread_stop(sfp->monitor);
	sfp->monitor = NULL;
}

static int xcvrsfp_set_alarms(struct xcvrbus_port *port, bool on)
{
	port->signal_handler = on ? xcvrsfp_signal_changed : NULL;
	return 0;
}

static int xcvrsfp_read_diag(struct xcvrbus_port *port)
{
	struct xcvrsfp *sfp = port->priv;

	/* The monitor keeps the values of a running port. */
	if (sfp->monitor)
		return sfp->rx_power;
	return xcvrbus_read_async(port, xcvrsfp_diag_done, port);
}

static const struct xcvrbus_driver xcvrsfp_driver = {
	.probe = xcvrsfp_probe,
	.remove = xcvrsfp_remove,
	.start = xcvrsfp_start,
	.stop = xcvrsfp_stop,
	.set_alarms = xcvrsfp_set_alarms,
	.read_diag = xcvrsfp_read_diag,
};
module_driver(xcvrsfp_driver, xcvrbus_register, xcvrbus_unregister);

MODULE_DESCRIPTION("Optical transceivers");
MODULE_LICENSE("GPL");
