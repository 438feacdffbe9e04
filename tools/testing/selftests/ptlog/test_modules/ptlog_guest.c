// SPDX-License-Identifier: GPL-2.0
/*
 * Enters a virtual machine as KVM does, on the hardware model of ptlog's QEMU.
 * That has no VMX, and offers MSRs of its own instead. Its CPU must be one that
 * can trace in VMX operation.
 *
 *	echo 1 > /sys/module/ptlog_guest/parameters/cpu
 */
#include <linux/gfp.h>
#include <linux/io.h>
#include <linux/module.h>
#include <linux/smp.h>

#include <asm/intel_pt.h>
#include <asm/msr.h>

#define MSR_MODEL_VMCS		0x76780000
#define MSR_MODEL_TSC_OFFSET	0x76780001
#define MSR_MODEL_RUN		0x76780005

#define GUEST_TSC_OFFSET	BIT_ULL(40)
#define GUEST_ROUNDS		20000

static unsigned int entries = 5;
module_param(entries, uint, 0600);
MODULE_PARM_DESC(entries, "How often to enter the guest");

static bool endless;
module_param(endless, bool, 0600);
MODULE_PARM_DESC(endless, "Only an NMI ends each stay in the guest, and nobody waits for that");

static bool unaware;
module_param(unaware, bool, 0600);
MODULE_PARM_DESC(unaware, "Be a hypervisor that does not tell the recorder");

static unsigned long vmcs;
static bool entered;

static noinline void ptlog_guest_work(void)
{
	barrier();
}

static void (*work)(void) = ptlog_guest_work;

static void ptlog_guest_main(void)
{
	unsigned int left = GUEST_ROUNDS;

	WRITE_ONCE(entered, true);
	while (left-- || READ_ONCE(endless))
		READ_ONCE(work)();
	/* Any write exits. */
	native_wrmsrl(MSR_MODEL_RUN, 0);
}

static noinline void ptlog_guest_handle_exit(void)
{
	barrier();
}

static noinline void ptlog_guest_run_once(bool tell)
{
	if (tell)
		intel_pt_guest_enter();
	native_wrmsrl(MSR_MODEL_RUN, (unsigned long)ptlog_guest_main);
	if (tell)
		intel_pt_guest_exit();
	ptlog_guest_handle_exit();
}

/* Interrupts are off. */
static void ptlog_guest_run_vcpu(void *unused)
{
	unsigned int left = READ_ONCE(entries);

	wrmsrl(MSR_MODEL_TSC_OFFSET, GUEST_TSC_OFFSET);
	wrmsrl(MSR_MODEL_VMCS, virt_to_phys((void *)vmcs));
	while (left--)
		ptlog_guest_run_once(!unaware);
	wrmsrl(MSR_MODEL_VMCS, 0);
}

static int ptlog_guest_start(const char *value, const struct kernel_param *param)
{
	unsigned int cpu;
	u64 reason;
	int err;

	if (!vmcs || kstrtouint(value, 0, &cpu))
		return -EINVAL;
	if (rdmsrl_safe(MSR_MODEL_RUN, &reason))
		return -ENODEV;

	WRITE_ONCE(entered, false);
	err = smp_call_function_single(cpu, ptlog_guest_run_vcpu, NULL, !endless);
	while (!err && endless && !READ_ONCE(entered))
		cpu_relax();
	return err;
}

static const struct kernel_param_ops cpu_ops = { .set = ptlog_guest_start };
module_param_cb(cpu, &cpu_ops, NULL, 0200);
MODULE_PARM_DESC(cpu, "Run the guest on this CPU");

static int __init ptlog_guest_init(void)
{
	vmcs = get_zeroed_page(GFP_KERNEL);
	return vmcs ? 0 : -ENOMEM;
}
module_init(ptlog_guest_init);

static void __exit ptlog_guest_exit(void)
{
	free_page(vmcs);
}
module_exit(ptlog_guest_exit);

MODULE_DESCRIPTION("Plays a KVM guest on the hardware model of ptlog");
MODULE_LICENSE("GPL");
