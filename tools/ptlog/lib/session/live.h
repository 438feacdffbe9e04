/* SPDX-License-Identifier: GPL-2.0 */
/* What an input of the running kernel can tell after it was opened. */
#ifndef PTLOG_SESSION_LIVE_H
#define PTLOG_SESSION_LIVE_H

#include "lib/input/input.h"

/* What has happened to the recorder since the running kernel was opened as @in. */
enum live_news {
	NEWS_NONE,
	NEWS_HELD,	/* it holds a new failure, and records on */
	NEWS_FROZEN,	/* its rings have stopped */
};

enum live_news live_news(struct input *in);
/* The record of @cpu as it is now. False if it cannot be read. */
bool live_cpu(struct input *in, size_t cpu, struct ptlog_cpu *row);

#endif
