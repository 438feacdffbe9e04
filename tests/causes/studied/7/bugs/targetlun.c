// SPDX-License-Identifier: GPL-2.0
/* A SCSI target. */
#include "front.h"

struct tl_store {
	unsigned long blocks, reads;
};

struct tl_lun {
	struct list_head node;
	unsigned int id;
	struct tl_store *store;
	struct tl_store own;
};

struct tl_acl {
	struct tl_store *stats;
	char initiator[248];
};

struct tl_cmd {
	struct tl_store *store;
	unsigned int blocks;
	struct work_struct work;
	u8 sense[96];
};

struct targetlun {
	struct mutex lock;	/* for all below */
	struct list_head luns;
	unsigned int nr_luns, nr_acls;
	unsigned long max_blocks;
	struct tl_lun *lun;
	struct tl_acl *acls, *session;
	struct tl_cmd *cmd;
	struct tl_store stats;
	struct backlog data_out;
};

static long tl_add_lun(struct targetlun *tpg, unsigned long id)
{
	struct tl_lun *lun = kzalloc(sizeof(*lun), GFP_KERNEL);

	if (!lun)
		return -ENOMEM;
	lun->id = id;
	lun->store = &lun->own;
	lun->own.blocks = 1 << 21;
	guard(mutex)(&tpg->lock);
	list_add_tail(&lun->node, &tpg->luns);
	tpg->nr_luns++;
	return 0;
}

static long tl_select_lun(struct targetlun *tpg, unsigned long id)
{
	struct tl_lun *lun;

	guard(mutex)(&tpg->lock);
	list_for_each_entry(lun, &tpg->luns, node) {
		if (lun->id == id)
			break;
	}
	if (!lun)
		return -ENXIO;
	tpg->lun = lun;
	return 0;
}

static void tl_execute(struct work_struct *work)
{
	struct tl_cmd *cmd = container_of(work, struct tl_cmd, work);

	for (unsigned int left = cmd->blocks; left; left--) {
		usleep_range(2000, 2500);
		cmd->store->reads++;
	}
}

static long tl_read(struct targetlun *tpg, unsigned long blocks)
{
	guard(mutex)(&tpg->lock);
	if (!tpg->lun || tpg->cmd || blocks > tpg->max_blocks)
		return -EBUSY;
	tpg->cmd = kzalloc(sizeof(*tpg->cmd), GFP_KERNEL);
	if (!tpg->cmd)
		return -ENOMEM;
	tpg->cmd->store = tpg->lun->store;
	tpg->cmd->blocks = blocks;
	INIT_WORK(&tpg->cmd->work, tl_execute);
	schedule_work(&tpg->cmd->work);
	return 0;
}

static long tl_wait_status(struct targetlun *tpg, unsigned long unused)
{
	guard(mutex)(&tpg->lock);
	if (!tpg->cmd)
		return -ENOENT;
	flush_work(&tpg->cmd->work);
	kfree_sensitive(tpg->cmd);
	tpg->cmd = NULL;
	backlog_drop(&tpg->data_out);
	return 0;
}

static long tl_abort_task(struct targetlun *tpg, unsigned long unused)
{
	guard(mutex)(&tpg->lock);
	if (!tpg->cmd)
		return -ENOENT;
	cancel_work(&tpg->cmd->work);
	kfree_sensitive(tpg->cmd);
	tpg->cmd = NULL;
	return 0;
}

static long tl_add_acl(struct targetlun *tpg, unsigned long host)
{
	struct tl_acl *acls, *acl;

	guard(mutex)(&tpg->lock);
	acls = krealloc_array(tpg->acls, tpg->nr_acls + 1, sizeof(*acls), GFP_KERNEL);
	if (!acls)
		return -ENOMEM;
	tpg->acls = acls;
	acl = &acls[tpg->nr_acls++];
	acl->stats = &tpg->stats;
	snprintf(acl->initiator, sizeof(acl->initiator), "iqn.2024-01.example:%lu", host);
	return 0;
}

static long tl_login(struct targetlun *tpg, unsigned long index)
{
	guard(mutex)(&tpg->lock);
	if (index >= tpg->nr_acls)
		return -EACCES;
	tpg->session = &tpg->acls[index];
	return 0;
}

static long tl_report_luns(struct targetlun *tpg, unsigned long unused)
{
	guard(mutex)(&tpg->lock);
	if (!tpg->session)
		return -EACCES;
	tpg->session->stats->reads++;
	return tpg->nr_luns;
}

static ssize_t tl_data_out(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct targetlun *tpg = file->private_data;

	guard(mutex)(&tpg->lock);
	return backlog_add(&tpg->data_out, buf, len);
}

static int targetlun_probe(struct targetlun *tpg)
{
	mutex_init(&tpg->lock);
	INIT_LIST_HEAD(&tpg->luns);
	tpg->max_blocks = 2048;
	return 0;
}

module_front(targetlun, tl_data_out, tl_add_lun, tl_select_lun, tl_read, tl_wait_status,
	     tl_abort_task, tl_add_acl, tl_login, tl_report_luns);

MODULE_DESCRIPTION("A SCSI target");
MODULE_LICENSE("GPL");
