// SPDX-License-Identifier: GPL-2.0
/* A navigation receiver. Its messages pass a protocol's driver on their way to the reader. */
#include "gnssrx.h"
#include "miscfront.h"

#define GNR_MAX_MESSAGE	256

static struct gnr_receiver gnr_rx = {
	.mutex = __MUTEX_INITIALIZER(gnr_rx.mutex),
	.messages = LIST_HEAD_INIT(gnr_rx.messages),
};

struct gnr_receiver *gnr_attach(const struct gnr_protocol *protocol)
{
	guard(mutex)(&gnr_rx.mutex);
	if (gnr_rx.protocol)
		return ERR_PTR(-EBUSY);
	gnr_rx.protocol = protocol;
	return &gnr_rx;
}
EXPORT_SYMBOL_GPL(gnr_attach);

void gnr_detach(struct gnr_receiver *rx)
{
	guard(mutex)(&rx->mutex);
	rx->protocol = NULL;
}
EXPORT_SYMBOL_GPL(gnr_detach);

static long gnr_set_power(unsigned long on)
{
	guard(mutex)(&gnr_rx.mutex);
	gnr_rx.powered = on;
	if (gnr_rx.protocol)
		gnr_rx.protocol->set_power(&gnr_rx, on);
	return 0;
}

static long gnr_next_message(unsigned long arg)
{
	struct gnr_message *msg;
	long len;

	guard(mutex)(&gnr_rx.mutex);
	msg = list_first_entry_or_null(&gnr_rx.messages, struct gnr_message, node);
	if (!msg)
		return 0;
	list_del(&msg->node);
	len = msg->valid ? msg->len : 0;
	kfree(msg);
	return len;
}

/* A message from the receiver's serial line. */
static ssize_t gnr_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct gnr_message *msg;

	if (len > GNR_MAX_MESSAGE)
		return -EMSGSIZE;
	msg = kmalloc(struct_size(msg, data, len), GFP_KERNEL);
	if (!msg)
		return -ENOMEM;
	if (copy_from_user(msg->data, buf, len)) {
		kfree(msg);
		return -EFAULT;
	}
	msg->len = len;
	guard(mutex)(&gnr_rx.mutex);
	msg->valid = !gnr_rx.protocol || !gnr_rx.protocol->inspect(&gnr_rx, msg);
	list_add_tail(&msg->node, &gnr_rx.messages);
	return len;
}

static const ioctl_handler_t gnr_ioctls[] = { gnr_set_power, gnr_next_message };

DEFINE_MISC_FRONT(gnr);
module_misc_device(gnr_misc);

MODULE_DESCRIPTION("Satellite navigation receiver");
MODULE_LICENSE("GPL");
