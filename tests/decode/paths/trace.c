// SPDX-License-Identifier: GPL-2.0
/* A CPU that runs the program, takes each branch at random, and has random things happen to it. */
#include "writer.h"

#define STACK_DEPTH	64
#define SPARE		4096	/* bytes for the last step */
#define PATCH_WAIT	1000	/* ticks */
#define LONG_WAIT	20000	/* ticks */

struct cpu {
	struct writer w;
	struct program *program;
	struct insn *at;
	struct insn *stack[STACK_DEPTH];
	unsigned int depth;
	unsigned int bits;
	size_t next_psb;
	size_t psb_period;
	unsigned int accidents;
	bool defers;
	bool compresses;
	bool tells_events;
};

static void add_step(struct cpu *cpu, u64 addr)
{
	struct trace *trace = cpu->w.trace;

	*array_add(trace->steps, trace->nr_steps) = (struct step){ addr, cpu->w.tsc };
}

static struct insn *anywhere(struct cpu *cpu, bool same_mode)
{
	for (;;) {
		struct insn *insn = &cpu->program->insns[one_in(40) ? SITE : below(NR_INSNS)];

		if (!same_mode || insn->bits == cpu->bits)
			return insn;
	}
}

/* Go to any instruction, by a packet of this type. */
static void transfer(struct cpu *cpu, enum pt_packet_type type)
{
	cpu->at = anywhere(cpu, false);
	if (one_in(8))
		put(&cpu->w, PACKET(pip, .pip = { (1 + below(4)) << 12 }));
	if (cpu->at->bits != cpu->bits || one_in(8))
		put_mode(&cpu->w, cpu->at->bits);
	cpu->bits = cpu->at->bits;
	put_ip(&cpu->w, type, cpu->at->addr);
}

static void put_psb(struct cpu *cpu, u64 ip, bool in_guest)
{
	struct writer *w = &cpu->w;

	put(w, PACKET(psb));
	w->last_ip = 0;
	put(w, PACKET(mode, .mode = { pt_mol_tsx }));
	put_time(w);
	if (ip) {
		put(w, PACKET(pip, .pip = { 0x1000, in_guest }));
		put_mode(w, cpu->bits);
		put_ip(w, ppt_fup, ip);
	}
	put(w, PACKET(psbend));
	cpu->depth = 0;
	cpu->next_psb = w->trace->stream.size + cpu->psb_period;
}

static void enable(struct cpu *cpu, bool with_psb)
{
	/* With an IP, that is erratum BDM70. */
	if (with_psb)
		put_psb(cpu, one_in(2) ? cpu->at->addr : 0, false);
	put_mode(&cpu->w, cpu->bits);
	transfer(cpu, ppt_tip_pge);
}

static void push(struct cpu *cpu)
{
	if (cpu->depth == STACK_DEPTH)
		memmove(cpu->stack, cpu->stack + 1, --cpu->depth * sizeof(*cpu->stack));
	cpu->stack[cpu->depth++] = cpu->at + 1;
}

static void do_return(struct cpu *cpu)
{
	struct insn *caller = cpu->depth ? cpu->stack[--cpu->depth] : NULL;

	cpu->at = caller && caller->bits == cpu->bits && !one_in(10) ? caller : anywhere(cpu, true);
	if (cpu->at == caller && cpu->compresses && !one_in(10))
		put_result(&cpu->w, true);
	else
		put_ip(&cpu->w, ppt_tip, cpu->at->addr);
}

/* Another CPU's patch is dated by the clock; this one's by its site, within one timing packet. */
static void patch(struct cpu *cpu, bool own)
{
	struct trace *trace = cpu->w.trace;
	struct insn *insn = anywhere(cpu, false);
	struct code_change *change;
	u8 *bytes;

	for (int tries = 0; insn->action != DO_SWITCH && tries < 100; tries++)
		insn = anywhere(cpu, false);
	bytes = arena_alloc(&trace->arena, 2 * PATCH_SIZE);
	change = array_add(trace->changes, trace->nr_changes);
	*change = (struct code_change){
		.addr = insn->addr,
		.len = program_read(cpu->program, 0, insn->addr, bytes, PATCH_SIZE),
		.cpu = !own,
		.old = bytes,
		.new = bytes + PATCH_SIZE,
		.tsc_before = cpu->w.tsc,
		.tsc_after = cpu->w.tsc + 1,
		.ip = cpu->program->insns[SITE].addr,
	};
	if (insn->action == DO_SWITCH)
		program_flip(cpu->program, insn);
	program_read(cpu->program, 0, insn->addr, bytes + PATCH_SIZE, PATCH_SIZE);
}

