// SPDX-License-Identifier: GPL-2.0
/* Logical channels over one radio link. A file is a channel, and a write adds a service record. */
#include <linux/delay.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/skbuff.h>
#include <linux/slab.h>
#include <linux/unaligned.h>

#define L2CHAN_FIRST_IOCTL	100
#define L2CHAN_ACL_HEADER	4
#define L2CHAN_HEADER		6
#define L2CHAN_MTU		672
#define L2CHAN_RETRANSMIT	msecs_to_jiffies(100)
#define L2CHAN_INFO_TIMEOUT	msecs_to_jiffies(12)

enum l2chan_mode { L2CHAN_BASIC, L2CHAN_ERTM };

struct l2chan_conn {
	struct sk_buff_head tx;
	struct work_struct tx_work;
	struct mutex lock;	/* guards the lists and the features */
	struct list_head open, securing;
	struct delayed_work info_work;
	atomic_t credits;
	u32 features;
	u16 handle, next_cid;
	u64 sent;
};

struct l2chan {
	struct list_head link;
	struct l2chan_conn *conn;
	enum l2chan_mode mode;
	u16 cid;
	u8 tx_seq, rx_seq;
	unsigned int retries;
	struct timer_list retransmit;
};

/* Taken before the lock of the connection. */
static DEFINE_MUTEX(l2chan_mutex);
static struct l2chan_conn *l2chan_conn;
static void *l2chan_records[256];
static unsigned int l2chan_nr_records;

static void l2chan_tx_work(struct work_struct *work)
{
	struct l2chan_conn *conn = container_of(work, struct l2chan_conn, tx_work);
	struct sk_buff *skb;

	while (atomic_read(&conn->credits) && (skb = skb_dequeue(&conn->tx))) {
		u16 len = skb->len;
		u8 *header = skb_push(skb, L2CHAN_ACL_HEADER);

		put_unaligned_le16(conn->handle, header);
		put_unaligned_le16(len, header + 2);
		atomic_dec(&conn->credits);
		conn->sent += skb->len;
		consume_skb(skb);
	}
}

static void l2chan_info_timeout(struct work_struct *work)
{
	struct l2chan_conn *conn = container_of(work, struct l2chan_conn, info_work.work);

	mutex_lock(&conn->lock);
	conn->features = BIT(L2CHAN_BASIC) | BIT(L2CHAN_ERTM);
	mutex_unlock(&conn->lock);
}

static void l2chan_retransmit(struct timer_list *timer)
{
	struct l2chan *chan = from_timer(chan, timer, retransmit);

	if (++chan->retries < 3)
		mod_timer(timer, jiffies + L2CHAN_RETRANSMIT);
}

static long l2chan_conn_add(struct l2chan *chan, unsigned long handle)
{
	struct l2chan_conn *conn;

	if (l2chan_conn)
		return -EISCONN;
	conn = kzalloc(sizeof(*conn), GFP_KERNEL);
	if (!conn)
		return -ENOMEM;
	skb_queue_head_init(&conn->tx);
	mutex_init(&conn->lock);
	INIT_LIST_HEAD(&conn->open);
	INIT_LIST_HEAD(&conn->securing);
	INIT_WORK(&conn->tx_work, l2chan_tx_work);
	INIT_DELAYED_WORK(&conn->info_work, l2chan_info_timeout);
	conn->handle = handle;
	conn->next_cid = 0x40;
	l2chan_conn = conn;
	return 0;
}

static void l2chan_detach(struct l2chan *chan)
{
	list_del_init(&chan->link);
	chan->conn = NULL;
}

static long l2chan_conn_del(struct l2chan *caller, unsigned long reason)
{
	struct l2chan_conn *conn = l2chan_conn;
	struct l2chan *chan, *next;

	if (!conn)
		return -ENOTCONN;
	mutex_lock(&conn->lock);
	list_for_each_entry_safe(chan, next, &conn->open, link)
		l2chan_detach(chan);
	/* Give the controller time to send what is queued. */
	if (!skb_queue_empty(&conn->tx))
		msleep(30);
	cancel_work_sync(&conn->tx_work);
	cancel_delayed_work_sync(&conn->info_work);
	skb_queue_purge(&conn->tx);
	mutex_unlock(&conn->lock);
	l2chan_conn = NULL;
	kfree(conn);
	return 0;
}

static long l2chan_connect(struct l2chan *chan, unsigned long secure)
{
	struct l2chan_conn *conn = l2chan_conn;

	if (!conn || chan->conn)
		return -EINVAL;
	guard(mutex)(&conn->lock);
	chan->conn = conn;
	chan->cid = conn->next_cid++;
	list_add_tail(&chan->link, secure ? &conn->securing : &conn->open);
	return 0;
}

static long l2chan_encrypted(struct l2chan *chan, unsigned long arg)
{
	struct l2chan_conn *conn = l2chan_conn;

	if (!conn)
		return -ENOTCONN;
	guard(mutex)(&conn->lock);
	list_splice_tail_init(&conn->securing, &conn->open);
	return 0;
}

