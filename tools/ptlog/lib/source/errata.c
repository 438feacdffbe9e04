// SPDX-License-Identifier: GPL-2.0
#include "lib/base/base.h"
#include "lib/source/errata.h"

/* The models are those for which libipt lists each erratum. */
static const struct {
	u8 family;
	u8 errata;
	u8 models[16];
} cpus[] = {
	/* Broadwell */
	{ 6, ERRATUM_BDM64, { 0x3d, 0x47, 0x4f, 0x56 } },
	/* Skylake, Kaby Lake and Comet Lake */
	{ 6, ERRATUM_SKD022 | ERRATUM_SKL014 | ERRATUM_SKD007,
	  { 0x4e, 0x5e, 0x8e, 0x9e, 0xa5, 0xa6 } },
	/* Cannon, Ice, Tiger and Rocket Lake */
	{ 6, ERRATUM_SKD022 | ERRATUM_SKL014, { 0x66, 0x7d, 0x7e, 0x8c, 0x8d, 0xa7, 0xa8 } },
	/* Alder Lake and later clients */
	{ 6, ERRATUM_SKD022,
	  { 0x97, 0x9a, 0xaa, 0xac, 0xb5, 0xb7, 0xba, 0xbd, 0xbf, 0xc5, 0xc6, 0xcc, 0xd5 } },
	{ 18, ERRATUM_SKD022, { 0x01, 0x03 } },
	/* The Xeons of Skylake and Ice Lake */
	{ 6, ERRATUM_SKD022 | ERRATUM_SKL014 | ERRATUM_SKZ84, { 0x55, 0x6a, 0x6c } },
	/* Sapphire Rapids and later Xeons */
	{ 6, ERRATUM_SKD022 | ERRATUM_SKZ84, { 0x8f, 0xad, 0xae, 0xcf } },
	{ 19, ERRATUM_SKD022 | ERRATUM_SKZ84, { 0x01 } },
	/* Goldmont; libipt does not know the second erratum */
	{ 6, ERRATUM_APL12 | ERRATUM_NLIP, { 0x5c } },
	{ 6, ERRATUM_APL12, { 0x5f } },
};

unsigned int errata_of(const struct pt_config *config)
{
	unsigned int ruled_out = config_has_filter(config) ? 0 : ERRATUM_SKL014;

	for (size_t i = 0; i < ARRAY_SIZE(cpus); i++)
		for (const u8 *model = cpus[i].models; *model; model++)
			if (cpus[i].family == config->family && *model == config->model)
				return cpus[i].errata & ~ruled_out;
	return 0;
}
