// SPDX-License-Identifier: GPL-2.0
#include "lib/base/base.h"
#include "lib/flow/cpu_state.h"

void cpu_state_set_mode(struct cpu_state *cpu, u8 mode)
{
	cpu->bits = mode_bits(mode);
	cpu->now.irqs_on = mode & MODE_IF;
}

static int by_root(const void *root, const void *space)
{
	return compare_u64(*(const u64 *)root, ((const struct stale_space *)space)->root);
}

static bool is_stale(const struct code_source *code, u64 cr3, u64 tsc)
{
	const struct stale_space *space;
	u64 root = page_table_root(cr3);

	if (!code->nr_stale)
		return false;
	space = bsearch(&root, code->stale, code->nr_stale, sizeof(*space), by_root);
	return space && tsc <= space->until;
}

void cpu_state_set_pip(struct cpu_state *cpu, u64 pip, const struct code_source *code, u64 tsc)
{
	u64 cr3 = PIP_CR3(pip);

	cpu->guest = pip & PIP_NON_ROOT;
	if (cpu->guest)
		return;
	cpu->now.cr3 = cr3;
	cpu->code_cr3 = is_stale(code, cr3, tsc) ? STALE_CR3 : cr3;
}

bool cpu_state_next_change(struct cpu_state *cpu, struct flow_event *event)
{
	const struct cpu_values *now = &cpu->now;
	struct cpu_values *reported = &cpu->reported;

	if (now->cr3 != reported->cr3) {
		*event = (struct flow_event){ .kind = FLOW_PAGING, .value = now->cr3 };
		reported->cr3 = now->cr3;
	} else if (now->ratio != reported->ratio) {
		*event = (struct flow_event){ .kind = FLOW_FREQUENCY, .value = now->ratio };
		reported->ratio = now->ratio;
	} else if (now->irqs_on != reported->irqs_on) {
		*event = (struct flow_event){ .kind = FLOW_IRQ_FLAG, .value = now->irqs_on };
		reported->irqs_on = now->irqs_on;
	} else {
		return false;
	}
	return true;
}
