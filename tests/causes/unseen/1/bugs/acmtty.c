// SPDX-License-Identifier: GPL-2.0
/* A modem port with line coding, write buffers and notifications. */
#include "cmdnode.h"

#define ACMTTY_NW	8

struct acmtty_wb {
	struct list_head node;
	unsigned int len;
	bool busy;
};

struct acmtty_counts {
	unsigned long tx, events, rings;
};

struct acmtty_port {
	unsigned int baud, char_us, room;
	bool suspended;
	struct list_head delayed;
	struct acmtty_wb wb[ACMTTY_NW];
	unsigned int nb_index;
	char notification[32];
	struct acmtty_counts *counts;
	struct work_struct work;
};

static struct acmtty_port *acmtty;
static DEFINE_MUTEX(acmtty_lock);

static long acmtty_set_line(struct file *file, unsigned long baud)
{
	if (!baud || baud > 12000000)
		return -EINVAL;
	guard(mutex)(&acmtty_lock);
	acmtty->baud = baud;
	acmtty->char_us = 10 * USEC_PER_SEC / baud;
	return 0;
}

static long acmtty_get_line(struct file *file, unsigned long arg)
{
	guard(mutex)(&acmtty_lock);
	return acmtty->baud + acmtty->char_us;
}

static long acmtty_set_latency(struct file *file, unsigned long us)
{
	guard(mutex)(&acmtty_lock);
	acmtty->room = clamp(us / acmtty->char_us, 16UL, 1024UL);
	return 0;
}

static int acmtty_start_wb(struct acmtty_wb *wb)
{
	if (wb->len > acmtty->room)
		return -EMSGSIZE;
	acmtty->counts->tx += wb->len;
	wb->busy = false;
	return 0;
}

static long acmtty_send(struct file *file, unsigned long len)
{
	guard(mutex)(&acmtty_lock);
	for (struct acmtty_wb *wb = acmtty->wb; wb < acmtty->wb + ACMTTY_NW; wb++) {
		if (wb->busy)
			continue;
		wb->len = len;
		if (!acmtty->suspended)
			return acmtty_start_wb(wb);
		wb->busy = true;
		list_add_tail(&wb->node, &acmtty->delayed);
		return 0;
	}
	return -EAGAIN;
}

static long acmtty_suspend(struct file *file, unsigned long arg)
{
	guard(mutex)(&acmtty_lock);
	acmtty->suspended = true;
	return 0;
}

static long acmtty_resume(struct file *file, unsigned long arg)
{
	struct acmtty_wb *wb, *next;

	guard(mutex)(&acmtty_lock);
	acmtty->suspended = false;
	list_for_each_entry_safe(wb, next, &acmtty->delayed, node) {
		if (acmtty_start_wb(wb)) {
			pr_debug("dropping %u bytes\n", wb->len);
			list_del(&wb->node);
			continue;
		}
		list_del_init(&wb->node);
	}
	return 0;
}

static long acmtty_hangup(struct file *file, unsigned long arg)
{
	guard(mutex)(&acmtty_lock);
	for (int i = 0; i < ACMTTY_NW; i++) {
		if (!list_empty(&acmtty->wb[i].node))
			list_del_init(&acmtty->wb[i].node);
		acmtty->wb[i].busy = false;
	}
	return 0;
}

static void acmtty_softint(struct work_struct *work)
{
	struct acmtty_port *port = container_of(work, struct acmtty_port, work);

	guard(mutex)(&acmtty_lock);
	port->counts->events++;
	if (port->notification[0] == 'R')
		port->counts->rings++;
}

static long acmtty_poll_status(struct file *file, unsigned long arg)
{
	schedule_work(&acmtty->work);
	return 0;
}

/* A notification comes in fragments, and ends with a full stop. */
static ssize_t acmtty_ctrl_irq(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	char packet[sizeof(acmtty->notification)];

	if (!len || len > sizeof(packet))
		return -EMSGSIZE;
	if (copy_from_user(packet, buf, len))
		return -EFAULT;
	guard(mutex)(&acmtty_lock);
	memcpy(acmtty->notification + acmtty->nb_index, packet, len);
	acmtty->nb_index = packet[len - 1] == '.' ? 0 : acmtty->nb_index + len;
	return len;
}

static const cmdnode_fn acmtty_cmds[] = {
	acmtty_set_line, acmtty_get_line, acmtty_set_latency, acmtty_send, acmtty_suspend,
	acmtty_resume, acmtty_hangup, acmtty_poll_status,
};

DEFINE_CMDNODE(acmtty, .write = acmtty_ctrl_irq);

static int __init acmtty_init(void)
{
	static struct acmtty_counts counts;

	acmtty = kzalloc(sizeof(*acmtty), GFP_KERNEL);
	if (!acmtty)
		return -ENOMEM;
	acmtty->counts = &counts;
	acmtty->baud = 9600;
	acmtty->char_us = 1041;
	acmtty->room = 256;
	INIT_LIST_HEAD(&acmtty->delayed);
	for (int i = 0; i < ACMTTY_NW; i++)
		INIT_LIST_HEAD(&acmtty->wb[i].node);
	INIT_WORK(&acmtty->work, acmtty_softint);
	return misc_register(&acmtty_misc);
}
module_init(acmtty_init);

MODULE_DESCRIPTION("A modem port with line coding, write buffers and notifications");
MODULE_LICENSE("GPL");
