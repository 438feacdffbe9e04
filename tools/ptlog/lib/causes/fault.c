// SPDX-License-Identifier: GPL-2.0
/* Finds the instruction that did it, which is often not the one at which the CPU gave up. */
#include <stddef.h>

#include "lib/causes/report.h"

/* A function that was entered so shortly before a lockup was noticed is not what is stuck. */
#define STUCK_NS	5e6
/* A task that shares its CPU with a few others still gets one of so many parts of the time. */
#define LONG_RUN_PARTS	4

static const struct function *function_there(const struct report *report, u64 addr)
{
	const struct scene *scene = report->focus;

	return function_at(report->timeline->functions, scene->track ? scene->track->cr3 : 0, addr,
			   scene->tsc);
}

static void blame_branch(struct report *report, const struct call *call)
{
	struct fault *fault = &report->fault;

	fault->kind = call->kind == CALL_NEAR ? FAULT_WILD_CALL :
		      call->kind == CALL_TAIL ? FAULT_WILD_JUMP : FAULT_BAD_RETURN;
	fault->site = call->from;
	fault->target = call->to;
	fault->target_known = true;
	fault->thunked = call->flags & CALL_F_THUNKED;
	fault->expected = call->kind == CALL_STRAY ? call->expected : 0;
}

/* Whether the CPU refused to run what @call led to, or ran something that is no function. */
static bool is_wild(const struct report *report, const struct call *call)
{
	const struct ptlog_freeze *cause = report->in->cause;

	if (!call->from || (call->kind != CALL_NEAR && call->kind != CALL_TAIL))
		return false;
	if (cause->trap == TRAP_CP || (cause->trap == TRAP_PF && cause->error_code & PF_FETCH))
		return call->to == report->focus->ip;
	return call->flags & CALL_F_INDIRECT && is_kernel_address(call->to) &&
	       !function_begins_at(call->fn, call->to);
}

static bool find_wild_branch(struct report *report)
{
	const struct scene *scene = report->focus;

	for (size_t i = scene->nr_frames; i--;) {
		const struct call *call = &scene->frames[i].call;
		bool innermost = i + 1 == scene->nr_frames;

		/* What a gap has come after may be long over. */
		if (call->kind == CALL_INTERRUPT || frame_in_doubt(&scene->frames[i]))
			break;
		if (call->kind == CALL_STRAY || (innermost && is_wild(report, call))) {
			blame_branch(report, call);
			return true;
		}
	}
	return false;
}

/* The value of the register whose name ends @text, as in "call rax". */
static bool read_register(const struct ptlog_freeze *cause, const char *text, u64 *value)
{
#define REG(name, member)	{ name, offsetof(struct ptlog_regs, member) }
	static const struct {
		const char *name;
		size_t offset;
	} regs[] = {
		REG("rax", ax), REG("rbx", bx), REG("rcx", cx), REG("rdx", dx), REG("rsi", si),
		REG("rdi", di), REG("rbp", bp), REG("r8", r8), REG("r9", r9), REG("r10", r10),
		REG("r11", r11), REG("r12", r12), REG("r13", r13), REG("r14", r14), REG("r15", r15),
	};
#undef REG
	const char *name = strrchr(text, 'r');

	if (!name || !(cause->flags & PTLOG_FREEZE_F_REGS))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(regs); i++) {
		if (!strcmp(name, regs[i].name)) {
			memcpy(value, (const char *)&cause->regs + regs[i].offset, sizeof(*value));
			return true;
		}
	}
	return false;
}

static void disassemble_at(const struct report *report, u64 addr, struct disasm *insn)
{
	u8 code[INSN_MAX];
	size_t len = decoder_read_at(report->timeline->decoder, report->focus->tsc, addr, code,
				     sizeof(code));

	disassemble(insn, code, len, addr, 64);
}

/* A branch to a non-canonical address faults itself, perhaps inside a thunk. */
static bool find_refused_branch(struct report *report)
{
	const struct scene *scene = report->focus;
	const struct branch *branch = &scene->stopper.interrupted;
	struct fault *fault = &report->fault;
	const struct function *thunk;
	struct disasm insn;

	if (report->in->cause->trap != TRAP_GP)
		return false;
	fault->thunked = branch->transit;
	disassemble_at(report, branch->transit ? branch->from : scene->ip, &insn);
	thunk = branch->transit ? function_there(report, insn.target) : NULL;

	if (thunk ? role_of(thunk) != ROLE_RETPOLINE : !strncmp(insn.text, "ret", 3))
		fault->kind = FAULT_BAD_RETURN;
	else if (strstr(insn.text, "call "))
		fault->kind = FAULT_WILD_CALL;
	else if (strstr(insn.text, "jmp "))
		fault->kind = FAULT_WILD_JUMP;
	/* With an operand in memory it may be that address which is bad. */
	if (!fault->kind || (!thunk && strchr(insn.text, '['))) {
		fault->kind = FAULT_AS_FROZEN;
		return false;
	}
	fault->site = branch->transit ? branch->from : scene->ip;
	if (fault->kind != FAULT_BAD_RETURN)
		fault->target_known = read_register(report->in->cause,
						    thunk ? retpoline_register(thunk) : insn.text,
						    &fault->target);
	return true;
}

static bool is_bystander(const struct report *report, const struct frame *frame)
{
	if (is_helper(report->fault.reason, frame->call.fn))
		return true;
	return is_lockup(report->fault.reason) && call_enters(&frame->call) &&
	       report->in->clock.tsc_khz &&
	       input_ns(report->in, report->origin - frame->call.tsc) < STUCK_NS;
}

