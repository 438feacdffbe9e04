// SPDX-License-Identifier: GPL-2.0
/* /dev/mailbox queues the messages of each open file. Its bugs strike in system calls. */
#include <linux/ctype.h>
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#define MAX_MESSAGE	2048
#define WINDOW_PAGES	4

enum {
	MAILBOX_DETACH = 100,
	MAILBOX_STOP_COUNTING,
	MAILBOX_SET_CODEC,
	MAILBOX_RECALL,
	MAILBOX_RESEND,
	MAILBOX_SET_RATE,
	MAILBOX_SHRINK,
	MAILBOX_SET_LABEL,
	MAILBOX_CHECK,
};

struct message {
	struct list_head node;
	size_t length;
	unsigned int ticks;
	char text[];
};

struct queue {
	spinlock_t lock;	/* for the list and its length */
	struct list_head messages;
	unsigned int length;
	wait_queue_head_t readers;
};

struct codec {
	const char *name;
	void (*encode)(char *text, size_t length);
};

struct session {
	struct mutex lock;	/* for the other fields */
	struct queue *queue;
	struct message *newest;
	char label[16];
	const struct codec *codec;
	unsigned int bytes_per_tick;
	struct page *window[WINDOW_PAGES];
};

struct counters {
	u64 messages, bytes;
};

static struct mailbox {
	atomic_t sessions;
	struct counters *counters;
} *mailbox;

static void encode_upper(char *text, size_t length)
{
	for (size_t i = 0; i < length; i++)
		text[i] = toupper(text[i]);
}

static void encode_delta(char *text, size_t length)
{
	while (length-- > 1)
		text[length] -= text[length - 1];
}

static const struct codec codecs[] = { { "upper", encode_upper }, { "delta", encode_delta } };

static noinline const struct codec *mailbox_find_codec(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(codecs); i++) {
		if (sysfs_streq(name, codecs[i].name))
			return &codecs[i];
	}
	return ERR_PTR(-ENOENT);
}

static noinline int mailbox_set_codec(struct session *session, const char *name)
{
	const struct codec *codec = mailbox_find_codec(name);

	/* The bug: a failure is not NULL. */
	if (!codec)
		return -EINVAL;
	session->codec = codec;
	return 0;
}

static void mailbox_empty(struct queue *queue)
{
	struct message *message, *next;

	list_for_each_entry_safe(message, next, &queue->messages, node)
		kfree(message);
}

/* The bug: nothing else expects a session without a queue. */
static noinline void mailbox_detach(struct session *session)
{
	struct queue *queue = session->queue;

	session->queue = NULL;
	mailbox_empty(queue);
	kfree(queue);
}

/* The bug: readers go on counting. */
static noinline void mailbox_stop_counting(void)
{
	kfree(mailbox->counters);
	mailbox->counters = NULL;
}

/* The bug: the same message can be recalled twice. */
static noinline void mailbox_recall(struct session *session)
{
	guard(spinlock)(&session->queue->lock);
	list_del(&session->newest->node);
	session->queue->length--;
}

/* The bug: the message may still be queued. */
static noinline void mailbox_resend(struct session *session)
{
	guard(spinlock)(&session->queue->lock);
	list_add(&session->newest->node, &session->queue->messages);
	session->queue->length++;
}

static noinline void mailbox_check(struct queue *queue)
{
	struct list_head *node;

	guard(spinlock)(&queue->lock);
	list_for_each(node, &queue->messages)
		BUG_ON(node->next->prev != node);
}

static noinline int mailbox_set_rate(struct session *session, const char *text)
{
	unsigned int per_second;

	if (kstrtouint(text, 0, &per_second) || !per_second)
		return -EINVAL;
	/* The bug: a low rate rounds to 0. */
	session->bytes_per_tick = per_second / HZ;
	return 0;
}

/* The bug: the pages can still be mapped. */
static noinline void mailbox_shrink(struct session *session)
{
	for (int i = 1; i < WINDOW_PAGES; i++) {
		put_page(session->window[i]);
		session->window[i] = NULL;
	}
}

/* The bug: the label can be longer than its field. */
static noinline void mailbox_set_label(struct session *session, const char *text)
{
	memcpy(session->label, text, strlen(text));
}

static long mailbox_command(struct session *session, unsigned int command, const char *text)
{
	guard(mutex)(&session->lock);
	switch (command) {
	case MAILBOX_DETACH:
		mailbox_detach(session);
		return 0;
	case MAILBOX_STOP_COUNTING:
		mailbox_stop_counting();
		return 0;
	case MAILBOX_SET_CODEC:
		return mailbox_set_codec(session, text);
	case MAILBOX_RECALL:
		mailbox_recall(session);
		return 0;
	case MAILBOX_RESEND:
		mailbox_resend(session);
		return 0;
	case MAILBOX_SET_RATE:
		return mailbox_set_rate(session, text);
	case MAILBOX_SHRINK:
		mailbox_shrink(session);
		return 0;
	case MAILBOX_SET_LABEL:
		mailbox_set_label(session, text);
		return 0;
	case MAILBOX_CHECK:
		mailbox_check(session->queue);
		return 0;
	default:
		return -ENOTTY;
	}
}

