// SPDX-License-Identifier: GPL-2.0
/* ATM virtual circuits with shaping, reassembly and OAM. */
#include <linux/skbuff.h>
#include <linux/timer.h>
#include <linux/workqueue.h>
#include "ctldev.h"

#define ATMVCC_CELL		48
#define ATMVCC_IDLE_BYTE	0x6a
#define ATMVCC_OAM_HOLDOFF	2
#define ATMVCC_OAM_PERIOD	12

struct atmvcc_pdu {
	struct list_head node;
	unsigned int len;
	u8 data[];
};

struct atmvcc {
	unsigned int vci, max_sdu, cells_per_tick;
	bool oam_on;
	unsigned long tx_cells, loopbacks;
	struct timer_list oam_timer;
	struct delayed_work oam_work;
	struct timer_list shaper;
	spinlock_t tx_lock;	/* guards tx_queue */
	struct list_head tx_queue;
	struct sk_buff *partial;
};

static DEFINE_MUTEX(atmvcc_mutex);
static struct atmvcc *atmvcc_table[CTLDEV_IDS], *atmvcc_receiver;
static struct sk_buff_head atmvcc_frames;

static void atmvcc_shape(struct timer_list *timer)
{
	struct atmvcc *vcc = from_timer(vcc, timer, shaper);
	struct atmvcc_pdu *pdu;
	unsigned int cells;

	spin_lock(&vcc->tx_lock);
	pdu = list_first_entry_or_null(&vcc->tx_queue, struct atmvcc_pdu, node);
	if (pdu) {
		list_del(&pdu->node);
		cells = DIV_ROUND_UP(pdu->len, ATMVCC_CELL);
		vcc->tx_cells += cells;
		mod_timer(timer, jiffies + 1 + cells / vcc->cells_per_tick);
	}
	spin_unlock(&vcc->tx_lock);
	kfree(pdu);
}

static void atmvcc_oam_due(struct timer_list *timer)
{
	struct atmvcc *vcc = from_timer(vcc, timer, oam_timer);

	schedule_delayed_work(&vcc->oam_work, ATMVCC_OAM_HOLDOFF);
}

static void atmvcc_oam_send(struct work_struct *work)
{
	struct atmvcc *vcc = container_of(work, struct atmvcc, oam_work.work);

	if (!READ_ONCE(vcc->oam_on))
		return;
	vcc->loopbacks++;
	mod_timer(&vcc->oam_timer, jiffies + ATMVCC_OAM_PERIOD);
}

static int atmvcc_open(unsigned int vci, unsigned long max_sdu)
{
	struct atmvcc *vcc;

	if (atmvcc_table[vci] || max_sdu > U16_MAX)
		return -EINVAL;
	vcc = kzalloc(sizeof(*vcc), GFP_KERNEL);
	if (!vcc)
		return -ENOMEM;
	vcc->vci = vci;
	vcc->max_sdu = max_sdu;
	vcc->cells_per_tick = 4;
	spin_lock_init(&vcc->tx_lock);
	INIT_LIST_HEAD(&vcc->tx_queue);
	timer_setup(&vcc->shaper, atmvcc_shape, 0);
	timer_setup(&vcc->oam_timer, atmvcc_oam_due, 0);
	INIT_DELAYED_WORK(&vcc->oam_work, atmvcc_oam_send);
	atmvcc_table[vci] = vcc;
	atmvcc_receiver = vcc;
	return 0;
}

static int atmvcc_close(unsigned int vci, unsigned long unused)
{
	struct atmvcc *vcc = atmvcc_table[vci];
	struct atmvcc_pdu *pdu, *next;

	if (!vcc)
		return -ENOENT;
	atmvcc_table[vci] = NULL;
	if (atmvcc_receiver == vcc)
		atmvcc_receiver = NULL;
	timer_shutdown_sync(&vcc->shaper);
	timer_delete_sync(&vcc->oam_timer);
	flush_delayed_work(&vcc->oam_work);
	list_for_each_entry_safe(pdu, next, &vcc->tx_queue, node)
		kfree(pdu);
	kfree_skb(vcc->partial);
	kfree(vcc);
	return 0;
}

