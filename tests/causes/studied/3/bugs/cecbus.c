// SPDX-License-Identifier: GPL-2.0
/* An HDMI remote control bus. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "cecbus.h"

#define FIRST_COMMAND	100
#define EDID_BLOCK	128
#define MAX_VENDOR	64

struct cec_device {
	struct list_head node;
	unsigned int address;
	unsigned long messages;
	char name[72];
};

struct cec_message {
	u8 address, opcode, operand;
};

static DEFINE_MUTEX(cec_mutex);
static LIST_HEAD(cec_followers);
static LIST_HEAD(cec_devices);
static struct cec_device *cec_source;
static u8 *cec_edid, *cec_vendor[MAX_VENDOR];
static unsigned int cec_next_vendor;

void cecbus_follow(struct cec_follower *follower)
{
	guard(mutex)(&cec_mutex);
	list_add_tail(&follower->node, &cec_followers);
}
EXPORT_SYMBOL_GPL(cecbus_follow);

void cecbus_unfollow(struct cec_follower *follower)
{
	guard(mutex)(&cec_mutex);
	list_del(&follower->node);
}
EXPORT_SYMBOL_GPL(cecbus_unfollow);

static struct cec_device *cec_find(unsigned int address)
{
	struct cec_device *device;

	list_for_each_entry(device, &cec_devices, node) {
		if (device->address == address)
			return device;
	}
	return NULL;
}

static int cec_announce(unsigned long address)
{
	struct cec_device *device;

	if (address > 14 || cec_find(address))
		return -EINVAL;
	device = kzalloc(sizeof(*device), GFP_KERNEL);
	if (!device)
		return -ENOMEM;
	device->address = address;
	snprintf(device->name, sizeof(device->name), "Device %lu", address);
	list_add_tail(&device->node, &cec_devices);
	return 0;
}

static int cec_receive(unsigned long arg)
{
	struct cec_message message = { arg, arg >> 8, arg >> 16 };
	struct cec_device *device = cec_find(message.address);
	struct cec_follower *follower;

	if (!device)
		return -ENXIO;
	device->messages++;
	list_for_each_entry(follower, &cec_followers, node)
		follower->received(message.opcode, message.operand);
	return 0;
}

static struct cec_device *cec_route(unsigned int address)
{
	if (!cec_edid)
		return ERR_PTR(-ENONET);
	return cec_find(address) ?: ERR_PTR(-ENXIO);
}

static int cec_set_source(unsigned long address)
{
	cec_source = cec_route(address);
	return PTR_ERR_OR_ZERO(cec_source);
}

static int cec_standby(unsigned long arg)
{
	if (cec_source)
		cec_source->messages++;
	return 0;
}

static int cec_plug(unsigned long version)
{
	if (cec_edid)
		return -EBUSY;
	cec_edid = kzalloc(EDID_BLOCK, GFP_KERNEL);
	if (!cec_edid)
		return -ENOMEM;
	memset(cec_edid + 1, 0xff, 6);
	cec_edid[18] = version;
	if (cec_edid[18] != 1) {
		kfree(cec_edid);
		return -EPROTO;
	}
	return 0;
}

static int cec_unplug(unsigned long arg)
{
	kfree(cec_edid);
	cec_edid = NULL;
	cec_source = NULL;
	return 0;
}

static int (*const cecbus_commands[])(unsigned long arg) = {
	cec_announce,
	cec_receive,
	cec_set_source,
	cec_standby,
	cec_plug,
	cec_unplug,
};

static long cecbus_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	cmd -= FIRST_COMMAND;
	if (cmd >= ARRAY_SIZE(cecbus_commands))
		return -ENOTTY;

	guard(mutex)(&cec_mutex);
	return cecbus_commands[cmd](arg);
}

/* Keeps a vendor's data, for devices that ask for it. */
static ssize_t cecbus_write(struct file *file, const char __user *from, size_t len, loff_t *pos)
{
	u8 *data = memdup_user(from, min_t(size_t, len, EDID_BLOCK));

	if (IS_ERR(data))
		return PTR_ERR(data);
	guard(mutex)(&cec_mutex);
	kfree(cec_vendor[cec_next_vendor]);
	cec_vendor[cec_next_vendor] = data;
	cec_next_vendor = (cec_next_vendor + 1) % MAX_VENDOR;
	return len;
}

static const struct file_operations cecbus_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = cecbus_ioctl,
	.write = cecbus_write,
};

static struct miscdevice cecbus_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "cecbus",
	.fops = &cecbus_fops,
};
module_misc_device(cecbus_device);

MODULE_DESCRIPTION("An HDMI remote control bus");
MODULE_LICENSE("GPL");
