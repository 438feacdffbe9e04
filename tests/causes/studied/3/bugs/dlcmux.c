// SPDX-License-Identifier: GPL-2.0
/* Several channels over one serial line. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/timer.h>
#include <linux/uaccess.h>

#define FIRST_COMMAND	100
#define NR_CHANNELS	16
#define MRU		64
#define FLAG		'~'

enum rx_state { RX_SEARCH, RX_ADDRESS, RX_LENGTH, RX_DATA };

struct dlc {
	unsigned int modem;
	unsigned long rx_bytes, probes;
};

struct mux_stats {
	unsigned long frames, dropped;
};

struct mux {
	void (*receive)(struct mux *mux, u8 c);
	enum rx_state state;
	unsigned int address, len, count;
	u8 frame[MRU];
	struct mux_stats *stats;
	struct dlc *dlc[NR_CHANNELS];
	unsigned long keepalive;
	struct timer_list timer;
	spinlock_t lock;	/* guards dlc[] against the timer */
	struct mutex mutex;	/* guards the rest */
	struct mux_stats totals;
};

static void mux_frame_done(struct mux *mux)
{
	struct dlc *dlc = mux->dlc[mux->address % NR_CHANNELS];

	if (dlc) {
		dlc->rx_bytes += mux->count;
		mux->stats->frames++;
	} else {
		mux->stats->dropped++;
	}
	mux->state = RX_SEARCH;
}

static void mux_receive_basic(struct mux *mux, u8 c)
{
	switch (mux->state) {
	case RX_SEARCH:
		if (c == FLAG)
			mux->state = RX_ADDRESS;
		break;
	case RX_ADDRESS:
		mux->address = c;
		mux->state = RX_LENGTH;
		break;
	case RX_LENGTH:
		mux->len = c % MRU + 1;
		mux->count = 0;
		mux->state = RX_DATA;
		break;
	case RX_DATA:
		mux->frame[mux->count++] = c;
		if (mux->count == mux->len)
			mux_frame_done(mux);
	}
}

static void mux_receive_advanced(struct mux *mux, u8 c)
{
	if (c == FLAG) {
		if (mux->state == RX_DATA)
			mux_frame_done(mux);
		mux->state = RX_ADDRESS;
	} else if (mux->state == RX_ADDRESS) {
		mux->address = c;
		mux->count = 0;
		mux->state = RX_DATA;
	} else if (mux->state == RX_DATA && mux->count < MRU) {
		mux->frame[mux->count++] = c;
	}
}

static void mux_keepalive(struct timer_list *timer)
{
	struct mux *mux = from_timer(mux, timer, timer);

	guard(spinlock)(&mux->lock);
	mux->dlc[0]->probes++;
	mod_timer(timer, jiffies + mux->keepalive);
}

static int mux_open_channel(struct mux *mux, unsigned long nr)
{
	struct dlc *dlc;

	if (nr >= NR_CHANNELS)
		return -EINVAL;
	guard(mutex)(&mux->mutex);
	if (mux->dlc[nr])
		return -EBUSY;
	dlc = kzalloc(sizeof(*dlc), GFP_KERNEL);
	if (!dlc)
		return -ENOMEM;
	guard(spinlock_bh)(&mux->lock);
	mux->dlc[nr] = dlc;
	return 0;
}

static inline void mux_release_channel(struct mux *mux, unsigned int nr)
{
	guard(spinlock_bh)(&mux->lock);
	kfree(mux->dlc[nr]);
	mux->dlc[nr] = NULL;
}

static int mux_close_channel(struct mux *mux, unsigned long nr)
{
	if (nr >= NR_CHANNELS)
		return -EINVAL;
	guard(mutex)(&mux->mutex);
	if (!nr)
		timer_delete_sync(&mux->timer);
	mux_release_channel(mux, nr);
	return 0;
}

