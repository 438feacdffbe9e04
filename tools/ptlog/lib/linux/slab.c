// SPDX-License-Identifier: GPL-2.0
/* The SLUB object at an address: from its struct page to the slab, and on to the cache. */
#include "lib/base/escape.h"
#include "lib/base/hash_table.h"
#include "lib/linux/data.h"
#include "lib/linux/kernel_data.h"

/* Where the direct map and the array of struct page are, unless variables say otherwise. */
#define DEFAULT_PAGE_OFFSET	0xffff888000000000ULL
#define DEFAULT_VMEMMAP		0xffffea0000000000ULL

/* The top byte of page.page_type in a slab. */
#define PGTY_SLAB	0xf5
#define MAX_ORDER	10
#define REMEMBERED_BITS	12

/**
 * struct slab - what is known of the slab that has a page
 * @page: the address of that page; 0 in an unused element
 * @start: the address of the slab's first page
 * @head: the address of its struct slab
 * @cache: that of its cache
 * @objects: how many it holds; 0 if the page is not in a slab
 * @stride: the distance between objects, which includes SLUB's own data
 * @object_size: the part of that which belongs to the user
 * @left_pad: the red zone before each object
 */
struct slab {
	u64 page;
	u64 start;
	u64 head;
	u64 cache;
	u32 objects;
	u32 stride;
	u32 object_size;
	u32 left_pad;
};

/**
 * struct slabs - how to read this kernel's slabs
 * @page_offset: the address of the direct map; 0 if slabs cannot be read
 * @vmemmap: the address of the struct page of its first page
 * @page_size: the size of a struct page
 * @at: the offsets of members
 * @remembered: the pages that were asked about, by a hash of their address
 */
struct slabs {
	u64 page_offset;
	u64 vmemmap;
	u64 page_size;
	struct {
		u64 compound_head, page_type, slab_cache, counters;
		u64 size, object_size, red_left_pad, name, oo, min;
	} at;
	struct slab remembered[1 << REMEMBERED_BITS];
};

static u64 base_address(struct input *in, const char *variable, u64 otherwise)
{
	u64 addr = kernel_export(in, variable);

	return addr ? kernel_word(in, addr) : otherwise;
}

static void learn_layout(struct input *in, struct slabs *slabs)
{
	const struct wanted_member wanted[] = {
		{ "page", "compound_head", &slabs->at.compound_head },
		{ "page", "page_type", &slabs->at.page_type },
		{ "slab", "slab_cache", &slabs->at.slab_cache },
		{ "slab", "counters", &slabs->at.counters },
		{ "kmem_cache", "size", &slabs->at.size },
		{ "kmem_cache", "object_size", &slabs->at.object_size },
		{ "kmem_cache", "red_left_pad", &slabs->at.red_left_pad },
		{ "kmem_cache", "name", &slabs->at.name },
		{ "kmem_cache", "oo", &slabs->at.oo },
		{ "kmem_cache", "min", &slabs->at.min },
	};

	if (!data_is_available(in) || !kernel_offsets(in, wanted, ARRAY_SIZE(wanted)))
		return;
	slabs->page_size = type_size(type_named(&in->program, NULL, "page"));
	slabs->vmemmap = base_address(in, "vmemmap_base", DEFAULT_VMEMMAP);
	if (slabs->page_size && slabs->vmemmap)
		slabs->page_offset = base_address(in, "page_offset_base", DEFAULT_PAGE_OFFSET);
}

static struct slabs *slabs_of(struct input *in)
{
	struct kernel_data *data = kernel_data(in);

	if (!data->slabs) {
		data->slabs = arena_alloc(&in->arena, sizeof(*data->slabs));
		learn_layout(in, data->slabs);
	}
	return data->slabs;
}

u64 direct_map(struct input *in)
{
	return slabs_of(in)->page_offset;
}

static bool read_u32(struct input *in, u64 addr, u32 *value)
{
	return data_read(in, addr, value, sizeof(*value));
}

/* A cache makes slabs of two sizes. Each is a word with the order, and the objects that fit. */
static bool has_shape(struct input *in, u64 addr, const struct slab *slab, u32 objects)
{
	u32 shape;

	return read_u32(in, addr, &shape) && shape >> 16 <= MAX_ORDER && (u16)shape == objects &&
	       (PAGE_BYTES << (shape >> 16)) / slab->stride == objects &&
	       slab->page - slab->start < PAGE_BYTES << (shape >> 16);
}

/* The slab and its cache must agree in every number, so that damage to either gives no name. */
static void read_cache(struct input *in, const struct slabs *slabs, u64 head, struct slab *slab)
{
	u32 objects = kernel_word(in, head + slabs->at.counters) >> 16 & 0x7fff;
	u64 cache = kernel_word(in, head + slabs->at.slab_cache);

	if (!read_u32(in, cache + slabs->at.size, &slab->stride) ||
	    !read_u32(in, cache + slabs->at.object_size, &slab->object_size) ||
	    !read_u32(in, cache + slabs->at.red_left_pad, &slab->left_pad) ||
	    !slab->object_size || (u64)slab->left_pad + slab->object_size > slab->stride)
		return;
	slab->head = head;
	slab->cache = cache;
	if (has_shape(in, cache + slabs->at.oo, slab, objects) ||
	    has_shape(in, cache + slabs->at.min, slab, objects))
		slab->objects = objects;
}

