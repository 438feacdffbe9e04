// SPDX-License-Identifier: GPL-2.0
#include "lib/base/base.h"
#include "lib/base/hash_table.h"

#define FIRST_BITS	10

static void insert(struct hash_slots *slots, void *item, u64 key)
{
	size_t slot = hash_u64(key, slots->bits);

	while (slots->items[slot])
		slot = (slot + 1) & ((1UL << slots->bits) - 1);
	__atomic_store_n(&slots->items[slot], item, __ATOMIC_RELEASE);
}

static void grow(struct hash_table *table, u64 (*key_of)(const void *item))
{
	struct hash_slots *older = table->slots, *slots;
	unsigned int bits = older ? older->bits + 1 : FIRST_BITS;

	slots = xcalloc(1, sizeof(*slots) + (sizeof(*slots->items) << bits));
	slots->older = older;
	slots->bits = bits;
	for (size_t i = 0; older && i < 1UL << older->bits; i++)
		if (older->items[i])
			insert(slots, older->items[i], key_of(older->items[i]));
	__atomic_store_n(&table->slots, slots, __ATOMIC_RELEASE);
}

void hash_table_add(struct hash_table *table, void *item, u64 (*key_of)(const void *item))
{
	if (!table->slots || table->nr >> (table->slots->bits - 1))
		grow(table, key_of);
	insert(table->slots, item, key_of(item));
	table->nr++;
}

void hash_table_free(struct hash_table *table)
{
	for (struct hash_slots *slots; (slots = table->slots); free(slots))
		table->slots = slots->older;
	table->nr = 0;
}
