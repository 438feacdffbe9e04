// SPDX-License-Identifier: GPL-2.0
/* Routes and message tags of a management bus. A write is a fragment for the tag last taken. */
#include <linux/crc32.h>
#include <linux/delay.h>
#include <linux/timer.h>
#include "ioctab.h"

#define MCTPKEY_TAGS		8
#define MCTPKEY_NETS		4
#define MCTPKEY_MAX_MSG		192

struct mctpkey_stats {
	unsigned long packets, expired;
};

struct mctpkey_binding {
	u32 (*pec)(u32 seed, const u8 *data, size_t len);
};

struct mctpkey_dev {
	char name[32];
	const struct mctpkey_binding *binding;
	u8 addresses[128];
	u32 last_pec;
};

struct mctpkey_route {
	struct list_head node;
	u8 eid;
	struct mctpkey_dev *dev;
};

struct mctpkey {
	struct timer_list expiry;
	u8 tag, len;
	u8 message[MCTPKEY_MAX_MSG];
	struct mctpkey_stats *stats;
};

struct mctpkey_datagram {
	struct list_head node;
	char data[160];
};

/* The mutex guards devices, routes and datagrams. The spinlock guards the tags. */
static DEFINE_MUTEX(mctpkey_mutex);
static DEFINE_SPINLOCK(mctpkey_lock);
static struct mctpkey_dev *mctpkey_devs[MCTPKEY_NETS];
static LIST_HEAD(mctpkey_routes);
static LIST_HEAD(mctpkey_datagrams);
static struct mctpkey *mctpkey_tags[MCTPKEY_TAGS];
static struct mctpkey_stats mctpkey_stats;
static unsigned int mctpkey_last;

static u32 mctpkey_smbus_pec(u32 seed, const u8 *data, size_t len)
{
	return crc32_le(seed, data, len) & 0xff;
}

static const struct mctpkey_binding mctpkey_smbus = { mctpkey_smbus_pec };

static int mctpkey_dev_add(struct file *file, unsigned long net)
{
	struct mctpkey_dev *dev;

	guard(mutex)(&mctpkey_mutex);
	if (net >= MCTPKEY_NETS || mctpkey_devs[net])
		return -EINVAL;
	dev = kzalloc(sizeof(*dev), GFP_KERNEL);
	if (!dev)
		return -ENOMEM;
	snprintf(dev->name, sizeof(dev->name), "mctpi2c%lu", net);
	dev->binding = &mctpkey_smbus;
	mctpkey_devs[net] = dev;
	return 0;
}

static void mctpkey_remove_routes(struct mctpkey_dev *dev)
{
	struct mctpkey_route *route;

	list_for_each_entry(route, &mctpkey_routes, node) {
		if (route->dev == dev) {
			list_del(&route->node);
			kfree(route);
			break;
		}
	}
}

static int mctpkey_dev_remove(struct file *file, unsigned long net)
{
	guard(mutex)(&mctpkey_mutex);
	if (net >= MCTPKEY_NETS || !mctpkey_devs[net])
		return -ENODEV;
	mctpkey_remove_routes(mctpkey_devs[net]);
	kfree(mctpkey_devs[net]);
	mctpkey_devs[net] = NULL;
	return 0;
}

static int mctpkey_route_add(struct file *file, unsigned long arg)
{
	struct mctpkey_route *route;
	struct mctpkey_dev *dev;

	guard(mutex)(&mctpkey_mutex);
	dev = mctpkey_devs[IOCTAB_HIGH(arg) % MCTPKEY_NETS];
	if (!dev)
		return -ENODEV;
	route = kzalloc(sizeof(*route), GFP_KERNEL);
	if (!route)
		return -ENOMEM;
	route->eid = IOCTAB_LOW(arg);
	route->dev = dev;
	list_add_tail(&route->node, &mctpkey_routes);
	return 0;
}

static int mctpkey_output(struct file *file, unsigned long eid)
{
	u8 header[4] = { 1, eid, 8, 0xc8 };
	struct mctpkey_route *route;

	guard(mutex)(&mctpkey_mutex);
	list_for_each_entry(route, &mctpkey_routes, node) {
		if (route->eid == eid) {
			route->dev->last_pec = route->dev->binding->pec(0, header, sizeof(header));
			return 0;
		}
	}
	return -EHOSTUNREACH;
}

static int mctpkey_queue(struct file *file, unsigned long text)
{
	struct mctpkey_datagram *datagram = kzalloc(sizeof(*datagram), GFP_KERNEL);

	if (!datagram)
		return -ENOMEM;
	if (strncpy_from_user(datagram->data, (char __user *)text, sizeof(datagram->data)) < 0) {
		kfree(datagram);
		return -EFAULT;
	}
	guard(mutex)(&mctpkey_mutex);
	list_add_tail(&datagram->node, &mctpkey_datagrams);
	return 0;
}

static void mctpkey_expire(struct timer_list *timer)
{
	struct mctpkey *key = from_timer(key, timer, expiry);

	guard(spinlock)(&mctpkey_lock);
	key->stats->expired++;
	mctpkey_tags[key->tag] = NULL;
	kfree_sensitive(key);
}

static int mctpkey_alloc_tag(struct file *file, unsigned long arg)
{
	unsigned int tag = IOCTAB_HIGH(arg) % MCTPKEY_TAGS;
	struct mctpkey *key;

	guard(spinlock_bh)(&mctpkey_lock);
	if (mctpkey_tags[tag])
		return -EBUSY;
	key = kzalloc(sizeof(*key), GFP_ATOMIC);
	if (!key)
		return -ENOMEM;
	key->tag = tag;
	key->stats = &mctpkey_stats;
	timer_setup(&key->expiry, mctpkey_expire, TIMER_PINNED);
	mod_timer(&key->expiry, jiffies + msecs_to_jiffies(IOCTAB_LOW(arg)));
	mctpkey_tags[tag] = key;
	mctpkey_last = tag;
	return 0;
}

/* Sends the request of a tag again, while the bus is lost in arbitration. */
static int mctpkey_resend(struct file *file, unsigned long arg)
{
	struct mctpkey *key;

	scoped_guard(spinlock_bh, &mctpkey_lock)
		key = mctpkey_tags[IOCTAB_HIGH(arg) % MCTPKEY_TAGS];
	if (!key)
		return -ENOENT;
	for (unsigned int tries = IOCTAB_LOW(arg); tries; tries--) {
		usleep_range(2000, 2200);
		key->stats->packets++;
	}
	return 0;
}

static ssize_t mctpkey_fragment(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	u8 fragment[MCTPKEY_MAX_MSG], total;
	struct mctpkey *key;

	if (len > sizeof(fragment))
		return -EMSGSIZE;
	if (copy_from_user(fragment, buf, len))
		return -EFAULT;
	guard(spinlock_bh)(&mctpkey_lock);
	key = mctpkey_tags[mctpkey_last];
	if (!key)
		return -ENOENT;
	total = key->len + len;
	if (total > MCTPKEY_MAX_MSG)
		return -EMSGSIZE;
	key->stats->packets++;
	memcpy(key->message + key->len, fragment, len);
	key->len = total;
	return len;
}

static const ioctab_handler mctpkey_handlers[] = {
	mctpkey_dev_add, mctpkey_dev_remove, mctpkey_route_add, mctpkey_output, mctpkey_queue,
	mctpkey_alloc_tag, mctpkey_resend,
};

DEFINE_IOCTAB(mctpkey, .write = mctpkey_fragment);
module_misc_device(mctpkey_misc);

MODULE_DESCRIPTION("Management bus routes and tags");
MODULE_LICENSE("GPL");