static int atmvcc_set_oam(unsigned int vci, unsigned long on)
{
	struct atmvcc *vcc = atmvcc_table[vci];

	if (!vcc)
		return -ENOENT;
	WRITE_ONCE(vcc->oam_on, on);
	if (on) {
		schedule_delayed_work(&vcc->oam_work, ATMVCC_OAM_HOLDOFF);
	} else {
		flush_delayed_work(&vcc->oam_work);
		timer_delete_sync(&vcc->oam_timer);
		cancel_delayed_work_sync(&vcc->oam_work);
	}
	return 0;
}

static int atmvcc_set_rate(unsigned int vci, unsigned long cells_per_second)
{
	struct atmvcc *vcc = atmvcc_table[vci];

	if (!vcc || !cells_per_second || cells_per_second > 353207)
		return -EINVAL;
	spin_lock_bh(&vcc->tx_lock);
	vcc->cells_per_tick = cells_per_second / HZ;
	spin_unlock_bh(&vcc->tx_lock);
	return 0;
}

static int atmvcc_set_sdu(unsigned int vci, unsigned long max_sdu)
{
	if (!atmvcc_table[vci] || max_sdu > U16_MAX)
		return -EINVAL;
	atmvcc_table[vci]->max_sdu = max_sdu;
	return 0;
}

static int atmvcc_send_test(unsigned int vci, unsigned long len)
{
	struct atmvcc *vcc = atmvcc_table[vci];
	struct atmvcc_pdu *pdu;

	if (!vcc || len > vcc->max_sdu)
		return -EINVAL;
	pdu = kmalloc(struct_size(pdu, data, len), GFP_KERNEL);
	if (!pdu)
		return -ENOMEM;
	pdu->len = len;
	memset(pdu->data, ATMVCC_IDLE_BYTE, len);
	spin_lock_bh(&vcc->tx_lock);
	list_add_tail(&pdu->node, &vcc->tx_queue);
	if (!timer_pending(&vcc->shaper))
		mod_timer(&vcc->shaper, jiffies + 1);
	spin_unlock_bh(&vcc->tx_lock);
	return 0;
}

static int atmvcc_end_frame(unsigned int vci, unsigned long unused)
{
	struct atmvcc *vcc = atmvcc_table[vci];

	if (!vcc || !vcc->partial)
		return -ENODATA;
	skb_queue_tail(&atmvcc_frames, vcc->partial);
	vcc->partial = NULL;
	return 0;
}

static int atmvcc_rx_cell(struct atmvcc *vcc, const u8 *cell)
{
	if (!vcc->partial)
		vcc->partial = alloc_skb(vcc->max_sdu, GFP_KERNEL);
	if (!vcc->partial)
		return -ENOMEM;
	if (vcc->partial->len + ATMVCC_CELL > vcc->max_sdu) {
		skb_trim(vcc->partial, 0);
		return -EMSGSIZE;
	}
	__skb_put_data(vcc->partial, cell, ATMVCC_CELL);
	return 0;
}

static ssize_t atmvcc_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	u8 cell[ATMVCC_CELL];
	size_t done;
	int err;

	guard(mutex)(&atmvcc_mutex);
	if (!atmvcc_receiver)
		return -ENOTCONN;
	for (done = 0; done + sizeof(cell) <= len; done += sizeof(cell)) {
		if (copy_from_user(cell, buf + done, sizeof(cell)))
			return -EFAULT;
		err = atmvcc_rx_cell(atmvcc_receiver, cell);
		if (err)
			return err;
	}
	return done;
}

static ssize_t atmvcc_read(struct file *file, char __user *buf, size_t len, loff_t *pos)
{
	struct sk_buff *skb = skb_dequeue(&atmvcc_frames);
	ssize_t ret;

	if (!skb)
		return -EAGAIN;
	ret = min_t(size_t, len, skb->len);
	if (copy_to_user(buf, skb->data, ret))
		ret = -EFAULT;
	consume_skb(skb);
	return ret;
}

static const ctldev_op atmvcc_ops[] = {
	atmvcc_open, atmvcc_close, atmvcc_set_oam, atmvcc_set_rate, atmvcc_set_sdu,
	atmvcc_send_test, atmvcc_end_frame,
};

DEFINE_CTLDEV(atmvcc, &atmvcc_mutex, .read = atmvcc_read, .write = atmvcc_write);

static int __init atmvcc_init(void)
{
	skb_queue_head_init(&atmvcc_frames);
	return misc_register(&atmvcc_misc);
}
module_init(atmvcc_init);

MODULE_DESCRIPTION("ATM virtual circuits with shaping, reassembly and OAM");
MODULE_LICENSE("GPL");
