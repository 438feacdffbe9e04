// SPDX-License-Identifier: GPL-2.0
#include "stream/errata.h"
#include "util/util.h"

#define SKYLAKE_CLIENT	(ERRATUM_SKD007 | ERRATUM_SKL014)

/* Models of family 6. */
static const u8 errata[256] = {
	[0x3d] = ERRATUM_BDM64,			/* Broadwell */
	[0x47] = ERRATUM_BDM64,
	[0x4f] = ERRATUM_BDM64,
	[0x56] = ERRATUM_BDM64,
	[0x4e] = SKYLAKE_CLIENT,		/* Skylake */
	[0x5e] = SKYLAKE_CLIENT,
	[0x8e] = SKYLAKE_CLIENT,		/* Kaby Lake */
	[0x9e] = SKYLAKE_CLIENT,
	[0xa5] = SKYLAKE_CLIENT,		/* Comet Lake */
	[0xa6] = SKYLAKE_CLIENT,
	[0x55] = ERRATUM_SKL014 | ERRATUM_SKZ84,	/* Skylake Xeon */
	[0x6a] = ERRATUM_SKL014 | ERRATUM_SKZ84,	/* Ice Lake Xeon */
	[0x6c] = ERRATUM_SKL014 | ERRATUM_SKZ84,
	[0x7d] = ERRATUM_SKL014,		/* Ice Lake */
	[0x7e] = ERRATUM_SKL014,
	[0x8f] = ERRATUM_SKZ84,			/* Sapphire Rapids */
	[0xcf] = ERRATUM_SKZ84,			/* Emerald Rapids */
	[0xad] = ERRATUM_SKZ84,			/* Granite Rapids */
	[0xae] = ERRATUM_SKZ84,
	[0x5c] = ERRATUM_APL12 | ERRATUM_NLIP,	/* Goldmont */
	[0x5f] = ERRATUM_APL12,
};

unsigned int errata_of(const struct pt_config *config)
{
	unsigned int found;

	if (config->family != 6 || config->model >= ARRAY_SIZE(errata))
		return 0;
	found = errata[config->model];
	if (!config_has_filter(config))
		found &= ~(ERRATUM_SKL014 | ERRATUM_APL12);
	return found;
}
