// SPDX-License-Identifier: GPL-2.0
/* A packet classifier. Filters match a packet's first byte, and share counted actions. */
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#define TCACT_FIRST_IOCTL	100
#define TCACT_ACTIONS		8
#define TCACT_PRIORITIES	16
#define TCACT_BANDS		4

/* An ioctl's argument has a key or an index in its low byte, and a value above it. */
#define TCACT_KEY(arg)		((u8)(arg))
#define TCACT_VALUE(arg)	((arg) >> 8)

struct tcact_port {
	unsigned long packets, bytes;
};

struct tcact_action;

struct tcact_ops {
	const char *kind;
	bool (*act)(struct tcact_action *action, size_t len);
};

struct tcact_action {
	const struct tcact_ops *ops;
	refcount_t users;
	union {
		struct {
			u64 rate, tokens;
		} police;
		struct {
			struct tcact_port *port;
		} mirror;
	};
	unsigned long packets, drops;
};

struct tcact_filter {
	struct list_head node;
	struct tcact_action *action;
	unsigned long hits;
	u8 key;
};

struct tcact_band {
	unsigned long backlog, served;
};

struct tcact_block {
	struct list_head filters;
	struct tcact_action *actions[TCACT_ACTIONS];
	u32 priomap[TCACT_PRIORITIES];
	struct tcact_band *bands;
	struct timer_list dequeue;
	struct tcact_port ports[2];
	spinlock_t lock;	/* all of the block, its filters and its actions */
};

static struct tcact_block *tcact_block;

static bool tcact_police(struct tcact_action *action, size_t len)
{
	action->police.tokens += action->police.rate / HZ;
	if (action->police.tokens < len)
		return false;
	action->police.tokens -= len;
	return true;
}

static bool tcact_mirror(struct tcact_action *action, size_t len)
{
	action->mirror.port->packets++;
	action->mirror.port->bytes += len;
	return true;
}

static const struct tcact_ops tcact_police_ops = { "police", tcact_police };
static const struct tcact_ops tcact_mirror_ops = { "mirror", tcact_mirror };

static void tcact_action_put(struct tcact_action *action)
{
	if (action && refcount_dec_and_test(&action->users))
		kfree(action);
}

static struct tcact_action *tcact_action_find(struct tcact_block *block, unsigned long index)
{
	return index < TCACT_ACTIONS ? block->actions[index] : NULL;
}

static struct tcact_filter *tcact_filter_find(struct tcact_block *block, u8 key)
{
	struct tcact_filter *filter;

	list_for_each_entry(filter, &block->filters, node) {
		if (filter->key == key)
			return filter;
	}
	return NULL;
}

static long tcact_action_add(struct tcact_block *block, unsigned long arg)
{
	unsigned int index = TCACT_KEY(arg);
	struct tcact_action *action;

	if (index >= TCACT_ACTIONS || block->actions[index])
		return -EINVAL;
	action = kzalloc(sizeof(*action), GFP_ATOMIC);
	if (!action)
		return -ENOMEM;
	refcount_set(&action->users, 1);
	if (TCACT_VALUE(arg)) {
		action->ops = &tcact_police_ops;
		action->police.rate = TCACT_VALUE(arg);
	} else {
		action->ops = &tcact_mirror_ops;
		action->mirror.port = &block->ports[index % ARRAY_SIZE(block->ports)];
	}
	block->actions[index] = action;
	return 0;
}

static long tcact_action_del(struct tcact_block *block, unsigned long index)
{
	struct tcact_action *action = tcact_action_find(block, index);

	if (!action)
		return -ENOENT;
	block->actions[index] = NULL;
	tcact_action_put(action);
	return 0;
}

static long tcact_change_rate(struct tcact_block *block, unsigned long arg)
{
	struct tcact_action *action = tcact_action_find(block, TCACT_KEY(arg));

	if (!action)
		return -ENOENT;
	action->police.rate = TCACT_VALUE(arg);
	action->police.tokens = 0;
	return 0;
}

static long tcact_filter_add(struct tcact_block *block, unsigned long arg)
{
	struct tcact_action *action = tcact_action_find(block, TCACT_VALUE(arg));
	struct tcact_filter *filter;

	if (!action)
		return -ENOENT;
	filter = kzalloc(sizeof(*filter), GFP_ATOMIC);
	if (!filter)
		return -ENOMEM;
	refcount_inc(&action->users);
	filter->action = action;
	filter->key = TCACT_KEY(arg);
	list_add_tail(&filter->node, &block->filters);
	return 0;
}

