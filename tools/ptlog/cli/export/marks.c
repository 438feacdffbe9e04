// SPDX-License-Identifier: GPL-2.0
#include "cli/export/export.h"
#include "cli/export/marks.h"
#include "cli/listing/describe.h"
#include "cli/report/death.h"
#include "lib/program/elf_file.h"

/* Add what has been written to @text, and empty that. */
static void add_mark(struct marks *marks, u64 tsc, struct out *text)
{
	struct mark mark = { .tsc = tsc, .index = marks->nr };

	out_char(text, '\0');
	mark.text = xstrdup(text->start);
	text->pos = text->start;
	*array_add(marks->all, marks->nr) = mark;
}

static void say_build_id(struct out *text, const u8 *id)
{
	if (!has_build_id(id))
		return;
	out_str(text, ", build id ");
	for (int i = 0; i < PTLOG_BUILD_ID_SIZE; i++)
		out_hex(text, id[i], 2);
}

/* A BPF program or a trampoline has one symbol, which says more than its owner's name. */
static void say_owner(struct out *text, const struct symbol *first, size_t nr_symbols)
{
	if (nr_symbols == 1 && !has_build_id(first->module->build_id))
		out_printf(text, "%s [%s]", first->name, first->module->name);
	else
		out_str(text, first->module->name);
	out_printf(text, " at 0x%" PRIx64, first->addr);
	say_build_id(text, first->module->build_id);
}

static void add_modules(struct marks *marks, struct out *text, const struct symbols *table,
			u64 start)
{
	struct {
		const struct symbol *first;
		size_t nr;
	} *owned = xcalloc(table->nr_modules + 1, sizeof(*owned));

	for (size_t i = table->nr; i--;) {
		if (table->all[i].module) {
			owned[table->all[i].module->index].first = &table->all[i];
			owned[table->all[i].module->index].nr++;
		}
	}
	for (size_t i = 0; i < table->nr_modules; i++) {
		const struct module *module = table->modules[i];

		if (!owned[i].nr || (module->until && module->until < start))
			continue;
		out_str(text, module->from > start ? "loaded: " : "present: ");
		say_owner(text, owned[i].first, owned[i].nr);
		add_mark(marks, max(module->from, start), text);
		if (!module->until)
			continue;
		out_str(text, "unloaded: ");
		say_owner(text, owned[i].first, owned[i].nr);
		add_mark(marks, module->until, text);
	}
	free(owned);
}

static void add_patches(struct marks *marks, struct out *text, struct timeline *timeline, u64 start)
{
	const struct code_source *code = &timeline->in->program.code;

	for (size_t i = 0; i < code->nr_changes; i++) {
		const struct code_change *change = &code->changes[i];
		u64 tsc = change->tsc_before;

		if (tsc < start || !change->old || !change->new ||
		    !memcmp(change->old, change->new, change->len))
			continue;
		out_printf(text, "patched: %u byte%s at ", change->len,
			   change->len == 1 ? "" : "s");
		describe_address(text, function_at(timeline->functions, 0, change->addr, tsc),
				 change->addr);
		add_mark(marks, tsc, text);
	}
}

static void add_mappings(struct marks *marks, struct out *text, const struct process *process,
			 u64 start)
{
	for (size_t i = 0; i < process->nr_mappings; i++) {
		const struct process_mapping *mapping = &process->mappings[i];

		out_printf(text, "%s: %s at 0x%" PRIx64 "-0x%" PRIx64 ", offset 0x%" PRIx64,
			   mapping->unmapped ? "mapped for a while" : "mapped",
			   mapping->path[0] ? mapping->path : "anonymous memory", mapping->start,
			   mapping->start + mapping->size, mapping->offset);
		add_mark(marks, start, text);
	}
}

static int by_time(const void *left, const void *right)
{
	const struct mark *a = left, *b = right;

	return compare_u64(a->tsc, b->tsc) ?: compare_u64(a->index, b->index);
}

void marks_of_code(struct marks *marks, struct timeline *timeline, u64 start)
{
	const struct input *in = timeline->in;
	struct out text;

	*marks = (struct marks){ };
	out_init(&text, -1);
	if (in->has_kernel) {
		out_printf(&text, "present: Linux %s at 0x%llx", in->kernel.release,
			   in->kernel.text);
		say_build_id(&text, in->kernel.build_id);
		add_mark(marks, start, &text);
	}
	add_mappings(marks, &text, &in->process, start);
	add_modules(marks, &text, &in->program.symbols, start);
	add_patches(marks, &text, timeline, start);
	array_sort(marks->all, marks->nr, sizeof(*marks->all), by_time);
	out_free(&text);
}

void marks_of_crash(struct marks *marks, struct timeline *timeline)
{
	const struct input *in = timeline->in;
	char label[TASK_LABEL_MAX];
	struct out text;

	*marks = (struct marks){ };
	out_init(&text, -1);
	for (size_t i = 0; i < in->failure->nr_freezes; i++) {
		const struct ptlog_freeze *freeze = in->failure->freezes[i];

		out_printf(&text, "%s on CPU %u in %s%s%s", freeze_reason_name(freeze->reason),
			   freeze->cpu, task_label(label, &freeze->task),
			   freeze->message[0] ? ": " : "", freeze->message);
		add_mark(marks, freeze->tsc, &text);
	}
	if (in->process.death) {
		death_say_headline(&text, in);
		add_mark(marks, timeline_origin(timeline), &text);
	}
	array_sort(marks->all, marks->nr, sizeof(*marks->all), by_time);
	out_free(&text);
}

void marks_free(struct marks *marks)
{
	for (size_t i = 0; i < marks->nr; i++)
		free(marks->all[i].text);
	free(marks->all);
}
