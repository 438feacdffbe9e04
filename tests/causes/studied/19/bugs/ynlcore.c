// SPDX-License-Identifier: GPL-2.0
/* Passes requests to the families that other modules register. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "ynlcore.h"

#define YNLCORE_FIRST	100

static DEFINE_MUTEX(ynlcore_lock);
static const struct ynlcore_family *ynlcore_families[YNLCORE_FAMILIES];
static atomic_t ynlcore_ports;

int ynlcore_register(const struct ynlcore_family *family)
{
	guard(mutex)(&ynlcore_lock);
	if (family->id >= YNLCORE_FAMILIES || ynlcore_families[family->id])
		return -EEXIST;
	ynlcore_families[family->id] = family;
	return 0;
}
EXPORT_SYMBOL_GPL(ynlcore_register);

void ynlcore_unregister(const struct ynlcore_family *family)
{
	guard(mutex)(&ynlcore_lock);
	ynlcore_families[family->id] = NULL;
}
EXPORT_SYMBOL_GPL(ynlcore_unregister);

static int ynlcore_open(struct inode *inode, struct file *file)
{
	struct ynlcore_sock *sock = kzalloc(sizeof(*sock), GFP_KERNEL);

	if (!sock)
		return -ENOMEM;
	sock->port = atomic_inc_return(&ynlcore_ports);
	file->private_data = sock;
	return 0;
}

static int ynlcore_release(struct inode *inode, struct file *file)
{
	struct ynlcore_sock *sock = file->private_data;

	kfree(sock->user_data);
	kfree(sock);
	return 0;
}

static long ynlcore_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	unsigned int id = (cmd - YNLCORE_FIRST) / YNLCORE_OPS;
	unsigned int op = (cmd - YNLCORE_FIRST) % YNLCORE_OPS;
	struct ynlcore_sock *sock = file->private_data;

	guard(mutex)(&ynlcore_lock);
	if (id >= YNLCORE_FAMILIES || !ynlcore_families[id] || !ynlcore_families[id]->ops[op])
		return -ENOTTY;
	sock->messages++;
	return ynlcore_families[id]->ops[op](sock, arg);
}

static const struct file_operations ynlcore_fops = {
	.owner = THIS_MODULE,
	.open = ynlcore_open,
	.release = ynlcore_release,
	.unlocked_ioctl = ynlcore_ioctl,
};

static struct miscdevice ynlcore_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "ynlcore",
	.fops = &ynlcore_fops,
};
module_misc_device(ynlcore_misc);

MODULE_DESCRIPTION("Passes requests to the families that other modules register");
MODULE_LICENSE("GPL");
