// SPDX-License-Identifier: GPL-2.0
/* The bytes at an address: from a file or a copy if there is one, or else from the image. */
#include "lib/input/store.h"

#define MODULES_END	0xffffffffff000000ULL

void code_map(struct input *in, const struct mapping *mapping)
{
	struct input_store *store = in->store;

	if (mapping->size && mapping->start + mapping->size > mapping->start)
		*array_add(store->mappings, store->nr_mappings) = *mapping;
}

struct code_change *code_add_change(struct input *in)
{
	struct code_change *change = array_add(in->store->changes, in->code.nr_changes);

	in->code.changes = in->store->changes;
	return change;
}

void code_add_stale_space(struct input *in, const struct stale_space *space)
{
	size_t nr = in->code.nr_stale;

	if (!nr || space->root > in->store->stale[nr - 1].root)
		*array_add(in->store->stale, in->code.nr_stale) = *space;
	in->code.stale = in->store->stale;
}

/* How many mappings start at or before @addr. */
static size_t mappings_up_to(const struct input_store *store, u64 addr)
{
	size_t low = 0, high = store->nr_mappings;

	while (low < high) {
		size_t mid = (low + high) / 2;

		if (store->mappings[mid].start <= addr)
			low = mid + 1;
		else
			high = mid;
	}
	return low;
}

/* Of several at one address, the one that stayed longest. */
static const struct mapping *find_mapping(const struct input_store *store, u64 cr3, u64 addr)
{
	const struct mapping *best = NULL;

	for (size_t i = mappings_up_to(store, addr); i-- && store->mappings[i].reach > addr;) {
		const struct mapping *mapping = &store->mappings[i];

		if (addr - mapping->start < mapping->size && same_space(mapping->cr3, cr3) &&
		    (!best || mapping->until - 1 > best->until - 1))
			best = mapping;
	}
	return best;
}

bool code_is_of_process(const struct input *in, u64 cr3, u64 addr)
{
	return cr3 && addr && !is_kernel_address(addr) && !find_mapping(in->store, cr3, addr);
}

static size_t read_image(struct input *in, u64 cr3, u64 addr, void *buf, size_t size)
{
	const struct ptlog_rec_kernel *kernel = &in->kernel;
	struct address_space space = in->store->space;

	if (!space.image || cr3 == STALE_CR3)
		return 0;
	/* The kernel's own text needs no page tables, which an early or filtered dump may lack. */
	if (addr >= kernel->text && addr < kernel->end)
		return image_read(space.image, addr - kernel->text + kernel->text_phys, buf,
				  min_t(u64, size, kernel->end - addr));
	if (!is_kernel_address(addr))
		space.root = cr3;
	return space.root ? read_virtual(&space, addr, buf, size) : 0;
}

/* A decoder reads ahead, so a miss just after some code says nothing. */
static void note_missing(struct input *in, u64 addr)
{
	struct input_store *store = in->store;
	size_t before = mappings_up_to(store, addr);

	if (is_kernel_address(addr) ? in->has_kernel : !store->traces_user)
		return;
	if (store->missing_code || (before && store->mappings[before - 1].reach == addr))
		return;
	store->missing_code = addr;
	input_note(in, "no_code", "no file was given for the code at %#" PRIx64 "; add %s", addr,
		   is_kernel_address(addr) ? "-e VMLINUX, or -e VMLINUX:OFFSET under KASLR" :
		   "the program or library with -e ELF, or -e ELF:ADDRESS if it was moved");
}

size_t code_peek(struct input *in, u64 cr3, u64 addr, void *buf, size_t size)
{
	size_t done = 0, got = 1;

	for (; done < size && got; done += got, addr += got) {
		const struct mapping *mapping = find_mapping(in->store, cr3, addr);

		got = size - done;
		if (mapping) {
			got = min(got, mapping->start + mapping->size - addr);
			memcpy(buf + done, mapping->data + (addr - mapping->start), got);
		} else {
			pthread_mutex_lock(&in->store->lock);
			got = read_image(in, cr3, addr, buf + done, got);
			pthread_mutex_unlock(&in->store->lock);
		}
	}
	return done;
}

