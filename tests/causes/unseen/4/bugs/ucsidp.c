// SPDX-License-Identifier: GPL-2.0
/* The DisplayPort alternate mode of a Type-C connector. */
#include "cmdnode.h"
#include "ucsiport.h"

enum ucdp_state { UCDP_IDLE, UCDP_ENTERED, UCDP_CONFIGURED };

static DEFINE_MUTEX(ucdp_mutex);
static enum ucdp_state ucdp_state;
static unsigned int ucdp_position;
static bool ucdp_hpd;

static int ucdp_notify(struct notifier_block *block, unsigned long vdo, void *port)
{
	WRITE_ONCE(ucdp_hpd, vdo & BIT(7));
	return NOTIFY_OK;
}

static struct notifier_block ucdp_block = { .notifier_call = ucdp_notify };

static long ucdp_enter(unsigned long position)
{
	guard(mutex)(&ucdp_mutex);
	if (ucdp_state != UCDP_IDLE || !position || position > UCP_MODES)
		return -EINVAL;
	ucdp_position = position;
	ucdp_state = UCDP_ENTERED;
	return blocking_notifier_chain_register(&ucp_get_port()->attention, &ucdp_block);
}

static long ucdp_configure(unsigned long pins)
{
	struct ucp_port *port = ucp_get_port();

	guard(mutex)(&ucdp_mutex);
	if (ucdp_state == UCDP_IDLE)
		return -ENOTCONN;
	guard(mutex)(&port->lock);
	port->mode_status[ucdp_position] = 0xff01ULL << 32 | (u8)pins << 8 | READ_ONCE(ucdp_hpd);
	ucdp_state = UCDP_CONFIGURED;
	return 0;
}

static long ucdp_leave(unsigned long unused)
{
	guard(mutex)(&ucdp_mutex);
	if (ucdp_state == UCDP_IDLE)
		return -ENOTCONN;
	ucdp_state = UCDP_IDLE;
	return blocking_notifier_chain_unregister(&ucp_get_port()->attention, &ucdp_block);
}

DEFINE_CMDNODE(ucsidp, ucdp_enter, ucdp_configure, ucdp_leave);

static int __init ucdp_init(void)
{
	return misc_register(&ucsidp_misc);
}
module_init(ucdp_init);

static void __exit ucdp_exit(void)
{
	misc_deregister(&ucsidp_misc);
	if (ucdp_state == UCDP_ENTERED)
		blocking_notifier_chain_unregister(&ucp_get_port()->attention, &ucdp_block);
	for (int i = 0; i < CMDNODE_BACKLOG; i++)
		kfree(ucsidp_backlog.data[i]);
}
module_exit(ucdp_exit);
MODULE_DESCRIPTION("DisplayPort alternate mode");
MODULE_LICENSE("GPL");
