// SPDX-License-Identifier: GPL-2.0
/*
 * Failures that LKDTM does not offer.
 *
 *	echo NAME > /sys/module/ptlog_crash/parameters/trigger
 *
 * Reading the file lists the names. The function that does the deed is
 * ptlog_crash_NAME(). Those that need a second CPU fail with ENODEV without.
 */
#include <linux/completion.h>
#include <linux/hash.h>
#include <linux/irq_work.h>
#include <linux/module.h>
#include <linux/nmi.h>
#include <linux/objtool.h>
#include <linux/ptlog.h>
#include <linux/sched/clock.h>
#include <linux/slab.h>
#include <linux/smp.h>
#include <linux/sort.h>
#include <linux/string.h>

#include <asm/apic.h>
#include <asm/desc.h>
#include <asm/msr.h>
#include <asm/perf_event.h>

static unsigned int seconds = 5;
module_param(seconds, uint, 0644);
MODULE_PARM_DESC(seconds, "How long the stalls last");

static unsigned int rounds = 200;
module_param(rounds, uint, 0644);
MODULE_PARM_DESC(rounds, "How much work comes before a late spin, and how many warnings in a storm");

static int *nowhere;
static int peer;
static atomic_t stage;

static __always_inline void await_stage(int value)
{
	while (atomic_read(&stage) < value)
		cpu_relax();
}

static __always_inline void spin_for(u64 ns)
{
	u64 end = sched_clock() + ns;

	/* Not cpu_relax(), at which an emulator would switch CPUs each time. */
	while (sched_clock() < end)
		barrier();
}

static void run_on_peer(smp_call_func_t function)
{
	smp_call_function_single(peer, function, NULL, false);
}

static void send_nmi(int cpu, nmi_handler_t handler)
{
	static struct nmiaction action = {
		.name = "ptlog_crash",
		.list = LIST_HEAD_INIT(action.list),
	};

	action.handler = handler;
	if (!__register_nmi_handler(NMI_LOCAL, &action))
		__apic_send_IPI_mask(cpumask_of(cpu), NMI_VECTOR);
}

static noinline void ptlog_crash_oops(void)
{
	WRITE_ONCE(*READ_ONCE(nowhere), 1);
}

static noinline void ptlog_crash_bug(void)
{
	BUG_ON(!READ_ONCE(nowhere));
}

static noinline void ptlog_crash_int3(void)
{
	asm volatile("int3");
}

static noinline void ptlog_crash_warn(void)
{
	WARN(!READ_ONCE(nowhere), "ptlog_crash: a warning\n");
}

static noinline void ptlog_crash_panic(void)
{
	if (!READ_ONCE(nowhere))
		panic("ptlog_crash: a panic on CPU %d", smp_processor_id());
}

static noinline void ptlog_crash_freeze(void)
{
	ptlog_freeze();
}

/* In the hole that is kept for a hypervisor. A read there faults; one near 0 is not even tried. */
#define UNMAPPED_STACK	0xffff800000001000UL

/* The page fault finds no stack to push its frame on. */
static noinline void ptlog_crash_double_fault(void)
{
	asm volatile("cli; movq %0, %%rsp; pushq %%rax" :: "r" (UNMAPPED_STACK) : "memory");
}

STACK_FRAME_NON_STANDARD(ptlog_crash_double_fault);

static noinline void ptlog_crash_triple_fault(void)
{
	static const struct desc_ptr no_idt;

	local_irq_disable();
	native_load_idt(&no_idt);
	asm volatile("int3");
}

static noinline void ptlog_crash_irq(struct irq_work *work)
{
	ptlog_crash_oops();
}

static void raise_irq(void)
{
	static struct irq_work work = IRQ_WORK_INIT_HARD(ptlog_crash_irq);

	irq_work_queue(&work);
	await_stage(1);
}

static noinline int ptlog_crash_nmi(unsigned int type, struct pt_regs *regs)
{
	/* The other CPU comes by too, when it is asked to freeze. */
	if (smp_processor_id() != peer)
		ptlog_crash_oops();
	return NMI_DONE;
}

static void raise_nmi(void)
{
	send_nmi(smp_processor_id(), ptlog_crash_nmi);
	await_stage(1);
}

static noinline void ptlog_crash_two_cpus(void *unused)
{
	atomic_inc(&stage);
	await_stage(2);
	ptlog_crash_oops();
}

static void crash_both(void)
{
	run_on_peer(ptlog_crash_two_cpus);
	local_irq_disable();
	ptlog_crash_two_cpus(NULL);
}

struct victim {
	void (*handler)(void);
};

