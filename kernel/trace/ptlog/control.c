// SPDX-License-Identifier: GPL-2.0
/*
 * The state of the recorder as a whole.
 *
 *	       arm               freeze (any context)
 *	OFF ---------> RECORDING --------------------> FROZEN
 *	 ^                 |  ^---------- arm -----------+ |
 *	 +------ off ------+-------------------------------+
 *
 * All but the freeze happen under ptlog_lock(). A hold pauses the CPUs without
 * changing the state, so that a reader sees rings that stand still. None of this
 * waits for a CPU that is stuck with interrupts off, which is when it is needed.
 */
#define pr_fmt(fmt) "ptlog: " fmt

#include <linux/cpu.h>
#include <linux/delay.h>
#include <linux/kobject.h>
#include <linux/mutex.h>
#include <linux/security.h>

#include "internal.h"

static DEFINE_MUTEX(control_mutex);
static unsigned int holds;

/* This also blocks CPU hotplug, because a CPU that comes up starts its own trace. */
void ptlog_lock(void)
{
	mutex_lock(&control_mutex);
	cpus_read_lock();
}

void ptlog_unlock(void)
{
	cpus_read_unlock();
	mutex_unlock(&control_mutex);
}

bool ptlog_is_held(void)
{
	return READ_ONCE(holds);
}

/* No memory may be freed or reused while a CPU could still be writing to it. */
static void stop_cpus(enum ptlog_why_off why)
{
	ptlog_set_state(PTLOG_STATE_OFF, why);
	while (!ptlog_recorder_ops.sync_all())
		msleep(MSEC_PER_SEC);
}

static void forget_failures(void)
{
	ptlog_forget_freezes();
	ptlog_forget_copies(true);
}

/* Whether the rings may be taken away. A CPU that takes not even an NMI cannot stop. */
static int check_idle(void)
{
	if (holds)
		return -EBUSY;
	return ptlog_recorder_ops.sync_all() ? 0 : -ETIMEDOUT;
}

/* Tasks run on while a fatal oops prints, and must not take its trace away. */
static int check_alive(void)
{
	return READ_ONCE(ptlog_crashing) ? -ESHUTDOWN : 0;
}

/* Each CPU follows the new state at its next &ptlog_recorder_ops.sync_cpu. */
void ptlog_set_state(enum ptlog_state state, enum ptlog_why_off why)
{
	if (state == PTLOG_STATE_RECORDING)
		ptlog_status->armed_tsc = ptlog_clock();
	ptlog_status->why_off = why;
	/* Pairs with the cmpxchg() of a freeze, which must find the old freezes gone. */
	smp_store_release(&ptlog_status->state, state);
	ptlog_kept_flush(ptlog_status, sizeof(*ptlog_status));
}

/* Stops all CPUs, and frees all that can be. */
void ptlog_release(enum ptlog_why_off why)
{
	stop_cpus(why);
	forget_failures();
	ptlog_recorder_ops.release();
	ptlog_notes_release();
	ptlog_journal_stop();
}

static int reserve(char *options)
{
	int err;

	ptlog_reserving = true;
	err = ptlog_recorder_ops.reserve(options);
	ptlog_reserving = false;

	if (err == -ENOMEM && ptlog_status->state == PTLOG_STATE_OFF)
		ptlog_set_state(PTLOG_STATE_OFF, PTLOG_OFF_NO_MEMORY);
	return err;
}

static int arm_locked(char *options)
{
	int err = check_idle() ?: reserve(options) ?: check_alive();

	if (err)
		return err;

	stop_cpus(PTLOG_OFF_NOT_ASKED);
	forget_failures();

	ptlog_recorder_ops.install();
	ptlog_notes_start();
	ptlog_directory_update();
	ptlog_set_state(PTLOG_STATE_RECORDING, PTLOG_OFF_NOT_ASKED);
	ptlog_recorder_ops.sync_all();
	return 0;
}

int ptlog_turn_off(enum ptlog_why_off why)
{
	int err;

	ptlog_lock();
	err = check_idle() ?: check_alive();
	if (!err)
		ptlog_release(why);
	ptlog_unlock();
	sysfs_notify(ptlog_kobj, NULL, "state");
	return err;
}

/* A trace gives away what the kernel does, and where it is. */
int ptlog_check_lockdown(void)
{
	if (!security_locked_down(LOCKDOWN_KCORE))
		return 0;
	pr_err("not recording: the kernel is locked down for confidentiality\n");
	ptlog_turn_off(PTLOG_OFF_LOCKDOWN);
	return -EPERM;
}

/**
 * ptlog_arm() - start with empty rings, from any state
 * @options: NAME=VALUE words to apply first, or NULL. The string is modified.
 *
 * Return: 0, or an error. The options, the state and the trace are then as they
 * were, except that lockdown turns the recorder off.
 */
int ptlog_arm(char *options)
{
	int err = ptlog_check_lockdown();

	if (err)
		return err;
	ptlog_lock();
	err = arm_locked(options);
	ptlog_unlock();
	sysfs_notify(ptlog_kobj, NULL, "state");
	return err;
}

static void change_holds(int by)
{
	ptlog_lock();
	WRITE_ONCE(holds, holds + by);
	if (READ_ONCE(ptlog_status->state) == PTLOG_STATE_RECORDING)
		ptlog_recorder_ops.sync_all();
	ptlog_unlock();
}

void ptlog_hold(void)
{
	change_holds(1);
}

void ptlog_unhold(void)
{
	change_holds(-1);
}

/* A freeze that was requested stays until the user arms the recorder again. */
static bool frozen_by_failure(void)
{
	const struct ptlog_freeze *freeze;

	freeze = ptlog_find_freeze(PTLOG_FREEZE_F_STOPPED | PTLOG_FREEZE_F_SURVIVED);
	return freeze && freeze->reason != PTLOG_FREEZE_USER && freeze->reason != PTLOG_FREEZE_CALL;
}

/* Discards the trace of a survived failure. Rings that are still running are left alone. */
int ptlog_auto_rearm(void)
{
	int err = 0;

	if (frozen_by_failure()) {
		err = ptlog_arm(NULL);
		if (!err)
			pr_info("recording again\n");
		return err;
	}

	ptlog_lock();
	if (holds)
		err = -EBUSY;
	else if (ptlog_status->state == PTLOG_STATE_RECORDING)
		ptlog_forget_copies(false);
	ptlog_unlock();
	sysfs_notify(ptlog_kobj, NULL, "state");
	return err;
}