/* Whether the innermost frame that has run for much of the trace is older than the trace. */
static bool is_stuck_from_before(const struct scene *scene)
{
	const struct track *track = scene->track;
	u64 enough = (track->tsc - max(track->first_tsc, track->gap_tsc)) / LONG_RUN_PARTS;

	for (size_t i = scene->nr_frames; i--;) {
		if (track->task->cost.ticks - scene->frames[i].began.ticks > enough)
			return !call_enters(&scene->frames[i].call);
	}
	return false;
}

/* @nr is the number of frames up to the culprit's. */
static bool is_way_in_lost(const struct report *report, size_t nr)
{
	const struct scene *scene = report->focus;
	u32 reason = report->fault.reason;

	if (!report->in->has_kernel || !nr || scene->idle || !scene->track)
		return false;
	if (scene->refuted && frame_in_doubt(&scene->frames[nr - 1]))
		return true;
	if (reason == PTLOG_FREEZE_HUNG_TASK)
		return !call_enters(&scene->frames[nr - 1].call);
	if (!is_hang(reason) || (!scene->track->cut && !scene->track->wrapped))
		return false;
	/* Nothing says that the CPU was stuck, so the trace has to. */
	if (reason == PTLOG_FREEZE_NMI)
		return report->in->version > 1 && is_stuck_from_before(scene);
	return !call_enters(&scene->frames[nr - 1].call) && (reason || scene->spinning);
}

/* The innermost function that is more than a helper. */
static void find_site(struct report *report)
{
	const struct scene *scene = report->focus;
	struct fault *fault = &report->fault;
	size_t nr = scene->nr_frames, outside = outside_checker(scene, fault->reason);
	u64 since;

	fault->site = scene->stopper.interrupted.transit ? scene->stopper.interrupted.from :
							   scene->ip;
	while (nr > 1 && scene->frames[nr - 1].call.from &&
	       !frame_in_doubt(&scene->frames[nr - 1]) &&
	       (nr > outside || is_bystander(report, &scene->frames[nr - 1])))
		fault->site = scene->frames[--nr].call.from;

	since = nr && scene->track ? open_since(scene, &scene->frames[nr - 1]) : 0;
	if (fault->reason == PTLOG_FREEZE_HUNG_TASK)
		since = scene->tsc;
	else if (!is_lockup(fault->reason))
		since = 0;
	if (since && since < report->origin)
		fault->stuck_ticks = report->origin - since;
	fault->way_in_lost = is_way_in_lost(report, nr);
	/* Every hung task is in the scheduler, so that would tell none from another. */
	if (fault->reason == PTLOG_FREEZE_HUNG_TASK &&
	    is_helper(fault->reason, function_there(report, fault->site))) {
		fault->site = 0;
		fault->way_in_lost = true;
	}
}

/* A patched function calls ftrace, which returns to the replacement. */
bool is_live_patch(const struct call *call, const struct call *caller)
{
	return call->kind == CALL_TAIL && role_of(caller->fn) == ROLE_TRACER &&
	       role_of(call->fn) == ROLE_PLAIN && module_of(call->fn);
}

/* A live patch counts as the module that it patches, and a tracer's trampoline as none. */
static const struct module *innermost_module(const struct report *report)
{
	const struct module *module = module_of(report->fault.culprit);
	const struct frame *frames = report->focus->frames;

	for (size_t i = report->focus->nr_frames; i--;) {
		const struct call *call = &frames[i].call;

		if (!module && role_of(call->fn) != ROLE_TRACER)
			module = module_of(call->fn);
		if (i >= 2 && module_of(call->fn) == module &&
		    is_live_patch(call, &frames[i - 1].call))
			return module_of(frames[i - 2].call.fn) ?: module;
	}
	return module;
}

/* Without registers, the freeze has only the address of its hook, which is not at fault. */
static u64 recorded_site(const struct ptlog_freeze *cause, const struct scene *scene)
{
	if (cause && cause->cpu == (u32)scene->cpu && !(cause->flags & PTLOG_FREEZE_F_REGS) &&
	    cause->reason != PTLOG_FREEZE_CALL)
		return 0;
	return scene->ip;
}

static void take_death(struct fault *fault, const struct death *death)
{
	static const enum fault_kind kinds[] = {
		[WILD_NONE] = FAULT_AS_FROZEN, [WILD_CALL] = FAULT_WILD_CALL,
		[WILD_JUMP] = FAULT_WILD_JUMP, [WILD_RETURN] = FAULT_BAD_RETURN,
	};

	fault->kind = kinds[death->branch];
	fault->site = death->site;
	fault->target = death->signal.ip;
	fault->target_known = death->branch;
}

void fault_diagnose(struct report *report)
{
	const struct ptlog_freeze *cause = report->in->cause;
	const struct scene *scene = report->focus;
	struct fault *fault = &report->fault;
	bool trapped = cause && cause->flags & PTLOG_FREEZE_F_TRAP && !is_hang(fault->reason) &&
		       fault->reason != PTLOG_FREEZE_WARN && fault->kind != FAULT_ELSEWHERE;

	if (report->in->process.death && scene->recorded)
		take_death(fault, report->in->process.death);
	else if (!has_stack(scene) && scene->asleep)
		fault->way_in_lost = true;
	else if (!has_stack(scene))
		fault->site = recorded_site(cause, scene);
	else if (!trapped || (!find_wild_branch(report) && !find_refused_branch(report)))
		find_site(report);
	fault->culprit = function_there(report, fault->site);
	if (report->in->has_kernel)
		fault->module = innermost_module(report);
}
