// SPDX-License-Identifier: GPL-2.0
/* Serial channels that share one session on a radio link. */
#include <linux/ctype.h>
#include <linux/delay.h>
#include <linux/fs.h>
#include <linux/kref.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/random.h>
#include <linux/slab.h>
#include <linux/timer.h>
#include <linux/uaccess.h>
#include <linux/workqueue.h>

#define RFCDLC_MAX		16
#define RFCDLC_CONFIG_TIMEOUT	msecs_to_jiffies(60)

enum {
	RFCDLC_CONNECT = 100, RFCDLC_CLOSE, RFCDLC_RECV_UA, RFCDLC_RECV_DM, RFCDLC_RECV_DISC,
	RFCDLC_RECV_PN, RFCDLC_KICK, RFCDLC_SUSPEND,
};

enum rfcdlc_state { RFCDLC_CONNECTING, RFCDLC_CONFIG, RFCDLC_CONNECTED, RFCDLC_TIMED_OUT };

struct rfcdlc_session {
	struct kref ref;
	struct mutex lock;	/* guards tx_queue and asleep */
	struct list_head tx_queue;
	struct work_struct tx_work;
	bool asleep;
	u64 sent;
	u8 link_key[16];
	char peer_name[248];
};

struct rfcdlc_dlc {
	struct rfcdlc_session *session;
	enum rfcdlc_state state;
	u8 dlci;
	unsigned int mtu, credits;
	struct timer_list timer;
	char service[80];
};

struct rfcdlc_frame {
	struct list_head node;
	u16 len;
	u8 dlci;
	u8 data[];
};

static DEFINE_MUTEX(rfcdlc_lock);
static struct rfcdlc_session *rfcdlc_session;
static struct rfcdlc_dlc *rfcdlc_dlcs[RFCDLC_MAX];

static void rfcdlc_purge(struct rfcdlc_session *s)
{
	struct rfcdlc_frame *frame, *next;

	list_for_each_entry_safe(frame, next, &s->tx_queue, node) {
		s->sent += frame->len;
		list_del(&frame->node);
		kfree(frame);
	}
}

static void rfcdlc_tx_work(struct work_struct *work)
{
	struct rfcdlc_session *s = container_of(work, struct rfcdlc_session, tx_work);

	/* The link takes a sniff interval to become active. */
	usleep_range(5000, 6000);
	mutex_lock(&s->lock);
	s->asleep = false;
	rfcdlc_purge(s);
	mutex_unlock(&s->lock);
}

static struct rfcdlc_session *rfcdlc_session_get(void)
{
	struct rfcdlc_session *s = rfcdlc_session;

	if (s) {
		kref_get(&s->ref);
		return s;
	}
	s = kzalloc(sizeof(*s), GFP_KERNEL);
	if (!s)
		return NULL;
	kref_init(&s->ref);
	mutex_init(&s->lock);
	INIT_LIST_HEAD(&s->tx_queue);
	INIT_WORK(&s->tx_work, rfcdlc_tx_work);
	get_random_bytes(s->link_key, sizeof(s->link_key));
	rfcdlc_session = s;
	return s;
}

static void rfcdlc_session_release(struct kref *ref)
{
	struct rfcdlc_session *s = container_of(ref, struct rfcdlc_session, ref);

	rfcdlc_session = NULL;
	cancel_work_sync(&s->tx_work);
	rfcdlc_purge(s);
	kfree_sensitive(s);
}

static void rfcdlc_timeout(struct timer_list *timer)
{
	struct rfcdlc_dlc *d = from_timer(d, timer, timer);

	WRITE_ONCE(d->state, RFCDLC_TIMED_OUT);
}

static int rfcdlc_connect(unsigned int dlci)
{
	struct rfcdlc_dlc *d = kzalloc(sizeof(*d), GFP_KERNEL);

	if (!d)
		return -ENOMEM;
	d->session = rfcdlc_session_get();
	if (!d->session) {
		kfree(d);
		return -ENOMEM;
	}
	d->dlci = dlci;
	d->mtu = 330;
	timer_setup(&d->timer, rfcdlc_timeout, 0);
	mod_timer(&d->timer, jiffies + 20 * HZ);
	rfcdlc_dlcs[dlci] = d;
	return 0;
}

