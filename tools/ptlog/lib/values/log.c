// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "lib/base/temp.h"
#include "lib/values/abi.h"
#include "lib/values/earlier.h"
#include "lib/values/log.h"

/* What ran just before the first line of a listing tells much about that line. */
#define RUN_UP		65536
/* The newest window is told what so many instructions before it have left in memory. */
#define LOOK_BACK	1000000

/* An item is these bytes, then its address if it is an access, then its value. */
struct packed_item {
	u16 reg : 5, size : 4, is_written : 1, certainty : 2, address_certainty : 2, is_last : 1;
};

#define PACKED_MAX	(MAX_ITEMS * (sizeof(struct packed_item) + 2 * sizeof(u64)))

/**
 * struct page - the instructions of one lane in one window, packed, oldest first
 * @oldest: the age of the first
 * @nr: how many there are
 * @is_written: it is in the file
 * @position: where
 * @size: its length in bytes
 */
struct page {
	u64 oldest;
	u64 nr;
	bool is_written;
	u64 position;
	size_t size;
};

/**
 * struct shelf - the pages of one lane
 * @pages: newest first
 * @nr_pages: the number of elements in @pages
 * @open: the page whose bytes are in @bytes, or NULL
 * @bytes: its instructions, each a list of items or only an empty one
 * @starts: the offset in @bytes of every START_EVERY-th instruction
 * @nr_starts: the number of elements in @starts
 * @next: the index in that page of the instruction at @cursor
 * @cursor: an offset in @bytes
 * @regs: while a window is packed, the lane's registers
 */
struct shelf {
	struct page *pages;
	size_t nr_pages;
	struct page *open;
	struct out bytes;
	u32 *starts;
	size_t nr_starts;
	u64 next;
	size_t cursor;
	struct ref regs[NR_REGISTERS];
};

#define START_EVERY	64

/**
 * struct value_log - the values that have been found so far
 * @values: the analysis
 * @mode: what is kept
 * @shelves: one for each lane
 * @fd: the temporary file, or -1
 * @file_size: its length
 * @is_over: no more windows will come
 */
struct value_log {
	struct values *values;
	enum log_mode mode;
	struct shelf *shelves;
	int fd;
	u64 file_size;
	bool is_over;
};

struct value_log *value_log_new(struct input *in, enum log_mode mode, u64 limit)
{
	struct value_log *log = xcalloc(1, sizeof(*log));

	log->values = values_new(in, 0);
	if (limit && limit < UINT64_MAX - RUN_UP)
		log->values->limit = max_t(u64, limit + RUN_UP, LOOK_BACK);
	log->mode = mode;
	log->fd = -1;
	log->shelves = xcalloc(in->nr_streams + 1, sizeof(*log->shelves));
	for (size_t i = 0; i < in->nr_streams; i++)
		out_init(&log->shelves[i].bytes, -1);
	return log;
}

void value_log_free(struct value_log *log)
{
	for (size_t i = 0; i < log->values->in->nr_streams; i++) {
		out_free(&log->shelves[i].bytes);
		free(log->shelves[i].pages);
		free(log->shelves[i].starts);
	}
	if (log->fd >= 0)
		close(log->fd);
	values_free(log->values);
	free(log->shelves);
	free(log);
}

/**
 * struct packer - one instruction on its way into a page
 * @window: has its values
 * @to: where the next item goes
 * @last: the item before that, or NULL
 */
struct packer {
	const struct window *window;
	char *to;
	char *last;
};

static inline void put_word(struct packer *packer, u64 word)
{
	memcpy(packer->to, &word, sizeof(word));
	packer->to += sizeof(word);
}

static inline void put_head(struct packer *packer, struct packed_item head)
{
	packer->last = memcpy(packer->to, &head, sizeof(head));
	packer->to += sizeof(head);
}

static inline void pack_register(struct packer *packer, struct ref ref, unsigned int reg,
				 unsigned int part, bool is_written)
{
	u64 value;
	enum certainty certainty = window_register(packer->window, ref, &part, &value);

	if (!certainty)
		return;
	put_head(packer, (struct packed_item){ reg, part, is_written, .certainty = certainty });
	put_word(packer, value);
}

static inline void pack_access(struct packer *packer, struct ref address, const struct ref *data,
			       unsigned int size, bool is_written)
{
	u64 at, value = 0;
	enum certainty placed = window_value(packer->window, address, sizeof(at), &at);
	enum certainty certainty = VALUE_UNKNOWN;

	if (!placed)
		return;
	if (data)
		certainty = min(placed, window_value(packer->window, *data, size, &value));
	put_head(packer, (struct packed_item){
		ITEM_MEMORY, size, is_written, certainty, .address_certainty = placed
	});
	put_word(packer, at);
	if (certainty)
		put_word(packer, value);
}

