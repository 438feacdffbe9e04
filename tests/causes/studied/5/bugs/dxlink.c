// SPDX-License-Identifier: GPL-2.0
/* Radio links to peers, and the channels that run over them. */
#include <linux/fs.h>
#include <linux/kref.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/timer.h>

#define FIRST_COMMAND	100
#define MAX_CHANNELS	8
#define MIN_MTU		48

enum dxlink_mode { DXLINK_ACTIVE, DXLINK_SNIFF, DXLINK_HOLD };

struct dxlink_phy {
	unsigned int payload, slots;
};

struct dxlink {
	struct list_head node;
	struct kref ref;
	u16 handle;
	enum dxlink_mode mode;
	const struct dxlink_phy *phy;
	struct timer_list anchor;
	unsigned long slots_used;
	char name[248];
};

struct dxlink_channel {
	struct dxlink *link;
	unsigned int mtu;
};

static const struct dxlink_phy dxlink_phys[] = { { 27, 1 }, { 183, 3 }, { 339, 5 } };
static DEFINE_MUTEX(dxlink_mutex);
static LIST_HEAD(dxlink_links);
static struct dxlink_channel *dxlink_channels[MAX_CHANNELS];

static struct dxlink *dxlink_find(u16 handle)
{
	struct dxlink *link;

	list_for_each_entry(link, &dxlink_links, node) {
		if (link->handle == handle)
			return link;
	}
	return NULL;
}

static void dxlink_release(struct kref *ref)
{
	kfree(container_of(ref, struct dxlink, ref));
}

static void dxlink_anchor(struct timer_list *timer)
{
	struct dxlink *link = from_timer(link, timer, anchor);

	link->slots_used += link->phy->slots;
	if (link->mode == DXLINK_SNIFF)
		mod_timer(timer, jiffies + msecs_to_jiffies(40));
}

static int dxlink_connect(unsigned long handle)
{
	struct dxlink *link;

	if (dxlink_find(handle))
		return -EEXIST;
	link = kzalloc(sizeof(*link), GFP_KERNEL);
	if (!link)
		return -ENOMEM;
	kref_init(&link->ref);
	link->handle = handle;
	link->phy = &dxlink_phys[handle % ARRAY_SIZE(dxlink_phys)];
	timer_setup(&link->anchor, dxlink_anchor, 0);
	snprintf(link->name, sizeof(link->name), "peer-%lu", handle);
	list_add_tail(&link->node, &dxlink_links);
	return 0;
}

static int dxlink_disconnect(unsigned long handle)
{
	struct dxlink *link = dxlink_find(handle);

	if (!link)
		return -ENOTCONN;
	list_del(&link->node);
	if (link->mode == DXLINK_SNIFF)
		timer_delete_sync(&link->anchor);
	kref_put(&link->ref, dxlink_release);
	return 0;
}

static int dxlink_enter(u16 handle, enum dxlink_mode mode, unsigned int ms)
{
	struct dxlink *link = dxlink_find(handle);

	if (!link)
		return -ENOTCONN;
	link->mode = mode;
	mod_timer(&link->anchor, jiffies + msecs_to_jiffies(ms));
	return 0;
}

static int dxlink_sniff(unsigned long handle)
{
	return dxlink_enter(handle, DXLINK_SNIFF, 40);
}

static int dxlink_hold(unsigned long handle)
{
	return dxlink_enter(handle, DXLINK_HOLD, 60);
}

static void dxlink_free_channel(struct dxlink_channel *channel)
{
	kref_put(&channel->link->ref, dxlink_release);
	kfree(channel);
}

/* The argument has the link's handle in its low byte, and the MTU above it. */
static int dxlink_open_channel(unsigned long arg)
{
	struct dxlink *link = dxlink_find(arg & 0xff);
	struct dxlink_channel *channel;
	int id, err = -ENOMEM;

	if (!link)
		return -ENOTCONN;
	kref_get(&link->ref);
	channel = kzalloc(sizeof(*channel), GFP_KERNEL);
	if (!channel)
		goto put;
	channel->link = link;
	channel->mtu = arg >> 8;
	err = -EINVAL;
	if (channel->mtu < MIN_MTU)
		goto free;
	for (id = 0; id < MAX_CHANNELS; id++) {
		if (!dxlink_channels[id]) {
			dxlink_channels[id] = channel;
			return id;
		}
	}
	err = -EMFILE;
free:
	dxlink_free_channel(channel);
put:
	kref_put(&link->ref, dxlink_release);
	return err;
}

static struct dxlink_channel *dxlink_channel(unsigned long id)
{
	return id < MAX_CHANNELS ? dxlink_channels[id] : NULL;
}

static int dxlink_close_channel(unsigned long id)
{
	struct dxlink_channel *channel = dxlink_channel(id);

	if (!channel)
		return -EBADF;
	dxlink_channels[id] = NULL;
	dxlink_free_channel(channel);
	return 0;
}

static int dxlink_send(unsigned long id)
{
	struct dxlink_channel *channel = dxlink_channel(id);
	struct dxlink *link;

	if (!channel)
		return -EBADF;
	link = channel->link;
	link->slots_used += DIV_ROUND_UP(channel->mtu, link->phy->payload) * link->phy->slots;
	return 0;
}

/* Move all channels of the link in the low byte to the link in the next byte. */
static int dxlink_hand_over(unsigned long arg)
{
	struct dxlink *from = dxlink_find(arg & 0xff), *to = dxlink_find(arg >> 8);
	int id, moved = 0;

	if (!from || !to)
		return -ENOTCONN;
	kref_get(&to->ref);
	for (id = 0; id < MAX_CHANNELS; id++) {
		if (!dxlink_channels[id] || dxlink_channels[id]->link != from)
			continue;
		dxlink_channels[id]->link = to;
		kref_put(&from->ref, dxlink_release);
		moved++;
	}
	if (!moved)
		kref_put(&to->ref, dxlink_release);
	return moved;
}

static int (*const dxlink_commands[])(unsigned long arg) = {
	dxlink_connect,
	dxlink_disconnect,
	dxlink_sniff,
	dxlink_hold,
	dxlink_open_channel,
	dxlink_close_channel,
	dxlink_send,
	dxlink_hand_over,
};

static long dxlink_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	unsigned int nr = cmd - FIRST_COMMAND;

	if (nr >= ARRAY_SIZE(dxlink_commands))
		return -ENOTTY;
	guard(mutex)(&dxlink_mutex);
	return dxlink_commands[nr](arg);
}

static const struct file_operations dxlink_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = dxlink_ioctl,
};

static struct miscdevice dxlink_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "dxlink",
	.fops = &dxlink_fops,
};
module_misc_device(dxlink_device);

MODULE_DESCRIPTION("Radio links");
MODULE_LICENSE("GPL");
