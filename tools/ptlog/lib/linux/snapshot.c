// SPDX-License-Identifier: GPL-2.0
#include "lib/base/hash_table.h"
#include "lib/linux/read.h"
#include "lib/linux/snapshot.h"

/* A CPU saves its state at once after it has answered. These ticks are some minutes. */
#define MAX_SAVE_TICKS	(1ULL << 40)
#define CACHE_BITS	8
#define CACHED_PAGES	(1U << CACHE_BITS)

/**
 * struct data_cache - pages of kernel memory, each at the index that its address hashes to
 * @tags: which page is at each index
 * @tags.page: its address, or 0 for none
 * @tags.readable: the input has the page, so that its bytes are valid
 * @bytes: what each page holds
 */
struct data_cache {
	struct {
		u64 page;
		bool readable;
	} tags[CACHED_PAGES];
	u8 bytes[CACHED_PAGES][PAGE_BYTES];
};

static bool is_running(const struct input *in)
{
	return !in->name && !in->previous_boot;
}

static bool is_filtered(const struct ptlog_buffer *buffer)
{
	for (unsigned int n = 0; n < PT_RANGES; n++) {
		if (PT_CTL_ADDR_CFG(buffer->ctl, n))
			return true;
	}
	return false;
}

static bool is_traced(const struct ptlog_buffer *buffer, u64 ip)
{
	for (unsigned int n = 0; n < PT_RANGES; n++) {
		if (PT_CTL_ADDR_CFG(buffer->ctl, n) == PT_ADDR_FILTER &&
		    ip >= buffer->ranges[n][0] && ip <= buffer->ranges[n][1])
			return true;
	}
	return !is_filtered(buffer);
}

/* Whether the CPU of @stream was writing it when it answered the freeze or the copy. */
static bool was_being_written(const struct input *in, const struct input_stream *stream)
{
	const struct ptlog_cpu *cpu = &in->cpus[stream->pt.cpu];
	const struct ptlog_buffer *buffer = &stream->buffer;
	bool lent = cpu->perf.kind == PTLOG_BUFFER_PERF_PT && cpu->msrs.ctl & PT_CTL_TRACE_EN;

	if (!(cpu->flags & PTLOG_CPU_F_ANSWERED) || !(buffer->flags & PTLOG_BUFFER_F_STOPPED) ||
	    !(buffer->ctl & PT_CTL_OS) || stream->origin->until || input_early_stop(in, stream))
		return false;
	/* After a freeze that the kernel has survived, the state stays while perf goes on. */
	if (!in->cause || !(in->cause->flags & PTLOG_FREEZE_F_FATAL))
		return buffer->kind == PTLOG_BUFFER_RECORDER;
	if (buffer->kind == PTLOG_BUFFER_RECORDER)
		return !lent;
	return lent && buffer->base_phys == cpu->perf.base_phys &&
	       !(cpu->msrs.status & PT_STATUS_ENDED);
}

static bool has_its_end(struct input *in, const struct input_stream *stream)
{
	struct input_stream *own = &in->streams[stream - in->streams];
	const struct pt_stream *pt = input_stream_get(in, own);
	const struct stream_break *last = pt->nr_breaks ? &pt->breaks[pt->nr_breaks - 1] : NULL;
	bool whole = pt->size && (!last || last->offset + last->size < pt->size);

	input_stream_put(in, own);
	return whole;
}

static bool read_state(struct input *in, const struct ptlog_cpu *cpu, struct ptlog_cpu_state *state)
{
	size_t size = cpu->state_size ?: offsetof(struct ptlog_cpu_state, task_sp);

	memset(state, 0, sizeof(*state));
	return cpu->state_phys &&
	       image_get(in->image, cpu->state_phys, state, min(size, sizeof(*state))) &&
	       (!state->tsc || state->tsc - cpu->freeze_tsc < MAX_SAVE_TICKS) &&
	       (u64)state->stack_size + state->task_stack_size <= sizeof(state->stack) &&
	       state->stack_skip <= PAGE_BYTES && state->per_cpu_size <= sizeof(state->per_cpu) &&
	       state->shared.count <= PTLOG_NR_WORDS;
}

static struct memory_piece piece(struct arena *arena, u64 addr, const u8 *data, size_t size)
{
	if (!size || !is_kernel_address(addr) || addr + size < addr)
		return (struct memory_piece){ };
	return (struct memory_piece){ addr, size, arena_copy(arena, data, size) };
}

