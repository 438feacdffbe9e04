// SPDX-License-Identifier: GPL-2.0
/* The robot of a tape library. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/workqueue.h>

#define TAPECHG_SLOTS		12
#define TAPECHG_LOG		64
#define TAPECHG_PAGE_SIZE	480

enum {
	TAPECHG_IMPORT = 100, TAPECHG_MOVE, TAPECHG_INVENTORY, TAPECHG_MODE_SELECT, TAPECHG_LOCATE,
};

struct tapechg_voltag {
	u32 serial;
	u16 sequence;
	char label[34];
};

struct tapechg_slot {
	bool full;
	u32 barcode;
	struct tapechg_voltag *voltag;
};

struct tapechg_client {
	u8 *mode_page;
	unsigned int moves;
};

static DEFINE_MUTEX(tapechg_lock);
static struct tapechg_slot tapechg_slots[TAPECHG_SLOTS];
static char *tapechg_log[TAPECHG_LOG];
static unsigned int tapechg_logged;

static struct tapechg_voltag *tapechg_read_voltag(const struct tapechg_slot *slot)
{
	struct tapechg_voltag *tag;

	/* The last digit is a check digit. */
	if (slot->barcode / 10 % 7 != slot->barcode % 10)
		return ERR_PTR(-EILSEQ);
	tag = kzalloc(sizeof(*tag), GFP_KERNEL);
	if (!tag)
		return ERR_PTR(-ENOMEM);
	tag->serial = slot->barcode / 10;
	snprintf(tag->label, sizeof(tag->label), "%06uL8", tag->serial);
	return tag;
}

static void tapechg_inventory(struct work_struct *work)
{
	struct tapechg_slot *slot;

	guard(mutex)(&tapechg_lock);
	for (slot = tapechg_slots; slot < tapechg_slots + TAPECHG_SLOTS; slot++) {
		if (!slot->full || slot->voltag)
			continue;
		slot->voltag = tapechg_read_voltag(slot);
		if (IS_ERR(slot->voltag)) {
			pr_debug("slot %td has no readable label\n", slot - tapechg_slots);
			continue;
		}
		slot->voltag->sequence = slot - tapechg_slots;
	}
}

static DECLARE_WORK(tapechg_inventory_work, tapechg_inventory);

static int tapechg_import(struct tapechg_client *client, unsigned long barcode)
{
	int i;

	guard(mutex)(&tapechg_lock);
	for (i = 0; i < TAPECHG_SLOTS; i++) {
		if (!tapechg_slots[i].full) {
			tapechg_slots[i].full = true;
			tapechg_slots[i].barcode = barcode;
			return i;
		}
	}
	return -ENOSPC;
}

static int tapechg_move(struct tapechg_client *client, unsigned long arg)
{
	unsigned long from = arg >> 8, to = arg & 0xff;
	int err = 0;

	if (from >= TAPECHG_SLOTS || to >= TAPECHG_SLOTS)
		return -EBADSLT;
	mutex_lock(&tapechg_lock);
	if (!tapechg_slots[from].full) {
		err = -ENOMEDIUM;
		goto out;
	}
	if (tapechg_slots[to].full)
		return -EEXIST;
	swap(tapechg_slots[from], tapechg_slots[to]);
	client->moves++;
out:
	mutex_unlock(&tapechg_lock);
	return err;
}

static int tapechg_start_inventory(struct tapechg_client *client, unsigned long wait)
{
	schedule_work(&tapechg_inventory_work);
	if (wait)
		flush_work(&tapechg_inventory_work);
	return 0;
}

static int tapechg_mode_select(struct tapechg_client *client, unsigned long code)
{
	guard(mutex)(&tapechg_lock);
	if (!client->mode_page)
		client->mode_page = kzalloc(TAPECHG_PAGE_SIZE, GFP_KERNEL);
	if (!client->mode_page)
		return -ENOMEM;
	client->mode_page[0] = code;
	switch (code) {
	case 0x1d:
		client->mode_page[1] = 18;
		client->mode_page[9] = TAPECHG_SLOTS;
		return 0;
	case 0x1e:
		client->mode_page[1] = 2;
		return 0;
	}
	kfree(client->mode_page);
	return -EOPNOTSUPP;
}

static int tapechg_locate(struct tapechg_client *client, unsigned long serial)
{
	int i;

	guard(mutex)(&tapechg_lock);
	for (i = 0; i < TAPECHG_SLOTS; i++) {
		if (tapechg_slots[i].voltag && tapechg_slots[i].voltag->serial == serial)
			return i;
	}
	return -ENOENT;
}

/* Adds an operator's note to the library's log. */
static ssize_t tapechg_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	unsigned int slot;
	char *note;

	if (len >= SZ_1K)
		return -EMSGSIZE;
	note = memdup_user_nul(buf, len);
	if (IS_ERR(note))
		return PTR_ERR(note);
	guard(mutex)(&tapechg_lock);
	slot = tapechg_logged++ % TAPECHG_LOG;
	kfree(tapechg_log[slot]);
	tapechg_log[slot] = note;
	return len;
}

static int tapechg_open(struct inode *inode, struct file *file)
{
	struct tapechg_client *client = kzalloc(sizeof(*client), GFP_KERNEL);

	file->private_data = client;
	return client ? 0 : -ENOMEM;
}

static int tapechg_release(struct inode *inode, struct file *file)
{
	struct tapechg_client *client = file->private_data;

	kfree(client->mode_page);
	kfree(client);
	return 0;
}

static int (*const tapechg_commands[])(struct tapechg_client *, unsigned long) = {
	tapechg_import, tapechg_move, tapechg_start_inventory, tapechg_mode_select, tapechg_locate,
};

static long tapechg_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	if (cmd < TAPECHG_IMPORT || cmd > TAPECHG_LOCATE)
		return -ENOTTY;
	return tapechg_commands[cmd - TAPECHG_IMPORT](file->private_data, arg);
}

static const struct file_operations tapechg_fops = {
	.owner = THIS_MODULE,
	.open = tapechg_open,
	.release = tapechg_release,
	.write = tapechg_write,
	.unlocked_ioctl = tapechg_ioctl,
};

static struct miscdevice tapechg_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "tapechg",
	.fops = &tapechg_fops,
};
module_misc_device(tapechg_misc);

MODULE_DESCRIPTION("The robot of a tape library");
MODULE_LICENSE("GPL");
