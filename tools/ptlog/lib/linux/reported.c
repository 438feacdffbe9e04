// SPDX-License-Identifier: GPL-2.0
#include "lib/linux/reported.h"

/* What a line of the log has, if the reason for the freeze is @reason. */
struct phrase {
	u32 reason;
	const char *text;
};

static const struct phrase addresses[] = {
	{ PTLOG_FREEZE_SLAB, " overwritten] 0x" },
	{ PTLOG_FREEZE_KASAN, " at addr " },
	{ PTLOG_FREEZE_KASAN, "Free of addr " },
	{ PTLOG_FREEZE_KFENCE, " at 0x" },
	{ PTLOG_FREEZE_KFENCE, "Invalid free of 0x" },
	{ }
};

static const struct phrase objects[] = {
	{ PTLOG_FREEZE_KASAN, "belongs to the object at " },
	{ }
};

static const struct phrase overruns[] = {
	{ PTLOG_FREEZE_KASAN, "-out-of-bounds in " },
	{ PTLOG_FREEZE_KFENCE, "KFENCE: out-of-bounds " },
	{ }
};

/* What follows one of @phrases in the line number @line, or NULL. */
static const char *after_phrase(const struct input *in, size_t line, const struct phrase *phrases)
{
	for (; in->cause && phrases->text; phrases++) {
		const char *found = phrases->reason == in->cause->reason ?
				    strstr(in->log[line].text, phrases->text) : NULL;

		if (found)
			return found + strlen(phrases->text);
	}
	return NULL;
}

/* How many lines the first report has. Those of later ones follow it in the log. */
static size_t report_lines(const struct input *in)
{
	bool has_begun = false;
	size_t line;

	for (line = 0; line < in->nr_log; line++) {
		const char *text = in->log[line].text;

		if (has_begun && (after_prefix(text, "====") || after_prefix(text, "FIX ")))
			break;
		has_begun |= !!after_prefix(text, "BUG");
	}
	return line;
}

static u64 address_after(const struct input *in, const struct phrase *phrases)
{
	for (size_t line = 0, end = report_lines(in); line < end; line++) {
		u64 address = strtoull(after_phrase(in, line, phrases) ?: "", NULL, 16);

		/* One that is printed as a hash is not. */
		if (is_kernel_address(address))
			return address;
	}
	return 0;
}

u64 reported_address(const struct input *in)
{
	return address_after(in, addresses);
}

u64 reported_object(const struct input *in)
{
	return address_after(in, objects);
}

bool reports_overrun(const struct input *in)
{
	for (size_t line = 0, end = report_lines(in); line < end; line++) {
		if (after_phrase(in, line, overruns))
			return true;
	}
	return false;
}
