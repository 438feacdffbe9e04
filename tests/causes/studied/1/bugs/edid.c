// SPDX-License-Identifier: GPL-2.0
/* Keeps the description of the source at each input of vidcap. */
#include <linux/module.h>
#include <linux/slab.h>
#include "vidcap.h"

#define BLOCK_BYTES	128
#define BLOCKS		4
#define EXTENSIONS_AT	126

static u8 *descriptions[VIDCAP_INPUTS];

/* The sources at the last inputs are newer, and have more to say. */
static noinline u8 edid_bus_read(unsigned int input, unsigned int offset)
{
	if (offset == EXTENSIONS_AT)
		return input < 20 ? 1 : 4;
	return offset * 37 + input;
}

static noinline void edid_fetch(unsigned int input, u8 *description)
{
	unsigned int size = (1 + edid_bus_read(input, EXTENSIONS_AT)) * BLOCK_BYTES;

	for (unsigned int offset = 0; offset < size; offset++)
		description[offset] = edid_bus_read(input, offset);
}

static noinline void edid_fix_checksum(u8 *block)
{
	u8 sum = 0;

	for (int i = 0; i < BLOCK_BYTES - 1; i++)
		sum += block[i];
	block[BLOCK_BYTES - 1] = -sum;
}

static int edid_hotplug(const char *text, const struct kernel_param *parameter)
{
	unsigned int input;
	int error = kstrtouint(text, 0, &input);

	if (error)
		return error;
	if (input >= VIDCAP_INPUTS || !descriptions[input])
		return -ENODEV;
	edid_fetch(input, descriptions[input]);
	edid_fix_checksum(descriptions[input]);
	return 0;
}
module_param_call(hotplug, edid_hotplug, NULL, NULL, 0200);

static int edid_new_input(struct notifier_block *notifier, unsigned long input, void *unused)
{
	descriptions[input] = kcalloc(BLOCKS, BLOCK_BYTES, GFP_KERNEL);
	return NOTIFY_OK;
}

static struct notifier_block edid_notifier = { .notifier_call = edid_new_input };

static int __init edid_init(void)
{
	return vidcap_register_notifier(&edid_notifier);
}
module_init(edid_init);

MODULE_DESCRIPTION("Descriptions of the sources of vidcap");
MODULE_LICENSE("GPL");
