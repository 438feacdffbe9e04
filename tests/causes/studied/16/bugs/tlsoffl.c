// SPDX-License-Identifier: GPL-2.0
/* Keys, resumable sessions and the record queue of a TLS offload engine. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/refcount.h>
#include <linux/slab.h>
#include <linux/timer.h>
#include <linux/uaccess.h>

#define TLO_MAX_RECORD	1024

enum { TLO_REKEY = 100, TLO_NEW_SESSION, TLO_RESUME, TLO_INVALIDATE };

struct tlo_key {
	u32 schedule[120];
	unsigned int bits;
};

struct tlo_session {
	refcount_t ref;
	u8 id;
	struct list_head node;
	struct timer_list lifetime;
	u64 records;
	u8 ticket[272];
};

struct tlo_record {
	struct list_head node;
	unsigned int len;
	u8 data[];
};

struct tlo_context {
	struct tlo_key *key;
	struct tlo_session *session;
};

static DEFINE_MUTEX(tlo_mutex);
static LIST_HEAD(tlo_records);
static DEFINE_SPINLOCK(tlo_cache_lock);
static LIST_HEAD(tlo_cache);
static struct kmem_cache *tlo_session_slab;

static void tlo_session_put(struct tlo_session *session)
{
	if (!session || !refcount_dec_and_test(&session->ref))
		return;
	timer_shutdown(&session->lifetime);
	kmem_cache_free(tlo_session_slab, session);
}

static void tlo_session_expire(struct timer_list *timer)
{
	struct tlo_session *session = from_timer(session, timer, lifetime);

	spin_lock(&tlo_cache_lock);
	if (!list_empty(&session->node))
		list_del_init(&session->node);
	spin_unlock(&tlo_cache_lock);
	tlo_session_put(session);
}

static struct tlo_session *tlo_session_find(u8 id)
{
	struct tlo_session *session;

	list_for_each_entry(session, &tlo_cache, node) {
		if (session->id == id)
			return session;
	}
	return NULL;
}

static long tlo_rekey(struct tlo_context *ctx, unsigned long arg)
{
	unsigned int bits = arg & 0xfff;
	struct tlo_key *key;

	kfree_sensitive(ctx->key);
	if (bits != 128 && bits != 256)
		return -EINVAL;
	key = kmalloc(sizeof(*key), GFP_KERNEL);
	ctx->key = key;
	if (!key)
		return -ENOMEM;
	key->bits = bits;
	for (int i = 0; i < ARRAY_SIZE(key->schedule); i++)
		key->schedule[i] = rol32(arg >> 12, i % 32) ^ i;
	return 0;
}

/* The low byte names the session. The rest is its lifetime in milliseconds. */
static long tlo_new_session(struct tlo_context *ctx, unsigned long arg)
{
	struct tlo_session *session = kmem_cache_zalloc(tlo_session_slab, GFP_KERNEL);

	if (!session)
		return -ENOMEM;
	refcount_set(&session->ref, 1);
	session->id = arg;
	timer_setup(&session->lifetime, tlo_session_expire, 0);
	guard(spinlock_bh)(&tlo_cache_lock);
	list_add(&session->node, &tlo_cache);
	mod_timer(&session->lifetime, jiffies + msecs_to_jiffies(arg >> 8));
	return 0;
}

static long tlo_resume(struct tlo_context *ctx, unsigned long arg)
{
	struct tlo_session *session;

	guard(spinlock_bh)(&tlo_cache_lock);
	session = tlo_session_find(arg);
	if (!session)
		return -ENOENT;
	refcount_inc(&session->ref);
	tlo_session_put(ctx->session);
	ctx->session = session;
	return 0;
}

static long tlo_invalidate(struct tlo_context *ctx, unsigned long arg)
{
	struct tlo_session *session;

	guard(spinlock_bh)(&tlo_cache_lock);
	session = tlo_session_find(arg);
	if (!session)
		return -ENOENT;
	list_del_init(&session->node);
	tlo_session_put(session);
	return 0;
}

static long (*const tlo_commands[])(struct tlo_context *, unsigned long) = {
	tlo_rekey, tlo_new_session, tlo_resume, tlo_invalidate,
};

static long tlo_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	if (cmd < TLO_REKEY || cmd > TLO_INVALIDATE)
		return -ENOTTY;
	guard(mutex)(&tlo_mutex);
	return tlo_commands[cmd - TLO_REKEY](file->private_data, arg);
}

static ssize_t tlo_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct tlo_context *ctx = file->private_data;
	struct tlo_record *record;

	if (len > TLO_MAX_RECORD)
		return -EMSGSIZE;
	guard(mutex)(&tlo_mutex);
	if (!ctx->key)
		return -ENOKEY;
	record = kmalloc(struct_size(record, data, len), GFP_KERNEL);
	if (!record)
		return -ENOMEM;
	if (copy_from_user(record->data, buf, len)) {
		kfree(record);
		return -EFAULT;
	}
	for (size_t i = 0; i < len; i++)
		record->data[i] ^= ctx->key->schedule[i % ARRAY_SIZE(ctx->key->schedule)];
	record->len = len;
	if (ctx->session)
		ctx->session->records++;
	list_add_tail(&record->node, &tlo_records);
	return len;
}

static ssize_t tlo_read(struct file *file, char __user *buf, size_t len, loff_t *pos)
{
	struct tlo_record *record;

	guard(mutex)(&tlo_mutex);
	record = list_first_entry_or_null(&tlo_records, struct tlo_record, node);
	if (!record)
		return 0;
	len = min_t(size_t, len, record->len);
	if (copy_to_user(buf, record->data, len))
		return -EFAULT;
	list_del(&record->node);
	kfree(record);
	return len;
}

static int tlo_open(struct inode *inode, struct file *file)
{
	struct tlo_context *ctx = kzalloc(sizeof(*ctx), GFP_KERNEL);

	if (!ctx)
		return -ENOMEM;
	file->private_data = ctx;
	return 0;
}

static int tlo_release(struct inode *inode, struct file *file)
{
	struct tlo_context *ctx = file->private_data;

	tlo_session_put(ctx->session);
	kfree_sensitive(ctx->key);
	kfree(ctx);
	return 0;
}

static const struct file_operations tlo_fops = {
	.owner = THIS_MODULE,
	.open = tlo_open,
	.release = tlo_release,
	.read = tlo_read,
	.write = tlo_write,
	.unlocked_ioctl = tlo_ioctl,
};

static struct miscdevice tlo_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "tlsoffl",
	.fops = &tlo_fops,
};

static int __init tlo_init(void)
{
	int err;

	tlo_session_slab = KMEM_CACHE(tlo_session, 0);
	if (!tlo_session_slab)
		return -ENOMEM;
	err = misc_register(&tlo_device);
	if (err)
		kmem_cache_destroy(tlo_session_slab);
	return err;
}
module_init(tlo_init);

MODULE_DESCRIPTION("TLS offload engine");
MODULE_LICENSE("GPL");
