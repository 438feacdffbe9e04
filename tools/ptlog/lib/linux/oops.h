/* SPDX-License-Identifier: GPL-2.0 */
/* The numbers and letters of an oops. */
#ifndef PTLOG_LINUX_OOPS_H
#define PTLOG_LINUX_OOPS_H

#include <linux/ptlog.h>

#include "lib/base/base.h"
#include "lib/x86/disasm.h"

#define TAINT_MAX	32

#define TRAP_DE		0
#define TRAP_UD		6
#define TRAP_SS		12
#define TRAP_GP		13
#define TRAP_PF		14
#define TRAP_CP		21

#define PF_PRESENT	0x01
#define PF_WRITE	0x02
#define PF_RESERVED	0x08
#define PF_FETCH	0x10

/* As an oops has them, such as "OE". Returns @to. */
char *taint_letters(char to[TAINT_MAX], u64 mask);

/* Such as "page fault"; NULL if @trap is unknown. */
const char *trap_name(u32 trap);
u64 register_value(const struct ptlog_regs *regs, enum x86_register reg);

#endif
