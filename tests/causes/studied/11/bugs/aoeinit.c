// SPDX-License-Identifier: GPL-2.0
/* An initiator for disks on Ethernet, with a pool of frames and a list of targets. */
#include <linux/if_ether.h>
#include <linux/interrupt.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#define AOEINIT_FRAMES		12
#define AOEINIT_HEADER		36
#define AOEINIT_SECTOR		512
#define AOEINIT_MAX_SECTORS	2
#define AOEINIT_FIRST_IOCTL	100

struct aoeinit_target {
	struct list_head node;
	u8 mac[ETH_ALEN];
	u8 slot;
	bool gone;
	char config[232];
	unsigned long last_probe;
	u16 ident[64];
};

struct aoeinit_frame {
	struct list_head node;
	u32 tag, len;
	u8 header[AOEINIT_HEADER];
	u8 data[AOEINIT_SECTOR];
};

static struct aoeinit {
	spinlock_t lock;	/* everything below */
	struct list_head targets, idle, sent;
	struct aoeinit_target *preferred;
	unsigned int max_payload, in_flight;
	u32 last_tag;
	u64 bytes;
	wait_queue_head_t drained;
	struct tasklet_struct rx;
	struct work_struct reaper;
} aoeinit_disk;

static struct kmem_cache *aoeinit_frames;

static struct aoeinit_frame *aoeinit_new_frame(struct aoeinit *disk)
{
	struct aoeinit_frame *frame;

	spin_lock_bh(&disk->lock);
	frame = list_first_entry_or_null(&disk->idle, struct aoeinit_frame, node);
	if (frame) {
		list_del(&frame->node);
		frame->tag = ++disk->last_tag;
		frame->len = 0;
	}
	spin_unlock_bh(&disk->lock);
	return frame;
}

static void aoeinit_send(struct aoeinit *disk, struct aoeinit_frame *frame, u8 command)
{
	memset(frame->header, 0, sizeof(frame->header));
	frame->header[ETH_HLEN] = command;
	spin_lock_bh(&disk->lock);
	list_add_tail(&frame->node, &disk->sent);
	disk->in_flight++;
	spin_unlock_bh(&disk->lock);
}

static void aoeinit_receive(struct tasklet_struct *tasklet)
{
	struct aoeinit *disk = from_tasklet(disk, tasklet, rx);
	struct aoeinit_frame *frame, *next;

	guard(spinlock)(&disk->lock);
	list_for_each_entry_safe(frame, next, &disk->sent, node) {
		disk->bytes += frame->len;
		list_move_tail(&frame->node, &disk->idle);
		if (!--disk->in_flight)
			wake_up(&disk->drained);
	}
}

static long aoeinit_add_target(struct aoeinit *disk, unsigned long slot)
{
	struct aoeinit_target *target = kzalloc(sizeof(*target), GFP_KERNEL);

	if (!target)
		return -ENOMEM;
	target->slot = slot;
	target->mac[ETH_ALEN - 1] = slot;
	target->last_probe = jiffies;
	spin_lock_bh(&disk->lock);
	list_add_tail(&target->node, &disk->targets);
	if (!disk->preferred)
		disk->preferred = target;
	spin_unlock_bh(&disk->lock);
	return 0;
}

static void aoeinit_reap_work(struct work_struct *work)
{
	struct aoeinit *disk = container_of(work, struct aoeinit, reaper);
	struct aoeinit_target *target, *next;

	spin_lock_bh(&disk->lock);
	list_for_each_entry_safe(target, next, &disk->targets, node) {
		if (target->gone) {
			list_del(&target->node);
			kfree(target);
		}
	}
	spin_unlock_bh(&disk->lock);
}

static long aoeinit_target_down(struct aoeinit *disk, unsigned long slot)
{
	struct aoeinit_target *target;

	spin_lock_bh(&disk->lock);
	list_for_each_entry(target, &disk->targets, node) {
		if (target->slot == slot)
			target->gone = true;
	}
	spin_unlock_bh(&disk->lock);
	schedule_work(&disk->reaper);
	return 0;
}

static long aoeinit_probe(struct aoeinit *disk, unsigned long unused)
{
	struct aoeinit_frame *frame = aoeinit_new_frame(disk);

	if (!frame)
		return -EAGAIN;
	spin_lock_bh(&disk->lock);
	if (disk->preferred)
		disk->preferred->last_probe = jiffies;
	spin_unlock_bh(&disk->lock);
	aoeinit_send(disk, frame, 0xec);
	return 0;
}

