/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A TCG plugin that records the instructions that an x86-64 guest retires. It
 * judges the model of the trace hardware, and so shares nothing with it: it
 * sees only what QEMU shows any plugin.
 *
 * It writes these files, in the host's byte order, to the folder out=DIR:
 *
 *	runs	struct insn_record. A run is some instructions that follow each
 *		other in memory; runs are numbered in the order of this file.
 *	flow.N	the numbers of the runs that CPU N retired, as uint32_t
 *	marks.N	struct mark: what happened between two of those
 *
 * With values=on it writes those of values.h instead.
 */
#ifndef TRUTH_H
#define TRUTH_H

#include <stdio.h>
#include <qemu-plugin.h>

enum insn_kind {
	INSN_OTHER,
	INSN_CONDITIONAL,
	INSN_JUMP,
	INSN_CALL,
	INSN_INDIRECT_JUMP,
	INSN_INDIRECT_CALL,
	INSN_RETURN,
	INSN_FAR,
	INSN_IRET,
	INSN_RDMSR,
	INSN_WRMSR,
	INSN_SOFT_INTERRUPT,
	INSN_LIDT,
};

struct insn_record {
	uint64_t address;
	uint8_t length;
	uint8_t kind;
	uint8_t begins_run;
	uint8_t unused[5];
};

enum mark_type {
	MARK_EVENT,
	MARK_WRMSR,
	MARK_RESET,		/* the CPU starts afresh, after a reset or INIT */
};

struct mark {
	uint64_t runs, insns;	/* how many came before it */
	uint32_t type;
	uint32_t number;	/* the vector, or the MSR */
	uint64_t value;		/* the instruction that did not run, or what was written */
	uint64_t to;		/* the instruction that came next */
};

struct insn {
	uint16_t offset;
	uint8_t length;
	uint8_t kind;
};

struct run {
	struct run *older;
	uint64_t address;
	uint32_t count, number;
};

#define MSR_RTIT_CTL	0x570
#define RTIT_TRACE_EN	0x1

#define NO_VECTOR	(-1)
#define UNKNOWN_VECTOR	(-2)

/* A translated block. It can run at any address that has the same offset in its page. */
struct block {
	uint64_t address;	/* where it ran last */
	struct run *runs;
	int64_t displacement;	/* of the last instruction, if that is a direct branch */
	int vector;		/* of the IDT gate that leads here */
	uint32_t count;
	struct insn insns[];
};

/* guest.c. The general registers are in the order of their encoding. */
enum { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, RIP = 16, REGISTERS };

void guest_prepare(int cpus);
struct guest *guest_open(unsigned int cpu);
void guest_follow_lidt(struct qemu_plugin_insn *insn);
uint64_t guest_register(struct guest *guest, int which);
uint64_t guest_word(struct guest *guest, uint64_t address);
int guest_vector(struct guest *guest, uint64_t address);
bool vector_is_fault(int vector);

/* values.c */
void values_install(qemu_plugin_id_t id, const char *folder, int max_cpus);

/* insn.c */
bool insn_is_prefix(uint8_t byte);
enum insn_kind insn_classify(const uint8_t *bytes, size_t length, int64_t *displacement);

/* files.c */
struct cpu_files {
	FILE *flow, *marks;
	uint64_t runs, insns;
	uint32_t waiting[4096];
};

void files_open(const char *folder);
void files_open_cpu(struct cpu_files *files, unsigned int cpu);
void files_add_run(struct cpu_files *files, struct block *block, uint64_t address, uint32_t count);
void files_add_mark(struct cpu_files *files, enum mark_type type, uint32_t number, uint64_t value,
		    uint64_t to);
void files_close_cpu(struct cpu_files *files);
void files_close(void);

#endif
