/* SPDX-License-Identifier: GPL-2.0 */
/* The cause of a failure, as plain data. lib/causes finds it, and a saved trace has it. */
#ifndef PTLOG_INPUT_CAUSE_H
#define PTLOG_INPUT_CAUSE_H

#include "lib/input/input.h"

#define CAUSE_TEXT_MAX	1024
#define MAX_SUSPECTS	12

enum cause_kind {
	CAUSE_NONE,		/* nothing has failed, or there was no way to look */
	CAUSE_NOT_FOUND,
	CAUSE_BAD_POINTER,
	CAUSE_BAD_VALUE,
	CAUSE_USE_AFTER_FREE,
	CAUSE_DOUBLE_FREE,
	CAUSE_BROKEN_LIST,
	CAUSE_BROKEN_TIMER,
	CAUSE_BROKEN_REFCOUNT,
	CAUSE_OVERRUN,
	CAUSE_UNLOADED_CODE,
	CAUSE_RACE,
	CAUSE_DEADLOCK,		/* the waits form a cycle */
	CAUSE_LOCK_HELD,	/* they end at a holder that does not let go */
	CAUSE_NO_WAKEUP,	/* a task waits for an event that nobody owns */
	CAUSE_ENDLESS_LOOP,
	CAUSE_OWN_CHECK,	/* the code has given up of its own accord */
	NR_CAUSE_KINDS
};

enum confidence {
	CONFIDENCE_POSSIBLE,
	CONFIDENCE_LIKELY,
	CONFIDENCE_PROVEN,
	NR_CONFIDENCES
};

enum evidence_kind {
	EVIDENCE_USE,		/* the instruction that failed */
	EVIDENCE_LOAD,
	EVIDENCE_STORE,		/* to the very address */
	EVIDENCE_FIELD_STORE,	/* to the same member or offset, of an unknown object */
	EVIDENCE_WRITER,	/* code that has such a store, and was not seen to run */
	EVIDENCE_VALUE,		/* it made the value, or passed it on */
	EVIDENCE_ALLOCATION,
	EVIDENCE_FREE,		/* in the trace */
	EVIDENCE_LAST_FREE,	/* in the kernel's record of frees */
	EVIDENCE_UNLOAD,
	EVIDENCE_CALLER,	/* it called a function that other evidence names */
	EVIDENCE_RAN,		/* it ran before the failure, and no more is known */
	EVIDENCE_WAIT,
	EVIDENCE_HOLD,		/* it took the lock */
	EVIDENCE_LOOP,
	EVIDENCE_INPUT,		/* it wrote another word that the failure depends on */
	EVIDENCE_ERROR,		/* it has returned an error */
	NR_EVIDENCE_KINDS
};

/**
 * struct act - who did something, where and when
 * @address: the instruction. For what a helper did, that is the call of the helper.
 * @cpu: where it ran; -1 if that is unknown
 * @tsc: when; 0 if that is unknown
 * @has_task: @task is known
 * @task: for whom it ran, or whom it interrupted
 * @context: such as "timer" or "interrupt", if it did not run for @task; else ""
 * @code_tsc: without a @tsc, and for code that has gone, a time at which it was there
 */
struct act {
	u64 address;
	int cpu;
	u64 tsc;
	bool has_task;
	struct ptlog_task task;
	char context[16];
	u64 code_tsc;
};

/* The time at which to look up the code of @act. */
static inline u64 act_code_time(const struct act *act)
{
	return act->tsc ?: act->code_tsc;
}

/**
 * struct evidence - one fact
 * @kind: an &enum evidence_kind
 * @act: whom it is about
 * @text: what follows the function's name in a sentence, such as "freed it"
 */
struct evidence {
	u8 kind;
	struct act act;
	char *text;
};

/**
 * struct suspect - a function that may be to blame
 * @act: what it did
 * @confidence: an &enum confidence
 * @evidence: why it is suspected
 * @nr_evidence: the number of elements in @evidence
 */
struct suspect {
	struct act act;
	u8 confidence;
	struct evidence *evidence;
	size_t nr_evidence;
};

/**
 * struct cause - what went wrong, and which code did it
 * @kind: an &enum cause_kind
 * @summary: whole sentences, on one line; or NULL
 * @story: the facts, in the order in which they are to be told
 * @nr_story: the number of elements in @story
 * @suspects: best first, each function once. The cause is as sure as the first of them.
 * @nr_suspects: the number of elements in @suspects
 * @searched: a sentence on which CPUs and what span were searched; or NULL
 * @advice: the module to trace by itself next time, if the damage is older than the trace; or NULL
 */
struct cause {
	u8 kind;
	char *summary;
	struct evidence *story;
	size_t nr_story;
	struct suspect *suspects;
	size_t nr_suspects;
	char *searched;
	char *advice;
};

/* Adds to &cause.summary. */
void cause_say(struct cause *cause, const char *format, ...) __printf(2, 3);
/* Adds a fact to the story, and returns it. It stays valid until the next one is added. */
const struct evidence *cause_tell(struct cause *cause, enum evidence_kind kind,
				  const struct act *act, const char *format, ...) __printf(4, 5);
/*
 * Blames the function of @evidence, after all those blamed so far. One that is a suspect
 * already keeps its place and its confidence, and gains a copy of @evidence.
 */
void cause_blame(struct cause *cause, const struct input *in, enum confidence level,
		 const struct evidence *evidence);
/* The same as merely possible, by a fact that is not in the story. */
void cause_suspect(struct cause *cause, const struct input *in, enum evidence_kind kind,
		   const struct act *act, const char *format, ...) __printf(5, 6);
/* @to must be empty. */
void cause_copy(struct cause *to, const struct cause *from);
void cause_release(struct cause *cause);

/* Such as "use after free". */
const char *cause_kind_title(enum cause_kind kind);
/* Words for JSON, such as "use_after_free". */
const char *cause_kind_name(enum cause_kind kind);
const char *confidence_name(enum confidence confidence);
const char *evidence_kind_name(enum evidence_kind kind);

#endif
