// SPDX-License-Identifier: GPL-2.0
/* Several network ports joined as one. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/timer.h>
#include <linux/uaccess.h>

#define FIRST_COMMAND	100
#define HASH_SIZE	64

enum lag_mode { LAG_BACKUP, LAG_ROUND_ROBIN, LAG_BALANCE };

struct port_queue {
	unsigned long packets, bytes;
};

struct lag_port {
	unsigned int id;
	bool up;
	struct port_queue *queue;
	struct list_head node;
};

static void lag_monitor(struct timer_list *timer);

static DEFINE_MUTEX(lag_mutex);
static DEFINE_SPINLOCK(lag_lock);
static DEFINE_TIMER(lag_timer, lag_monitor);

static struct {
	enum lag_mode mode;
	unsigned int nr_ports;
	unsigned long failovers;
	struct list_head ports;
	struct lag_port *active, *primary;
	union {
		struct {
			u32 sent, burst;
		} rr;
		u32 *flow_bytes;
	};
} lag = { .ports = LIST_HEAD_INIT(lag.ports) };

static struct lag_port *lag_find(unsigned int id)
{
	struct lag_port *port;

	list_for_each_entry(port, &lag.ports, node) {
		if (port->id == id)
			return port;
	}
	return NULL;
}

static void lag_monitor(struct timer_list *timer)
{
	struct lag_port *port;

	guard(spinlock)(&lag_lock);
	if (!lag.nr_ports || (lag.active && lag.active->up))
		return;
	list_for_each_entry(port, &lag.ports, node) {
		if (port->up)
			break;
	}
	lag.active = port;
	lag.failovers++;
}

static int lag_add_port(unsigned long id)
{
	struct lag_port *port;

	if (lag_find(id))
		return -EEXIST;
	port = kzalloc(sizeof(*port), GFP_KERNEL);
	if (!port)
		return -ENOMEM;
	port->queue = kzalloc(sizeof(*port->queue), GFP_KERNEL);
	if (!port->queue) {
		kfree(port);
		return -ENOMEM;
	}
	port->id = id;
	port->up = true;
	guard(spinlock_bh)(&lag_lock);
	list_add_tail(&port->node, &lag.ports);
	lag.nr_ports++;
	lag.active = lag.active ?: port;
	return 0;
}

static int lag_remove_port(unsigned long id)
{
	struct lag_port *port = lag_find(id);

	if (!port)
		return -ENODEV;
	guard(spinlock_bh)(&lag_lock);
	list_del(&port->node);
	lag.nr_ports--;
	if (lag.active == port)
		lag.active = list_first_entry_or_null(&lag.ports, struct lag_port, node);
	kfree(port->queue);
	kfree(port);
	return 0;
}

static int lag_set_primary(unsigned long id)
{
	lag.primary = lag_find(id);
	return 0;
}

static int lag_reselect(unsigned long arg)
{
	guard(spinlock_bh)(&lag_lock);
	if (lag.primary && lag.primary->up)
		lag.active = lag.primary;
	return 0;
}

static int lag_set_carrier(unsigned long arg)
{
	struct lag_port *port = lag_find((u8)arg);

	if (!port)
		return -ENODEV;
	port->up = arg >> 8;
	mod_timer(&lag_timer, jiffies + 1);
	return 0;
}

static int lag_set_mode(unsigned long mode)
{
	u32 *flow_bytes = NULL;

	if (mode > LAG_BALANCE)
		return -EINVAL;
	if (mode == LAG_BALANCE) {
		flow_bytes = kcalloc(HASH_SIZE, sizeof(*flow_bytes), GFP_KERNEL);
		if (!flow_bytes)
			return -ENOMEM;
	}
	guard(spinlock_bh)(&lag_lock);
	if (lag.mode == LAG_BALANCE)
		kfree(lag.flow_bytes);
	lag.flow_bytes = flow_bytes;
	lag.mode = mode;
	return 0;
}

static int lag_set_burst(unsigned long packets)
{
	if (packets > U16_MAX)
		return -ERANGE;
	guard(spinlock_bh)(&lag_lock);
	lag.rr.burst = packets;
	return 0;
}

static int (*const bondlag_commands[])(unsigned long arg) = {
	lag_add_port,
	lag_remove_port,
	lag_set_primary,
	lag_reselect,
	lag_set_carrier,
	lag_set_mode,
	lag_set_burst,
};

static long bondlag_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	cmd -= FIRST_COMMAND;
	if (cmd >= ARRAY_SIZE(bondlag_commands))
		return -ENOTTY;

	guard(mutex)(&lag_mutex);
	return bondlag_commands[cmd](arg);
}

static ssize_t bondlag_write(struct file *file, const char __user *from, size_t len, loff_t *pos)
{
	u8 flow;

	if (get_user(flow, from))
		return -EFAULT;
	guard(spinlock_bh)(&lag_lock);
	if (!lag.active)
		return -ENETDOWN;
	if (lag.mode == LAG_BALANCE) {
		lag.flow_bytes[flow % HASH_SIZE] += len;
	} else if (lag.mode == LAG_ROUND_ROBIN && ++lag.rr.sent > lag.rr.burst) {
		lag.rr.sent = 0;
		lag.active = list_next_entry_circular(lag.active, &lag.ports, node);
	}
	lag.active->queue->packets++;
	lag.active->queue->bytes += len;
	return len;
}

static const struct file_operations bondlag_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = bondlag_ioctl,
	.write = bondlag_write,
};

static struct miscdevice bondlag_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "bondlag",
	.fops = &bondlag_fops,
};
module_misc_device(bondlag_device);

MODULE_DESCRIPTION("Several network ports joined as one");
MODULE_LICENSE("GPL");
