// SPDX-License-Identifier: GPL-2.0
#include <stdio.h>

#include "lib/input/cause.h"

static char *format_text(const char *format, va_list args)
{
	char text[CAUSE_TEXT_MAX];

	vsnprintf(text, sizeof(text), format, args);
	return xstrdup(text);
}

void cause_say(struct cause *cause, const char *format, ...)
{
	char *before = cause->summary, *text;
	va_list args;

	va_start(args, format);
	text = format_text(format, args);
	va_end(args);
	cause->summary = xasprintf("%s%s", before ?: "", text);
	free(before);
	free(text);
}

const struct evidence *cause_tell(struct cause *cause, enum evidence_kind kind,
				  const struct act *act, const char *format, ...)
{
	struct evidence told = { kind, *act, NULL }, *evidence;
	va_list args;

	evidence = array_add(cause->story, cause->nr_story);
	va_start(args, format);
	told.text = format_text(format, args);
	va_end(args);
	*evidence = told;
	return evidence;
}

static struct suspect *find_suspect(struct cause *cause, const struct input *in,
				    const struct symbol *symbol)
{
	size_t len = strcspn(symbol->name, ".");

	for (size_t i = 0; i < cause->nr_suspects; i++) {
		const struct act *act = &cause->suspects[i].act;
		const struct symbol *known = input_symbol(in, 0, act->address, act_code_time(act));

		/* A function may have a cold part, and copies for some of its callers. */
		if (known && known->module == symbol->module && strcspn(known->name, ".") == len &&
		    !strncmp(known->name, symbol->name, len))
			return &cause->suspects[i];
	}
	return NULL;
}

void cause_blame(struct cause *cause, const struct input *in, enum confidence level,
		 const struct evidence *evidence)
{
	const struct act *act = &evidence->act;
	const struct symbol *symbol = input_symbol(in, 0, act->address, act_code_time(act));
	struct suspect *suspect = symbol ? find_suspect(cause, in, symbol) : NULL;
	struct evidence *copy;

	if (!suspect && (!symbol || cause->nr_suspects == MAX_SUSPECTS))
		return;
	if (!suspect) {
		suspect = array_add(cause->suspects, cause->nr_suspects);
		/* None is surer than the first. */
		level = min_t(u8, level,
			      cause->nr_suspects > 1 ? cause->suspects->confidence : level);
		*suspect = (struct suspect){ evidence->act, level, NULL, 0 };
	}
	for (size_t i = 0; i < suspect->nr_evidence; i++) {
		if (!strcmp(suspect->evidence[i].text, evidence->text))
			return;
	}
	copy = array_add(suspect->evidence, suspect->nr_evidence);
	*copy = (struct evidence){ evidence->kind, evidence->act, xstrdup(evidence->text) };
}