size_t code_read(void *ctx, u64 cr3, u64 addr, void *buf, size_t size)
{
	struct input *in = ctx;
	size_t done = code_peek(in, cr3, addr, buf, size);

	if (size && !done) {
		pthread_mutex_lock(&in->store->lock);
		note_missing(in, addr);
		pthread_mutex_unlock(&in->store->lock);
	}
	return done;
}

u64 code_hole(const struct input *in, u64 addr)
{
	size_t next = mappings_up_to(in->store, addr);
	u64 size = PAGE_BYTES - addr % PAGE_BYTES;

	return next < in->store->nr_mappings ? min(size, in->store->mappings[next].start - addr) :
	       size;
}

bool input_has_code(struct input *in, u64 page)
{
	u8 byte;

	return code_peek(in, 0, page, &byte, 1) || code_hole(in, page) < PAGE_BYTES;
}

static int by_start(const void *left, const void *right)
{
	const struct mapping *a = left, *b = right;

	return compare_u64(a->start, b->start) ?: compare_u64(a->until, b->until);
}

static int by_time(const void *left, const void *right)
{
	const struct code_change *a = left, *b = right;

	return compare_u64(a->tsc_before, b->tsc_before) ?: compare_u64(a->addr, b->addr);
}

/* A library that made way for another is code that was freed. */
static void retire(struct input *in, const struct mapping *mapping)
{
	for (u64 done = 0; done < mapping->size; done += CHANGE_MAX) {
		*code_add_change(in) = (struct code_change){
			.addr = mapping->start + done,
			.len = min_t(u64, mapping->size - done, CHANGE_MAX),
			.cpu = -1,
			.old = mapping->data + done,
			.tsc_before = mapping->until,
			.tsc_after = mapping->until,
		};
	}
}

void code_finish(struct input *in)
{
	struct input_store *store = in->store;
	size_t nr_changes = in->code.nr_changes;
	u64 reach = 0;

	array_sort(store->mappings, store->nr_mappings, sizeof(*store->mappings), by_start);
	for (size_t i = 0; i < store->nr_mappings; i++) {
		struct mapping *mapping = &store->mappings[i];
		u64 end = mapping->start + mapping->size;
		bool shared = reach > mapping->start ||
			      (i + 1 < store->nr_mappings && mapping[1].start < end);

		if (shared && mapping->until && !mapping->cr3)
			retire(in, mapping);
		reach = max(reach, end);
		mapping->reach = reach;
		in->code.per_cr3 |= !!mapping->cr3;
	}
	if (in->code.nr_changes > nr_changes)
		array_sort(store->changes, in->code.nr_changes, sizeof(*store->changes), by_time);
	in->code.per_cr3 |= store->space.image && store->traces_user;
}

static void walk_executable(struct input *in, u64 start, u64 end, range_fn *fn, void *ctx)
{
	struct translation where;

	for (u64 addr = start; addr >= start && addr < end; addr += where.size) {
		if (translate(&in->store->space, addr, &where) && where.executable)
			fn(ctx, addr, min(where.size, end - addr));
	}
}

void code_walk_ranges(struct input *in, range_fn *fn, void *ctx)
{
	const struct ptlog_rec_kernel *kernel = &in->kernel;
	struct translation where;

	if (!in->store->space.image)
		return;
	fn(ctx, kernel->text, kernel->text_end - kernel->text);

	/* Once the init text is freed, its pages hold anybody's data. */
	if (translate(&in->store->space, kernel->text, &where))
		walk_executable(in, kernel->init_text, kernel->init_text_end, fn, ctx);
	else
		fn(ctx, kernel->init_text, kernel->init_text_end - kernel->init_text);
	walk_executable(in, round_up(kernel->end, 2 << 20), MODULES_END, fn, ctx);
}
