// SPDX-License-Identifier: GPL-2.0
/* What each function has cost, by itself and with its callees. */
#include "cli/listing/describe.h"
#include "cli/listing/listing.h"

enum column {
	COLUMN_CALLS,
	COLUMN_OWN_INSNS,
	COLUMN_INSNS,
	COLUMN_OWN_TIME,
	COLUMN_TIME,
	COLUMN_ELAPSED,
	NR_COLUMNS
};

static const struct {
	const char *name;
	const char *key;
} columns[NR_COLUMNS] = {
	[COLUMN_CALLS]	   = { "calls", "calls" },
	[COLUMN_OWN_INSNS] = { "own-insns", "own_instructions" },
	[COLUMN_INSNS]	   = { "insns", "instructions" },
	[COLUMN_OWN_TIME]  = { "own-time", "own_time_ns" },
	[COLUMN_TIME]	   = { "time", "time_ns" },
	[COLUMN_ELAPSED]   = { "elapsed", "elapsed_ns" },
};

/* How far down a stack is searched for another call of the same function. */
#define MAX_RECURSION_SEARCH	256

/**
 * struct row - one function
 * @fn: which; NULL for all code without a symbol
 * @values: by &enum column
 * @open: how many of its frames are open, on all stacks
 * @key: the value by which rows are sorted
 */
struct row {
	const struct function *fn;
	u64 values[NR_COLUMNS];
	u64 open;
	u64 key;
};

struct summary {
	struct selection select;
	struct timeline *timeline;
	struct row *rows;
	size_t nr_rows;
	u32 *row_of;
};

static struct row *row_of(struct summary *summary, const struct function *fn)
{
	const struct timeline *timeline = summary->timeline;
	u32 *number = &summary->row_of[fn ? function_index(timeline->functions, fn->whole) :
					    timeline->in->program.symbols.nr];

	if (!*number) {
		array_add(summary->rows, summary->nr_rows)->fn = fn ? fn->whole : NULL;
		*number = summary->nr_rows;
	}
	return &summary->rows[*number - 1];
}

/* A recursive call is part of the outer one's total already. */
static bool is_recursive(const struct task *task, const struct function *fn)
{
	for (size_t up = 2; up <= task->nr_frames && up <= MAX_RECURSION_SEARCH; up++) {
		const struct function *outer = task->frames[task->nr_frames - up].call.fn;

		if (outer == fn || same_function(outer, fn))
			return true;
	}
	return false;
}

static void count(struct row *row, const struct call *leave)
{
	const struct task *task = leave->task;
	const struct frame *frame = task_top(task);
	u64 insns = task->cost.insns - frame->began.insns;
	u64 ticks = task->cost.ticks - frame->began.ticks;

	row->values[COLUMN_CALLS] += call_enters(&frame->call);
	row->values[COLUMN_OWN_INSNS] += insns - frame->callees.insns;
	row->values[COLUMN_OWN_TIME] += ticks - frame->callees.ticks;
	if (row->open && is_recursive(task, leave->fn))
		return;
	row->values[COLUMN_INSNS] += insns;
	row->values[COLUMN_TIME] += ticks;
	if (frame->call.tsc && leave->tsc > frame->call.tsc)
		row->values[COLUMN_ELAPSED] += leave->tsc - frame->call.tsc;
}

static void visit(void *ctx, const struct call *call)
{
	struct summary *summary = ctx;
	bool selected = select_call(&summary->select, summary->timeline, call);
	struct row *row;

	if (call->kind > CALL_LEAVE)
		return;
	row = row_of(summary, call->fn);
	if (call_opens(call)) {
		row->open++;
		return;
	}
	row->open--;
	if (selected)
		count(row, call);
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return compare_u64(b->key, a->key) ?:
	       compare_u64(b->values[COLUMN_INSNS], a->values[COLUMN_INSNS]) ?:
	       compare_u64((uintptr_t)a->fn, (uintptr_t)b->fn);
}

static bool is_blank(const struct row *row)
{
	return !row->values[COLUMN_CALLS] && !row->values[COLUMN_INSNS];
}

static void print_text(const struct summary *summary, bool timed, struct out *out)
{
	const struct input *in = summary->timeline->in;

	for (int i = 0; i < NR_COLUMNS; i++)
		out_printf(out, "%*s ", TIME_WIDTH, columns[i].name);
	out_printf(out, " function (times in %s)\n", in->clock.tsc_khz ? "us" : "ticks");
	for (const struct row *row = summary->rows; row < summary->rows + summary->nr_rows; row++) {
		if (is_blank(row))
			continue;
		for (int i = 0; i < NR_COLUMNS; i++) {
			if (i < COLUMN_OWN_TIME)
				out_dec(out, row->values[i], TIME_WIDTH);
			else
				describe_time(out, in, timed ? row->values[i] + 1 : 0, 1);
			out_char(out, ' ');
		}
		out_printf(out, " %s\n", row->fn ? row->fn->label : "[code without a symbol]");
	}
}

static void print_json(const struct summary *summary, bool timed, struct out *out)
{
	const struct input *in = summary->timeline->in;
	struct json json;

	json_document(&json, out);
	json_array(&json, "functions");
	for (const struct row *row = summary->rows; row < summary->rows + summary->nr_rows; row++) {
		if (is_blank(row))
			continue;
		json_object(&json, NULL);
		json_function(&json, row->fn);
		for (int i = 0; i < NR_COLUMNS; i++) {
			if (i < COLUMN_OWN_TIME)
				json_uint(&json, columns[i].key, row->values[i]);
			else if (timed && in->clock.tsc_khz)
				json_int(&json, columns[i].key, input_ns(in, row->values[i]));
			else
				json_null(&json, columns[i].key);
		}
		json_end(&json);
	}
	json_finish(&json);
}

static int find_column(const char *name)
{
	for (int i = 0; i < NR_COLUMNS; i++)
		if (!strcmp(name, columns[i].name))
			return i;
	fail_usage("there is no column '%s' to sort by", name);
	return remedy("use calls, own-insns, insns, own-time, time or elapsed");
}

int summary_check_order(const char *order)
{
	return find_column(order) < 0 ? -1 : 0;
}

static void summarize(struct summary *summary, enum column order)
{
	timeline_run(summary->timeline, &(struct timeline_options){
		.visit = visit,
		.ctx = summary,
		.since = summary->select.since,
		.progress = "decoding",
	});
	timeline_unwind(summary->timeline);
	for (size_t i = 0; i < summary->nr_rows; i++)
		summary->rows[i].key = summary->rows[i].values[order];
	array_sort(summary->rows, summary->nr_rows, sizeof(*summary->rows), compare_rows);
}

int calls_summarize(struct input *in, const struct listing_options *options, const char *order,
		    struct out *out)
{
	struct summary summary = {
		.select = options->select,
		.timeline = timeline_new(in),
		.row_of = xcalloc(in->program.symbols.nr + 1, sizeof(*summary.row_of)),
	};
	int err = select_begin(&summary.select, summary.timeline);

	if (!err) {
		summarize(&summary, order ? find_column(order) : COLUMN_TIME);
		err = select_explain(&summary.select, summary.timeline);
	}
	if (!err && options->json)
		print_json(&summary, summary.select.origin, out);
	else if (!err)
		print_text(&summary, summary.select.origin, out);
	select_end(&summary.select);
	timeline_free(summary.timeline);
	free(summary.row_of);
	free(summary.rows);
	return err;
}
