// SPDX-License-Identifier: GPL-2.0
/*
 * Writes over memory, as a bug might have, and then panics. Loading it does both:
 *
 *	insmod ptlog_poison.ko percpu=OFFSET,SIZE,... phys=ADDRESS,SIZE,... stack=1
 */
#include <linux/io.h>
#include <linux/module.h>
#include <linux/poison.h>
#include <linux/sched/task_stack.h>
#include <linux/smp.h>

static unsigned long percpu[32], phys[8];
static unsigned int nr_percpu, nr_phys;
module_param_array(percpu, ulong, &nr_percpu, 0);
MODULE_PARM_DESC(percpu, "Offset and size of each per-CPU variable to poison");
module_param_array(phys, ulong, &nr_phys, 0);
MODULE_PARM_DESC(phys, "Physical address and size of each range to poison");

static u8 byte = POISON_FREE;
module_param(byte, byte, 0);
MODULE_PARM_DESC(byte, "The poison");

static bool stack;
module_param(stack, bool, 0);
MODULE_PARM_DESC(stack, "Poison the callers' frames too");

static atomic_t poisoned;

static void poison_cpu(void)
{
	unsigned int i;

	for (i = 0; i + 1 < nr_percpu; i += 2)
		memset((void *)percpu[i] + raw_cpu_read(this_cpu_off), byte, percpu[i + 1]);
}

/* It stays here, so that it is the freeze which meets the poison first. */
static void poison_peer(void *unused)
{
	poison_cpu();
	atomic_inc(&poisoned);
	while (atomic_read(&poisoned))
		cpu_relax();
}

static noinline void ptlog_poison_panic(void)
{
	void *callers = (void *)current_stack_pointer + 256;

	if (stack)
		memset(callers, byte, task_stack_page(current) + THREAD_SIZE - callers);
	if (atomic_read(&poisoned))
		panic("ptlog_poison: poisoned");
}

static int __init ptlog_poison_init(void)
{
	unsigned int i;

	guard(preempt)();
	atomic_set(&poisoned, 1);
	smp_call_function(poison_peer, NULL, false);
	guard(irqsave)();
	while (atomic_read(&poisoned) < num_online_cpus())
		cpu_relax();

	poison_cpu();
	for (i = 0; i + 1 < nr_phys; i += 2)
		memset(phys_to_virt(phys[i]), byte, phys[i + 1]);
	ptlog_poison_panic();
	return 0;
}
module_init(ptlog_poison_init);

MODULE_DESCRIPTION("A panic with the ptlog flight recorder's own memory overwritten");
MODULE_LICENSE("GPL");
