// SPDX-License-Identifier: GPL-2.0
/* Volumes and wear levelling on raw flash. */
#include "front.h"

#define NR_VOLUMES	32
#define NR_PEBS		16
#define UNMAPPED	-1

struct ubi_volume {
	unsigned int lebs;
	int *eba;
};

struct ubi_pool {
	unsigned long erases, scrubs;
};

struct ubi_peb {
	struct ubi_pool *pool;
	unsigned int erase_count;
	u8 header[64];
};

struct ubi_fastmap {
	unsigned long sequence, updates;
};

struct ubivol {
	struct mutex lock;	/* for all below */
	struct ubi_volume volumes[NR_VOLUMES];
	struct ubi_peb *pebs[NR_PEBS];
	struct ubi_pool pool;
	struct ubi_fastmap *fastmap;
	struct work_struct erase_work;
	unsigned long to_erase, worn;
	struct backlog pages;
};

static int *ubi_new_table(unsigned int lebs)
{
	int *eba = kmalloc_array(lebs, sizeof(*eba), GFP_KERNEL);

	for (int i = 0; eba && i < lebs; i++)
		eba[i] = UNMAPPED;
	return eba;
}

static long ubi_make_volume(struct ubivol *ubi, unsigned long lebs)
{
	if (!lebs || lebs > 1024)
		return -EINVAL;
	guard(mutex)(&ubi->lock);
	for (int id = 0; id < NR_VOLUMES; id++) {
		struct ubi_volume *vol = &ubi->volumes[id];

		if (vol->eba)
			continue;
		vol->eba = ubi_new_table(lebs);
		if (!vol->eba)
			return -ENOMEM;
		vol->lebs = lebs;
		return id;
	}
	return -ENFILE;
}

static long ubi_resize_volume(struct ubivol *ubi, unsigned long arg)
{
	struct ubi_volume *vol = &ubi->volumes[(arg >> 16) % NR_VOLUMES];
	unsigned int lebs = arg & 0x3ff;
	int *eba;

	guard(mutex)(&ubi->lock);
	if (!vol->eba || !lebs)
		return -EINVAL;
	eba = ubi_new_table(lebs);
	if (!eba)
		return -ENOMEM;
	for (int i = 0; i < vol->lebs; i++)
		eba[i] = vol->eba[i];
	kfree(vol->eba);
	vol->eba = eba;
	vol->lebs = lebs;
	return 0;
}

static long ubi_map(struct ubivol *ubi, unsigned long leb)
{
	guard(mutex)(&ubi->lock);
	if (leb >= ubi->volumes[0].lebs)
		return -EINVAL;
	ubi->volumes[0].eba[leb] = leb % NR_PEBS;
	if (ubi->fastmap)
		ubi->fastmap->updates++;
	return 0;
}

static struct ubi_fastmap *ubi_read_fastmap(struct ubivol *ubi, unsigned int anchor)
{
	struct ubi_fastmap *map;

	if (!ubi->pebs[anchor] || ubi->pebs[anchor]->erase_count)
		return ERR_PTR(-EBADMSG);
	map = kzalloc(sizeof(*map), GFP_KERNEL);
	if (!map)
		return ERR_PTR(-ENOMEM);
	map->sequence = ubi->pool.erases;
	return map;
}

static long ubi_attach_fastmap(struct ubivol *ubi, unsigned long anchor)
{
	guard(mutex)(&ubi->lock);
	kfree(ubi->fastmap);
	ubi->fastmap = ubi_read_fastmap(ubi, anchor % NR_PEBS);
	return PTR_ERR_OR_ZERO(ubi->fastmap);
}

static void ubi_erase_worker(struct work_struct *work)
{
	struct ubivol *ubi = container_of(work, struct ubivol, erase_work);
	unsigned int pnum;

	guard(mutex)(&ubi->lock);
	for_each_set_bit(pnum, &ubi->to_erase, NR_PEBS) {
		struct ubi_peb *peb = ubi->pebs[pnum];

		if (test_bit(pnum, &ubi->worn)) {
			kfree(peb);
			continue;
		}
		peb->erase_count++;
		peb->pool->erases++;
		memset(peb->header, 0xff, sizeof(peb->header));
	}
	ubi->to_erase = 0;
}

static long ubi_erase(struct ubivol *ubi, unsigned long pnum)
{
	guard(mutex)(&ubi->lock);
	if (pnum >= NR_PEBS || !ubi->pebs[pnum])
		return -EINVAL;
	__set_bit(pnum, &ubi->to_erase);
	schedule_work(&ubi->erase_work);
	return 0;
}

static long ubi_mark_worn(struct ubivol *ubi, unsigned long pnum)
{
	set_bit(pnum % NR_PEBS, &ubi->worn);
	return 0;
}

static long ubi_scrub_all(struct ubivol *ubi, unsigned long unused)
{
	guard(mutex)(&ubi->lock);
	for (int i = 0; i < NR_PEBS; i++) {
		if (ubi->pebs[i])
			ubi->pebs[i]->pool->scrubs++;
	}
	backlog_drop(&ubi->pages);
	return 0;
}

static ssize_t ubi_write(struct file *file, const char __user *buf, size_t len, loff_t *pos)
{
	struct ubivol *ubi = file->private_data;

	guard(mutex)(&ubi->lock);
	return backlog_add(&ubi->pages, buf, len);
}

static int ubivol_probe(struct ubivol *ubi)
{
	mutex_init(&ubi->lock);
	INIT_WORK(&ubi->erase_work, ubi_erase_worker);
	for (int i = 0; i < NR_PEBS; i++) {
		ubi->pebs[i] = kzalloc(sizeof(*ubi->pebs[i]), GFP_KERNEL);
		if (ubi->pebs[i])
			ubi->pebs[i]->pool = &ubi->pool;
	}
	return 0;
}

module_front(ubivol, ubi_write, ubi_make_volume, ubi_resize_volume, ubi_map, ubi_attach_fastmap,
	     ubi_erase, ubi_mark_worn, ubi_scrub_all);

MODULE_DESCRIPTION("Volumes and wear levelling on raw flash");
MODULE_LICENSE("GPL");
