// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Records registers and memory accesses, as values.h describes.
 *
 * QEMU calls a plugin before an instruction, so each is written when the next
 * begins: its registers are this one's results. As in plugin.c, an instruction
 * that the flow comes back to has not retired.
 *
 * Each change of phase makes QEMU translate all code again, so that the boot and
 * the crash kernel run at full speed.
 */

#include <err.h>
#include <stdlib.h>
#include <string.h>
#include "truth.h"
#include "values.h"

/* A translated instruction. */
struct site {
	uint64_t address;
	enum insn_kind kind;
	int vector;
	bool repeats;
	uint8_t length;
	uint8_t code[15];
};

struct cpu {
	struct guest *guest;
	FILE *file;
	bool pt_on;
	uint64_t written[VALUES_REGISTERS];	/* as the file last gave them */
	struct value_record record;

	/* The instruction that has begun, if any. */
	const struct site *site;
	uint64_t before[VALUES_REGISTERS];
	struct value_access accesses[VALUES_MAX_ACCESSES];
};

static enum { WAITING, RECORDING, ENDED } phase;
static qemu_plugin_id_t plugin;
static struct cpu *cpus;
static char *out;

static void put(struct cpu *cpu, const void *data, size_t size)
{
	if (fwrite_unlocked(data, 1, size, cpu->file) != size)
		err(EXIT_FAILURE, "ground truth: %s", out);
}

/* Appends the registers that have changed at *@end, and returns their bits. */
static uint16_t take_changes(struct cpu *cpu, const uint64_t *registers, uint64_t **end)
{
	uint16_t changed = 0;

	for (int i = 0; i < VALUES_REGISTERS; i++) {
		if (registers[i] == cpu->written[i])
			continue;
		cpu->written[i] = registers[i];
		*(*end)++ = registers[i];
		changed |= 1 << i;
	}
	return changed;
}

static void write_record(struct cpu *cpu, const uint64_t *after)
{
	uint64_t words[2 * VALUES_REGISTERS], *end = words;
	struct value_record *record = &cpu->record;

	record->address = cpu->site->address;
	record->length = cpu->site->length;
	memcpy(record->code, cpu->site->code, sizeof(record->code));
	record->before = take_changes(cpu, cpu->before, &end);
	record->after = take_changes(cpu, after, &end);
	put(cpu, record, sizeof(*record));
	put(cpu, words, (end - words) * sizeof(*words));
	put(cpu, cpu->accesses, record->accesses * sizeof(*cpu->accesses));
	*record = (struct value_record){};
}

static void read_registers(struct cpu *cpu, uint64_t *registers)
{
	for (int i = 0; i < VALUES_REGISTERS; i++)
		registers[i] = guest_register(cpu->guest, i);
}

static void follow_wrmsr(struct cpu *cpu, uint64_t rcx, uint64_t rax)
{
	if ((uint32_t)rcx == MSR_RTIT_CTL)
		cpu->pt_on = rax & RTIT_TRACE_EN;
}

/* The instruction that had begun has completed. */
static void retire(struct cpu *cpu, const uint64_t *after)
{
	bool was_on = cpu->pt_on;

	if (cpu->site->kind == INSN_WRMSR)
		follow_wrmsr(cpu, cpu->before[RCX], cpu->before[RAX]);
	if (was_on && cpu->pt_on && cpu->site->kind != INSN_SOFT_INTERRUPT)
		write_record(cpu, after);
}

static bool is_branch(const struct site *site)
{
	return site->kind >= INSN_CONDITIONAL && site->kind <= INSN_IRET;
}

/* The handler of @vector is about to begin. An event changes no general register but RSP. */
static void take_event(struct cpu *cpu, int vector, const uint64_t *registers)
{
	/* The stack was aligned to 16 bytes before five words, and perhaps an error code. */
	uint64_t frame = registers[RSP] | 8, from = guest_word(cpu->guest, frame);
	int outer = guest_vector(cpu->guest, from);
	const struct site *site = cpu->site;
	uint64_t earlier[VALUES_REGISTERS];

	memcpy(earlier, registers, sizeof(earlier));
	earlier[RSP] = guest_word(cpu->guest, frame + 3 * sizeof(uint64_t));
	if (outer != NO_VECTOR)
		take_event(cpu, outer, earlier);
	else if (site && (from != site->address || (is_branch(site) && !vector_is_fault(vector))))
		retire(cpu, earlier);

	/* The low bits of CS are the privilege level. */
	if (guest_word(cpu->guest, frame + sizeof(uint64_t)) & 3)
		cpu->record.from_user = true;
	cpu->record.events++;
	cpu->record.vector = vector;
}

