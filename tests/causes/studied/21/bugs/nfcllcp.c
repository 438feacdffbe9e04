// SPDX-License-Identifier: GPL-2.0
/* Logical links over an NFC controller. Each open file is a socket. */
#include <linux/crc32.h>
#include <linux/kref.h>
#include <linux/workqueue.h>
#include "ioctab.h"

#define NFCLLCP_DEFAULT_MIU	128
#define NFCLLCP_SAPS		64

enum { NFCLLCP_TLV_VERSION = 1, NFCLLCP_TLV_MIUX, NFCLLCP_TLV_LTO, NFCLLCP_TLV_RW };

struct nfcllcp_phy {
	u32 (*frame)(const u8 *data, size_t len);
};

struct nfcllcp_local {
	struct kref ref;
	u8 general_bytes[48];
	u8 version, remote_miu, remote_rw;
	u16 remote_lto;
	DECLARE_BITMAP(saps, NFCLLCP_SAPS);
	const struct nfcllcp_phy *phy;
	struct work_struct rx_work;
	u32 rx_type, rx_value;
	u64 frames, fcs;
};

struct nfcllcp_sock {
	struct nfcllcp_local *local;
	struct list_head tx_queue;
	char *service;
	size_t service_len;
	unsigned int ssap, dsap, fragments;
};

struct nfcllcp_pdu {
	struct list_head node;
	u32 len;
	u8 data[];
};

static DEFINE_MUTEX(nfcllcp_lock);
static struct nfcllcp_local *nfcllcp_dev;

static u32 nfcllcp_dep_frame(const u8 *data, size_t len)
{
	return crc32_le(~0, data, len);
}

static const struct nfcllcp_phy nfcllcp_dep = { .frame = nfcllcp_dep_frame };

static void nfcllcp_local_free(struct kref *ref)
{
	kfree(container_of(ref, struct nfcllcp_local, ref));
}

static struct nfcllcp_local *nfcllcp_local_get(void)
{
	kref_get(&nfcllcp_dev->ref);
	return nfcllcp_dev;
}

static void nfcllcp_rx_work(struct work_struct *work)
{
	struct nfcllcp_local *local = container_of(work, struct nfcllcp_local, rx_work);

	guard(mutex)(&nfcllcp_lock);
	switch (local->rx_type) {
	case NFCLLCP_TLV_VERSION:
		local->version = local->rx_value;
		break;
	case NFCLLCP_TLV_MIUX:
		local->remote_miu = NFCLLCP_DEFAULT_MIU + (local->rx_value & 0x7ff);
		break;
	case NFCLLCP_TLV_LTO:
		local->remote_lto = (local->rx_value & 0xff) * 10;
		break;
	case NFCLLCP_TLV_RW:
		local->remote_rw = local->rx_value & 0xf;
		break;
	}
}

static int nfcllcp_receive(struct file *file, unsigned long arg)
{
	guard(mutex)(&nfcllcp_lock);
	nfcllcp_dev->rx_type = IOCTAB_HIGH(arg);
	nfcllcp_dev->rx_value = IOCTAB_LOW(arg);
	return schedule_work(&nfcllcp_dev->rx_work) ? 0 : -EBUSY;
}

static int nfcllcp_bind(struct file *file, unsigned long sap)
{
	struct nfcllcp_sock *sock = file->private_data;

	if (!sap || sap >= NFCLLCP_SAPS)
		return -EINVAL;
	guard(mutex)(&nfcllcp_lock);
	kfree(sock->service);
	sock->service = kasprintf(GFP_KERNEL, "urn:nfc:sn:service%lu", sap);
	sock->service_len = sock->service ? strlen(sock->service) : 0;
	if (!sock->service)
		return -ENOMEM;
	if (test_and_set_bit(sap, nfcllcp_dev->saps)) {
		kfree(sock->service);
		sock->service = NULL;
		return -EADDRINUSE;
	}
	if (sock->ssap)
		clear_bit(sock->ssap, nfcllcp_dev->saps);
	if (!sock->local)
		sock->local = nfcllcp_local_get();
	sock->ssap = sap;
	return 0;
}

