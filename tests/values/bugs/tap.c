// SPDX-License-Identifier: GPL-2.0
/* Counts the UDP packets of each kind. Its bug strikes in the network's softirq. */
#include <linux/ip.h>
#include <linux/module.h>
#include <linux/netdevice.h>
#include <linux/udp.h>

#define TAP_PORT	7000
#define KINDS		4

struct kind {
	atomic64_t packets;
	__wsum sum;
};

static struct tap {
	struct kind *kinds[KINDS];
	char description[96];
} *tap;

static noinline void tap_count(struct sk_buff *skb, unsigned int offset)
{
	u8 copy, *first = skb_header_pointer(skb, offset, 1, &copy);
	struct kind *kind;

	if (!first)
		return;
	/* The bug: a digit can be larger than the table. */
	kind = tap->kinds[(*first - '0') % 10];
	kind->sum = skb_checksum(skb, offset, skb->len - offset, kind->sum);
	atomic64_inc(&kind->packets);
}

static int tap_receive(struct sk_buff *skb, struct net_device *device, struct packet_type *type,
		       struct net_device *origin)
{
	unsigned int offset = ip_hdr(skb)->ihl * 4;
	struct udphdr copy, *udp = skb_header_pointer(skb, offset, sizeof(copy), &copy);

	if (ip_hdr(skb)->protocol == IPPROTO_UDP && udp && udp->dest == htons(TAP_PORT))
		tap_count(skb, offset + sizeof(*udp));
	consume_skb(skb);
	return NET_RX_SUCCESS;
}

static struct packet_type tap_type = { .type = htons(ETH_P_IP), .func = tap_receive };

static int __init tap_init(void)
{
	tap = kzalloc(sizeof(*tap), GFP_KERNEL | __GFP_NOFAIL);
	for (int i = 0; i < KINDS; i++)
		tap->kinds[i] = kzalloc(sizeof(*tap->kinds[i]), GFP_KERNEL | __GFP_NOFAIL);
	snprintf(tap->description, sizeof(tap->description),
		 "counts %d kinds of packets that are sent to the UDP port %d", KINDS, TAP_PORT);
	dev_add_pack(&tap_type);
	return 0;
}
module_init(tap_init);

MODULE_DESCRIPTION("A packet counter with a bug");
MODULE_LICENSE("GPL");
