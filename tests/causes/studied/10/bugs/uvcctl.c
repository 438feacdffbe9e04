// SPDX-License-Identifier: GPL-2.0
/* The controls of a camera: unit descriptors, mappings, and motors that report when they stop. */
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#define UVCCTL_FIRST_IOCTL	100
#define UVCCTL_DESC_SPACE	2048
#define UVCCTL_MAX_MAPPINGS	32
#define UVCCTL_PRESETS		128
#define UVCCTL_EVENTS		8
#define UVCCTL_MOTOR_TIME	msecs_to_jiffies(60)

struct uvcctl_desc {
	u8 length;
	u8 unit;
	u8 body[];
};

struct uvcctl_mapping {
	u32 id;
	u8 offset, bits;
	char name[32];
	s32 (*get)(const struct uvcctl_mapping *mapping, u64 raw);
};

struct uvcctl_handle {
	struct list_head node;
	s32 *events;
	unsigned int head, tail;
	DECLARE_BITMAP(subscribed, 384);
};

struct uvcctl_dev {
	struct mutex lock;	/* all of the device, and its handles */
	struct list_head handles;
	struct uvcctl_mapping *mappings, *active;
	unsigned int nr_mappings;
	struct uvcctl_handle *mover;
	struct delayed_work status;
	s32 position, target;
	u64 raw;
	char *presets[UVCCTL_PRESETS];
	unsigned int nr_presets, desc_used, nr_units;
	u8 descs[UVCCTL_DESC_SPACE];
};

static struct uvcctl_dev *uvcctl;

static s32 uvcctl_get_unsigned(const struct uvcctl_mapping *mapping, u64 raw)
{
	return (raw >> mapping->offset) & GENMASK(mapping->bits - 1, 0);
}

static s32 uvcctl_get_signed(const struct uvcctl_mapping *mapping, u64 raw)
{
	return sign_extend32(raw >> mapping->offset, mapping->bits - 1);
}

static long uvcctl_add_mapping(struct uvcctl_handle *handle, unsigned long id)
{
	struct uvcctl_dev *dev = uvcctl;
	struct uvcctl_mapping *all, *new;

	if (dev->nr_mappings == UVCCTL_MAX_MAPPINGS)
		return -ENOSPC;
	all = krealloc_array(dev->mappings, dev->nr_mappings + 1, sizeof(*all), GFP_KERNEL);
	if (!all)
		return -ENOMEM;
	dev->mappings = all;
	new = &all[dev->nr_mappings++];
	new->id = id;
	new->offset = id % 8 * 8;
	new->bits = 8;
	new->get = id & 1 ? uvcctl_get_signed : uvcctl_get_unsigned;
	snprintf(new->name, sizeof(new->name), "Extension %u", new->id);
	return 0;
}

static long uvcctl_activate(struct uvcctl_handle *handle, unsigned long id)
{
	for (unsigned int i = 0; i < uvcctl->nr_mappings; i++) {
		if (uvcctl->mappings[i].id == id) {
			uvcctl->active = &uvcctl->mappings[i];
			return 0;
		}
	}
	return -ENOENT;
}

static long uvcctl_get_value(struct uvcctl_handle *handle, unsigned long unused)
{
	struct uvcctl_mapping *mapping = uvcctl->active;

	return mapping ? abs(mapping->get(mapping, uvcctl->raw)) : -ENOENT;
}

static long uvcctl_save_preset(struct uvcctl_handle *handle, unsigned long arg)
{
	char *preset;

	if (uvcctl->nr_presets == UVCCTL_PRESETS)
		return -ENOSPC;
	preset = strndup_user((const char __user *)arg, 256);
	if (IS_ERR(preset))
		return PTR_ERR(preset);
	uvcctl->presets[uvcctl->nr_presets++] = preset;
	return 0;
}

static long uvcctl_find_unit(struct uvcctl_handle *handle, unsigned long unit)
{
	const struct uvcctl_desc *desc;

	for (unsigned int at = 0; at < uvcctl->desc_used; at += desc->length) {
		desc = (const struct uvcctl_desc *)&uvcctl->descs[at];
		if (desc->unit == unit)
			return at;
	}
	return -ENOENT;
}

