// SPDX-License-Identifier: GPL-2.0
/* Logical link control for an NFC controller. */
#include <linux/kref.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/skbuff.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/workqueue.h>

#define NFCL_FIRST_IOCTL	100
#define NFCL_LINKS		4
#define NFCL_HEADER		3
#define NFCL_DEFAULT_MIU	128
#define NFCL_MAX_PARAMS		16
#define NFCL_FIRST_SAP		16

enum { NFCL_VERSION = 1, NFCL_MIU, NFCL_WINDOW };

struct nfcl_link;

struct nfcl_phy {
	unsigned int headroom;
	int (*xmit)(struct nfcl_link *link, struct sk_buff *skb);
};

struct nfcl_link {
	struct kref ref;
	u16 miu;
	u8 version;
	u8 window;
	const struct nfcl_phy *phy;
	struct sk_buff_head unacked;
	struct sk_buff_head received;
	struct work_struct rx_work;
	bool field_on;
};

struct nfcl_service {
	struct list_head node;
	char *uri;
	unsigned int sap;
};

struct nfcl_sock {
	struct nfcl_link *link;
	unsigned int sap;
	bool connected;
	u8 sequence;
};

static DEFINE_MUTEX(nfcl_mutex);
static struct nfcl_link *nfcl_links[NFCL_LINKS];
static LIST_HEAD(nfcl_services);
static unsigned int nfcl_next_sap = NFCL_FIRST_SAP;

static int nfcl_dep_xmit(struct nfcl_link *link, struct sk_buff *skb)
{
	if (!link->field_on) {
		kfree_skb(skb);
		return -ENETDOWN;
	}
	*(u8 *)skb_push(skb, 1) = 0xd4;
	skb_queue_tail(&link->unacked, skb);
	return 0;
}

static const struct nfcl_phy nfcl_dep = { .headroom = 4, .xmit = nfcl_dep_xmit };

static void nfcl_link_free(struct kref *ref)
{
	struct nfcl_link *link = container_of(ref, struct nfcl_link, ref);

	cancel_work_sync(&link->rx_work);
	skb_queue_purge(&link->unacked);
	skb_queue_purge(&link->received);
	kfree(link);
}

static void nfcl_parse_params(struct nfcl_link *link, const u8 *tlv, unsigned int left)
{
	for (; left >= 2; tlv += 2, left -= 2) {
		switch (tlv[0]) {
		case NFCL_VERSION:
			link->version = min_t(u8, tlv[1], 0x13);
			break;
		case NFCL_MIU:
			link->miu = tlv[1];
			break;
		case NFCL_WINDOW:
			link->window = tlv[1] & 0xf;
			break;
		}
	}
}

static void nfcl_rx_work(struct work_struct *work)
{
	struct nfcl_link *link = container_of(work, struct nfcl_link, rx_work);
	struct sk_buff *skb;

	while ((skb = skb_dequeue(&link->received))) {
		nfcl_parse_params(link, skb->data, skb->len);
		consume_skb(skb);
	}
}

static long nfcl_link_up(struct nfcl_sock *sock, unsigned long index)
{
	struct nfcl_link *link;

	if (index >= NFCL_LINKS || nfcl_links[index])
		return -EINVAL;
	link = kzalloc(sizeof(*link), GFP_KERNEL);
	if (!link)
		return -ENOMEM;
	kref_init(&link->ref);
	link->miu = NFCL_DEFAULT_MIU;
	link->phy = &nfcl_dep;
	link->field_on = true;
	skb_queue_head_init(&link->unacked);
	skb_queue_head_init(&link->received);
	INIT_WORK(&link->rx_work, nfcl_rx_work);
	nfcl_links[index] = link;
	return 0;
}

static long nfcl_link_down(struct nfcl_sock *sock, unsigned long index)
{
	struct nfcl_link *link;

	if (index >= NFCL_LINKS || !nfcl_links[index])
		return -ENODEV;
	link = nfcl_links[index];
	nfcl_links[index] = NULL;
	link->field_on = false;
	kref_put(&link->ref, nfcl_link_free);
	return 0;
}

static long nfcl_advertise(struct nfcl_sock *sock, unsigned long uri)
{
	struct nfcl_service *service = kzalloc(sizeof(*service), GFP_KERNEL);
	char *copy;

	if (!service)
		return -ENOMEM;
	copy = strndup_user((const char __user *)uri, 255);
	if (IS_ERR(copy)) {
		kfree(service);
		return PTR_ERR(copy);
	}
	service->uri = copy;
	service->sap = nfcl_next_sap++;
	list_add_tail(&service->node, &nfcl_services);
	return service->sap;
}

