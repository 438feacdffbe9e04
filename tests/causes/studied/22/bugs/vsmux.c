// SPDX-License-Identifier: GPL-2.0
/* Sockets between a guest and its host. Other modules provide the transports. */
#include "ctlnode.h"
#include "vsmux.h"

enum { VSM_CONNECT = CTL_FIRST, VSM_BUFFER };

static DEFINE_MUTEX(vsm_mutex);
static const struct vsm_transport *vsm_stream, *vsm_dgram;
static BLOCKING_NOTIFIER_HEAD(vsm_taps);

int vsm_add_tap(struct notifier_block *tap)
{
	return blocking_notifier_chain_register(&vsm_taps, tap);
}
EXPORT_SYMBOL_GPL(vsm_add_tap);

void vsm_remove_tap(struct notifier_block *tap)
{
	blocking_notifier_chain_unregister(&vsm_taps, tap);
}
EXPORT_SYMBOL_GPL(vsm_remove_tap);

int vsm_register_transport(const struct vsm_transport *transport)
{
	guard(mutex)(&vsm_mutex);
	if ((transport->features & VSM_STREAM && vsm_stream) ||
	    (transport->features & VSM_DGRAM && vsm_dgram))
		return -EBUSY;
	if (transport->features & VSM_STREAM)
		vsm_stream = transport;
	if (transport->features & VSM_DGRAM)
		vsm_dgram = transport;
	return 0;
}
EXPORT_SYMBOL_GPL(vsm_register_transport);

void vsm_unregister_transport(const struct vsm_transport *transport)
{
	guard(mutex)(&vsm_mutex);
	if (vsm_stream == transport)
		vsm_stream = NULL;
	else if (vsm_dgram == transport)
		vsm_dgram = NULL;
}
EXPORT_SYMBOL_GPL(vsm_unregister_transport);

static int vsm_connect(struct vsm_sock *sk, unsigned long type)
{
	const struct vsm_transport *transport = type == VSM_DGRAM ? vsm_dgram : vsm_stream;

	if (sk->transport)
		return -EISCONN;
	if (!transport || !try_module_get(transport->owner))
		return -ENODEV;
	sk->transport = transport;
	return transport->set_buffer(sk, SZ_1K);
}

static int vsm_open(struct inode *inode, struct file *file)
{
	struct vsm_sock *sk = kzalloc(sizeof(*sk), GFP_KERNEL);

	file->private_data = sk;
	return sk ? 0 : -ENOMEM;
}

static int vsm_release(struct inode *inode, struct file *file)
{
	struct vsm_sock *sk = file->private_data;

	if (sk->transport)
		module_put(sk->transport->owner);
	kfree(sk->rx);
	kfree(sk);
	return 0;
}

static ssize_t vsm_write(struct file *file, const char __user *from, size_t len, loff_t *pos)
{
	struct vsm_sock *sk = file->private_data;
	u8 data[128];
	int err;

	len = min(len, sizeof(data));
	if (copy_from_user(data, from, len))
		return -EFAULT;
	guard(mutex)(&vsm_mutex);
	if (!sk->transport)
		return -ENOTCONN;
	err = sk->transport->send(sk, data, len);
	if (err)
		return err;
	sk->sent += len;
	blocking_notifier_call_chain(&vsm_taps, len, sk);
	return len;
}

static ssize_t vsm_read(struct file *file, char __user *to, size_t len, loff_t *pos)
{
	struct vsm_sock *sk = file->private_data;

	guard(mutex)(&vsm_mutex);
	if (!sk->rx)
		return -ENOTCONN;
	len = min_t(size_t, len, sk->rx->used);
	sk->rx->used = 0;
	return copy_to_user(to, sk->rx->data, len) ? -EFAULT : len;
}

static long vsm_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct vsm_sock *sk = file->private_data;

	guard(mutex)(&vsm_mutex);
	switch (cmd) {
	case VSM_CONNECT:
		return vsm_connect(sk, arg);
	case VSM_BUFFER:
		return sk->transport ? sk->transport->set_buffer(sk, arg) : -ENOTCONN;
	}
	return -ENOTTY;
}

CTL_NODE(vsm_node, .open = vsm_open, .release = vsm_release, .read = vsm_read,
	 .write = vsm_write, .unlocked_ioctl = vsm_ioctl);
module_misc_device(vsm_node);
MODULE_DESCRIPTION("Guest socket multiplexer");
MODULE_LICENSE("GPL");
