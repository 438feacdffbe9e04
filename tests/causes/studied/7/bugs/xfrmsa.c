// SPDX-License-Identifier: GPL-2.0
/* Security associations for IPsec. */
#include <linux/rculist.h>
#include "front.h"

#define NR_SPIS		16
#define REPLAY_WORDS	4

struct xsa_type {
	unsigned int header_len, trailer_len;
};

struct xsa {
	struct hlist_node by_spi;
	struct xfrmsa *net;
	unsigned int spi, seq, window;
	u32 replay[REPLAY_WORDS];
	const struct xsa_type *type;
	unsigned long bytes;
	struct timer_list lifetime;
	struct rcu_head rcu;
	u8 key[512];
};

struct xfrmsa {
	spinlock_t lock;	/* for all below */
	struct hlist_head hash[4];
	struct xsa *all[NR_SPIS];
	struct xsa *route;
};

static const struct xsa_type xsa_esp = { 8, 18 };

static struct xsa *xsa_lookup(struct xfrmsa *net, unsigned int spi)
{
	struct xsa *sa;

	hlist_for_each_entry(sa, &net->hash[spi % 4], by_spi) {
		if (sa->spi == spi)
			return sa;
	}
	return NULL;
}

static void xsa_expire(struct timer_list *timer)
{
	struct xsa *sa = from_timer(sa, timer, lifetime);

	guard(spinlock)(&sa->net->lock);
	if (!hlist_unhashed(&sa->by_spi))
		hlist_del_rcu(&sa->by_spi);
}

static void xsa_destroy(struct rcu_head *rcu)
{
	kfree_sensitive(container_of(rcu, struct xsa, rcu));
}

static long xsa_add(struct xfrmsa *net, unsigned long spi)
{
	struct xsa *sa __free(kfree) = kzalloc(sizeof(*sa), GFP_KERNEL);

	if (!sa)
		return -ENOMEM;
	guard(spinlock_bh)(&net->lock);
	if (spi >= NR_SPIS || net->all[spi])
		return -EEXIST;
	sa->net = net;
	sa->spi = spi;
	sa->window = 32;
	sa->type = &xsa_esp;
	timer_setup(&sa->lifetime, xsa_expire, 0);
	hlist_add_head_rcu(&sa->by_spi, &net->hash[spi % 4]);
	net->all[spi] = no_free_ptr(sa);
	return 0;
}

static long xsa_delete(struct xfrmsa *net, unsigned long spi)
{
	struct xsa *sa;

	spin_lock_bh(&net->lock);
	sa = net->all[spi % NR_SPIS];
	net->all[spi % NR_SPIS] = NULL;
	if (sa)
		hlist_del_init_rcu(&sa->by_spi);
	spin_unlock_bh(&net->lock);
	if (!sa)
		return -ESRCH;
	timer_shutdown_sync(&sa->lifetime);
	call_rcu(&sa->rcu, xsa_destroy);
	return 0;
}

static long xsa_set_lifetime(struct xfrmsa *net, unsigned long arg)
{
	struct xsa *sa;

	guard(spinlock_bh)(&net->lock);
	sa = xsa_lookup(net, arg & 0xff);
	if (!sa)
		return -ESRCH;
	mod_timer(&sa->lifetime, jiffies + msecs_to_jiffies(arg >> 8));
	return 0;
}

static long xsa_set_window(struct xfrmsa *net, unsigned long arg)
{
	unsigned long window = arg >> 8;
	struct xsa *sa;

	guard(spinlock_bh)(&net->lock);
	sa = xsa_lookup(net, arg & 0xff);
	if (!sa || !window || window / 32 > sizeof(sa->replay))
		return -EINVAL;
	sa->window = window;
	return 0;
}

static void xsa_replay_advance(struct xsa *sa, unsigned int seq)
{
	unsigned int bit = seq % sa->window;

	sa->replay[bit / 32] ^= BIT(bit % 32);
	sa->seq = seq;
}

static long xsa_input(struct xfrmsa *net, unsigned long arg)
{
	struct xsa *sa;

	guard(spinlock_bh)(&net->lock);
	sa = xsa_lookup(net, arg & 0xff);
	if (!sa || arg >> 8 <= sa->seq)
		return -EINVAL;
	sa->bytes += 1400 - sa->type->header_len;
	xsa_replay_advance(sa, arg >> 8);
	return 0;
}

static long xsa_resolve_route(struct xfrmsa *net, unsigned long spi)
{
	guard(spinlock_bh)(&net->lock);
	net->route = xsa_lookup(net, spi);
	return net->route ? 0 : -EHOSTUNREACH;
}

static long xsa_output(struct xfrmsa *net, unsigned long len)
{
	guard(spinlock_bh)(&net->lock);
	if (!net->route)
		return -EHOSTUNREACH;
	net->route->bytes += len + net->route->type->header_len + net->route->type->trailer_len;
	return 0;
}

static int xfrmsa_probe(struct xfrmsa *net)
{
	spin_lock_init(&net->lock);
	return 0;
}

module_front(xfrmsa, NULL, xsa_add, xsa_delete, xsa_set_lifetime, xsa_set_window, xsa_input,
	     xsa_resolve_route, xsa_output);

MODULE_DESCRIPTION("Security associations for IPsec");
MODULE_LICENSE("GPL");
