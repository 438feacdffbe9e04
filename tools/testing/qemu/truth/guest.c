// SPDX-License-Identifier: GPL-2.0-or-later
/* Reads the registers, the memory and the IDT of the CPU that is running. */

#include <string.h>
#include "truth.h"

#define VECTORS		256
#define VECTOR_DB	1
#define VECTOR_NMI	2
#define VECTOR_MC	18
#define EXCEPTIONS	32

struct guest {
	struct qemu_plugin_register *registers[REGISTERS];
	GByteArray *scratch;
	uint64_t idt;
};

struct gate {
	uint16_t low, selector, flags, middle;
	uint32_t high, reserved;
};

static struct guest *guests;

void guest_prepare(int cpus)
{
	guests = g_new0(struct guest, cpus);
}

struct guest *guest_open(unsigned int cpu)
{
	static const char * const names[REGISTERS] = {
		"rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi",
		"r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "rip",
	};
	g_autoptr(GArray) registers = qemu_plugin_get_registers();
	struct guest *guest = &guests[cpu];

	for (guint i = 0; i < registers->len; i++) {
		qemu_plugin_reg_descriptor *found =
			&g_array_index(registers, qemu_plugin_reg_descriptor, i);

		for (int which = 0; which < REGISTERS; which++) {
			if (!strcmp(found->name, names[which]))
				guest->registers[which] = found->handle;
		}
	}
	guest->scratch = g_byte_array_new();
	return guest;
}

static void on_lidt_operand(unsigned int cpu, qemu_plugin_meminfo_t info, uint64_t address,
			    void *data)
{
	qemu_plugin_mem_value value = qemu_plugin_mem_get_value(info);

	if (value.type == QEMU_PLUGIN_MEM_VALUE_U64)
		guests[cpu].idt = value.data.u64;
}

/* QEMU does not show IDTR, so its base is taken from each LIDT. */
void guest_follow_lidt(struct qemu_plugin_insn *insn)
{
	qemu_plugin_register_vcpu_mem_cb(insn, on_lidt_operand, QEMU_PLUGIN_CB_NO_REGS,
					 QEMU_PLUGIN_MEM_R, NULL);
}

static uint64_t scratch_value(struct guest *guest)
{
	uint64_t value = 0;

	memcpy(&value, guest->scratch->data, MIN(guest->scratch->len, sizeof(value)));
	return value;
}

uint64_t guest_register(struct guest *guest, int which)
{
	g_byte_array_set_size(guest->scratch, 0);
	qemu_plugin_read_register(guest->registers[which], guest->scratch);
	return scratch_value(guest);
}

uint64_t guest_word(struct guest *guest, uint64_t address)
{
	if (!qemu_plugin_read_memory_vaddr(address, guest->scratch, sizeof(uint64_t)))
		return 0;
	return scratch_value(guest);
}

/* The vector whose handler is at @address. */
int guest_vector(struct guest *guest, uint64_t address)
{
	const struct gate *gate;

	if ((int64_t)address >= 0 ||
	    !qemu_plugin_read_memory_vaddr(guest->idt, guest->scratch, VECTORS * sizeof(*gate)))
		return NO_VECTOR;

	gate = (const struct gate *)guest->scratch->data;
	for (int vector = 0; vector < VECTORS; vector++, gate++) {
		if (((uint64_t)gate->high << 32 | (uint64_t)gate->middle << 16 | gate->low) ==
		    address)
			return vector;
	}
	return NO_VECTOR;
}

bool vector_is_fault(int vector)
{
	return vector >= 0 && vector < EXCEPTIONS && vector != VECTOR_DB && vector != VECTOR_NMI &&
	       vector != VECTOR_MC;
}
