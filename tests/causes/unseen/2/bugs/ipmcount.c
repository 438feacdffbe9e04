// SPDX-License-Identifier: GPL-2.0
/* Hit counters for address sets. */
#include "ipmset.h"

static atomic_long_t ipmcount_hits[16];

static void ipmcount_hit(u32 addr)
{
	atomic_long_inc(&ipmcount_hits[addr % ARRAY_SIZE(ipmcount_hits)]);
}

static const struct ipmset_ext ipmcount_ext = { .hit = ipmcount_hit };

static int ipmcount_init(void)
{
	ipmset_register_ext(&ipmcount_ext);
	return 0;
}
module_init(ipmcount_init);

static void ipmcount_exit(void)
{
	ipmset_unregister_ext();
}
module_exit(ipmcount_exit);

MODULE_DESCRIPTION("Hit counters for address sets");
MODULE_LICENSE("GPL");