static int mux_peer_disconnect(struct mux *mux, unsigned long nr)
{
	guard(mutex)(&mux->mutex);
	if (nr >= NR_CHANNELS || !mux->dlc[nr])
		return -ENOTCONN;
	mux->stats->frames++;
	mux_release_channel(mux, nr);
	return 0;
}

static int mux_set_keepalive(struct mux *mux, unsigned long ms)
{
	guard(mutex)(&mux->mutex);
	if (!mux->dlc[0] || !ms)
		return -EINVAL;
	mux->keepalive = msecs_to_jiffies(ms);
	mod_timer(&mux->timer, jiffies + mux->keepalive);
	return 0;
}

static int mux_set_encoding(struct mux *mux, unsigned long advanced)
{
	guard(mutex)(&mux->mutex);
	mux->receive = advanced ? mux_receive_advanced : mux_receive_basic;
	return 0;
}

static int mux_set_modem(struct mux *mux, unsigned long arg)
{
	struct dlc *dlc;

	mutex_lock(&mux->mutex);
	dlc = mux->dlc[arg % NR_CHANNELS];
	if (!dlc) {
		mutex_unlock(&mux->mutex);
		return -ENOTCONN;
	}
	if (dlc->modem == arg >> 8)
		return 0;
	dlc->modem = arg >> 8;
	mutex_unlock(&mux->mutex);
	return 0;
}

static int (*const mux_commands[])(struct mux *mux, unsigned long arg) = {
	mux_open_channel, mux_close_channel, mux_peer_disconnect, mux_set_keepalive,
	mux_set_encoding, mux_set_modem,
};

static long dlcmux_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	cmd -= FIRST_COMMAND;
	if (cmd >= ARRAY_SIZE(mux_commands))
		return -ENOTTY;
	return mux_commands[cmd](file->private_data, arg);
}

static ssize_t dlcmux_write(struct file *file, const char __user *from, size_t len, loff_t *pos)
{
	struct mux *mux = file->private_data;
	u8 c;

	guard(mutex)(&mux->mutex);
	for (size_t i = 0; i < len; i++) {
		if (get_user(c, from + i))
			return -EFAULT;
		mux->receive(mux, c);
	}
	return len;
}

static ssize_t dlcmux_read(struct file *file, char __user *to, size_t len, loff_t *pos)
{
	struct mux *mux = file->private_data;
	char text[48];

	guard(mutex)(&mux->mutex);
	len = min_t(size_t, len, scnprintf(text, sizeof(text), "%lu %lu\n", mux->stats->frames,
					   mux->stats->dropped));
	return copy_to_user(to, text, len) ? -EFAULT : len;
}

static int dlcmux_open(struct inode *inode, struct file *file)
{
	struct mux *mux = kzalloc(sizeof(*mux), GFP_KERNEL);

	if (!mux)
		return -ENOMEM;
	mux->receive = mux_receive_basic;
	mux->stats = &mux->totals;
	spin_lock_init(&mux->lock);
	mutex_init(&mux->mutex);
	timer_setup(&mux->timer, mux_keepalive, 0);
	file->private_data = mux;
	return 0;
}

static int dlcmux_release(struct inode *inode, struct file *file)
{
	struct mux *mux = file->private_data;

	timer_shutdown_sync(&mux->timer);
	for (int i = 0; i < NR_CHANNELS; i++)
		kfree(mux->dlc[i]);
	kfree(mux);
	return 0;
}

static const struct file_operations dlcmux_fops = {
	.owner = THIS_MODULE,
	.open = dlcmux_open,
	.release = dlcmux_release,
	.unlocked_ioctl = dlcmux_ioctl,
	.read = dlcmux_read,
	.write = dlcmux_write,
};

static struct miscdevice dlcmux_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "dlcmux",
	.fops = &dlcmux_fops,
};
module_misc_device(dlcmux_device);

MODULE_DESCRIPTION("Several channels over one serial line");
MODULE_LICENSE("GPL");