static bool nfcl_sap_known(unsigned int sap)
{
	struct nfcl_service *service;

	list_for_each_entry(service, &nfcl_services, node) {
		if (service->sap == sap)
			return true;
	}
	return false;
}

/* The argument has the link above the service access point. */
static long nfcl_connect(struct nfcl_sock *sock, unsigned long arg)
{
	unsigned long index = arg >> 8;

	if (sock->connected)
		return -EISCONN;
	if (index >= NFCL_LINKS || !nfcl_links[index])
		return -ENODEV;
	sock->link = nfcl_links[index];
	kref_get(&sock->link->ref);
	sock->sap = arg & 0xff;
	if (!nfcl_sap_known(sock->sap)) {
		kref_put(&sock->link->ref, nfcl_link_free);
		return -ECONNREFUSED;
	}
	sock->connected = true;
	return 0;
}

static long nfcl_set_field(struct nfcl_sock *sock, unsigned long on)
{
	if (!sock->connected)
		return -ENOTCONN;
	sock->link->field_on = on;
	return 0;
}

static long nfcl_acknowledge(struct nfcl_sock *sock, unsigned long count)
{
	if (!sock->connected)
		return -ENOTCONN;
	while (count-- && !skb_queue_empty(&sock->link->unacked))
		consume_skb(skb_dequeue(&sock->link->unacked));
	return 0;
}

/* Takes the peer's parameters, in hexadecimal. */
static long nfcl_receive(struct nfcl_sock *sock, unsigned long arg)
{
	char text[2 * NFCL_MAX_PARAMS];
	struct sk_buff *skb;
	long length;

	if (!sock->connected)
		return -ENOTCONN;
	length = strncpy_from_user(text, (const char __user *)arg, sizeof(text));
	if (length < 0)
		return length;
	skb = alloc_skb(NFCL_MAX_PARAMS, GFP_KERNEL);
	if (!skb)
		return -ENOMEM;
	if (hex2bin(skb_put(skb, length / 2), text, length / 2)) {
		kfree_skb(skb);
		return -EINVAL;
	}
	skb_queue_tail(&sock->link->received, skb);
	schedule_work(&sock->link->rx_work);
	return 0;
}

static long (*const nfcl_ioctls[])(struct nfcl_sock *, unsigned long) = {
	nfcl_link_up, nfcl_link_down, nfcl_advertise, nfcl_connect, nfcl_set_field,
	nfcl_acknowledge, nfcl_receive,
};

static long nfcl_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	cmd -= NFCL_FIRST_IOCTL;
	if (cmd >= ARRAY_SIZE(nfcl_ioctls))
		return -ENOTTY;
	guard(mutex)(&nfcl_mutex);
	return nfcl_ioctls[cmd](file->private_data, arg);
}

static ssize_t nfcl_write(struct file *file, const char __user *data, size_t count, loff_t *pos)
{
	struct nfcl_sock *sock = file->private_data;
	struct nfcl_link *link;
	struct sk_buff *skb;
	int error = -EFAULT;
	u8 *header;

	guard(mutex)(&nfcl_mutex);
	if (!sock->connected)
		return -ENOTCONN;
	link = sock->link;
	count = min_t(size_t, count, link->miu - NFCL_HEADER);
	skb = alloc_skb(link->phy->headroom + link->miu, GFP_KERNEL);
	if (!skb)
		return -ENOMEM;
	skb_reserve(skb, link->phy->headroom);
	header = skb_put(skb, NFCL_HEADER);
	header[0] = sock->sap << 2 | 3;
	header[1] = 0x20;
	header[2] = sock->sequence++ << 4;
	if (copy_from_user(skb_put(skb, count), data, count))
		goto drop;
	error = link->phy->xmit(link, skb);
	if (error)
		goto drop;
	return count;

drop:
	kfree_skb(skb);
	return error;
}

static int nfcl_open(struct inode *inode, struct file *file)
{
	struct nfcl_sock *sock = kzalloc(sizeof(*sock), GFP_KERNEL);

	file->private_data = sock;
	return sock ? 0 : -ENOMEM;
}

static int nfcl_release(struct inode *inode, struct file *file)
{
	struct nfcl_sock *sock = file->private_data;

	if (sock->link)
		kref_put(&sock->link->ref, nfcl_link_free);
	kfree(sock);
	return 0;
}

static const struct file_operations nfcl_fops = {
	.owner = THIS_MODULE,
	.open = nfcl_open,
	.release = nfcl_release,
	.write = nfcl_write,
	.unlocked_ioctl = nfcl_ioctl,
};

static struct miscdevice nfcl_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "nfcllc",
	.fops = &nfcl_fops,
};
module_misc_device(nfcl_device);

MODULE_DESCRIPTION("Logical link control for an NFC controller");
MODULE_LICENSE("GPL");
