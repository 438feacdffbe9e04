// SPDX-License-Identifier: GPL-2.0
/* Ethernet sessions over Bluetooth links. Each session has a thread that watches its link. */
#include <linux/kref.h>
#include <linux/kthread.h>
#include <linux/skbuff.h>
#include "frontend.h"

#define BNEPSESS_MAX		8
#define BNEPSESS_MAX_FILTER	200

struct bnepsess_session;

struct bnepsess_link {
	struct kref ref;
	unsigned int mtu;
	bool peer_gone;
	struct bnepsess_session *session;
	unsigned long tx_bytes;
	u8 reassembly[1024];
};

struct bnepsess_framing {
	unsigned int header_len;
	void (*decode)(struct sk_buff *skb);
};

struct bnepsess_session {
	unsigned int id;
	struct bnepsess_link *link;
	wait_queue_head_t wait;
	const struct bnepsess_framing *framing;
	struct sk_buff_head rx_queue;
	bool terminate;
	unsigned long tx_errors;
	u8 scratch[64];
};

struct bnepsess_filter {
	struct list_head list;
	u8 ranges[];
};

static struct bnepsess_link *bnepsess_links[BNEPSESS_MAX];
static struct bnepsess_session *bnepsess_sessions[BNEPSESS_MAX];
static LIST_HEAD(bnepsess_filters);
static DEFINE_MUTEX(bnepsess_lock);

static void bnepsess_decode_compressed(struct sk_buff *skb)
{
	skb_pull(skb, 3);
}

static const struct bnepsess_framing bnepsess_compressed = { 3, bnepsess_decode_compressed };

static void bnepsess_link_release(struct kref *ref)
{
	kfree(container_of(ref, struct bnepsess_link, ref));
}

static int bnepsess_link_up(unsigned int id, unsigned int mtu)
{
	struct bnepsess_link *link;

	if (bnepsess_links[id])
		return -EEXIST;
	link = kzalloc(sizeof(*link), GFP_KERNEL);
	if (!link)
		return -ENOMEM;
	kref_init(&link->ref);
	link->mtu = mtu;
	bnepsess_links[id] = link;
	return 0;
}

static int bnepsess_link_down(unsigned int id, unsigned int unused)
{
	struct bnepsess_link *link = bnepsess_links[id];

	if (!link)
		return -ENOTCONN;
	bnepsess_links[id] = NULL;
	kref_put(&link->ref, bnepsess_link_release);
	return 0;
}

static int bnepsess_link_send(struct bnepsess_link *link, struct sk_buff *skb)
{
	if (skb->len > link->mtu) {
		kfree_skb(skb);
		return -EMSGSIZE;
	}
	if (link->peer_gone)
		return -ENOTCONN;
	link->tx_bytes += skb->len;
	consume_skb(skb);
	return 0;
}

static int bnepsess_thread(void *data)
{
	struct bnepsess_session *s = data;

	wait_event_idle(s->wait, s->terminate || s->link->peer_gone);
	mutex_lock(&bnepsess_lock);
	bnepsess_sessions[s->id] = NULL;
	if (s->terminate)
		s->link->session = NULL;
	skb_queue_purge(&s->rx_queue);
	kref_put(&s->link->ref, bnepsess_link_release);
	kfree(s);
	mutex_unlock(&bnepsess_lock);
	module_put_and_kthread_exit(0);
}

static int bnepsess_add(unsigned int id, unsigned int link_id)
{
	struct bnepsess_link *link = bnepsess_links[link_id % BNEPSESS_MAX];
	struct bnepsess_session *s;
	struct task_struct *task;

	if (!link || link->session || bnepsess_sessions[id])
		return -EINVAL;
	s = kzalloc(sizeof(*s), GFP_KERNEL);
	if (!s)
		return -ENOMEM;
	s->id = id;
	s->link = link;
	s->framing = &bnepsess_compressed;
	init_waitqueue_head(&s->wait);
	skb_queue_head_init(&s->rx_queue);
	task = kthread_create(bnepsess_thread, s, "bnepsess%u", id);
	if (IS_ERR(task)) {
		kfree(s);
		return PTR_ERR(task);
	}
	__module_get(THIS_MODULE);
	kref_get(&link->ref);
	link->session = s;
	bnepsess_sessions[id] = s;
	wake_up_process(task);
	return 0;
}