static void take_state(struct cpu_snapshot *snapshot, const struct ptlog_cpu_state *state,
		       struct arena *arena)
{
	const struct ptlog_notes *notes = &state->notes;
	struct memory_piece *pieces = snapshot->pieces;
	u64 cursor[] = { notes->ring, notes->count };

	snapshot->has_regs = state->regs.cs;
	snapshot->regs = state->regs;
	pieces[PIECE_STACK] = piece(arena, state->regs.sp + state->stack_skip, state->stack,
				    state->stack_size);
	pieces[PIECE_TASK_STACK] = piece(arena, state->task_sp, state->stack + state->stack_size,
					 state->task_stack_size);
	pieces[PIECE_PER_CPU] = piece(arena, state->per_cpu_address, state->per_cpu,
				      state->per_cpu_size);
	snapshot->nr_shared = state->shared.count;
	snapshot->shared = arena_copy(arena, state->shared.words,
				      snapshot->nr_shared * sizeof(*snapshot->shared));
	if (notes->ring)
		pieces[PIECE_NOTE_CURSOR] =
			piece(arena, state->gs_base + notes->counter - sizeof(u64),
			      (const u8 *)cursor, sizeof(u64) + sizeof(u32));
}

/* Reads from the newest back, a page at a time, until one is missing. */
static void read_notes(struct input *in, const struct ptlog_notes *ring,
		       struct cpu_snapshot *snapshot, struct arena *arena)
{
	u32 left = ring->nr_valid, end = ring->count;
	u64 *notes;

	snapshot->note_counter = ring->counter;
	snapshot->notes_taken = ring->count;
	if (!left || left > ring->nr_slots || ring->nr_slots > MAX_SLOTS ||
	    ring->nr_slots & (ring->nr_slots - 1) || ring->slots_phys % sizeof(*notes))
		return;

	notes = arena_alloc(arena, left * sizeof(*notes));
	while (left) {
		u32 slot = (end - 1) % ring->nr_slots;
		u64 last = ring->slots_phys + slot * sizeof(*notes);
		u32 nr = min_t(u64, min(left, slot + 1), last % PAGE_BYTES / sizeof(*notes) + 1);

		if (!image_get(in->image, last - (nr - 1) * sizeof(*notes), notes + left - nr,
			       nr * sizeof(*notes)))
			break;
		left -= nr;
		end -= nr;
	}
	snapshot->notes = notes + left;
	snapshot->nr_notes = ring->nr_valid - left;
}

/* For a CPU that has saved no state. Nor has one whose trace a warning had paused. */
static void take_freeze(const struct input *in, const struct input_stream *stream,
			struct cpu_snapshot *snapshot)
{
	const struct ptlog_freeze *cause = in->cause;

	if (cause && cause->cpu == (u32)stream->pt.cpu && cause->flags & PTLOG_FREEZE_F_REGS &&
	    !(cause->regs.cs & 3)) {
		snapshot->has_regs = true;
		snapshot->regs = cause->regs;
	}
}

static u64 per_cpu_offset(struct input *in, int cpu)
{
	const struct symbol *table = symbols_named(&in->program.symbols, "__per_cpu_offset", NULL);
	u64 offset;

	if (!table || !data_read(in, table->addr + cpu * sizeof(offset), &offset, sizeof(offset)))
		return 0;
	return is_kernel_address(offset) ? offset : 0;
}

/* A running kernel reuses the state and the notes when it is armed again, or takes a new copy. */
static bool is_still_there(struct input *in, int cpu)
{
	struct ptlog_cpu now;

	if (failure_is_copy(in->failure))
		return copies_are_intact(in);
	return table_row(in, &in->directory->cpus, cpu, &now, sizeof(now)) &&
	       now.freeze_tsc == in->cpus[cpu].freeze_tsc;
}

static void read_locked(struct input *in, const struct input_stream *stream,
			struct cpu_snapshot *snapshot, struct arena *arena)
{
	struct ptlog_cpu_state state;

	if (!read_state(in, &in->cpus[stream->pt.cpu], &state)) {
		take_freeze(in, stream, snapshot);
		return;
	}
	snapshot->gs_base = state.gs_base;
	if (state.tsc)
		take_state(snapshot, &state, arena);
	else
		take_freeze(in, stream, snapshot);

