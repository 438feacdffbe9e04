/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The errata whose workarounds would misread the trace of a CPU that does not have them.
 *
 * The others are handled on every CPU, since what they produce is otherwise illegal:
 * a PSB+ with a FUP just before TIP.PGE (BDM70), no FUP after OVF (SKD010), and a stray
 * TIP.PGD after OVF (APL11).
 */
#ifndef PTLOG_SOURCE_ERRATA_H
#define PTLOG_SOURCE_ERRATA_H

#include "lib/source/stream.h"

#define ERRATUM_BDM64	0x01	/* a branch just before a TSX abort has a wrong target */
#define ERRATUM_SKD007	0x02	/* OVF replaces the rest of a CYC */
#define ERRATUM_SKL014	0x04	/* a direct branch out of a range gives TIP.PGD no IP */
#define ERRATUM_APL12	0x08	/* OVF is followed by a FUP although tracing is off */
#define ERRATUM_NLIP	0x10	/* a FUP at an indirect branch has the address after it */
#define ERRATUM_SKZ84	0x20	/* in a guest, TMA is corrupt and a stray byte follows */
#define ERRATUM_SKD022	0x40	/* a VM entry that ends tracing writes a FUP before TIP.PGD */

/* Returns the ERRATUM_* bits for the errata that this CPU can show with these settings. */
unsigned int errata_of(const struct pt_config *config);

#endif