static int bnepsess_del(unsigned int id, unsigned int unused)
{
	struct bnepsess_session *s = bnepsess_sessions[id];

	if (!s)
		return -ENOENT;
	s->terminate = true;
	wake_up(&s->wait);
	return 0;
}

/* Moves a session to another link, as after a role switch. */
static int bnepsess_migrate(unsigned int id, unsigned int link_id)
{
	struct bnepsess_link *link = bnepsess_links[link_id % BNEPSESS_MAX];
	struct bnepsess_session *s = bnepsess_sessions[id];

	if (!s || !link || link->session)
		return -EINVAL;
	link->session = s;
	swap(link, s->link);
	link->session = NULL;
	kref_put(&link->ref, bnepsess_link_release);
	return 0;
}

static int bnepsess_xmit(unsigned int id, unsigned int len)
{
	struct bnepsess_session *s = bnepsess_sessions[id];
	struct sk_buff *skb;
	int err;

	if (!s)
		return -ENOENT;
	skb = alloc_skb(s->framing->header_len + len, GFP_KERNEL);
	if (!skb)
		return -ENOMEM;
	skb_put_zero(skb, s->framing->header_len + len);
	err = bnepsess_link_send(s->link, skb);
	if (err) {
		s->tx_errors++;
		kfree_skb(skb);
	}
	return err;
}

static int bnepsess_link_rx(unsigned int link_id, unsigned int len)
{
	struct bnepsess_link *link = bnepsess_links[link_id];
	struct sk_buff *skb;

	if (!link || !link->session || len > sizeof(link->reassembly))
		return -ENOTCONN;
	skb = alloc_skb(len, GFP_KERNEL);
	if (!skb)
		return -ENOMEM;
	skb_put_data(skb, link->reassembly, len);
	link->session->framing->decode(skb);
	skb_queue_tail(&link->session->rx_queue, skb);
	return 0;
}

static int bnepsess_peer_state(unsigned int link_id, unsigned int present)
{
	struct bnepsess_link *link = bnepsess_links[link_id];

	if (!link)
		return -ENOTCONN;
	link->peer_gone = !present;
	if (link->peer_gone && link->session)
		wake_up(&link->session->wait);
	return 0;
}

static int bnepsess_recv(unsigned int id, unsigned int unused)
{
	struct bnepsess_session *s = bnepsess_sessions[id];
	struct sk_buff *skb;
	int len = 0;

	if (!s)
		return -ENOENT;
	while ((skb = skb_dequeue(&s->rx_queue))) {
		len += skb->len;
		consume_skb(skb);
	}
	return len;
}

static int (*const bnepsess_ioctls[])(unsigned int, unsigned int) = {
	bnepsess_link_up, bnepsess_link_down, bnepsess_add, bnepsess_del, bnepsess_migrate,
	bnepsess_xmit, bnepsess_link_rx, bnepsess_peer_state, bnepsess_recv,
};

static long bnepsess_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	cmd -= FIRST_IOCTL;
	if (cmd >= ARRAY_SIZE(bnepsess_ioctls) || ARG_ID(arg) >= BNEPSESS_MAX)
		return -EINVAL;
	guard(mutex)(&bnepsess_lock);
	return bnepsess_ioctls[cmd](ARG_ID(arg), ARG_VALUE(arg));
}

/* Adds a multicast filter. */
static ssize_t bnepsess_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct bnepsess_filter *filter;

	if (len > BNEPSESS_MAX_FILTER)
		return -E2BIG;
	filter = kmalloc(struct_size(filter, ranges, len), GFP_KERNEL);
	if (!filter)
		return -ENOMEM;
	if (copy_from_user(filter->ranges, buf, len)) {
		kfree(filter);
		return -EFAULT;
	}
	guard(mutex)(&bnepsess_lock);
	list_add_tail(&filter->list, &bnepsess_filters);
	return len;
}

static const struct file_operations bnepsess_fops = {
	.owner = THIS_MODULE,
	.write = bnepsess_write,
	.unlocked_ioctl = bnepsess_ioctl,
};

static struct miscdevice bnepsess_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "bnepsess",
	.fops = &bnepsess_fops,
};
module_misc_device(bnepsess_misc);

MODULE_DESCRIPTION("Ethernet sessions over Bluetooth");
MODULE_LICENSE("GPL");
