/* SPDX-License-Identifier: GPL-2.0 */
/* All that the tool knows of functions by their names. No other file has such a name. */
#ifndef PTLOG_LINUX_FUNCTION_NAMES_H
#define PTLOG_LINUX_FUNCTION_NAMES_H

#include "lib/base/out.h"
#include "lib/linux/sync.h"
#include "lib/x86/disasm.h"

enum function_class {
	FN_NONE,		/* has no members */

	/* What passes a branch on */
	FN_THUNK,		/* passes a branch on, and is no function of its own */
	FN_RETURN_THUNK,	/* a thunk that only returns */
	FN_RETPOLINE,		/* a thunk whose RET is an indirect branch */
	FN_RETURN_HOOK,		/* a tracer puts it in place of a return address */
	FN_TRACER,		/* may return to a live patch, or for its caller */
	FN_PADDING,		/* the bytes before a function */
	FN_BPF_IMAGE,		/* code that BPF makes, other than a program */

	/* Entry points */
	FN_INTERRUPT,		/* of any interrupt or exception */
	FN_DEVICE_INTERRUPT,
	FN_EARLY_EXCEPTION,
	FN_BREAKPOINT,
	FN_NMI,
	FN_SYSCALL,
	FN_OWN_STACK,		/* an FN_INTERRUPT that the CPU may enter on another stack */
	FN_ERROR_CODE,		/* one for which it pushes an error code */
	FN_START,		/* the first code of a task or a program */

	/* What runs code in a context other than a task's own */
	FN_RUN_TIMERS,
	FN_RUN_HRTIMERS,
	FN_RUN_TASKLETS,
	FN_RUN_RCU_CALLBACKS,
	FN_RUN_SOFTIRQS,
	FN_RUN_WORK,
	FN_RUN_INTERRUPT,	/* but no exception */
	FN_RUN_NMI,
	FN_INTERRUPT_EXIT,	/* what it calls runs for the interrupted code again */

	/* The scheduler */
	FN_SWITCH,		/* is entered by one task and returns to another */
	FN_IDLE,
	FN_PREEMPT,		/* takes the CPU from a task that could run on */
	FN_TASK_END,
	FN_WAIT,		/* with FN_HELPER, all that put their caller to sleep */

	/* What matters to hangs, besides sync_function() */
	FN_LOCK_WRAPPER,	/* by its name, it takes or releases a lock for its caller */
	FN_SCHEDULE,		/* sleeps until its task is woken */
	FN_IRQ_HANDLER,		/* calls the handler of a device, or its thread's */
	FN_TICK,		/* a timer that comes again and again by right */
	FN_NO_RETURN,

	/* What notices a failure */
	FN_PANIC,
	FN_HARD_WATCHDOG,
	FN_SOFT_WATCHDOG,
	FN_SANITIZER,		/* what the compiler's instrumentation calls */
	FN_USERCOPY_CHECK,
	FN_ALLOCATOR,		/* the ways in; the checks run many calls further on */

	/* What a report passes over */
	FN_HELPER,		/* acts for its caller, or reports on it */
	FN_OPAQUE,		/* what it does inside is rarely of interest */
	FN_SYSCALL_HANDLER,	/* is named after its system call */
	FN_DISPATCH,		/* only passes a request or an event on; names have no suffix */

	/* What matters to a cause */
	FN_LIBRARY,		/* like FN_HELPER, but a failure within it has its own signature */
	FN_WRITER,		/* one that writes where its caller tells it to */
	FN_LOOKUP,		/* returns NULL for what is not there */
	FN_ITERATOR,		/* gives NULL at an end, which its caller may know to be far */
	FN_SET_UP,		/* makes a timer or a queue empty, whatever it held */
	FN_COPY,
	FN_DUPLICATE,		/* makes an object that only holds a copy of some bytes */
	FN_TEXT_WRITER,		/* writes a string */
	FN_FILL,
	FN_TIMER,		/* keeps timers or work items */
	FN_QUEUE_WORK,
	FN_SLAB_ALLOC,		/* takes the note of an allocation */
	FN_SLAB_FREE,		/* takes that of a free */
	FN_PAGE_ALLOC,		/* returns the address of whole pages */
	FN_UNMAP,		/* gives back the pages that its first argument points to */
	FN_DESTROY,		/* by convention, ends the object that its first argument is */
	FN_COUNT_WRAPPER,	/* by convention, only takes or drops a reference */
	FN_CLOSE,		/* calls a driver at the end of a file */
	FN_REFCOUNT_CHECK,
	FN_LIST_CHECK,
	FN_STACK_CHECK,
	FN_MODULE_EXIT,

	/* What matters to values */
	FN_MOVE_GS,		/* gives the boot CPU its per-CPU data */

	/* The recorder */
	FN_FREE_WRAPPER,	/* frees for its caller, whom the record of frees should name */
	FN_SAVE_REGS,		/* saves its registers for a freeze, and jumps through RDX */
	FN_GUEST_ENTRY,		/* turns the trace off for a virtual machine */
	FN_GUEST_EXIT,		/* turns it on again, for the same caller */
	FN_RING_PEEK,		/* stops the trace for a moment, to look at the ring */
	FN_RECORDER_WORK,	/* shows that the recorder worked in an NMI */
	FN_OTHER_NMI_WORK,	/* shows that something else did */
	FN_SELFCHECK_LEFT,	/* two system calls that hardly any program makes */
	FN_SELFCHECK_RIGHT,
	NR_FUNCTION_CLASSES
};

/* The kernel's variables that hold the time; it ends with NULL. */
extern const char *const clock_variables[];

bool name_in_class(const char *name, enum function_class class);
/* The name of the member of a @class that has exactly one. */
const char *function_name(enum function_class class);

/* What the function of vmlinux called @name does to a lock or the like; else NULL. */
const struct sync_function *sync_function(const char *name);

/* The register that the FN_RETPOLINE @name branches through, or X86_NO_REGISTER. */
enum x86_register retpoline_register(const char *name);
/* The system call of the FN_SYSCALL_HANDLER @name, such as "write". */
const char *syscall_name(const char *name);
/* What the FN_INTERRUPT @name handles, such as "page fault". */
void describe_handler(struct out *out, const char *name);

#endif
