// SPDX-License-Identifier: GPL-2.0
/* The NEC infrared protocols. */
#include <linux/kernel.h>
#include <linux/module.h>
#include "irproto.h"

static int irnec_decode(struct irp_receiver *rx, const char *digits, size_t count)
{
	if (count != 8 || hex2bin(rx->bytes, digits, 4))
		return -EINVAL;
	if ((rx->bytes[0] ^ rx->bytes[1]) != 0xff || (rx->bytes[2] ^ rx->bytes[3]) != 0xff)
		return -EILSEQ;
	irp_keydown(rx, rx->bytes[0] << 8 | rx->bytes[2]);
	return 0;
}

static int irnec_decode_extended(struct irp_receiver *rx, const char *digits, size_t count)
{
	if (count != 8 || hex2bin(rx->bytes, digits, 4))
		return -EINVAL;
	irp_keydown(rx, rx->bytes[0] << 16 | rx->bytes[1] << 8 | rx->bytes[2]);
	return 0;
}

static int __init irnec_init(void)
{
	int error = irp_register('N', irnec_decode);

	if (error)
		return error;
	error = irp_register('X', irnec_decode_extended);
	if (error)
		irp_unregister('N');
	return error;
}
module_init(irnec_init);

static void __exit irnec_exit(void)
{
	irp_unregister('N');
}
module_exit(irnec_exit);

MODULE_DESCRIPTION("The NEC infrared protocols");
MODULE_LICENSE("GPL");
