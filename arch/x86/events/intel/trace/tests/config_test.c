// SPDX-License-Identifier: GPL-2.0
/* Capabilities, terms and filters. These need no hardware. */

#include <kunit/test.h>
#include <linux/processor.h>

#include "../config.h"
#include "../pt_filter.h"

static const struct pt_caps broadwell = { { 0, 1, 1 }, .needs_branch_en = true };
static const struct pt_caps skylake = { { 1, 0xf, 7, 0, 0x02490002, 0x003f3fff } };
static const struct pt_caps gracemont = { { 1, 0x1ff, 0x80000007, 0, 0x02490002, 0x003fffff } };

static u64 config_of(struct kunit *test, const char *terms)
{
	u64 config = 0;

	while (*terms) {
		size_t len = strcspn(terms, ",");

		KUNIT_ASSERT_EQ(test, pt_config_parse_term(terms, len, &config), 0);
		terms += len + !!terms[len];
	}
	return config;
}

static const char *bad_term(struct kunit *test, const char *terms, const struct pt_caps *caps)
{
	const struct pt_term *term = pt_config_bad_term(config_of(test, terms), caps);

	return term ? term->name : "";
}

static void terms_read_back_as_they_were_parsed(struct kunit *test)
{
	static const char terms[] = "pt,branch,tsc,mtc,mtc_period=3,psb_period=3";
	char text[sizeof(terms) + 8];

	KUNIT_EXPECT_EQ(test, config_of(test, terms), 0x300e601);
	KUNIT_EXPECT_EQ(test, pt_config_print(text, sizeof(text), 0x300e601), strlen(terms));
	KUNIT_EXPECT_STREQ(test, text, terms);
	KUNIT_EXPECT_EQ(test, config_of(test, "tsc,tsc=0"), 0);
}

static void a_term_that_does_not_parse_changes_nothing(struct kunit *test)
{
	u64 config = RTIT_CTL_TSC_EN;

	KUNIT_EXPECT_EQ(test, pt_config_parse_term("mt", 2, &config), -ENOENT);
	KUNIT_EXPECT_EQ(test, pt_config_parse_term("", 0, &config), -ENOENT);
	KUNIT_EXPECT_EQ(test, pt_config_parse_term("mtc=", 4, &config), -EINVAL);
	KUNIT_EXPECT_EQ(test, pt_config_parse_term("mtc=2", 5, &config), -ERANGE);
	KUNIT_EXPECT_EQ(test, pt_config_parse_term("psb_period=16", 13, &config), -ERANGE);
	KUNIT_EXPECT_EQ(test, config, RTIT_CTL_TSC_EN);
}

static void the_term_that_a_cpu_lacks_is_named(struct kunit *test)
{
	KUNIT_EXPECT_STREQ(test, bad_term(test, "tsc,mtc", &broadwell), "mtc");
	KUNIT_EXPECT_STREQ(test, bad_term(test, "pt", &broadwell), "branch");
	KUNIT_EXPECT_STREQ(test, bad_term(test, "pt", &skylake), "");
	KUNIT_EXPECT_STREQ(test, bad_term(test, "branch", &skylake), "branch");
	KUNIT_EXPECT_STREQ(test, bad_term(test, "mtc,mtc_period=4", &skylake), "mtc_period");
	KUNIT_EXPECT_STREQ(test, bad_term(test, "cyc_thresh=14", &skylake), "cyc_thresh");
	KUNIT_EXPECT_STREQ(test, bad_term(test, "cyc_thresh=14,event,notnt", &gracemont), "");
	KUNIT_EXPECT_STREQ(test, bad_term(test, "fup_on_ptw", &gracemont), "fup_on_ptw");
}

