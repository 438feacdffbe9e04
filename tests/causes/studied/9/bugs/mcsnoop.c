// SPDX-License-Identifier: GPL-2.0
/* Multicast snooping for a switch. An ioctl's value is PORT << 16 | group or setting. */
#include <linux/hashtable.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/rculist.h>
#include <linux/slab.h>

#define MCSNOOP_FIRST_IOCTL	100
#define MCSNOOP_PORTS		8
#define MCSNOOP_ROUTER_TIME	msecs_to_jiffies(40)
#define MCSNOOP_QUERY_DELAY	msecs_to_jiffies(8)
#define MCSNOOP_MAX_OPTION	255
#define MCSNOOP_FILTERS		256

struct mcsnoop_port {
	unsigned int number;
	bool fast_leave;
	struct list_head members;
	struct list_head router;
	struct timer_list router_timer;
	u64 forwarded, queries;
};

struct mcsnoop_member {
	struct hlist_node hash;
	struct list_head of_port;
	struct mcsnoop_port *port;
	u32 group;
	unsigned long joined;
	u64 packets;
	struct rcu_head rcu;
};

struct mcsnoop_option {
	u8 type;
	u8 len;		/* with these two bytes */
	u8 data[];
};

static DEFINE_SPINLOCK(mcsnoop_lock);
static DEFINE_HASHTABLE(mcsnoop_groups, 4);
static LIST_HEAD(mcsnoop_routers);
static struct mcsnoop_port *mcsnoop_ports;
static atomic_t mcsnoop_nr_members;
static u8 mcsnoop_options[1024];
static unsigned int mcsnoop_options_len;
static void *mcsnoop_filters[MCSNOOP_FILTERS];
static unsigned int mcsnoop_nr_filters;

static struct mcsnoop_member *mcsnoop_find(struct mcsnoop_port *port, u32 group)
{
	struct mcsnoop_member *member;

	hash_for_each_possible(mcsnoop_groups, member, hash, group) {
		if (member->group == group && member->port == port)
			return member;
	}
	return NULL;
}

static void mcsnoop_member_free(struct rcu_head *rcu)
{
	kfree(container_of(rcu, struct mcsnoop_member, rcu));
	atomic_dec(&mcsnoop_nr_members);
}

static void mcsnoop_member_del(struct mcsnoop_member *member)
{
	hash_del_rcu(&member->hash);
	list_del(&member->of_port);
	call_rcu(&member->rcu, mcsnoop_member_free);
}

static long mcsnoop_join(struct mcsnoop_port *port, u16 group)
{
	struct mcsnoop_member *member = mcsnoop_find(port, group);

	if (!member) {
		member = kzalloc(sizeof(*member), GFP_ATOMIC);
		if (!member)
			return -ENOMEM;
		member->port = port;
		member->group = group;
		list_add(&member->of_port, &port->members);
		hash_add_rcu(mcsnoop_groups, &member->hash, member->group);
		atomic_inc(&mcsnoop_nr_members);
	}
	member->joined = jiffies;
	return 0;
}

static long mcsnoop_leave(struct mcsnoop_port *port, u16 group)
{
	struct mcsnoop_member *member = mcsnoop_find(port, group);

	if (!member)
		return -ENOENT;
	if (port->fast_leave) {
		hash_del_rcu(&member->hash);
		call_rcu(&member->rcu, mcsnoop_member_free);
		return 0;
	}
	port->queries++;
	mcsnoop_member_del(member);
	return 0;
}

static long mcsnoop_set_fast_leave(struct mcsnoop_port *port, u16 on)
{
	port->fast_leave = on;
	return 0;
}

static long mcsnoop_forward(struct mcsnoop_port *from, u16 group)
{
	struct mcsnoop_member *member;
	struct mcsnoop_port *port;

	guard(rcu)();
	hash_for_each_possible_rcu(mcsnoop_groups, member, hash, (u32)group) {
		if (member->group == group && member->port != from) {
			member->packets++;
			member->port->forwarded++;
		}
	}
	list_for_each_entry(port, &mcsnoop_routers, router)
		port->forwarded += port != from;
	return 0;
}

static void mcsnoop_router_expired(struct timer_list *timer)
{
	struct mcsnoop_port *port = from_timer(port, timer, router_timer);

	guard(spinlock)(&mcsnoop_lock);
	if (!timer_pending(timer) && !list_empty(&port->router))
		list_del(&port->router);
}

static long mcsnoop_router_seen(struct mcsnoop_port *port, u16 arg)
{
	if (list_empty(&port->router))
		list_add_tail(&port->router, &mcsnoop_routers);
	mod_timer(&port->router_timer, jiffies + MCSNOOP_ROUTER_TIME);
	return 0;
}

