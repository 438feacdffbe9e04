// SPDX-License-Identifier: GPL-2.0
/* The contexts of a GTP tunnel. A secondary context uses the route of its primary. */
#include <linux/hashtable.h>
#include <linux/unaligned.h>
#include "miscfront.h"

#define GTT_BASE_HEADER	12
#define GTT_MAX_HEADER	96

struct gtt_link {
	atomic_long_t packets, bytes;
};

struct gtt_route {
	u32 peer, mtu;
	unsigned long resolved;
	struct gtt_link *link;
	u8 next_hop[16];
};

struct gtt_pdp {
	struct hlist_node hash;
	u32 teid, primary;
	struct gtt_route *route;
	u8 *header;
	unsigned int header_len;
	atomic_t sequence;
	unsigned long created;
	struct rcu_head rcu;
};

struct gtt_packet {
	struct list_head node;
	u8 data[];
};

/* Guards changes to all below. */
static DEFINE_MUTEX(gtt_mutex);
static DEFINE_HASHTABLE(gtt_contexts, 4);
static LIST_HEAD(gtt_paging_queue);
static u32 gtt_last_teid;
static struct gtt_link gtt_uplink;

static struct gtt_pdp *gtt_pdp_find(u32 teid)
{
	struct gtt_pdp *pdp;

	hash_for_each_possible_rcu(gtt_contexts, pdp, hash, teid, lockdep_is_held(&gtt_mutex)) {
		if (pdp->teid == teid)
			return pdp;
	}
	return NULL;
}

static struct gtt_pdp *gtt_pdp_alloc(void)
{
	struct gtt_pdp *pdp = kzalloc(sizeof(*pdp), GFP_KERNEL);

	if (!pdp)
		return NULL;
	pdp->header = kzalloc(GTT_MAX_HEADER, GFP_KERNEL);
	if (!pdp->header) {
		kfree(pdp);
		return NULL;
	}
	pdp->teid = ++gtt_last_teid;
	pdp->created = jiffies;
	pdp->header[0] = 0x32;
	put_unaligned_be32(pdp->teid, pdp->header + 4);
	pdp->header_len = GTT_BASE_HEADER;
	return pdp;
}

static void gtt_pdp_reclaim(struct rcu_head *rcu)
{
	struct gtt_pdp *pdp = container_of(rcu, struct gtt_pdp, rcu);

	kfree(pdp->route);
	kfree(pdp->header);
	kfree(pdp);
}

static void gtt_pdp_remove(struct gtt_pdp *pdp)
{
	hash_del_rcu(&pdp->hash);
	call_rcu(&pdp->rcu, gtt_pdp_reclaim);
}

static struct gtt_route *gtt_resolve(u32 peer)
{
	struct gtt_route *route = kzalloc(sizeof(*route), GFP_KERNEL);

	if (!route)
		return NULL;
	/* A peer outside our own network has to be asked for. */
	if (peer > 0xff)
		msleep(20);
	route->peer = peer;
	route->mtu = 1400;
	route->resolved = jiffies;
	route->link = &gtt_uplink;
	return route;
}

static long gtt_add_primary(unsigned long peer)
{
	struct gtt_pdp *pdp;

	guard(mutex)(&gtt_mutex);
	pdp = gtt_pdp_alloc();
	if (!pdp)
		return -ENOMEM;
	hash_add_rcu(gtt_contexts, &pdp->hash, pdp->teid);
	pdp->route = gtt_resolve(peer);
	if (!pdp->route) {
		gtt_pdp_remove(pdp);
		return -EHOSTUNREACH;
	}
	return pdp->teid;
}

static long gtt_add_secondary(unsigned long teid)
{
	struct gtt_pdp *primary, *pdp;

	guard(mutex)(&gtt_mutex);
	primary = gtt_pdp_find(teid);
	if (!primary || primary->primary)
		return -ENOENT;
	pdp = gtt_pdp_alloc();
	if (!pdp)
		return -ENOMEM;
	pdp->primary = teid;
	pdp->route = primary->route;
	hash_add_rcu(gtt_contexts, &pdp->hash, pdp->teid);
	return pdp->teid;
}

/* A context takes its secondary ones with it. */
static long gtt_delete(unsigned long teid)
{
	struct hlist_node *next;
	struct gtt_pdp *pdp;
	int bucket;

	guard(mutex)(&gtt_mutex);
	if (!gtt_pdp_find(teid))
		return -ENOENT;
	hash_for_each_safe(gtt_contexts, bucket, next, pdp, hash) {
		if (pdp->teid == teid || pdp->primary == teid)
			gtt_pdp_remove(pdp);
	}
	return 0;
}

static long gtt_xmit(unsigned long teid)
{
	struct gtt_pdp *pdp;

	guard(rcu)();
	pdp = gtt_pdp_find(teid);
	if (!pdp)
		return -ENOENT;
	atomic_inc(&pdp->sequence);
	atomic_long_inc(&pdp->route->link->packets);
	atomic_long_add(pdp->header_len + pdp->route->mtu, &pdp->route->link->bytes);
	return 0;
}

/* The argument points to "TEID:EXTENSION". */
static long gtt_set_extension(unsigned long arg)
{
	char line[128], *body = line;
	struct gtt_pdp *pdp;
	size_t len;
	u32 teid;

	if (strncpy_from_user(line, (const char __user *)arg, sizeof(line)) < 0)
		return -EFAULT;
	line[sizeof(line) - 1] = 0;
	if (kstrtou32(strsep(&body, ":"), 10, &teid) || !body)
		return -EINVAL;
	len = strlen(body);
	if (len % 4 || len > GTT_MAX_HEADER)
		return -EINVAL;
	guard(mutex)(&gtt_mutex);
	pdp = gtt_pdp_find(teid);
	if (!pdp)
		return -ENOENT;
	memcpy(pdp->header + GTT_BASE_HEADER, body, len);
	pdp->header[0] |= 4;
	pdp->header_len = GTT_BASE_HEADER + len;
	return 0;
}

/* Holds a packet for a handset that is being paged. */
static ssize_t gtt_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct gtt_packet *packet;

	if (len > 1400)
		return -EMSGSIZE;
	packet = kmalloc(struct_size(packet, data, len), GFP_KERNEL);
	if (!packet)
		return -ENOMEM;
	if (copy_from_user(packet->data, buf, len)) {
		kfree(packet);
		return -EFAULT;
	}
	guard(mutex)(&gtt_mutex);
	list_add_tail(&packet->node, &gtt_paging_queue);
	return len;
}

static const ioctl_handler_t gtt_ioctls[] = {
	gtt_add_primary, gtt_add_secondary, gtt_delete, gtt_xmit, gtt_set_extension,
};

DEFINE_MISC_FRONT(gtt);
module_misc_device(gtt_misc);

MODULE_DESCRIPTION("GTP tunnel contexts");
MODULE_LICENSE("GPL");
