// SPDX-License-Identifier: GPL-2.0
/* A serial adapter with four ports. What a port sends comes back, and is gathered into lines. */
#include <linux/delay.h>
#include <linux/interrupt.h>
#include <linux/llist.h>
#include "ctlnode.h"

#define USR_PORTS	4
#define USR_LINE	96
#define USR_MAX_PACKET	512
#define USR_FREE_BUFFER	BIT(0)

struct usr_port;

struct usr_chip {
	int (*set_baud)(struct usr_port *port, unsigned int baud);
};

struct usr_port {
	const struct usr_chip *chip;
	struct mutex mutex;	/* guards the settings and the modem status */
	struct delayed_work status;
	bool open, halted, throttled;
	unsigned int divisor, msr, lines, fill;
	struct llist_head done;
	u8 line[USR_LINE];
};

struct usr_urb {
	struct llist_node link;
	unsigned int flags, len;
	u8 *buffer;
};

static struct usr_port usr_ports[USR_PORTS];
static unsigned int usr_selected;

static int usr_ch34_set_baud(struct usr_port *port, unsigned int baud)
{
	port->divisor = DIV_ROUND_CLOSEST(12000000, baud);
	return 0;
}

static const struct usr_chip usr_ch34 = { .set_baud = usr_ch34_set_baud };

static void usr_free_urb(struct usr_urb *urb)
{
	if (urb->flags & USR_FREE_BUFFER)
		kfree(urb->buffer);
	kfree(urb);
}

static void usr_receive(struct usr_port *port, const u8 *data, unsigned int len)
{
	while (len) {
		const u8 *end = memchr(data, ';', len);
		unsigned int part = end ? end - data + 1 : len;

		if (part <= USR_LINE) {
			memcpy(port->line + port->fill, data, part);
			port->fill += part;
		}
		if (end || port->fill >= USR_LINE) {
			port->lines++;
			port->fill = 0;
		}
		data += part;
		len -= part;
	}
}

static void usr_complete(struct tasklet_struct *unused)
{
	for (struct usr_port *port = usr_ports; port < usr_ports + USR_PORTS; port++) {
		struct usr_urb *urb, *next;
		struct llist_node *done;

		if (READ_ONCE(port->throttled))
			continue;
		done = llist_reverse_order(llist_del_all(&port->done));
		llist_for_each_entry_safe(urb, next, done, link) {
			usr_receive(port, urb->buffer, urb->len);
			usr_free_urb(urb);
		}
	}
}

static DECLARE_TASKLET(usr_tasklet, usr_complete);

static int usr_submit(struct usr_port *port, struct usr_urb *urb)
{
	if (port->halted)
		return -EPIPE;
	local_bh_disable();
	llist_add(&urb->link, &port->done);
	tasklet_schedule(&usr_tasklet);
	local_bh_enable();
	return 0;
}

static ssize_t usr_write(struct file *file, const char __user *from, size_t len, loff_t *pos)
{
	struct usr_port *port = &usr_ports[READ_ONCE(usr_selected)];
	struct usr_urb *urb;
	u8 *buffer;
	int err;

	if (!port->open || !len || len > USR_MAX_PACKET)
		return -EINVAL;
	buffer = memdup_user(from, len);
	if (IS_ERR(buffer))
		return PTR_ERR(buffer);
	urb = kzalloc(sizeof(*urb), GFP_KERNEL);
	if (!urb) {
		err = -ENOMEM;
		goto free_buffer;
	}
	urb->buffer = buffer;
	urb->len = len;
	urb->flags = USR_FREE_BUFFER;
	err = usr_submit(port, urb);
	if (!err)
		return len;
	usr_free_urb(urb);
free_buffer:
	kfree(buffer);
	return err;
}

static void usr_status_work(struct work_struct *work)
{
	struct usr_port *port = container_of(work, struct usr_port, status.work);

	mutex_lock(&port->mutex);
	port->msr ^= port->lines & 1;
	if (port->open)
		schedule_delayed_work(&port->status, msecs_to_jiffies(12));
	mutex_unlock(&port->mutex);
}

static long usr_activate(unsigned int nr, unsigned long unused)
{
	struct usr_port *port = &usr_ports[nr];

	guard(mutex)(&port->mutex);
	port->open = true;
	WRITE_ONCE(usr_selected, nr);
	schedule_delayed_work(&port->status, 1);
	return 0;
}

static long usr_shutdown(unsigned int nr, unsigned long drain_ms)
{
	struct usr_port *port = &usr_ports[nr];

	guard(mutex)(&port->mutex);
	port->open = false;
	if (drain_ms)
		msleep(min(drain_ms, 100UL));
	cancel_delayed_work_sync(&port->status);
	port->fill = 0;
	return 0;
}

static long usr_set_termios(unsigned int nr, unsigned long baud)
{
	struct usr_port *port = &usr_ports[nr];

	if (baud < 50 || baud > 3000000)
		return -EINVAL;
	guard(mutex)(&port->mutex);
	return port->chip->set_baud(port, baud);
}

static long usr_set_halt(unsigned int nr, unsigned long halted)
{
	WRITE_ONCE(usr_ports[nr].halted, halted);
	return 0;
}

static long usr_throttle(unsigned int nr, unsigned long on)
{
	WRITE_ONCE(usr_ports[nr].throttled, on);
	if (!on)
		tasklet_schedule(&usr_tasklet);
	return 0;
}

static const ctl_handler usr_handlers[] = {
	usr_activate, usr_shutdown, usr_set_termios, usr_set_halt, usr_throttle,
};

static long usr_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	if (CTL_ID(arg) >= USR_PORTS)
		return -ENODEV;
	return ctl_dispatch(usr_handlers, ARRAY_SIZE(usr_handlers), cmd, arg);
}

CTL_NODE(usr_node, .write = usr_write, .unlocked_ioctl = usr_ioctl);

static int __init usr_init(void)
{
	for (int i = 0; i < USR_PORTS; i++) {
		usr_ports[i].chip = &usr_ch34;
		mutex_init(&usr_ports[i].mutex);
		INIT_DELAYED_WORK(&usr_ports[i].status, usr_status_work);
	}
	return misc_register(&usr_node);
}
module_init(usr_init);
MODULE_DESCRIPTION("Four-port serial adapter");
MODULE_LICENSE("GPL");
