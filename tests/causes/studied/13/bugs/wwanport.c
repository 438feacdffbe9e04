// SPDX-License-Identifier: GPL-2.0
/* The control port of a modem: tagged commands, a carrier and a transmit path. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/timer.h>
#include <linux/uaccess.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#define WWANPORT_TAGS		16
#define WWANPORT_TIMEOUT	msecs_to_jiffies(40)
#define WWANPORT_MTU		512

enum { WWANPORT_SUBMIT = 100, WWANPORT_ANSWER, WWANPORT_COLLECT, WWANPORT_CARRIER,
	WWANPORT_WAIT, WWANPORT_FLOW, WWANPORT_DRAIN };

struct wwanport_command {
	unsigned int tag;
	int status;
	unsigned long deadline;
	struct list_head node;
};

struct wwanport_frame {
	struct work_struct work;
	struct wwanport *port;
	size_t len;
	u8 data[];
};

struct wwanport {
	spinlock_t lock;	/* the commands and their list */
	struct wwanport_command *commands[WWANPORT_TAGS];
	struct list_head outstanding;
	struct timer_list watchdog;
	wait_queue_head_t carrier_wait;
	wait_queue_head_t drain_wait;
	atomic_t in_flight;
	atomic_long_t bytes;
	bool carrier, stopped;
};

static struct wwanport *wwanport_modem;

static void wwanport_watchdog(struct timer_list *timer)
{
	struct wwanport *port = from_timer(port, timer, watchdog);
	struct wwanport_command *command, *next;

	spin_lock(&port->lock);
	list_for_each_entry_safe(command, next, &port->outstanding, node) {
		if (time_before(jiffies, command->deadline)) {
			mod_timer(timer, command->deadline);
			break;
		}
		command->status = -ETIMEDOUT;
		list_del(&command->node);
	}
	spin_unlock(&port->lock);
}

static long wwanport_submit(struct wwanport *port, unsigned long tag)
{
	struct wwanport_command *command = kzalloc(sizeof(*command), GFP_KERNEL);

	if (!command)
		return -ENOMEM;
	command->tag = tag % WWANPORT_TAGS;
	command->status = -EINPROGRESS;
	command->deadline = jiffies + WWANPORT_TIMEOUT;
	guard(spinlock_bh)(&port->lock);
	if (port->commands[command->tag]) {
		kfree(command);
		return -EBUSY;
	}
	port->commands[command->tag] = command;
	list_add_tail(&command->node, &port->outstanding);
	timer_reduce(&port->watchdog, command->deadline);
	return 0;
}

static long wwanport_answer(struct wwanport *port, unsigned long tag)
{
	struct wwanport_command *command;

	guard(spinlock_bh)(&port->lock);
	list_for_each_entry(command, &port->outstanding, node) {
		if (command->tag == tag) {
			command->status = 0;
			list_del_init(&command->node);
			return 0;
		}
	}
	return -ENOENT;
}

/* Returns the status of a command, and cancels it if it has none yet. */
static long wwanport_collect(struct wwanport *port, unsigned long tag)
{
	struct wwanport_command *command = NULL;
	int status;

	guard(spinlock_bh)(&port->lock);
	swap(command, port->commands[tag % WWANPORT_TAGS]);
	if (!command)
		return -ENOENT;
	if (!list_empty(&command->node))
		list_del(&command->node);
	status = command->status;
	kfree(command);
	return status;
}

static long wwanport_set_carrier(struct wwanport *port, unsigned long on)
{
	WRITE_ONCE(port->carrier, on);
	wake_up_interruptible(&port->carrier_wait);
	return 0;
}

static long wwanport_wait_carrier(struct wwanport *port, unsigned long ms)
{
	DECLARE_WAITQUEUE(wait, current);
	long left = msecs_to_jiffies(ms);
	int err = 0;

	add_wait_queue(&port->carrier_wait, &wait);
	for (;;) {
		set_current_state(TASK_INTERRUPTIBLE);
		if (READ_ONCE(port->carrier))
			break;
		if (signal_pending(current)) {
			err = -ERESTARTSYS;
			break;
		}
		left = schedule_timeout(left);
		if (!left)
			return -ETIMEDOUT;
	}
	__set_current_state(TASK_RUNNING);
	remove_wait_queue(&port->carrier_wait, &wait);
	return err;
}

static long wwanport_set_flow(struct wwanport *port, unsigned long on)
{
	WRITE_ONCE(port->stopped, !on);
	return 0;
}

static long wwanport_drain(struct wwanport *port, unsigned long unused)
{
	wait_event(port->drain_wait, !atomic_read(&port->in_flight));
	return 0;
}

static void wwanport_transmit(struct work_struct *work)
{
	struct wwanport_frame *frame = container_of(work, struct wwanport_frame, work);
	struct wwanport *port = frame->port;

	atomic_long_add(frame->len, &port->bytes);
	kfree(frame);
	if (atomic_dec_and_test(&port->in_flight))
		wake_up(&port->drain_wait);
}

static int wwanport_queue_frame(struct wwanport *port, struct wwanport_frame *frame)
{
	atomic_inc(&port->in_flight);
	if (READ_ONCE(port->stopped))
		return -EAGAIN;
	frame->port = port;
	INIT_WORK(&frame->work, wwanport_transmit);
	schedule_work(&frame->work);
	return 0;
}

static ssize_t wwanport_write(struct file *file, const char __user *buf, size_t count, loff_t *pos)
{
	size_t len = min_t(size_t, count, WWANPORT_MTU);
	struct wwanport_frame *frame = kmalloc(struct_size(frame, data, len), GFP_KERNEL);
	int err = -EFAULT;

	if (!frame)
		return -ENOMEM;
	frame->len = len;
	if (!copy_from_user(frame->data, buf, len))
		err = wwanport_queue_frame(wwanport_modem, frame);
	if (err) {
		kfree(frame);
		return err;
	}
	return len;
}

static long wwanport_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	static long (* const handlers[])(struct wwanport *, unsigned long) = {
		wwanport_submit, wwanport_answer, wwanport_collect, wwanport_set_carrier,
		wwanport_wait_carrier, wwanport_set_flow, wwanport_drain,
	};

	if (cmd < WWANPORT_SUBMIT || cmd > WWANPORT_DRAIN)
		return -ENOTTY;
	return handlers[cmd - WWANPORT_SUBMIT](wwanport_modem, arg);
}

static const struct file_operations wwanport_fops = {
	.owner = THIS_MODULE,
	.write = wwanport_write,
	.unlocked_ioctl = wwanport_ioctl,
};

static struct miscdevice wwanport_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "wwanport",
	.fops = &wwanport_fops,
};

static int __init wwanport_init(void)
{
	struct wwanport *port = kzalloc(sizeof(*port), GFP_KERNEL);
	int err;

	if (!port)
		return -ENOMEM;
	spin_lock_init(&port->lock);
	INIT_LIST_HEAD(&port->outstanding);
	timer_setup(&port->watchdog, wwanport_watchdog, 0);
	init_waitqueue_head(&port->carrier_wait);
	init_waitqueue_head(&port->drain_wait);
	wwanport_modem = port;
	err = misc_register(&wwanport_misc);
	if (err)
		kfree(port);
	return err;
}
module_init(wwanport_init);

MODULE_DESCRIPTION("Modem control port");
MODULE_LICENSE("GPL");