static int nfcllcp_connect(struct file *file, unsigned long sap)
{
	struct nfcllcp_sock *sock = file->private_data;

	if (sap >= NFCLLCP_SAPS)
		return -EINVAL;
	guard(mutex)(&nfcllcp_lock);
	if (sock->local)
		return -EISCONN;
	sock->local = nfcllcp_local_get();
	if (!test_bit(sap, sock->local->saps)) {
		kref_put(&sock->local->ref, nfcllcp_local_free);
		return -ECONNREFUSED;
	}
	sock->dsap = sap;
	return 0;
}

static int nfcllcp_turn(struct file *file, unsigned long budget)
{
	struct nfcllcp_sock *sock = file->private_data;
	struct nfcllcp_pdu *pdu, *next;

	guard(mutex)(&nfcllcp_lock);
	list_for_each_entry_safe(pdu, next, &sock->tx_queue, node) {
		if (!budget--)
			break;
		sock->local->fcs += sock->local->phy->frame(pdu->data, pdu->len);
		sock->local->frames++;
		list_del(&pdu->node);
		kfree(pdu);
	}
	return 0;
}

static ssize_t nfcllcp_sendmsg(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct nfcllcp_sock *sock = file->private_data;
	struct nfcllcp_pdu *pdu;

	if (len > PAGE_SIZE)
		return -EMSGSIZE;
	guard(mutex)(&nfcllcp_lock);
	if (!sock->local)
		return -ENOTCONN;
	sock->fragments += DIV_ROUND_UP(len, sock->local->remote_miu);
	pdu = kmalloc(struct_size(pdu, data, len), GFP_KERNEL);
	if (!pdu)
		return -ENOMEM;
	if (copy_from_user(pdu->data, buf, len)) {
		kfree(pdu);
		return -EFAULT;
	}
	pdu->len = len;
	list_add_tail(&pdu->node, &sock->tx_queue);
	return len;
}

static ssize_t nfcllcp_getname(struct file *file, char __user *buf, size_t len, loff_t *pos)
{
	struct nfcllcp_sock *sock = file->private_data;
	u8 address[64] = {};

	guard(mutex)(&nfcllcp_lock);
	address[0] = sock->ssap;
	address[1] = sock->dsap;
	memcpy(address + 2, sock->service, sock->service_len);
	len = min(len, sizeof(address));
	return copy_to_user(buf, address, len) ? -EFAULT : len;
}

static int nfcllcp_open(struct inode *inode, struct file *file)
{
	struct nfcllcp_sock *sock = kzalloc(sizeof(*sock), GFP_KERNEL);

	if (!sock)
		return -ENOMEM;
	INIT_LIST_HEAD(&sock->tx_queue);
	file->private_data = sock;
	return 0;
}

static int nfcllcp_release(struct inode *inode, struct file *file)
{
	struct nfcllcp_sock *sock = file->private_data;
	struct nfcllcp_pdu *pdu, *next;

	guard(mutex)(&nfcllcp_lock);
	list_for_each_entry_safe(pdu, next, &sock->tx_queue, node)
		kfree(pdu);
	if (sock->ssap)
		clear_bit(sock->ssap, sock->local->saps);
	if (sock->local)
		kref_put(&sock->local->ref, nfcllcp_local_free);
	kfree(sock->service);
	kfree(sock);
	return 0;
}

static const ioctab_handler nfcllcp_handlers[] = {
	nfcllcp_bind, nfcllcp_connect, nfcllcp_receive, nfcllcp_turn,
};

DEFINE_IOCTAB(nfcllcp, .open = nfcllcp_open, .release = nfcllcp_release,
	      .read = nfcllcp_getname, .write = nfcllcp_sendmsg);

static int __init nfcllcp_init(void)
{
	int err;

	nfcllcp_dev = kzalloc(sizeof(*nfcllcp_dev), GFP_KERNEL);
	if (!nfcllcp_dev)
		return -ENOMEM;
	kref_init(&nfcllcp_dev->ref);
	INIT_WORK(&nfcllcp_dev->rx_work, nfcllcp_rx_work);
	nfcllcp_dev->remote_miu = NFCLLCP_DEFAULT_MIU;
	nfcllcp_dev->phy = &nfcllcp_dep;
	err = misc_register(&nfcllcp_misc);
	if (err)
		kfree(nfcllcp_dev);
	return err;
}
module_init(nfcllcp_init);

MODULE_DESCRIPTION("NFC logical links");
MODULE_LICENSE("GPL");
