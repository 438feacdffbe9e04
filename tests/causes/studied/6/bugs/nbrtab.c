// SPDX-License-Identifier: GPL-2.0
/* A table of link-layer neighbours. */
#include <linux/hashtable.h>
#include <linux/refcount.h>
#include <linux/timer.h>
#include "numbered.h"

#define NBR_QUEUE	24

enum { NBR_ETHER, NBR_LOOPBACK, NBR_TUNNEL, NBR_INFINIBAND, NBR_LINKS };

struct nbr_link {
	unsigned int addr_len, header_len;
};

struct nbr {
	struct hlist_node node;
	refcount_t ref;
	u32 addr;
	const struct nbr_link *link;
	struct timer_list timer;
	struct rcu_head rcu;
	unsigned long probe_bytes;
	unsigned int queued;
	void *queue[NBR_QUEUE];
	u8 lladdr[32];
};

static const struct nbr_link nbr_ether = { 6, 14 }, nbr_loopback = { 6, 0 }, nbr_ib = { 20, 4 };
static const struct nbr_link *nbr_links[NBR_LINKS] = {
	[NBR_ETHER] = &nbr_ether,
	[NBR_LOOPBACK] = &nbr_loopback,
	[NBR_INFINIBAND] = &nbr_ib,
};

static DEFINE_HASHTABLE(nbr_hash, 4);
static DEFINE_MUTEX(nbr_lock);

static void nbr_free_rcu(struct rcu_head *rcu)
{
	struct nbr *n = container_of(rcu, struct nbr, rcu);

	while (n->queued)
		kfree(n->queue[--n->queued]);
	kfree(n);
}

static void nbr_put(struct nbr *n)
{
	if (refcount_dec_and_test(&n->ref))
		call_rcu(&n->rcu, nbr_free_rcu);
}

static struct nbr *nbr_lookup(u32 addr)
{
	struct nbr *n;

	guard(rcu)();
	hash_for_each_possible_rcu(nbr_hash, n, node, addr) {
		if (n->addr == addr && refcount_inc_not_zero(&n->ref))
			return n;
	}
	return NULL;
}

static void nbr_probe(struct timer_list *timer)
{
	struct nbr *n = from_timer(n, timer, timer);

	n->probe_bytes += n->link->header_len + 2 * n->link->addr_len;
}

static int nbr_add(struct file *file, unsigned long addr)
{
	struct nbr *n = kzalloc(sizeof(*n), GFP_KERNEL);

	if (!n)
		return -ENOMEM;
	n->addr = addr;
	n->link = &nbr_ether;
	refcount_set(&n->ref, 1);
	timer_setup(&n->timer, nbr_probe, 0);
	guard(mutex)(&nbr_lock);
	hash_add_rcu(nbr_hash, &n->node, n->addr);
	return 0;
}

static int nbr_remove(struct file *file, unsigned long addr)
{
	struct nbr *n;

	guard(mutex)(&nbr_lock);
	n = nbr_lookup(addr);
	if (!n)
		return -ENOENT;
	hash_del_rcu(&n->node);
	timer_shutdown_sync(&n->timer);
	refcount_dec(&n->ref);
	nbr_put(n);
	return 0;
}

static int nbr_solicit(struct file *file, unsigned long ms)
{
	struct nbr *n = nbr_lookup(file->f_pos);

	if (!n)
		return -ENOENT;
	mod_timer(&n->timer, jiffies + msecs_to_jiffies(ms));
	nbr_put(n);
	return 0;
}

static int nbr_flush(struct file *file, unsigned long subnet)
{
	struct hlist_node *next;
	struct nbr *n;
	int bucket;

	guard(mutex)(&nbr_lock);
	hash_for_each_safe(nbr_hash, bucket, next, n, node) {
		if (n->addr >> 8 != subnet)
			continue;
		hash_del_rcu(&n->node);
		nbr_put(n);
	}
	return 0;
}

static int nbr_set_link(struct file *file, unsigned long type)
{
	struct nbr *n;

	if (type >= NBR_LINKS)
		return -EINVAL;
	n = nbr_lookup(file->f_pos);
	if (!n)
		return -ENOENT;
	n->link = nbr_links[type];
	memset(n->lladdr, 0, sizeof(n->lladdr));
	nbr_put(n);
	return 0;
}

static int nbr_select(struct file *file, unsigned long addr)
{
	file->f_pos = (u32)addr;
	return 0;
}

static int nbr_enqueue(struct nbr *n, void *packet)
{
	guard(mutex)(&nbr_lock);
	if (n->queued == NBR_QUEUE) {
		nbr_put(n);
		return -ENOBUFS;
	}
	n->queue[n->queued++] = packet;
	return 0;
}

static ssize_t nbr_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	void *packet = memdup_user(buf, min(len, 1500));
	int err = -EHOSTUNREACH;
	struct nbr *n;

	if (IS_ERR(packet))
		return PTR_ERR(packet);
	n = nbr_lookup(*pos);
	if (n) {
		err = nbr_enqueue(n, packet);
		nbr_put(n);
	}
	if (err)
		kfree(packet);
	return err ?: len;
}

static const command_fn nbr_commands[] = {
	nbr_add,
	nbr_remove,
	nbr_solicit,
	nbr_flush,
	nbr_set_link,
	nbr_select,
};

static long nbr_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	return run_command(nbr_commands, ARRAY_SIZE(nbr_commands), file, cmd, arg);
}

static const struct file_operations nbr_fops = {
	.owner = THIS_MODULE,
	.write = nbr_write,
	.unlocked_ioctl = nbr_ioctl,
};

static struct miscdevice nbr_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "nbrtab",
	.fops = &nbr_fops,
};

module_misc_device(nbr_device);

MODULE_DESCRIPTION("A table of link-layer neighbours");
MODULE_LICENSE("GPL");
