// SPDX-License-Identifier: GPL-2.0
/*
 * /sys/kernel/ptlog; see Documentation/ABI/testing/sysfs-kernel-ptlog. Not in
 * debugfs, which Secure Boot locks down.
 */
#include <linux/init.h>
#include <linux/kernfs.h>
#include <linux/kobject.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/sysfs.h>

#include "internal.h"

struct kobject *ptlog_kobj;

/* The trace of a survived failure is frozen too, though the rings go on. */
static enum ptlog_state shown_state(void)
{
	return ptlog_holds_failure() ? PTLOG_STATE_FROZEN : READ_ONCE(ptlog_status->state);
}

static ssize_t state_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	static const char * const names[] = {
		[PTLOG_STATE_OFF]	= "off",
		[PTLOG_STATE_RECORDING]	= "recording",
		[PTLOG_STATE_FROZEN]	= "frozen",
	};

	return sysfs_emit(buf, "%s\n", names[shown_state()]);
}

static int freeze(void)
{
	int err = -EINVAL;

	ptlog_lock();
	if (ptlog_status->state != PTLOG_STATE_OFF) {
		ptlog_freeze_for_user();
		err = 0;
	}
	ptlog_unlock();
	return err;
}

static int change_state(char *line)
{
	enum ptlog_state state = shown_state();
	const char *word = strsep(&line, " \t\n");

	if (!strcasecmp(word, "arm"))
		return ptlog_arm(line);
	if (line)
		return -EINVAL;
	/* Writing back what was read must not cost the trace. */
	if (!strcasecmp(word, "recording"))
		return state == PTLOG_STATE_RECORDING ? 0 : ptlog_arm(NULL);
	if (!strcasecmp(word, "frozen"))
		return state == PTLOG_STATE_FROZEN ? 0 : freeze();
	if (!strcasecmp(word, "freeze"))
		return freeze();
	if (!strcasecmp(word, "off"))
		return ptlog_turn_off(PTLOG_OFF_NOT_ASKED);
	return -EINVAL;
}

static ssize_t state_store(struct kobject *kobj, struct kobj_attribute *attr, const char *buf,
			   size_t count)
{
	char *line __free(kfree) = kstrdup(buf, GFP_KERNEL);

	if (!line)
		return -ENOMEM;
	return change_state(strim(line)) ?: count;
}

static ssize_t why_off_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	static const char * const names[] = {
		[PTLOG_OFF_NOT_ASKED]	= "not_asked",
		[PTLOG_OFF_NO_PT]	= "no_pt",
		[PTLOG_OFF_NO_MEMORY]	= "no_memory",
		[PTLOG_OFF_BAD_OPTION]	= "bad_option",
		[PTLOG_OFF_LOCKDOWN]	= "lockdown",
		[PTLOG_OFF_KDUMP]	= "kdump",
	};

	if (READ_ONCE(ptlog_status->state) != PTLOG_STATE_OFF)
		return sysfs_emit(buf, "none\n");
	return sysfs_emit(buf, "%s\n", names[READ_ONCE(ptlog_status->why_off)]);
}

static ssize_t why_stopped_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	unsigned long causes = 0;
	unsigned int cause;
	int cpu, len = 0;

	for_each_online_cpu(cpu)
		__set_bit(READ_ONCE(ptlog_cpus[cpu].stop_cause) % BITS_PER_LONG, &causes);
	__clear_bit(PTLOG_STOP_NONE, &causes);

	for_each_set_bit(cause, &causes, BITS_PER_LONG)
		len += sysfs_emit_at(buf, len, "%s%s", len ? " " : "", ptlog_stop_name(cause));
	return len + sysfs_emit_at(buf, len, "%s\n", len ? "" : "none");
}

static ssize_t directory_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%#llx\n", ptlog_root->directory.head.self_phys);
}

static struct kobj_attribute state_attr = __ATTR_RW(state);
static struct kobj_attribute why_off_attr = __ATTR_RO(why_off);
static struct kobj_attribute why_stopped_attr = __ATTR_RO(why_stopped);
static struct kobj_attribute directory_attr = __ATTR_RO_MODE(directory, 0400);

static struct attribute *ptlog_attrs[] = {
	&state_attr.attr,
	&why_off_attr.attr,
	&why_stopped_attr.attr,
	&directory_attr.attr,
	NULL
};
ATTRIBUTE_GROUPS(ptlog);

static int hold_open(struct kernfs_open_file *file)
{
	ptlog_hold();
	return 0;
}

static void hold_release(struct kernfs_open_file *file)
{
	ptlog_unhold();
}

/* Only there so that the file can be opened for writing, which no "grep -r" does. */
static ssize_t hold_write(struct kernfs_open_file *file, char *buf, size_t count, loff_t pos)
{
	return -EINVAL;
}

/* A sysfs attribute is not told of a close, and the hold of a killed reader must end. */
static const struct kernfs_ops hold_ops = {
	.open = hold_open,
	.release = hold_release,
	.write = hold_write,
};

static int __init create_files(struct kobject *kobj)
{
	return sysfs_create_groups(kobj, ptlog_groups) ?:
	       PTR_ERR_OR_ZERO(__kernfs_create_file(kobj->sd, "hold", 0200, GLOBAL_ROOT_UID,
						    GLOBAL_ROOT_GID, 0, &hold_ops, NULL, NULL,
						    NULL));
}

static int __init ptlog_sysfs_init(void)
{
	struct kset *kset = kset_create_and_add("ptlog", NULL, kernel_kobj);

	if (!kset)
		return -ENOMEM;
	/* Only a member of a kset can send uevents. */
	kset->kobj.kset = kset_get(kset);
	WRITE_ONCE(ptlog_kobj, &kset->kobj);

	/* The security modules were not there to be asked when the recorder started. */
	if (ptlog_status->state != PTLOG_STATE_OFF)
		ptlog_check_lockdown();
	ptlog_notify_init();
	return create_files(ptlog_kobj);
}
postcore_initcall(ptlog_sysfs_init);