/* Of a REP, the first element; nothing unless it is sure to have had one, and went upwards. */
static void pack_range(struct packer *packer, const struct node *node, bool written)
{
	const struct node *nodes = packer->window->graph.nodes;
	struct ref third = ref_to(node->c);

	if (!bits_of(nodes, node->b).value ||
	    (node->aux && packer->window->insns.all[node->site]->form.repeats))
		return;
	if (written)
		pack_access(packer, node->a, node->op == NODE_FILL && !node->aux ? &third : NULL,
			    node->size, true);
	else if (node->op == NODE_COPY)
		pack_access(packer, third, NULL, node->size, false);
}

static inline void pack_accesses(struct packer *packer, const struct step *step, bool written)
{
	const struct node *nodes = packer->window->graph.nodes;

	for (u32 i = step->node; i < step[1].node; i++) {
		struct ref data = access_data(nodes, i);

		if (nodes[i].op == (written ? NODE_STORE : NODE_LOAD))
			pack_access(packer, nodes[i].a, &data, nodes[i].size, written);
		else if (unlikely(nodes[i].op == NODE_FILL || nodes[i].op == NODE_COPY))
			pack_range(packer, &nodes[i], written);
	}
}

static inline void pack_operands(struct packer *packer, const struct step *step)
{
	const struct form *form = &step_insn(packer->window, step)->form;
	const struct ref *ref = packer->window->refs + step->refs;
	unsigned int reg;

	for_each_register(reg, form->reads)
		pack_register(packer, *ref++, reg, form->read_part[reg], false);
	pack_accesses(packer, step, false);
	for_each_register(reg, form->writes)
		pack_register(packer, *ref++, reg, form->written_part[reg], true);
	if (likely(!form_is_sparse(form)))
		pack_accesses(packer, step, true);
}

/* An argument of four bytes may have anything above them. */
static void pack_arguments(struct packer *packer, const struct step *step, const struct ref *regs)
{
	if (step_insn(packer->window, step)->form.op < FORM_JCC)
		return;
	for (size_t i = 0; i < NR_ARGUMENT_REGISTERS; i++)
		pack_register(packer, regs[argument_registers[i]], argument_registers[i], 4, false);
	pack_register(packer, regs[X86_RAX], X86_RAX, 4, true);
	if (step_insn(packer->window, step)->form.op == FORM_RET)
		pack_register(packer, regs[X86_RAX], X86_RAX, 1, true);
}

static inline void pack_step(struct value_log *log, const struct window *window,
			     const struct step *step)
{
	struct shelf *shelf = &log->shelves[step->lane];
	struct packer packer = { window, out_reserve(&shelf->bytes, PACKED_MAX), NULL };
	struct packed_item last;

	if (step->kind == STEP_INSN && log->mode == LOG_OPERANDS)
		pack_operands(&packer, step);
	else if (step->kind == STEP_INSN)
		pack_arguments(&packer, step, shelf->regs);
	if (!packer.last)
		put_head(&packer, (struct packed_item){ });
	memcpy(&last, packer.last, sizeof(last));
	last.is_last = true;
	memcpy(packer.last, &last, sizeof(last));
	shelf->bytes.pos = packer.to;
}

static void open_page(struct shelf *shelf, struct page *page)
{
	shelf->open = page;
	shelf->bytes.pos = shelf->bytes.start;
	zfree(shelf->starts);
	shelf->nr_starts = 0;
	shelf->next = 0;
	shelf->cursor = 0;
}

/* Before the open page is replaced. False, with a note, if it cannot be kept. */
static bool keep_page(struct value_log *log, struct shelf *shelf)
{
	struct page *page = shelf->open;

	if (!page || page->is_written)
		return true;
	page->position = log->file_size;
	if (temp_write(&log->fd, "the values of a long listing", shelf->bytes.start, page->size,
		       page->position)) {
		input_note_failure(log->values->in);
		log->is_over = true;
		return false;
	}
	log->file_size += page->size;
	page->is_written = true;
	return true;
}

static void pack_window(struct value_log *log, const struct window *window)
{
	for (const struct step *step = window->steps; step < window->steps + window->nr_steps;
	     step++) {
		struct shelf *shelf = &log->shelves[step->lane];

		if (log->mode == LOG_CALLS) {
			const struct ref *ref = window->refs + step->refs +
						__builtin_popcount(step_reads(window, step));
			unsigned int reg;

			for_each_register(reg, step_writes(window, step))
				shelf->regs[reg] = *ref++;
		}
		if (step_is_listed(step)) {
			pack_step(log, window, step);
			shelf->open->nr++;
		}
	}
}

