// SPDX-License-Identifier: GPL-2.0
/*
 * No CPU can stop or copy another's trace, so it has to ask. That takes an NMI:
 * one of our own, since that of the shoot-down works once and halts its target.
 */
#include <linux/delay.h>
#include <linux/percpu.h>
#include <linux/ptrace.h>

#include <asm/apic.h>
#include <asm/reboot.h>
#include <asm/tsc.h>

#include "recorder.h"

/**
 * struct mailbox - the requests that other CPUs have made of one CPU
 * @requests: a bit for each &enum pt_request; any CPU sets them, atomically
 * @sent: how many NMIs have been sent to the CPU since it last looked
 * @owed: how many of the NMIs that it has counted may still arrive
 * @heard: the TSC when it last added to @owed
 *
 * Any NMI serves the requests, so the one that was sent for them can arrive with
 * nothing left to do, and still has to be claimed. It can also merge with another
 * and never arrive. So @owed expires, or it would hide a press of the NMI button.
 */
struct mailbox {
	unsigned long requests;
	atomic_t sent;
	unsigned int owed;
	u64 heard;
};

static DEFINE_PER_CPU(struct mailbox, mailbox);

void pt_request(int cpu, enum pt_request request)
{
	struct mailbox *box = per_cpu_ptr(&mailbox, cpu);

	set_bit(request, &box->requests);
	/* Pairs with the atomic_xchg() in early_pt_nmi(), which must then find the request. */
	smp_mb__before_atomic();
	atomic_inc(&box->sent);
	__apic_send_IPI(cpu, NMI_VECTOR);
}

static bool take(enum pt_request request)
{
	return test_and_clear_bit(request, raw_cpu_ptr(&mailbox.requests));
}

/* Does what this CPU has been asked to do with its trace. */
static void serve(const struct ptlog_place *at)
{
	unsigned int index;

	if (!raw_cpu_read(mailbox.requests))
		return;
	for (index = 0; index < PTLOG_NR_COPIES; index++)
		if (take(PT_REQUEST_COPY + index))
			pt_copy_answer(index, at);
	if (take(PT_REQUEST_FREEZE))
		pt_freeze_answer(at);
}

/**
 * pt_request_wait() - wait for other CPUs, with interrupts off
 * @done: says whether they have all answered
 * @arg: the argument of @done
 * @us: the timeout in microseconds
 * @at: where this CPU is, for the requests that it serves while it waits. It has to poll
 *	for those, since it may be in an NMI.
 *
 * Return: false if the time is up.
 */
bool pt_request_wait(bool (*done)(unsigned int arg), unsigned int arg, unsigned int us,
		     const struct ptlog_place *at)
{
	while (!done(arg)) {
		if (!us--)
			return false;
		serve(at);
		udelay(1);
	}
	return true;
}

void pt_request_notify(void)
{
	int cpu;

	for_each_online_cpu(cpu)
		if (cpu != raw_smp_processor_id())
			pt_request(cpu, PT_REQUEST_NOTIFY);
}

static bool is_owed(const struct mailbox *box)
{
	return box->owed && rdtsc() - box->heard < (u64)tsc_khz * PT_TIMEOUT_US / USEC_PER_MSEC;
}

/**
 * early_pt_nmi() - the recorder's part of each NMI
 * @regs: the registers of the code that the NMI has interrupted
 *
 * It comes before the registered handlers, which would use up the ring.
 *
 * Return: the number of events handled, or -1 if no other handler is to run.
 */
int early_pt_nmi(struct pt_regs *regs)
{
	struct mailbox *box = raw_cpu_ptr(&mailbox);
	bool asked = atomic_read(&box->sent);
	int handled;

	if (asked) {
		box->owed = (is_owed(box) ? box->owed : 0) + atomic_xchg(&box->sent, 0);
		box->heard = rdtsc();

		serve(&(struct ptlog_place) { regs->ip, regs });
		if (take(PT_REQUEST_SYNC))
			pt_sync_answer(regs);
		if (take(PT_REQUEST_NOTIFY))
			ptlog_notify_here();
	}
	handled = pt_pmi_acknowledge();
	if (!READ_ONCE(ptlog_crashing) || !(asked || handled || ptlog_arch_is_guarded()))
		return handled;

	/*
	 * Without the recorder, a dying kernel would not run the handlers now, and
	 * their data may be what is broken. Only the shoot-down must not be missed.
	 */
	run_crash_ipi_callback(regs);
	return -1;
}

/*
 * Runs after the registered NMI handlers, with the number of events that were handled.
 * Returns 1 to claim an NMI that nobody handled and that was sent for a request.
 */
int early_pt_nmi_end(struct pt_regs *regs, int handled)
{
	struct mailbox *box = raw_cpu_ptr(&mailbox);

	pt_pmi_work(regs);
	if (handled || !is_owed(box))
		return 0;
	box->owed--;
	return 1;
}
