// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "lib/base/parse.h"
#include "lib/session/spec.h"

/* Branches and time stamps, in user and kernel mode. */
#define ORDINARY_CTL	(PT_CTL_BRANCH | PT_CTL_TSC | 0xc)
#define MTC_FREQ_SHIFT	14
#define MAX_MTC_PERIOD	15ULL
#define KNOWN_TERMS	"notnt, mtc_period=N, tsc_art_ratio=N:N, max_nonturbo_ratio=N, " \
			"tsc_khz=N, addr0=FIRST-LAST and ctl=N"

/**
 * struct terms - what the terms have said so far; their order does not matter
 * @spec: gets all but the control register
 * @ctl: that of "ctl=", or 0
 * @set: its bits that other terms set
 * @cleared: and those that they clear first
 * @names: of the terms
 */
struct terms {
	struct input_spec *spec;
	u64 ctl;
	u64 set;
	u64 cleared;
	struct strings names;
};

/* A stepping may follow, as other decoders take one. No erratum here depends on it. */
static int parse_model(struct pt_config *config, const char *text)
{
	char *copy = xstrdup(text), *rest = copy;
	u64 part[3] = { };
	bool good = true;
	size_t nr = 0;

	while (rest && good)
		good = nr < ARRAY_SIZE(part) && parse_number(strsep(&rest, "/"), 0, &part[nr++]);
	free(copy);
	if (!good || nr < 2 || !part[0] || part[0] > 0xff || part[1] > 0xff)
		return fail_usage("--model takes FAMILY/MODEL, as in 6/94, not '%s'", text);
	config->family = part[0];
	config->model = part[1];
	return 0;
}

static bool set_ratio(struct pt_config *config, char *text)
{
	u64 numerator, denominator;

	if (!parse_number(strsep(&text, ":"), 10, &numerator) || !text ||
	    !parse_number(text, 10, &denominator) || (numerator | denominator) > UINT32_MAX)
		return false;
	config->tsc_ctc_num = numerator;
	config->tsc_ctc_den = denominator;
	return true;
}

static void set_field(struct terms *terms, u64 field, u64 bits)
{
	terms->cleared |= field;
	terms->set |= bits;
}

static bool set_range(struct terms *terms, unsigned int index, char *text)
{
	u64 *range = terms->spec->config.ranges[index];
	unsigned int shift = 32 + 4 * index;

	set_field(terms, 0xfULL << shift, (u64)PT_ADDR_FILTER << shift);
	return parse_number(strsep(&text, "-"), 16, &range[0]) && text &&
	       parse_number(text, 16, &range[1]) && range[0] <= range[1];
}

/* The names are those of perf's terms and of the intel_pt PMU's files. */
static bool set_term(struct terms *terms, const char *name, char *text)
{
	struct pt_config *config = &terms->spec->config;
	u64 value = 1;

	if (!strcmp(name, "tsc_art_ratio"))
		return text && set_ratio(config, text);
	if (strlen(name) == 5 && !strncmp(name, "addr", 4) && name[4] >= '0' &&
	    name[4] < '0' + PT_RANGES)
		return text && set_range(terms, name[4] - '0', text);
	if (text && !parse_number(text, 0, &value))
		return false;

	if (!strcmp(name, "ctl") && text)
		terms->ctl = value;
	else if (!strcmp(name, "notnt") && value <= 1)
		set_field(terms, PT_CTL_NO_TNT, value * PT_CTL_NO_TNT);
	else if (!strcmp(name, "mtc_period") && text && value <= MAX_MTC_PERIOD)
		set_field(terms, MAX_MTC_PERIOD << MTC_FREQ_SHIFT,
			  PT_CTL_MTC | value << MTC_FREQ_SHIFT);
	else if (!strcmp(name, "max_nonturbo_ratio") && text && value <= UINT8_MAX)
		config->nonturbo_ratio = value;
	else if (!strcmp(name, "tsc_khz") && text && value <= UINT32_MAX)
		terms->spec->tsc_khz = value;
	else
		return false;
	return true;
}

static int add_term(struct terms *terms, char *term, const char *text)
{
	const char *name = fold_name(strsep(&term, "="));

	if (!*name && !term)
		return 0;
	for (size_t i = 0; i < terms->names.nr; i++) {
		if (!strcmp(terms->names.items[i], name))
			return fail_usage("--config has %s twice", name);
	}
	*array_add(terms->names.items, terms->names.nr) = name;
	if (set_term(terms, name, term))
		return 0;
	return fail_usage("--config takes " KNOWN_TERMS ", not '%s'", text);
}

static int parse_terms(struct input_spec *spec, const char *text)
{
	struct terms terms = { .spec = spec };
	char *copy = xstrdup(text), *rest = copy;
	int err = 0;

	while (rest && !err)
		err = add_term(&terms, strsep(&rest, ","), text);
	free(terms.names.items);
	free(copy);
	if (terms.ctl || terms.cleared)
		spec->config.ctl = ((terms.ctl ?: ORDINARY_CTL) & ~terms.cleared) | terms.set;
	return err;
}

int spec_set_config(struct input_spec *spec, const char *model, const char *terms)
{
	if ((model && parse_model(&spec->config, model)) || (terms && parse_terms(spec, terms)))
		return -1;
	return terms && !spec->streams.nr ? fail_usage("--config goes only with --pt") : 0;
}

/* A file whose own name has a colon wins over the ELF:ADDRESS reading. */
int spec_add_elf(struct input_spec *spec, char *word)
{
	struct elf_spec *elf = array_add(spec->elves, spec->nr_elves);
	char *colon = strrchr(word, ':');

	elf->path = word;
	if (!colon || !access(word, F_OK))
		return 0;
	if (!parse_number(colon + 1, 16, &elf->bias))
		return fail_usage("-e takes a hexadecimal address after ':', not '%s'", colon + 1);
	*colon = '\0';
	return 0;
}

int spec_check(const struct input_spec *spec)
{
	u64 number;

	if (spec->streams.nr && spec->previous_boot)
		return fail_usage("--previous-boot reads memory, so it does not go with --pt");
	if (spec->cpus && list_contains(spec->cpus, 0) < 0)
		return fail_usage("--cpu takes a number or a list such as 0,2-3, not '%s'",
				  spec->cpus);
	if (!spec->failure || !strcmp(spec->failure, FAILURE_RINGS) ||
	    (parse_number(spec->failure, 10, &number) && number))
		return 0;
	return fail_usage("--failure takes a number from 1 on, or '" FAILURE_RINGS "', not '%s'",
			  spec->failure);
}
