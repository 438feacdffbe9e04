// SPDX-License-Identifier: GPL-2.0
/* Keys and values that a guest shares with its host. */
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#define KVP_FIRST_IOCTL	100
#define KVP_KEY		16
#define KVP_MAX_TEXT	1024
#define KVP_MAGIC	"KVP1"

enum kvp_type { KVP_EMPTY, KVP_STRING, KVP_NUMBER };

struct kvp_record {
	union {
		char *string;
		u64 number;
	};
	enum kvp_type type;
	unsigned int version;
	char key[KVP_KEY];
};

struct kvp_pool {
	struct kvp_record *records;
	unsigned int count, room;
	/* What a watcher is told about. */
	struct kvp_record *watched;
	char *staged;
};

struct kvp_session {
	struct kvp_pool *pool;
	unsigned int position;
	char line[160];
};

static struct kvp_pool kvp_pool;
static DEFINE_MUTEX(kvp_mutex);

static struct kvp_record *kvp_find(struct kvp_pool *pool, const char *key)
{
	for (unsigned int i = 0; i < pool->count; i++) {
		if (!strcmp(pool->records[i].key, key))
			return &pool->records[i];
	}
	return NULL;
}

static int kvp_grow(struct kvp_pool *pool)
{
	unsigned int room = max(2 * pool->room, 8U);
	struct kvp_record *records;

	records = krealloc_array(pool->records, room, sizeof(*records), GFP_KERNEL);
	if (!records)
		return -ENOMEM;
	pool->records = records;
	pool->room = room;
	return 0;
}

static struct kvp_record *kvp_find_or_add(struct kvp_pool *pool, const char *key)
{
	struct kvp_record *record = kvp_find(pool, key);

	if (record)
		return record;
	if (pool->count == pool->room && kvp_grow(pool))
		return NULL;
	record = &pool->records[pool->count++];
	memset(record, 0, sizeof(*record));
	strscpy(record->key, key);
	return record;
}

static long kvp_set_string(struct kvp_pool *pool, char *text)
{
	const char *key = strsep(&text, ":");
	struct kvp_record *record;
	char *string;

	if (!text)
		return -EINVAL;
	record = kvp_find_or_add(pool, key);
	if (!record)
		return -ENOMEM;
	string = kstrdup(text, GFP_KERNEL);
	if (!string)
		return -ENOMEM;
	if (record->type == KVP_STRING)
		kfree(record->string);
	record->string = string;
	record->type = KVP_STRING;
	record->version++;
	return 0;
}

static long kvp_set_number(struct kvp_pool *pool, char *text)
{
	const char *key = strsep(&text, ":");
	struct kvp_record *record;
	u64 number;

	if (!text || kstrtou64(text, 0, &number))
		return -EINVAL;
	record = kvp_find_or_add(pool, key);
	if (!record)
		return -ENOMEM;
	if (record->type == KVP_STRING)
		kfree(record->string);
	else
		record->type = KVP_NUMBER;
	record->number = number;
	record->version++;
	return 0;
}

static long kvp_watch(struct kvp_pool *pool, char *key)
{
	pool->watched = kvp_find(pool, key);
	return pool->watched ? 0 : -ENOENT;
}

static long kvp_watched_size(struct kvp_pool *pool, char *unused)
{
	const struct kvp_record *record = pool->watched;

	if (!record)
		return -ENOENT;
	return record->type == KVP_NUMBER ? sizeof(record->number) : strlen(record->string);
}

static long kvp_stage(struct kvp_pool *pool, char *text)
{
	if (pool->staged)
		return -EBUSY;
	pool->staged = kstrdup(text, GFP_KERNEL);
	return pool->staged ? 0 : -ENOMEM;
}

static long kvp_commit(struct kvp_pool *pool, char *unused)
{
	char *rest = pool->staged, *pair;
	long error = 0;

	if (!rest)
		return -ENODATA;
	if (strcmp(strsep(&rest, "/"), KVP_MAGIC)) {
		kfree(pool->staged);
		return -EPROTO;
	}
	while (!error && (pair = strsep(&rest, "/")))
		error = kvp_set_string(pool, pair);
	kfree(pool->staged);
	pool->staged = NULL;
	return error;
}

static long kvp_roll_back(struct kvp_pool *pool, char *unused)
{
	kfree(pool->staged);
	pool->staged = NULL;
	return 0;
}

static long (*const kvp_ioctls[])(struct kvp_pool *, char *) = {
	kvp_set_string, kvp_set_number, kvp_watch, kvp_watched_size, kvp_stage, kvp_commit,
	kvp_roll_back,
};

static long kvp_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct kvp_session *session = file->private_data;
	static char text[KVP_MAX_TEXT];
	long length;

	cmd -= KVP_FIRST_IOCTL;
	if (cmd >= ARRAY_SIZE(kvp_ioctls))
		return -ENOTTY;
	guard(mutex)(&kvp_mutex);
	length = strncpy_from_user(text, (const char __user *)arg, sizeof(text));
	if (length < 0)
		return length;
	if (length == sizeof(text))
		return -E2BIG;
	return kvp_ioctls[cmd](session->pool, text);
}

/* Gives the next record, and begins again after the last. */
static ssize_t kvp_read(struct file *file, char __user *data, size_t count, loff_t *pos)
{
	struct kvp_session *session = file->private_data;
	const struct kvp_record *record;
	size_t length;

	guard(mutex)(&kvp_mutex);
	if (!session->pool->count)
		return 0;
	record = &session->pool->records[session->position++ % session->pool->count];
	if (record->type == KVP_STRING)
		length = scnprintf(session->line, sizeof(session->line), "%s:%s\n", record->key,
				   record->string);
	else
		length = scnprintf(session->line, sizeof(session->line), "%s:%llu\n", record->key,
				   record->number);
	length = min(length, count);
	return copy_to_user(data, session->line, length) ? -EFAULT : length;
}

static int kvp_open(struct inode *inode, struct file *file)
{
	struct kvp_session *session = kzalloc(sizeof(*session), GFP_KERNEL);

	if (!session)
		return -ENOMEM;
	session->pool = &kvp_pool;
	file->private_data = session;
	return 0;
}

static int kvp_release(struct inode *inode, struct file *file)
{
	kfree(file->private_data);
	return 0;
}

static const struct file_operations kvp_fops = {
	.owner = THIS_MODULE,
	.open = kvp_open,
	.release = kvp_release,
	.read = kvp_read,
	.unlocked_ioctl = kvp_ioctl,
};

static struct miscdevice kvp_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "kvpool",
	.fops = &kvp_fops,
};
module_misc_device(kvp_device);

MODULE_DESCRIPTION("Keys and values that a guest shares with its host");
MODULE_LICENSE("GPL");
