// SPDX-License-Identifier: GPL-2.0
/* Near-field links, each of which belongs to a file and counts on an adapter. */
#include "chardev.h"

enum { NFC_BIND = FIRST_IOCTL, NFC_CONNECT, NFC_DISCONNECT, NFC_SEND, NFC_SERVICE };

struct nfc_adapter {
	struct kref ref;
	unsigned int *sent;
	char firmware[140];
};

struct nfc_link {
	struct nfc_adapter *adapter;
	struct timer_list symmetry;
	unsigned int sap, idle;
	bool connected;
	u8 *service;
};

static struct nfc_adapter *adapter;
static DEFINE_MUTEX(nfc_lock);

static void nfclink_free_adapter(struct kref *ref)
{
	struct nfc_adapter *dead = container_of(ref, struct nfc_adapter, ref);

	adapter = NULL;
	kfree(dead->sent);
	kfree_sensitive(dead);
}

static void nfclink_symmetry(struct timer_list *timer)
{
	struct nfc_link *link = from_timer(link, timer, symmetry);

	link->idle++;
	mod_timer(timer, jiffies + msecs_to_jiffies(40));
}

static noinline long nfclink_bind(struct nfc_link *link, unsigned long sap)
{
	if (link->adapter)
		return -EBUSY;
	if (!adapter) {
		adapter = kzalloc(sizeof(*adapter), GFP_KERNEL | __GFP_NOFAIL);
		adapter->sent = kcalloc(64, sizeof(int), GFP_KERNEL | __GFP_NOFAIL);
		kref_init(&adapter->ref);
	} else {
		kref_get(&adapter->ref);
	}
	link->adapter = adapter;
	link->sap = sap % 64;
	return 0;
}

static noinline long nfclink_connect(struct nfc_link *link, unsigned long peer)
{
	if (!link->adapter)
		return -ENODEV;
	if (peer >= 64) {
		kref_put(&link->adapter->ref, nfclink_free_adapter);
		return -EHOSTUNREACH;
	}
	link->connected = true;
	mod_timer(&link->symmetry, jiffies + msecs_to_jiffies(40));
	return 0;
}

static noinline long nfclink_send(struct nfc_link *link)
{
	if (!link->adapter)
		return -ENODEV;
	link->idle = 0;
	return ++link->adapter->sent[link->sap];
}

static noinline long nfclink_set_service(struct nfc_link *link, unsigned long size)
{
	kfree(link->service);
	if (size > 2048)
		return -EMSGSIZE;
	link->service = kzalloc(size, GFP_KERNEL);
	return link->service ? 0 : -ENOMEM;
}

static long nfclink_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct nfc_link *link = file->private_data;

	guard(mutex)(&nfc_lock);
	switch (cmd) {
	case NFC_BIND:
		return nfclink_bind(link, arg);
	case NFC_CONNECT:
		return nfclink_connect(link, arg);
	case NFC_DISCONNECT:
		link->connected = false;
		return 0;
	case NFC_SEND:
		return nfclink_send(link);
	case NFC_SERVICE:
		return nfclink_set_service(link, arg);
	}
	return -ENOTTY;
}

static int nfclink_open(struct inode *inode, struct file *file)
{
	struct nfc_link *link = kzalloc(sizeof(*link), GFP_KERNEL);

	if (!link)
		return -ENOMEM;
	timer_setup(&link->symmetry, nfclink_symmetry, 0);
	file->private_data = link;
	return 0;
}

static int nfclink_release(struct inode *inode, struct file *file)
{
	struct nfc_link *link = file->private_data;

	guard(mutex)(&nfc_lock);
	if (link->connected)
		timer_shutdown_sync(&link->symmetry);
	if (link->adapter)
		kref_put(&link->adapter->ref, nfclink_free_adapter);
	kfree(link->service);
	kfree_sensitive(link);
	return 0;
}

DEFINE_CHARDEV(nfclink, .open = nfclink_open, .release = nfclink_release,
	       .unlocked_ioctl = nfclink_ioctl);
module_misc_device(nfclink);

MODULE_DESCRIPTION("Near-field links, each of which belongs to a file and counts on an adapter");
MODULE_LICENSE("GPL");
