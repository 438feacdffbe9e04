// SPDX-License-Identifier: GPL-2.0
/* The stations of an access point, their rates and their block-ack sessions. */
#include <linux/timer.h>
#include "miscfront.h"

#define AMPDU_STATIONS		8
#define AMPDU_TIDS		8
#define AMPDU_MAX_WINDOW	64
#define AMPDU_BASIC_RATES	8
#define AMPDU_MAX_RATES		16
#define AMPDU_MAX_FRAME		256
#define AMPDU_IDLE		msecs_to_jiffies(100)

struct ampdu_sta;

struct ampdu_rate_ops {
	u8 (*select)(struct ampdu_sta *sta);
};

struct ampdu_session {
	struct ampdu_sta *sta;
	u16 head;
	u16 window;
	bool idle;
	u64 held;
	struct timer_list idle_timer;
	unsigned long last_rx;
};

struct ampdu_sta {
	u32 aid;
	u32 nr_rates;
	u8 rates[AMPDU_MAX_RATES];
	const struct ampdu_rate_ops *rate_ops;
	unsigned long tx_frames, rx_frames;
	struct ampdu_session *sessions[AMPDU_TIDS];
};

struct ampdu_frame {
	struct list_head node;
	u8 data[];
};

static DEFINE_MUTEX(ampdu_mutex);
static struct ampdu_sta *ampdu_stations[AMPDU_STATIONS];
static LIST_HEAD(ampdu_mgmt_queue);

static u8 ampdu_rate_sample(struct ampdu_sta *sta)
{
	return sta->nr_rates ? sta->rates[sta->tx_frames % sta->nr_rates] : 2;
}

static const struct ampdu_rate_ops ampdu_sampling = { .select = ampdu_rate_sample };

static struct ampdu_sta *ampdu_sta_find(unsigned int aid)
{
	return aid < AMPDU_STATIONS ? ampdu_stations[aid] : NULL;
}

static struct ampdu_session *ampdu_session_find(unsigned long arg)
{
	struct ampdu_sta *sta = ampdu_sta_find(ARG_BYTE(arg, 0));

	return sta ? sta->sessions[ARG_BYTE(arg, 1) % AMPDU_TIDS] : NULL;
}

static void ampdu_idle_timeout(struct timer_list *timer)
{
	struct ampdu_session *session = from_timer(session, timer, idle_timer);
	unsigned long deadline = READ_ONCE(session->last_rx) + AMPDU_IDLE;

	if (time_before(jiffies, deadline))
		mod_timer(timer, deadline);
	else
		session->idle = true;
}

static long ampdu_sta_add(unsigned long aid)
{
	struct ampdu_sta *sta;

	guard(mutex)(&ampdu_mutex);
	if (aid >= AMPDU_STATIONS || ampdu_stations[aid])
		return -EINVAL;
	sta = kzalloc(sizeof(*sta), GFP_KERNEL);
	if (!sta)
		return -ENOMEM;
	sta->aid = aid;
	sta->rate_ops = &ampdu_sampling;
	ampdu_stations[aid] = sta;
	return 0;
}

static long ampdu_sta_remove(unsigned long aid)
{
	struct ampdu_sta *sta;

	guard(mutex)(&ampdu_mutex);
	sta = ampdu_sta_find(aid);
	if (!sta)
		return -ENOENT;
	ampdu_stations[sta->aid] = NULL;
	for (int tid = 0; tid < AMPDU_TIDS; tid++)
		kfree(sta->sessions[tid]);
	kfree(sta);
	return 0;
}

static long ampdu_addba(unsigned long arg)
{
	unsigned int tid = ARG_BYTE(arg, 1) % AMPDU_TIDS, window = ARG_BYTE(arg, 2);
	struct ampdu_session *session;
	struct ampdu_sta *sta;

	guard(mutex)(&ampdu_mutex);
	sta = ampdu_sta_find(ARG_BYTE(arg, 0));
	if (!sta || sta->sessions[tid] || window > AMPDU_MAX_WINDOW)
		return -EINVAL;
	session = kzalloc(sizeof(*session), GFP_KERNEL);
	if (!session)
		return -ENOMEM;
	session->sta = sta;
	session->window = window ?: AMPDU_MAX_WINDOW;
	session->last_rx = jiffies;
	timer_setup(&session->idle_timer, ampdu_idle_timeout, 0);
	mod_timer(&session->idle_timer, jiffies + AMPDU_IDLE);
	sta->sessions[tid] = session;
	return 0;
}

