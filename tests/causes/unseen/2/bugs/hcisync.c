// SPDX-License-Identifier: GPL-2.0
/* Commands and links of a radio controller. */
#include "miscnode.h"

#define HCISYNC_HANDLES	8

struct hcisync_cmd {
	u16 opcode;
	u8 status;
	u8 param[60];
};

struct hcisync_stats {
	unsigned long acl_tx, sco_tx;
};

struct hcisync_conn {
	struct hcisync_conn *parent;
	struct hcisync_stats *stats;
	unsigned int handle;
	u8 features[32];
	char name[248];
};

static DEFINE_MUTEX(hcisync_req_lock);
static DEFINE_MUTEX(hcisync_conn_lock);
static struct hcisync_conn *hcisync_conns[HCISYNC_HANDLES];
static struct hcisync_stats hcisync_totals;
static struct miscnode_log hcisync_reports;
static struct {
	struct hcisync_cmd *sent_cmd;
	unsigned int scans;
	bool up;
} hcisync_dev;

static long hcisync_open_dev(unsigned long arg)
{
	guard(mutex)(&hcisync_req_lock);
	hcisync_dev.up = true;
	return 0;
}

static long hcisync_request(unsigned long opcode)
{
	struct hcisync_cmd *cmd;

	guard(mutex)(&hcisync_req_lock);
	if (!hcisync_dev.up)
		return -ENETDOWN;
	cmd = kzalloc(sizeof(*cmd), GFP_KERNEL);
	if (!cmd)
		return -ENOMEM;
	cmd->opcode = opcode;
	kfree(hcisync_dev.sent_cmd);
	hcisync_dev.sent_cmd = cmd;
	/* Vendor commands give no event, and take a fixed time. */
	msleep(opcode >> 10 == 0x3f ? 40 : 1);
	return hcisync_dev.sent_cmd->status;
}

static long hcisync_hw_error(unsigned long code)
{
	pr_debug("hardware error %lu\n", code);
	kfree(hcisync_dev.sent_cmd);
	hcisync_dev.sent_cmd = NULL;
	hcisync_totals = (struct hcisync_stats){};
	return 0;
}

static void hcisync_scan_work(struct work_struct *work)
{
	/* Let the inquiry window end. */
	msleep(20);
	mutex_lock(&hcisync_req_lock);
	if (hcisync_dev.up)
		hcisync_dev.scans++;
	mutex_unlock(&hcisync_req_lock);
}

static DECLARE_WORK(hcisync_scan, hcisync_scan_work);

static long hcisync_start_scan(unsigned long arg)
{
	return schedule_work(&hcisync_scan) ? 0 : -EALREADY;
}

static long hcisync_close_dev(unsigned long arg)
{
	guard(mutex)(&hcisync_req_lock);
	hcisync_dev.up = false;
	cancel_work_sync(&hcisync_scan);
	kfree(hcisync_dev.sent_cmd);
	hcisync_dev.sent_cmd = NULL;
	return 0;
}

/* The low byte is the handle. For a voice link, the next is that of its data link. */
static long hcisync_conn_add(unsigned long arg)
{
	unsigned int handle = arg % HCISYNC_HANDLES, acl = (arg >> 8) % HCISYNC_HANDLES;
	struct hcisync_conn *conn;

	guard(mutex)(&hcisync_conn_lock);
	if (!handle || hcisync_conns[handle] || (acl && !hcisync_conns[acl]))
		return -EINVAL;
	conn = kzalloc(sizeof(*conn), GFP_KERNEL);
	if (!conn)
		return -ENOMEM;
	conn->handle = handle;
	conn->stats = &hcisync_totals;
	conn->parent = hcisync_conns[acl];
	hcisync_conns[handle] = conn;
	return 0;
}

static long hcisync_conn_del(unsigned long handle)
{
	struct hcisync_conn *conn;

	guard(mutex)(&hcisync_conn_lock);
	conn = hcisync_conns[handle % HCISYNC_HANDLES];
	if (!conn)
		return -ENOENT;
	hcisync_conns[conn->handle] = NULL;
	for (int i = 0; i < HCISYNC_HANDLES; i++) {
		if (hcisync_conns[i] && hcisync_conns[i]->parent == conn) {
			hcisync_conns[i]->parent = NULL;
			break;
		}
	}
	kfree(conn);
	return 0;
}

static long hcisync_send(unsigned long handle)
{
	struct hcisync_conn *conn;

	guard(mutex)(&hcisync_conn_lock);
	conn = hcisync_conns[handle % HCISYNC_HANDLES];
	if (!conn)
		return -ENOTCONN;
	if (conn->parent)
		conn->parent->stats->sco_tx++;
	else
		conn->stats->acl_tx++;
	return 0;
}

static ssize_t hcisync_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	return miscnode_keep(&hcisync_reports, buf, len);
}

MISCNODE(hcisync, hcisync_write, hcisync_open_dev, hcisync_request, hcisync_hw_error,
	 hcisync_start_scan, hcisync_close_dev, hcisync_conn_add, hcisync_conn_del, hcisync_send);

MODULE_DESCRIPTION("Commands and links of a radio controller");
MODULE_LICENSE("GPL");
