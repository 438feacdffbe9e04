// SPDX-License-Identifier: GPL-2.0
/* Several channels (DLCIs) on the one serial line of a modem. */
#include <linux/completion.h>
#include <linux/workqueue.h>
#include "frontend.h"

#define GSMMUX_DLCIS	8
#define GSMMUX_MAX_MTU	512

#define GSMMUX_CMD_TEST		0x11
#define GSMMUX_CMD_POWER	0x21

struct gsmmux_msg {
	struct list_head list;
	unsigned int addr, len;
	u8 data[];
};

struct gsmmux_dlci {
	struct mutex mutex;	/* guards the other fields */
	unsigned int mtu, modem_lines;
	bool open;
};

struct gsmmux_control {
	u8 cmd;
	u8 *reply;
	void (*finish)(struct gsmmux_control *ctrl);
	struct completion done;
};

struct gsmmux {
	struct mutex mutex;	/* guards the configuration */
	unsigned int mtu, open_dlcis;
	struct gsmmux_dlci dlci[GSMMUX_DLCIS];
	spinlock_t tx_lock;	/* guards tx_list and tx_bytes */
	struct list_head tx_list;
	unsigned long tx_bytes;
	spinlock_t control_lock;	/* guards pending_cmd */
	struct gsmmux_control *pending_cmd;
	struct delayed_work rx_work;
	u8 rx_byte;
};

static struct gsmmux *gsmmux_line;

static void gsmmux_uart_send(unsigned int len)
{
	while (len--)
		udelay(9);
}

static int gsmmux_queue_data(struct gsmmux *gsm, unsigned int addr, unsigned int len)
{
	struct gsmmux_dlci *dlci = &gsm->dlci[addr];
	struct gsmmux_msg *msg;

	guard(mutex)(&dlci->mutex);
	if (!dlci->open || len > dlci->mtu)
		return -EINVAL;
	msg = kzalloc(struct_size(msg, data, len), GFP_KERNEL);
	if (!msg)
		return -ENOMEM;
	msg->addr = addr;
	msg->len = len;
	spin_lock_bh(&gsm->tx_lock);
	list_add_tail(&msg->list, &gsm->tx_list);
	spin_unlock_bh(&gsm->tx_lock);
	return 0;
}

static int gsmmux_data_kick(struct gsmmux *gsm, unsigned int addr, unsigned int unused)
{
	struct gsmmux_msg *msg, *next;

	spin_lock_bh(&gsm->tx_lock);
	list_for_each_entry_safe(msg, next, &gsm->tx_list, list) {
		gsmmux_uart_send(msg->len);
		gsm->tx_bytes += msg->len;
		list_del(&msg->list);
		kfree(msg);
	}
	spin_unlock_bh(&gsm->tx_lock);
	return 0;
}

static int gsmmux_dlci_open(struct gsmmux *gsm, unsigned int addr, unsigned int unused)
{
	struct gsmmux_dlci *dlci = &gsm->dlci[addr];

	guard(mutex)(&gsm->mutex);
	guard(mutex)(&dlci->mutex);
	gsm->open_dlcis += !dlci->open;
	dlci->open = true;
	dlci->mtu = gsm->mtu;
	return 0;
}

static void gsmmux_drop_queued(struct gsmmux *gsm, unsigned int addr)
{
	struct gsmmux_msg *msg, *next;

	list_for_each_entry_safe(msg, next, &gsm->tx_list, list) {
		if (msg->addr == addr) {
			list_del(&msg->list);
			kfree(msg);
		}
	}
}

static int gsmmux_dlci_hangup(struct gsmmux *gsm, unsigned int addr, unsigned int unused)
{
	struct gsmmux_dlci *dlci = &gsm->dlci[addr];

	guard(mutex)(&gsm->mutex);
	guard(mutex)(&dlci->mutex);
	gsm->open_dlcis -= dlci->open;
	dlci->open = false;
	gsmmux_drop_queued(gsm, addr);
	return 0;
}

static int gsmmux_config(struct gsmmux *gsm, unsigned int addr, unsigned int mtu)
{
	if (!mtu || mtu > GSMMUX_MAX_MTU)
		return -EINVAL;
	mutex_lock(&gsm->mutex);
	gsm->mtu = mtu;
	/* The modem restarts its multiplexer. */
	msleep(20);
	for (int i = 0; i < GSMMUX_DLCIS; i++) {
		mutex_lock(&gsm->dlci[i].mutex);
		gsm->dlci[i].mtu = mtu;
		mutex_unlock(&gsm->dlci[i].mutex);
	}
	mutex_unlock(&gsm->mutex);
	return 0;
}

