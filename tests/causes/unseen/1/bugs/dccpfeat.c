// SPDX-License-Identifier: GPL-2.0
/* Datagram connections that negotiate their congestion control. */
#include "cmdnode.h"

#define DCCPFEAT_SOCKS	4
#define DCCPFEAT_PREFS	16

struct dccpfeat_ccid;

struct dccpfeat_ops {
	void (*sent)(struct dccpfeat_ccid *ccid, unsigned int len);
};

struct dccpfeat_ccid {
	const struct dccpfeat_ops *ops;
	unsigned long window, in_flight, history[20];
};

struct dccpfeat_sock {
	bool open;
	u8 preferred;
	struct dccpfeat_ccid *tx, *rx;
};

static struct dccpfeat_sock dccpfeat_socks[DCCPFEAT_SOCKS];
static DEFINE_MUTEX(dccpfeat_lock);

static void dccpfeat_window_sent(struct dccpfeat_ccid *ccid, unsigned int len)
{
	ccid->history[ccid->window++ % ARRAY_SIZE(ccid->history)] = len;
	ccid->in_flight += len;
}

static void dccpfeat_rate_sent(struct dccpfeat_ccid *ccid, unsigned int len)
{
	ccid->window = (ccid->window * 7 + len) / 8;
}

static const struct dccpfeat_ops dccpfeat_ccids[] = {
	{ dccpfeat_window_sent }, { dccpfeat_rate_sent },
};

static struct dccpfeat_ccid *dccpfeat_ccid_new(u8 id)
{
	struct dccpfeat_ccid *ccid = kzalloc(sizeof(*ccid), GFP_KERNEL);

	if (ccid)
		ccid->ops = &dccpfeat_ccids[id & 1];
	return ccid;
}

static int dccpfeat_connect(struct dccpfeat_sock *sk)
{
	if (sk->open)
		return -EISCONN;
	sk->tx = dccpfeat_ccid_new(sk->preferred);
	if (!sk->tx)
		return -ENOMEM;
	sk->open = true;
	return 0;
}

static long dccpfeat_open(struct file *file, unsigned long id)
{
	guard(mutex)(&dccpfeat_lock);
	return dccpfeat_connect(&dccpfeat_socks[id % DCCPFEAT_SOCKS]);
}

/* The receiving half is set up by the first packet from the peer. */
static long dccpfeat_receive(struct file *file, unsigned long id)
{
	struct dccpfeat_sock *sk = &dccpfeat_socks[id % DCCPFEAT_SOCKS];

	guard(mutex)(&dccpfeat_lock);
	if (!sk->open)
		return -ENOTCONN;
	if (!sk->rx)
		sk->rx = dccpfeat_ccid_new(sk->preferred);
	if (!sk->rx)
		return -ENOMEM;
	sk->rx->ops->sent(sk->rx, 24);
	return 0;
}

static long dccpfeat_send(struct file *file, unsigned long id)
{
	struct dccpfeat_sock *sk = &dccpfeat_socks[id % DCCPFEAT_SOCKS];

	guard(mutex)(&dccpfeat_lock);
	if (!sk->open)
		return -ENOTCONN;
	sk->tx->ops->sent(sk->tx, 536);
	return 0;
}

/* Socket 0 is the listener. */
static long dccpfeat_accept(struct file *file, unsigned long id)
{
	struct dccpfeat_sock *child = &dccpfeat_socks[id % DCCPFEAT_SOCKS];

	guard(mutex)(&dccpfeat_lock);
	if (child->open || !dccpfeat_socks[0].open)
		return -EINVAL;
	*child = dccpfeat_socks[0];
	child->open = false;
	return dccpfeat_connect(child);
}

static long dccpfeat_disconnect(struct file *file, unsigned long id)
{
	struct dccpfeat_sock *sk = &dccpfeat_socks[id % DCCPFEAT_SOCKS];

	guard(mutex)(&dccpfeat_lock);
	kfree_sensitive(sk->tx);
	kfree_sensitive(sk->rx);
	*sk = (struct dccpfeat_sock){};
	return 0;
}

static long dccpfeat_get_info(struct file *file, unsigned long id)
{
	struct dccpfeat_sock *sk = &dccpfeat_socks[id % DCCPFEAT_SOCKS];
	char line[48];

	guard(mutex)(&dccpfeat_lock);
	if (!sk->open)
		return -ENOTCONN;
	snprintf(line, sizeof(line), "tx %lu/%lu", sk->tx->in_flight, sk->tx->window);
	pr_debug("%s\n", line);
	return strlen(line) + sk->rx->window;
}

static ssize_t dccpfeat_set_prefs(struct file *file, const char __user *buf, size_t len,
				  loff_t *pos)
{
	u8 *option __free(kfree) = memdup_user(buf, min_t(size_t, len, 255));
	char prefs[DCCPFEAT_PREFS] = {};
	unsigned int count = 0;

	if (IS_ERR(option))
		return PTR_ERR(no_free_ptr(option));
	for (int i = 0; i < min_t(size_t, len, 255); i++) {
		if (option[i] >= '0' && option[i] <= '9')
			prefs[count++] = option[i] - '0';
	}
	guard(mutex)(&dccpfeat_lock);
	dccpfeat_socks[0].preferred = !!memchr(prefs, 3, count);
	return len;
}

static const cmdnode_fn dccpfeat_cmds[] = {
	dccpfeat_open, dccpfeat_receive, dccpfeat_send, dccpfeat_accept, dccpfeat_disconnect,
	dccpfeat_get_info,
};

DEFINE_CMDNODE(dccpfeat, .write = dccpfeat_set_prefs);
module_misc_device(dccpfeat_misc);

MODULE_DESCRIPTION("Datagram connections that negotiate their congestion control");
MODULE_LICENSE("GPL");
