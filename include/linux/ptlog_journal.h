/* SPDX-License-Identifier: GPL-2.0 */
/* How the ptlog flight recorder is told of many patches at once. */
#ifndef _LINUX_PTLOG_JOURNAL_H
#define _LINUX_PTLOG_JOURNAL_H

#include <linux/ptlog.h>

#ifdef CONFIG_PTLOG

/* The steps of a live patch, in order and under text_mutex. The last two may come alone. */
bool ptlog_batch_begin(unsigned int nr_sites);
void ptlog_batch_add(const void *addr, const void *new, size_t len);
void ptlog_batch_commit(void);
void ptlog_batch_trapped(void);
void ptlog_batch_end(void);

void ptlog_module_ready(const struct module *mod);

#else

static inline bool ptlog_batch_begin(unsigned int nr_sites)
{
	return false;
}

static inline void ptlog_batch_add(const void *addr, const void *new, size_t len) { }
static inline void ptlog_batch_commit(void) { }
static inline void ptlog_batch_trapped(void) { }
static inline void ptlog_batch_end(void) { }

static inline void ptlog_module_ready(const struct module *mod) { }

#endif /* CONFIG_PTLOG */
#endif /* _LINUX_PTLOG_JOURNAL_H */
