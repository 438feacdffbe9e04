// SPDX-License-Identifier: GPL-2.0
/* The peers of an encrypted tunnel. */
#include <linux/kref.h>
#include <linux/skbuff.h>
#include <linux/timer.h>
#include "cmdnode.h"

#define WGP_PEERS	4
#define WGP_OVERHEAD	32

struct wgp_suite {
	unsigned int tag_len;
};

struct wgp_keypair {
	struct kref ref;
	const struct wgp_suite *suite;
	u64 nonce;
	u8 keys[64];
	unsigned long replay[128];
};

struct wgp_peer {
	struct timer_list handshake, keepalive;
	struct wgp_keypair *active, *next;
	unsigned int mtu, room, retries, keepalives;
	u8 secrets[256];
};

static const struct wgp_suite wgp_suite = { .tag_len = 16 };
static DEFINE_MUTEX(wgp_mutex);
static struct wgp_peer *wgp_peers[WGP_PEERS];

static void wgp_keypair_free(struct kref *ref)
{
	kfree_sensitive(container_of(ref, struct wgp_keypair, ref));
}

static void wgp_keypair_put(struct wgp_keypair *keys)
{
	if (keys)
		kref_put(&keys->ref, wgp_keypair_free);
}

static void wgp_handshake_expired(struct timer_list *timer)
{
	struct wgp_peer *peer = from_timer(peer, timer, handshake);

	peer->retries++;
}

static void wgp_keepalive_due(struct timer_list *timer)
{
	struct wgp_peer *peer = from_timer(peer, timer, keepalive);

	peer->keepalives++;
	mod_timer(timer, jiffies + msecs_to_jiffies(60));
}

static long wgp_create(unsigned long id)
{
	struct wgp_peer *peer;

	guard(mutex)(&wgp_mutex);
	if (id >= WGP_PEERS || wgp_peers[id])
		return -EINVAL;
	peer = kzalloc(sizeof(*peer), GFP_KERNEL);
	if (!peer)
		return -ENOMEM;
	timer_setup(&peer->handshake, wgp_handshake_expired, 0);
	timer_setup(&peer->keepalive, wgp_keepalive_due, 0);
	peer->mtu = 1420;
	peer->room = peer->mtu + WGP_OVERHEAD;
	wgp_peers[id] = peer;
	return 0;
}

static long wgp_remove(unsigned long id)
{
	struct wgp_peer *peer;

	guard(mutex)(&wgp_mutex);
	peer = wgp_peers[id % WGP_PEERS];
	if (!peer)
		return -ENOENT;
	wgp_peers[id % WGP_PEERS] = NULL;
	timer_shutdown_sync(&peer->handshake);
	wgp_keypair_put(peer->active);
	wgp_keypair_put(peer->next);
	kfree(peer);
	return 0;
}

static long wgp_initiate(unsigned long id)
{
	struct wgp_keypair *keys;
	struct wgp_peer *peer;

	guard(mutex)(&wgp_mutex);
	peer = wgp_peers[id % WGP_PEERS];
	if (!peer || peer->next)
		return -EINVAL;
	keys = kzalloc(sizeof(*keys), GFP_KERNEL);
	if (!keys)
		return -ENOMEM;
	kref_init(&keys->ref);
	keys->suite = &wgp_suite;
	peer->next = keys;
	mod_timer(&peer->handshake, jiffies + 5 * HZ);
	return 0;
}

/* The argument is a flag for a confirmation that came by a data packet, above the peer. */
static long wgp_confirm(unsigned long arg)
{
	struct wgp_keypair *old;
	struct wgp_peer *peer;

	guard(mutex)(&wgp_mutex);
	peer = wgp_peers[arg % WGP_PEERS];
	if (!peer || !peer->next)
		return -EINVAL;
	timer_delete(&peer->handshake);
	old = peer->active;
	peer->active = peer->next;
	if (arg >> 8) {
		__set_bit(0, peer->next->replay);
		wgp_keypair_put(peer->next);
	}
	peer->next = NULL;
	wgp_keypair_put(old);
	return 0;
}

static long wgp_persist(unsigned long id)
{
	guard(mutex)(&wgp_mutex);
	if (!wgp_peers[id % WGP_PEERS])
		return -ENOENT;
	mod_timer(&wgp_peers[id % WGP_PEERS]->keepalive, jiffies + msecs_to_jiffies(60));
	return 0;
}

static long wgp_set_mtu(unsigned long mtu)
{
	if (mtu < 576 || mtu > 9000)
		return -EINVAL;
	guard(mutex)(&wgp_mutex);
	for (int i = 0; i < WGP_PEERS; i++) {
		if (wgp_peers[i])
			wgp_peers[i]->mtu = mtu;
	}
	return 0;
}

/* The argument is the length of a packet, above eight bits of peer. */
static long wgp_send(unsigned long arg)
{
	struct wgp_peer *peer;
	struct sk_buff *skb;

	guard(mutex)(&wgp_mutex);
	peer = wgp_peers[arg % WGP_PEERS];
	if (!peer || !peer->active)
		return -ENOKEY;
	if (arg >> 8 > peer->mtu)
		return -EMSGSIZE;
	skb = alloc_skb(peer->room, GFP_KERNEL);
	if (!skb)
		return -ENOMEM;
	skb_put_data(skb, &peer->active->nonce, sizeof(u64));
	skb_put_zero(skb, (arg >> 8) + peer->active->suite->tag_len);
	peer->active->nonce++;
	consume_skb(skb);
	return 0;
}

DEFINE_CMDNODE(wgpeer, wgp_create, wgp_remove, wgp_initiate, wgp_confirm, wgp_persist, wgp_set_mtu,
	       wgp_send);

static int __init wgp_init(void)
{
	return misc_register(&wgpeer_misc);
}
module_init(wgp_init);
MODULE_DESCRIPTION("Peers of an encrypted tunnel");
MODULE_LICENSE("GPL");