static long ampdu_renegotiate(unsigned long arg)
{
	struct ampdu_session *session;

	guard(mutex)(&ampdu_mutex);
	session = ampdu_session_find(arg);
	if (!session)
		return -ENOENT;
	session->window = min_t(u16, ARG_BYTE(arg, 2), AMPDU_MAX_WINDOW);
	session->held = 0;
	session->idle = false;
	return 0;
}

static long ampdu_delba(unsigned long arg)
{
	struct ampdu_session *session;

	guard(mutex)(&ampdu_mutex);
	session = ampdu_session_find(arg);
	if (!session)
		return -ENOENT;
	session->sta->sessions[ARG_BYTE(arg, 1) % AMPDU_TIDS] = NULL;
	timer_shutdown_sync(&session->idle_timer);
	kfree(session);
	return 0;
}

static long ampdu_rx_data(unsigned long arg)
{
	struct ampdu_session *session;

	guard(mutex)(&ampdu_mutex);
	session = ampdu_session_find(arg);
	if (!session)
		return -ENOENT;
	WRITE_ONCE(session->last_rx, jiffies);
	__set_bit(ARG_BYTE(arg, 2) % session->window, (unsigned long *)&session->held);
	while (__test_and_clear_bit(session->head % session->window,
				    (unsigned long *)&session->held)) {
		session->head++;
		session->sta->rx_frames++;
	}
	return 0;
}

static long ampdu_tx_data(unsigned long aid)
{
	struct ampdu_sta *sta;

	guard(mutex)(&ampdu_mutex);
	sta = ampdu_sta_find(aid);
	if (!sta)
		return -ENOENT;
	sta->tx_frames++;
	return sta->rate_ops->select(sta);
}

static int ampdu_parse_rates(struct ampdu_sta *sta, const u8 *rates, size_t count)
{
	if (!sta || count > AMPDU_BASIC_RATES)
		return -EINVAL;
	memcpy(sta->rates, rates, count);
	sta->nr_rates = count;
	return 0;
}

static int ampdu_parse_ext_rates(struct ampdu_sta *sta, const u8 *rates, size_t count)
{
	if (!sta || count > AMPDU_MAX_RATES)
		return -EINVAL;
	for (size_t i = 0; i < count; i++)
		sta->rates[sta->nr_rates++] = rates[i] & 0x7f;
	return 0;
}

/* A management frame is its type, the station's digit and a body. */
static ssize_t ampdu_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct ampdu_frame *frame;
	struct ampdu_sta *sta;
	int err;

	if (len < 2 || len > AMPDU_MAX_FRAME)
		return -EINVAL;
	frame = kmalloc(struct_size(frame, data, len), GFP_KERNEL);
	if (!frame)
		return -ENOMEM;
	if (copy_from_user(frame->data, buf, len)) {
		kfree(frame);
		return -EFAULT;
	}
	guard(mutex)(&ampdu_mutex);
	sta = ampdu_sta_find(frame->data[1] - '0');
	switch (frame->data[0]) {
	case 'S':
		err = ampdu_parse_rates(sta, frame->data + 2, len - 2);
		break;
	case 'X':
		err = ampdu_parse_ext_rates(sta, frame->data + 2, len - 2);
		break;
	default:
		list_add_tail(&frame->node, &ampdu_mgmt_queue);
		return len;
	}
	kfree(frame);
	return err ?: len;
}

static const ioctl_handler_t ampdu_ioctls[] = {
	ampdu_sta_add, ampdu_sta_remove, ampdu_addba, ampdu_renegotiate, ampdu_delba,
	ampdu_rx_data, ampdu_tx_data,
};

DEFINE_MISC_FRONT(ampdu);
module_misc_device(ampdu_misc);

MODULE_DESCRIPTION("Wireless stations and block-ack sessions");
MODULE_LICENSE("GPL");
