// SPDX-License-Identifier: GPL-2.0
/* Fax reception over ISDN. */
#include <linux/module.h>
#include <linux/slab.h>
#include "capicore.h"

static LIST_HEAD(capifax_lines);
static unsigned int capifax_pages;
module_param_named(pages, capifax_pages, uint, 0444);

static void capifax_drop_page(void)
{
	struct capicore_msg *msg, *next;

	list_for_each_entry_safe(msg, next, &capifax_lines, node)
		kfree(msg);
	INIT_LIST_HEAD(&capifax_lines);
}

static void capifax_page_confirmed(int info)
{
	if (!info)
		capifax_pages++;
	capifax_drop_page();
}

static int capifax_recv(struct capicore_msg *msg)
{
	int err = 0;

	switch (msg->data[1]) {
	case 'L':
		list_add_tail(&msg->node, &capifax_lines);
		return 0;
	case 'P':
		if (capicore_request(CAPICORE_FAX, capifax_page_confirmed))
			return -ENOMEM;
		break;
	case 'T':
		if (memchr_inv(msg->data + 2, '0', msg->len - 2))
			err = -EBADMSG;
		break;
	default:
		return -EOPNOTSUPP;
	}
	kfree(msg);
	return err;
}

static const struct capicore_profile capifax_profile = {
	.channels = 1, .window = 7, .block_size = 2048,
};

static struct capicore_appl capifax_appl = {
	.id = CAPICORE_FAX, .profile = &capifax_profile, .recv = capifax_recv,
};

static int __init capifax_init(void)
{
	return capicore_register(&capifax_appl);
}
module_init(capifax_init);

static void __exit capifax_exit(void)
{
	capicore_unregister(&capifax_appl);
	capifax_drop_page();
}
module_exit(capifax_exit);

MODULE_DESCRIPTION("Fax reception over ISDN");
MODULE_LICENSE("GPL");
