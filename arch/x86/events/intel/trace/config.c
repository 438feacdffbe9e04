// SPDX-License-Identifier: GPL-2.0
/*
 * The configuration table. The sysfs format, the check of perf's config and
 * the parser of boot options all come from it, so they cannot drift apart.
 */

#include <linux/bitops.h>
#include <linux/errno.h>
#include <linux/kstrtox.h>
#include <linux/sprintf.h>
#include <linux/string.h>

#include "config.h"

const struct pt_term pt_terms[PT_NR_TERMS] = {
	{ "pt",		PT_CONFIG_PT },
	{ "branch",	RTIT_CTL_BRANCH_EN, .needs = PT_CONFIG_PT },
	{ "noretcomp",	RTIT_CTL_DISRETC },
	{ "notnt",	RTIT_CTL_NOTNT, PT_CAP_tnt_disable },
	{ "tsc",	RTIT_CTL_TSC_EN },
	{ "mtc",	RTIT_CTL_MTC_EN, PT_CAP_mtc },
	{ "mtc_period",	RTIT_CTL_MTC_RANGE, PT_CAP_mtc, PT_CAP_mtc_periods,
	  .used_by = RTIT_CTL_MTC_EN },
	{ "cyc",	RTIT_CTL_CYCLEACC, PT_CAP_psb_cyc },
	{ "cyc_thresh",	RTIT_CTL_CYC_THRESH, PT_CAP_psb_cyc, PT_CAP_cycle_thresholds,
	  .used_by = RTIT_CTL_CYCLEACC },
	{ "psb_period",	RTIT_CTL_PSB_FREQ, PT_CAP_psb_cyc, PT_CAP_psb_periods },
	{ "ptw",	RTIT_CTL_PTW_EN, PT_CAP_ptwrite },
	{ "fup_on_ptw",	RTIT_CTL_FUP_ON_PTW, PT_CAP_ptwrite, .needs = RTIT_CTL_PTW_EN },
	{ "pwr_evt",	RTIT_CTL_PWR_EVT_EN, PT_CAP_power_event_trace },
	{ "event",	RTIT_CTL_EVENT_EN, PT_CAP_event_trace },
};

unsigned int pt_term_get(const struct pt_term *term, u64 config)
{
	return (config & term->mask) >> __ffs64(term->mask);
}

u64 pt_term_set(const struct pt_term *term, u64 config, unsigned int value)
{
	return (config & ~term->mask) | (((u64)value << __ffs64(term->mask)) & term->mask);
}

static unsigned int pt_term_max(const struct pt_term *term)
{
	return pt_term_get(term, term->mask);
}

/* Returns a bit for each value that the hardware takes in the field of @term. */
u32 pt_term_legal_values(const struct pt_term *term, const struct pt_caps *caps)
{
	if (term->cap != PT_CAP_NONE && !pt_cap(caps, term->cap))
		return BIT(0);
	if (term->values != PT_CAP_NONE)
		return pt_cap(caps, term->values);
	if (term->mask == RTIT_CTL_BRANCH_EN && caps->needs_branch_en)
		return BIT(1);
	return GENMASK(pt_term_max(term), 0);
}

static const struct pt_term *pt_term_named(const char *name)
{
	const struct pt_term *term;

	for (term = pt_terms; term < pt_terms + PT_NR_TERMS; term++)
		if (!strcmp(term->name, name))
			return term;
	return NULL;
}

/**
 * pt_config_parse_term() - apply "name" or "name=value" to a config
 * @text: the term; need not end in a NUL
 * @len: its length
 * @config: changed only on success
 *
 * Return: 0, -ENOENT for an unknown name, -EINVAL if the value is no number, or
 * -ERANGE if it does not fit the field.
 */
int pt_config_parse_term(const char *text, size_t len, u64 *config)
{
	const struct pt_term *term;
	unsigned int value = 1;
	char copy[32], *rest = copy;
	int err;

	scnprintf(copy, sizeof(copy), "%.*s", (int)len, text);
	term = pt_term_named(strsep(&rest, "="));
	if (!term)
		return -ENOENT;
	if (len >= sizeof(copy))
		return -EINVAL;

	err = rest ? kstrtouint(rest, 0, &value) : 0;
	if (err)
		return err;
	if (value > pt_term_max(term))
		return -ERANGE;

	*config = pt_term_set(term, *config, value);
	return 0;
}

/* Writes the terms that are not 0, as the parser reads them. Returns the length. */
int pt_config_print(char *buf, size_t size, u64 config)
{
	const struct pt_term *term;
	int len = scnprintf(buf, size, "%s", "");

	for (term = pt_terms; term < pt_terms + PT_NR_TERMS; term++) {
		unsigned int value = pt_term_get(term, config);

		if (!value)
			continue;
		len += scnprintf(buf + len, size - len, "%s%s", len ? "," : "", term->name);
		if (pt_term_max(term) > 1)
			len += scnprintf(buf + len, size - len, "=%u", value);
	}
	return len;
}

static bool pt_term_valid(const struct pt_term *term, u64 config, const struct pt_caps *caps)
{
	unsigned int value = pt_term_get(term, config);

	if (value && (config & term->needs) != term->needs)
		return false;
	/* With "pt", even branch=0 is a choice, and one that Broadwell lacks. */
	if (!value && !(config & (term->used_by | (term->needs & PT_CONFIG_PT))))
		return true;
	return pt_term_legal_values(term, caps) & BIT(value);
}

/* Returns the first term that a CPU with @caps cannot follow, or NULL. */
const struct pt_term *pt_config_bad_term(u64 config, const struct pt_caps *caps)
{
	const struct pt_term *term;

	for (term = pt_terms; term < pt_terms + PT_NR_TERMS; term++)
		if (!pt_term_valid(term, config, caps))
			return term;
	return NULL;
}

/* Whether @config has only known bits, and no bad term. */
bool pt_config_valid(u64 config, const struct pt_caps *caps)
{
	const struct pt_term *term;
	u64 unknown = config;

	for (term = pt_terms; term < pt_terms + PT_NR_TERMS; term++)
		unknown &= ~term->mask;
	return !unknown && !pt_config_bad_term(config, caps);
}

/* The control register for a valid config, less TraceEn, privilege levels and ranges. */
u64 pt_config_to_ctl(u64 config)
{
	if (!(config & PT_CONFIG_PT))
		config |= RTIT_CTL_BRANCH_EN;
	return (config & ~PT_CONFIG_PT) | RTIT_CTL_TOPA;
}