static void execute(struct cpu *cpu)
{
	struct insn *insn = cpu->at, *target = &cpu->program->insns[insn->target];
	struct writer *w = &cpu->w;
	bool taken = one_in(2);

	if (insn->action == DO_INT3)
		put_ip(w, ppt_fup, insn->addr);
	add_step(cpu, insn->addr);
	if (insn == &cpu->program->insns[SITE])
		patch(cpu, true);
	if (insn->action == DO_CALL || insn->action == DO_INDIRECT_CALL)
		push(cpu);

	switch (insn->action) {
	case DO_PLAIN:
	case DO_SWITCH:
		cpu->at = insn->patched ? target : insn + 1;
		break;
	case DO_MOV_CR3:
		put(w, PACKET(pip, .pip = { (1 + below(4)) << 12 }));
		cpu->at++;
		break;
	case DO_CONDITIONAL:
		cpu->at = taken ? target : insn + 1;
		put_result(w, taken);
		break;
	case DO_JUMP:
	case DO_CALL:
		cpu->at = target;
		break;
	case DO_INDIRECT_JUMP:
	case DO_INDIRECT_CALL:
		cpu->at = anywhere(cpu, true);
		if (cpu->defers)
			defer_tip(w, cpu->at->addr);
		else
			put_ip(w, ppt_tip, cpu->at->addr);
		break;
	case DO_RETURN:
		do_return(cpu);
		break;
	case DO_FAR:
		if (taken) {
			put_ip(w, ppt_tip_pgd, 0);
			enable(cpu, false);
		} else {
			transfer(cpu, ppt_tip);
		}
		break;
	case DO_INT3:
		transfer(cpu, ppt_tip);
	}
}

static void interrupt(struct cpu *cpu)
{
	if (one_in(4)) {
		put(&cpu->w, PACKET(mode, .mode = { pt_mol_tsx, .bits.tsx.abrt = 1 }));
	} else if (cpu->tells_events) {
		put(&cpu->w, PACKET(evd, .evd = { pt_evd_cr2, 0x1234 }));
		put(&cpu->w, PACKET(cfe, .cfe = { pt_cfe_intr, 14 }));
	}
	put_ip(&cpu->w, ppt_fup, cpu->at->addr);
	transfer(cpu, ppt_tip);
}

static void overflow(struct cpu *cpu)
{
	struct writer *w = &cpu->w;

	/* What the CPU held back is lost with the rest. */
	w->results = 0;
	w->nr_results = 0;
	w->nr_deferred = 0;
	w->trace->nr_steps = w->proven_steps;
	if (one_in(8)) {
		put(w, PACKET(psb));
		w->last_ip = 0;
		put_time(w);
	}
	add_step(cpu, 0);
	put(w, PACKET(ovf));
	cpu->depth = 0;
	tick(w, LONG_WAIT);
	put_mode(w, cpu->bits);
	if (one_in(4))
		put_psb(cpu, cpu->at->addr, false);
	else
		put_ip(w, one_in(4) ? ppt_tip_pge : ppt_fup, cpu->at->addr);
}

/* The guest runs at the host's own addresses, so only its PIP tells. */
static void run_guest(struct cpu *cpu)
{
	struct writer *w = &cpu->w;

	put_ip(w, ppt_fup, cpu->at->addr);
	put(w, PACKET(vmcs, .vmcs = { 0x5000 }));
	put(w, PACKET(pip, .pip = { 0x7000, true }));
	put_ip(w, ppt_tip, anywhere(cpu, false)->addr);
	while (!one_in(8)) {
		put_result(w, one_in(2));
		put_ip(w, ppt_tip, anywhere(cpu, false)->addr);
		if (one_in(20))
			put_psb(cpu, anywhere(cpu, false)->addr, true);
	}
	add_step(cpu, 0);
	put_ip(w, ppt_fup, anywhere(cpu, false)->addr);
	put(w, PACKET(pip, .pip = { 0x1000 }));
	transfer(cpu, ppt_tip);
	cpu->depth = 0;
}

