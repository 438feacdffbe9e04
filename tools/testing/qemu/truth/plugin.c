// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * QEMU calls a plugin before a block runs, and says nothing of interrupts,
 * faults or restarts. So a block is recorded only when the next one begins,
 * and how far it got is told from where the flow went on: the next block's
 * address or, if an IDT gate leads there, the address on the handler's stack.
 * An instruction that the flow comes back to has not retired. That drops
 * those that fault or restart, and all iterations of a REP but the last.
 *
 * INT n and INT3 count as events, not as instructions, as in libipt and perf.
 * Only long mode is followed exactly.
 *
 * A CPU records while it has PT or BTS on; with keep=on, from then on.
 */

#include <string.h>
#include "truth.h"

#define MSR_DEBUGCTL	0x1d9
#define DEBUGCTL_TR	0x40

#define IP_AT_RESET	0xfff0
#define IP_AT_SIPI	0
#define PAGE_OFFSET	0xfffULL

QEMU_PLUGIN_EXPORT int qemu_plugin_version = QEMU_PLUGIN_VERSION;

/* What translated code reads and writes by itself. */
struct score {
	uint64_t watching;
	uint64_t began_last;		/* the block's last instruction has begun */
};

struct cpu {
	struct score *score;
	struct guest *guest;
	bool pt_on, bts_on, recording;

	/* The block that is running, where, and the operands of its WRMSR. */
	struct block *block;
	uint64_t address;
	uint32_t msr;
	uint64_t msr_value;

	struct cpu_files files;
};

static struct qemu_plugin_scoreboard *scores;
static struct cpu *cpus;
static bool keep;

static const struct insn *last_insn(const struct block *block)
{
	return &block->insns[block->count - 1];
}

static bool is_indirect(enum insn_kind kind)
{
	return kind >= INSN_INDIRECT_JUMP && kind <= INSN_IRET;
}

/* Whether the running block's last instruction can lead to @next without an event. */
static bool leads_directly_to(const struct cpu *cpu, uint64_t next)
{
	const struct insn *last = last_insn(cpu->block);
	uint64_t end = cpu->address + last->offset + last->length;

	return !is_indirect(last->kind) && (next == end || next == end + cpu->block->displacement);
}

/* How many instructions of the running block retired, or -1 if it cannot have led to @next. */
static int count_retired(const struct cpu *cpu, uint64_t next, int vector)
{
	const struct block *block = cpu->block;
	const struct insn *last = last_insn(block);
	bool returned;

	if (!cpu->score->began_last) {
		for (uint32_t i = 0; i < block->count; i++) {
			if (next == cpu->address + block->insns[i].offset)
				return i;
		}
		return -1;
	}
	if (last->kind == INSN_SOFT_INTERRUPT)
		return block->count - 1;

	/* Only a branch can lead to itself, and then no fault is reported. */
	returned = next == cpu->address + last->offset;
	if ((is_indirect(last->kind) || leads_directly_to(cpu, next)) &&
	    !(returned && vector_is_fault(vector)))
		return block->count;
	return returned ? (int)block->count - 1 : -1;
}

static void follow_wrmsr(struct cpu *cpu, uint64_t next)
{
	files_add_mark(&cpu->files, MARK_WRMSR, cpu->msr, cpu->msr_value, next);
	if (cpu->msr == MSR_RTIT_CTL)
		cpu->pt_on = cpu->msr_value & RTIT_TRACE_EN;
	else if (cpu->msr == MSR_DEBUGCTL)
		cpu->bts_on = cpu->msr_value & DEBUGCTL_TR;
	cpu->recording = cpu->pt_on || cpu->bts_on || (keep && cpu->recording);
}

/* Records the running block, after which the flow went on at @next, or was to. */
static void retire(struct cpu *cpu, uint64_t next, int vector)
{
	struct block *block = cpu->block;
	int count = count_retired(cpu, next, vector);

	if (count < 0 && cpu->score->began_last && block->count > 1)
		files_add_run(&cpu->files, block, cpu->address, block->count - 1);
	else if (count > 0)
		files_add_run(&cpu->files, block, cpu->address, count);

	if (vector == NO_VECTOR && (next == IP_AT_RESET || next == IP_AT_SIPI))
		files_add_mark(&cpu->files, MARK_RESET, 0, 0, next);
	else if (count > 0 && block->insns[count - 1].kind == INSN_WRMSR)
		follow_wrmsr(cpu, next);
}

/* The handler of @vector is about to begin at @handler, with its stack at @rsp. */
static void take_event(struct cpu *cpu, int vector, uint64_t handler, uint64_t rsp)
{
	/* The stack was aligned to 16 bytes before five words, and perhaps an error code. */
	uint64_t frame = rsp | 8, from = guest_word(cpu->guest, frame);
	int outer = guest_vector(cpu->guest, from);

	if (outer != NO_VECTOR) {
		/* This one came before the first instruction of another's handler. */
		take_event(cpu, outer, from, guest_word(cpu->guest, frame + 3 * sizeof(uint64_t)));
	} else {
		retire(cpu, from, vector);
		if (cpu->score->began_last && last_insn(cpu->block)->kind == INSN_SOFT_INTERRUPT)
			from = cpu->address + last_insn(cpu->block)->offset;
	}
	files_add_mark(&cpu->files, MARK_EVENT, vector, from, handler);
}