static int gsmmux_set_modem(struct gsmmux *gsm, unsigned int addr, unsigned int lines)
{
	struct gsmmux_dlci *dlci = &gsm->dlci[addr];

	mutex_lock(&dlci->mutex);
	dlci->modem_lines = lines;
	gsmmux_uart_send(6);
	if (!lines && dlci->open) {
		mutex_lock(&gsm->mutex);
		dlci->open = false;
		gsm->open_dlcis--;
		mutex_unlock(&gsm->mutex);
	}
	mutex_unlock(&dlci->mutex);
	return 0;
}

static void gsmmux_control_finish(struct gsmmux_control *ctrl)
{
	complete(&ctrl->done);
}

static void gsmmux_rx_work(struct work_struct *work)
{
	struct gsmmux *gsm = container_of(work, struct gsmmux, rx_work.work);
	struct gsmmux_control *ctrl;

	spin_lock_bh(&gsm->control_lock);
	ctrl = gsm->pending_cmd;
	if (ctrl) {
		gsm->pending_cmd = NULL;
		*ctrl->reply = gsm->rx_byte;
		ctrl->finish(ctrl);
	}
	spin_unlock_bh(&gsm->control_lock);
}

static int gsmmux_control_command(struct gsmmux *gsm, unsigned int addr, unsigned int cmd)
{
	u8 reply = 0;
	struct gsmmux_control ctrl = {
		.cmd = cmd, .reply = &reply, .finish = gsmmux_control_finish,
	};

	init_completion(&ctrl.done);
	guard(mutex)(&gsm->mutex);
	spin_lock_bh(&gsm->control_lock);
	gsm->pending_cmd = &ctrl;
	spin_unlock_bh(&gsm->control_lock);
	gsmmux_uart_send(4);
	/* The modem answers a test at once, and a change of power when it has made it. */
	gsm->rx_byte = cmd | 2;
	schedule_delayed_work(&gsm->rx_work, cmd == GSMMUX_CMD_POWER ? msecs_to_jiffies(70) : 1);
	if (!wait_for_completion_timeout(&ctrl.done, msecs_to_jiffies(24)))
		return -ETIMEDOUT;
	return reply;
}

static int (*const gsmmux_ioctls[])(struct gsmmux *, unsigned int, unsigned int) = {
	gsmmux_dlci_open, gsmmux_dlci_hangup, gsmmux_queue_data, gsmmux_data_kick, gsmmux_config,
	gsmmux_set_modem, gsmmux_control_command,
};

static long gsmmux_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	cmd -= FIRST_IOCTL;
	if (cmd >= ARRAY_SIZE(gsmmux_ioctls) || ARG_ID(arg) >= GSMMUX_DLCIS)
		return -EINVAL;
	return gsmmux_ioctls[cmd](gsmmux_line, ARG_ID(arg), ARG_VALUE(arg));
}

static const struct file_operations gsmmux_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = gsmmux_ioctl,
};

static struct miscdevice gsmmux_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "gsmmux",
	.fops = &gsmmux_fops,
};

static int __init gsmmux_init(void)
{
	struct gsmmux *gsm = kzalloc(sizeof(*gsm), GFP_KERNEL);
	int err;

	if (!gsm)
		return -ENOMEM;
	mutex_init(&gsm->mutex);
	for (int i = 0; i < GSMMUX_DLCIS; i++)
		mutex_init(&gsm->dlci[i].mutex);
	spin_lock_init(&gsm->tx_lock);
	spin_lock_init(&gsm->control_lock);
	INIT_LIST_HEAD(&gsm->tx_list);
	INIT_DELAYED_WORK(&gsm->rx_work, gsmmux_rx_work);
	gsm->mtu = 127;
	gsmmux_line = gsm;
	err = misc_register(&gsmmux_misc);
	if (err)
		kfree(gsm);
	return err;
}
module_init(gsmmux_init);

MODULE_DESCRIPTION("Modem line multiplexer");
MODULE_LICENSE("GPL");
