// SPDX-License-Identifier: GPL-2.0
/* A paravirtual SCSI host with a polled queue. */
#include <linux/completion.h>
#include <linux/crc32.h>
#include <linux/fs.h>
#include <linux/ktime.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/timer.h>
#include <linux/uaccess.h>
#include <linux/workqueue.h>

#define VQSCSI_LUNS		4
#define VQSCSI_TMF_TIMEOUT	msecs_to_jiffies(12)

enum {
	VQSCSI_ADD_DISK = 100, VQSCSI_ADD_GENERIC, VQSCSI_SUBMIT, VQSCSI_POLL, VQSCSI_ABORT_ALL,
	VQSCSI_RESET_LUN, VQSCSI_EVENT, VQSCSI_INQUIRY,
};

enum vqscsi_type { VQSCSI_NONE, VQSCSI_DISK, VQSCSI_GENERIC };

struct vqscsi_lun {
	enum vqscsi_type type;
	union {
		struct {
			u64 sectors;
			u32 sector_size;
		} disk;
		struct {
			u8 *inquiry;
			u32 length;
		} generic;
	};
};

struct vqscsi_cmd {
	struct list_head node;
	ktime_t due;
	int result;
	u8 cdb[16];
	u8 sense[96];
};

struct vqscsi_tmf {
	u8 request[88];
	struct completion *waiter;
	u64 lun;
	void (*done)(struct vqscsi_tmf *tmf);
	u8 response[96];
};

static DEFINE_MUTEX(vqscsi_config_lock);
static DEFINE_SPINLOCK(vqscsi_queue_lock);
static LIST_HEAD(vqscsi_inflight);
static LIST_HEAD(vqscsi_finished);
static struct vqscsi_lun vqscsi_luns[VQSCSI_LUNS];
static struct kmem_cache *vqscsi_tmf_cache;
static struct vqscsi_tmf *vqscsi_control;
static unsigned long vqscsi_event;

static int vqscsi_add_disk(unsigned long id)
{
	if (id >= VQSCSI_LUNS || vqscsi_luns[id].type)
		return -EINVAL;
	vqscsi_luns[id].type = VQSCSI_DISK;
	vqscsi_luns[id].disk.sectors = SZ_2M;
	vqscsi_luns[id].disk.sector_size = 512;
	return 0;
}

static int vqscsi_add_generic(unsigned long id)
{
	static const char inquiry[] = "VQSCSI  Enclosure       0001";

	if (id >= VQSCSI_LUNS || vqscsi_luns[id].type)
		return -EINVAL;
	vqscsi_luns[id].generic.inquiry = kmemdup(inquiry, sizeof(inquiry), GFP_KERNEL);
	if (!vqscsi_luns[id].generic.inquiry)
		return -ENOMEM;
	vqscsi_luns[id].generic.length = sizeof(inquiry);
	vqscsi_luns[id].type = VQSCSI_GENERIC;
	return 0;
}

static int vqscsi_inquiry(unsigned long id)
{
	struct vqscsi_lun *lun;

	if (id >= VQSCSI_LUNS)
		return -EINVAL;
	lun = &vqscsi_luns[id];
	if (lun->type == VQSCSI_GENERIC)
		return crc32_le(0, lun->generic.inquiry, lun->generic.length) & 0xffff;
	return lun->type == VQSCSI_DISK ? lun->disk.sectors >> 21 : -ENODEV;
}

/* An event has the unit in its low byte, and the new capacity above. */
static void vqscsi_handle_event(struct work_struct *work)
{
	struct vqscsi_lun *lun;

	guard(mutex)(&vqscsi_config_lock);
	lun = &vqscsi_luns[vqscsi_event % VQSCSI_LUNS];
	if (lun->type != VQSCSI_NONE)
		lun->disk.sectors = vqscsi_event >> 8;
}

static DECLARE_WORK(vqscsi_event_work, vqscsi_handle_event);

static int vqscsi_submit(unsigned long latency_us)
{
	struct vqscsi_cmd *cmd;

	if (latency_us > 50 * USEC_PER_MSEC)
		return -EINVAL;
	spin_lock(&vqscsi_queue_lock);
	cmd = list_first_entry_or_null(&vqscsi_finished, struct vqscsi_cmd, node);
	if (cmd)
		list_del(&cmd->node);
	spin_unlock(&vqscsi_queue_lock);
	if (!cmd)
		cmd = kzalloc(sizeof(*cmd), GFP_KERNEL);
	if (!cmd)
		return -ENOMEM;
	cmd->cdb[0] = 0x28;
	cmd->due = ktime_add_us(ktime_get(), latency_us);
	spin_lock(&vqscsi_queue_lock);
	list_add_tail(&cmd->node, &vqscsi_inflight);
	spin_unlock(&vqscsi_queue_lock);
	return 0;
}

