// SPDX-License-Identifier: GPL-2.0
/*
 * The options that can be given at boot and changed in sysfs. Each is kept as
 * its text, and all are parsed anew when one changes, so that those which
 * depend on each other are checked in one place. A bad one changes nothing.
 */
#define pr_fmt(fmt) "early_pt: " fmt

#include <linux/bitmap.h>
#include <linux/ctype.h>
#include <linux/kallsyms.h>
#include <linux/kobject.h>
#include <linux/kstrtox.h>
#include <linux/printk.h>
#include <linux/string.h>
#include <linux/sysfs.h>

#include "../config.h"
#include "recorder.h"

#define MIN_SIZE		SZ_64K
#define MAX_SIZE		SZ_1G
#define DEFAULT_SIZE		SZ_2M
#define MAX_REARM_SECONDS	(24 * 60 * 60)

/* A time stamp about every 3 us, and a place to start decoding every 4 KiB. */
#define DEFAULT_TERMS		"mtc_period=6,mtc,psb_period=1"
/* A spin that is left out still writes time stamps, so make those rare. */
#define SKIP_TERMS		"mtc_period=9,mtc,psb_period=1"

struct early_pt_settings early_pt_settings;

/**
 * struct parser - one pass over the options
 * @settings: the result
 * @caps: what the CPUs can do
 * @skips: a function is left out
 * @why: the reason for a refusal
 */
struct parser {
	struct early_pt_settings settings;
	const struct pt_caps *caps;
	bool skips;
	char why[160];
};

#define refuse(p, ...)	(snprintf((p)->why, sizeof((p)->why), __VA_ARGS__), -EINVAL)

static int parse_mode(struct parser *p, char *text)
{
	p->settings.once = !strcmp(text, "once");
	if (p->settings.once || !*text || !strcmp(text, "ring"))
		return 0;
	return refuse(p, "the modes are ring and once");
}

static int parse_buf_len(struct parser *p, char *text)
{
	char *end = text;
	u64 size = *text ? memparse(text, &end) : DEFAULT_SIZE;

	if (*end || (*text && !isdigit(*text)))
		return refuse(p, "not a size, such as 8M");
	if (size < MIN_SIZE || size > MAX_SIZE)
		return refuse(p, "too %s: a ring has 64K to 1G",
			      size < MIN_SIZE ? "small" : "large");
	p->settings.size = PAGE_ALIGN(size);
	return 0;
}

static int parse_cpus(struct parser *p, char *text)
{
	if (cpulist_parse(*text ? text : "all", &p->settings.cpus) ||
	    cpumask_empty(&p->settings.cpus))
		return refuse(p, "not a list of CPUs, such as 0,2-3");
	return 0;
}

static int use_range(struct parser *p, u64 first, u64 last)
{
	if (p->settings.nr_ranges >= pt_caps_nr_ranges(p->caps))
		return refuse(p, "this CPU has %u address ranges", pt_caps_nr_ranges(p->caps));
	p->settings.ranges[p->settings.nr_ranges++] = (struct pt_range) { first, last };
	return 0;
}

static int find_function(struct parser *p, const char *name, unsigned long *start,
			 unsigned long *end)
{
	unsigned long size, offset;

	*start = kallsyms_lookup_name(name);
	if (!*start || !kernel_text_address(*start) ||
	    !kallsyms_lookup_size_offset(*start, &size, &offset))
		return refuse(p, "there is no such function");
	*end = *start + size;
	return 0;
}

static int parse_link_addresses(struct parser *p, char *text, unsigned long *start,
				unsigned long *end)
{
	if (kstrtoul(strsep(&text, "-"), 16, start) || kstrtoul(text, 16, end))
		return refuse(p, "not START-END, in hexadecimal");
	if (*start >= *end)
		return refuse(p, "the range is %s", *start == *end ? "empty" : "reversed");

	if (*start >= __START_KERNEL_map && *end <= (unsigned long)_end - kaslr_offset()) {
		*start += kaslr_offset();
		*end += kaslr_offset();
	}
	/* The CPU is not identified yet, and every CPU takes 48 bits. */
	if (!__is_canonical_address(*start, 48) || !__is_canonical_address(*end - 1, 48))
		return refuse(p, "an address is not canonical");
	return 0;
}

