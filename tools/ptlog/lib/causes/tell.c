// SPDX-License-Identifier: GPL-2.0
/* Puts evidence into words. A saved trace has them, so they give away none of a user's data. */
#include <stdio.h>

#include "lib/base/parse.h"
#include "lib/calls/context.h"
#include "lib/causes/inquiry.h"

static void put_deed(char text[CAUSE_TEXT_MAX], const struct callers *callers, const char *format,
		     va_list args)
{
	const struct caller *chooser = &callers->all[callers->chooser];
	int len = vsnprintf(text, CAUSE_TEXT_MAX, format, args);

	if (len < CAUSE_TEXT_MAX && callers->chooser && chooser[-1].fn && !role_of(chooser[-1].fn))
		snprintf(text + len, CAUSE_TEXT_MAX - len, ", in %s", chooser[-1].fn->name);
}

static void remember(struct inquiry *inquiry, enum evidence_kind kind,
		     const struct callers *callers)
{
	if (callers->has_position && inquiry->nr_told < MAX_TOLD && !inquiry->ranking.nr_answers &&
	    (kind == EVIDENCE_STORE || kind == EVIDENCE_FIELD_STORE || kind == EVIDENCE_FREE))
		inquiry->told[inquiry->nr_told++] = *callers;
}

const struct evidence *tell(struct inquiry *inquiry, enum evidence_kind kind,
			    const struct callers *callers, const char *format, ...)
{
	char text[CAUSE_TEXT_MAX];
	va_list args;

	va_start(args, format);
	put_deed(text, callers, format, args);
	va_end(args);
	remember(inquiry, kind, callers);
	return cause_tell(inquiry->cause, kind, &callers->act, "%s", text);
}

static const char *use_text(const struct inquiry *inquiry)
{
	const struct ptlog_freeze *cause = inquiry->in->cause;
	bool trapped = cause->reason == PTLOG_FREEZE_OOPS && cause->flags & PTLOG_FREEZE_F_TRAP;

	switch (inquiry->report->fault.kind) {
	case FAULT_WILD_CALL:
	case FAULT_WILD_JUMP:
		return "called through the bad pointer";
	case FAULT_BAD_RETURN:
		return "returned to a bad address";
	default:
		if (trapped && cause->trap == TRAP_DE)
			return "divided by the bad value";
		if (inquiry->is_pointer)
			return "used the bad pointer";
		if (trapped && (cause->trap == TRAP_PF || cause->trap == TRAP_GP) &&
		    inquiry->why.nr_steps)
			return "used the bad value as an index";
		return inquiry->why.nr_steps || inquiry->nr_links ? "failed a check" : "failed";
	}
}

const struct evidence *tell_use(struct inquiry *inquiry)
{
	return tell(inquiry, EVIDENCE_USE, &inquiry->failure, "%s", use_text(inquiry));
}

void blame(struct inquiry *inquiry, enum confidence confidence, const struct evidence *evidence)
{
	cause_blame(inquiry->cause, inquiry->in, confidence, evidence);
}

void suspect(struct inquiry *inquiry, enum evidence_kind kind, const struct callers *callers,
	     const char *format, ...)
{
	char text[CAUSE_TEXT_MAX];
	va_list args;

	va_start(args, format);
	put_deed(text, callers, format, args);
	va_end(args);
	cause_suspect(inquiry->cause, inquiry->in, kind, &callers->act, "%s", text);
}

static void suspect_level(struct inquiry *inquiry, const struct callers *callers, size_t level,
			  const char *relation)
{
	struct act act = callers->act;

	act.address = callers->all[level].site;
	cause_suspect(inquiry->cause, inquiry->in, EVIDENCE_CALLER, &act, "%s %s", relation,
		      chooser_of(callers)->name);
}

void suspect_neighbours(struct inquiry *inquiry, const struct callers *callers)
{
	const struct function *chooser = chooser_of(callers);

	if (!chooser)
		return;
	for (size_t i = callers->chooser + 1; i < callers->nr; i++) {
		const struct function *fn = callers->all[i].fn;

		if (fn && (fn->module || (!chooser->module && !function_dispatches(fn)))) {
			suspect_level(inquiry, callers, i, "called");
			break;
		}
	}
	for (size_t i = callers->chooser; i--;) {
		const struct function *fn = callers->all[i].fn;

		if (fn && fn->module && !role_of(fn)) {
			suspect_level(inquiry, callers, i, "did it for");
			break;
		}
	}
}

