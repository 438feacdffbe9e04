/* SPDX-License-Identifier: GPL-2.0 */
/* Linked into a test module, this gives it the size and the patch sites of a small driver. */
	.text
	.rept	400
	.balign	16
1:	call	__fentry__
	.skip	90, 0x90
2:	jmp	__x86_return_thunk
	.pushsection __mcount_loc, "a"
	.quad	1b
	.popsection
	.pushsection .return_sites, "a"
	.long	2b - .
	.popsection
	.endr

	.section .note.GNU-stack, "", @progbits
