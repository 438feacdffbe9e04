// SPDX-License-Identifier: GPL-2.0
/* Bluetooth voice links. */
#include "front.h"

#define NR_LINKS	4

struct sco_codec {
	unsigned int id, frame_len;
};

struct sco_conn {
	struct timer_list timeout;
	const struct sco_codec *codec;
	bool connected, timed_out;
	unsigned int credits;
	unsigned long sent;
	u8 partial[240];
};

struct scolink {
	struct mutex lock;	/* for the links and the frames */
	struct sco_conn *links[NR_LINKS];
	struct sco_conn *routed;
	const struct sco_codec *preferred;
	struct work_struct features_work;
	unsigned long remote_codec;
	struct backlog frames;
};

static const struct sco_codec sco_codecs[] = { { 2, 48 }, { 5, 60 }, { 6, 120 } };

static const struct sco_codec *sco_find_codec(unsigned int id)
{
	for (int i = 0; i < ARRAY_SIZE(sco_codecs); i++) {
		if (sco_codecs[i].id == id)
			return &sco_codecs[i];
	}
	return NULL;
}

static void sco_conn_timeout(struct timer_list *timer)
{
	struct sco_conn *conn = from_timer(conn, timer, timeout);

	conn->timed_out = true;
}

static long sco_connect(struct scolink *hci, unsigned long handle)
{
	struct sco_conn *conn;

	guard(mutex)(&hci->lock);
	if (handle >= NR_LINKS || hci->links[handle])
		return -EINVAL;
	conn = kzalloc(sizeof(*conn), GFP_KERNEL);
	if (!conn)
		return -ENOMEM;
	conn->codec = hci->preferred;
	timer_setup(&conn->timeout, sco_conn_timeout, 0);
	mod_timer(&conn->timeout, jiffies + msecs_to_jiffies(60));
	hci->links[handle] = conn;
	return 0;
}

static long sco_conn_complete(struct scolink *hci, unsigned long arg)
{
	unsigned int handle = arg % NR_LINKS, status = arg >> 8;
	struct sco_conn *conn;

	guard(mutex)(&hci->lock);
	conn = hci->links[handle];
	if (!conn || conn->connected)
		return -ENOTCONN;
	if (status) {
		hci->links[handle] = NULL;
		kfree(conn);
		return 0;
	}
	timer_delete_sync(&conn->timeout);
	conn->connected = true;
	conn->credits = 4;
	hci->routed = conn;
	return 0;
}

static long sco_disconnect(struct scolink *hci, unsigned long handle)
{
	struct sco_conn *conn;

	guard(mutex)(&hci->lock);
	conn = hci->links[handle % NR_LINKS];
	if (!conn)
		return -ENOTCONN;
	hci->links[handle % NR_LINKS] = NULL;
	if (hci->routed == conn)
		hci->routed = NULL;
	timer_shutdown_sync(&conn->timeout);
	kfree(conn);
	return 0;
}

static long sco_send(struct scolink *hci, unsigned long frames)
{
	guard(mutex)(&hci->lock);
	if (!hci->routed)
		return -ENOTCONN;
	while (frames--) {
		if (!hci->routed->credits) {
			mutex_unlock(&hci->lock);
			msleep(20);
			mutex_lock(&hci->lock);
			hci->routed->credits = 4;
		}
		hci->routed->credits--;
		hci->routed->sent += hci->routed->codec->frame_len;
	}
	backlog_drop(&hci->frames);
	return 0;
}

static void sco_remote_features(struct work_struct *work)
{
	struct scolink *hci = container_of(work, struct scolink, features_work);

	guard(mutex)(&hci->lock);
	hci->preferred = sco_find_codec(hci->remote_codec);
}

static long sco_features_event(struct scolink *hci, unsigned long codec)
{
	hci->remote_codec = codec;
	schedule_work(&hci->features_work);
	return 0;
}

static ssize_t sco_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct scolink *hci = file->private_data;

	guard(mutex)(&hci->lock);
	return backlog_add(&hci->frames, buf, len);
}

static int scolink_probe(struct scolink *hci)
{
	mutex_init(&hci->lock);
	INIT_WORK(&hci->features_work, sco_remote_features);
	hci->preferred = sco_codecs;
	return 0;
}

module_front(scolink, sco_write, sco_connect, sco_conn_complete, sco_disconnect, sco_send,
	     sco_features_event);

MODULE_DESCRIPTION("Bluetooth voice links");
MODULE_LICENSE("GPL");