void cause_suspect(struct cause *cause, const struct input *in, enum evidence_kind kind,
		   const struct act *act, const char *format, ...)
{
	char text[CAUSE_TEXT_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	cause_blame(cause, in, CONFIDENCE_POSSIBLE, &(struct evidence){ kind, *act, text });
}

static char *copy_text(const char *text)
{
	return text ? xstrdup(text) : NULL;
}

static void copy_evidence(struct evidence **to, size_t *nr, const struct evidence *from,
			  size_t count)
{
	for (size_t i = 0; i < count; i++)
		*array_add(*to, *nr) =
			(struct evidence){ from[i].kind, from[i].act, xstrdup(from[i].text) };
}

void cause_copy(struct cause *to, const struct cause *from)
{
	to->kind = from->kind;
	to->summary = copy_text(from->summary);
	to->searched = copy_text(from->searched);
	to->advice = copy_text(from->advice);
	copy_evidence(&to->story, &to->nr_story, from->story, from->nr_story);
	for (size_t i = 0; i < from->nr_suspects; i++) {
		const struct suspect *each = &from->suspects[i];
		struct suspect *copy;

		/* Only a damaged file has one. */
		if (!each->nr_evidence)
			continue;
		copy = array_add(to->suspects, to->nr_suspects);
		*copy = (struct suspect){ each->act, each->confidence, NULL, 0 };
		copy_evidence(&copy->evidence, &copy->nr_evidence, each->evidence,
			      each->nr_evidence);
	}
}

static void free_evidence(struct evidence *all, size_t nr)
{
	for (size_t i = 0; i < nr; i++)
		free(all[i].text);
	free(all);
}

void cause_release(struct cause *cause)
{
	for (size_t i = 0; i < cause->nr_suspects; i++)
		free_evidence(cause->suspects[i].evidence, cause->suspects[i].nr_evidence);
	free_evidence(cause->story, cause->nr_story);
	free(cause->suspects);
	free(cause->summary);
	free(cause->searched);
	free(cause->advice);
	*cause = (struct cause){ };
}

static const struct {
	const char *name;
	const char *title;
} kinds[NR_CAUSE_KINDS] = {
	[CAUSE_NONE]		= { "none", "none" },
	[CAUSE_NOT_FOUND]	= { "not_found", "not found in the trace" },
	[CAUSE_BAD_POINTER]	= { "bad_pointer", "bad pointer" },
	[CAUSE_BAD_VALUE]	= { "bad_value", "bad value" },
	[CAUSE_USE_AFTER_FREE]	= { "use_after_free", "use after free" },
	[CAUSE_DOUBLE_FREE]	= { "double_free", "double free" },
	[CAUSE_BROKEN_LIST]	= { "broken_list", "broken list" },
	[CAUSE_BROKEN_TIMER]	= { "broken_timer", "broken timer or work item" },
	[CAUSE_BROKEN_REFCOUNT]	= { "broken_refcount", "broken reference count" },
	[CAUSE_OVERRUN]		= { "overrun", "overrun" },
	[CAUSE_UNLOADED_CODE]	= { "unloaded_code", "use of an unloaded module" },
	[CAUSE_RACE]		= { "race", "race" },
	[CAUSE_DEADLOCK]	= { "deadlock", "deadlock" },
	[CAUSE_LOCK_HELD]	= { "lock_held", "lock not released" },
	[CAUSE_NO_WAKEUP]	= { "no_wakeup", "wait that nothing ends" },
	[CAUSE_ENDLESS_LOOP]	= { "endless_loop", "endless loop" },
	[CAUSE_OWN_CHECK]	= { "own_check", "the code gave up" },
};

const char *cause_kind_name(enum cause_kind kind)
{
	return kinds[kind].name;
}

const char *cause_kind_title(enum cause_kind kind)
{
	return kinds[kind].title;
}

const char *confidence_name(enum confidence confidence)
{
	static const char *const names[NR_CONFIDENCES] = { "possible", "likely", "proven" };

	return names[confidence];
}

const char *evidence_kind_name(enum evidence_kind kind)
{
	static const char *const names[NR_EVIDENCE_KINDS] = {
		[EVIDENCE_USE] = "use", [EVIDENCE_LOAD] = "load", [EVIDENCE_STORE] = "store",
		[EVIDENCE_FIELD_STORE] = "field_store", [EVIDENCE_WRITER] = "writer",
		[EVIDENCE_VALUE] = "value", [EVIDENCE_ALLOCATION] = "allocation",
		[EVIDENCE_FREE] = "free", [EVIDENCE_LAST_FREE] = "last_free",
		[EVIDENCE_UNLOAD] = "unload", [EVIDENCE_CALLER] = "caller", [EVIDENCE_RAN] = "ran",
		[EVIDENCE_WAIT] = "wait", [EVIDENCE_HOLD] = "hold", [EVIDENCE_LOOP] = "loop",
		[EVIDENCE_INPUT] = "input", [EVIDENCE_ERROR] = "error",
	};

	return names[kind];
}
