// SPDX-License-Identifier: GPL-2.0
/* Bluetooth links and their channels. */
#include <linux/fs.h>
#include <linux/kref.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/skbuff.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#define FIRST_COMMAND	100
#define MAX_LINKS	8
#define MAX_NAMES	256
#define MIN_MTU		48

enum chan_state { CHAN_CONNECTING, CHAN_OPEN };

struct acl_chan;

struct chan_ops {
	void (*ready)(struct acl_chan *chan);
	void (*recv)(struct acl_chan *chan, struct sk_buff *skb);
};

struct acl_chan {
	struct list_head node;
	struct acl_link *link;
	const struct chan_ops *ops;
	enum chan_state state;
	u16 psm, mtu;
	u64 credits, rx_bytes;
};

struct acl_link {
	struct kref ref;
	u16 handle, rx_left;
	struct list_head chans;
	struct acl_chan *pending;
	struct sk_buff *rx_skb;
	u8 features[32];
	u64 rx_frames;
};

static DEFINE_MUTEX(acl_lock);
static struct acl_link *links[MAX_LINKS];
static char *names[MAX_NAMES];
static unsigned int next_name;

static void basic_ready(struct acl_chan *chan)
{
	chan->state = CHAN_OPEN;
	chan->credits = 10;
}

static void basic_recv(struct acl_chan *chan, struct sk_buff *skb)
{
	chan->rx_bytes += skb->len;
}

static const struct chan_ops basic_ops = { .ready = basic_ready, .recv = basic_recv };

/* A command's argument has the handle in its lowest byte. */
static struct acl_link *acl_find(unsigned long arg)
{
	return links[(u8)arg % MAX_LINKS];
}

static void acl_link_release(struct kref *ref)
{
	struct acl_link *link = container_of(ref, struct acl_link, ref);

	kfree_skb(link->rx_skb);
	kfree(link);
}

static int acl_link_up(unsigned long arg)
{
	struct acl_link *link;

	if (acl_find(arg))
		return -EEXIST;
	link = kzalloc(sizeof(*link), GFP_KERNEL);
	if (!link)
		return -ENOMEM;
	kref_init(&link->ref);
	INIT_LIST_HEAD(&link->chans);
	link->handle = (u8)arg % MAX_LINKS;
	links[link->handle] = link;
	return 0;
}

static inline void acl_chan_destroy(struct acl_chan *chan)
{
	list_del(&chan->node);
	kref_put(&chan->link->ref, acl_link_release);
	kfree(chan);
}

static int acl_link_down(unsigned long arg)
{
	struct acl_link *link = acl_find(arg);
	struct acl_chan *chan, *next;

	if (!link)
		return -ENOTCONN;
	links[link->handle] = NULL;
	list_for_each_entry_safe(chan, next, &link->chans, node)
		acl_chan_destroy(chan);
	kref_put(&link->ref, acl_link_release);
	return 0;
}

static int acl_chan_connect(unsigned long arg)
{
	struct acl_link *link = acl_find(arg);
	struct acl_chan *chan;
	int err = -ENOMEM;

	if (!link || link->pending)
		return -EBUSY;
	kref_get(&link->ref);
	chan = kzalloc(sizeof(*chan), GFP_KERNEL);
	if (!chan)
		goto put_link;
	chan->link = link;
	chan->ops = &basic_ops;
	chan->psm = (u8)(arg >> 8);
	chan->mtu = arg >> 16;
	list_add_tail(&chan->node, &link->chans);
	if (chan->mtu < MIN_MTU) {
		err = -EINVAL;
		goto destroy;
	}
	link->pending = chan;
	return 0;

destroy:
	acl_chan_destroy(chan);
put_link:
	kref_put(&link->ref, acl_link_release);
	return err;
}

static int acl_connect_response(unsigned long arg)
{
	struct acl_link *link = acl_find(arg);

	if (!link || !link->pending)
		return -EPROTO;
	link->pending->ops->ready(link->pending);
	link->pending = NULL;
	return 0;
}

static int acl_chan_close(unsigned long arg)
{
	struct acl_link *link = acl_find(arg);
	struct acl_chan *chan;

	if (!link)
		return -ENOTCONN;
	list_for_each_entry(chan, &link->chans, node) {
		if (chan->psm == (u8)(arg >> 8)) {
			acl_chan_destroy(chan);
			return 0;
		}
	}
	return -ENOENT;
}

static void acl_deliver(struct acl_link *link)
{
	struct acl_chan *chan;

	list_for_each_entry(chan, &link->chans, node) {
		if (chan->state == CHAN_OPEN)
			chan->ops->recv(chan, link->rx_skb);
	}
	link->rx_frames++;
	consume_skb(link->rx_skb);
	link->rx_skb = NULL;
}

static int acl_recv_start(unsigned long arg)
{
	struct acl_link *link = acl_find(arg);
	u8 len = arg >> 8;
	u16 total = arg >> 16;

	if (!link || link->rx_skb)
		return -EPROTO;
	link->rx_skb = alloc_skb(max_t(u16, total, len), GFP_KERNEL);
	if (!link->rx_skb)
		return -ENOMEM;
	skb_put_zero(link->rx_skb, len);
	link->rx_left = total - len;
	if (!link->rx_left)
		acl_deliver(link);
	return 0;
}

static int acl_recv_more(unsigned long arg)
{
	struct acl_link *link = acl_find(arg);
	u8 len = arg >> 8;

	if (!link || !link->rx_skb || len > link->rx_left)
		return -EPROTO;
	skb_put_zero(link->rx_skb, len);
	link->rx_left -= len;
	if (!link->rx_left)
		acl_deliver(link);
	return 0;
}

static int (*const btacl_commands[])(unsigned long arg) = {
	acl_link_up,
	acl_link_down,
	acl_chan_connect,
	acl_connect_response,
	acl_chan_close,
	acl_recv_start,
	acl_recv_more,
};

static long btacl_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	cmd -= FIRST_COMMAND;
	if (cmd >= ARRAY_SIZE(btacl_commands))
		return -ENOTTY;

	guard(mutex)(&acl_lock);
	return btacl_commands[cmd](arg);
}

/* Remembers the name of a device that has answered an inquiry. */
static ssize_t btacl_write(struct file *file, const char __user *from, size_t len, loff_t *pos)
{
	char *name = memdup_user_nul(from, min(len, 248UL));

	if (IS_ERR(name))
		return PTR_ERR(name);
	guard(mutex)(&acl_lock);
	kfree(names[next_name]);
	names[next_name] = name;
	next_name = (next_name + 1) % MAX_NAMES;
	return len;
}

static const struct file_operations btacl_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = btacl_ioctl,
	.write = btacl_write,
};

static struct miscdevice btacl_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "btacl",
	.fops = &btacl_fops,
};
module_misc_device(btacl_device);

MODULE_DESCRIPTION("Bluetooth links and their channels");
MODULE_LICENSE("GPL");
