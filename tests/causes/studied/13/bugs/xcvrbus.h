/* SPDX-License-Identifier: GPL-2.0 */
/* What the cages of a switch share with the driver of the transceivers in them. */
#ifndef XCVRBUS_H
#define XCVRBUS_H

#include <linux/types.h>
#include <linux/workqueue.h>

typedef void (*xcvrbus_done_t)(void *context, const u32 *words);

struct xcvrbus_stats {
	unsigned long polls, signal_changes, transfers;
};

struct xcvrbus_port {
	unsigned int number;
	bool present, up, signal, reported;
	void *priv;
	struct xcvrbus_stats *stats;
	void (*signal_handler)(struct xcvrbus_port *port, bool signal);
	struct work_struct transfer;
	xcvrbus_done_t done;
	void *context;
};

struct xcvrbus_driver {
	int (*probe)(struct xcvrbus_port *port);
	void (*remove)(struct xcvrbus_port *port);
	int (*start)(struct xcvrbus_port *port);
	void (*stop)(struct xcvrbus_port *port);
	int (*set_alarms)(struct xcvrbus_port *port, bool on);
	int (*read_diag)(struct xcvrbus_port *port);
};

int xcvrbus_register(const struct xcvrbus_driver *driver);
void xcvrbus_unregister(const struct xcvrbus_driver *driver);
int xcvrbus_read_async(struct xcvrbus_port *port, xcvrbus_done_t done, void *context);

#endif
