// SPDX-License-Identifier: GPL-2.0
/* Reading the journal's stores, and how far they can be trusted. */
#include "lib/linux/replay.h"

#define MAX_READS	16

static const char * const store_names[NR_STORES] = {
	[PTLOG_STORE_BOOT]	= "the journal of the boot's patches",
	[PTLOG_STORE_CODE]	= "the journal of code changes",
	[PTLOG_STORE_ARCHIVE]	= "the journal of older code changes",
	[PTLOG_STORE_NAMES]	= "the names of generated code",
	[PTLOG_STORE_LOSSES]	= "the list of what the journal has lost",
};

static void read_once(struct input *in, size_t index, struct ptlog_store *store,
		      struct entries *entries)
{
	const struct ptlog_rec_table *table = &in->directory->journal;

	if (table_row(in, table, index, store, sizeof(*store)))
		return entries_read(entries, in, store, table->rows_phys + index * table->row_size,
				    store_names[index]);
	image_fail(in->image, store_names[index]);
	input_note_failure(in);
	*entries = (struct entries){ .damaged = true };
}

/* What leaves the code store of a running kernel is found later. In the others it goes round. */
static void read_store(struct input *in, size_t index, struct ptlog_store *store,
		       struct entries *entries)
{
	for (int reads = 1; ; reads++) {
		read_once(in, index, store, entries);
		if (!entries->overtaken || index <= PTLOG_STORE_CODE)
			return;
		if (reads == MAX_READS)
			break;
		free(entries->data);
	}
	input_note(in, "journal_incomplete", "%s kept changing while it was being read",
		   store_names[index]);
	entries->damaged = true;
}

static u64 newest_time(const struct entries *entries)
{
	const struct ptlog_entry *entry;
	u64 tsc = 1;

	for (size_t at = 0; (entry = entries_next(entries, &at));)
		tsc = max_t(u64, tsc, entry->tsc);
	return tsc;
}

static void know_until(struct code_source *code, u64 tsc)
{
	code->known_until = min(code->known_until ?: UINT64_MAX, tsc);
}

/* Going back from the final code takes the newest changes; going forward takes them all. */
static void bound_knowledge(struct input *in, const struct ptlog_store *store,
			    const struct entries *entries)
{
	struct code_source *code = &in->program.code;
	bool newest_lost = entries->damaged || (store->lost && store->data_phys && !store->tail);

	if (code->initial && newest_lost)
		know_until(code, newest_time(entries));
	else if (store->lost)
		code->known_from = max_t(u64, code->known_from, store->lost_tsc);

	if (code->initial && ((store->lost && !newest_lost) ||
			      !(in->status.flags & PTLOG_STATUS_FROM_BOOT)))
		input_note(in, "journal_incomplete",
			   "the journal lacks early changes to the code, which may differ from the vmlinux in ways that the trace cannot reveal");
}

/* Without the whole archive and list of losses, all that has left the code store is lost. */
static void bound_by_archive(struct input *in, const struct ptlog_store *stores,
			     const struct entries *entries)
{
	const struct ptlog_entry *oldest = entries_next(&entries[PTLOG_STORE_CODE], &(size_t){ 0 });
	const struct ptlog_store *archive = &stores[PTLOG_STORE_ARCHIVE];
	struct code_source *code = &in->program.code;
	u64 tsc = archive->lost ? archive->lost_tsc : 0;

	if (entries[PTLOG_STORE_ARCHIVE].damaged ||
	    (entries[PTLOG_STORE_LOSSES].damaged && stores[PTLOG_STORE_CODE].tail))
		tsc = max_t(u64, tsc, oldest ? oldest->tsc : UINT64_MAX);
	if (tsc && code->initial)
		know_until(code, newest_time(&entries[PTLOG_STORE_BOOT]));
	else
		code->known_from = max(code->known_from, tsc);
}

void journal_load(struct input *in)
{
	struct ptlog_store stores[NR_STORES];
	struct entries entries[NR_STORES];
	struct module_list modules = { };

	in->program.code.initial = in->previous_boot;
	for (size_t i = 0; i < NR_STORES; i++)
		read_store(in, i, &stores[i], &entries[i]);
	bound_knowledge(in, &stores[PTLOG_STORE_BOOT], &entries[PTLOG_STORE_BOOT]);
	bound_knowledge(in, &stores[PTLOG_STORE_CODE], &entries[PTLOG_STORE_CODE]);
	bound_by_archive(in, stores, entries);

	modules_load(&modules, in, &entries[PTLOG_STORE_CODE], NR_STORES - PTLOG_STORE_CODE);
	journal_replay(in, entries, &modules);
	modules_free(&modules);
	for (size_t i = 0; i < NR_STORES; i++)
		free(entries[i].data);
}