static long aoeinit_set_mtu(struct aoeinit *disk, unsigned long mtu)
{
	unsigned long sectors;

	if (mtu < AOEINIT_HEADER + AOEINIT_SECTOR)
		return -EINVAL;
	sectors = min((mtu - AOEINIT_HEADER) / AOEINIT_SECTOR, AOEINIT_MAX_SECTORS);
	WRITE_ONCE(disk->max_payload, sectors * AOEINIT_SECTOR);
	return 0;
}

static long aoeinit_abort(struct aoeinit *disk, unsigned long tag)
{
	struct aoeinit_frame *frame;
	long ret = -ENOENT;

	spin_lock_bh(&disk->lock);
	list_for_each_entry(frame, &disk->sent, node) {
		if (frame->tag == tag) {
			list_move_tail(&frame->node, &disk->idle);
			ret = 0;
			break;
		}
	}
	spin_unlock_bh(&disk->lock);
	return ret;
}

static long aoeinit_poll_rx(struct aoeinit *disk, unsigned long unused)
{
	tasklet_schedule(&disk->rx);
	return 0;
}

static long aoeinit_flush(struct aoeinit *disk, unsigned long unused)
{
	tasklet_schedule(&disk->rx);
	wait_event(disk->drained, !READ_ONCE(disk->in_flight));
	return 0;
}

static long (*const aoeinit_ioctls[])(struct aoeinit *, unsigned long) = {
	aoeinit_add_target, aoeinit_target_down, aoeinit_probe, aoeinit_set_mtu, aoeinit_abort,
	aoeinit_poll_rx, aoeinit_flush,
};

static long aoeinit_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	cmd -= AOEINIT_FIRST_IOCTL;
	if (cmd >= ARRAY_SIZE(aoeinit_ioctls))
		return -ENOTTY;
	return aoeinit_ioctls[cmd](&aoeinit_disk, arg);
}

static ssize_t aoeinit_write(struct file *file, const char __user *from, size_t len, loff_t *pos)
{
	struct aoeinit *disk = &aoeinit_disk;
	struct aoeinit_frame *frame;
	void *payload;

	len = min_t(size_t, len, READ_ONCE(disk->max_payload));
	payload = memdup_user(from, len);
	if (IS_ERR(payload))
		return PTR_ERR(payload);
	frame = aoeinit_new_frame(disk);
	if (frame) {
		memcpy(frame->data, payload, len);
		frame->len = len;
		aoeinit_send(disk, frame, 0x34);
	}
	kfree(payload);
	return frame ? len : -EAGAIN;
}

static const struct file_operations aoeinit_fops = {
	.owner = THIS_MODULE,
	.write = aoeinit_write,
	.unlocked_ioctl = aoeinit_ioctl,
};

static struct miscdevice aoeinit_misc = { MISC_DYNAMIC_MINOR, "aoeinit", &aoeinit_fops };

static int __init aoeinit_init(void)
{
	struct aoeinit *disk = &aoeinit_disk;
	struct aoeinit_frame *frame, *next;
	int err;

	spin_lock_init(&disk->lock);
	INIT_LIST_HEAD(&disk->targets);
	INIT_LIST_HEAD(&disk->idle);
	INIT_LIST_HEAD(&disk->sent);
	init_waitqueue_head(&disk->drained);
	tasklet_setup(&disk->rx, aoeinit_receive);
	INIT_WORK(&disk->reaper, aoeinit_reap_work);
	disk->max_payload = AOEINIT_SECTOR;
	aoeinit_frames = KMEM_CACHE(aoeinit_frame, 0);
	if (!aoeinit_frames)
		return -ENOMEM;
	for (int i = 0; i < AOEINIT_FRAMES; i++) {
		frame = kmem_cache_zalloc(aoeinit_frames, GFP_KERNEL);
		if (frame)
			list_add_tail(&frame->node, &disk->idle);
	}
	err = misc_register(&aoeinit_misc);
	if (err) {
		list_for_each_entry_safe(frame, next, &disk->idle, node)
			kmem_cache_free(aoeinit_frames, frame);
		kmem_cache_destroy(aoeinit_frames);
	}
	return err;
}
module_init(aoeinit_init);

MODULE_DESCRIPTION("Initiator for disks on Ethernet");
MODULE_LICENSE("GPL");
