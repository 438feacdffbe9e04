// SPDX-License-Identifier: GPL-2.0
#include "lib/linux/changes.h"

#define INT3		0xcc
#define MAX_INSN_PATCH	64	/* a patch that is longer writes or erases generated code */
#define CALL_SIZE	5
#define NEVER		(UINT64_MAX / 2)

static const u8 int3 = INT3;

const struct ptlog_entry_text *entry_as_text(const struct ptlog_entry *entry)
{
	const struct ptlog_entry_text *text = entry_as(entry, ptlog_entry_text);
	size_t copies = entry->type == PTLOG_ENTRY_TEXT_PATCH ? 2 : 1;

	if (!text || entry->type < PTLOG_ENTRY_TEXT_PATCH || entry->type > PTLOG_ENTRY_TEXT_FREE ||
	    offsetof(struct ptlog_entry_text, bytes) + copies * text->length > entry->size)
		return NULL;
	return text;
}

const struct ptlog_entry_sites *entry_as_sites(const struct ptlog_entry *entry)
{
	const struct ptlog_entry_sites *sites = entry_as(entry, ptlog_entry_sites);

	if (!sites || entry->type != PTLOG_ENTRY_TEXT_SITES ||
	    sizeof(*sites) + sites->nr_words * sizeof(*sites->words) + 2 * sites->length >
	    entry->size)
		return NULL;
	return sites;
}

/* What erases a program frees it: other code may come there, and not by a patch. */
static void add(struct input *in, struct code_change change)
{
	if (change.old && change.new && change.len > MAX_INSN_PATCH && change.new[0] == INT3 &&
	    !memcmp(change.new, change.new + 1, change.len - 1))
		change.new = NULL;
	*code_add_change(&in->program) = change;
}

void changes_add_text(struct input *in, const struct ptlog_entry_text *text)
{
	const struct ptlog_entry *header = &text->header;
	bool is_patch = header->type == PTLOG_ENTRY_TEXT_PATCH;
	const u8 *bytes = arena_copy(&in->arena, text->bytes, (1 + is_patch) * text->length);
	/* Init text runs for a moment after it is journalled, and no code ever takes its place. */
	bool goes = header->type == PTLOG_ENTRY_TEXT_FREE &&
		    (text->address < in->kernel.text || text->address >= in->kernel.end);

	add(in, (struct code_change){
		.addr = text->address,
		.len = text->length,
		.cpu = header->cpu,
		.old = header->type == PTLOG_ENTRY_TEXT_LOAD ? NULL : bytes,
		.new = goes ? NULL : bytes + is_patch * text->length,
		.tsc_before = header->tsc,
		.tsc_after = header->tsc + text->duration,
		.ip = text->site ? in->kernel.text + text->site : 0,
	});
}

/* The sites of a run share their bytes, unless those hold a displacement. */
static const u8 *bytes_at(struct input *in, const u8 *stored, const struct ptlog_site *site)
{
	u8 bytes[CALL_SIZE];

	stored += site->offset;
	if (site->length != sizeof(bytes))
		return stored;
	ptlog_flip_target(memcpy(bytes, stored, sizeof(bytes)), sizeof(bytes), -site->address);
	return memcmp(bytes, stored, sizeof(bytes)) ? arena_copy(&in->arena, bytes, sizeof(bytes)) :
	       stored;
}

/* What is done to each site, in one sweep over them. */
enum sweep {
	SWEEP_PLAIN,
	SWEEP_TRAP,
	SWEEP_TAIL,
	SWEEP_UNTRAP,
	SWEEP_FOLD_BEGIN,
	SWEEP_FOLD_END,
};

/* Narrows @change, which is the whole of what happened to a site, to the part in @sweep. */
static void narrow(struct code_change *change, const struct ptlog_entry_sites *sites,
		   enum sweep sweep)
{
	switch (sweep) {
	case SWEEP_PLAIN:
		break;
	case SWEEP_TRAP:
		change->len = 1;
		change->new = &int3;
		change->tsc_after = sites->trapped_tsc ?: NEVER;
		break;
	case SWEEP_TAIL:
		change->addr++;
		change->len--;
		change->old++;
		change->new++;
		change->tsc_before = sites->trapped_tsc;
		break;
	case SWEEP_UNTRAP:
		change->len = 1;
		change->old = &int3;
		change->tsc_before = sites->trapped_tsc;
		break;
	case SWEEP_FOLD_BEGIN:
		change->new = NULL;
		change->tsc_after = change->tsc_before;
		change->loss = 1;
		break;
	case SWEEP_FOLD_END:
		change->old = NULL;
		change->tsc_before = change->tsc_after;
		change->loss = -1;
		break;
	}
}

static void add_sweep(struct input *in, const struct ptlog_entry_sites *sites, const u8 *bytes,
		      enum sweep sweep)
{
	for (struct ptlog_site site = { }; ptlog_next_site(sites, &site);) {
		struct code_change change = {
			.addr = site.address,
			.len = site.length,
			.cpu = sites->header.cpu,
			.old = bytes_at(in, bytes, &site),
			.new = bytes_at(in, bytes + sites->length, &site),
			.tsc_before = sites->header.tsc,
			.tsc_after = sites->end_tsc ?: NEVER,
		};

		narrow(&change, sites, sweep);
		if (change.len)
			add(in, change);
	}
}

void changes_add_sites(struct input *in, const struct ptlog_entry_sites *sites, bool last)
{
	const u8 *bytes = arena_copy(&in->arena, sites->words + sites->nr_words, 2 * sites->length);

	if (sites->flags & PTLOG_SITES_F_FOLDED)
		return add_sweep(in, sites, bytes, last ? SWEEP_FOLD_END : SWEEP_FOLD_BEGIN);
	if (!(sites->flags & PTLOG_SITES_F_LIVE))
		return add_sweep(in, sites, bytes, SWEEP_PLAIN);

	add_sweep(in, sites, bytes, SWEEP_TRAP);
	if (!sites->trapped_tsc)
		return;
	add_sweep(in, sites, bytes, SWEEP_TAIL);
	add_sweep(in, sites, bytes, SWEEP_UNTRAP);
}
