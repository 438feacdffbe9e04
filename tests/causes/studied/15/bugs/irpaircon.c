// SPDX-License-Identifier: GPL-2.0
/* The infrared protocol of air conditioners. */
#include <linux/kernel.h>
#include <linux/module.h>
#include "irproto.h"

static unsigned int irac_celsius;
module_param_named(celsius, irac_celsius, uint, 0444);

/* A frame has the whole state of the remote control, and then a sum. */
static int irac_decode(struct irp_receiver *rx, const char *digits, size_t count)
{
	size_t length = count / 2;
	u8 sum = 0;

	if (length < 4)
		return -EINVAL;
	for (size_t i = 0; i < length; i++) {
		int high = hex_to_bin(digits[2 * i]), low = hex_to_bin(digits[2 * i + 1]);

		if (high < 0 || low < 0)
			return -EINVAL;
		rx->bytes[i] = high << 4 | low;
		if (i < length - 1)
			sum += rx->bytes[i];
	}
	if (sum != rx->bytes[length - 1])
		return -EILSEQ;
	irac_celsius = 16 + (rx->bytes[2] & 0xf);
	return 0;
}

static int __init irac_init(void)
{
	return irp_register('A', irac_decode);
}
module_init(irac_init);

static void __exit irac_exit(void)
{
	irp_unregister('A');
}
module_exit(irac_exit);

MODULE_DESCRIPTION("The infrared protocol of air conditioners");
MODULE_LICENSE("GPL");