static int parse_range(struct parser *p, char *text)
{
	unsigned long start, end;
	int err;

	if (!*text)
		return 0;
	if (strchr(text, '-'))
		err = parse_link_addresses(p, text, &start, &end);
	else
		err = find_function(p, text, &start, &end);
	return err ?: use_range(p, start, end - 1);
}

static int parse_skip(struct parser *p, char *text)
{
	unsigned long start, end;

	if (!*text)
		return 0;
	if (p->settings.nr_ranges)
		return refuse(p, "early_pt_skip takes both address ranges, and one is in use");
	p->skips = true;
	return find_function(p, text, &start, &end) ?:
	       use_range(p, 0, start - 1) ?: use_range(p, end, U64_MAX);
}

/* Those of the default terms that the CPU has. */
static u64 default_config(const struct parser *p)
{
	const char *term = p->skips ? SKIP_TERMS : DEFAULT_TERMS;
	u64 config = PT_CONFIG_PT | RTIT_CTL_BRANCH_EN | RTIT_CTL_TSC_EN;

	do {
		size_t len = strchrnul(term, ',') - term;
		u64 with = config;

		if (!pt_config_parse_term(term, len, &with) && pt_config_valid(with, p->caps))
			config = with;
		term += len;
	} while (*term++);
	return config;
}

static int check_config(struct parser *p, u64 config)
{
	const struct pt_term *term = pt_config_bad_term(config, p->caps);
	unsigned long legal;

	if (!(config & RTIT_CTL_TSC_EN))
		return refuse(p, "a ring cannot be read without tsc");
	if (!term)
		return 0;

	legal = pt_term_legal_values(term, p->caps);
	if (legal & BIT(pt_term_get(term, config)))
		return refuse(p, "%s needs another term", term->name);
	if (legal == BIT(0))
		return refuse(p, "this CPU has no %s", term->name);
	return refuse(p, "this CPU has %s=%*pbl", term->name, BITS_PER_LONG, &legal);
}

static int parse_config(struct parser *p, char *text)
{
	u64 *config = &p->settings.config;
	char *term;

	*config = default_config(p);
	while ((term = strsep(&text, ","))) {
		int err;

		if (!strcmp(term, "user"))
			p->settings.user = true;
		if (!strcmp(term, "user") || !*term)
			continue;
		err = pt_config_parse_term(term, strlen(term), config);
		if (err)
			return refuse(p, "%s has an unknown %s", term,
				      err == -ENOENT ? "name" : "value");
	}
	return check_config(p, *config);
}

static int parse_freeze(struct parser *p, char *text)
{
	static const char * const names[] = { "warn", "kasan", "softlockup", "rcu_stall" };
	static const u8 reasons[] = { PTLOG_FREEZE_WARN, PTLOG_FREEZE_KASAN,
				      PTLOG_FREEZE_SOFT_LOCKUP, PTLOG_FREEZE_RCU_STALL };
	char *name;

	p->settings.policy.alarms = BIT(PTLOG_FREEZE_HARD_LOCKUP) | BIT(PTLOG_FREEZE_DEADLINE);
	while ((name = strsep(&text, ",")) && (*name || text)) {
		int i = match_string(names, ARRAY_SIZE(names), name);

		if (i < 0)
			return refuse(p, "the causes are warn, kasan, softlockup and rcu_stall");
		p->settings.policy.alarms |= BIT(reasons[i]);
	}
	return 0;
}

static int parse_rearm(struct parser *p, char *text)
{
	unsigned int *seconds = &p->settings.policy.rearm_seconds;

	if (*text && (kstrtouint(text, 10, seconds) || *seconds > MAX_REARM_SECONDS))
		return refuse(p, "not a number of seconds up to %u", MAX_REARM_SECONDS);
	return 0;
}

static int parse_summary(struct parser *p, char *text)
{
	if (kstrtobool(*text ? text : "on", &p->settings.summary))
		return refuse(p, "it is on or off");
	return 0;
}