static long mcsnoop_port_down(struct mcsnoop_port *port, u16 arg)
{
	struct mcsnoop_member *member, *next;

	list_for_each_entry_safe(member, next, &port->members, of_port)
		mcsnoop_member_del(member);
	timer_delete(&port->router_timer);
	if (!list_empty(&port->router))
		list_del_init(&port->router);
	return 0;
}

static long mcsnoop_add_option(struct mcsnoop_port *port, u16 len)
{
	struct mcsnoop_option *option = (void *)mcsnoop_options + mcsnoop_options_len;
	unsigned int size = ALIGN(sizeof(*option) + len, 4);

	if (sizeof(*option) + len > MCSNOOP_MAX_OPTION)
		return -EINVAL;
	if (mcsnoop_options_len + size > sizeof(mcsnoop_options))
		return -ENOSPC;
	option->type = 0x80 | port->number;
	option->len = size;
	memset(option->data, 0, len);
	mcsnoop_options_len += size;
	return 0;
}

static void mcsnoop_send_queries(struct work_struct *work)
{
	const struct mcsnoop_option *option;

	guard(spinlock_bh)(&mcsnoop_lock);
	for (unsigned int at = 0; at < mcsnoop_options_len; at += option->len) {
		option = (void *)mcsnoop_options + at;
		mcsnoop_ports[option->type % MCSNOOP_PORTS].queries++;
	}
}

static DECLARE_DELAYED_WORK(mcsnoop_querier, mcsnoop_send_queries);

static long mcsnoop_query(struct mcsnoop_port *port, u16 arg)
{
	schedule_delayed_work(&mcsnoop_querier, MCSNOOP_QUERY_DELAY);
	return 0;
}

static long mcsnoop_count(struct mcsnoop_port *port, u16 arg)
{
	struct mcsnoop_member *member;
	long active = 0;

	list_for_each_entry(member, &port->members, of_port)
		active += member->packets || time_before(jiffies, member->joined + HZ);
	return active;
}

static long (*const mcsnoop_ioctls[])(struct mcsnoop_port *, u16) = {
	mcsnoop_join, mcsnoop_leave, mcsnoop_set_fast_leave, mcsnoop_forward, mcsnoop_router_seen,
	mcsnoop_port_down, mcsnoop_add_option, mcsnoop_query, mcsnoop_count,
};

static long mcsnoop_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	cmd -= MCSNOOP_FIRST_IOCTL;
	if (cmd >= ARRAY_SIZE(mcsnoop_ioctls) || arg >> 16 >= MCSNOOP_PORTS)
		return -EINVAL;
	guard(spinlock_bh)(&mcsnoop_lock);
	return mcsnoop_ioctls[cmd](&mcsnoop_ports[arg >> 16], arg);
}

/* Adds a list of sources to block. */
static ssize_t mcsnoop_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	void *filter = memdup_user(buf, len);

	if (IS_ERR(filter))
		return PTR_ERR(filter);
	guard(spinlock_bh)(&mcsnoop_lock);
	if (mcsnoop_nr_filters == MCSNOOP_FILTERS) {
		kfree(filter);
		return -ENOSPC;
	}
	mcsnoop_filters[mcsnoop_nr_filters++] = filter;
	return len;
}

static const struct file_operations mcsnoop_fops = {
	.owner = THIS_MODULE,
	.write = mcsnoop_write,
	.unlocked_ioctl = mcsnoop_ioctl,
};

static struct miscdevice mcsnoop_device = { MISC_DYNAMIC_MINOR, "mcsnoop", &mcsnoop_fops };

static int __init mcsnoop_init(void)
{
	int err;

	mcsnoop_ports = kcalloc(MCSNOOP_PORTS, sizeof(*mcsnoop_ports), GFP_KERNEL);
	if (!mcsnoop_ports)
		return -ENOMEM;
	for (int i = 0; i < MCSNOOP_PORTS; i++) {
		struct mcsnoop_port *port = &mcsnoop_ports[i];

		port->number = i;
		INIT_LIST_HEAD(&port->members);
		INIT_LIST_HEAD(&port->router);
		timer_setup(&port->router_timer, mcsnoop_router_expired, 0);
	}
	err = misc_register(&mcsnoop_device);
	if (err)
		kfree(mcsnoop_ports);
	return err;
}
module_init(mcsnoop_init);

MODULE_DESCRIPTION("Multicast snooping for a switch");
MODULE_LICENSE("GPL");
