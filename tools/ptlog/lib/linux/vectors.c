// SPDX-License-Identifier: GPL-2.0
#include "lib/base/base.h"
#include "lib/linux/vectors.h"

static const char *const cfe_types[] = {
	[CFE_INTR]		= "interrupt",
	[CFE_IRET]		= "IRET",
	[CFE_SMI]		= "SMI",
	[CFE_RSM]		= "RSM",
	[CFE_SIPI]		= "SIPI",
	[CFE_INIT]		= "INIT",
	[CFE_VMENTRY]		= "VM entry",
	[CFE_VMEXIT]		= "VM exit",
	[CFE_VMEXIT_INTR]	= "VM exit by interrupt",
	[CFE_SHUTDOWN]		= "shutdown",
	[CFE_UINTR]		= "user interrupt",
	[CFE_UIRET]		= "UIRET",
	[CFE_SWINTR]		= "software interrupt",
	[CFE_SYSCALL]		= "system call",
};

/* The architecture's vectors, and those that Linux gives a fixed use. */
static const char *const vectors[256] = {
	[0]	= "divide error",
	[1]	= "debug exception",
	[2]	= "NMI",
	[3]	= "breakpoint",
	[4]	= "overflow",
	[5]	= "bound range exceeded",
	[6]	= "invalid opcode",
	[7]	= "device not available",
	[8]	= "double fault",
	[10]	= "invalid TSS",
	[11]	= "segment not present",
	[12]	= "stack fault",
	[13]	= "general protection fault",
	[14]	= "page fault",
	[16]	= "x87 error",
	[17]	= "alignment check",
	[18]	= "machine check",
	[19]	= "SIMD error",
	[20]	= "virtualization exception",
	[21]	= "control protection",
	[0x80]	= "32-bit system call",
	[0xec]	= "local timer",
	[0xf6]	= "irq work",
	[0xf8]	= "reboot IPI",
	[0xfa]	= "thermal interrupt",
	[0xfb]	= "single function call IPI",
	[0xfc]	= "function call IPI",
	[0xfd]	= "reschedule IPI",
	[0xfe]	= "APIC error",
	[0xff]	= "spurious interrupt",
};

const char *flow_event_name(const struct flow_event *event)
{
	unsigned int type = event->event.type;

	if (event->flags & FLOW_ABORT)
		return "transaction abort";
	if ((type == CFE_INTR || type == CFE_SWINTR) && vectors[event->event.vector])
		return vectors[event->event.vector];
	return type < ARRAY_SIZE(cfe_types) ? cfe_types[type] : NULL;
}
