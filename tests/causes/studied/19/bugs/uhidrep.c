// SPDX-License-Identifier: GPL-2.0
/* Reports of a wireless keyboard with a touch surface. */
#include <linux/crc32.h>
#include <linux/delay.h>
#include <linux/fs.h>
#include <linux/interrupt.h>
#include <linux/kfifo.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#define UHIDREP_REPORTS		8
#define UHIDREP_FIELDS		4
#define UHIDREP_CONTACTS	10
#define UHIDREP_QUEUE		16

enum {
	UHIDREP_DECLARE = 100, UHIDREP_ADD_FIELD, UHIDREP_TOUCH, UHIDREP_SET_LEDS, UHIDREP_BATTERY,
};

struct uhidrep_field {
	unsigned int bits;
	s32 value;
};

struct uhidrep_report {
	unsigned int nr_fields, bytes;
	struct uhidrep_field *fields[UHIDREP_FIELDS];
};

struct uhidrep_contact {
	u16 x, y, pressure, frame;
};

struct uhidrep_battery {
	unsigned int capacity, queries;
};

struct uhidrep_device {
	struct uhidrep_report *reports[UHIDREP_REPORTS];
	struct uhidrep_contact contacts[UHIDREP_CONTACTS];
	struct uhidrep_battery *battery;
	DECLARE_KFIFO(input, u64, UHIDREP_QUEUE);
	struct tasklet_struct tasklet;
	u16 frame;
	u8 checksum;
};

static DEFINE_MUTEX(uhidrep_lock);
static struct uhidrep_device *uhidrep_device;

static void uhidrep_touch_event(struct uhidrep_device *hid, u64 packet)
{
	unsigned int id = packet >> 48;
	struct uhidrep_contact *contact;

	if (id > UHIDREP_CONTACTS)
		return;
	contact = &hid->contacts[id];
	contact->x = packet;
	contact->y = packet >> 16;
	contact->pressure = packet >> 32;
	contact->frame = hid->frame;
}

static void uhidrep_input(struct tasklet_struct *tasklet)
{
	struct uhidrep_device *hid = from_tasklet(hid, tasklet, tasklet);
	u64 packet;

	hid->frame++;
	while (kfifo_get(&hid->input, &packet))
		uhidrep_touch_event(hid, packet);
}

static int uhidrep_declare(struct uhidrep_device *hid, unsigned long id)
{
	if (id >= UHIDREP_REPORTS || hid->reports[id])
		return -EINVAL;
	hid->reports[id] = kzalloc(sizeof(*hid->reports[id]), GFP_KERNEL);
	return hid->reports[id] ? 0 : -ENOMEM;
}

static struct uhidrep_report *uhidrep_report(struct uhidrep_device *hid, u8 id)
{
	return id < UHIDREP_REPORTS ? hid->reports[id] : NULL;
}

/* The report is in the low byte, and the field's width above. One without a usage is padding. */
static int uhidrep_add_field(struct uhidrep_device *hid, unsigned long arg)
{
	struct uhidrep_report *report = uhidrep_report(hid, arg);
	u16 bits = arg >> 8, usage = arg >> 24;
	struct uhidrep_field *field;

	if (!report || report->nr_fields == UHIDREP_FIELDS || bits > 1024)
		return -EINVAL;
	if (usage) {
		field = kzalloc(sizeof(*field), GFP_KERNEL);
		if (!field)
			return -ENOMEM;
		field->bits = bits;
		report->fields[report->nr_fields++] = field;
	}
	report->bytes += DIV_ROUND_UP(bits, 8);
	return 0;
}

static int uhidrep_touch(struct uhidrep_device *hid, unsigned long packet)
{
	if (!kfifo_put(&hid->input, packet))
		return -EAGAIN;
	tasklet_schedule(&hid->tasklet);
	return 0;
}

static void uhidrep_transfer(struct uhidrep_device *hid, const void *data, size_t len)
{
	hid->checksum ^= crc32_le(0, data, len);
	usleep_range(1000, 1200);
}

static int uhidrep_set_leds(struct uhidrep_device *hid, unsigned long arg)
{
	struct uhidrep_report *report = uhidrep_report(hid, arg);
	u8 wake[2] = { arg, 0x01 };

	if (!report || !report->bytes)
		return -ENODEV;
	uhidrep_transfer(hid, wake, sizeof(wake));
	report->fields[0]->value = arg >> 8;
	uhidrep_transfer(hid, &report->fields[0]->value, sizeof(s32));
	return 0;
}

static int uhidrep_query_battery(struct uhidrep_device *hid, unsigned long unused)
{
	hid->battery->queries++;
	return hid->battery->capacity;
}

/* Sends a feature report. The first byte is its digit. */
static ssize_t uhidrep_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct uhidrep_device *hid = uhidrep_device;
	struct uhidrep_report *report;
	u8 packet[64];
	ssize_t ret;
	u8 *data;

	if (!len || len > PAGE_SIZE)
		return -EINVAL;
	data = memdup_user(buf, len);
	if (IS_ERR(data))
		return PTR_ERR(data);
	mutex_lock(&uhidrep_lock);
	report = uhidrep_report(hid, data[0] - '0');
	if (report && len - 1 <= report->bytes) {
		packet[0] = data[0] - '0';
		packet[1] = len - 1;
		memcpy(packet + 2, data + 1, len - 1);
		uhidrep_transfer(hid, packet, len + 1);
		ret = len;
	} else {
		ret = -EINVAL;
	}
	mutex_unlock(&uhidrep_lock);
	kfree(data);
	return ret;
}

static int (*const uhidrep_commands[])(struct uhidrep_device *, unsigned long) = {
	uhidrep_declare, uhidrep_add_field, uhidrep_touch, uhidrep_set_leds, uhidrep_query_battery,
};

static long uhidrep_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	if (cmd < UHIDREP_DECLARE || cmd > UHIDREP_BATTERY)
		return -ENOTTY;
	guard(mutex)(&uhidrep_lock);
	return uhidrep_commands[cmd - UHIDREP_DECLARE](uhidrep_device, arg);
}

static const struct file_operations uhidrep_fops = {
	.owner = THIS_MODULE,
	.write = uhidrep_write,
	.unlocked_ioctl = uhidrep_ioctl,
};

static struct miscdevice uhidrep_misc = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "uhidrep",
	.fops = &uhidrep_fops,
};

static int __init uhidrep_init(void)
{
	struct uhidrep_device *hid = kzalloc(sizeof(*hid), GFP_KERNEL);
	int err = -ENOMEM;

	if (!hid)
		return err;
	hid->battery = kzalloc(sizeof(*hid->battery), GFP_KERNEL);
	if (!hid->battery)
		goto free;
	hid->battery->capacity = 80;
	INIT_KFIFO(hid->input);
	tasklet_setup(&hid->tasklet, uhidrep_input);
	uhidrep_device = hid;
	err = misc_register(&uhidrep_misc);
	if (!err)
		return 0;
free:
	kfree(hid->battery);
	kfree(hid);
	return err;
}
module_init(uhidrep_init);

MODULE_DESCRIPTION("Reports of a wireless keyboard with a touch surface");
MODULE_LICENSE("GPL");