static long l2chan_set_mode(struct l2chan *chan, unsigned long mode)
{
	if (mode > L2CHAN_ERTM)
		return -EINVAL;
	chan->mode = mode;
	return 0;
}

static void l2chan_queue(struct l2chan *chan, struct sk_buff *skb, u16 control, u16 len)
{
	struct l2chan_conn *conn = chan->conn;
	u8 *header = skb_put_zero(skb, L2CHAN_HEADER + len);

	put_unaligned_le16(len + 2, header);
	put_unaligned_le16(chan->cid, header + 2);
	put_unaligned_le16(control, header + 4);
	guard(mutex)(&conn->lock);
	skb_queue_tail(&conn->tx, skb);
	schedule_work(&conn->tx_work);
}

static long l2chan_send_iframe(struct l2chan *chan, unsigned long len)
{
	struct sk_buff *skb;

	if (!chan->conn || len > L2CHAN_MTU)
		return -EINVAL;
	skb = alloc_skb(L2CHAN_ACL_HEADER + L2CHAN_HEADER + len, GFP_KERNEL);
	if (!skb)
		return -ENOMEM;
	skb_reserve(skb, L2CHAN_ACL_HEADER);
	l2chan_queue(chan, skb, chan->rx_seq << 8 | chan->tx_seq++ << 1, len);
	if (chan->mode == L2CHAN_ERTM)
		mod_timer(&chan->retransmit, jiffies + L2CHAN_RETRANSMIT);
	return 0;
}

static long l2chan_send_sframe(struct l2chan *chan, unsigned long kind)
{
	struct sk_buff *skb;

	if (!chan->conn || chan->mode != L2CHAN_ERTM)
		return -EINVAL;
	skb = alloc_skb(L2CHAN_ACL_HEADER + L2CHAN_HEADER, GFP_KERNEL);
	if (!skb)
		return -ENOMEM;
	l2chan_queue(chan, skb, chan->rx_seq << 8 | (kind & 3) << 2 | 1, 0);
	return 0;
}

static long l2chan_acked(struct l2chan *chan, unsigned long seq)
{
	timer_delete_sync(&chan->retransmit);
	chan->retries = 0;
	chan->rx_seq = seq;
	return 0;
}

static long l2chan_credits(struct l2chan *chan, unsigned long count)
{
	if (!l2chan_conn)
		return -ENOTCONN;
	atomic_add(count & 0xff, &l2chan_conn->credits);
	schedule_work(&l2chan_conn->tx_work);
	return 0;
}

static long l2chan_request_info(struct l2chan *chan, unsigned long arg)
{
	if (!l2chan_conn)
		return -ENOTCONN;
	schedule_delayed_work(&l2chan_conn->info_work, L2CHAN_INFO_TIMEOUT);
	return 0;
}

static long (*const l2chan_ioctls[])(struct l2chan *, unsigned long) = {
	l2chan_conn_add, l2chan_conn_del, l2chan_connect, l2chan_encrypted, l2chan_set_mode,
	l2chan_send_iframe, l2chan_send_sframe, l2chan_acked, l2chan_credits, l2chan_request_info,
};

static long l2chan_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	cmd -= L2CHAN_FIRST_IOCTL;
	if (cmd >= ARRAY_SIZE(l2chan_ioctls))
		return -ENOTTY;
	guard(mutex)(&l2chan_mutex);
	return l2chan_ioctls[cmd](file->private_data, arg);
}

static ssize_t l2chan_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	void *record;

	guard(mutex)(&l2chan_mutex);
	if (len > L2CHAN_MTU || l2chan_nr_records == ARRAY_SIZE(l2chan_records))
		return -ENOSPC;
	record = memdup_user(buf, len);
	if (IS_ERR(record))
		return PTR_ERR(record);
	l2chan_records[l2chan_nr_records++] = record;
	return len;
}

static int l2chan_open(struct inode *inode, struct file *file)
{
	struct l2chan *chan = kzalloc(sizeof(*chan), GFP_KERNEL);

	if (!chan)
		return -ENOMEM;
	INIT_LIST_HEAD(&chan->link);
	timer_setup(&chan->retransmit, l2chan_retransmit, 0);
	file->private_data = chan;
	return 0;
}

static int l2chan_release(struct inode *inode, struct file *file)
{
	struct l2chan *chan = file->private_data;
	struct l2chan_conn *conn;

	guard(mutex)(&l2chan_mutex);
	conn = chan->conn;
	if (conn) {
		guard(mutex)(&conn->lock);
		l2chan_detach(chan);
	}
	if (chan->mode == L2CHAN_ERTM)
		timer_shutdown_sync(&chan->retransmit);
	kfree(chan);
	return 0;
}

static const struct file_operations l2chan_fops = {
	.owner = THIS_MODULE,
	.open = l2chan_open,
	.release = l2chan_release,
	.write = l2chan_write,
	.unlocked_ioctl = l2chan_ioctl,
};

static struct miscdevice l2chan_device = { MISC_DYNAMIC_MINOR, "l2chan", &l2chan_fops };
module_misc_device(l2chan_device);

MODULE_DESCRIPTION("Logical channels over a radio link");
MODULE_LICENSE("GPL");
