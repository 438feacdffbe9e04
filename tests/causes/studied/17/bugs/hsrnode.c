// SPDX-License-Identifier: GPL-2.0
/* A redundant Ethernet ring: frames go out on each port, and a table lists the other nodes. */
#include <linux/if_ether.h>
#include <linux/if_vlan.h>
#include <linux/skbuff.h>
#include <linux/timer.h>
#include "frontend.h"

#define HSRNODE_PORTS		4
#define HSRNODE_TAG_LEN		6
#define HSRNODE_PRUNE_PERIOD	msecs_to_jiffies(100)
#define HSRNODE_FORGET_TIME	msecs_to_jiffies(1200)

struct hsrnode_stats {
	unsigned long rx_frames, tx_bytes, nodes_lost;
};

struct hsrnode_port {
	unsigned int index;
	struct hsrnode_stats *stats;
};

struct hsrnode_peer {
	struct list_head list;
	u16 addr, sequence;
	unsigned long seen;
	struct hsrnode_port *last_port;
};

struct hsrnode_ring {
	spinlock_t lock;	/* guards all of the ring */
	struct hsrnode_port *ports[HSRNODE_PORTS];
	struct list_head peers;
	unsigned int header_len, headroom, vlan;
	struct timer_list prune_timer;
};

static struct hsrnode_ring hsrnode_ring;

static int hsrnode_add_port(struct hsrnode_ring *ring, unsigned int index, unsigned int unused)
{
	struct hsrnode_port *port;

	if (ring->ports[index])
		return -EEXIST;
	port = kzalloc(sizeof(*port), GFP_ATOMIC);
	if (!port)
		return -ENOMEM;
	port->stats = kzalloc(sizeof(*port->stats), GFP_ATOMIC);
	if (!port->stats) {
		kfree(port);
		return -ENOMEM;
	}
	port->index = index;
	ring->ports[index] = port;
	return 0;
}

static int hsrnode_del_port(struct hsrnode_ring *ring, unsigned int index, unsigned int unused)
{
	struct hsrnode_port *port = ring->ports[index];

	if (!port)
		return -ENODEV;
	ring->ports[index] = NULL;
	kfree(port->stats);
	kfree(port);
	return 0;
}

static struct hsrnode_peer *hsrnode_get_peer(struct hsrnode_ring *ring, u16 addr)
{
	struct hsrnode_peer *peer;

	list_for_each_entry(peer, &ring->peers, list) {
		if (peer->addr == addr)
			return peer;
	}
	peer = kzalloc(sizeof(*peer), GFP_ATOMIC);
	if (peer) {
		peer->addr = addr;
		list_add(&peer->list, &ring->peers);
	}
	return peer;
}

static void hsrnode_register_frame(struct hsrnode_peer *peer, struct hsrnode_port *port)
{
	peer->seen = jiffies;
	peer->last_port = port;
	port->stats->rx_frames++;
}

static int hsrnode_rx_data(struct hsrnode_ring *ring, unsigned int index, unsigned int addr)
{
	struct hsrnode_peer *peer;

	if (!ring->ports[index])
		return -ENODEV;
	peer = hsrnode_get_peer(ring, addr);
	if (!peer)
		return -ENOMEM;
	hsrnode_register_frame(peer, ring->ports[index]);
	peer->sequence++;
	list_move(&peer->list, &ring->peers);
	return 0;
}

/* A node announces itself when it has restarted. */
static int hsrnode_rx_announce(struct hsrnode_ring *ring, unsigned int index, unsigned int addr)
{
	struct hsrnode_peer *peer;

	if (!ring->ports[index])
		return -ENODEV;
	peer = hsrnode_get_peer(ring, addr);
	if (!peer)
		return -ENOMEM;
	hsrnode_register_frame(peer, ring->ports[index]);
	if (peer->sequence) {
		peer->sequence = 0;
		list_add(&peer->list, &ring->peers);
	}
	return 0;
}