static void unlike_cpus_share_the_lesser_capabilities(struct kunit *test)
{
	struct pt_caps shared = gracemont, one_range = skylake;

	one_range.cpuid[4] = 0x02490001;
	pt_caps_intersect(&shared, &one_range);

	KUNIT_EXPECT_MEMEQ(test, shared.cpuid, one_range.cpuid, sizeof(shared.cpuid));
	KUNIT_EXPECT_TRUE(test, pt_caps_include(&gracemont, &shared));
	KUNIT_EXPECT_FALSE(test, pt_caps_include(&shared, &skylake));
	KUNIT_EXPECT_FALSE(test, pt_caps_include(&skylake, &gracemont));
}

static void fields_above_bit_31_survive(struct kunit *test)
{
	u64 config = config_of(test, "notnt,event");

	KUNIT_EXPECT_EQ(test, pt_config_to_ctl(config), 0x0080000080002100ULL);
	KUNIT_EXPECT_EQ(test, pt_range_ctl(0, PT_RANGE_FILTER), BIT_ULL(32));
	KUNIT_EXPECT_EQ(test, pt_range_ctl(3, PT_RANGE_STOP), BIT_ULL(45));
}

static void each_capability_is_read_at_full_width(struct kunit *test)
{
	struct pt_caps caps;

	memset(caps.cpuid, 0xff, sizeof(caps.cpuid));
	KUNIT_EXPECT_EQ(test, pt_cap(&caps, PT_CAP_max_subleaf), U32_MAX);
	KUNIT_EXPECT_EQ(test, pt_cap(&caps, PT_CAP_mtc_periods), 0xffff);
	KUNIT_EXPECT_EQ(test, pt_cap(&caps, PT_CAP_cycle_thresholds), 0xffff);
	KUNIT_EXPECT_EQ(test, pt_cap(&caps, PT_CAP_psb_periods), 0xffff);
	KUNIT_EXPECT_EQ(test, intel_pt_validate_cap(caps.cpuid, PT_CAP_num_address_ranges), 7);
	KUNIT_EXPECT_EQ(test, pt_caps_nr_ranges(&caps), PT_MAX_RANGES);

	caps.cpuid[4] = 4;
	KUNIT_EXPECT_EQ(test, pt_caps_nr_ranges(&caps), 4);
}

/* A PCID cannot reach the CR3 match register, because nothing turns that filter on. */
static void no_config_filters_by_cr3(struct kunit *test)
{
	KUNIT_EXPECT_FALSE(test, pt_config_valid(RTIT_CTL_CR3EN, &gracemont));
}

static void expect_range(struct kunit *test, u64 start, u64 size, u64 first, u64 last)
{
	struct pt_range range = pt_filter_range(start, size);

	KUNIT_EXPECT_EQ(test, range.first, first);
	KUNIT_EXPECT_EQ(test, range.last, last);
}

static void a_filter_gives_canonical_ends(struct kunit *test)
{
	u64 hole = BIT_ULL(boot_cpu_data.x86_virt_bits - 1);

	expect_range(test, 0x1000, 0x10, 0x1000, 0x100f);
	expect_range(test, ULONG_MAX - 1, 0x10, ULONG_MAX - 1, ULONG_MAX);
	if (!IS_ENABLED(CONFIG_X86_64))
		return;

	expect_range(test, hole - 1, 0x10, hole - 1, hole - 1);
	expect_range(test, -hole - 1, 0x10, -hole, -hole + 0xe);
	expect_range(test, hole, 0x10, 0, 0);
}

static struct kunit_case config_cases[] = {
	KUNIT_CASE(terms_read_back_as_they_were_parsed),
	KUNIT_CASE(a_term_that_does_not_parse_changes_nothing),
	KUNIT_CASE(the_term_that_a_cpu_lacks_is_named),
	KUNIT_CASE(unlike_cpus_share_the_lesser_capabilities),
	KUNIT_CASE(fields_above_bit_31_survive),
	KUNIT_CASE(each_capability_is_read_at_full_width),
	KUNIT_CASE(no_config_filters_by_cr3),
	KUNIT_CASE(a_filter_gives_canonical_ends),
	{}
};

static struct kunit_suite config_suite = {
	.name = "intel_trace_config",
	.test_cases = config_cases,
};

kunit_test_suite(config_suite);
