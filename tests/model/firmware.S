/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A ROM that runs the test in test.s at CPL 0 in long mode, with the first
 * 4 GiB mapped one to one, and then powers off. Every CPU that starts, after a
 * reset too, comes to the test; r15 tells how many did so before.
 */

	.set STARTS,	0x1000
	.set NMIS,	0x1008
	.set RESULTS,	0x1010		/* how many; they follow */
	.set IDT,	0x8000
	.set PML4,	0x10000
	.set PDPT,	0x11000
	.set PDS,	0x12000
	.set STACKS,	0x80000
	.set APIC,	0xfee00000
	.set PM1_CNT,	0x604

	/* The test's macros leave flags alone and do not branch, so they trace as nothing. */
	.macro result value
	mov	RESULTS, %r14
	lea	1(%r14), %r14
	movq	\value, RESULTS(, %r14, 8)
	mov	%r14, RESULTS
	.endm

	.macro result_edx_eax
	result	%rax
	mov	%edx, RESULTS + 4(, %r14, 8)
	.endm

	.macro wr msr, value, label
	mov	$\msr, %ecx
	mov	$(\value) & 0xffffffff, %eax
	mov	$((\value) >> 32) & 0xffffffff, %edx
	.ifnb \label
\label:
	.endif
	wrmsr
	.endm

	.macro rd msr
	mov	$\msr, %ecx
	rdmsr
	result_edx_eax
	.endm

	.macro put address, value
	movabs	$\value, %rax
	mov	%rax, \address
	.endm

	.macro apic register, value
	mov	$APIC + \register, %eax
	movl	$\value, (%rax)
	.endm

	.macro port number, value, register
	mov	$\number, %dx
	mov	$\value, \register
	out	\register, %dx
	.endm

	/* So many conditional branches, all taken but the last. */
	.macro spin count
	mov	$\count, %ecx
	loop	.
	.endm

	.code16
	.globl _start
_start:
	lgdtl	%cs:gdt_pointer - _start
	mov	$0x11, %eax
	mov	%eax, %cr0
	ljmpl	$8, $protected

	.code32
protected:
	mov	$16, %eax
	mov	%eax, %ds
	mov	%eax, %es
	mov	%eax, %ss
	movl	$PDPT + 3, PML4
	xor	%ecx, %ecx
1:	mov	%ecx, %eax
	shl	$21, %eax
	or	$0x83, %eax
	mov	%eax, PDS(, %ecx, 8)
	inc	%ecx
	cmp	$2048, %ecx
	jne	1b
	.irp n, 0, 1, 2, 3
	movl	$PDS + \n * 4096 + 3, PDPT + \n * 8
	.endr

	mov	$0x20, %eax		/* PAE */
	mov	%eax, %cr4
	mov	$PML4, %eax
	mov	%eax, %cr3
	wr	0xc0000080, 0x100	/* LME */
	mov	$0x80000011, %eax
	mov	%eax, %cr0
	ljmp	$24, $long

	.macro gate vector, handler
	mov	$\handler, %eax
	mov	%eax, IDT + \vector * 16 + 4
	mov	%ax, IDT + \vector * 16
	movl	$0x8e000018, IDT + \vector * 16 + 2
	.endm

	.code64
long:
	mov	STARTS, %r15
	incq	STARTS
	imul	$4096, %r15, %rsp
	add	$STACKS, %rsp
	gate	2, on_nmi
	gate	6, on_ud
	gate	13, on_gp
	gate	14, on_pf
	lidt	idt_pointer(%rip)
	apic	0xf0, 0x1ff		/* enable it */
	apic	0x340, 0x400		/* a PMI is an NMI */
	port	0xcf8, 0x8000f840, %eax	/* give ACPI its ports */
	port	0xcfc, 0x601, %eax
	port	0xcf8, 0x8000f844, %eax
	port	0xcfc, 0x80, %eax

	.include "test.s"

done:
	port	PM1_CNT, 0x2000, %ax
halt:
	hlt
	jmp	halt

on_nmi:
	incq	NMIS
	iretq

	/* A fault sets r13 to its vector, and goes on at r12 or else two bytes later. */
	.macro fault vector, error_code_size
	mov	$\vector, %r13d
	add	$\error_code_size, %rsp
	jmp	resume
	.endm
on_ud:
	fault	6, 0
on_gp:
	fault	13, 8
on_pf:
	fault	14, 8
resume:
	addq	$2, (%rsp)
	test	%r12, %r12
	jz	return_from_fault
	mov	%r12, (%rsp)
return_from_fault:
	iretq

	.balign 8
gdt:
	.quad	0, 0x00cf9b000000ffff, 0x00cf93000000ffff, 0x00af9b000000ffff
gdt_pointer:
	.word	. - gdt - 1
	.long	gdt
idt_pointer:
	.word	4095
	.quad	IDT

	.code16
	.org	0xfff0
	jmp	_start
	.org	0x10000
