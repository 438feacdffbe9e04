// SPDX-License-Identifier: GPL-2.0
/* Voice calls over ISDN. */
#include <linux/module.h>
#include <linux/slab.h>
#include "capicore.h"

static unsigned int capivoice_calls, capivoice_samples;
module_param_named(calls, capivoice_calls, uint, 0444);
module_param_named(samples, capivoice_samples, uint, 0444);
static bool capivoice_primary;
module_param_named(primary, capivoice_primary, bool, 0444);

static const struct capicore_profile capivoice_profiles[] __initconst = {
	{ .channels = 2, .window = 4, .block_size = 160 },
	{ .channels = 30, .window = 2, .block_size = 160 },
};

static void capivoice_connected(int info)
{
	if (!info)
		capivoice_calls++;
}

static int capivoice_recv(struct capicore_msg *msg)
{
	if (msg->data[1] != 'C')
		capivoice_samples += msg->len - 2;
	else if (capicore_request(CAPICORE_VOICE, capivoice_connected))
		return -ENOMEM;
	kfree(msg);
	return 0;
}

static struct capicore_appl capivoice_appl = { .id = CAPICORE_VOICE, .recv = capivoice_recv };

static int __init capivoice_init(void)
{
	capivoice_appl.profile = &capivoice_profiles[capivoice_primary];
	return capicore_register(&capivoice_appl);
}
module_init(capivoice_init);

static void __exit capivoice_exit(void)
{
	capicore_unregister(&capivoice_appl);
	capicore_cancel(CAPICORE_VOICE);
}
module_exit(capivoice_exit);

MODULE_DESCRIPTION("Voice calls over ISDN");
MODULE_LICENSE("GPL");
