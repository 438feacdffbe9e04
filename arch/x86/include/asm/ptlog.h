/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _ASM_X86_PTLOG_H
#define _ASM_X86_PTLOG_H

#include <linux/ptlog.h>

/* What the core of ptlog needs from the architecture. None of it calls the recorder. */
#ifdef CONFIG_PTLOG

#include <linux/cacheflush.h>
#include <linux/string.h>

#include <asm/msr.h>
#include <asm/ptrace.h>
#include <asm/setup.h>
#include <asm/trapnr.h>

#define PTLOG_ARCH_BUG_TRAP	X86_TRAP_UD

/* The counter that trace packets carry. */
static inline u64 ptlog_arch_clock(void)
{
	return rdtsc_ordered();
}

/* Of a task that is off its CPU, or in the middle of a switch. */
#define ptlog_arch_task_sp(task)	((task)->thread.sp)

static inline void ptlog_arch_flush(const void *addr, size_t size)
{
	clflush_cache_range((void *)addr, size);
}

/* Memory within the kernel's image, for the time before the direct map. */
static __always_inline phys_addr_t ptlog_arch_early_alloc(size_t size, size_t align)
{
	return __pa_symbol(extend_brk(size, align));
}

static inline void *ptlog_arch_early_virt(phys_addr_t phys)
{
	return (void *)(phys - phys_base + __START_KERNEL_map);
}

static inline void ptlog_arch_describe_regs(struct ptlog_regs *to, const struct pt_regs *regs)
{
	static_assert(sizeof(*to) == sizeof(*regs));

	memcpy(to, regs, sizeof(*to));
	/* FRED keeps more in the upper bits. */
	to->cs = regs->cs;
	to->ss = regs->ss;
}

/* Like memcpy(), but its second instruction writes all the bytes. */
void ptlog_arch_write_text(void *dst, const void *src, size_t len);

/* A function that ptlog_arch_guard() calls. @here holds the registers at that call. */
typedef void ptlog_guarded_fn(void *arg, struct pt_regs *here);

void ptlog_arch_guard(ptlog_guarded_fn *fn, void *arg);
void ptlog_arch_call_with_regs(void *arg, struct pt_regs *regs, ptlog_guarded_fn *fn);
void ptlog_arch_forget_guards(void);
bool ptlog_arch_is_guarded(void);
bool ptlog_arch_recover(struct pt_regs *regs);

#else

static inline bool ptlog_arch_recover(struct pt_regs *regs) { return false; }

#endif /* CONFIG_PTLOG */

/* What the rest of arch/x86 tells the Intel PT recorder. The core uses none of it. */
#ifdef CONFIG_EARLY_PT

/* The code that follows the init text, and is freed with it. */
extern char __altinstr_aux_end[];

/* The stages of a boot, in order. */
void early_pt_start(void);
void early_pt_reserve(void);
void early_pt_extend(void);
void early_pt_prepare_cpus(void);
void early_pt_start_secondary(void);
void early_pt_end_boot(void);

/* Where the TSC may step. */
void early_pt_adjust_tsc(s64 value);
void early_pt_suspend(void);
void early_pt_resume(void);
void early_pt_restore_image(void);

int early_pt_nmi(struct pt_regs *regs);
int early_pt_nmi_end(struct pt_regs *regs, int handled);
void early_pt_crash_cpu(struct pt_regs *regs);
void early_pt_crash(struct pt_regs *regs);

#else

static inline void early_pt_start(void) { }
static inline void early_pt_reserve(void) { }
static inline void early_pt_extend(void) { }
static inline void early_pt_prepare_cpus(void) { }
static inline void early_pt_start_secondary(void) { }
static inline void early_pt_end_boot(void) { }

#define early_pt_adjust_tsc(value)	wrmsrl(MSR_IA32_TSC_ADJUST, value)
static inline void early_pt_suspend(void) { }
static inline void early_pt_resume(void) { }
static inline void early_pt_restore_image(void) { }

static inline int early_pt_nmi(struct pt_regs *regs) { return 0; }
static inline int early_pt_nmi_end(struct pt_regs *regs, int handled) { return 0; }
static inline void early_pt_crash_cpu(struct pt_regs *regs) { }
static inline void early_pt_crash(struct pt_regs *regs) { }

#endif /* CONFIG_EARLY_PT */
#endif /* _ASM_X86_PTLOG_H */
