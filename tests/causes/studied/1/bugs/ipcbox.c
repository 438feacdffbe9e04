// SPDX-License-Identifier: GPL-2.0
/* A mailbox to a coprocessor. */
#include "commands.h"

#define IPCBOX_SLOT	128

struct ipcbox_message {
	struct list_head link;
	u32 len, sequence;
	char text[];
};

static DEFINE_MUTEX(ipcbox_lock);
static LIST_HEAD(ipcbox_queue);
static struct kmem_cache *ipcbox_cache;
static u32 ipcbox_sequence;
static bool ipcbox_running;

static ssize_t ipcbox_write(struct file *file, const char __user *from, size_t len, loff_t *pos)
{
	struct ipcbox_message *message;

	if (len > IPCBOX_SLOT)
		return -EMSGSIZE;
	message = kmem_cache_alloc(ipcbox_cache, GFP_KERNEL);
	if (!message)
		return -ENOMEM;
	if (copy_from_user(message->text, from, len)) {
		kmem_cache_free(ipcbox_cache, message);
		return -EFAULT;
	}
	message->len = len;
	guard(mutex)(&ipcbox_lock);
	message->sequence = ipcbox_sequence++;
	list_add_tail(&message->link, &ipcbox_queue);
	return len;
}

static ssize_t ipcbox_read(struct file *file, char __user *to, size_t len, loff_t *pos)
{
	struct ipcbox_message *message;
	ssize_t result;

	guard(mutex)(&ipcbox_lock);
	message = list_first_entry_or_null(&ipcbox_queue, struct ipcbox_message, link);
	if (!message)
		return 0;
	list_del(&message->link);
	len = min_t(size_t, len, message->len);
	result = copy_to_user(to, message->text, len) ? -EFAULT : len;
	kmem_cache_free(ipcbox_cache, message);
	return result;
}

static long ipcbox_backlog(struct file *file, unsigned long arg)
{
	struct ipcbox_message *message;
	long bytes = 0;

	guard(mutex)(&ipcbox_lock);
	list_for_each_entry(message, &ipcbox_queue, link)
		bytes += message->len;
	return bytes;
}

static long ipcbox_purge(struct file *file, unsigned long arg)
{
	struct ipcbox_message *message, *next;
	LIST_HEAD(doomed);

	mutex_lock(&ipcbox_lock);
	list_splice(&ipcbox_queue, &doomed);
	mutex_unlock(&ipcbox_lock);
	list_for_each_entry_safe(message, next, &doomed, link) {
		list_del(&message->link);
		kmem_cache_free(ipcbox_cache, message);
	}
	return 0;
}

static void ipcbox_handshake(struct work_struct *work)
{
	/* The firmware takes this long to start. */
	msleep(20);
	guard(mutex)(&ipcbox_lock);
	ipcbox_sequence = 0;
	ipcbox_running = true;
}

static DECLARE_WORK(ipcbox_work, ipcbox_handshake);

static long ipcbox_boot(struct file *file, unsigned long arg)
{
	guard(mutex)(&ipcbox_lock);
	if (ipcbox_running)
		return -EALREADY;
	schedule_work(&ipcbox_work);
	return 0;
}

static long ipcbox_halt(struct file *file, unsigned long arg)
{
	guard(mutex)(&ipcbox_lock);
	cancel_work_sync(&ipcbox_work);
	ipcbox_running = false;
	return 0;
}

static const command_fn ipcbox_commands[] = {
	ipcbox_backlog,
	ipcbox_purge,
	ipcbox_boot,
	ipcbox_halt,
};

static long ipcbox_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	return run_numbered(ipcbox_commands, ARRAY_SIZE(ipcbox_commands), file, cmd, arg);
}

static const struct file_operations ipcbox_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = ipcbox_ioctl,
	.read = ipcbox_read,
	.write = ipcbox_write,
};

static struct miscdevice ipcbox_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "ipcbox",
	.fops = &ipcbox_fops,
};

static int __init ipcbox_init(void)
{
	int error;

	ipcbox_cache = kmem_cache_create("ipcbox", IPCBOX_SLOT, 0, SLAB_NO_MERGE, NULL);
	if (!ipcbox_cache)
		return -ENOMEM;
	error = misc_register(&ipcbox_device);
	if (error)
		kmem_cache_destroy(ipcbox_cache);
	return error;
}
module_init(ipcbox_init);

MODULE_DESCRIPTION("A mailbox to a coprocessor");
MODULE_LICENSE("GPL");