static long mailbox_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	char *text = strndup_user((const char __user *)argument, 64);
	long err;

	if (IS_ERR(text))
		return PTR_ERR(text);
	err = mailbox_command(file->private_data, command, text);
	kfree(text);
	return err;
}

static noinline void mailbox_post(struct queue *queue, struct message *message)
{
	scoped_guard(spinlock, &queue->lock) {
		list_add_tail(&message->node, &queue->messages);
		queue->length++;
	}
	wake_up_interruptible(&queue->readers);
}

static ssize_t mailbox_write(struct file *file, const char __user *from, size_t length, loff_t *at)
{
	struct session *session = file->private_data;
	struct message *message;

	length = min_t(size_t, length, MAX_MESSAGE);
	message = kmalloc(struct_size(message, text, length), GFP_KERNEL);
	if (!message)
		return -ENOMEM;
	if (copy_from_user(message->text, from, length)) {
		kfree(message);
		return -EFAULT;
	}
	message->length = length;

	guard(mutex)(&session->lock);
	session->codec->encode(message->text, length);
	message->ticks = DIV_ROUND_UP(length, session->bytes_per_tick);
	mailbox_post(session->queue, message);
	session->newest = message;
	return length;
}

static ssize_t mailbox_read(struct file *file, char __user *to, size_t length, loff_t *at)
{
	struct session *session = file->private_data;
	struct message *message __free(kfree) = NULL;

	guard(mutex)(&session->lock);
	scoped_guard(spinlock, &session->queue->lock) {
		message = list_first_entry_or_null(&session->queue->messages, struct message, node);
		if (!message)
			return 0;
		list_del(&message->node);
		session->queue->length--;
	}
	length = min(length, message->length);
	if (copy_to_user(to, message->text, length))
		return -EFAULT;
	mailbox->counters->messages++;
	mailbox->counters->bytes += length;
	return length;
}

static __poll_t mailbox_poll(struct file *file, poll_table *table)
{
	struct session *session = file->private_data;

	poll_wait(file, &session->queue->readers, table);
	return READ_ONCE(session->queue->length) ? EPOLLIN : 0;
}

static vm_fault_t mailbox_fault(struct vm_fault *fault)
{
	struct session *session = fault->vma->vm_file->private_data;

	if (fault->pgoff >= WINDOW_PAGES)
		return VM_FAULT_SIGBUS;
	guard(mutex)(&session->lock);
	fault->page = session->window[fault->pgoff];
	get_page(fault->page);
	return 0;
}

static int mailbox_mmap(struct file *file, struct vm_area_struct *vma)
{
	static const struct vm_operations_struct operations = { .fault = mailbox_fault };

	vma->vm_ops = &operations;
	return 0;
}

static int mailbox_open(struct inode *inode, struct file *file)
{
	struct session *session = kzalloc(sizeof(*session), GFP_KERNEL | __GFP_NOFAIL);
	struct queue *queue = kzalloc(sizeof(*queue), GFP_KERNEL | __GFP_NOFAIL);

	spin_lock_init(&queue->lock);
	INIT_LIST_HEAD(&queue->messages);
	init_waitqueue_head(&queue->readers);
	mutex_init(&session->lock);
	session->queue = queue;
	session->codec = &codecs[0];
	session->bytes_per_tick = 64;
	for (int i = 0; i < WINDOW_PAGES; i++)
		session->window[i] = alloc_page(GFP_KERNEL | __GFP_ZERO | __GFP_NOFAIL);
	atomic_inc(&mailbox->sessions);
	file->private_data = session;
	return 0;
}

static int mailbox_release(struct inode *inode, struct file *file)
{
	struct session *session = file->private_data;

	mailbox_detach(session);
	for (int i = 0; i < WINDOW_PAGES; i++)
		put_page(session->window[i]);
	atomic_dec(&mailbox->sessions);
	kfree(session);
	return 0;
}

static const struct file_operations mailbox_operations = {
	.owner = THIS_MODULE,
	.open = mailbox_open,
	.release = mailbox_release,
	.read = mailbox_read,
	.write = mailbox_write,
	.poll = mailbox_poll,
	.mmap = mailbox_mmap,
	.unlocked_ioctl = mailbox_ioctl,
};

static struct miscdevice mailbox_device = { MISC_DYNAMIC_MINOR, "mailbox", &mailbox_operations };

static int __init mailbox_init(void)
{
	mailbox = kzalloc(sizeof(*mailbox), GFP_KERNEL | __GFP_NOFAIL);
	mailbox->counters = kzalloc(sizeof(*mailbox->counters), GFP_KERNEL | __GFP_NOFAIL);
	return misc_register(&mailbox_device);
}
module_init(mailbox_init);

MODULE_DESCRIPTION("A message queue with bugs");
MODULE_LICENSE("GPL");
