// SPDX-License-Identifier: GPL-2.0
/* The request queue of a block device whose server runs in user space. */
#include <linux/delay.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/uaccess.h>
#include <linux/workqueue.h>

#define UBQ_DEPTH	32
#define UBQ_MAX_DATA	1024

enum { UBQ_FETCH = 100, UBQ_COMMIT, UBQ_FLUSH, UBQ_ABORT, UBQ_TIMEOUT, UBQ_BACKING, UBQ_PROTECT };

struct ubq_integrity {
	u32 guard;
	u32 reference;
};

struct ubq_request {
	struct list_head node;
	unsigned int tag;
	unsigned int len;
	u64 sector;
	unsigned long deadline;
	void (*end_io)(struct ubq_request *rq, int status);
	void *data;
	struct ubq_integrity *integrity;
	u64 start_ns;
};

static DEFINE_SPINLOCK(ubq_lock);
static LIST_HEAD(ubq_pending);
static LIST_HEAD(ubq_started);
static struct ubq_request *ubq_tags[UBQ_DEPTH];
static unsigned long ubq_timeout = 30 * HZ;
static bool ubq_protect;
static u64 ubq_next_sector;
static char ubq_backing[128];
static atomic_long_t ubq_written, ubq_flushes, ubq_errors;

static void ubq_end_write(struct ubq_request *rq, int status)
{
	atomic_long_add(status ? 1 : rq->len, status ? &ubq_errors : &ubq_written);
	kfree(rq->data);
}

static void ubq_end_flush(struct ubq_request *rq, int status)
{
	atomic_long_inc(status ? &ubq_errors : &ubq_flushes);
}

static void ubq_finish(struct ubq_request *rq, int status)
{
	if (rq->integrity) {
		if (!status && rq->integrity->reference != lower_32_bits(rq->sector))
			status = -EILSEQ;
		kfree(rq->integrity);
	}
	rq->end_io(rq, status);
	kfree(rq);
}

static int ubq_enqueue(struct ubq_request *rq)
{
	guard(spinlock)(&ubq_lock);
	for (unsigned int tag = 0; tag < UBQ_DEPTH; tag++) {
		if (ubq_tags[tag])
			continue;
		rq->tag = tag;
		rq->start_ns = ktime_get_ns();
		ubq_tags[tag] = rq;
		list_add_tail(&rq->node, &ubq_pending);
		return 0;
	}
	return -EBUSY;
}

static void ubq_timeout_work(struct work_struct *work)
{
	struct ubq_request *rq, *next;

	guard(spinlock)(&ubq_lock);
	list_for_each_entry_safe(rq, next, &ubq_started, node) {
		if (time_before(jiffies, rq->deadline))
			continue;
		list_del(&rq->node);
		ubq_finish(rq, -ETIMEDOUT);
	}
	if (!list_empty(&ubq_started))
		schedule_delayed_work(to_delayed_work(work), ubq_timeout);
}

static DECLARE_DELAYED_WORK(ubq_watchdog, ubq_timeout_work);

static long ubq_fetch(unsigned long arg)
{
	struct ubq_request *rq;

	guard(spinlock)(&ubq_lock);
	rq = list_first_entry_or_null(&ubq_pending, struct ubq_request, node);
	if (!rq)
		return -EAGAIN;
	rq->deadline = jiffies + ubq_timeout;
	list_move_tail(&rq->node, &ubq_started);
	mod_delayed_work(system_wq, &ubq_watchdog, ubq_timeout);
	return rq->tag;
}

static long ubq_commit(unsigned long tag)
{
	struct ubq_request *rq;

	if (tag >= UBQ_DEPTH)
		return -EINVAL;
	spin_lock(&ubq_lock);
	rq = ubq_tags[tag];
	if (rq) {
		ubq_tags[tag] = NULL;
		list_del(&rq->node);
	}
	spin_unlock(&ubq_lock);
	if (!rq)
		return -ENOENT;
	ubq_finish(rq, 0);
	return 0;
}

static long ubq_flush(unsigned long arg)
{
	struct ubq_request *rq = kmalloc(sizeof(*rq), GFP_KERNEL);
	int err;

	if (!rq)
		return -ENOMEM;
	rq->len = 0;
	rq->sector = 0;
	rq->data = NULL;
	rq->end_io = ubq_end_flush;
	err = ubq_enqueue(rq);
	if (err)
		kfree(rq);
	return err;
}

static long ubq_abort(unsigned long arg)
{
	struct ubq_request *rq, *next;

	spin_lock(&ubq_lock);
	list_for_each_entry_safe(rq, next, &ubq_started, node) {
		list_del(&rq->node);
		ubq_tags[rq->tag] = NULL;
		spin_unlock(&ubq_lock);
		/* Let the server's copy of the data come to an end. */
		msleep(20);
		ubq_finish(rq, -EIO);
		spin_lock(&ubq_lock);
	}
	spin_unlock(&ubq_lock);
	return 0;
}

static long ubq_set_timeout(unsigned long arg)
{
	ubq_timeout = max(msecs_to_jiffies(arg), 1UL);
	return 0;
}

static long ubq_set_backing(unsigned long arg)
{
	char *path = strndup_user((const char __user *)arg, sizeof(ubq_backing));

	if (IS_ERR(path))
		return PTR_ERR(path);
	scoped_guard(spinlock, &ubq_lock)
		strscpy(ubq_backing, path);
	kfree(path);
	return 0;
}

static long ubq_set_protect(unsigned long arg)
{
	ubq_protect = arg;
	return 0;
}

static long (*const ubq_commands[])(unsigned long) = {
	ubq_fetch, ubq_commit, ubq_flush, ubq_abort, ubq_set_timeout, ubq_set_backing,
	ubq_set_protect,
};

static long ubq_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	if (cmd < UBQ_FETCH || cmd > UBQ_PROTECT)
		return -ENOTTY;
	return ubq_commands[cmd - UBQ_FETCH](arg);
}

static ssize_t ubq_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct ubq_request *rq;
	int err;

	if (len > UBQ_MAX_DATA)
		return -EINVAL;
	rq = kzalloc(sizeof(*rq), GFP_KERNEL);
	if (!rq)
		return -ENOMEM;
	rq->data = memdup_user(buf, len);
	if (IS_ERR(rq->data)) {
		err = PTR_ERR(rq->data);
		kfree(rq);
		return err;
	}
	rq->len = len;
	rq->end_io = ubq_end_write;
	scoped_guard(spinlock, &ubq_lock)
		rq->sector = ubq_next_sector++;
	if (ubq_protect)
		rq->integrity = kzalloc(sizeof(*rq->integrity), GFP_KERNEL);
	if (rq->integrity)
		rq->integrity->reference = rq->sector;
	err = ubq_enqueue(rq);
	if (err)
		ubq_finish(rq, err);
	return err ?: len;
}

static ssize_t ubq_read(struct file *file, char __user *buf, size_t len, loff_t *pos)
{
	char text[sizeof(ubq_backing)];

	scoped_guard(spinlock, &ubq_lock)
		strscpy(text, ubq_backing);
	return simple_read_from_buffer(buf, len, pos, text, strlen(text));
}

static const struct file_operations ubq_fops = {
	.owner = THIS_MODULE,
	.read = ubq_read,
	.write = ubq_write,
	.unlocked_ioctl = ubq_ioctl,
};

static struct miscdevice ubq_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "ubdqueue",
	.fops = &ubq_fops,
};
module_misc_device(ubq_device);

MODULE_DESCRIPTION("Request queue of a user-space block device");
MODULE_LICENSE("GPL");