static int vqscsi_poll(unsigned long unused)
{
	struct vqscsi_cmd *cmd;
	ktime_t due;

	spin_lock(&vqscsi_queue_lock);
	cmd = list_first_entry_or_null(&vqscsi_inflight, struct vqscsi_cmd, node);
	due = cmd ? cmd->due : 0;
	spin_unlock(&vqscsi_queue_lock);
	if (!cmd)
		return 0;
	while (ktime_before(ktime_get(), due))
		cpu_relax();
	spin_lock(&vqscsi_queue_lock);
	cmd->result = 0;
	list_move(&cmd->node, &vqscsi_finished);
	spin_unlock(&vqscsi_queue_lock);
	return 1;
}

static int vqscsi_abort_all(unsigned long unused)
{
	struct vqscsi_cmd *cmd, *next;
	int count = 0;

	spin_lock(&vqscsi_queue_lock);
	list_for_each_entry_safe(cmd, next, &vqscsi_inflight, node) {
		list_del(&cmd->node);
		kfree(cmd);
		count++;
	}
	spin_unlock(&vqscsi_queue_lock);
	return count;
}

static void vqscsi_tmf_done(struct vqscsi_tmf *tmf)
{
	if (tmf->waiter)
		complete(tmf->waiter);
}

static void vqscsi_control_irq(struct timer_list *timer)
{
	struct vqscsi_tmf *tmf = xchg(&vqscsi_control, NULL);

	if (tmf) {
		tmf->response[0] = 0;
		tmf->done(tmf);
	}
}

static DEFINE_TIMER(vqscsi_control_timer, vqscsi_control_irq);

/* The unit is in the low byte, and above it the milliseconds that the host takes to answer. */
static int vqscsi_reset_lun(unsigned long arg)
{
	DECLARE_COMPLETION_ONSTACK(answered);
	struct vqscsi_tmf *tmf;
	int err = 0;

	if (READ_ONCE(vqscsi_control))
		return -EBUSY;
	tmf = kmem_cache_zalloc(vqscsi_tmf_cache, GFP_KERNEL);
	if (!tmf)
		return -ENOMEM;
	tmf->lun = arg & 0xff;
	tmf->waiter = &answered;
	tmf->done = vqscsi_tmf_done;
	WRITE_ONCE(vqscsi_control, tmf);
	mod_timer(&vqscsi_control_timer, jiffies + msecs_to_jiffies(arg >> 8));
	if (!wait_for_completion_timeout(&answered, VQSCSI_TMF_TIMEOUT)) {
		tmf->waiter = NULL;
		err = -ETIMEDOUT;
	}
	kmem_cache_free(vqscsi_tmf_cache, tmf);
	return err;
}

static int vqscsi_post_event(unsigned long event)
{
	vqscsi_event = event;
	schedule_work(&vqscsi_event_work);
	return 0;
}

static const struct {
	int (*run)(unsigned long arg);
	bool locked;
} vqscsi_commands[] = {
	{ vqscsi_add_disk, true }, { vqscsi_add_generic, true }, { vqscsi_submit },
	{ vqscsi_poll }, { vqscsi_abort_all, true }, { vqscsi_reset_lun, true },
	{ vqscsi_post_event, true }, { vqscsi_inquiry, true },
};

static long vqscsi_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	unsigned int index = cmd - VQSCSI_ADD_DISK;

	if (index >= ARRAY_SIZE(vqscsi_commands))
		return -ENOTTY;
	if (!vqscsi_commands[index].locked)
		return vqscsi_commands[index].run(arg);
	guard(mutex)(&vqscsi_config_lock);
	return vqscsi_commands[index].run(arg);
}

static const struct file_operations vqscsi_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = vqscsi_ioctl,
};

static struct miscdevice vqscsi_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "vqscsi",
	.fops = &vqscsi_fops,
};

static int __init vqscsi_init(void)
{
	int err;

	vqscsi_tmf_cache = KMEM_CACHE(vqscsi_tmf, 0);
	if (!vqscsi_tmf_cache)
		return -ENOMEM;
	err = misc_register(&vqscsi_misc);
	if (err)
		kmem_cache_destroy(vqscsi_tmf_cache);
	return err;
}
module_init(vqscsi_init);

MODULE_DESCRIPTION("A paravirtual SCSI host with a polled queue");
MODULE_LICENSE("GPL");
