// SPDX-License-Identifier: GPL-2.0
/* Firmware variables, kept in an image of the flash. */
#include <linux/crc32.h>
#include <linux/ctype.h>
#include <linux/mm.h>
#include <linux/string.h>
#include <linux/vmalloc.h>
#include "ctldev.h"

#define EFISTORE_NAME_MAX	128
#define EFISTORE_DEFAULT_SIZE	32

struct efistore_record {
	u32 size, crc;
	u8 data[];
};

struct efistore_var {
	struct list_head node;
	char *name;
	struct efistore_record *record;
	unsigned long number, reads;
};

static DEFINE_MUTEX(efistore_mutex);
static LIST_HEAD(efistore_vars);
static void *efistore_image;
static size_t efistore_used, efistore_capacity;
static unsigned long efistore_last_number;
/* What read() returns. */
static struct efistore_record *efistore_selected;

static struct efistore_var *efistore_find(unsigned long number)
{
	struct efistore_var *var;

	list_for_each_entry(var, &efistore_vars, node) {
		if (var->number == number)
			return var;
	}
	return NULL;
}

static int efistore_grow(size_t needed)
{
	size_t capacity = PAGE_ALIGN(2 * needed);
	void *image = vzalloc(capacity);
	struct efistore_var *var;

	if (!image)
		return -ENOMEM;
	if (efistore_image)
		memcpy(image, efistore_image, efistore_used);
	list_for_each_entry(var, &efistore_vars, node)
		var->record = image + ((void *)var->record - efistore_image);
	vfree(efistore_image);
	efistore_image = image;
	efistore_capacity = capacity;
	return 0;
}

static struct efistore_record *efistore_append(u32 size)
{
	struct efistore_record *record;
	size_t span = ALIGN(struct_size(record, data, size), 8);

	if (efistore_used + span > efistore_capacity && efistore_grow(efistore_used + span))
		return NULL;
	record = efistore_image + efistore_used;
	efistore_used += span;
	record->size = size;
	memset(record->data, 0xff, size);
	return record;
}

/* Makes a name that can stand in a path and in a list of options. */
static char *efistore_escape(const char *raw)
{
	size_t size = 1;
	const char *in;
	char *name, *out;

	for (in = raw; *in; in++)
		size += *in == '/' || *in == '%' ? 3 : 1;
	name = kmalloc(size, GFP_KERNEL);
	if (!name)
		return NULL;
	for (in = raw, out = name; *in; in++) {
		if (isalnum(*in) || *in == '-') {
			*out++ = *in;
		} else {
			*out++ = '%';
			out = hex_byte_pack(out, *in);
		}
	}
	*out = '\0';
	return name;
}

static ssize_t efistore_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	char raw[EFISTORE_NAME_MAX] = "";
	struct efistore_var *var;

	if (len >= sizeof(raw))
		return -ENAMETOOLONG;
	if (copy_from_user(raw, buf, len))
		return -EFAULT;
	guard(mutex)(&efistore_mutex);
	var = kzalloc(sizeof(*var), GFP_KERNEL);
	if (!var)
		return -ENOMEM;
	var->name = efistore_escape(raw);
	var->record = efistore_append(EFISTORE_DEFAULT_SIZE);
	if (!var->name || !var->record) {
		kfree(var->name);
		kfree(var);
		return -ENOMEM;
	}
	var->number = ++efistore_last_number;
	list_add_tail(&var->node, &efistore_vars);
	return len;
}

static ssize_t efistore_read(struct file *file, char __user *buf, size_t len, loff_t *pos)
{
	guard(mutex)(&efistore_mutex);
	if (!efistore_selected)
		return -ENOENT;
	len = min_t(size_t, len, efistore_selected->size);
	return copy_to_user(buf, efistore_selected->data, len) ? -EFAULT : len;
}

static int efistore_select(unsigned int id, unsigned long number)
{
	struct efistore_var *var = efistore_find(number);

	if (!var)
		return -ENOENT;
	var->reads++;
	efistore_selected = var->record;
	return 0;
}

static int efistore_delete(unsigned int id, unsigned long number)
{
	struct efistore_var *var = efistore_find(number);

	if (!var)
		return -ENOENT;
	if (efistore_selected == var->record)
		efistore_selected = NULL;
	list_del(&var->node);
	kfree(var->name);
	kfree(var);
	return 0;
}

static int efistore_replace(unsigned int number, unsigned long size)
{
	struct efistore_var *var = efistore_find(number);
	struct efistore_record *record;

	if (!var || size > U16_MAX)
		return -EINVAL;
	record = efistore_append(size);
	if (!record)
		return -ENOMEM;
	var->record = record;
	return 0;
}

/* Takes a signature of @len bytes off the end. */
static int efistore_strip(unsigned int number, unsigned long len)
{
	struct efistore_var *var = efistore_find(number);

	if (!var || len > struct_size(var->record, data, var->record->size))
		return -EINVAL;
	var->record->size -= len;
	return 0;
}

static int efistore_commit(unsigned int id, unsigned long unused)
{
	struct efistore_var *var;

	list_for_each_entry(var, &efistore_vars, node)
		var->record->crc = crc32_le(~0, var->record->data, var->record->size);
	return 0;
}

static const ctldev_op efistore_ops[] = {
	efistore_select, efistore_delete, efistore_replace, efistore_strip, efistore_commit,
};

DEFINE_CTLDEV(efistore, &efistore_mutex, .read = efistore_read, .write = efistore_write);

static int __init efistore_init(void)
{
	return misc_register(&efistore_misc);
}
module_init(efistore_init);

MODULE_DESCRIPTION("Firmware variables, kept in an image of the flash");
MODULE_LICENSE("GPL");
