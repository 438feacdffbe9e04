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
 * changing the state, so that a reader sees rings that stand still.
 */
#define pr_fmt(fmt) "ptlog: " fmt

#include <linux/cpu.h>
#include <linux/irq_work.h>
#include <linux/kobject.h>
#include <linux/mutex.h>
#include <linux/security.h>
#include <linux/smp.h>
#include <linux/workqueue.h>

#include "internal.h"

static DEFINE_MUTEX(control_mutex);
static unsigned int holds;

/* Also keeps CPUs from coming up, which is when they start by themselves. */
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

static void sync_cpu(void *unused)
{
	ptlog_arch_sync();
}

static void sync_cpus(void)
{
	on_each_cpu(sync_cpu, NULL, true);
}

/* The CPUs follow at their next ptlog_arch_sync(). */
void ptlog_set_state(enum ptlog_state state, enum ptlog_why_off why)
{
	if (state == PTLOG_STATE_RECORDING)
		ptlog_status->armed_tsc = ptlog_arch_clock();
	ptlog_status->why_off = why;
	/* Pairs with the cmpxchg() of a freeze, which must find the old freezes gone. */
	smp_store_release(&ptlog_status->state, state);
	ptlog_kept_flush(ptlog_status, sizeof(*ptlog_status));
}

/* Stops all CPUs, and frees all that can be. */
void ptlog_release(enum ptlog_why_off why)
{
	ptlog_set_state(PTLOG_STATE_OFF, why);
	sync_cpus();
	ptlog_arch_release();
	ptlog_journal_stop();
}

static int reserve(char *options)
{
	int err;

	ptlog_reserving = true;
	err = ptlog_arch_reserve(options);
	ptlog_reserving = false;

	if (err == -ENOMEM && ptlog_status->state == PTLOG_STATE_OFF)
		ptlog_set_state(PTLOG_STATE_OFF, PTLOG_OFF_NO_MEMORY);
	return err;
}

static int arm_locked(char *options)
{
	int err = holds ? -EBUSY : reserve(options);

	if (err)
		return err;

	ptlog_set_state(PTLOG_STATE_OFF, PTLOG_OFF_NOT_ASKED);
	sync_cpus();
	ptlog_forget_freezes();

	ptlog_arch_provide();
	ptlog_directory_update();
	ptlog_set_state(PTLOG_STATE_RECORDING, PTLOG_OFF_NOT_ASKED);
	sync_cpus();
	return 0;
}

int ptlog_turn_off(enum ptlog_why_off why)
{
	int err = -EBUSY;

	ptlog_lock();
	if (!holds) {
		ptlog_release(why);
		ptlog_forget_freezes();
		err = 0;
	}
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
 * @options: words of NAME=VALUE to apply first, which get cut up; or NULL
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

void ptlog_hold(void)
{
	ptlog_lock();
	WRITE_ONCE(holds, holds + 1);
	sync_cpus();
	ptlog_unlock();
}

void ptlog_unhold(void)
{
	ptlog_lock();
	WRITE_ONCE(holds, holds - 1);
	sync_cpus();
	ptlog_unlock();
}

/* What somebody asked for stays until somebody has looked. */
static bool frozen_by_failure(void)
{
	const struct ptlog_freeze *freeze;

	freeze = ptlog_find_freeze(PTLOG_FREEZE_F_STOPPED | PTLOG_FREEZE_F_SURVIVED);
	return freeze && freeze->reason != PTLOG_FREEZE_USER && freeze->reason != PTLOG_FREEZE_CALL;
}

static void rearm(struct work_struct *work)
{
	int err;

	if (!frozen_by_failure())
		return;
	err = ptlog_arm(NULL);
	if (err == -EBUSY)
		schedule_delayed_work(to_delayed_work(work), HZ);
	else if (!err)
		pr_info("recording again\n");
}

static DECLARE_DELAYED_WORK(rearm_work, rearm);

static void announce(struct work_struct *work)
{
	unsigned int seconds = READ_ONCE(ptlog_policy.rearm_seconds);
	char *env[2] = { "PTLOG_STATE=frozen" };

	sysfs_notify(ptlog_kobj, NULL, "state");
	kobject_uevent_env(ptlog_kobj, KOBJ_CHANGE, env);
	if (seconds)
		mod_delayed_work(system_wq, &rearm_work, (unsigned long)seconds * HZ);
}

static DECLARE_WORK(announce_work, announce);

static void announce_from_irq(struct irq_work *work)
{
	schedule_work(&announce_work);
}

static DEFINE_IRQ_WORK(announce_irq_work, announce_from_irq);

/* Tells user space of a freeze that the kernel has survived. Safe in any context. */
void ptlog_announce_freeze(void)
{
	if (READ_ONCE(ptlog_kobj))
		irq_work_queue(&announce_irq_work);
}
