// SPDX-License-Identifier: GPL-2.0
/* A cipher engine. Each open file is a session, which gathers data and then processes it. */
#include <linux/crc32.h>
#include <linux/kref.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/scatterlist.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#define CIPHERQ_SEGMENTS	48
#define CIPHERQ_MAX_AAD		256
#define CIPHERQ_FIRST_IOCTL	100

struct cipherq_alg {
	unsigned int rounds;
};

struct cipherq_key {
	struct kref ref;
	const struct cipherq_alg *alg;
	u32 schedule[60];
};

struct cipherq_params {
	struct cipherq_key *key;
	u64 counter;
};

struct cipherq_session {
	struct cipherq_params params;
	u8 *aad;
	unsigned int aad_len, count;
	struct scatterlist sg[CIPHERQ_SEGMENTS];
};

static const struct cipherq_alg cipherq_algs[] = { { 10 }, { 14 } };

static DEFINE_MUTEX(cipherq_lock);
/* For sessions that have no key of their own. */
static struct cipherq_params cipherq_defaults;

static void cipherq_key_release(struct kref *ref)
{
	kfree_sensitive(container_of(ref, struct cipherq_key, ref));
}

static void cipherq_key_put(struct cipherq_key *key)
{
	if (key)
		kref_put(&key->ref, cipherq_key_release);
}

static long cipherq_set_key(struct cipherq_session *session, unsigned long seed)
{
	struct cipherq_key *key = kmalloc(sizeof(*key), GFP_KERNEL);

	if (!key)
		return -ENOMEM;
	kref_init(&key->ref);
	key->alg = &cipherq_algs[seed % ARRAY_SIZE(cipherq_algs)];
	for (int i = 0; i < ARRAY_SIZE(key->schedule); i++)
		key->schedule[i] = rol32(seed * 0x9e3779b9, i);
	cipherq_key_put(session->params.key);
	session->params.key = key;
	return 0;
}

static long cipherq_save_defaults(struct cipherq_session *session, unsigned long unused)
{
	if (!session->params.key)
		return -ENOKEY;
	kref_get(&session->params.key->ref);
	cipherq_key_put(cipherq_defaults.key);
	cipherq_defaults = session->params;
	return 0;
}

static long cipherq_load_defaults(struct cipherq_session *session, unsigned long unused)
{
	if (!cipherq_defaults.key)
		return -ENOKEY;
	cipherq_key_put(session->params.key);
	session->params = cipherq_defaults;
	return 0;
}

static long cipherq_set_aad(struct cipherq_session *session, unsigned long text)
{
	char *aad;

	kfree(session->aad);
	session->aad_len = 0;
	aad = strndup_user((const char __user *)text, CIPHERQ_MAX_AAD);
	if (IS_ERR(aad))
		return PTR_ERR(aad);
	session->aad = aad;
	session->aad_len = strlen(aad);
	return 0;
}

static void cipherq_drop_data(struct cipherq_session *session)
{
	while (session->count)
		kfree(sg_virt(&session->sg[--session->count]));
}

static void cipherq_mix(struct cipherq_params *params, u8 *data, unsigned int len)
{
	const struct cipherq_key *key = params->key;

	for (int i = 0; i < len; i++)
		data[i] ^= key->schedule[i % (4 * key->alg->rounds)] + params->counter++;
}

static long cipherq_encrypt(struct cipherq_session *session, unsigned long unused)
{
	struct cipherq_params *params = session->params.key ? &session->params : &cipherq_defaults;
	struct scatterlist *sg;
	int i;

	if (!params->key)
		return -ENOKEY;
	if (!session->count)
		return -ENODATA;
	params->counter += crc32_le(0, session->aad, session->aad_len);
	sg_mark_end(&session->sg[session->count - 1]);
	for_each_sg(session->sg, sg, session->count, i)
		cipherq_mix(params, sg_virt(sg), sg->length);
	sg_unmark_end(&session->sg[session->count - 1]);
	cipherq_drop_data(session);
	return 0;
}

static long cipherq_digest(struct cipherq_session *session, unsigned long seed)
{
	struct scatterlist *sg;
	u32 crc = seed;

	if (!session->count)
		return -ENODATA;
	sg_mark_end(&session->sg[session->count - 1]);
	for (sg = session->sg; sg; sg = sg_next(sg))
		crc = crc32_le(crc, sg_virt(sg), sg->length);
	cipherq_drop_data(session);
	return crc & INT_MAX;
}

static long (*const cipherq_ioctls[])(struct cipherq_session *, unsigned long) = {
	cipherq_set_key, cipherq_save_defaults, cipherq_load_defaults, cipherq_set_aad,
	cipherq_encrypt, cipherq_digest,
};

static long cipherq_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	cmd -= CIPHERQ_FIRST_IOCTL;
	if (cmd >= ARRAY_SIZE(cipherq_ioctls))
		return -ENOTTY;
	guard(mutex)(&cipherq_lock);
	return cipherq_ioctls[cmd](file->private_data, arg);
}

static ssize_t cipherq_write(struct file *file, const char __user *from, size_t len, loff_t *pos)
{
	struct cipherq_session *session = file->private_data;
	void *data;

	if (!len || len > PAGE_SIZE)
		return -EINVAL;
	guard(mutex)(&cipherq_lock);
	if (session->count == CIPHERQ_SEGMENTS)
		return -ENOBUFS;
	data = memdup_user(from, len);
	if (IS_ERR(data))
		return PTR_ERR(data);
	sg_set_buf(&session->sg[session->count++], data, len);
	return len;
}

static int cipherq_open(struct inode *inode, struct file *file)
{
	struct cipherq_session *session = kzalloc(sizeof(*session), GFP_KERNEL);

	if (!session)
		return -ENOMEM;
	sg_init_table(session->sg, CIPHERQ_SEGMENTS);
	file->private_data = session;
	return 0;
}

static int cipherq_release(struct inode *inode, struct file *file)
{
	struct cipherq_session *session = file->private_data;

	guard(mutex)(&cipherq_lock);
	cipherq_drop_data(session);
	cipherq_key_put(session->params.key);
	kfree(session->aad);
	kfree(session);
	return 0;
}

static const struct file_operations cipherq_fops = {
	.owner = THIS_MODULE,
	.open = cipherq_open,
	.release = cipherq_release,
	.write = cipherq_write,
	.unlocked_ioctl = cipherq_ioctl,
};

static struct miscdevice cipherq_misc = { MISC_DYNAMIC_MINOR, "cipherq", &cipherq_fops };
module_misc_device(cipherq_misc);

MODULE_DESCRIPTION("Cipher engine");
MODULE_LICENSE("GPL");
