// SPDX-License-Identifier: GPL-2.0
/* The receiving side of a CAN transport protocol. */
#include <linux/kref.h>
#include <linux/timer.h>
#include "ioctldev.h"

#define JTP_PEERS	8
#define JTP_PAYLOAD	7
#define JTP_MAX_SIZE	(255 * JTP_PAYLOAD)

enum { JTP_RTS = IOCTLDEV_FIRST, JTP_FINISH, JTP_STATUS, JTP_RELEASE, JTP_CLAIM };
enum { JTP_ACTIVE, JTP_WAITING_ABORT, JTP_DONE };

struct jtp_ecu {
	u64 name;
	unsigned long messages, aborts;
};

struct jtp_session {
	struct kref kref;
	struct timer_list rxtimer;
	u16 timeout_ms;
	u16 packets;
	u8 state;
	u8 addr;
	u8 last_seq;
	u8 data[JTP_MAX_SIZE];
	struct jtp_ecu *ecu;
};

static DEFINE_SPINLOCK(jtp_lock);
static struct jtp_ecu jtp_ecus[JTP_PEERS];
/* Each of the two tables holds a reference. */
static struct jtp_session *jtp_active[JTP_PEERS];
static struct jtp_session *jtp_sockets[JTP_PEERS];

static void jtp_session_destroy(struct kref *kref)
{
	kfree_sensitive(container_of(kref, struct jtp_session, kref));
}

static void jtp_session_put(struct jtp_session *session)
{
	kref_put(&session->kref, jtp_session_destroy);
}

static void jtp_deactivate(struct jtp_session *session)
{
	if (jtp_active[session->addr] != session)
		return;
	jtp_active[session->addr] = NULL;
	session->state = JTP_DONE;
	jtp_session_put(session);
}

/* A pending timer holds a reference. */
static void jtp_set_rxtimeout(struct jtp_session *session)
{
	if (!mod_timer(&session->rxtimer, jiffies + msecs_to_jiffies(session->timeout_ms)))
		kref_get(&session->kref);
}

static void jtp_cancel_rxtimeout(struct jtp_session *session)
{
	if (timer_delete(&session->rxtimer))
		jtp_session_put(session);
}

static void jtp_rxtimer(struct timer_list *timer)
{
	struct jtp_session *session = from_timer(session, timer, rxtimer);

	spin_lock(&jtp_lock);
	if (session->state == JTP_ACTIVE) {
		session->state = JTP_WAITING_ABORT;
		jtp_set_rxtimeout(session);
	} else if (session->state == JTP_WAITING_ABORT) {
		session->ecu->aborts++;
		jtp_deactivate(session);
		jtp_session_put(session);
	}
	jtp_session_put(session);
	spin_unlock(&jtp_lock);
}

static int jtp_rx_rts(u8 addr, u16 timeout_ms)
{
	struct jtp_session *session = jtp_active[addr];

	if (!session) {
		if (jtp_sockets[addr])
			return -EBUSY;
		session = kzalloc(sizeof(*session), GFP_ATOMIC);
		if (!session)
			return -ENOMEM;
		kref_init(&session->kref);
		session->addr = addr;
		session->ecu = &jtp_ecus[addr];
		jtp_active[addr] = session;
		kref_get(&session->kref);
		jtp_sockets[addr] = session;
	}
	session->state = JTP_ACTIVE;
	session->packets = 0;
	session->timeout_ms = timeout_ms;
	timer_setup(&session->rxtimer, jtp_rxtimer, 0);
	jtp_set_rxtimeout(session);
	return 0;
}

static int jtp_rx_eoma(struct jtp_session *session)
{
	if (!session)
		return -ENOENT;
	session->ecu->messages++;
	jtp_cancel_rxtimeout(session);
	jtp_deactivate(session);
	return 0;
}

/* A frame is a digit for the source, a digit for the sequence number, and the payload. */
static ssize_t jtp_rx_data(struct file *file, const char __user *from, size_t size, loff_t *pos)
{
	struct jtp_session *session;
	u8 frame[2 + JTP_PAYLOAD];
	u8 packet;

	if (size != sizeof(frame))
		return -EINVAL;
	if (copy_from_user(frame, from, size))
		return -EFAULT;
	guard(spinlock_bh)(&jtp_lock);
	session = jtp_active[frame[0] % JTP_PEERS];
	if (!session || session->state != JTP_ACTIVE)
		return -ENOENT;
	session->last_seq = frame[1] - '0';
	packet = session->last_seq - 1;
	memcpy(&session->data[packet * JTP_PAYLOAD], &frame[2], JTP_PAYLOAD);
	session->packets++;
	jtp_set_rxtimeout(session);
	return size;
}

static long jtp_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	u8 addr = arg % JTP_PEERS;
	struct jtp_session *session;

	guard(spinlock_bh)(&jtp_lock);
	session = jtp_sockets[addr];
	switch (cmd) {
	case JTP_RTS:
		return jtp_rx_rts(addr, arg >> 8);
	case JTP_FINISH:
		return jtp_rx_eoma(jtp_active[addr]);
	case JTP_STATUS:
		if (!session)
			return -ENOENT;
		return session->ecu->aborts << 16 | session->packets;
	case JTP_RELEASE:
		if (!session)
			return -ENOENT;
		jtp_sockets[addr] = NULL;
		jtp_session_put(session);
		return 0;
	case JTP_CLAIM:
		jtp_ecus[addr].name = arg >> 8;
		return 0;
	}
	return -ENOTTY;
}

module_ioctldev(.unlocked_ioctl = jtp_ioctl, .write = jtp_rx_data);
MODULE_DESCRIPTION("The receiving side of a CAN transport protocol");
MODULE_LICENSE("GPL");
