// SPDX-License-Identifier: GPL-2.0
/* An encrypted link, with keys that are read under RCU and peers that are counted. */
#include <linux/kref.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/rculist.h>
#include <linux/slab.h>
#include "argument.h"

#define WINDOWS		40
#define WINDOW_BYTES	1024
#define MIN_MTU		68

enum {
	ADD_KEY = 100, USE_KEY, DELETE_KEY, ADD_PEER, CONNECT, SET_MTU, KEEPALIVE, REMOVE_PEER,
	RESET_WINDOWS, SETTLE
};

struct seclink_cipher {
	unsigned int rounds;
	u8 (*mix)(u8 byte, u8 key);
};

struct seclink_key {
	struct list_head node;
	const struct seclink_cipher *cipher;
	u32 id;
	u64 packets;
	struct rcu_head rcu;
	u8 schedule[240];
};

struct seclink_route {
	u32 gateway;
	u64 bytes;
};

struct seclink_peer {
	struct list_head node;
	struct kref users;
	u32 id;
	u32 mtu;
	unsigned long seen;
	struct seclink_route *route;
	u8 certificate[800];
};

static DEFINE_MUTEX(seclink_lock);
static LIST_HEAD(keys);
static LIST_HEAD(peers);
static struct seclink_key __rcu *sending_key;
static unsigned long *windows[WINDOWS];

static u8 seclink_rotate(u8 byte, u8 key)
{
	return rol8(byte ^ key, 3);
}

static const struct seclink_cipher rotor = { 2, seclink_rotate };

static struct seclink_key *seclink_find_key(u32 id)
{
	struct seclink_key *key;

	list_for_each_entry(key, &keys, node) {
		if (key->id == id)
			return key;
	}
	return NULL;
}

static noinline int seclink_add_key(u32 id)
{
	struct seclink_key *key = kzalloc(sizeof(*key), GFP_KERNEL);

	if (!key)
		return -ENOMEM;
	key->id = id;
	key->cipher = &rotor;
	memset(key->schedule, id, sizeof(key->schedule));
	list_add_rcu(&key->node, &keys);
	return 0;
}

static noinline int seclink_use_key(u32 id)
{
	struct seclink_key *key = seclink_find_key(id);

	if (!key)
		return -ENOENT;
	rcu_assign_pointer(sending_key, key);
	return 0;
}

static void seclink_key_reclaim(struct rcu_head *rcu)
{
	kfree_sensitive(container_of(rcu, struct seclink_key, rcu));
}

static noinline int seclink_delete_key(u32 id)
{
	struct seclink_key *key = seclink_find_key(id);

	if (!key)
		return -ENOENT;
	list_del_rcu(&key->node);
	call_rcu(&key->rcu, seclink_key_reclaim);
	return 0;
}

static noinline void seclink_encrypt(u8 *data, size_t size)
{
	struct seclink_key *key;

	guard(rcu)();
	key = rcu_dereference(sending_key);
	if (!key)
		return;
	for (unsigned int round = 0; round < key->cipher->rounds; round++) {
		for (size_t i = 0; i < size; i++)
			data[i] = key->cipher->mix(data[i], key->schedule[i]);
	}
	key->packets++;
}

static void seclink_peer_release(struct kref *users)
{
	struct seclink_peer *peer = container_of(users, struct seclink_peer, users);

	kfree(peer->route);
	kfree(peer);
}

static void seclink_peer_put(struct seclink_peer *peer)
{
	kref_put(&peer->users, seclink_peer_release);
}

static struct seclink_peer *__seclink_peer(u32 id)
{
	struct seclink_peer *peer;

	list_for_each_entry(peer, &peers, node) {
		if (peer->id == id)
			return peer;
	}
	return NULL;
}

static noinline struct seclink_peer *seclink_peer_get(u32 id)
{
	struct seclink_peer *peer = __seclink_peer(id);

	if (peer)
		kref_get(&peer->users);
	return peer;
}

