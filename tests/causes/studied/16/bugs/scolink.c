// SPDX-License-Identifier: GPL-2.0
/* Voice links of a radio controller. Each open file is a socket that can join one link. */
#include <linux/delay.h>
#include <linux/fs.h>
#include <linux/kref.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/workqueue.h>

#define SCL_MTU		240

enum {
	SCL_LINK_UP = 100, SCL_LINK_DOWN, SCL_CONNECT, SCL_SHUTDOWN, SCL_CREDITS, SCL_KEEPALIVE,
	SCL_SET_GAIN,
};

struct scl_codec {
	unsigned int frame_size;
	bool wideband;
};

struct scl_link {
	struct list_head node;
	struct kref ref;
	u16 handle;
	bool wideband;
	u64 tx_frames;
	const struct scl_codec *codec;
	unsigned long last_tx;
	u8 features[96];
};

struct scl_sock {
	struct mutex lock;	/* guards the fields below */
	struct scl_link *link;
	struct delayed_work keepalive;
	unsigned long interval;
	unsigned int gain;
};

struct scl_packet {
	struct list_head node;
	u16 handle;
	u16 len;
	u8 data[];
};

static const struct scl_codec scl_cvsd = { .frame_size = 48 };
static const struct scl_codec scl_msbc = { .frame_size = 60, .wideband = true };

static DEFINE_SPINLOCK(scl_lock);
static LIST_HEAD(scl_links);
static LIST_HEAD(scl_sent);
static DECLARE_WAIT_QUEUE_HEAD(scl_credit_wait);
static atomic_t scl_credits;

static void scl_link_free(struct kref *ref)
{
	kfree(container_of(ref, struct scl_link, ref));
}

static void scl_link_put(struct scl_link *link)
{
	kref_put(&link->ref, scl_link_free);
}

static struct scl_link *scl_link_get(u8 handle)
{
	struct scl_link *link;

	guard(spinlock)(&scl_lock);
	list_for_each_entry(link, &scl_links, node) {
		if (link->handle == handle) {
			kref_get(&link->ref);
			return link;
		}
	}
	return NULL;
}

static long scl_link_up(struct scl_sock *sk, unsigned long arg)
{
	struct scl_link *link = kzalloc(sizeof(*link), GFP_KERNEL);

	if (!link)
		return -ENOMEM;
	kref_init(&link->ref);
	link->handle = arg & 0xff;
	link->wideband = arg >> 8;
	link->codec = link->wideband ? &scl_msbc : &scl_cvsd;
	guard(spinlock)(&scl_lock);
	list_add_tail(&link->node, &scl_links);
	return 0;
}

static long scl_link_down(struct scl_sock *sk, unsigned long arg)
{
	struct scl_link *link;

	guard(spinlock)(&scl_lock);
	list_for_each_entry(link, &scl_links, node) {
		if (link->handle == arg) {
			list_del(&link->node);
			scl_link_put(link);
			return 0;
		}
	}
	return -ENOENT;
}

static long scl_connect(struct scl_sock *sk, unsigned long arg)
{
	struct scl_link *link = scl_link_get(arg);
	int err = 0;

	if (!link)
		return -EHOSTUNREACH;
	mutex_lock(&sk->lock);
	if (sk->link) {
		err = -EISCONN;
		goto out;
	}
	if (arg >> 8 && !link->codec->wideband) {
		scl_link_put(link);
		err = -EOPNOTSUPP;
		goto out;
	}
	kref_get(&link->ref);
	sk->link = link;
out:
	mutex_unlock(&sk->lock);
	scl_link_put(link);
	return err;
}

static long scl_shutdown(struct scl_sock *sk, unsigned long arg)
{
	struct scl_link *link = sk->link;

	if (!link)
		return -ENOTCONN;
	cancel_delayed_work_sync(&sk->keepalive);
	sk->link = NULL;
	scl_link_put(link);
	return 0;
}

static long scl_add_credits(struct scl_sock *sk, unsigned long arg)
{
	atomic_add(arg & 0xff, &scl_credits);
	wake_up_interruptible(&scl_credit_wait);
	return 0;
}

