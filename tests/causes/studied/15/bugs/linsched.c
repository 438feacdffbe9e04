// SPDX-License-Identifier: GPL-2.0
/* The master of a LIN bus. */
#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#define LINS_FIRST_IOCTL	100
#define LINS_IDS		64
#define LINS_TABLES		3
#define LINS_DATA		8
#define LINS_FIRST_FRAME	'F'
#define LINS_NEXT_FRAME		'C'
#define LINS_ABORT		'A'

struct lins_frame;

struct lins_checksum {
	u8 (*compute)(const struct lins_frame *frame);
};

struct lins_frame {
	const struct lins_checksum *checksum;
	u8 id;
	u8 sum;
	u8 data[LINS_DATA];
	struct list_head slot;
};

struct lins_table {
	unsigned long rounds;
	unsigned long sent;
	unsigned long collisions;
	struct list_head frames;
};

struct lins_node {
	const struct lins_checksum *checksum;
	unsigned int address;
	unsigned int polls;
	struct list_head link;
};

static struct lins_bus {
	struct task_struct *master;
	struct lins_frame *frames[LINS_IDS];
	struct lins_table tables[LINS_TABLES];
	unsigned int table;
	unsigned int baud;
	unsigned long errors;
	struct list_head nodes;
	/* The node that diagnostic requests go to. */
	struct lins_node *target;
	u8 *answer;
	unsigned int expected, received;
	unsigned int answers;
} lins;

static DEFINE_MUTEX(lins_mutex);

static u8 lins_fold(unsigned int sum, const u8 *data)
{
	for (int i = 0; i < LINS_DATA; i++) {
		sum += data[i];
		if (sum > 0xff)
			sum -= 0xff;
	}
	return ~sum;
}

static u8 lins_classic_sum(const struct lins_frame *frame)
{
	return lins_fold(0, frame->data);
}

static u8 lins_enhanced_sum(const struct lins_frame *frame)
{
	return lins_fold(frame->id, frame->data);
}

static const struct lins_checksum lins_classic = { lins_classic_sum };
static const struct lins_checksum lins_enhanced = { lins_enhanced_sum };

static void lins_run_table(struct lins_table *table)
{
	struct lins_frame *frame;

	list_for_each_entry(frame, &table->frames, slot) {
		frame->sum = frame->checksum->compute(frame);
		table->sent++;
	}
	table->rounds++;
}

static int lins_master(void *unused)
{
	while (!kthread_should_stop()) {
		scoped_guard(mutex, &lins_mutex)
			lins_run_table(&lins.tables[lins.table]);
		msleep_interruptible(10);
	}
	return 0;
}

static long lins_define_frame(unsigned long id)
{
	struct lins_frame *frame;

	if (id >= LINS_IDS || lins.frames[id])
		return -EINVAL;
	frame = kzalloc(sizeof(*frame), GFP_KERNEL);
	if (!frame)
		return -ENOMEM;
	frame->id = id;
	frame->checksum = id < 60 ? &lins_enhanced : &lins_classic;
	INIT_LIST_HEAD(&frame->slot);
	lins.frames[id] = frame;
	return 0;
}

/* The argument has the table above the identifier. */
static long lins_add_slot(unsigned long arg)
{
	struct lins_frame *frame = lins.frames[arg % LINS_IDS];

	if (!frame || arg >> 8 >= LINS_TABLES)
		return -EINVAL;
	list_add_tail(&frame->slot, &lins.tables[arg >> 8].frames);
	return 0;
}

static long lins_remove_slot(unsigned long id)
{
	if (id >= LINS_IDS || !lins.frames[id])
		return -EINVAL;
	list_del_init(&lins.frames[id]->slot);
	return 0;
}

static long lins_switch_table(unsigned long table)
{
	if (table >= LINS_TABLES)
		return -EINVAL;
	lins.table = table;
	return 0;
}

