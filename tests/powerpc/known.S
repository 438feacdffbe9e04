/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Puts a different value into each register that a program can set, and spins
 * at "spin" until it is killed. With SYSCALLS it spins on a system call, which
 * keeps r14 to r31. harness/powerpc.py has the same values.
 */
	.macro	load reg, index
#ifdef __powerpc64__
	lis	\reg, 0x1100 + \index
	ori	\reg, \reg, 0x2200 + \index
	sldi	\reg, \reg, 32
	oris	\reg, \reg, 0x3300 + \index
#else
	lis	\reg, 0x3300 + \index
#endif
	ori	\reg, \reg, 0x4400 + \index
	.endm

#ifdef __powerpc64__
	.abiversion 2
#endif
	.text
	.globl	_start, spin
_start:
	load	3, 35
	mtctr	3
	load	3, 36
	mtlr	3
	lis	3, 0x6000	/* OV, CA and a byte count */
	ori	3, 3, 0x5b
	mtxer	3
	lis	3, 0x1234
	ori	3, 3, 0x5678
	mtcr	3

	.set	n, 0
	.rept	32
	load	n, n
	.set	n, n + 1
	.endr

#ifdef SYSCALLS
1:	li	0, 64		/* getppid */
	li	3, 0x777
	sc
spin:	b	1b
#else
spin:	b	spin
#endif

	.section .note.GNU-stack, "", @progbits
