// SPDX-License-Identifier: GPL-2.0
/* Puts the frames of a wireless link back in order, in one window for each traffic class. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/timer.h>
#include <linux/uaccess.h>

#define RXR_TIDS	8
#define RXR_MAX_WINDOW	64
#define RXR_MAX_FRAME	2000
#define RXR_HOLD	(HZ / 10)

enum { RXR_ADDBA = 100, RXR_DELBA, RXR_SELECT, RXR_SKIP, RXR_SET_PN };

struct rxr_frame {
	struct list_head node;
	u64 pn;
	u16 seq;
	u16 len;
	u8 data[];
};

struct rxr_session {
	u64 last_pn;
	unsigned long last_rx;
	unsigned int timeout;
	unsigned int stored;
	unsigned int window;
	u16 head;
	bool idle;
	struct timer_list release_timer;
	struct timer_list idle_timer;
	struct rxr_frame *slots[RXR_MAX_WINDOW];
};

static DEFINE_MUTEX(rxr_config);
static DEFINE_SPINLOCK(rxr_lock);
static LIST_HEAD(rxr_delivered);
static struct rxr_session *rxr_sessions[RXR_TIDS];
static u16 rxr_next_seq[RXR_TIDS];
static unsigned int rxr_tid;
static u64 rxr_next_pn = 1;

static bool rxr_release_head(struct rxr_session *session)
{
	unsigned int index = session->head++ % session->window;
	struct rxr_frame *frame = session->slots[index];

	if (!frame)
		return false;
	session->slots[index] = NULL;
	session->stored--;
	list_add_tail(&frame->node, &rxr_delivered);
	return true;
}

static void rxr_release_expired(struct timer_list *timer)
{
	struct rxr_session *session = from_timer(session, timer, release_timer);

	spin_lock(&rxr_lock);
	while (session->stored)
		rxr_release_head(session);
	spin_unlock(&rxr_lock);
}

static void rxr_idle_expired(struct timer_list *timer)
{
	struct rxr_session *session = from_timer(session, timer, idle_timer);

	session->idle = time_after_eq(jiffies, session->last_rx + session->timeout);
	if (!session->idle)
		mod_timer(timer, session->last_rx + session->timeout);
}

static int rxr_reorder(struct rxr_session *session, struct rxr_frame *frame)
{
	unsigned int index = frame->seq % session->window;
	int err = -EALREADY;

	session->last_rx = jiffies;
	while ((u16)(frame->seq - session->head) >= session->window)
		rxr_release_head(session);
	if (session->slots[index])
		goto drop;
	session->slots[index] = frame;

	err = -EBADMSG;
	if (frame->pn <= session->last_pn)
		goto drop;
	session->last_pn = frame->pn;
	session->stored++;

	while (session->slots[session->head % session->window])
		rxr_release_head(session);
	if (session->stored)
		mod_timer(&session->release_timer, jiffies + RXR_HOLD);
	return 0;
drop:
	kfree(frame);
	return err;
}

static int rxr_update_session(struct rxr_session *session, unsigned int window)
{
	if (window > session->window)
		return -EINVAL;
	spin_lock_bh(&rxr_lock);
	while (window && session->stored)
		rxr_release_head(session);
	session->window = window;
	spin_unlock_bh(&rxr_lock);
	return 0;
}

/* Bits 0 to 7 are the class, 8 to 15 the window, and the rest the idle time in milliseconds. */
static long rxr_addba(unsigned long arg)
{
	unsigned int tid = arg % RXR_TIDS, window = (arg >> 8) & 0xff;
	struct rxr_session *session = rxr_sessions[tid];

	if (session)
		return rxr_update_session(session, window);
	session = kzalloc(sizeof(*session), GFP_KERNEL);
	if (!session)
		return -ENOMEM;
	session->window = min_not_zero(window, (unsigned int)RXR_MAX_WINDOW);
	session->head = rxr_next_seq[tid];
	session->timeout = msecs_to_jiffies(arg >> 16);
	session->last_rx = jiffies;
	timer_setup(&session->release_timer, rxr_release_expired, 0);
	timer_setup(&session->idle_timer, rxr_idle_expired, 0);
	if (session->timeout)
		mod_timer(&session->idle_timer, jiffies + session->timeout);
	rxr_sessions[tid] = session;
	return 0;
}

static long rxr_delba(unsigned long arg)
{
	struct rxr_session *session = rxr_sessions[arg % RXR_TIDS];

	if (!session)
		return -ENOENT;
	rxr_sessions[arg % RXR_TIDS] = NULL;
	timer_delete_sync(&session->release_timer);
	for (int i = 0; i < session->window; i++)
		kfree(session->slots[i]);
	kfree(session);
	return 0;
}

static long rxr_select(unsigned long arg)
{
	rxr_tid = arg % RXR_TIDS;
	return 0;
}

static long rxr_skip(unsigned long arg)
{
	rxr_next_seq[rxr_tid] += arg;
	return 0;
}

static long rxr_set_pn(unsigned long arg)
{
	rxr_next_pn = arg;
	return 0;
}

static long (*const rxr_commands[])(unsigned long) = {
	rxr_addba, rxr_delba, rxr_select, rxr_skip, rxr_set_pn,
};

static long rxr_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	if (cmd < RXR_ADDBA || cmd > RXR_SET_PN)
		return -ENOTTY;
	guard(mutex)(&rxr_config);
	return rxr_commands[cmd - RXR_ADDBA](arg);
}

static ssize_t rxr_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct rxr_frame *frame;
	int err = 0;

	if (len > RXR_MAX_FRAME)
		return -EMSGSIZE;
	frame = kmalloc(struct_size(frame, data, len), GFP_KERNEL);
	if (!frame)
		return -ENOMEM;
	if (copy_from_user(frame->data, buf, len)) {
		kfree(frame);
		return -EFAULT;
	}
	guard(mutex)(&rxr_config);
	frame->len = len;
	frame->seq = rxr_next_seq[rxr_tid]++;
	frame->pn = rxr_next_pn++;
	spin_lock_bh(&rxr_lock);
	if (rxr_sessions[rxr_tid])
		err = rxr_reorder(rxr_sessions[rxr_tid], frame);
	else
		list_add_tail(&frame->node, &rxr_delivered);
	spin_unlock_bh(&rxr_lock);
	return err ?: len;
}

static ssize_t rxr_read(struct file *file, char __user *buf, size_t len, loff_t *pos)
{
	struct rxr_frame *frame;
	ssize_t done;

	spin_lock_bh(&rxr_lock);
	frame = list_first_entry_or_null(&rxr_delivered, struct rxr_frame, node);
	if (frame)
		list_del(&frame->node);
	spin_unlock_bh(&rxr_lock);
	if (!frame)
		return 0;
	done = min_t(size_t, len, frame->len);
	if (copy_to_user(buf, frame->data, done))
		done = -EFAULT;
	kfree(frame);
	return done;
}

static const struct file_operations rxr_fops = {
	.owner = THIS_MODULE,
	.read = rxr_read,
	.write = rxr_write,
	.unlocked_ioctl = rxr_ioctl,
};

static struct miscdevice rxr_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "rxreord",
	.fops = &rxr_fops,
};
module_misc_device(rxr_device);

MODULE_DESCRIPTION("Receive reordering for block acknowledgements");
MODULE_LICENSE("GPL");
