// SPDX-License-Identifier: GPL-2.0
/* A TPM resource manager with keys and sessions. */
#include <linux/crc32.h>
#include <linux/delay.h>
#include <linux/kref.h>
#include <linux/vmalloc.h>
#include <linux/xarray.h>
#include "ioctab.h"

#define TPMIF_CONTEXT_SIZE	8192

struct tpmif_key {
	struct kref ref;
	u32 usage;
	u8 *context;
	struct rcu_head rcu;
};

struct tpmif_session {
	u32 nonce, attributes;
	u8 secret[32];
};

struct tpmif_bank {
	u16 algorithm, digest_size;
	u32 pcrs[24];
};

static DEFINE_MUTEX(tpmif_lock);
static DEFINE_XARRAY(tpmif_keys);
static struct tpmif_session *tpmif_auth;
static struct tpmif_bank tpmif_banks[] = { { 0x04, 20 }, { 0x0b, 32 } };
static u8 tpmif_event[512];

static void tpmif_key_release(struct kref *ref)
{
	struct tpmif_key *key = container_of(ref, struct tpmif_key, ref);

	vfree(key->context);
	kfree_rcu(key, rcu);
}

static struct tpmif_key *tpmif_key_get(unsigned long handle)
{
	struct tpmif_key *key;

	guard(mutex)(&tpmif_lock);
	key = xa_load(&tpmif_keys, handle);
	if (key)
		kref_get(&key->ref);
	return key;
}

static void tpmif_key_put(struct tpmif_key *key)
{
	kref_put(&key->ref, tpmif_key_release);
}

static long tpmif_load_key(unsigned long handle)
{
	struct tpmif_key *key = kzalloc(sizeof(*key), GFP_KERNEL);
	int err;

	if (!key)
		return -ENOMEM;
	kref_init(&key->ref);
	key->usage = handle >> 8;
	key->context = vzalloc(TPMIF_CONTEXT_SIZE);
	guard(mutex)(&tpmif_lock);
	err = key->context ? xa_insert(&tpmif_keys, handle, key, GFP_KERNEL) : -ENOMEM;
	if (err)
		tpmif_key_put(key);
	return err;
}

static long tpmif_flush_key(unsigned long handle)
{
	struct tpmif_key *key;

	guard(mutex)(&tpmif_lock);
	key = xa_erase(&tpmif_keys, handle);
	if (!key)
		return -ENOKEY;
	tpmif_key_put(key);
	return 0;
}

static int tpmif_check_usage(struct tpmif_key *key, u32 usage)
{
	if (key->usage & usage)
		return 0;
	tpmif_key_put(key);
	return -EACCES;
}

static long tpmif_sign(unsigned long handle)
{
	struct tpmif_key *key = tpmif_key_get(handle);
	long ret;

	if (!key)
		return -ENOKEY;
	ret = tpmif_check_usage(key, BIT(0));
	if (ret)
		return ret;
	ret = crc32(0, key->context, 256) & INT_MAX;
	tpmif_key_put(key);
	return ret;
}

static long tpmif_unseal(unsigned long handle)
{
	struct tpmif_key *key = tpmif_key_get(handle);
	long ret;

	if (!key)
		return -ENOKEY;
	ret = tpmif_check_usage(key, BIT(1));
	if (!ret)
		ret = crc32(~0, key->context + 256, 128) & INT_MAX;
	tpmif_key_put(key);
	return ret;
}

static long tpmif_save_contexts(unsigned long arg)
{
	struct tpmif_key *key;
	unsigned long handle;
	u32 sum = 0;

	guard(mutex)(&tpmif_lock);
	xa_for_each(&tpmif_keys, handle, key)
		sum = crc32(sum, key->context, 1024);
	return sum & INT_MAX;
}

static long tpmif_start_session(unsigned long attributes)
{
	struct tpmif_session *session;

	guard(mutex)(&tpmif_lock);
	if (tpmif_auth)
		return -EBUSY;
	session = kzalloc(sizeof(*session), GFP_KERNEL);
	if (!session)
		return -ENOMEM;
	session->attributes = attributes;
	tpmif_auth = session;
	return 0;
}

static long tpmif_end_session(unsigned long arg)
{
	kfree_sensitive(xchg(&tpmif_auth, NULL));
	return 0;
}

static long tpmif_get_random(unsigned long words)
{
	u32 value = 0;

	guard(mutex)(&tpmif_lock);
	if (!tpmif_auth)
		return -EPERM;
	for (words = min(words, 64UL); words; words--) {
		usleep_range(900, 1000);
		value ^= crc32(tpmif_auth->nonce++, tpmif_auth->secret, 32);
	}
	return value & INT_MAX;
}

static struct tpmif_bank *tpmif_find_bank(u16 algorithm)
{
	for (int i = 0; i < ARRAY_SIZE(tpmif_banks); i++) {
		if (tpmif_banks[i].algorithm == algorithm)
			return &tpmif_banks[i];
	}
	return ERR_PTR(-ENOENT);
}

static long tpmif_extend_pcr(unsigned long arg)
{
	struct tpmif_bank *bank = tpmif_find_bank(arg >> 8);
	u8 pcr = arg;
	u32 digest;

	if (!bank || pcr >= ARRAY_SIZE(bank->pcrs))
		return -EINVAL;
	guard(mutex)(&tpmif_lock);
	digest = crc32(arg, tpmif_event, sizeof(tpmif_event));
	memcpy(tpmif_event + pcr * sizeof(digest), &digest, sizeof(digest));
	return (digest ^ bank->digest_size) & INT_MAX;
}

static const ioctab_fn tpmif_ioctls[] = {
	tpmif_load_key, tpmif_flush_key, tpmif_sign, tpmif_unseal, tpmif_save_contexts,
	tpmif_start_session, tpmif_end_session, tpmif_get_random, tpmif_extend_pcr,
};

IOCTAB_DEVICE(tpmif);

static int __init tpmif_init(void)
{
	return misc_register(&tpmif_misc);
}
module_init(tpmif_init);

MODULE_DESCRIPTION("A TPM resource manager with keys and sessions");
MODULE_LICENSE("GPL");
