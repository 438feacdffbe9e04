/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The terms of a trace configuration, as in "mtc,mtc_period=3". A config is
 * perf's attr.config: its fields lie where the control register has them.
 */
#ifndef _INTEL_TRACE_CONFIG_H
#define _INTEL_TRACE_CONFIG_H

#include <linux/bits.h>
#include <linux/types.h>

#include <asm/msr-index.h>

#include "caps.h"

/* The "pt" term, in TraceEn's place: obey "branch" instead of forcing it on. */
#define PT_CONFIG_PT	BIT_ULL(0)

/* For &pt_term.cap and &pt_term.values. No term depends on the sub-leaf count. */
#define PT_CAP_NONE	PT_CAP_max_subleaf

/**
 * struct pt_term - one row of the configuration table
 * @name: in sysfs, on perf's command line and on the kernel's
 * @mask: its field in a config
 * @cap: the capability without which the field must be 0
 * @values: the capability that lists the legal values, if one does
 * @needs: bits that must be set whenever the field is not 0
 * @used_by: bits that make the hardware look at the field even when it is 0
 */
struct pt_term {
	const char *name;
	u64 mask;
	enum pt_capabilities cap;
	enum pt_capabilities values;
	u64 needs;
	u64 used_by;
};

#define PT_NR_TERMS	14

extern const struct pt_term pt_terms[PT_NR_TERMS];

unsigned int pt_term_get(const struct pt_term *term, u64 config);
u64 pt_term_set(const struct pt_term *term, u64 config, unsigned int value);
u32 pt_term_legal_values(const struct pt_term *term, const struct pt_caps *caps);

int pt_config_parse_term(const char *text, size_t len, u64 *config);
int pt_config_print(char *buf, size_t size, u64 config);
const struct pt_term *pt_config_bad_term(u64 config, const struct pt_caps *caps);
bool pt_config_valid(u64 config, const struct pt_caps *caps);
u64 pt_config_to_ctl(u64 config);

#endif /* _INTEL_TRACE_CONFIG_H */
