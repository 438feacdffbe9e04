// SPDX-License-Identifier: GPL-2.0
/* The Sharp infrared protocol. */
#include <linux/kernel.h>
#include <linux/module.h>
#include "irproto.h"

static void irsharp_no_echo(struct irp_receiver *rx)
{
	irp_keydown(rx, rx->held);
	rx->held = 0;
}

/* A key is sent twice, the second time with its command inverted. */
static int irsharp_decode(struct irp_receiver *rx, const char *digits, size_t count)
{
	u32 code;

	if (count != 4 || hex2bin(rx->bytes, digits, 2))
		return -EINVAL;
	code = rx->bytes[0] << 8 | rx->bytes[1];
	if (rx->held == (code ^ 0xff)) {
		irp_keydown(rx, rx->held);
		rx->held = 0;
		rx->on_idle = NULL;
	} else {
		rx->held = code;
		rx->on_idle = irsharp_no_echo;
	}
	return 0;
}

static int __init irsharp_init(void)
{
	return irp_register('S', irsharp_decode);
}
module_init(irsharp_init);

static void __exit irsharp_exit(void)
{
	irp_unregister('S');
}
module_exit(irsharp_exit);

MODULE_DESCRIPTION("The Sharp infrared protocol");
MODULE_LICENSE("GPL");
