// SPDX-License-Identifier: GPL-2.0
#include <elfutils/libdwfl.h>
#include <sys/ptrace.h>
#include <sys/ucontext.h>

#include "cli/run/sigframe.h"
#include "lib/base/base.h"

#define DWARF_RSP	7
/* A smashed stack can lead in a circle. */
#define MAX_FRAMES	100000
/* A handler returns to "mov $__NR_rt_sigreturn, %rax; syscall". These are its first 8 bytes. */
#define SIGRETURN_CODE	0x0f0000000fc0c748ULL

/**
 * struct unwinder - a walk up a stack
 * @frames: what it has found
 * @tid: whose stack
 * @depth: how many frames it has passed
 */
struct unwinder {
	struct sigframes *frames;
	pid_t tid;
	size_t depth;
};

static u64 peek(pid_t tid, u64 addr)
{
	return ptrace(PTRACE_PEEKDATA, tid, addr, 0);
}

/* Where the handler returns to, the stack pointer is at the context that the kernel saved. */
static int visit_frame(Dwfl_Frame *frame, void *ctx)
{
	struct unwinder *unwinder = ctx;
	pid_t tid = unwinder->tid;
	Dwarf_Addr ip, sp;

	if (!dwfl_frame_pc(frame, &ip, NULL) || dwfl_frame_reg(frame, DWARF_RSP, &sp))
		return DWARF_CB_ABORT;
	if (peek(tid, ip) == SIGRETURN_CODE)
		*array_add(unwinder->frames->items, unwinder->frames->nr) = (struct sigframe){
			.ip = peek(tid, sp + offsetof(ucontext_t, uc_mcontext.gregs[REG_RIP])),
			.sp = peek(tid, sp + offsetof(ucontext_t, uc_mcontext.gregs[REG_RSP])),
		};
	return ++unwinder->depth < MAX_FRAMES ? DWARF_CB_OK : DWARF_CB_ABORT;
}

/* The tables for unwinding are in the files themselves. */
static int no_debuginfo(Dwfl_Module *module, void **userdata, const char *name, Dwarf_Addr base,
			const char *path, const char *link, GElf_Word crc, char **found)
{
	return -1;
}

void sigframes_find(struct sigframes *frames, pid_t tid)
{
	static const Dwfl_Callbacks callbacks = {
		.find_elf = dwfl_linux_proc_find_elf,
		.find_debuginfo = no_debuginfo,
	};
	struct unwinder unwinder = { .frames = frames, .tid = tid };
	Dwfl *dwfl = dwfl_begin(&callbacks);

	*frames = (struct sigframes){ };
	if (dwfl && !dwfl_linux_proc_report(dwfl, tid) && !dwfl_report_end(dwfl, NULL, NULL) &&
	    !dwfl_linux_proc_attach(dwfl, tid, true))
		dwfl_getthread_frames(dwfl, tid, visit_frame, &unwinder);
	dwfl_end(dwfl);
}

bool sigframes_have(const struct sigframes *frames, u64 ip, u64 sp)
{
	for (size_t i = 0; i < frames->nr; i++) {
		if (frames->items[i].ip == ip && frames->items[i].sp == sp)
			return true;
	}
	return false;
}

void sigframes_free(struct sigframes *frames)
{
	free(frames->items);
}
