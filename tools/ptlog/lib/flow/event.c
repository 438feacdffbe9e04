// SPDX-License-Identifier: GPL-2.0
#include "lib/flow/event.h"

static const char *const kinds[NR_FLOW_KINDS] = {
	[FLOW_RUN]		= "run",
	[FLOW_NOT_TAKEN]	= "not_taken",
	[FLOW_TAKEN]		= "taken",
	[FLOW_JUMP]		= "jump",
	[FLOW_CALL]		= "call",
	[FLOW_RETURN]		= "return",
	[FLOW_FAR_CALL]		= "far_call",
	[FLOW_FAR_RETURN]	= "far_return",
	[FLOW_IRET]		= "iret",
	[FLOW_FAR_JUMP]		= "far_jump",
	[FLOW_INTERRUPT]	= "interrupt",
	[FLOW_TARGET]		= "target",
	[FLOW_SYNC]		= "sync",
	[FLOW_ENABLE]		= "enable",
	[FLOW_DISABLE]		= "disable",
	[FLOW_GAP]		= "gap",
	[FLOW_PAGING]		= "paging",
	[FLOW_EVENT]		= "event",
	[FLOW_IRQ_FLAG]		= "irq_flag",
	[FLOW_TSX]		= "tsx",
	[FLOW_PTWRITE]		= "ptwrite",
	[FLOW_SLEEP]		= "sleep",
	[FLOW_WAKE]		= "wake",
	[FLOW_FREQUENCY]	= "frequency",
	[FLOW_STOP]		= "stop",
};

const char *flow_kind_name(enum flow_kind kind)
{
	return kinds[kind];
}
