/* SPDX-License-Identifier: GPL-2.0 */
/* What the debug information says of an address. A trace comes by the same few again and again. */
#ifndef PTLOG_CALLS_SITE_H
#define PTLOG_CALLS_SITE_H

#include "lib/calls/function.h"

/* A piece of output that is made once, and then copied. @bytes is NULL until then. */
struct rendering {
	const char *bytes;
	size_t len;
};

/**
 * struct site - an instruction, and its source
 * @addr: where it is
 * @fn: the function that holds it
 * @text: for describe_source_chain()
 * @json: for json_place()
 * @verdict: for select_call(); 0 at first
 * @nr_lines: how many @lines there are; 0 without debug information
 * @lines: as program_source() gives them
 */
struct site {
	u64 addr;
	const struct function *fn;
	struct rendering text;
	struct rendering json;
	u8 verdict;
	u32 nr_lines;
	struct source_line lines[];
};

/* It lasts as long as @fn, which is not NULL. */
struct site *site_at(struct input *in, const struct function *fn, u64 addr);
/* The demangled name of the function of a line of @site. */
const char *site_function(const struct site *site, size_t line);

/* For when source lines were asked for: a note if no site has had any. */
void sites_explain(struct input *in, const struct functions *table);

typedef void render_fn(struct out *out, const struct site *site);
/* Write @rendering, which is one of @site's. The first time, @render makes it. */
void site_print(struct out *out, const struct site *site, struct rendering *rendering,
		render_fn *render);

#endif