static void hsrnode_prune(struct timer_list *timer)
{
	struct hsrnode_ring *ring = from_timer(ring, timer, prune_timer);
	struct hsrnode_peer *peer, *next;

	spin_lock(&ring->lock);
	list_for_each_entry_safe(peer, next, &ring->peers, list) {
		if (time_before(jiffies, peer->seen + HSRNODE_FORGET_TIME))
			continue;
		peer->last_port->stats->nodes_lost++;
		list_del(&peer->list);
		kfree(peer);
	}
	spin_unlock(&ring->lock);
	mod_timer(timer, jiffies + HSRNODE_PRUNE_PERIOD);
}

static int hsrnode_set_tagging(struct hsrnode_ring *ring, unsigned int index, unsigned int on)
{
	ring->header_len = ETH_HLEN + (on ? HSRNODE_TAG_LEN : 0) + (ring->vlan ? VLAN_HLEN : 0);
	ring->headroom = ring->header_len;
	return 0;
}

static int hsrnode_set_vlan(struct hsrnode_ring *ring, unsigned int index, unsigned int vlan)
{
	if (vlan >= VLAN_N_VID)
		return -EINVAL;
	if (vlan && !ring->vlan)
		ring->header_len += VLAN_HLEN;
	else if (!vlan && ring->vlan)
		ring->header_len -= VLAN_HLEN;
	ring->vlan = vlan;
	return 0;
}

static int hsrnode_xmit(struct hsrnode_ring *ring, unsigned int index, unsigned int len)
{
	struct sk_buff *skb;

	if (len > ETH_DATA_LEN)
		return -EMSGSIZE;
	skb = alloc_skb(ring->headroom + len, GFP_ATOMIC);
	if (!skb)
		return -ENOMEM;
	skb_reserve(skb, ring->headroom);
	skb_put_zero(skb, len);
	memset(skb_push(skb, ring->header_len), 0xff, ring->header_len);
	for (int i = 0; i < HSRNODE_PORTS; i++) {
		if (ring->ports[i])
			ring->ports[i]->stats->tx_bytes += skb->len;
	}
	consume_skb(skb);
	return 0;
}

static int (*const hsrnode_ioctls[])(struct hsrnode_ring *, unsigned int, unsigned int) = {
	hsrnode_add_port, hsrnode_del_port, hsrnode_rx_data, hsrnode_rx_announce,
	hsrnode_set_tagging, hsrnode_set_vlan, hsrnode_xmit,
};

static long hsrnode_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	int err;

	cmd -= FIRST_IOCTL;
	if (cmd >= ARRAY_SIZE(hsrnode_ioctls) || ARG_ID(arg) >= HSRNODE_PORTS)
		return -EINVAL;
	spin_lock_bh(&hsrnode_ring.lock);
	err = hsrnode_ioctls[cmd](&hsrnode_ring, ARG_ID(arg), ARG_VALUE(arg));
	spin_unlock_bh(&hsrnode_ring.lock);
	return err;
}

static int hsrnode_open(struct inode *inode, struct file *file)
{
	mod_timer(&hsrnode_ring.prune_timer, jiffies + HSRNODE_PRUNE_PERIOD);
	return 0;
}

static const struct file_operations hsrnode_fops = {
	.owner = THIS_MODULE,
	.open = hsrnode_open,
	.unlocked_ioctl = hsrnode_ioctl,
};

static struct miscdevice hsrnode_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "hsrnode",
	.fops = &hsrnode_fops,
};

static int __init hsrnode_init(void)
{
	struct hsrnode_ring *ring = &hsrnode_ring;

	spin_lock_init(&ring->lock);
	INIT_LIST_HEAD(&ring->peers);
	timer_setup(&ring->prune_timer, hsrnode_prune, 0);
	ring->header_len = ETH_HLEN;
	ring->headroom = ETH_HLEN;
	return misc_register(&hsrnode_misc);
}
module_init(hsrnode_init);

MODULE_DESCRIPTION("Redundant Ethernet ring");
MODULE_LICENSE("GPL");