static void doze(struct cpu *cpu)
{
	struct writer *w = &cpu->w;

	put(w, PACKET(mwait, .mwait = { 0x20, 1 }));
	put(w, PACKET(pwre, .pwre = { 2 }));
	put(w, PACKET(exstop, .exstop = { 1 }));
	put_ip(w, ppt_fup, cpu->at->addr);
	w->tsc += LONG_WAIT;
	if (one_in(2))
		patch(cpu, false);
	w->tsc += 50 * LONG_WAIT;
	put_time(w);
	put(w, PACKET(pwrx, .pwrx = { .interrupt = 1 }));
	interrupt(cpu);
}

/* Packets whose FUP is no interrupt. */
static void remark(struct cpu *cpu)
{
	struct writer *w = &cpu->w;

	switch (below(5)) {
	case 0:
		put(w, PACKET(ptw, .ptw = { 0x82028202, below(2), 1 }));
		break;
	case 1:
		put(w, PACKET(mode, .mode = { pt_mol_tsx, .bits.tsx.intx = below(2) }));
		break;
	case 2:
		put(w, PACKET(cfe, .cfe = { pt_cfe_iret, 0, 1 }));
		break;
	case 3:
		put_mode(w, cpu->bits);
		break;
	default:
		put_pebs(w);
	}
	put_ip(w, ppt_fup, cpu->at->addr);
}

static void disable(struct cpu *cpu)
{
	put_ip(&cpu->w, ppt_fup, cpu->at->addr);
	put_ip(&cpu->w, ppt_tip_pgd, 0);
}

static void accident(struct cpu *cpu)
{
	switch (below(8)) {
	case 0:
		return overflow(cpu);
	case 1:
		return run_guest(cpu);
	case 2:
		return doze(cpu);
	case 3:
		disable(cpu);
		return enable(cpu, one_in(2));
	case 4 ... 5:
		return interrupt(cpu);
	default:
		return remark(cpu);
	}
}

static void run(struct cpu *cpu, size_t size)
{
	struct writer *w = &cpu->w;
	u64 pause;

	enable(cpu, true);
	/* Packets cannot tell an interrupt just before an INT3 from the INT3. */
	while (w->trace->stream.size < size || cpu->at->action == DO_INT3) {
		if (w->trace->stream.size >= cpu->next_psb)
			put_psb(cpu, cpu->at->addr, false);
		if (cpu->at->action != DO_INT3 && one_in(cpu->accidents))
			accident(cpu);
		/* No PSB falls so close to a patch as to leave their order open. */
		pause = cpu->at == &cpu->program->insns[SITE] ? PATCH_WAIT : 0;
		tick(w, pause + below(20));
		execute(cpu);
		tick(w, pause);
	}
	disable(cpu);
}

void trace_draw(struct trace *trace, struct program *program, size_t size)
{
	struct ipt_config config = { .size = sizeof(config) };
	struct cpu cpu = {
		.w.trace = trace,
		.w.tsc = (one_in(4) ? (1ULL << 56) - 100000 : 0) + 1000 +
			 below(1 << 30) * one_in(2),
		.w.max_results = one_in(3) ? 47 : 6,
		.w.noise = one_in(2) ? 0 : 3 + below(20),
		.program = program,
		.at = program->insns,
		.bits = 64,
		.psb_period = 64 << below(10),
		.accidents = one_in(4) ? 0 : 10 << below(8),
		.defers = one_in(2),
		.compresses = !one_in(4),
		.tells_events = one_in(2),
	};

	config.begin = xcalloc(size + SPARE, 1);
	config.end = config.begin + size + SPARE;
	*trace = (struct trace){ .stream = { .data = config.begin, .config = {
		.ctl = PT_CTL_BRANCH | PT_CTL_TSC | PT_CTL_MTC | MTC_FREQ << 14,
		.tsc_ctc_num = 2 * CTC_TICKS,
		.tsc_ctc_den = 2,
		.tsc_near = cpu.w.tsc,
	} } };
	cpu.w.encoder = pt_alloc_encoder(&config);
	run(&cpu, size);
	pt_free_encoder(cpu.w.encoder);
}

void trace_free(struct trace *trace)
{
	free((void *)trace->stream.data);
	free(trace->steps);
	free(trace->changes);
	arena_free(&trace->arena);
}