static struct victim *victim;

static noinline void ptlog_crash_free(void *unused)
{
	kfree_sensitive(victim);
	/* The coarsest clock of a trace is to tell this from the use. */
	spin_for(50 * NSEC_PER_USEC);
	atomic_set(&stage, 1);
}

static noinline void ptlog_crash_use(void)
{
	victim->handler();
}

static noinline void ptlog_crash_use_after_free(void)
{
	victim = kmalloc(sizeof(*victim) * 8, GFP_ATOMIC);
	if (!victim)
		return;
	victim->handler = ptlog_crash_freeze;
	run_on_peer(ptlog_crash_free);
	await_stage(1);
	ptlog_crash_use();
}

static noinline void ptlog_crash_spin(void *unused)
{
	atomic_set(&stage, 1);
	await_stage(2);
}

/* A panic while the other CPU has interrupts off. */
static noinline void ptlog_crash_busy_peer(void)
{
	run_on_peer(ptlog_crash_spin);
	await_stage(1);
	ptlog_crash_panic();
}

static int spin_in_nmi(unsigned int type, struct pt_regs *regs)
{
	if (smp_processor_id() == peer)
		ptlog_crash_spin(NULL);
	return NMI_DONE;
}

/* A panic while the other CPU can take no NMI. */
static noinline void ptlog_crash_deaf_peer(void)
{
	send_nmi(peer, spin_in_nmi);
	await_stage(1);
	ptlog_crash_panic();
}

/* A panic with a trace running that no driver knows of. It goes to the frozen ring. */
static noinline void ptlog_crash_stray_trace(void)
{
	u64 ctl;

	ptlog_freeze();
	rdmsrl(MSR_IA32_RTIT_CTL, ctl);
	if (ctl & RTIT_CTL_TOPA)
		wrmsrl(MSR_IA32_RTIT_CTL, ctl | RTIT_CTL_TRACEEN);
	ptlog_crash_panic();
}

/* Long enough for the soft lockup and RCU stall detectors, if they are set so. */
static noinline void ptlog_crash_stall(void)
{
	spin_for((u64)seconds * NSEC_PER_SEC);
}

static noinline void ptlog_crash_stall_irqs_off(void)
{
	guard(irqsave)();
	ptlog_crash_stall();
}

static int compare(const void *a, const void *b)
{
	return *(const u16 *)a - *(const u16 *)b;
}

/* Some 16 KiB of trace. */
static noinline void ptlog_crash_work(unsigned int seed)
{
	u16 numbers[256];
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(numbers); i++)
		numbers[i] = hash_32(seed + i, 16);
	sort(numbers, ARRAY_SIZE(numbers), sizeof(*numbers), compare, NULL);
}

static noinline void ptlog_crash_last_step(void)
{
	atomic_set(&stage, 1);
}

static __always_inline void work_for_long(void)
{
	unsigned int i;

	for (i = 0; i < rounds; i++)
		ptlog_crash_work(i);
	ptlog_crash_last_step();
}

/* A stall that begins when its system call has overwritten the ring several times. */
static noinline void ptlog_crash_late_spin(void)
{
	work_for_long();
	ptlog_crash_stall();
}

/* The same, with no wait for a watchdog. */
static noinline void ptlog_crash_late_freeze(void)
{
	work_for_long();
	spin_for(400 * NSEC_PER_MSEC);
	ptlog_freeze();
}

static noinline void ptlog_crash_late_spin_irqs_off(void)
{
	guard(irqsave)();
	ptlog_crash_late_spin();
}

/* No detector sees this, and the CPU does make progress. */
static noinline void ptlog_crash_livelock(void)
{
	while (!fatal_signal_pending(current)) {
		ptlog_crash_work(0);
		schedule_timeout_interruptible(1);
	}
}

static noinline void ptlog_crash_hung(void)
{
	DECLARE_COMPLETION_ONSTACK(never);

	ptlog_crash_last_step();
	wait_for_completion(&never);
}

static noinline void ptlog_crash_warn_storm(void)
{
	unsigned int i;

	for (i = 0; i < rounds; i++) {
		ptlog_crash_last_step();
		ptlog_crash_warn();
	}
}

static noinline void ptlog_crash_sleep_atomic(void)
{
	ptlog_crash_last_step();
	schedule();
	/* The scheduler has reset the count, from which pull() is about to take one. */
	if (IS_ENABLED(CONFIG_PREEMPT_COUNT) && !preempt_count())
		preempt_disable();
}

