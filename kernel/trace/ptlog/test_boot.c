// SPDX-License-Identifier: GPL-2.0
/*
 * ptlog_test_boot=exception|triple_fault|spin|deadlock: failures that come too
 * early for a test module. A boot that finds the record of the previous one is
 * spared, so that the same command line serves to read it.
 */
#include <linux/console.h>
#include <linux/init.h>
#include <linux/moduleparam.h>
#include <linux/poison.h>
#include <linux/spinlock.h>
#include <linux/string.h>

#include <asm/desc.h>

#include "internal.h"

#undef MODULE_PARAM_PREFIX
#define MODULE_PARAM_PREFIX ""

static const char *failure = "";
static DEFINE_RAW_SPINLOCK(device_lock);
static bool device_ready;

static bool wanted(const char *name)
{
	return !strcmp(failure, name) && !ptlog_has_previous();
}

/* The address is not canonical: page faults have their own handler by now. */
static noinline void ptlog_test_exception(void)
{
	WRITE_ONCE(*(int *)LIST_POISON1, 0);
}

/* Options are parsed before trap_init(), so the early handler gets the exception, and halts. */
static int ptlog_test_setup(const char *value, const struct kernel_param *param)
{
	failure = value;
	if (wanted("exception"))
		ptlog_test_exception();
	return 0;
}
module_param_call(ptlog_test_boot, ptlog_test_setup, NULL, NULL, 0);

static noinline void __init ptlog_test_triple_fault(void)
{
	idt_invalidate();
	asm volatile("int3");
}

/* This one is linked, and so runs, before those of the console drivers. */
static int __init ptlog_test_console_init(void)
{
	if (wanted("triple_fault"))
		ptlog_test_triple_fault();
	return 0;
}
console_initcall(ptlog_test_console_init);

static noinline void __init ptlog_test_spin(void)
{
	while (!READ_ONCE(device_ready))
		cpu_relax();
}

static noinline void __init ptlog_test_lock_again(void)
{
	raw_spin_lock(&device_lock);
	WRITE_ONCE(device_ready, true);
	raw_spin_unlock(&device_lock);
}

static noinline void __init ptlog_test_deadlock(void)
{
	unsigned long flags;

	raw_spin_lock_irqsave(&device_lock, flags);
	ptlog_test_lock_again();
	raw_spin_unlock_irqrestore(&device_lock, flags);
}

static int __init ptlog_test_initcall(void)
{
	if (wanted("spin"))
		ptlog_test_spin();
	if (wanted("deadlock"))
		ptlog_test_deadlock();
	return 0;
}
device_initcall(ptlog_test_initcall);
