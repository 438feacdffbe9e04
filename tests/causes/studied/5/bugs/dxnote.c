// SPDX-License-Identifier: GPL-2.0
/* Keeps the most recent messages that were written to it. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/string.h>

#define DXNOTE_SLOTS	256

static DEFINE_MUTEX(dxnote_mutex);
static char *dxnote_ring[DXNOTE_SLOTS];
static unsigned int dxnote_next;

static ssize_t dxnote_write(struct file *file, const char __user *from, size_t size, loff_t *pos)
{
	char *text;

	if (size >= PAGE_SIZE)
		return -EMSGSIZE;
	text = memdup_user_nul(from, size);
	if (IS_ERR(text))
		return PTR_ERR(text);
	mutex_lock(&dxnote_mutex);
	swap(text, dxnote_ring[dxnote_next++ % DXNOTE_SLOTS]);
	mutex_unlock(&dxnote_mutex);
	kfree(text);
	return size;
}

static const struct file_operations dxnote_fops = {
	.owner = THIS_MODULE,
	.write = dxnote_write,
};

static struct miscdevice dxnote_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "dxnote",
	.fops = &dxnote_fops,
};
module_misc_device(dxnote_device);

MODULE_DESCRIPTION("Message ring");
MODULE_LICENSE("GPL");