static void on_kernel_insn(unsigned int index, void *data)
{
	uint64_t registers[VALUES_REGISTERS];
	struct cpu *cpu = &cpus[index];
	struct site *site = data;
	bool again = cpu->site && cpu->site->address == site->address;

	if (again && site->repeats)
		return;
	/* While PT is off, all that matters is the WRMSR that may turn it on. */
	if (!cpu->pt_on && site->kind != INSN_WRMSR &&
	    !(cpu->site && cpu->site->kind == INSN_WRMSR)) {
		cpu->site = NULL;
		return;
	}
	if (site->vector == UNKNOWN_VECTOR)
		site->vector = guest_vector(cpu->guest, site->address);

	read_registers(cpu, registers);
	if (site->vector != NO_VECTOR)
		take_event(cpu, site->vector, registers);
	else if (cpu->site && (!again || is_branch(site)))
		retire(cpu, registers);

	cpu->site = site;
	cpu->record.accesses = 0;
	memcpy(cpu->before, registers, sizeof(registers));
}

static void on_user_block(unsigned int index, void *data)
{
	uint64_t registers[VALUES_REGISTERS];
	struct cpu *cpu = &cpus[index];

	if (cpu->site) {
		read_registers(cpu, registers);
		retire(cpu, registers);
		cpu->site = NULL;
	}
	cpu->record.from_user = true;
}

static void add_access(struct cpu *cpu, uint64_t address, uint64_t value, uint32_t size,
		       bool is_store)
{
	if (cpu->record.accesses < VALUES_MAX_ACCESSES)
		cpu->accesses[cpu->record.accesses++] =
			(struct value_access){ address, value, size, is_store };
}

static void on_access(unsigned int index, qemu_plugin_meminfo_t info, uint64_t address, void *data)
{
	qemu_plugin_mem_value value = qemu_plugin_mem_get_value(info);
	bool is_store = qemu_plugin_mem_is_store(info);
	struct cpu *cpu = &cpus[index];

	switch (value.type) {
	case QEMU_PLUGIN_MEM_VALUE_U8:
		add_access(cpu, address, value.data.u8, 1, is_store);
		break;
	case QEMU_PLUGIN_MEM_VALUE_U16:
		add_access(cpu, address, value.data.u16, 2, is_store);
		break;
	case QEMU_PLUGIN_MEM_VALUE_U32:
		add_access(cpu, address, value.data.u32, 4, is_store);
		break;
	case QEMU_PLUGIN_MEM_VALUE_U64:
		add_access(cpu, address, value.data.u64, 8, is_store);
		break;
	case QEMU_PLUGIN_MEM_VALUE_U128:
		add_access(cpu, address, value.data.u128.low, 8, is_store);
		add_access(cpu, address + 8, value.data.u128.high, 8, is_store);
		break;
	}
}

static void subscribe(qemu_plugin_id_t id);

static void next_phase(qemu_plugin_id_t id)
{
	phase++;
	subscribe(id);
}

static void on_marker(unsigned int index, void *data)
{
	qemu_plugin_reset(plugin, next_phase);
}

static void on_early_wrmsr(unsigned int index, void *data)
{
	struct cpu *cpu = &cpus[index];

	follow_wrmsr(cpu, guest_register(cpu->guest, RCX), guest_register(cpu->guest, RAX));
}

static void on_late_lidt(unsigned int index, void *data)
{
	for (int other = 0; other < qemu_plugin_num_vcpus(); other++) {
		if (cpus[other].pt_on)
			return;
	}
	qemu_plugin_reset(plugin, next_phase);
}

