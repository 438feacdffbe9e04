// SPDX-License-Identifier: GPL-2.0
/* The boot and code stores, as the changes that a decoder replays. */
#include "input/elf_file.h"
#include "input/modules.h"

#define NR_STORES	2
#define PATCH_MARGIN	((u64)1 << 28)	/* TSC ticks; no patch takes so long to reach every CPU */

/**
 * struct reader - one store, being merged with the other
 * @store: its row
 * @entries: its contents
 * @at: for entries_next()
 * @next: its next entry, or NULL
 */
struct reader {
	struct ptlog_store store;
	struct entries entries;
	size_t at;
	const struct ptlog_entry *next;
};

static const struct ptlog_entry_text *as_text(const struct ptlog_entry *entry)
{
	const struct ptlog_entry_text *text = entry_as(entry, ptlog_entry_text);
	size_t copies = entry->type == PTLOG_ENTRY_TEXT_PATCH ? 2 : 1;

	if (!text || entry->type < PTLOG_ENTRY_TEXT_PATCH || entry->type > PTLOG_ENTRY_TEXT_FREE ||
	    offsetof(struct ptlog_entry_text, bytes) + copies * text->length > entry->size)
		return NULL;
	return text;
}

static void add_change(struct input *in, const struct ptlog_entry_text *text)
{
	const struct ptlog_entry *header = &text->header;
	bool is_patch = header->type == PTLOG_ENTRY_TEXT_PATCH;
	const u8 *bytes = arena_copy(&in->arena, text->bytes, (1 + is_patch) * text->length);
	/* Init text runs for a moment after it is journalled, and no code ever takes its place. */
	bool goes = header->type == PTLOG_ENTRY_TEXT_FREE &&
		    (text->address < in->kernel.text || text->address >= in->kernel.end);

	*code_add_change(in) = (struct code_change){
		.addr = text->address,
		.len = text->length,
		.cpu = header->cpu,
		.old = header->type == PTLOG_ENTRY_TEXT_LOAD ? NULL : bytes,
		.new = goes ? NULL : bytes + is_patch * text->length,
		.tsc_before = header->tsc,
		.tsc_after = header->tsc + text->duration,
		.ip = text->site ? in->kernel.text + text->site : 0,
	};
}

/* Only changes to code are numbered. Nothing depends on where other entries come among them. */
static struct reader *earlier(struct reader *a, struct reader *b)
{
	const struct ptlog_entry_text *first, *second;

	if (!a->next || !b->next)
		return a->next ? a : b;
	first = as_text(a->next);
	second = as_text(b->next);
	if (!first || !second)
		return first ? b : a;
	return (s32)(first->sequence - second->sequence) < 0 ? a : b;
}

static void rebuild(struct input *in, struct module_list *modules, const struct ptlog_entry *entry)
{
	const struct ptlog_entry_module *load = entry_as(entry, ptlog_entry_module);
	const struct loaded_module *module;

	if (!load || !memchr(load->module.name, '\0', sizeof(load->module.name)))
		return;
	module = module_find(modules, load->module.name, load->module.load_tsc);
	if (module && !module->copied)
		module_rebuild(in, module);
}

/* The image has what was patched before any trace begins, which can be most of the journal. */
static u64 needless_before(struct input *in)
{
	u64 tsc = in->code.initial ? 0 : input_first_time(in);

	return tsc - min(tsc, PATCH_MARGIN);
}

static void replay(struct input *in, struct reader *readers, struct module_list *modules)
{
	struct reader *boot = &readers[PTLOG_STORE_BOOT], *reader;
	u64 needless = boot->entries.size ? needless_before(in) : 0;

	for (reader = readers; reader < readers + NR_STORES; reader++)
		reader->next = entries_next(&reader->entries, &reader->at);
	while ((reader = earlier(&readers[0], &readers[1]))->next) {
		const struct ptlog_entry *entry = reader->next;
		bool skip = reader == boot && entry->type == PTLOG_ENTRY_TEXT_PATCH &&
			    entry->tsc < needless;

		if (as_text(entry) && !skip)
			add_change(in, as_text(entry));
		else if (entry->type == PTLOG_ENTRY_MODULE_LOAD && in->previous_boot)
			rebuild(in, modules, entry);
		reader->next = entries_next(&reader->entries, &reader->at);
	}
}

static u64 newest_time(const struct entries *entries)
{
	const struct ptlog_entry *entry;
	u64 tsc = 1;

	for (size_t at = 0; (entry = entries_next(entries, &at));)
		tsc = max_t(u64, tsc, entry->tsc);
	return tsc;
}

/* Going back from the final code takes the newest changes; going forward takes them all. */
static void bound_knowledge(struct input *in, const struct reader *reader)
{
	struct code_source *code = &in->code;
	bool newest_lost = reader->entries.damaged ||
			   (reader->store.lost && reader->store.data_phys && !reader->store.tail);

	if (code->initial && newest_lost)
		code->known_until = min(code->known_until ?: UINT64_MAX,
					newest_time(&reader->entries));
	else if (reader->store.lost)
		code->known_from = max_t(u64, code->known_from, reader->store.lost_tsc);

	if (code->initial && ((reader->store.lost && !newest_lost) ||
			      !(in->status.flags & PTLOG_STATUS_FROM_BOOT)))
		input_note(in, "journal_incomplete",
			   "the journal lacks early changes to the code, which may differ from the vmlinux in ways that the trace cannot reveal");
}

void journal_load(struct input *in)
{
	static const char * const names[NR_STORES] = {
		[PTLOG_STORE_BOOT] = "the journal of the boot's patches",
		[PTLOG_STORE_CODE] = "the journal of code changes",
	};
	const struct ptlog_rec_table *table = &in->store->directory.journal;
	struct reader readers[NR_STORES] = { };
	struct module_list modules = { };

	in->code.initial = in->previous_boot;
	for (size_t i = 0; i < NR_STORES; i++) {
		struct reader *reader = &readers[i];

		if (table_row(in, table, i, &reader->store, sizeof(reader->store))) {
			entries_read(&reader->entries, in, &reader->store,
				     table->rows_phys + i * table->row_size, names[i]);
		} else {
			image_fail(in->store->image, names[i]);
			input_note_failure(in);
			reader->entries.damaged = true;
		}
		bound_knowledge(in, reader);
	}

	modules_load(&modules, in, &readers[PTLOG_STORE_CODE].entries);
	replay(in, readers, &modules);
	modules_free(&modules);
	for (size_t i = 0; i < NR_STORES; i++)
		free(readers[i].entries.data);
}
