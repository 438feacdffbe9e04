/* SPDX-License-Identifier: GPL-2.0 */
#include <linux/linkage.h>

/*
 * void ptlog_arch_write_text(void *dst, const void *src, size_t len)
 *
 * For a decoder, code changes as the trace passes the first instruction here.
 * No compiler may add to this, and nothing patches what precedes the write.
 */
SYM_FUNC_START(ptlog_arch_write_text)
	movq	%rdx, %rcx
	rep movsb
	RET
SYM_FUNC_END(ptlog_arch_write_text)