/* Spins with a known value in a register and on the stack, until an oops is being printed. */
static noinline void ptlog_crash_marked_spin(void *unused)
{
	register unsigned long mark asm("r12") = 0x1122334455667788;
	unsigned long on_stack = ~mark;

	asm volatile("" :: "m" (on_stack));
	atomic_set(&stage, 1);
	while (!READ_ONCE(oops_in_progress))
		asm volatile("pause" : "+r" (mark));
	WRITE_ONCE(on_stack, 0);
}

/* An oops, during which the other CPU moves on. */
static noinline void ptlog_crash_moving_peer(void)
{
	run_on_peer(ptlog_crash_marked_spin);
	await_stage(1);
	ptlog_crash_oops();
}

static noinline void ptlog_crash_halt(void *unused)
{
	atomic_set(&stage, 1);
	while (!READ_ONCE(nowhere))
		native_halt();
}

/* Leaves the other CPU halted with interrupts off, where no watchdog counts. */
static void ptlog_crash_halt_peer(void)
{
	run_on_peer(ptlog_crash_halt);
	await_stage(1);
}

static void enter_vmx(void *unused)
{
	intel_pt_handle_vmx(1);
}

/* What kvm_intel does as it is loaded. */
static void ptlog_crash_vmx(void)
{
	on_each_cpu(enter_vmx, NULL, true);
}

static const struct trigger {
	const char *name;
	void (*run)(void);
	bool needs_peer;
	bool sleeps;
} triggers[] = {
	{ "oops",		ptlog_crash_oops },
	{ "bug",		ptlog_crash_bug },
	{ "int3",		ptlog_crash_int3 },
	{ "warn",		ptlog_crash_warn },
	{ "panic",		ptlog_crash_panic },
	{ "freeze",		ptlog_crash_freeze },
	{ "double_fault",	ptlog_crash_double_fault },
	{ "triple_fault",	ptlog_crash_triple_fault },
	{ "irq",		raise_irq },
	{ "nmi",		raise_nmi },
	{ "stray_trace",	ptlog_crash_stray_trace },
	{ "stall",		ptlog_crash_stall },
	{ "stall_irqs_off",	ptlog_crash_stall_irqs_off },
	{ "late_spin",		ptlog_crash_late_spin },
	{ "late_spin_irqs_off",	ptlog_crash_late_spin_irqs_off },
	{ "late_freeze",	ptlog_crash_late_freeze },
	{ "warn_storm",		ptlog_crash_warn_storm },
	{ "sleep_atomic",	ptlog_crash_sleep_atomic },
	{ "vmx",		ptlog_crash_vmx },
	{ "livelock",		ptlog_crash_livelock, .sleeps = true },
	{ "hung",		ptlog_crash_hung, .sleeps = true },
	{ "moving_peer",	ptlog_crash_moving_peer, true },
	{ "halt_peer",		ptlog_crash_halt_peer, true },
	{ "two_cpus",		crash_both, true },
	{ "use_after_free",	ptlog_crash_use_after_free, true },
	{ "busy_peer",		ptlog_crash_busy_peer, true },
	{ "deaf_peer",		ptlog_crash_deaf_peer, true },
};

static int pull(const struct trigger *trigger)
{
	if (trigger->sleeps) {
		trigger->run();
		return 0;
	}

	guard(preempt)();
	peer = cpumask_any_but(cpu_online_mask, smp_processor_id());
	if (trigger->needs_peer && peer >= nr_cpu_ids)
		return -ENODEV;
	atomic_set(&stage, 0);
	trigger->run();
	return 0;
}

static int trigger_set(const char *value, const struct kernel_param *param)
{
	const struct trigger *trigger;
	int err = -EINVAL;

	/* An oops kills the writer, and the next one is not to wait for its lock. */
	kernel_param_unlock(THIS_MODULE);
	for (trigger = triggers; trigger < triggers + ARRAY_SIZE(triggers); trigger++)
		if (sysfs_streq(value, trigger->name))
			err = pull(trigger);
	kernel_param_lock(THIS_MODULE);
	return err;
}

static int trigger_get(char *buffer, const struct kernel_param *param)
{
	int len = 0;
	size_t i;

	for (i = 0; i < ARRAY_SIZE(triggers); i++)
		len += sysfs_emit_at(buffer, len, "%s\n", triggers[i].name);
	return len;
}

static const struct kernel_param_ops trigger_ops = { .set = trigger_set, .get = trigger_get };
module_param_cb(trigger, &trigger_ops, NULL, 0600);
MODULE_PARM_DESC(trigger, "The failure to cause");

MODULE_DESCRIPTION("Failures for the ptlog flight recorder to catch");
MODULE_LICENSE("GPL");
