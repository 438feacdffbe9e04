// SPDX-License-Identifier: GPL-2.0
/* An iSCSI session with its connections and tasks. */
#include <linux/mutex.h>
#include "ioctldev.h"

#define ISC_NAME_MAX	224
#define ISC_CONNS	4
#define ISC_TASKS	16

enum { ISC_TASK_FREE, ISC_TASK_RUNNING, ISC_TASK_ABORTED };
enum { ISC_TARGET_NAME, ISC_TARGET_ALIAS, ISC_INITIATOR_NAME, ISC_USER_NAME, ISC_NAMES };

struct isc_conn {
	u32 cid;
	u32 max_burst;
	u64 pdus;
	u64 octets;
};

struct isc_task {
	int state;
	u32 cmdsn;
	u32 length;
};

struct isc_session {
	struct mutex lock;	/* all but the state of error handling */
	struct mutex eh_mutex;	/* one abort or reset at a time; taken first */
	struct isc_conn *conns[ISC_CONNS];
	struct isc_conn *leadconn;
	unsigned int nr_conns;
	u32 cmdsn;
	unsigned int next_name;
	char *names[ISC_NAMES];
	struct isc_task tasks[ISC_TASKS];
};

static struct isc_session isc = {
	.lock = __MUTEX_INITIALIZER(isc.lock),
	.eh_mutex = __MUTEX_INITIALIZER(isc.eh_mutex),
};

static long isc_conn_create(unsigned long cid)
{
	struct isc_conn *conn;

	guard(mutex)(&isc.lock);
	if (cid >= ISC_CONNS || isc.conns[cid])
		return -EINVAL;
	conn = kzalloc(sizeof(*conn), GFP_KERNEL);
	if (!conn)
		return -ENOMEM;
	conn->cid = cid;
	conn->max_burst = 8192;
	isc.conns[cid] = conn;
	if (!isc.nr_conns++)
		isc.leadconn = conn;
	return 0;
}

static long isc_conn_bind(unsigned long cid)
{
	guard(mutex)(&isc.lock);
	if (cid >= ISC_CONNS || !isc.conns[cid])
		return -EINVAL;
	isc.leadconn = isc.conns[cid];
	return 0;
}

static long isc_conn_teardown(unsigned long cid)
{
	struct isc_conn *conn;

	guard(mutex)(&isc.lock);
	if (cid >= ISC_CONNS || !isc.conns[cid])
		return -EINVAL;
	conn = isc.conns[cid];
	if (conn == isc.leadconn && isc.nr_conns > 1)
		return -EBUSY;
	isc.conns[cid] = NULL;
	isc.leadconn = NULL;
	isc.nr_conns--;
	kfree(conn);
	return 0;
}

static long isc_queuecommand(unsigned long length)
{
	struct isc_task *task;

	guard(mutex)(&isc.lock);
	if (!isc.nr_conns)
		return -ENOTCONN;
	task = &isc.tasks[isc.cmdsn % ISC_TASKS];
	if (task->state == ISC_TASK_RUNNING)
		return -EBUSY;
	task->state = ISC_TASK_RUNNING;
	task->cmdsn = isc.cmdsn++;
	task->length = min_t(u32, length, isc.leadconn->max_burst);
	isc.leadconn->pdus++;
	isc.leadconn->octets += task->length;
	return 0;
}

static long isc_complete_pdu(unsigned long itt)
{
	guard(mutex)(&isc.lock);
	if (itt >= ISC_TASKS || isc.tasks[itt].state == ISC_TASK_FREE)
		return -EINVAL;
	isc.tasks[itt].state = ISC_TASK_FREE;
	return 0;
}

static long isc_eh_abort(unsigned long itt)
{
	if (itt >= ISC_TASKS)
		return -EINVAL;
	mutex_lock(&isc.eh_mutex);
	mutex_lock(&isc.lock);
	if (isc.tasks[itt].state != ISC_TASK_RUNNING) {
		mutex_unlock(&isc.lock);
		return 0;
	}
	isc.tasks[itt].state = ISC_TASK_ABORTED;
	mutex_unlock(&isc.lock);
	mutex_unlock(&isc.eh_mutex);
	return 0;
}

static long isc_eh_reset(unsigned long unused)
{
	guard(mutex)(&isc.eh_mutex);
	guard(mutex)(&isc.lock);
	for (int i = 0; i < ISC_TASKS; i++)
		isc.tasks[i].state = ISC_TASK_FREE;
	return 0;
}

static long isc_select_name(unsigned long which)
{
	if (which >= ISC_NAMES)
		return -EINVAL;
	guard(mutex)(&isc.lock);
	isc.next_name = which;
	return 0;
}

static long isc_logout(unsigned long unused)
{
	guard(mutex)(&isc.lock);
	for (int i = 0; i < ISC_NAMES; i++) {
		kfree(isc.names[i]);
		isc.names[i] = NULL;
	}
	isc.next_name = 0;
	return 0;
}

static ssize_t isc_set_name(struct file *file, const char __user *text, size_t size, loff_t *pos)
{
	char **param, *name;

	guard(mutex)(&isc.lock);
	param = &isc.names[isc.next_name];
	kfree(*param);
	if (size >= ISC_NAME_MAX)
		return -ENAMETOOLONG;
	name = memdup_user_nul(text, size);
	if (IS_ERR(name))
		return PTR_ERR(name);
	*param = name;
	isc.next_name = (isc.next_name + 1) % ISC_NAMES;
	return size;
}

static const ioctldev_handler isc_handlers[] = {
	isc_conn_create, isc_conn_bind, isc_conn_teardown, isc_queuecommand, isc_complete_pdu,
	isc_eh_abort, isc_eh_reset, isc_select_name, isc_logout,
};

static long isc_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	return ioctldev_call(isc_handlers, ARRAY_SIZE(isc_handlers), cmd, arg);
}

module_ioctldev(.unlocked_ioctl = isc_ioctl, .write = isc_set_name);
MODULE_DESCRIPTION("An iSCSI session with its connections and tasks");
MODULE_LICENSE("GPL");
