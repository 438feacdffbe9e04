// SPDX-License-Identifier: GPL-2.0
/* The message queue of an SPI controller. */
#include <linux/bitrev.h>
#include <linux/timekeeping.h>
#include <linux/vmalloc.h>
#include <linux/workqueue.h>
#include "cmdnode.h"

#define SPIM_TX		BIT(0)
#define SPIM_RX		BIT(1)
#define SPIM_STAMP	BIT(2)
#define SPIM_LSB_FIRST	BIT(0)
#define SPIM_DUMMY_LEN	(4 * PAGE_SIZE)

struct spim_config {
	struct rcu_head rcu;
	unsigned int mode, speed_hz;
	u8 *dummy;
};

struct spim_message {
	struct list_head node;
	void (*complete)(struct spim_message *msg);
	const u8 *tx_buf;
	u8 *rx_buf;
	unsigned int len, flags;
	u8 tx[48];
	u64 finished_ns;
	u8 rx[48];
};

static void spim_pump_work(struct work_struct *work);

static DEFINE_MUTEX(spim_mutex);
static DECLARE_WORK(spim_pump, spim_pump_work);
static LIST_HEAD(spim_queue);
static struct spim_config __rcu *spim_config;
static unsigned long spim_bytes;
static u8 spim_shift_reg;

static void spim_config_free_rcu(struct rcu_head *rcu)
{
	struct spim_config *cfg = container_of(rcu, struct spim_config, rcu);

	vfree(cfg->dummy);
	kfree(cfg);
}

static void spim_publish(struct spim_config *cfg)
{
	struct spim_config *old = rcu_replace_pointer(spim_config, cfg, true);

	if (old)
		call_rcu(&old->rcu, spim_config_free_rcu);
}

static long spim_setup(unsigned long mode)
{
	struct spim_config *cfg = kzalloc(sizeof(*cfg), GFP_KERNEL);

	if (!cfg)
		return -ENOMEM;
	cfg->dummy = vzalloc(SPIM_DUMMY_LEN);
	if (!cfg->dummy) {
		kfree(cfg);
		return -ENOMEM;
	}
	cfg->mode = mode;
	cfg->speed_hz = 1000000;
	guard(mutex)(&spim_mutex);
	spim_publish(cfg);
	return 0;
}

static long spim_set_speed(unsigned long hz)
{
	struct spim_config *cfg;

	guard(mutex)(&spim_mutex);
	cfg = kmemdup(rcu_dereference_protected(spim_config, true), sizeof(*cfg), GFP_KERNEL);
	if (!cfg)
		return -ENOMEM;
	cfg->speed_hz = hz;
	spim_publish(cfg);
	return 0;
}

static u8 spim_shift(u8 out)
{
	u8 in = spim_shift_reg;

	spim_shift_reg = out;
	return in;
}

static void spim_xfer_msb(struct spim_config *cfg, struct spim_message *msg)
{
	const u8 *tx = msg->tx_buf ?: cfg->dummy;
	u8 *rx = msg->rx_buf ?: cfg->dummy + SPIM_DUMMY_LEN / 2;

	for (unsigned int i = 0; i < msg->len; i++)
		rx[i] = spim_shift(tx[i]);
}

static void spim_xfer_lsb(struct spim_config *cfg, struct spim_message *msg)
{
	u8 *rx = msg->rx_buf ?: cfg->dummy + SPIM_DUMMY_LEN / 2;

	for (unsigned int i = 0; i < msg->len; i++)
		rx[i] = bitrev8(spim_shift(bitrev8(msg->tx_buf[i])));
}

static void (*const spim_xfers[])(struct spim_config *cfg, struct spim_message *msg) = {
	spim_xfer_msb, spim_xfer_lsb,
};

static void spim_pump_work(struct work_struct *work)
{
	struct spim_message *msg, *next;

	guard(mutex)(&spim_mutex);
	list_for_each_entry_safe(msg, next, &spim_queue, node) {
		bool stamp = msg->flags & SPIM_STAMP;
		struct spim_config *cfg;

		list_del(&msg->node);
		rcu_read_lock();
		cfg = rcu_dereference(spim_config);
		spim_xfers[cfg->mode & SPIM_LSB_FIRST](cfg, msg);
		rcu_read_unlock();
		msg->complete(msg);
		if (stamp)
			msg->finished_ns = ktime_get_ns();
	}
}

static void spim_async_done(struct spim_message *msg)
{
	spim_bytes += msg->len;
	kfree(msg);
}

/* The low byte has the flags, and the rest is the length. */
static long spim_async(unsigned long arg)
{
	struct spim_message *msg = kzalloc(sizeof(*msg), GFP_KERNEL);

	if (!msg)
		return -ENOMEM;
	msg->flags = (u8)arg;
	msg->len = min(arg >> 8, sizeof(msg->tx));
	msg->tx_buf = arg & SPIM_TX ? msg->tx : NULL;
	msg->rx_buf = arg & SPIM_RX ? msg->rx : NULL;
	msg->complete = spim_async_done;
	guard(mutex)(&spim_mutex);
	list_add_tail(&msg->node, &spim_queue);
	schedule_work(&spim_pump);
	return 0;
}

static long spim_flush(unsigned long arg)
{
	flush_work(&spim_pump);
	return spim_bytes;
}

DEFINE_CMDNODE(spim, spim_setup, spim_set_speed, spim_async, spim_flush);

static int __init spim_init(void)
{
	return spim_setup(0) ?: misc_register(&spim_misc);
}
module_init(spim_init);
MODULE_DESCRIPTION("SPI message queue");
MODULE_LICENSE("GPL");
