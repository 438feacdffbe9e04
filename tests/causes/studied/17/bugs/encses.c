// SPDX-License-Identifier: GPL-2.0
/* A disk enclosure: its slots, their lamps, and which disk is in which. */
#include <linux/workqueue.h>
#include "frontend.h"

#define ENCSES_SLOTS		12
#define ENCSES_NAME_LEN		24
#define ENCSES_DESCRIPTOR_LEN	64
#define ENCSES_SAS_BASE		0x5000c50012340000ULL

#define ENCSES_FAULT		BIT(0)
#define ENCSES_LOCATE		BIT(1)
#define ENCSES_PRESENT		BIT(2)

struct encses_enclosure;

struct encses_component {
	struct list_head list;
	unsigned int slot;
	u16 phy;
	u8 lamps;
	char name[ENCSES_NAME_LEN];
	struct encses_enclosure *enclosure;
	unsigned long changes;
};

struct encses_enclosure {
	struct mutex lock;	/* guards all of the enclosure */
	struct list_head components;
	struct delayed_work poll_work;
	u8 *status_page;
	unsigned long generation;
	u64 disks[ENCSES_SLOTS];
};

static struct encses_enclosure *encses_shelf;

static void encses_receive_diagnostic(struct encses_enclosure *enc)
{
	usleep_range(60, 80);
	enc->generation++;
}

static struct encses_component *encses_find_slot(struct encses_enclosure *enc, unsigned int slot)
{
	struct encses_component *comp;

	list_for_each_entry(comp, &enc->components, list) {
		if (comp->slot == slot)
			return comp;
	}
	return NULL;
}

static int encses_slot_of_phy(struct encses_enclosure *enc, u16 phy)
{
	struct encses_component *comp;

	list_for_each_entry(comp, &enc->components, list) {
		if (comp->phy == phy)
			return comp->slot;
	}
	return -ENOENT;
}

static void encses_send_control(struct encses_component *comp)
{
	u8 *status = &comp->enclosure->status_page[comp->slot];

	*status = (*status & ENCSES_PRESENT) | comp->lamps;
	comp->changes++;
}

static int encses_add_slot(struct encses_enclosure *enc, unsigned int slot, unsigned int phy)
{
	struct encses_component *comp;

	if (encses_find_slot(enc, slot))
		return -EEXIST;
	comp = kzalloc(sizeof(*comp), GFP_KERNEL);
	if (!comp)
		return -ENOMEM;
	comp->slot = slot;
	comp->phy = phy;
	comp->enclosure = enc;
	snprintf(comp->name, sizeof(comp->name), "Slot %02u", slot);
	list_add_tail(&comp->list, &enc->components);
	schedule_delayed_work(&enc->poll_work, 1);
	return 0;
}

static int encses_remove_slot(struct encses_enclosure *enc, unsigned int slot, unsigned int unused)
{
	struct encses_component *comp = encses_find_slot(enc, slot);

	if (!comp)
		return -ENOENT;
	enc->disks[slot] = 0;
	list_del(&comp->list);
	kfree(comp);
	return 0;
}

static int encses_set_fault(struct encses_enclosure *enc, unsigned int slot, unsigned int on)
{
	struct encses_component *comp = encses_find_slot(enc, slot);

	if (!comp)
		return -ENOENT;
	encses_receive_diagnostic(enc);
	comp->lamps = (comp->lamps & ~ENCSES_FAULT) | (on ? ENCSES_FAULT : 0);
	encses_send_control(comp);
	return 0;
}

/* Only one slot blinks at a time. */
static int encses_set_locate(struct encses_enclosure *enc, unsigned int slot, unsigned int on)
{
	struct encses_component *comp;

	encses_receive_diagnostic(enc);
	list_for_each_entry(comp, &enc->components, list) {
		if (comp->lamps & ENCSES_LOCATE) {
			comp->lamps &= ~ENCSES_LOCATE;
			encses_send_control(comp);
		}
	}
	if (on) {
		comp = encses_find_slot(enc, slot);
		comp->lamps |= ENCSES_LOCATE;
		encses_send_control(comp);
	}
	return 0;
}

static int encses_attach_disk(struct encses_enclosure *enc, unsigned int unused, unsigned int phy)
{
	int slot;

	encses_receive_diagnostic(enc);
	slot = encses_slot_of_phy(enc, phy);
	if (slot >= ENCSES_SLOTS)
		return -ERANGE;
	enc->disks[slot] = ENCSES_SAS_BASE + phy;
	return 0;
}

static void encses_poll(struct work_struct *work)
{
	struct encses_enclosure *enc = container_of(work, struct encses_enclosure, poll_work.work);
	struct encses_component *comp;

	guard(mutex)(&enc->lock);
	encses_receive_diagnostic(enc);
	list_for_each_entry(comp, &enc->components, list)
		enc->status_page[comp->slot] = comp->lamps |
					       (enc->disks[comp->slot] ? ENCSES_PRESENT : 0);
	schedule_delayed_work(&enc->poll_work, msecs_to_jiffies(40));
}

static int (*const encses_ioctls[])(struct encses_enclosure *, unsigned int, unsigned int) = {
	encses_add_slot, encses_remove_slot, encses_set_fault, encses_set_locate,
	encses_attach_disk,
};

static long encses_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	cmd -= FIRST_IOCTL;
	if (cmd >= ARRAY_SIZE(encses_ioctls) || ARG_ID(arg) >= ENCSES_SLOTS)
		return -EINVAL;
	guard(mutex)(&encses_shelf->lock);
	return encses_ioctls[cmd](encses_shelf, ARG_ID(arg), ARG_VALUE(arg));
}

/* An element descriptor is the slot as one hexadecimal digit, and then its name. */
static int encses_parse_descriptor(struct encses_enclosure *enc, const u8 *desc, size_t len)
{
	struct encses_component *comp = encses_find_slot(enc, hex_to_bin(desc[0]));

	if (!comp)
		return -ENOENT;
	memset(comp->name, 0, sizeof(comp->name));
	memcpy(comp->name, desc + 1, len - 1);
	return 0;
}

static ssize_t encses_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	u8 desc[ENCSES_DESCRIPTOR_LEN];

	if (len < 2 || len > sizeof(desc))
		return -EINVAL;
	if (copy_from_user(desc, buf, len))
		return -EFAULT;
	guard(mutex)(&encses_shelf->lock);
	return encses_parse_descriptor(encses_shelf, desc, len) ?: len;
}

static const struct file_operations encses_fops = {
	.owner = THIS_MODULE,
	.write = encses_write,
	.unlocked_ioctl = encses_ioctl,
};

static struct miscdevice encses_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "encses",
	.fops = &encses_fops,
};

static int __init encses_init(void)
{
	struct encses_enclosure *enc = kzalloc(sizeof(*enc), GFP_KERNEL);
	int err;

	if (!enc)
		return -ENOMEM;
	mutex_init(&enc->lock);
	INIT_LIST_HEAD(&enc->components);
	INIT_DELAYED_WORK(&enc->poll_work, encses_poll);
	enc->status_page = kzalloc(ENCSES_SLOTS, GFP_KERNEL);
	encses_shelf = enc;
	err = enc->status_page ? misc_register(&encses_misc) : -ENOMEM;
	if (err) {
		kfree(enc->status_page);
		kfree(enc);
	}
	return err;
}
module_init(encses_init);

MODULE_DESCRIPTION("Disk enclosure");
MODULE_LICENSE("GPL");
