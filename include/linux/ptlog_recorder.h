/* SPDX-License-Identifier: GPL-2.0 */
/* Between the core of ptlog, which needs no hardware, and the recorder, which drives it. */
#ifndef _LINUX_PTLOG_RECORDER_H
#define _LINUX_PTLOG_RECORDER_H

#include <linux/ptlog.h>

struct kobject;

/**
 * struct ptlog_policy - what the user has chosen; read at the moment of use
 * @alarms: a bit for each &enum ptlog_freeze_reason that freezes though the
 *	kernel means to carry on
 * @rearm_seconds: how long such a freeze lasts; 0 is for ever
 */
struct ptlog_policy {
	unsigned long alarms;
	unsigned int rearm_seconds;
};

extern struct ptlog_policy ptlog_policy;

/* memory.c: whole pages, not cleared, from whichever allocator is up. */
phys_addr_t ptlog_alloc(u64 size, u64 align, int node);
void ptlog_free(phys_addr_t phys, u64 size);
void *ptlog_virt(phys_addr_t phys);
void ptlog_memory_ready(void);
bool ptlog_memory_allows(u64 size);

/* kept.c: memory that outlives a reset. */
void ptlog_kept_init(phys_addr_t start, u64 size);
bool ptlog_is_kept(void);
void ptlog_kept_flush(const void *addr, size_t size);
void ptlog_kept_seal(void);
bool ptlog_has_previous(void);
void *ptlog_previous_row(enum ptlog_record_type table, unsigned int row, size_t size);

/* directory.c. The tables move while there is only the boot CPU. */
extern struct ptlog_status *ptlog_status;
extern struct ptlog_cpu *ptlog_cpus;
void ptlog_directory_init(void);
void ptlog_directory_update(void);
void ptlog_directory_add_tables(void);

/* journal.c */
int ptlog_journal_start_boot(u64 boot_size, u64 code_size, bool once);
int ptlog_journal_reserve(u64 code_size);
int ptlog_journal_start(u64 code_size, bool once);
void ptlog_journal_end_boot(void);
bool ptlog_journal_drop_boot(void);

/* cpu.c */
int ptlog_cpu_reserve(int cpu, u64 size, int node);
void ptlog_cpu_unreserve(int cpu);
int ptlog_cpu_provide(int cpu, u64 size, int node);
int ptlog_cpu_extend(u64 size, int node);
void ptlog_cpu_release(int cpu);
void ptlog_cpu_note_owner(enum ptlog_entry_type type, u64 offset, enum ptlog_stop_cause cause);
void ptlog_describe_task(struct ptlog_task *to, const struct task_struct *task);

/* freeze.c */
extern bool ptlog_dying;
const struct ptlog_freeze *ptlog_find_freeze(u32 flags);

/* control.c */
extern struct kobject *ptlog_kobj;
void ptlog_set_state(enum ptlog_state state, enum ptlog_why_off why);
void ptlog_release(enum ptlog_why_off why);
bool ptlog_is_held(void);
void ptlog_lock(void);
void ptlog_unlock(void);

/* What the recorder provides, besides the inlines of <asm/ptlog.h>. */
void ptlog_arch_describe(struct ptlog_rec_kernel *kernel, struct ptlog_rec_clock *clock);
void ptlog_arch_describe_regs(struct ptlog_regs *to, const struct pt_regs *regs);

/* Copies, all with its second instruction. */
void ptlog_arch_write_text(void *dst, const void *src, size_t len);

/*
 * Arming has two steps, under one ptlog_lock(). The first checks @options and
 * reserves the memory that they need, and changes nothing else. The second
 * cannot fail: while no CPU records, it applies them and gives each an empty ring.
 */
int ptlog_arch_reserve(char *options);
void ptlog_arch_provide(void);

/* Under ptlog_lock(), while no CPU records: take the rings away. */
void ptlog_arch_release(void);

/* With interrupts off: start or stop this CPU, as the state and the holds say. */
void ptlog_arch_sync(void);

/* In any context: stop this CPU, which is at @ip, and ask the others; wait for them. */
void ptlog_arch_freeze(unsigned long ip);
void ptlog_arch_wait(unsigned long ip);

#endif /* _LINUX_PTLOG_RECORDER_H */