static long lins_add_node(unsigned long address)
{
	struct lins_node *node = kzalloc(sizeof(*node), GFP_KERNEL);

	if (!node)
		return -ENOMEM;
	node->address = address;
	node->checksum = &lins_classic;
	list_add_tail(&node->link, &lins.nodes);
	return 0;
}

static long lins_select_node(unsigned long address)
{
	struct lins_node *node;

	list_for_each_entry(node, &lins.nodes, link) {
		if (node->address == address)
			break;
	}
	if (!node)
		return -ENXIO;
	lins.target = node;
	return 0;
}

static long lins_request(unsigned long service)
{
	struct lins_frame frame = { .id = 60 };

	if (!lins.target)
		return -EDESTADDRREQ;
	frame.data[0] = lins.target->address;
	frame.data[1] = 1;
	frame.data[2] = service;
	lins.target->polls++;
	return lins.target->checksum->compute(&frame);
}

static long (*const lins_ioctls[])(unsigned long) = {
	lins_define_frame, lins_add_slot, lins_remove_slot, lins_switch_table, lins_add_node,
	lins_select_node, lins_request,
};

static long lins_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	cmd -= LINS_FIRST_IOCTL;
	if (cmd >= ARRAY_SIZE(lins_ioctls))
		return -ENOTTY;
	guard(mutex)(&lins_mutex);
	return lins_ioctls[cmd](arg);
}

/* Takes one frame of a node's answer. The first has the length of the whole. */
static ssize_t lins_write(struct file *file, const char __user *data, size_t count, loff_t *pos)
{
	u8 pdu[LINS_DATA] = {};
	unsigned int part;

	if (!count || count > sizeof(pdu))
		return -EMSGSIZE;
	if (copy_from_user(pdu, data, count))
		return -EFAULT;
	guard(mutex)(&lins_mutex);
	switch (pdu[0]) {
	case LINS_FIRST_FRAME:
		kfree(lins.answer);
		lins.answer = kzalloc(pdu[1], GFP_KERNEL);
		lins.expected = lins.answer ? pdu[1] : 0;
		lins.received = 0;
		return lins.answer ? count : -ENOMEM;
	case LINS_NEXT_FRAME:
		if (lins.received == lins.expected)
			return -EPROTO;
		part = min_t(unsigned int, count - 1, lins.expected - lins.received);
		memcpy(lins.answer + lins.received, pdu + 1, part);
		lins.received += part;
		lins.answers += lins.received == lins.expected;
		return count;
	case LINS_ABORT:
		kfree(lins.answer);
		lins.answer = NULL;
		lins.errors++;
		return count;
	}
	return -EPROTO;
}

static ssize_t lins_read(struct file *file, char __user *data, size_t count, loff_t *pos)
{
	guard(mutex)(&lins_mutex);
	if (!lins.answer || lins.received < lins.expected)
		return 0;
	count = min_t(size_t, count, lins.received);
	if (copy_to_user(data, lins.answer, count))
		return -EFAULT;
	kfree(lins.answer);
	lins.answer = NULL;
	lins.expected = 0;
	lins.received = 0;
	return count;
}

static const struct file_operations lins_fops = {
	.owner = THIS_MODULE,
	.read = lins_read,
	.write = lins_write,
	.unlocked_ioctl = lins_ioctl,
};

static struct miscdevice lins_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "linsched",
	.fops = &lins_fops,
};

static int __init lins_init(void)
{
	int error;

	lins.baud = 19200;
	INIT_LIST_HEAD(&lins.nodes);
	for (int i = 0; i < LINS_TABLES; i++)
		INIT_LIST_HEAD(&lins.tables[i].frames);
	lins.master = kthread_run(lins_master, NULL, "linsched");
	if (IS_ERR(lins.master))
		return PTR_ERR(lins.master);
	error = misc_register(&lins_device);
	if (error)
		kthread_stop(lins.master);
	return error;
}
module_init(lins_init);

MODULE_DESCRIPTION("The master of a LIN bus");
MODULE_LICENSE("GPL");
