/* SPDX-License-Identifier: GPL-2.0 */
/* One order of the suspects, from all the evidence that there is. */
#ifndef PTLOG_CAUSES_RANKING_H
#define PTLOG_CAUSES_RANKING_H

#include "lib/causes/callers.h"

/* Of the evidence on one ground, only the best counts. */
enum ground {
	GROUND_ANSWER,		/* the first answer that there was */
	GROUND_OTHER_ANSWER,
	GROUND_LEAD,
	GROUND_ERROR,		/* the function was on its way to an error */
	NR_GROUNDS
};

/**
 * struct standing - what speaks against one function
 * @fn: which
 * @weights: by &enum ground
 * @confidence: an &enum confidence
 * @evidence: the weightiest first
 * @nr_evidence: the number of elements in @evidence
 * @order: how many functions had a standing before it
 */
struct standing {
	const struct function *fn;
	int weights[NR_GROUNDS];
	u8 confidence;
	struct evidence *evidence;
	size_t nr_evidence;
	size_t order;
};

/**
 * struct ranking - all zeros is an empty one
 * @all: in no order
 * @nr: the number of elements in @all
 * @answers: the causes that the questions have given, in their order
 * @nr_answers: the number of elements in @answers
 */
struct ranking {
	struct standing *all;
	size_t nr;
	struct cause *answers;
	size_t nr_answers;
};

/* Takes over &inquiry.cause, and leaves that empty for the next question. */
void rank_answer(struct inquiry *inquiry);
void rank_evidence(struct inquiry *inquiry, enum ground ground, int weight,
		   const struct evidence *evidence);
/* Fills in &inquiry.cause, and leaves the ranking empty. */
void rank_suspects(struct inquiry *inquiry);

#endif
