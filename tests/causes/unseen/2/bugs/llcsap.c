// SPDX-License-Identifier: GPL-2.0
/* Sockets and access points of a link layer. */
#include "miscnode.h"

#define LLCSAP_SOCKS	8
#define LLCSAP_BUCKETS	4

struct llcsap_netif {
	unsigned long tx_frames;
	bool up;
};

struct llcsap_sap {
	refcount_t refs;
	struct llcsap_netif *netif;
	u8 multicast[64][6];
};

struct llcsap_sock {
	struct hlist_node hash;
	struct timer_list ack_timer;
	struct llcsap_netif *netif;
	struct llcsap_sap *sap;
	unsigned int port, unacked;
	bool bound;
};

static DEFINE_SPINLOCK(llcsap_lock);
static struct llcsap_netif llcsap_netifs[3] = { { .up = true }, { .up = true } };
static struct llcsap_sock *llcsap_socks[LLCSAP_SOCKS];
static struct hlist_head llcsap_hash[LLCSAP_BUCKETS];
static struct miscnode_log llcsap_frames;

static void llcsap_sap_put(struct llcsap_sap *sap)
{
	if (sap && refcount_dec_and_test(&sap->refs))
		kfree(sap);
}

static void llcsap_ack_timeout(struct timer_list *timer)
{
	struct llcsap_sock *sock = from_timer(sock, timer, ack_timer);

	guard(spinlock)(&llcsap_lock);
	if (sock->bound && sock->unacked) {
		sock->netif->tx_frames += sock->unacked;
		sock->unacked = 0;
	}
}

static struct llcsap_sock *llcsap_alloc(unsigned long id)
{
	struct llcsap_sock *sock;

	if (id >= LLCSAP_SOCKS || llcsap_socks[id])
		return NULL;
	sock = kzalloc(sizeof(*sock), GFP_ATOMIC);
	if (sock)
		timer_setup(&sock->ack_timer, llcsap_ack_timeout, 0);
	llcsap_socks[id] = sock;
	return sock;
}

static long llcsap_socket(unsigned long id)
{
	guard(spinlock_bh)(&llcsap_lock);
	return llcsap_alloc(id) ? 0 : -ENOBUFS;
}

/* From the low byte up, the argument is the socket, the interface and the port. */
static long llcsap_bind(unsigned long arg)
{
	unsigned int ifindex = (arg >> 8) & 0xff;
	struct llcsap_sock *sock;

	guard(spinlock_bh)(&llcsap_lock);
	sock = llcsap_socks[arg % LLCSAP_SOCKS];
	if (!sock || ifindex >= ARRAY_SIZE(llcsap_netifs))
		return -EINVAL;
	sock->netif = llcsap_netifs[ifindex].up ? &llcsap_netifs[ifindex] : NULL;
	if (!sock->netif)
		return -ENETDOWN;
	if (sock->bound)
		return -EISCONN;
	sock->sap = kzalloc(sizeof(*sock->sap), GFP_ATOMIC);
	if (!sock->sap)
		return -ENOMEM;
	refcount_set(&sock->sap->refs, 1);
	sock->sap->netif = sock->netif;
	sock->port = arg >> 16;
	sock->bound = true;
	return 0;
}

static long llcsap_listen(unsigned long id)
{
	struct llcsap_sock *sock;

	guard(spinlock_bh)(&llcsap_lock);
	sock = llcsap_socks[id % LLCSAP_SOCKS];
	if (!sock || !sock->bound)
		return -EINVAL;
	hlist_add_head(&sock->hash, &llcsap_hash[sock->port % LLCSAP_BUCKETS]);
	return 0;
}

static struct llcsap_sock *llcsap_lookup(unsigned int port)
{
	struct llcsap_sock *sock;

	hlist_for_each_entry(sock, &llcsap_hash[port % LLCSAP_BUCKETS], hash) {
		if (sock->port == port)
			return sock;
	}
	return NULL;
}

static long llcsap_accept(unsigned long arg)
{
	struct llcsap_sock *listener, *sock;

	guard(spinlock_bh)(&llcsap_lock);
	listener = llcsap_lookup(arg >> 16);
	if (!listener)
		return -ECONNREFUSED;
	sock = llcsap_alloc(arg & 0xff);
	if (!sock)
		return -ENOBUFS;
	sock->netif = listener->netif;
	sock->sap = listener->sap;
	sock->port = listener->port;
	sock->bound = true;
	return 0;
}

static long llcsap_send(unsigned long id)
{
	struct llcsap_sock *sock;

	guard(spinlock_bh)(&llcsap_lock);
	sock = llcsap_socks[id % LLCSAP_SOCKS];
	if (!sock || !sock->bound)
		return -ENOTCONN;
	sock->sap->netif->tx_frames++;
	sock->unacked++;
	mod_timer(&sock->ack_timer, jiffies + msecs_to_jiffies(20));
	return 0;
}

static long llcsap_release(unsigned long id)
{
	struct llcsap_sock *sock;

	scoped_guard(spinlock_bh, &llcsap_lock) {
		sock = llcsap_socks[id % LLCSAP_SOCKS];
		if (!sock)
			return -EBADF;
		llcsap_socks[id % LLCSAP_SOCKS] = NULL;
		hlist_del_init(&sock->hash);
	}
	timer_shutdown_sync(&sock->ack_timer);
	llcsap_sap_put(sock->sap);
	kfree(sock);
	return 0;
}

static ssize_t llcsap_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	return miscnode_keep(&llcsap_frames, buf, len);
}

MISCNODE(llcsap, llcsap_write, llcsap_socket, llcsap_bind, llcsap_listen, llcsap_accept,
	 llcsap_send, llcsap_release);

MODULE_DESCRIPTION("Sockets and access points of a link layer");
MODULE_LICENSE("GPL");
