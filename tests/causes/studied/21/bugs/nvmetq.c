// SPDX-License-Identifier: GPL-2.0
/* One queue of a storage target. A write carries the data of the command last addressed. */
#include <linux/crc32.h>
#include <linux/ctype.h>
#include <linux/xarray.h>
#include "ioctab.h"

#define NVMETQ_DEPTH	16
#define NVMETQ_NQN_SIZE	64
#define NVMETQ_LOG_SIZE	400

struct nvmetq_ns;

struct nvmetq_backend {
	void (*execute)(struct nvmetq_ns *ns, const u8 *data, u32 len);
};

struct nvmetq_ns {
	u32 nsid, group, checksum;
	u8 uuid[16], nguid[16];
	const struct nvmetq_backend *backend;
	u64 written;
	char path[256];
};

struct nvmetq_cmd {
	u32 nsid, len, received;
	u8 *data;
};

struct nvmetq_log {
	struct list_head node;
	char text[NVMETQ_LOG_SIZE];
};

static DEFINE_MUTEX(nvmetq_lock);
static DEFINE_XARRAY(nvmetq_namespaces);
static LIST_HEAD(nvmetq_logs);
static struct nvmetq_cmd nvmetq_cmds[NVMETQ_DEPTH];
static unsigned int nvmetq_ttag;
static u32 nvmetq_host_hash;

static void nvmetq_file_execute(struct nvmetq_ns *ns, const u8 *data, u32 len)
{
	ns->checksum = crc32_le(ns->checksum, data, len);
	ns->written += len;
}

static const struct nvmetq_backend nvmetq_file_backend = { nvmetq_file_execute };

static int nvmetq_ns_enable(struct file *file, unsigned long arg)
{
	struct nvmetq_ns *ns = kzalloc(sizeof(*ns), GFP_KERNEL);
	int err;

	if (!ns)
		return -ENOMEM;
	ns->nsid = IOCTAB_LOW(arg);
	ns->group = IOCTAB_HIGH(arg);
	ns->backend = &nvmetq_file_backend;
	snprintf(ns->path, sizeof(ns->path), "volume%u", ns->nsid);
	guard(mutex)(&nvmetq_lock);
	err = xa_insert(&nvmetq_namespaces, ns->nsid, ns, GFP_KERNEL);
	if (err)
		kfree(ns);
	return err;
}

static int nvmetq_ns_disable(struct file *file, unsigned long nsid)
{
	guard(mutex)(&nvmetq_lock);
	kfree(xa_erase(&nvmetq_namespaces, nsid));
	return 0;
}

static int nvmetq_group_remove(struct file *file, unsigned long group)
{
	struct nvmetq_ns *ns;
	unsigned long nsid;
	int removed = 0;

	guard(mutex)(&nvmetq_lock);
	xa_for_each(&nvmetq_namespaces, nsid, ns) {
		if (ns->group != group)
			continue;
		xa_erase(&nvmetq_namespaces, group);
		kfree(ns);
		removed++;
	}
	return removed;
}

static int nvmetq_submit(struct file *file, unsigned long arg)
{
	guard(mutex)(&nvmetq_lock);
	for (int tag = 0; tag < NVMETQ_DEPTH; tag++) {
		struct nvmetq_cmd *cmd = &nvmetq_cmds[tag];

		if (cmd->data)
			continue;
		cmd->data = kzalloc(IOCTAB_LOW(arg), GFP_KERNEL);
		if (!cmd->data)
			return -ENOMEM;
		cmd->nsid = IOCTAB_HIGH(arg);
		cmd->len = IOCTAB_LOW(arg);
		cmd->received = 0;
		return tag;
	}
	return -EBUSY;
}

static int nvmetq_address(struct file *file, unsigned long ttag)
{
	if (ttag >= NVMETQ_DEPTH)
		return -EPROTO;
	guard(mutex)(&nvmetq_lock);
	nvmetq_ttag = ttag;
	return 0;
}

static int nvmetq_execute(struct file *file, unsigned long tag)
{
	struct nvmetq_cmd *cmd = &nvmetq_cmds[tag % NVMETQ_DEPTH];
	struct nvmetq_ns *ns;

	guard(mutex)(&nvmetq_lock);
	if (!cmd->data)
		return -EINVAL;
	ns = xa_load(&nvmetq_namespaces, cmd->nsid);
	if (ns)
		ns->backend->execute(ns, cmd->data, cmd->received);
	kfree(cmd->data);
	cmd->data = NULL;
	return ns ? 0 : -ENXIO;
}

static int nvmetq_log_event(struct file *file, unsigned long text)
{
	struct nvmetq_log *log = kzalloc(sizeof(*log), GFP_KERNEL);

	if (!log)
		return -ENOMEM;
	if (strncpy_from_user(log->text, (char __user *)text, sizeof(log->text) - 1) < 0) {
		kfree(log);
		return -EFAULT;
	}
	guard(mutex)(&nvmetq_lock);
	list_add_tail(&log->node, &nvmetq_logs);
	return 0;
}

static int nvmetq_connect(struct file *file, unsigned long arg)
{
	char *given = strndup_user((char __user *)arg, 224);
	char nqn[NVMETQ_NQN_SIZE];
	size_t len;

	if (IS_ERR(given))
		return PTR_ERR(given);
	for (len = 0; given[len]; len++)
		nqn[len] = tolower(given[len]);
	kfree(given);
	guard(mutex)(&nvmetq_lock);
	nvmetq_host_hash = crc32_le(~0, nqn, len);
	for (int tag = 0; tag < NVMETQ_DEPTH; tag++) {
		kfree(nvmetq_cmds[tag].data);
		nvmetq_cmds[tag] = (struct nvmetq_cmd){};
	}
	return nvmetq_host_hash & 0xffff;
}

static ssize_t nvmetq_h2c_data(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct nvmetq_cmd *cmd;
	ssize_t ret = len;
	u8 *pdu;

	if (len > PAGE_SIZE)
		return -EMSGSIZE;
	pdu = memdup_user(buf, len);
	if (IS_ERR(pdu))
		return PTR_ERR(pdu);
	guard(mutex)(&nvmetq_lock);
	cmd = &nvmetq_cmds[nvmetq_ttag];
	if (cmd->received + len > cmd->len) {
		ret = -EPROTO;
	} else {
		memcpy(cmd->data + cmd->received, pdu, len);
		cmd->received += len;
	}
	kfree(pdu);
	return ret;
}

static const ioctab_handler nvmetq_handlers[] = {
	nvmetq_ns_enable, nvmetq_ns_disable, nvmetq_group_remove, nvmetq_submit, nvmetq_address,
	nvmetq_execute, nvmetq_log_event, nvmetq_connect,
};

DEFINE_IOCTAB(nvmetq, .write = nvmetq_h2c_data);
module_misc_device(nvmetq_misc);

MODULE_DESCRIPTION("Storage target queue");
MODULE_LICENSE("GPL");