/**
 * struct option - one option
 * @attr: its file; the boot option has "early_pt_" before the name
 * @parse: takes an empty text for the default, and may change the text
 * @text: as last accepted
 */
struct option {
	struct kobj_attribute attr;
	int (*parse)(struct parser *p, char *text);
	char text[EARLY_PT_TEXT_SIZE];
};

static ssize_t option_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf);
static ssize_t option_store(struct kobject *kobj, struct kobj_attribute *attr, const char *buf,
			    size_t count);

#define OPTION(name, parser)	{ __ATTR(name, 0600, option_show, option_store), parser }

static struct option options[EARLY_PT_NR_OPTIONS] = {
	[EARLY_PT_MODE]		= OPTION(mode, parse_mode),
	[EARLY_PT_BUF_LEN]	= OPTION(buf_len, parse_buf_len),
	[EARLY_PT_CPUS]		= OPTION(cpus, parse_cpus),
	[EARLY_PT_ADDR0]	= OPTION(addr0, parse_range),
	[EARLY_PT_ADDR1]	= OPTION(addr1, parse_range),
	[EARLY_PT_SKIP]		= OPTION(skip, parse_skip),
	[EARLY_PT_CONFIG]	= OPTION(config, parse_config),
	[EARLY_PT_FREEZE]	= OPTION(freeze, parse_freeze),
	[EARLY_PT_REARM]	= OPTION(rearm, parse_rearm),
	[EARLY_PT_SUMMARY]	= OPTION(summary, parse_summary),
};

const char *early_pt_option_name(enum early_pt_option option)
{
	return options[option].attr.attr.name;
}

static int parse_all(struct parser *p, const struct option *changed, const char *text)
{
	const struct option *option;
	char copy[EARLY_PT_TEXT_SIZE];
	int err = 0;

	for (option = options; !err && option < options + ARRAY_SIZE(options); option++) {
		if (strscpy(copy, option == changed ? text : option->text) < 0)
			return refuse(p, "it is too long");
		err = option->parse(p, copy);
	}
	return err;
}

/* At boot, or under ptlog_lock(). A refusal is logged, with its reason. */
int early_pt_set_option(enum early_pt_option option, const char *text, const struct pt_caps *caps)
{
	/* A mask of CPUs can be too large for the stack. */
	static struct parser p;
	bool is_mode = option == EARLY_PT_MODE;

	memset(&p, 0, sizeof(p));
	p.caps = caps;
	if (parse_all(&p, &options[option], text)) {
		pr_err("refused early_pt%s%s=%s: %s\n", is_mode ? "" : "_",
		       is_mode ? "" : early_pt_option_name(option), text, p.why);
		return -EINVAL;
	}

	strscpy(options[option].text, text);
	early_pt_settings = p.settings;
	ptlog_policy = p.settings.policy;
	return 0;
}

static ssize_t option_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	ssize_t len;

	ptlog_lock();
	len = sysfs_emit(buf, "%s\n", container_of(attr, struct option, attr)->text);
	ptlog_unlock();
	return len;
}

static ssize_t option_store(struct kobject *kobj, struct kobj_attribute *attr, const char *buf,
			    size_t count)
{
	char text[EARLY_PT_TEXT_SIZE];
	int err;

	if (!pt_unit_caps(0))
		return -ENODEV;
	if (strscpy(text, buf) < 0)
		return -EINVAL;

	ptlog_lock();
	err = early_pt_set_option(container_of(attr, struct option, attr) - options, strim(text),
				  pt_unit_caps(0));
	ptlog_unlock();
	return err ?: count;
}

static int __init early_pt_options_init(void)
{
	static struct attribute *attrs[EARLY_PT_NR_OPTIONS + 1];
	static const struct attribute_group group = { .name = "options", .attrs = attrs };
	unsigned int i;

	for (i = 0; i < EARLY_PT_NR_OPTIONS; i++)
		attrs[i] = &options[i].attr.attr;
	return ptlog_kobj ? sysfs_create_group(ptlog_kobj, &group) : -ENOMEM;
}
subsys_initcall(early_pt_options_init);
