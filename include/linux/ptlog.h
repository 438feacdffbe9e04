/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the rest of the kernel tells the ptlog flight recorder.
 * See Documentation/trace/ptlog/.
 */
#ifndef _LINUX_PTLOG_H
#define _LINUX_PTLOG_H

#include <linux/types.h>
#include <uapi/linux/ptlog.h>

struct elf64_shdr;
struct module;
struct pt_regs;
struct task_struct;

/* For ptlog_alarm(): the CPU that noticed the failure is the one at fault. */
#define PTLOG_THIS_CPU	(-1)

#ifdef CONFIG_PTLOG

/* Hooks for failures and warnings. All are safe in any context, any number of times. */
void ptlog_freeze(void);
void ptlog_oops(enum ptlog_freeze_reason reason, const char *name, struct pt_regs *regs,
		unsigned int trap, unsigned long error_code, unsigned long address);
void ptlog_bug(struct pt_regs *regs, const char *file, unsigned int line, bool warning);
void ptlog_alarm(enum ptlog_freeze_reason reason, struct pt_regs *regs, int culprit, bool fatal);
void ptlog_hung_task(const struct task_struct *task);
void ptlog_panic(unsigned long ip);
void ptlog_panic_message(const char *message);
void ptlog_survived(void);

/* A CPU that is not online gets no NMI at a freeze, so it calls this while it waits. */
void ptlog_poll(void);

/* Where the timekeeper is, so that it can be saved at the end of a trace. */
void ptlog_timekeeper(const void *start, size_t size);

/* Changes to code. */
bool ptlog_text_write(void *addr, void *alias, const void *src, size_t len);
bool ptlog_text_fill(void *addr, void *alias, int byte, size_t len);
void ptlog_text_load(const void *addr, size_t len);
void ptlog_text_free(const void *addr, size_t len);
void ptlog_symbol(const char *name, const char *owner, unsigned long addr, size_t len, bool gone);
void ptlog_trampoline(const char *name, unsigned long addr, size_t len, bool gone);

void ptlog_module_load(const struct module *mod, const struct elf64_shdr *sections,
		       unsigned int nr_sections, const char *section_names);
void ptlog_module_free_init(const struct module *mod);
void ptlog_module_free(const struct module *mod);

#else

static inline void ptlog_freeze(void) { }
static inline void ptlog_oops(enum ptlog_freeze_reason reason, const char *name,
			      struct pt_regs *regs, unsigned int trap, unsigned long error_code,
			      unsigned long address) { }
static inline void ptlog_bug(struct pt_regs *regs, const char *file, unsigned int line,
			     bool warning) { }
static inline void ptlog_alarm(enum ptlog_freeze_reason reason, struct pt_regs *regs, int culprit,
			       bool fatal) { }
static inline void ptlog_hung_task(const struct task_struct *task) { }
static inline void ptlog_panic(unsigned long ip) { }
static inline void ptlog_panic_message(const char *message) { }
static inline void ptlog_survived(void) { }
static inline void ptlog_poll(void) { }
static inline void ptlog_timekeeper(const void *start, size_t size) { }

static inline bool ptlog_text_write(void *addr, void *alias, const void *src, size_t len)
{
	return false;
}

static inline bool ptlog_text_fill(void *addr, void *alias, int byte, size_t len)
{
	return false;
}

static inline void ptlog_text_load(const void *addr, size_t len) { }
static inline void ptlog_text_free(const void *addr, size_t len) { }
static inline void ptlog_symbol(const char *name, const char *owner, unsigned long addr,
				size_t len, bool gone) { }
static inline void ptlog_trampoline(const char *name, unsigned long addr, size_t len,
				    bool gone) { }

static inline void ptlog_module_load(const struct module *mod, const void *sections,
				     unsigned int nr_sections, const char *section_names) { }
static inline void ptlog_module_free_init(const struct module *mod) { }
static inline void ptlog_module_free(const struct module *mod) { }

#endif /* CONFIG_PTLOG */

/* For a check that failed on this CPU, when it is not known whether a panic will follow. */
#define ptlog_warn(reason)	ptlog_alarm(reason, NULL, PTLOG_THIS_CPU, false)

#endif /* _LINUX_PTLOG_H */