static void read_slab(struct input *in, const struct slabs *slabs, u64 page, struct slab *slab)
{
	u64 own = slabs->vmemmap + (page - slabs->page_offset) / PAGE_BYTES * slabs->page_size;
	u64 head = kernel_word(in, own + slabs->at.compound_head);
	u32 type;

	*slab = (struct slab){ .page = page };
	head = head & 1 ? head - 1 : own;
	if ((own - head) % slabs->page_size || (own - head) / slabs->page_size >> MAX_ORDER ||
	    !read_u32(in, head + slabs->at.page_type, &type) || type >> 24 != PGTY_SLAB)
		return;
	slab->start = page - (own - head) / slabs->page_size * PAGE_BYTES;
	read_cache(in, slabs, head, slab);
}

/* The slab that has @addr, or NULL. @base gets the object that it is in, or next to. */
static const struct slab *find_object(struct input *in, u64 addr, u64 *base)
{
	u64 page = round_down(addr, PAGE_BYTES), index;
	struct slabs *slabs;
	struct slab *slab;

	if (!is_kernel_address(addr) || addr >= KERNEL_MAP)
		return NULL;
	slabs = slabs_of(in);
	if (!slabs->page_offset || addr < slabs->page_offset || addr >= slabs->vmemmap)
		return NULL;
	slab = &slabs->remembered[hash_u64(page, REMEMBERED_BITS)];
	if (slab->page != page)
		read_slab(in, slabs, page, slab);
	if (!slab->objects)
		return NULL;
	index = (addr - slab->start) / slab->stride;
	*base = slab->start + index * slab->stride + slab->left_pad;
	return index < slab->objects ? slab : NULL;
}

bool name_slab(struct input *in, u64 value, struct data_name *name)
{
	char text[sizeof(name->name)];
	u64 base;
	const struct slab *slab = find_object(in, value, &base);

	return slab &&
	       kernel_string(in, kernel_word(in, slab->cache + slabs_of(in)->at.name), text,
			     sizeof(text)) &&
	       set_name(name, DATA_SLAB, text, base, slab->object_size);
}

bool slab_object(struct input *in, u64 address, struct data_name *name)
{
	if (!name_slab(in, address, name))
		return false;
	name->offset = address - name->base;
	sanitize(name->name);
	return true;
}

bool comes_in_bulk(const struct data_name *object)
{
	static const char *const caches[] = { "skbuff_", "maple_node", "io_kiocb", "io_buffer",
					      "slab" };

	for (size_t i = 0; i < ARRAY_SIZE(caches); i++) {
		if (!strncmp(object->name, caches[i], strlen(caches[i])))
			return true;
	}
	return false;
}

/**
 * struct free_list - how to follow the free objects of a slab
 * @slab: which
 * @link: the offset in each of the pointer to the next
 * @is_hardened: that is mixed with its own address and with @random
 * @random: of the cache
 * @per_cpu: the per-CPU address of the cache's struct kmem_cache_cpu
 * @at: the offsets of members
 */
struct free_list {
	const struct slab *slab;
	u32 link;
	bool is_hardened;
	u64 random;
	u64 per_cpu;
	struct {
		u64 own_list, cpu_list, cpu_page;
	} at;
};

/* Looks for @object in the list whose first is in the word at @head. */
static enum slab_state search_list(struct input *in, const struct free_list *list, u64 head,
				   u64 object)
{
	const struct slab *slab = list->slab;
	u64 next;

	if (!data_read(in, head, &next, sizeof(next)))
		return SLAB_UNKNOWN;
	for (u32 left = slab->objects; next && next != object; left--) {
		u64 link = next + list->link;

		if (!left || next - slab->start >= (u64)slab->objects * slab->stride ||
		    !data_read(in, link, &next, sizeof(next)))
			return SLAB_UNKNOWN;
		if (list->is_hardened)
			next ^= list->random ^ __builtin_bswap64(link);
	}
	return next ? SLAB_FREE : SLAB_IN_USE;
}

/* False unless the lists of the slab that has @object can be read. */
static bool find_lists(struct input *in, u64 object, struct free_list *list)
{
	u64 link, random, cpu_slab, base;
	const struct wanted_member wanted[] = {
		{ "kmem_cache", "offset", &link },
		{ "kmem_cache", "cpu_slab", &cpu_slab },
		{ "slab", "freelist", &list->at.own_list },
		{ "kmem_cache_cpu", "freelist", &list->at.cpu_list },
		{ "kmem_cache_cpu", "slab", &list->at.cpu_page },
	}, hardened = { "kmem_cache", "random", &random };

	list->slab = find_object(in, object, &base);
	if (!list->slab || !kernel_offsets(in, wanted, ARRAY_SIZE(wanted)) ||
	    !read_u32(in, list->slab->cache + link, &list->link))
		return false;
	list->is_hardened = kernel_offsets(in, &hardened, 1);
	list->random = list->is_hardened ? kernel_word(in, list->slab->cache + random) : 0;
	list->per_cpu = kernel_word(in, list->slab->cache + cpu_slab);
	return true;
}

enum slab_state slab_state(struct input *in, u64 object)
{
	struct free_list list;
	enum slab_state state;

	if (!find_lists(in, object, &list))
		return SLAB_UNKNOWN;
	state = search_list(in, &list, list.slab->head + list.at.own_list, object);
	for (u32 cpu = 0; state == SLAB_IN_USE && cpu < in->nr_cpus; cpu++) {
		u64 own = per_cpu_offset(in, cpu) + list.per_cpu;

		if (kernel_word(in, own + list.at.cpu_page) == list.slab->head)
			state = search_list(in, &list, own + list.at.cpu_list, object);
	}
	return state;
}

u64 slab_link(struct input *in, u64 object, u32 cpu, u64 head)
{
	struct free_list list;

	return find_lists(in, object, &list) &&
			       per_cpu_offset(in, cpu) + list.per_cpu + list.at.cpu_list == head ?
		       object + list.link :
		       0;
}