static void on_block(unsigned int index, void *data)
{
	struct cpu *cpu = &cpus[index];
	struct block *block = data;
	uint64_t address = __atomic_load_n(&block->address, __ATOMIC_RELAXED);

	/* Reading a register is slow, and most blocks are where they were last time. */
	if (block->vector != NO_VECTOR || !leads_directly_to(cpu, address)) {
		address = guest_register(cpu->guest, RIP);
		__atomic_store_n(&block->address, address, __ATOMIC_RELAXED);
		if (block->vector == UNKNOWN_VECTOR)
			block->vector = guest_vector(cpu->guest, address);
	}

	if (block->vector >= 0)
		take_event(cpu, block->vector, address, guest_register(cpu->guest, RSP));
	else
		retire(cpu, address, NO_VECTOR);

	cpu->block = block;
	cpu->address = address;
	cpu->score->began_last = false;
	cpu->score->watching = cpu->recording;
}

/* A WRMSR ends its block. Whether it retires is seen when the next begins. */
static void on_wrmsr(unsigned int index, void *data)
{
	struct cpu *cpu = &cpus[index];
	struct block *block = data;

	cpu->msr = guest_register(cpu->guest, RCX);
	if (!cpu->recording && cpu->msr != MSR_RTIT_CTL && cpu->msr != MSR_DEBUGCTL)
		return;
	cpu->msr_value = guest_register(cpu->guest, RDX) << 32 |
			 (uint32_t)guest_register(cpu->guest, RAX);
	if (cpu->recording)
		return;

	/* Within a block, only the page of RIP is sure to be up to date. */
	cpu->block = block;
	cpu->address = (guest_register(cpu->guest, RIP) & ~PAGE_OFFSET) |
		       (block->address & PAGE_OFFSET);
	cpu->score->watching = true;
}

static void add_insn(struct block *block, struct qemu_plugin_insn *insn)
{
	uint8_t bytes[16];
	size_t length = qemu_plugin_insn_data(insn, bytes, sizeof(bytes));
	enum insn_kind kind = insn_classify(bytes, length, &block->displacement);

	block->insns[block->count++] = (struct insn){
		qemu_plugin_insn_vaddr(insn) - block->address, length, kind
	};
	if (kind == INSN_WRMSR)
		qemu_plugin_register_vcpu_insn_exec_cb(insn, on_wrmsr, QEMU_PLUGIN_CB_R_REGS,
						       block);
	else if (kind == INSN_LIDT)
		guest_follow_lidt(insn);
}

#define SCORE(field) qemu_plugin_scoreboard_u64_in_struct(scores, struct score, field)

/* QEMU does not say when a block is dropped, so none is freed. */
static void on_translation(qemu_plugin_id_t id, struct qemu_plugin_tb *tb)
{
	size_t count = qemu_plugin_tb_n_insns(tb);
	struct block *block = g_malloc0(sizeof(*block) + count * sizeof(block->insns[0]));
	struct qemu_plugin_insn *insn = NULL;

	block->address = qemu_plugin_tb_vaddr(tb);
	block->vector = UNKNOWN_VECTOR;
	for (size_t i = 0; i < count; i++) {
		insn = qemu_plugin_tb_get_insn(tb, i);
		add_insn(block, insn);
	}

	qemu_plugin_register_vcpu_tb_exec_cond_cb(tb, on_block, QEMU_PLUGIN_CB_R_REGS,
						  QEMU_PLUGIN_COND_NE, SCORE(watching), 0, block);
	qemu_plugin_register_vcpu_insn_exec_inline_per_vcpu(insn, QEMU_PLUGIN_INLINE_STORE_U64,
							    SCORE(began_last), true);
}

static void on_new_cpu(qemu_plugin_id_t id, unsigned int index)
{
	struct cpu *cpu = &cpus[index];

	/* A new CPU can make the scoreboard move. */
	for (int other = 0; other < qemu_plugin_num_vcpus(); other++)
		cpus[other].score = qemu_plugin_scoreboard_find(scores, other);
	cpu->guest = guest_open(index);
	files_open_cpu(&cpu->files, index);
}

static void on_end(qemu_plugin_id_t id, void *data)
{
	for (int index = 0; index < qemu_plugin_num_vcpus(); index++)
		files_close_cpu(&cpus[index].files);
	files_close();
}

QEMU_PLUGIN_EXPORT int qemu_plugin_install(qemu_plugin_id_t id, const qemu_info_t *info, int argc,
					   char **argv)
{
	bool values = argc == 2 && !strcmp(argv[1], "values=on");

	keep = argc == 2 && !strcmp(argv[1], "keep=on");
	if (argc != 1 + keep + values || !g_str_has_prefix(argv[0], "out=")) {
		fputs("ground truth: the arguments are out=DIR[,keep=on|,values=on]\n", stderr);
		return -1;
	}

	guest_prepare(info->system.max_vcpus);
	if (values) {
		values_install(id, argv[0] + strlen("out="), info->system.max_vcpus);
		return 0;
	}

	files_open(argv[0] + strlen("out="));
	cpus = g_new0(struct cpu, info->system.max_vcpus);
	scores = qemu_plugin_scoreboard_new(sizeof(struct score));
	qemu_plugin_register_vcpu_init_cb(id, on_new_cpu);
	qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
	qemu_plugin_register_atexit_cb(id, on_end, NULL);
	return 0;
}