static void uvcctl_status_work(struct work_struct *work)
{
	struct uvcctl_dev *dev = container_of(work, struct uvcctl_dev, status.work);
	struct uvcctl_handle *handle;

	guard(mutex)(&dev->lock);
	dev->position = dev->target;
	dev->raw = dev->raw << 8 | (u8)dev->position;
	handle = dev->mover;
	dev->mover = NULL;
	if (handle)
		handle->events[handle->head++ % UVCCTL_EVENTS] = dev->position;
}

static long uvcctl_move(struct uvcctl_handle *handle, unsigned long target)
{
	if (uvcctl->mover)
		return -EBUSY;
	uvcctl->mover = handle;
	uvcctl->target = target;
	schedule_delayed_work(&uvcctl->status, UVCCTL_MOTOR_TIME);
	return 0;
}

static long uvcctl_next_event(struct uvcctl_handle *handle, unsigned long unused)
{
	if (handle->head == handle->tail)
		return -EAGAIN;
	return handle->events[handle->tail++ % UVCCTL_EVENTS];
}

/* Each write appends the descriptor of one more unit. */
static ssize_t uvcctl_write(struct file *file, const char __user *data, size_t len, loff_t *pos)
{
	struct uvcctl_dev *dev = uvcctl;
	struct uvcctl_desc *desc;

	guard(mutex)(&dev->lock);
	if (len > U8_MAX || dev->desc_used + sizeof(*desc) + len > UVCCTL_DESC_SPACE)
		return -ENOSPC;
	desc = (struct uvcctl_desc *)&dev->descs[dev->desc_used];
	if (copy_from_user(desc->body, data, len))
		return -EFAULT;
	desc->length = sizeof(*desc) + len;
	desc->unit = ++dev->nr_units;
	dev->desc_used += sizeof(*desc) + len;
	return len;
}

static int uvcctl_open(struct inode *inode, struct file *file)
{
	struct uvcctl_handle *handle = kzalloc(sizeof(*handle), GFP_KERNEL);

	if (!handle)
		return -ENOMEM;
	handle->events = kcalloc(UVCCTL_EVENTS, sizeof(*handle->events), GFP_KERNEL);
	if (!handle->events) {
		kfree(handle);
		return -ENOMEM;
	}
	file->private_data = handle;
	guard(mutex)(&uvcctl->lock);
	list_add(&handle->node, &uvcctl->handles);
	return 0;
}

static int uvcctl_release(struct inode *inode, struct file *file)
{
	struct uvcctl_handle *handle = file->private_data;

	guard(mutex)(&uvcctl->lock);
	list_del(&handle->node);
	kfree(handle->events);
	kfree(handle);
	return 0;
}

static long (*const uvcctl_ioctls[])(struct uvcctl_handle *, unsigned long) = {
	uvcctl_add_mapping, uvcctl_activate, uvcctl_get_value, uvcctl_save_preset,
	uvcctl_find_unit, uvcctl_move, uvcctl_next_event,
};

static long uvcctl_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	cmd -= UVCCTL_FIRST_IOCTL;
	if (cmd >= ARRAY_SIZE(uvcctl_ioctls))
		return -ENOTTY;
	guard(mutex)(&uvcctl->lock);
	return uvcctl_ioctls[cmd](file->private_data, arg);
}

static const struct file_operations uvcctl_fops = {
	.owner = THIS_MODULE,
	.open = uvcctl_open,
	.release = uvcctl_release,
	.write = uvcctl_write,
	.unlocked_ioctl = uvcctl_ioctl,
};

static struct miscdevice uvcctl_misc = { MISC_DYNAMIC_MINOR, "uvcctl", &uvcctl_fops };

static int __init uvcctl_init(void)
{
	int err;

	uvcctl = kzalloc(sizeof(*uvcctl), GFP_KERNEL);
	if (!uvcctl)
		return -ENOMEM;
	mutex_init(&uvcctl->lock);
	INIT_LIST_HEAD(&uvcctl->handles);
	INIT_DELAYED_WORK(&uvcctl->status, uvcctl_status_work);
	err = misc_register(&uvcctl_misc);
	if (err)
		kfree(uvcctl);
	return err;
}
module_init(uvcctl_init);

MODULE_DESCRIPTION("Camera controls");
MODULE_LICENSE("GPL");
