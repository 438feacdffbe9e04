/* SPDX-License-Identifier: GPL-2.0 */
/* Names for interrupts, by their vectors. */
#ifndef PTLOG_LINUX_VECTORS_H
#define PTLOG_LINUX_VECTORS_H

#include "lib/flow/event.h"

/* What a FLOW_INTERRUPT or FLOW_EVENT was, such as "page fault"; NULL if unknown. */
const char *flow_event_name(const struct flow_event *event);

#endif