static void rfcdlc_unlink(struct rfcdlc_dlc *d)
{
	rfcdlc_dlcs[d->dlci] = NULL;
	kref_put(&d->session->ref, rfcdlc_session_release);
	kfree(d);
}

static int rfcdlc_close(struct rfcdlc_dlc *d)
{
	timer_shutdown_sync(&d->timer);
	rfcdlc_unlink(d);
	return 0;
}

static int rfcdlc_recv_ua(struct rfcdlc_dlc *d)
{
	timer_delete_sync(&d->timer);
	d->state = RFCDLC_CONNECTED;
	d->credits = 7;
	return 0;
}

static int rfcdlc_recv_dm(struct rfcdlc_dlc *d)
{
	timer_shutdown_sync(&d->timer);
	if (d->state == RFCDLC_CONNECTING)
		kref_put(&d->session->ref, rfcdlc_session_release);
	rfcdlc_unlink(d);
	return 0;
}

static int rfcdlc_recv_disc(struct rfcdlc_dlc *d)
{
	if (d->state == RFCDLC_CONNECTING)
		timer_shutdown_sync(&d->timer);
	rfcdlc_unlink(d);
	return 0;
}

static int rfcdlc_recv_pn(struct rfcdlc_dlc *d)
{
	d->state = RFCDLC_CONFIG;
	mod_timer(&d->timer, jiffies + RFCDLC_CONFIG_TIMEOUT);
	return 0;
}

static int rfcdlc_kick(struct rfcdlc_dlc *d)
{
	schedule_work(&d->session->tx_work);
	return 0;
}

static int rfcdlc_suspend(struct rfcdlc_dlc *d)
{
	struct rfcdlc_session *s = d->session;

	mutex_lock(&s->lock);
	s->asleep = true;
	cancel_work_sync(&s->tx_work);
	mutex_unlock(&s->lock);
	return 0;
}

/* The first byte is the channel's digit. */
static ssize_t rfcdlc_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct rfcdlc_frame *frame;
	struct rfcdlc_dlc *d;
	char digit;

	if (!len || get_user(digit, buf) || !isdigit(digit))
		return -EINVAL;
	guard(mutex)(&rfcdlc_lock);
	d = rfcdlc_dlcs[digit - '0'];
	if (!d || d->state != RFCDLC_CONNECTED)
		return -ENOTCONN;
	if (len > d->mtu)
		return -EMSGSIZE;
	frame = kmalloc(struct_size(frame, data, len), GFP_KERNEL);
	if (!frame)
		return -ENOMEM;
	if (copy_from_user(frame->data, buf, len)) {
		kfree(frame);
		return -EFAULT;
	}
	frame->len = len;
	frame->dlci = d->dlci;
	mutex_lock(&d->session->lock);
	list_add_tail(&frame->node, &d->session->tx_queue);
	mutex_unlock(&d->session->lock);
	return len;
}

static int (*const rfcdlc_events[])(struct rfcdlc_dlc *) = {
	rfcdlc_close, rfcdlc_recv_ua, rfcdlc_recv_dm, rfcdlc_recv_disc, rfcdlc_recv_pn,
	rfcdlc_kick, rfcdlc_suspend,
};

static long rfcdlc_ioctl(struct file *file, unsigned int cmd, unsigned long dlci)
{
	if (cmd < RFCDLC_CONNECT || cmd > RFCDLC_SUSPEND)
		return -ENOTTY;
	if (dlci >= RFCDLC_MAX)
		return -EINVAL;
	guard(mutex)(&rfcdlc_lock);
	if (cmd == RFCDLC_CONNECT)
		return rfcdlc_dlcs[dlci] ? -EBUSY : rfcdlc_connect(dlci);
	if (!rfcdlc_dlcs[dlci])
		return -ENOTCONN;
	return rfcdlc_events[cmd - RFCDLC_CLOSE](rfcdlc_dlcs[dlci]);
}

static const struct file_operations rfcdlc_fops = {
	.owner = THIS_MODULE,
	.write = rfcdlc_write,
	.unlocked_ioctl = rfcdlc_ioctl,
};

static struct miscdevice rfcdlc_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "rfcdlc",
	.fops = &rfcdlc_fops,
};
module_misc_device(rfcdlc_misc);

MODULE_DESCRIPTION("Serial channels that share one session on a radio link");
MODULE_LICENSE("GPL");
