// SPDX-License-Identifier: GPL-2.0
/* An engine that computes hashes. */
#include "commands.h"

struct hashacc_key {
	u64 words[4];
};

struct hashacc_session {
	const u64 *constants;
	union {
		const struct hashacc_key *key;
		u64 seed;
	};
	u64 state;
	bool keyed;
};

struct hashacc_request {
	struct list_head link;
	u64 data[160];
};

static const u64 hashacc_constants[] = { 0x9e3779b97f4a7c15, 0xc2b2ae3d27d4eb4f };
static const struct hashacc_key hashacc_keys[2] = { { { 3, 5, 7, 11 } }, { { 13, 17, 19, 23 } } };
static DEFINE_MUTEX(hashacc_lock);
static LIST_HEAD(hashacc_queue);
static struct {
	struct hashacc_session *sessions, *selected;
	unsigned int count, room;
	u64 result;
} hashacc;

static int hashacc_grow(void)
{
	unsigned int room = max(4U, 2 * hashacc.room);
	struct hashacc_session *sessions;

	sessions = krealloc_array(hashacc.sessions, room, sizeof(*sessions), GFP_KERNEL);
	if (!sessions)
		return -ENOMEM;
	hashacc.sessions = sessions;
	hashacc.room = room;
	return 0;
}

static long hashacc_add_session(struct file *file, unsigned long arg)
{
	guard(mutex)(&hashacc_lock);
	if (hashacc.count == hashacc.room && hashacc_grow())
		return -ENOMEM;
	hashacc.sessions[hashacc.count] = (struct hashacc_session){ hashacc_constants };
	return hashacc.count++;
}

static long hashacc_select(struct file *file, unsigned long number)
{
	guard(mutex)(&hashacc_lock);
	if (number >= hashacc.count)
		return -ENOENT;
	hashacc.selected = &hashacc.sessions[number];
	return 0;
}

static long hashacc_use_key(struct file *file, unsigned long number)
{
	guard(mutex)(&hashacc_lock);
	if (!hashacc.selected || number >= ARRAY_SIZE(hashacc_keys))
		return -EINVAL;
	hashacc.selected->key = &hashacc_keys[number];
	hashacc.selected->keyed = true;
	return 0;
}

static void hashacc_reseed(struct hashacc_session *session, u64 seed)
{
	session->seed = seed;
	session->state = 0;
}

static ssize_t hashacc_write(struct file *file, const char __user *from, size_t len, loff_t *pos)
{
	u64 seed;
	int error = kstrtou64_from_user(from, len, 0, &seed);

	if (error)
		return error;
	guard(mutex)(&hashacc_lock);
	if (!hashacc.selected)
		return -EINVAL;
	hashacc_reseed(hashacc.selected, seed);
	return len;
}

static long hashacc_digest(struct file *file, unsigned long word)
{
	struct hashacc_session *session;

	guard(mutex)(&hashacc_lock);
	session = hashacc.selected;
	if (!session)
		return -EINVAL;
	word ^= session->keyed ? session->key->words[word % 4] : session->seed;
	session->state = (session->state ^ word) * session->constants[word & 1];
	return (session->state ^ hashacc.result) & INT_MAX;
}

static void hashacc_pump(struct work_struct *work)
{
	struct hashacc_request *request;

	mutex_lock(&hashacc_lock);
	while (!list_empty(&hashacc_queue)) {
		request = list_first_entry(&hashacc_queue, struct hashacc_request, link);
		mutex_unlock(&hashacc_lock);
		/* The engine takes this long. */
		msleep(20);
		mutex_lock(&hashacc_lock);
		hashacc.result ^= request->data[0];
		list_del(&request->link);
		kfree(request);
	}
	mutex_unlock(&hashacc_lock);
}

static DECLARE_WORK(hashacc_work, hashacc_pump);

static long hashacc_submit(struct file *file, unsigned long word)
{
	struct hashacc_request *request = kzalloc(sizeof(*request), GFP_KERNEL);

	if (!request)
		return -ENOMEM;
	request->data[0] = word;
	guard(mutex)(&hashacc_lock);
	list_add_tail(&request->link, &hashacc_queue);
	schedule_work(&hashacc_work);
	return 0;
}

static long hashacc_cancel(struct file *file, unsigned long word)
{
	struct hashacc_request *request, *next;

	guard(mutex)(&hashacc_lock);
	list_for_each_entry_safe(request, next, &hashacc_queue, link) {
		if (request->data[0] == word) {
			list_del(&request->link);
			kfree(request);
		}
	}
	return 0;
}

static const command_fn hashacc_commands[] = {
	hashacc_add_session,
	hashacc_select,
	hashacc_use_key,
	hashacc_submit,
	hashacc_cancel,
	hashacc_digest,
};

static long hashacc_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	return run_numbered(hashacc_commands, ARRAY_SIZE(hashacc_commands), file, cmd, arg);
}

static const struct file_operations hashacc_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = hashacc_ioctl,
	.write = hashacc_write,
};

static struct miscdevice hashacc_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "hashacc",
	.fops = &hashacc_fops,
};
module_misc_device(hashacc_device);

MODULE_DESCRIPTION("An engine that computes hashes");
MODULE_LICENSE("GPL");
