// SPDX-License-Identifier: GPL-2.0
/* A USB modem's serial port. */
#include <linux/completion.h>
#include <linux/delay.h>
#include <linux/fs.h>
#include <linux/kref.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/timer.h>
#include <linux/uaccess.h>

#define FIRST_COMMAND	100
#define CTRL_TIMEOUT	msecs_to_jiffies(20)
#define RX_SIZE		256

struct acm_port {
	struct kref ref;
	u8 *rx_buffer;
	unsigned int rx_count;
	u32 baud;
};

struct acm_request {
	int status, actual;
	u32 value;
	u8 setup[8];
	u8 data[32];
};

struct acm_write {
	u8 *data;
	size_t len;
	struct list_head node;
	unsigned long id, queued_at;
};

static void acm_ctrl_complete(struct timer_list *timer);

static DEFINE_MUTEX(acm_mutex);
static DEFINE_SPINLOCK(acm_write_lock);
static DEFINE_TIMER(acm_ctrl_timer, acm_ctrl_complete);
static DECLARE_COMPLETION(acm_ctrl_done);
static LIST_HEAD(acm_writes);
static struct acm_port *acm_port, *acm_console;
static struct acm_request *acm_ctrl;
static unsigned long acm_latency = 1, acm_next_id;
static u32 acm_tx_sum;

static void acm_port_destroy(struct kref *ref)
{
	struct acm_port *port = container_of(ref, struct acm_port, ref);

	kfree(port->rx_buffer);
	port->rx_buffer = NULL;
	kfree(port);
}

static void acm_ctrl_complete(struct timer_list *timer)
{
	acm_ctrl->actual = 7;
	acm_ctrl->status = 0;
	complete(&acm_ctrl_done);
}

static int acm_set_line(struct acm_port *port, unsigned long baud)
{
	struct acm_request *request;
	int err = -ETIMEDOUT;

	guard(mutex)(&acm_mutex);
	if (timer_pending(&acm_ctrl_timer))
		return -EBUSY;
	request = kzalloc(sizeof(*request), GFP_KERNEL);
	if (!request)
		return -ENOMEM;
	request->value = baud;
	request->status = -EINPROGRESS;
	acm_ctrl = request;
	reinit_completion(&acm_ctrl_done);
	mod_timer(&acm_ctrl_timer, jiffies + acm_latency);
	if (wait_for_completion_timeout(&acm_ctrl_done, CTRL_TIMEOUT))
		err = request->status;
	if (!err)
		port->baud = baud;
	kfree(request);
	return err;
}

static int acm_set_latency(struct acm_port *port, unsigned long ms)
{
	acm_latency = msecs_to_jiffies(ms);
	return 0;
}

static int acm_drain(struct acm_port *port, unsigned long arg)
{
	struct acm_write *write, *next;

	spin_lock(&acm_write_lock);
	list_for_each_entry_safe(write, next, &acm_writes, node) {
		list_del(&write->node);
		spin_unlock(&acm_write_lock);
		for (size_t i = 0; i < write->len; i++)
			acm_tx_sum += write->data[i];
		fsleep(write->len * 10 * USEC_PER_SEC / port->baud);
		kfree(write->data);
		kfree(write);
		spin_lock(&acm_write_lock);
	}
	spin_unlock(&acm_write_lock);
	return acm_tx_sum & INT_MAX;
}

static int acm_discard(struct acm_port *port, unsigned long arg)
{
	struct acm_write *write, *next;

	guard(spinlock)(&acm_write_lock);
	list_for_each_entry_safe(write, next, &acm_writes, node) {
		list_del(&write->node);
		kfree(write->data);
		kfree(write);
	}
	return 0;
}

static int acm_console_attach(struct acm_port *port, unsigned long baud)
{
	guard(mutex)(&acm_mutex);
	if (acm_console)
		return -EBUSY;
	if (baud)
		port->baud = baud;
	acm_console = port;
	return 0;
}

static int acm_console_detach(struct acm_port *port, unsigned long arg)
{
	guard(mutex)(&acm_mutex);
	if (!acm_console)
		return -ENODEV;
	kref_put(&acm_console->ref, acm_port_destroy);
	acm_console = NULL;
	return 0;
}

static int acm_receive(struct acm_port *port, unsigned long c)
{
	guard(mutex)(&acm_mutex);
	port->rx_buffer[port->rx_count++ % RX_SIZE] = c;
	return 0;
}

static int acm_unplug(struct acm_port *port, unsigned long arg)
{
	guard(mutex)(&acm_mutex);
	if (acm_port != port)
		return -ENODEV;
	acm_port = NULL;
	kref_put(&port->ref, acm_port_destroy);
	return 0;
}

static int (*const acm_commands[])(struct acm_port *port, unsigned long arg) = {
	acm_set_line, acm_set_latency, acm_drain, acm_discard, acm_console_attach,
	acm_console_detach, acm_receive, acm_unplug,
};

static long acmport_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	cmd -= FIRST_COMMAND;
	if (cmd >= ARRAY_SIZE(acm_commands))
		return -ENOTTY;
	return acm_commands[cmd](file->private_data, arg);
}

static ssize_t acmport_write(struct file *file, const char __user *from, size_t len, loff_t *pos)
{
	struct acm_write *write;
	u8 *data;

	len = min(len, 512UL);
	data = memdup_user(from, len);
	if (IS_ERR(data))
		return PTR_ERR(data);
	write = kzalloc(sizeof(*write), GFP_KERNEL);
	if (!write) {
		kfree(data);
		return -ENOMEM;
	}
	write->data = data;
	write->len = len;
	write->queued_at = jiffies;
	guard(spinlock)(&acm_write_lock);
	write->id = acm_next_id++;
	list_add_tail(&write->node, &acm_writes);
	return len;
}

static int acmport_open(struct inode *inode, struct file *file)
{
	guard(mutex)(&acm_mutex);
	if (!acm_port) {
		struct acm_port *port = kzalloc(sizeof(*port), GFP_KERNEL);

		if (!port)
			return -ENOMEM;
		port->rx_buffer = kzalloc(RX_SIZE, GFP_KERNEL);
		if (!port->rx_buffer) {
			kfree(port);
			return -ENOMEM;
		}
		kref_init(&port->ref);
		port->baud = 9600;
		acm_port = port;
	}
	kref_get(&acm_port->ref);
	file->private_data = acm_port;
	return 0;
}

static int acmport_release(struct inode *inode, struct file *file)
{
	struct acm_port *port = file->private_data;

	kref_put(&port->ref, acm_port_destroy);
	return 0;
}

static const struct file_operations acmport_fops = {
	.owner = THIS_MODULE,
	.open = acmport_open,
	.release = acmport_release,
	.unlocked_ioctl = acmport_ioctl,
	.write = acmport_write,
};

static struct miscdevice acmport_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "acmport",
	.fops = &acmport_fops,
};
module_misc_device(acmport_device);

MODULE_DESCRIPTION("A USB modem's serial port");
MODULE_LICENSE("GPL");
