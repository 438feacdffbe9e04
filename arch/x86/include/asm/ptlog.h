/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _ASM_X86_PTLOG_H
#define _ASM_X86_PTLOG_H

#include <linux/ptlog.h>

#ifdef CONFIG_EARLY_PT

#include <linux/cacheflush.h>

#include <asm/msr.h>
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
void early_pt_give_way(void);

int early_pt_nmi(struct pt_regs *regs);
int early_pt_nmi_end(struct pt_regs *regs, int handled);
bool early_pt_recover(struct pt_regs *regs);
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
static inline void early_pt_give_way(void) { }

static inline int early_pt_nmi(struct pt_regs *regs) { return 0; }
static inline int early_pt_nmi_end(struct pt_regs *regs, int handled) { return 0; }
static inline bool early_pt_recover(struct pt_regs *regs) { return false; }
static inline void early_pt_crash_cpu(struct pt_regs *regs) { }
static inline void early_pt_crash(struct pt_regs *regs) { }

#endif /* CONFIG_EARLY_PT */
#endif /* _ASM_X86_PTLOG_H */
