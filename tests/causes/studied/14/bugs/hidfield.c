// SPDX-License-Identifier: GPL-2.0
/* The fields of a HID device, its input reports and its feature reports. */
#include <linux/crc32.h>
#include "miscfront.h"

#define HDF_MAX_REPORT		64
#define HDF_MAX_FEATURE		32
#define HDF_MAX_DESCRIPTOR	1024

enum hdf_kind { HDF_KEYS, HDF_AXIS, HDF_VENDOR };

struct hdf_field {
	struct list_head node;
	const u16 *keymap;
	enum hdf_kind kind;
	u8 id, offset, size;
	s32 minimum, maximum, value;
	unsigned long events;
};

static const u16 hdf_keymap[16] = { 0, 30, 48, 46, 32, 18, 33, 34, 35, 23, 36, 37, 38, 50, 49, 24 };

/* Guards all below. */
static DEFINE_MUTEX(hdf_mutex);
static LIST_HEAD(hdf_fields);
static unsigned int hdf_collections, hdf_items;
static u32 hdf_last_crc;

static long hdf_add_field(unsigned long arg)
{
	struct hdf_field *field;

	if (ARG_BYTE(arg, 1) > HDF_VENDOR || ARG_BYTE(arg, 3) > HDF_MAX_REPORT)
		return -EINVAL;
	field = kmalloc(sizeof(*field), GFP_KERNEL);
	if (!field)
		return -ENOMEM;
	field->id = ARG_BYTE(arg, 0);
	field->kind = ARG_BYTE(arg, 1);
	field->offset = ARG_BYTE(arg, 2);
	field->size = ARG_BYTE(arg, 3);
	field->minimum = 0;
	field->maximum = 255;
	field->value = 0;
	field->events = 0;
	switch (field->kind) {
	case HDF_KEYS:
		field->keymap = hdf_keymap;
		break;
	case HDF_AXIS:
		field->keymap = NULL;
		field->maximum = 127;
		break;
	case HDF_VENDOR:
		break;
	}
	guard(mutex)(&hdf_mutex);
	list_add_tail(&field->node, &hdf_fields);
	return 0;
}

static int hdf_transfer(const u8 *report, size_t len)
{
	hdf_last_crc = crc32(~0, report, len);
	usleep_range(1000, 1200);
	return 0;
}

static long hdf_set_feature(unsigned long arg)
{
	u8 report[HDF_MAX_FEATURE];
	struct hdf_field *field;

	guard(mutex)(&hdf_mutex);
	list_for_each_entry(field, &hdf_fields, node) {
		if (field->id != ARG_BYTE(arg, 0))
			continue;
		report[0] = field->id;
		memset(report + 1, ARG_BYTE(arg, 1), field->size);
		return hdf_transfer(report, field->size + 1);
	}
	return -ENOENT;
}

static void hdf_scan_items(const char *items, size_t len)
{
	u8 at;

	hdf_collections = 0;
	hdf_items = 0;
	for (at = 0; at < len; at += 1 + (items[at] & 3)) {
		if ((items[at] & 0x7c) == 0x60)
			hdf_collections++;
		hdf_items++;
	}
}

static long hdf_load_descriptor(unsigned long arg)
{
	char *items = strndup_user((const char __user *)arg, HDF_MAX_DESCRIPTOR);

	if (IS_ERR(items))
		return PTR_ERR(items);
	mutex_lock(&hdf_mutex);
	hdf_scan_items(items, strlen(items));
	mutex_unlock(&hdf_mutex);
	kfree(items);
	return 0;
}

static long hdf_get_summary(unsigned long arg)
{
	guard(mutex)(&hdf_mutex);
	return arg ? hdf_last_crc : hdf_collections << 16 | hdf_items;
}

static void hdf_report_field(struct hdf_field *field, u8 raw)
{
	s32 value = clamp_t(s32, raw, field->minimum, field->maximum);

	if (field->keymap)
		value = field->keymap[value % ARRAY_SIZE(hdf_keymap)];
	if (value != field->value)
		field->events++;
	field->value = value;
}

/* An input report. */
static ssize_t hdf_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct hdf_field *field;
	u8 *report;

	if (len > HDF_MAX_REPORT)
		return -EMSGSIZE;
	report = memdup_user(buf, len);
	if (IS_ERR(report))
		return PTR_ERR(report);
	mutex_lock(&hdf_mutex);
	list_for_each_entry(field, &hdf_fields, node) {
		if (field->offset < len)
			hdf_report_field(field, report[field->offset]);
	}
	mutex_unlock(&hdf_mutex);
	kfree(report);
	return len;
}

static const ioctl_handler_t hdf_ioctls[] = {
	hdf_add_field, hdf_set_feature, hdf_load_descriptor, hdf_get_summary,
};

DEFINE_MISC_FRONT(hdf);
module_misc_device(hdf_misc);

MODULE_DESCRIPTION("HID fields and reports");
MODULE_LICENSE("GPL");