/* The window of @values becomes each lane's next page or, with @replace, its first. */
static void add_pages(struct value_log *log, const struct values *values, bool replace)
{
	size_t nr_lanes = values->in->nr_streams;

	for (size_t i = 0; i < nr_lanes; i++)
		if (values->lanes[i].is_active && !keep_page(log, &log->shelves[i]))
			return;
	for (size_t i = 0; i < nr_lanes; i++) {
		struct shelf *shelf = &log->shelves[i];

		if (!values->lanes[i].is_active)
			continue;
		open_page(shelf, replace ? shelf->pages : array_add(shelf->pages, shelf->nr_pages));
		*shelf->open = (struct page){ .oldest = values->lanes[i].taken - 1 };
	}
	pack_window(log, values->window);
	for (size_t i = 0; i < nr_lanes; i++) {
		struct shelf *shelf = &log->shelves[i];

		if (values->lanes[i].is_active)
			shelf->open->size = out_offset(&shelf->bytes);
	}
}

static bool add_window(struct value_log *log)
{
	log->is_over = log->is_over || !values_older(log->values);
	if (!log->is_over)
		add_pages(log, log->values, false);
	return !log->is_over;
}

static void solve_newest_again(struct value_log *log, const struct lines *earlier)
{
	struct values *again = values_new(log->values->in, 0);

	again->limit = log->values->limit;
	again->earlier = earlier;
	if (values_older(again))
		add_pages(log, again, true);
	values_free(again);
}

/* It is the CPU that has failed whose past matters, but the others may only double the work. */
static bool has_looked_back(const struct values *values)
{
	u64 all = values_insns(values);

	if (values->failed_lane < 0)
		return all >= LOOK_BACK;
	return values->lanes[values->failed_lane].taken >= LOOK_BACK || all >= 2 * LOOK_BACK;
}

/* Thus the newest window gives the same values, however much is listed. */
void value_log_begin(struct value_log *log)
{
	struct window *window = log->values->window;
	struct lines earlier;

	if (!add_window(log))
		return;
	earlier_init(&earlier, window);
	window->memory.watched = &earlier;
	while (!has_looked_back(log->values) && add_window(log))
		earlier_take(&earlier, window);
	window->memory.watched = NULL;
	if (window->is_older)
		solve_newest_again(log, &earlier);
	lines_free(&earlier);
}

static bool read_page(struct value_log *log, struct shelf *shelf, struct page *page)
{
	if (!keep_page(log, shelf))
		return false;
	open_page(shelf, NULL);
	if (pread(log->fd, out_reserve(&shelf->bytes, page->size), page->size, page->position) !=
	    (ssize_t)page->size)
		return false;
	shelf->open = page;
	return true;
}

static bool find_page(struct value_log *log, size_t stream, u64 age)
{
	const struct lane *lane = &log->values->lanes[stream];
	struct shelf *shelf = &log->shelves[stream];
	struct page *page;

	if (!log->values->is_solved)
		value_log_begin(log);
	while (lane->taken <= age && add_window(log))
		progress("recovering values", min(lane->taken, age), age);
	progress_end();
	page = shelf->pages + partition_point(i, shelf->nr_pages, shelf->pages[i].oldest < age);
	if (page == shelf->pages + shelf->nr_pages || page->oldest - age >= page->nr)
		return false;
	return page == shelf->open || read_page(log, shelf, page);
}

/* Reads the instruction at the cursor, and moves on. */
static inline size_t unpack(struct shelf *shelf, struct log_item *items)
{
	const char *from = shelf->bytes.start + shelf->cursor;
	struct packed_item head;
	size_t nr = 0;

	if (shelf->next++ == shelf->nr_starts * START_EVERY)
		*array_add(shelf->starts, shelf->nr_starts) = shelf->cursor;
	do {
		struct log_item *item = &items[nr];

		memcpy(&head, from, sizeof(head));
		from += sizeof(head);
		*item = (struct log_item){
			0, 0, head.reg, head.size, head.is_written, head.certainty,
			head.address_certainty
		};
		if (head.address_certainty) {
			memcpy(&item->address, from, sizeof(u64));
			from += sizeof(u64);
		}
		if (head.certainty) {
			memcpy(&item->value, from, sizeof(u64));
			from += sizeof(u64);
		}
		nr += head.size != 0;
	} while (!head.is_last);
	shelf->cursor = from - shelf->bytes.start;
	return nr;
}

size_t value_log_get(struct value_log *log, size_t stream, u64 age,
		     struct log_item items[MAX_ITEMS])
{
	struct shelf *shelf = &log->shelves[stream];
	u64 index;

	if (unlikely(!shelf->open || shelf->open->oldest - age >= shelf->open->nr) &&
	    !find_page(log, stream, age))
		return 0;
	index = shelf->open->oldest - age;
	if (unlikely(index != shelf->next) && shelf->nr_starts) {
		size_t start = min_t(u64, index / START_EVERY, shelf->nr_starts - 1);

		if (index < shelf->next || start * START_EVERY > shelf->next) {
			shelf->next = start * START_EVERY;
			shelf->cursor = shelf->starts[start];
		}
	}
	while (shelf->next < index)
		unpack(shelf, items);
	return unpack(shelf, items);
}