static void scl_keepalive_work(struct work_struct *work)
{
	struct scl_sock *sk = container_of(work, struct scl_sock, keepalive.work);

	mutex_lock(&sk->lock);
	if (sk->link && sk->interval) {
		sk->link->last_tx = jiffies;
		schedule_delayed_work(&sk->keepalive, sk->interval);
	}
	mutex_unlock(&sk->lock);
}

static long scl_set_keepalive(struct scl_sock *sk, unsigned long arg)
{
	guard(mutex)(&sk->lock);
	sk->interval = msecs_to_jiffies(arg);
	if (sk->interval)
		mod_delayed_work(system_wq, &sk->keepalive, sk->interval);
	return 0;
}

static long scl_set_gain(struct scl_sock *sk, unsigned long arg)
{
	if (arg > 15)
		return -EINVAL;
	mutex_lock(&sk->lock);
	sk->gain = arg;
	/* The controller ramps to the new level. Its answer counts as traffic. */
	msleep(20);
	if (cancel_delayed_work_sync(&sk->keepalive))
		schedule_delayed_work(&sk->keepalive, sk->interval);
	mutex_unlock(&sk->lock);
	return 0;
}

static long (*const scl_commands[])(struct scl_sock *, unsigned long) = {
	scl_link_up, scl_link_down, scl_connect, scl_shutdown, scl_add_credits, scl_set_keepalive,
	scl_set_gain,
};

static long scl_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	if (cmd < SCL_LINK_UP || cmd > SCL_SET_GAIN)
		return -ENOTTY;
	return scl_commands[cmd - SCL_LINK_UP](file->private_data, arg);
}

static ssize_t scl_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct scl_sock *sk = file->private_data;
	struct scl_packet *packet;

	if (len > SCL_MTU)
		return -EMSGSIZE;
	guard(mutex)(&sk->lock);
	if (!sk->link)
		return -ENOTCONN;
	if (wait_event_interruptible(scl_credit_wait, atomic_dec_if_positive(&scl_credits) >= 0))
		return -ERESTARTSYS;
	sk->link->tx_frames += DIV_ROUND_UP(len, sk->link->codec->frame_size);
	sk->link->last_tx = jiffies;

	packet = kmalloc(struct_size(packet, data, len), GFP_KERNEL);
	if (!packet)
		return -ENOMEM;
	if (copy_from_user(packet->data, buf, len)) {
		kfree(packet);
		return -EFAULT;
	}
	packet->handle = sk->link->handle;
	packet->len = len;
	spin_lock(&scl_lock);
	list_add_tail(&packet->node, &scl_sent);
	spin_unlock(&scl_lock);
	return len;
}

static ssize_t scl_read(struct file *file, char __user *buf, size_t len, loff_t *pos)
{
	struct scl_packet *packet;
	ssize_t done;

	spin_lock(&scl_lock);
	packet = list_first_entry_or_null(&scl_sent, struct scl_packet, node);
	if (packet)
		list_del(&packet->node);
	spin_unlock(&scl_lock);
	if (!packet)
		return 0;
	done = min_t(size_t, len, packet->len);
	if (copy_to_user(buf, packet->data, done))
		done = -EFAULT;
	kfree(packet);
	return done;
}

static int scl_open(struct inode *inode, struct file *file)
{
	struct scl_sock *sk = kzalloc(sizeof(*sk), GFP_KERNEL);

	if (!sk)
		return -ENOMEM;
	mutex_init(&sk->lock);
	INIT_DELAYED_WORK(&sk->keepalive, scl_keepalive_work);
	file->private_data = sk;
	return 0;
}

static int scl_release(struct inode *inode, struct file *file)
{
	struct scl_sock *sk = file->private_data;

	cancel_delayed_work_sync(&sk->keepalive);
	if (sk->link)
		scl_link_put(sk->link);
	kfree(sk);
	return 0;
}

static const struct file_operations scl_fops = {
	.owner = THIS_MODULE,
	.open = scl_open,
	.release = scl_release,
	.read = scl_read,
	.write = scl_write,
	.unlocked_ioctl = scl_ioctl,
};

static struct miscdevice scl_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "scolink",
	.fops = &scl_fops,
};
module_misc_device(scl_device);

MODULE_DESCRIPTION("Voice links of a radio controller");
MODULE_LICENSE("GPL");
