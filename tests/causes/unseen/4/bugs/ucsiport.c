// SPDX-License-Identifier: GPL-2.0
/* A USB Type-C connector. Alternate modes are in modules of their own. */
#include <linux/workqueue.h>
#include "cmdnode.h"
#include "ucsiport.h"

static struct ucp_supply ucp_vbus;
static struct ucp_port ucp_port;

struct ucp_port *ucp_get_port(void)
{
	return &ucp_port;
}
EXPORT_SYMBOL_GPL(ucp_get_port);

static void ucp_power_work(struct work_struct *work)
{
	struct ucp_port *port = &ucp_port;
	u32 pdo;

	guard(mutex)(&port->lock);
	pdo = port->partner ? port->partner->pdos[0] : 0;
	port->supply->millivolts = (pdo >> 10 & 0x3ff) * 50;
	port->supply->milliamps = (pdo & 0x3ff) * 10;
}

static DECLARE_WORK(ucp_power, ucp_power_work);

static long ucp_connect(unsigned long pdo)
{
	guard(mutex)(&ucp_port.lock);
	if (ucp_port.partner)
		return -EBUSY;
	ucp_port.partner = kzalloc(sizeof(*ucp_port.partner), GFP_KERNEL);
	if (!ucp_port.partner)
		return -ENOMEM;
	ucp_port.partner->pdos[0] = pdo;
	schedule_work(&ucp_power);
	return 0;
}

static long ucp_disconnect(unsigned long unused)
{
	guard(mutex)(&ucp_port.lock);
	kfree(ucp_port.partner);
	ucp_port.partner = NULL;
	schedule_work(&ucp_power);
	return 0;
}

static long ucp_read_pdos(unsigned long base)
{
	guard(mutex)(&ucp_port.lock);
	if (!ucp_port.partner)
		return -ENOTCONN;
	for (int i = 0; i < ARRAY_SIZE(ucp_port.partner->pdos); i++) {
		usleep_range(3000, 3500);
		ucp_port.partner->pdos[i] = base + (i << 16);
	}
	return 0;
}

static long ucp_hard_reset(unsigned long unused)
{
	kfree(xchg(&ucp_port.partner, NULL));
	memset(ucp_port.mode_status, 0, sizeof(ucp_port.mode_status));
	schedule_work(&ucp_power);
	return 0;
}

static long ucp_attention(unsigned long vdo)
{
	return notifier_to_errno(blocking_notifier_call_chain(&ucp_port.attention, vdo, &ucp_port));
}

DEFINE_CMDNODE(ucsiport, ucp_connect, ucp_disconnect, ucp_read_pdos, ucp_hard_reset, ucp_attention);

static int __init ucp_init(void)
{
	mutex_init(&ucp_port.lock);
	BLOCKING_INIT_NOTIFIER_HEAD(&ucp_port.attention);
	ucp_port.supply = &ucp_vbus;
	return misc_register(&ucsiport_misc);
}
module_init(ucp_init);
MODULE_DESCRIPTION("USB Type-C connector");
MODULE_LICENSE("GPL");