const char *address_text(struct inquiry *inquiry, u64 address, char text[DATA_TEXT_MAX])
{
	struct data_name name;

	if (!address)
		return "an unknown address";
	if (data_name_of(inquiry->in, address, USED_AS_POINTER, 0, &name))
		return data_name_text(&name, text);
	snprintf(text, DATA_TEXT_MAX, "0x%" PRIx64, address);
	return text;
}

const char *word_text(struct inquiry *inquiry, const struct read *read, char text[DATA_TEXT_MAX])
{
	char whole[DATA_TEXT_MAX];
	struct data_name name;

	if (!read->is_indexed || !read->address)
		return address_text(inquiry, read->address, text);
	if (!data_name_of(inquiry->in, read->address, USED_AS_POINTER, 0, &name))
		return "an element of an array";
	name.offset = 0;
	snprintf(text, DATA_TEXT_MAX, "an element in %.200s", data_name_text(&name, whole));
	return text;
}

const char *value_text(struct inquiry *inquiry, const struct read *read, char text[DATA_TEXT_MAX])
{
	bool is_pointer = inquiry->is_pointer && read->size == sizeof(u64);
	u64 value = read->value.value & size_mask(read->size);
	struct data_name name;

	if (!read->is_shared || !has_bits(read->value, size_mask(read->size)))
		return "the bad value";
	if (data_name_of(inquiry->in, value, is_pointer ? USED_AS_POINTER : USED_AS_NUMBER, 0,
			 &name) && name.kind != DATA_USER)
		return data_name_text(&name, text);
	snprintf(text, DATA_TEXT_MAX, "%#" PRIx64, value);
	return text;
}

const char *place_text(struct inquiry *inquiry, const struct link *link,
		       char text[2 * DATA_TEXT_MAX])
{
	const struct why_step *step = link->step < inquiry->why.nr_steps ?
				      &inquiry->why.steps[link->step] : NULL;
	struct read read = link->read;
	char address[DATA_TEXT_MAX];
	const char *member;

	read.is_indexed |= step && step->memory.is_private;
	member = step && !(read.is_indexed && strchr(step->member, '[')) ? step->member : "";
	if (*member && (!read.address || read.is_indexed))
		return member;
	snprintf(text, 2 * DATA_TEXT_MAX, *member ? "%.200s (%s)" : "%.200s%s", member,
		 word_text(inquiry, &read, address));
	return text;
}

void say_held(struct inquiry *inquiry, const struct link *link)
{
	char value[DATA_TEXT_MAX], place[2 * DATA_TEXT_MAX];

	cause_say(inquiry->cause, "The word at %s held %s.", place_text(inquiry, link, place),
		  value_text(inquiry, &link->read, value));
}

static void put_cpus(struct out *out, const struct input *in)
{
	for (size_t i = 0, last; i < in->nr_streams; i = last + 1) {
		for (last = i; last + 1 < in->nr_streams; last++) {
			if (in->streams[last + 1].pt.cpu > in->streams[last].pt.cpu + 1)
				break;
		}
		out_printf(out, "%s%d", i ? "," : "", in->streams[i].pt.cpu);
		if (in->streams[last].pt.cpu != in->streams[i].pt.cpu)
			out_printf(out, "-%d", in->streams[last].pt.cpu);
	}
}

void say_searched(struct inquiry *inquiry)
{
	const struct input *in = inquiry->in;
	u64 origin = inquiry->report->origin, since;
	char span[FORMAT_MAX];
	struct out out;

	if (!inquiry->survey.is_whole && !inquiry->why.nr_steps)
		return;
	since = inquiry->survey.is_whole ? survey_since(&inquiry->survey) : inquiry->why.oldest_tsc;
	out_init(&out, -1);
	out_str(&out, "Searched: ");
	if (since && since < origin && in->clock.tsc_khz)
		out_printf(&out, "at least the last %s",
			   format_duration(span, input_ns(in, origin - since)));
	else
		out_str(&out, "the trace");
	if (inquiry->survey.is_whole) {
		out_str(&out, in->nr_streams > 1 ? " of CPUs " : " of CPU ");
		put_cpus(&out, in);
	} else {
		out_printf(&out, " of CPU %d, which had the answer", inquiry->failure.act.cpu);
	}
	if (inquiry->budget <= 0)
		out_str(&out, ", but not every store in it that fits");
	out_char(&out, '.');
	if (!in->program.space.image && !in->has_values)
		out_str(&out, " This input lacks the kernel's memory, so a dump would tell more.");
	inquiry->cause->searched = out_finish_string(&out);
}