/* Whether it is a string instruction with a REP prefix. */
static bool repeats(const uint8_t *code, size_t length)
{
	uint8_t opcode = code[length - 1];

	for (size_t i = 0; i < length - 1; i++) {
		if (!insn_is_prefix(code[i]))
			return false;
	}
	return (memchr(code, 0xf2, length - 1) || memchr(code, 0xf3, length - 1)) &&
	       ((opcode >= 0x6c && opcode <= 0x6f) || (opcode >= 0xa4 && opcode <= 0xaf));
}

static struct site describe(struct qemu_plugin_insn *insn)
{
	struct site site = { .address = qemu_plugin_insn_vaddr(insn), .vector = NO_VECTOR };
	int64_t displacement;

	site.length = qemu_plugin_insn_data(insn, site.code, sizeof(site.code));
	site.kind = insn_classify(site.code, site.length, &displacement);
	site.repeats = repeats(site.code, site.length);
	return site;
}

static void call_before(struct qemu_plugin_insn *insn, qemu_plugin_vcpu_udata_cb_t call, void *data)
{
	qemu_plugin_register_vcpu_insn_exec_cb(insn, call, QEMU_PLUGIN_CB_R_REGS, data);
}

static void translate_waiting(qemu_plugin_id_t id, struct qemu_plugin_tb *tb)
{
	static const uint64_t marker = VALUES_MARKER;

	for (size_t i = 0; i < qemu_plugin_tb_n_insns(tb); i++) {
		struct qemu_plugin_insn *insn = qemu_plugin_tb_get_insn(tb, i);
		struct site site = describe(insn);

		if (site.kind == INSN_WRMSR)
			call_before(insn, on_early_wrmsr, NULL);
		else if (site.kind == INSN_LIDT)
			guest_follow_lidt(insn);
		else if (!memcmp(site.code, &marker, sizeof(marker)))
			call_before(insn, on_marker, NULL);
	}
}

/* QEMU does not say when a block is dropped, so no site is freed. */
static void translate_recording(qemu_plugin_id_t id, struct qemu_plugin_tb *tb)
{
	if ((int64_t)qemu_plugin_tb_vaddr(tb) >= 0) {
		qemu_plugin_register_vcpu_tb_exec_cb(tb, on_user_block, QEMU_PLUGIN_CB_R_REGS,
						     NULL);
		return;
	}
	for (size_t i = 0; i < qemu_plugin_tb_n_insns(tb); i++) {
		struct qemu_plugin_insn *insn = qemu_plugin_tb_get_insn(tb, i);
		struct site *site = g_new(struct site, 1);

		*site = describe(insn);
		/* A handler begins a block. */
		if (!i)
			site->vector = UNKNOWN_VECTOR;
		call_before(insn, on_kernel_insn, site);
		qemu_plugin_register_vcpu_mem_cb(insn, on_access, QEMU_PLUGIN_CB_NO_REGS,
						 QEMU_PLUGIN_MEM_RW, NULL);
		if (site->kind == INSN_LIDT)
			call_before(insn, on_late_lidt, NULL);
	}
}

static void on_new_cpu(qemu_plugin_id_t id, unsigned int index)
{
	g_autofree char *path = g_strdup_printf("%s/values.%u", out, index);

	cpus[index].guest = guest_open(index);
	cpus[index].file = fopen(path, "w");
	if (!cpus[index].file)
		err(EXIT_FAILURE, "ground truth: %s", path);
}

static void on_end(qemu_plugin_id_t id, void *data)
{
	for (int index = 0; index < qemu_plugin_num_vcpus(); index++) {
		if (fclose(cpus[index].file))
			err(EXIT_FAILURE, "ground truth: %s", out);
	}
}

/* A reset ends all subscriptions. */
static void subscribe(qemu_plugin_id_t id)
{
	if (phase == WAITING)
		qemu_plugin_register_vcpu_tb_trans_cb(id, translate_waiting);
	else if (phase == RECORDING)
		qemu_plugin_register_vcpu_tb_trans_cb(id, translate_recording);
	qemu_plugin_register_atexit_cb(id, on_end, NULL);
}

void values_install(qemu_plugin_id_t id, const char *folder, int max_cpus)
{
	plugin = id;
	out = g_strdup(folder);
	cpus = g_new0(struct cpu, max_cpus);
	qemu_plugin_register_vcpu_init_cb(id, on_new_cpu);
	subscribe(id);
}