static noinline int seclink_add_peer(u32 id)
{
	struct seclink_peer *peer __free(kfree) = kzalloc(sizeof(*peer), GFP_KERNEL);

	if (!peer)
		return -ENOMEM;
	peer->route = kzalloc(sizeof(*peer->route), GFP_KERNEL);
	if (!peer->route)
		return -ENOMEM;
	kref_init(&peer->users);
	peer->id = id;
	peer->mtu = 1420;
	list_add(&no_free_ptr(peer)->node, &peers);
	return 0;
}

static noinline int seclink_connect(struct file *file, u32 id)
{
	if (file->private_data)
		return -EISCONN;
	file->private_data = seclink_peer_get(id);
	return file->private_data ? 0 : -ENOENT;
}

/* The low half of the request is the MTU, and 0 leaves it as it is. */
static noinline int seclink_set_mtu(u32 request)
{
	struct seclink_peer *peer = __seclink_peer(request >> 16);
	u16 mtu = request;

	if (!peer)
		return -ENOENT;
	if (!mtu) {
		mtu = peer->mtu;
		seclink_peer_put(peer);
		return mtu;
	}
	peer->mtu = max(mtu, MIN_MTU);
	return peer->mtu;
}

static noinline int seclink_keepalive(u32 id)
{
	struct seclink_peer *peer = seclink_peer_get(id);

	if (!peer)
		return -ENOENT;
	peer->seen = jiffies;
	peer->route->bytes += 32;
	seclink_peer_put(peer);
	return 0;
}

static noinline int seclink_remove_peer(u32 id)
{
	struct seclink_peer *peer = __seclink_peer(id);

	if (!peer)
		return -ENOENT;
	list_del(&peer->node);
	seclink_peer_put(peer);
	return 0;
}

static noinline int seclink_reset_windows(void)
{
	for (int i = 0; i < WINDOWS; i++) {
		if (!windows[i])
			windows[i] = kmalloc(WINDOW_BYTES, GFP_KERNEL);
		if (!windows[i])
			return -ENOMEM;
		memset(windows[i], 0, WINDOW_BYTES);
	}
	return 0;
}

static ssize_t seclink_write(struct file *file, const char __user *from, size_t size,
			     loff_t *position)
{
	struct seclink_peer *peer = file->private_data;
	u8 packet[64];

	size = min(size, sizeof(packet));
	if (copy_from_user(packet, from, size))
		return -EFAULT;
	seclink_encrypt(packet, size);
	if (peer)
		peer->route->bytes += size;
	return size;
}

static long seclink_ioctl(struct file *file, unsigned int command, unsigned long arg)
{
	unsigned int number;
	int error = get_argument(arg, &number);

	if (error)
		return error;
	guard(mutex)(&seclink_lock);
	switch (command) {
	case ADD_KEY:
		return seclink_add_key(number);
	case USE_KEY:
		return seclink_use_key(number);
	case DELETE_KEY:
		return seclink_delete_key(number);
	case ADD_PEER:
		return seclink_add_peer(number);
	case CONNECT:
		return seclink_connect(file, number);
	case SET_MTU:
		return seclink_set_mtu(number);
	case KEEPALIVE:
		return seclink_keepalive(number);
	case REMOVE_PEER:
		return seclink_remove_peer(number);
	case RESET_WINDOWS:
		return seclink_reset_windows();
	case SETTLE:
		rcu_barrier();
		return 0;
	}
	return -ENOTTY;
}

static int seclink_open(struct inode *inode, struct file *file)
{
	file->private_data = NULL;
	return 0;
}

static int seclink_release(struct inode *inode, struct file *file)
{
	if (file->private_data)
		seclink_peer_put(file->private_data);
	return 0;
}

static const struct file_operations seclink_fops = {
	.owner = THIS_MODULE,
	.open = seclink_open,
	.release = seclink_release,
	.write = seclink_write,
	.unlocked_ioctl = seclink_ioctl,
};

static struct miscdevice seclink_device = { MISC_DYNAMIC_MINOR, "seclink", &seclink_fops };
module_misc_device(seclink_device);

MODULE_DESCRIPTION("An encrypted link");
MODULE_LICENSE("GPL");
