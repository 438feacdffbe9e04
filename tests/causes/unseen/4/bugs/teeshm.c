// SPDX-License-Identifier: GPL-2.0
/* Memory that is shared with a trusted execution environment. */
#include <linux/kref.h>
#include <linux/mm.h>
#include "cmdnode.h"

#define TSH_IDS		8
#define TSH_MAX_PAGES	256

struct tsh_shm {
	struct kref ref;
	size_t size;
	u32 *kaddr;
	u64 *frames;
	char owner[256];
};

static DEFINE_MUTEX(tsh_mutex);
static struct tsh_shm *tsh_ids[TSH_IDS];
static struct tsh_shm *tsh_rpc_buffer;
static u32 tsh_calls;

static void tsh_release(struct kref *ref)
{
	struct tsh_shm *shm = container_of(ref, struct tsh_shm, ref);

	kfree(shm->frames);
	vfree(shm->kaddr);
	kfree(shm);
}

static struct tsh_shm *tsh_new(size_t pages)
{
	struct tsh_shm *shm;

	if (!pages || pages > TSH_MAX_PAGES)
		return ERR_PTR(-EINVAL);
	shm = kzalloc(sizeof(*shm), GFP_KERNEL);
	if (!shm)
		return ERR_PTR(-ENOMEM);
	kref_init(&shm->ref);
	shm->size = pages * PAGE_SIZE;
	shm->kaddr = vzalloc(shm->size);
	if (!shm->kaddr) {
		kfree(shm);
		return ERR_PTR(-ENOMEM);
	}
	return shm;
}

static long tsh_alloc(unsigned long id)
{
	struct tsh_shm *shm;

	guard(mutex)(&tsh_mutex);
	if (id >= TSH_IDS || tsh_ids[id])
		return -EINVAL;
	shm = tsh_new(2);
	if (IS_ERR(shm))
		return PTR_ERR(shm);
	tsh_ids[id] = shm;
	return 0;
}

static long tsh_free(unsigned long id)
{
	guard(mutex)(&tsh_mutex);
	if (id >= TSH_IDS || !tsh_ids[id])
		return -ENOENT;
	kref_put(&tsh_ids[id]->ref, tsh_release);
	tsh_ids[id] = NULL;
	return 0;
}

/* Each byte of the argument is a parameter: a page offset above four bits of id. */
static long tsh_invoke(unsigned long params)
{
	struct tsh_shm *used[sizeof(params)] = {};
	long err = 0;
	int i;

	guard(mutex)(&tsh_mutex);
	for (i = 0; params; i++, params >>= 8) {
		size_t offset = (params >> 4 & 15) * PAGE_SIZE;

		used[i] = tsh_ids[params % TSH_IDS];
		if (!used[i] || offset >= used[i]->size) {
			err = -EINVAL;
			break;
		}
		kref_get(&used[i]->ref);
		used[i]->kaddr[offset / sizeof(u32)] = ++tsh_calls;
	}
	for (i = 0; i < ARRAY_SIZE(used) && used[i]; i++)
		kref_put(&used[i]->ref, tsh_release);
	return err;
}

static long tsh_result(unsigned long id)
{
	guard(mutex)(&tsh_mutex);
	if (id >= TSH_IDS || !tsh_ids[id])
		return -ENOENT;
	return tsh_ids[id]->kaddr[0];
}

static long tsh_rpc_alloc(unsigned long pages)
{
	guard(mutex)(&tsh_mutex);
	if (tsh_rpc_buffer)
		return -EBUSY;
	tsh_rpc_buffer = tsh_new(pages);
	return PTR_ERR_OR_ZERO(tsh_rpc_buffer);
}

static long tsh_rpc_free(unsigned long unused)
{
	guard(mutex)(&tsh_mutex);
	if (tsh_rpc_buffer)
		kref_put(&tsh_rpc_buffer->ref, tsh_release);
	tsh_rpc_buffer = NULL;
	return 0;
}

/* Gives the secure side the page frames of a buffer. The offset is above eight bits of id. */
static long tsh_lend(unsigned long arg)
{
	struct tsh_shm *shm;

	guard(mutex)(&tsh_mutex);
	shm = tsh_ids[arg % TSH_IDS];
	if (!shm || shm->frames)
		return -EINVAL;
	shm->frames = kcalloc(TSH_MAX_PAGES, sizeof(u64), GFP_KERNEL);
	if (!shm->frames)
		return -ENOMEM;
	for (size_t at = 0; at < shm->size; at += PAGE_SIZE)
		shm->frames[at / PAGE_SIZE] = vmalloc_to_pfn((void *)shm->kaddr + at);
	if (!PAGE_ALIGNED(arg >> 8)) {
		kfree(shm->frames);
		return -EINVAL;
	}
	return 0;
}

DEFINE_CMDNODE(teeshm, tsh_alloc, tsh_free, tsh_invoke, tsh_result, tsh_rpc_alloc, tsh_rpc_free,
	       tsh_lend);

static int __init tsh_init(void)
{
	return misc_register(&teeshm_misc);
}
module_init(tsh_init);
MODULE_DESCRIPTION("Shared memory of a trusted environment");
MODULE_LICENSE("GPL");