static long tcact_filter_copy(struct tcact_block *block, unsigned long arg)
{
	struct tcact_filter *old = tcact_filter_find(block, TCACT_KEY(arg)), *new;

	if (!old)
		return -ENOENT;
	new = kzalloc(sizeof(*new), GFP_ATOMIC);
	if (!new)
		return -ENOMEM;
	new->action = old->action;
	new->key = TCACT_VALUE(arg);
	list_add_tail(&new->node, &block->filters);
	return 0;
}

static long tcact_filter_del(struct tcact_block *block, unsigned long key)
{
	struct tcact_filter *filter = tcact_filter_find(block, key);

	if (!filter)
		return -ENOENT;
	list_del(&filter->node);
	tcact_action_put(filter->action);
	kfree(filter);
	return 0;
}

static long tcact_map_priority(struct tcact_block *block, unsigned long arg)
{
	if (TCACT_KEY(arg) > TCACT_PRIORITIES || TCACT_VALUE(arg) >= TCACT_BANDS)
		return -EINVAL;
	block->priomap[TCACT_KEY(arg)] = TCACT_VALUE(arg);
	return 0;
}

static void tcact_dequeue_timer(struct timer_list *timer)
{
	struct tcact_block *block = from_timer(block, timer, dequeue);

	guard(spinlock)(&block->lock);
	for (int i = 0; i < TCACT_BANDS; i++) {
		block->bands[i].served += block->bands[i].backlog;
		block->bands[i].backlog = 0;
	}
}

static bool tcact_classify(struct tcact_block *block, u8 key, size_t len)
{
	struct tcact_filter *filter = tcact_filter_find(block, key);
	struct tcact_action *action;

	if (!filter)
		return true;
	filter->hits++;
	action = filter->action;
	action->packets++;
	if (action->ops->act(action, len))
		return true;
	action->drops++;
	return false;
}

static ssize_t tcact_write(struct file *file, const char __user *data, size_t len, loff_t *pos)
{
	struct tcact_block *block = tcact_block;
	u8 header[2];

	if (len < sizeof(header) || copy_from_user(header, data, sizeof(header)))
		return -EINVAL;
	spin_lock_bh(&block->lock);
	if (tcact_classify(block, header[0], len)) {
		block->bands[block->priomap[header[1] % TCACT_PRIORITIES]].backlog += len;
		timer_reduce(&block->dequeue, jiffies + msecs_to_jiffies(40));
	}
	spin_unlock_bh(&block->lock);
	return len;
}

static long (*const tcact_ioctls[])(struct tcact_block *, unsigned long) = {
	tcact_action_add, tcact_action_del, tcact_change_rate, tcact_filter_add,
	tcact_filter_copy, tcact_filter_del, tcact_map_priority,
};

static long tcact_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	long result;

	cmd -= TCACT_FIRST_IOCTL;
	if (cmd >= ARRAY_SIZE(tcact_ioctls))
		return -ENOTTY;
	spin_lock_bh(&tcact_block->lock);
	result = tcact_ioctls[cmd](tcact_block, arg);
	spin_unlock_bh(&tcact_block->lock);
	return result;
}

static const struct file_operations tcact_fops = {
	.owner = THIS_MODULE,
	.write = tcact_write,
	.unlocked_ioctl = tcact_ioctl,
};

static struct miscdevice tcact_misc = { MISC_DYNAMIC_MINOR, "tcact", &tcact_fops };

static int __init tcact_init(void)
{
	struct tcact_block *block = kzalloc(sizeof(*block), GFP_KERNEL);
	int err;

	if (!block)
		return -ENOMEM;
	spin_lock_init(&block->lock);
	INIT_LIST_HEAD(&block->filters);
	timer_setup(&block->dequeue, tcact_dequeue_timer, 0);
	block->bands = kcalloc(TCACT_BANDS, sizeof(*block->bands), GFP_KERNEL);
	tcact_block = block;
	err = block->bands ? misc_register(&tcact_misc) : -ENOMEM;
	if (err) {
		kfree(block->bands);
		kfree(block);
	}
	return err;
}
module_init(tcact_init);

MODULE_DESCRIPTION("Packet classifier and actions");
MODULE_LICENSE("GPL");
