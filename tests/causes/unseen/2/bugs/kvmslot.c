// SPDX-License-Identifier: GPL-2.0
/* Memory slots and interrupt routes of a virtual machine. */
#include "miscnode.h"

#define KVMSLOT_SLOTS	8
#define KVMSLOT_PAGES	1024
#define KVMSLOT_PINS	24

struct kvmslot_slot {
	struct rcu_head rcu;
	unsigned long base_gfn;
	bool logging;
	DECLARE_BITMAP(dirty, KVMSLOT_PAGES);
	unsigned long rmap[KVMSLOT_PAGES];
};

struct kvmslot_routing {
	unsigned int generation, count;
	u8 pin[] __counted_by(count);
};

static DEFINE_MUTEX(kvmslot_slots_lock);
static DEFINE_MUTEX(kvmslot_irq_lock);
static struct kvmslot_slot *kvmslot_slots[KVMSLOT_SLOTS];
static struct kvmslot_slot *kvmslot_last_used;
static struct kvmslot_routing *kvmslot_routes;

static long kvmslot_create(unsigned long id)
{
	struct kvmslot_slot *slot;

	guard(mutex)(&kvmslot_slots_lock);
	if (id >= KVMSLOT_SLOTS || kvmslot_slots[id])
		return -EINVAL;
	slot = vzalloc(sizeof(*slot));
	if (!slot)
		return -ENOMEM;
	slot->base_gfn = id * KVMSLOT_PAGES;
	kvmslot_slots[id] = slot;
	kvmslot_last_used = NULL;
	return 0;
}

static void kvmslot_free_rcu(struct rcu_head *rcu)
{
	vfree(container_of(rcu, struct kvmslot_slot, rcu));
}

static long kvmslot_delete(unsigned long id)
{
	struct kvmslot_slot *slot;

	guard(mutex)(&kvmslot_slots_lock);
	if (id >= KVMSLOT_SLOTS || !kvmslot_slots[id])
		return -EINVAL;
	slot = kvmslot_slots[id];
	kvmslot_slots[id] = NULL;
	call_rcu(&slot->rcu, kvmslot_free_rcu);
	return 0;
}

static long kvmslot_map_gfn(unsigned long gfn)
{
	struct kvmslot_slot *slot;

	guard(mutex)(&kvmslot_slots_lock);
	slot = kvmslot_last_used;
	if (!slot || gfn - slot->base_gfn >= KVMSLOT_PAGES)
		slot = kvmslot_slots[gfn / KVMSLOT_PAGES % KVMSLOT_SLOTS];
	if (!slot)
		return -EFAULT;
	kvmslot_last_used = slot;
	slot->rmap[gfn % KVMSLOT_PAGES]++;
	if (slot->logging)
		__set_bit(gfn % KVMSLOT_PAGES, slot->dirty);
	return 0;
}

static long kvmslot_start_logging(unsigned long id)
{
	guard(mutex)(&kvmslot_slots_lock);
	if (id >= KVMSLOT_SLOTS || !kvmslot_slots[id])
		return -EINVAL;
	kvmslot_slots[id]->logging = true;
	return 0;
}

static long kvmslot_clear_dirty(unsigned long id)
{
	struct kvmslot_slot *slot;
	long count = -ENOENT;

	mutex_lock(&kvmslot_slots_lock);
	slot = kvmslot_slots[id % KVMSLOT_SLOTS];
	if (!slot)
		goto out;
	if (!slot->logging)
		return -ENXIO;
	count = bitmap_weight(slot->dirty, KVMSLOT_PAGES);
	bitmap_zero(slot->dirty, KVMSLOT_PAGES);
out:
	mutex_unlock(&kvmslot_slots_lock);
	return count;
}

static struct kvmslot_routing *kvmslot_build_routes(unsigned long count)
{
	struct kvmslot_routing *routes;

	if (count > 256)
		return ERR_PTR(-E2BIG);
	routes = kzalloc(struct_size(routes, pin, count), GFP_KERNEL);
	if (!routes)
		return ERR_PTR(-ENOMEM);
	routes->count = count;
	for (int i = 0; i < count; i++)
		routes->pin[i] = i % KVMSLOT_PINS;
	return routes;
}

static long kvmslot_set_routing(unsigned long count)
{
	unsigned int generation = 0;

	guard(mutex)(&kvmslot_irq_lock);
	if (kvmslot_routes) {
		generation = kvmslot_routes->generation;
		kfree(kvmslot_routes);
	}
	kvmslot_routes = kvmslot_build_routes(count);
	if (IS_ERR(kvmslot_routes))
		return PTR_ERR(kvmslot_routes);
	kvmslot_routes->generation = generation + 1;
	return 0;
}

static long kvmslot_inject(unsigned long gsi)
{
	guard(mutex)(&kvmslot_irq_lock);
	if (IS_ERR_OR_NULL(kvmslot_routes) || gsi >= kvmslot_routes->count)
		return -ENXIO;
	return kvmslot_routes->pin[gsi];
}

MISCNODE(kvmslot, NULL, kvmslot_create, kvmslot_delete, kvmslot_map_gfn, kvmslot_start_logging,
	 kvmslot_clear_dirty, kvmslot_set_routing, kvmslot_inject);

MODULE_DESCRIPTION("Memory slots and interrupt routes of a virtual machine");
MODULE_LICENSE("GPL");
