// SPDX-License-Identifier: GPL-2.0
/* Sessions and open files of a file server. */
#include <linux/crc32.h>
#include <linux/delay.h>
#include <linux/workqueue.h>
#include "ioctldev.h"

#define SMB_SESSIONS	4
#define SMB_FILES	32
#define SMB_XATTRS	32

enum { SMB_IN_PROGRESS, SMB_VALID, SMB_EXPIRED };

struct smb_user {
	char *name;
	u32 uid, gid;
	u8 passkey[64];
};

struct smb_session {
	int state;
	struct smb_user *user;
	u8 *preauth_hash;
	u32 signing_key;
	unsigned long requests;
};

struct smb_file {
	char path[256];
	u64 oplock_level;
	u64 persistent_id;
	u8 lease_key[16];
};

struct smb_break {
	struct delayed_work work;
	struct smb_file *fp;
	u64 new_level;
};

static DEFINE_MUTEX(smb_mutex);
static struct smb_session smb_sessions[SMB_SESSIONS];
static struct smb_file *smb_files[SMB_FILES];
static void *smb_xattrs[SMB_XATTRS];
static unsigned int smb_nr_xattrs;

static struct smb_session *smb_lookup(unsigned long id)
{
	return &smb_sessions[id % SMB_SESSIONS];
}

static long smb_negotiate(unsigned long id)
{
	struct smb_session *sess = smb_lookup(id);

	guard(mutex)(&smb_mutex);
	if (sess->preauth_hash || sess->state == SMB_VALID)
		return -EINVAL;
	sess->preauth_hash = kzalloc(64, GFP_KERNEL);
	if (!sess->preauth_hash)
		return -ENOMEM;
	sess->state = SMB_IN_PROGRESS;
	return 0;
}

static struct smb_user *smb_login_user(u32 uid)
{
	struct smb_user *user = kzalloc(sizeof(*user), GFP_KERNEL);

	if (!user)
		return NULL;
	user->name = kasprintf(GFP_KERNEL, "user%u", uid);
	if (!user->name) {
		kfree(user);
		return NULL;
	}
	user->uid = uid;
	/* The account database answers in its own time. */
	usleep_range(30000, 31000);
	return user;
}

static long smb_session_setup(unsigned long id)
{
	struct smb_session *sess = smb_lookup(id);
	struct smb_user *user;

	scoped_guard(mutex, &smb_mutex) {
		if (!sess->preauth_hash)
			return -EPROTO;
	}
	user = smb_login_user(1000 + id);
	if (!user)
		return -ENOMEM;
	guard(mutex)(&smb_mutex);
	sess->signing_key = crc32(user->uid, sess->preauth_hash, 64);
	kfree(sess->preauth_hash);
	sess->preauth_hash = NULL;
	sess->user = user;
	sess->state = SMB_VALID;
	return 0;
}

static long smb_logoff(unsigned long id)
{
	struct smb_session *sess = smb_lookup(id);

	guard(mutex)(&smb_mutex);
	if (sess->state != SMB_VALID)
		return -EINVAL;
	sess->state = SMB_EXPIRED;
	kfree(sess->user->name);
	kfree(sess->user);
	return 0;
}

static long smb_tree_connect(unsigned long id)
{
	struct smb_session *sess = smb_lookup(id);

	guard(mutex)(&smb_mutex);
	if (!sess->user)
		return -EACCES;
	sess->requests++;
	return strcasecmp(sess->user->name, "guest") ? 0 : -EPERM;
}

static long smb_create(unsigned long unused)
{
	struct smb_file *fp;

	guard(mutex)(&smb_mutex);
	for (int fid = 0; fid < SMB_FILES; fid++) {
		if (smb_files[fid])
			continue;
		fp = kzalloc(sizeof(*fp), GFP_KERNEL);
		if (!fp)
			return -ENOMEM;
		snprintf(fp->path, sizeof(fp->path), "share/file%d", fid);
		fp->oplock_level = 9;
		fp->persistent_id = fid;
		smb_files[fid] = fp;
		return fid;
	}
	return -EMFILE;
}

static long smb_close(unsigned long fid)
{
	guard(mutex)(&smb_mutex);
	if (fid >= SMB_FILES || !smb_files[fid])
		return -EBADF;
	kfree(smb_files[fid]);
	smb_files[fid] = NULL;
	return 0;
}

static void smb_break_timeout(struct work_struct *work)
{
	struct smb_break *brk = container_of(work, struct smb_break, work.work);

	scoped_guard(mutex, &smb_mutex)
		brk->fp->oplock_level = brk->new_level;
	kfree(brk);
}

static long smb_oplock_break(unsigned long fid)
{
	struct smb_break *brk;

	guard(mutex)(&smb_mutex);
	if (fid >= SMB_FILES || !smb_files[fid])
		return -EBADF;
	brk = kmalloc(sizeof(*brk), GFP_KERNEL);
	if (!brk)
		return -ENOMEM;
	brk->fp = smb_files[fid];
	brk->new_level = 1;
	INIT_DELAYED_WORK(&brk->work, smb_break_timeout);
	schedule_delayed_work(&brk->work, msecs_to_jiffies(12));
	return 0;
}

static ssize_t smb_set_xattr(struct file *file, const char __user *from, size_t size, loff_t *pos)
{
	void *value;

	guard(mutex)(&smb_mutex);
	if (size > PAGE_SIZE || smb_nr_xattrs == SMB_XATTRS)
		return -ENOSPC;
	value = memdup_user(from, size);
	if (IS_ERR(value))
		return PTR_ERR(value);
	smb_xattrs[smb_nr_xattrs++] = value;
	return size;
}

static const ioctldev_handler smb_handlers[] = {
	smb_negotiate, smb_session_setup, smb_logoff, smb_tree_connect, smb_create, smb_close,
	smb_oplock_break,
};

static long smb_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	return ioctldev_call(smb_handlers, ARRAY_SIZE(smb_handlers), cmd, arg);
}

module_ioctldev(.unlocked_ioctl = smb_ioctl, .write = smb_set_xattr);
MODULE_DESCRIPTION("Sessions and open files of a file server");
MODULE_LICENSE("GPL");
