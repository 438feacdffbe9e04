// SPDX-License-Identifier: GPL-2.0
#include "lib/flow/cpu_state.h"
#include "unit.h"

#define PIP_OF(cr3)	((cr3) >> 4)

static const struct stale_space stale = { .root = 0x7000, .until = 100 };
static const struct code_source code = { .stale = &stale, .nr_stale = 1 };

static void expect_change(struct cpu_state *cpu, enum flow_kind kind, u64 value)
{
	struct flow_event event;

	EXPECT(cpu_state_next_change(cpu, &event));
	EXPECT_EQ(event.kind, kind);
	EXPECT_EQ(event.value, value);
}

TEST(each_change_is_reported_once)
{
	struct flow_event event;
	struct cpu_state cpu;

	cpu_state_init(&cpu);
	cpu_state_set_mode(&cpu, MODE_CS_D | MODE_IF);
	cpu_state_set_ratio(&cpu, 30);
	cpu_state_set_pip(&cpu, PIP_OF(0x5000), &code, 0);
	EXPECT_EQ(cpu.bits, 32);
	expect_change(&cpu, FLOW_PAGING, 0x5000);
	expect_change(&cpu, FLOW_FREQUENCY, 30);
	expect_change(&cpu, FLOW_IRQ_FLAG, 1);
	EXPECT(!cpu_state_next_change(&cpu, &event));

	cpu_state_set_ratio(&cpu, 20);
	cpu_state_mark_reported(&cpu);
	EXPECT(!cpu_state_next_change(&cpu, &event));
}

TEST(a_guest_does_not_change_the_address_space)
{
	struct cpu_state cpu;

	cpu_state_init(&cpu);
	cpu_state_set_pip(&cpu, PIP_OF(0x5000), &code, 0);
	cpu_state_set_pip(&cpu, PIP_OF(0x6000) | PIP_NON_ROOT, &code, 0);
	EXPECT(cpu.guest);
	EXPECT_EQ(cpu.now.cr3, 0x5000);
	EXPECT_EQ(cpu.code_cr3, 0x5000);
}

TEST(an_address_space_is_stale_only_until_its_time)
{
	struct cpu_state cpu;

	cpu_state_init(&cpu);
	cpu_state_set_pip(&cpu, PIP_OF(0x7000), &code, 100);
	EXPECT_EQ(cpu.now.cr3, 0x7000);
	EXPECT_EQ(cpu.code_cr3, STALE_CR3);
	cpu_state_set_pip(&cpu, PIP_OF(0x7000), &code, 101);
	EXPECT_EQ(cpu.code_cr3, 0x7000);
}
