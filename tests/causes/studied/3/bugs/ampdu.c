// SPDX-License-Identifier: GPL-2.0
/* Block acknowledgment sessions of a wireless station. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/rcupdate.h>
#include <linux/slab.h>
#include <linux/timer.h>
#include <linux/uaccess.h>

#define FIRST_COMMAND	100
#define NR_TIDS		8
#define WINDOW		64
#define MAX_PROBES	256

struct ba_session {
	struct timer_list reorder_timer;
	u64 stored;
	u16 head;
	unsigned long released;
	u32 arrival[WINDOW / 2];
};

struct cipher {
	unsigned int header_len, mic_len;
};

struct sta_key {
	const struct cipher *cipher;
	u64 packet_number;
	u8 material[32];
};

struct rate_stats {
	unsigned long frames, bytes;
};

struct station {
	struct ba_session *session[NR_TIDS];
	u16 last_seq[NR_TIDS];
	struct rate_stats *rates;
	struct sta_key *key;
	struct rcu_head rcu;
};

static const struct cipher ccmp = { 8, 8 };
static DEFINE_MUTEX(sta_mutex);
static DEFINE_SPINLOCK(reorder_lock);
static struct station *sta;
static void *probes[MAX_PROBES];
static unsigned int next_probe;

/* Passes on the frames that follow the first gap, and waits again if there is another. */
static void ba_release(struct ba_session *ba)
{
	while (ba->stored && !(ba->stored & 1)) {
		ba->stored >>= 1;
		ba->head++;
	}
	while (ba->stored & 1) {
		ba->stored >>= 1;
		ba->head++;
		ba->released++;
	}
	if (ba->stored)
		mod_timer(&ba->reorder_timer, jiffies + HZ / 10);
}

static void ba_reorder_timeout(struct timer_list *timer)
{
	struct ba_session *ba = from_timer(ba, timer, reorder_timer);

	guard(spinlock)(&reorder_lock);
	ba_release(ba);
}

static int ba_start(unsigned long tid)
{
	struct ba_session *ba;

	if (!sta || tid >= NR_TIDS || sta->session[tid])
		return -EINVAL;
	ba = kzalloc(sizeof(*ba), GFP_KERNEL);
	if (!ba)
		return -ENOMEM;
	timer_setup(&ba->reorder_timer, ba_reorder_timeout, 0);
	sta->session[tid] = ba;
	return 0;
}

static int ba_stop(unsigned long tid)
{
	struct ba_session *ba;

	if (!sta || tid >= NR_TIDS || !sta->session[tid])
		return -EINVAL;
	ba = sta->session[tid];
	sta->session[tid] = NULL;
	timer_delete_sync(&ba->reorder_timer);
	scoped_guard(spinlock_bh, &reorder_lock)
		ba_release(ba);
	kfree(ba);
	return 0;
}

static int sta_rx_data(unsigned long arg)
{
	unsigned int tid = arg % NR_TIDS, len = 1500;
	u16 seq = arg >> 8;
	struct ba_session *ba;

	if (!sta)
		return -ENOTCONN;
	if (sta->key) {
		len -= sta->key->cipher->header_len + sta->key->cipher->mic_len;
		sta->key->packet_number++;
	}
	sta->last_seq[tid] = seq;
	sta->rates->frames++;
	sta->rates->bytes += len;
	ba = sta->session[tid];
	if (!ba || (u16)(seq - ba->head) >= WINDOW)
		return 0;

	guard(spinlock_bh)(&reorder_lock);
	ba->stored |= BIT_ULL((u16)(seq - ba->head));
	ba->arrival[seq % ARRAY_SIZE(ba->arrival)] = jiffies;
	if (ba->stored & 1)
		ba_release(ba);
	else
		timer_reduce(&ba->reorder_timer, jiffies + HZ / 10);
	return 0;
}

static int sta_rx_null(unsigned long arg)
{
	if (!sta)
		return -ENOTCONN;
	sta->last_seq[arg & 0xf] = arg >> 8;
	return 0;
}

static void sta_free_rcu(struct rcu_head *rcu)
{
	struct station *old = container_of(rcu, struct station, rcu);

	kfree_sensitive(old->key);
	kfree(old->rates);
	kfree(old);
}

static int sta_associate(unsigned long keep_key)
{
	struct station *new = kzalloc(sizeof(*new), GFP_KERNEL);

	if (!new)
		return -ENOMEM;
	new->rates = kzalloc(sizeof(*new->rates), GFP_KERNEL);
	if (!new->rates) {
		kfree(new);
		return -ENOMEM;
	}
	if (sta) {
		memcpy(new->session, sta->session, sizeof(new->session));
		if (keep_key)
			new->key = sta->key;
		call_rcu(&sta->rcu, sta_free_rcu);
	}
	sta = new;
	return 0;
}

static int sta_set_key(unsigned long seed)
{
	if (!sta)
		return -ENOTCONN;
	kfree_sensitive(sta->key);
	sta->key = kzalloc(sizeof(*sta->key), GFP_KERNEL);
	if (!sta->key)
		return -ENOMEM;
	sta->key->cipher = &ccmp;
	memset(sta->key->material, seed, sizeof(sta->key->material));
	return 0;
}

static int (*const ampdu_commands[])(unsigned long arg) = {
	sta_associate,
	sta_set_key,
	ba_start,
	ba_stop,
	sta_rx_data,
	sta_rx_null,
};

static long ampdu_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	cmd -= FIRST_COMMAND;
	if (cmd >= ARRAY_SIZE(ampdu_commands))
		return -ENOTTY;

	guard(mutex)(&sta_mutex);
	return ampdu_commands[cmd](arg);
}

/* Keeps a probe request for the access point's daemon. */
static ssize_t ampdu_write(struct file *file, const char __user *from, size_t len, loff_t *pos)
{
	void *probe = memdup_user(from, min(len, 512UL));

	if (IS_ERR(probe))
		return PTR_ERR(probe);
	guard(mutex)(&sta_mutex);
	kfree(probes[next_probe]);
	probes[next_probe] = probe;
	next_probe = (next_probe + 1) % MAX_PROBES;
	return len;
}

static const struct file_operations ampdu_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = ampdu_ioctl,
	.write = ampdu_write,
};

static struct miscdevice ampdu_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "ampdu",
	.fops = &ampdu_fops,
};
module_misc_device(ampdu_device);

MODULE_DESCRIPTION("Block acknowledgment sessions of a wireless station");
MODULE_LICENSE("GPL");