	/* Notes can be counted only in a trace of all that the kernel does. */
	if (state.tsc && stream->buffer.kind == PTLOG_BUFFER_RECORDER &&
	    !is_filtered(&stream->buffer) && !in->previous_boot)
		read_notes(in, &state.notes, snapshot, arena);
	if (is_running(in) && !is_still_there(in, stream->pt.cpu))
		*snapshot = (struct cpu_snapshot){ };
}

void snapshot_read(struct input *in, const struct input_stream *stream,
		   struct cpu_snapshot *snapshot, struct arena *arena)
{
	size_t cpu = stream->pt.cpu;

	*snapshot = (struct cpu_snapshot){ };
	if (stream->origin->snapshot && has_its_end(in, stream))
		*snapshot = *stream->origin->snapshot;
	if (!in->image || cpu >= in->nr_cpus || !was_being_written(in, stream) ||
	    !is_traced(&stream->buffer, in->cpus[cpu].freeze_ip) || !has_its_end(in, stream))
		return;

	scope_lock(&in->program.lock);
	read_locked(in, stream, snapshot, arena);
	scope_unlock(&in->program.lock);
	snapshot->gs_base = snapshot->gs_base ?: per_cpu_offset(in, cpu);
}

static u64 address_of(const void *item)
{
	return (uintptr_t)item;
}

static void note_read(struct hash_table *pages, u64 page)
{
	void *item;

	hash_for_each_possible(item, pages, page) {
		if (address_of(item) == page)
			return;
	}
	hash_table_add(pages, (void *)(uintptr_t)page, address_of);
}

void data_watch(struct input *in)
{
	zfree(in->data_cache);
	in->pages_read = arena_alloc(&in->arena, sizeof(*in->pages_read));
}

static int by_value(const void *left, const void *right)
{
	return compare_u64(*(const u64 *)left, *(const u64 *)right);
}

size_t data_watched(struct input *in, u64 **pages)
{
	const struct hash_slots *slots = in->pages_read ? in->pages_read->slots : NULL;
	size_t nr = 0;

	*pages = NULL;
	for (size_t i = 0; slots && i < 1UL << slots->bits; i++) {
		if (slots->items[i])
			*array_add(*pages, nr) = address_of(slots->items[i]);
	}
	array_sort(*pages, nr, sizeof(**pages), by_value);
	return nr;
}

static const u8 *saved_page(const struct input *in, u64 page)
{
	size_t at = partition_point(i, in->nr_saved_pages, in->saved_pages[i].addr < page);

	return at < in->nr_saved_pages && in->saved_pages[at].addr == page ?
	       in->saved_pages[at].data : NULL;
}

static const u8 *cached_page(struct input *in, u64 page)
{
	/* The stacks and the per-CPU areas lie at multiples of large powers of two. */
	size_t index = hash_u64(page, CACHE_BITS);
	struct translation where;
	struct data_cache *cache;

	if (!in->data_cache)
		in->data_cache = xcalloc(1, sizeof(*in->data_cache));
	cache = in->data_cache;
	if (cache->tags[index].page != page) {
		cache->tags[index].page = 0;
		cache->tags[index].readable =
			translate(&in->program.space, page, &where) &&
			!(is_running(in) && where.writable) &&
			image_get(in->image, where.phys, cache->bytes[index], PAGE_BYTES);
		cache->tags[index].page = page;
		if (in->pages_read && cache->tags[index].readable)
			note_read(in->pages_read, page);
	}
	return cache->tags[index].readable ? cache->bytes[index] : NULL;
}

bool data_read(struct input *in, u64 addr, void *buf, size_t size)
{
	if (!data_is_available(in) || !is_kernel_address(addr) || addr + size < addr)
		return false;

	scope_lock(&in->program.lock);
	while (size) {
		size_t skip = addr % PAGE_BYTES, len = min_t(size_t, size, PAGE_BYTES - skip);
		const u8 *page = in->saved_pages ? saved_page(in, addr - skip) :
						   cached_page(in, addr - skip);

		if (!page)
			break;
		buf = mempcpy(buf, page + skip, len);
		addr += len;
		size -= len;
	}
	scope_unlock(&in->program.lock);
	return !size;
}
