// SPDX-License-Identifier: GPL-2.0
/*
 * The archive takes the entries that leave the code store, since trace can be
 * far older than that reaches. As it fills, it saves room:
 *
 * - Two changes to the same sites are folded into one if no trace lies between
 *   them. So ftrace can be switched any number of times.
 * - An entry that no trace needs is dropped.
 *
 * Traces come and go, so the entries also go round, from the tail to the head,
 * and are judged anew each time.
 */
#include <linux/hash.h>
#include <linux/string.h>
#include <linux/uaccess.h>

#include "journal.h"

#define archive		ptlog_archive_store

/* New entries leave this much free, so that the longest can always go round. */
#define SLACK		SZ_64K
/* A patch that is longer writes or erases generated code. */
#define MAX_INSN_PATCH	64
#define INT3		0xcc

#define INDEX_BITS	12
#define NR_PROBES	8

enum worth {
	WORTH_NOTHING,
	WORTH_LITTLE,	/* it tells of code that has gone, which is bulky and seldom needed */
	WORTH_MUCH,
};

/* The positions of TEXT_SITES entries, by a hash of their first address. */
static u64 slots[1 << INDEX_BITS];

/* How many bytes of entries are still to be moved from the tail to the head. */
static s64 to_rotate;

/* How many bytes of the archive are in entries for which is_bulky() is true. */
static u64 bulk;

static bool is_fuller_than(unsigned int eighths)
{
	return ptlog_store_used(archive) > archive->size / 8 * eighths;
}

static struct ptlog_entry_sites *as_sites(struct ptlog_entry *entry)
{
	struct ptlog_entry_sites *sites = (void *)entry;

	if (!entry || entry->type != PTLOG_ENTRY_TEXT_SITES || entry->size < sizeof(*sites) ||
	    entry->size < ptlog_sites_size(sites->nr_words, sites->length))
		return NULL;
	return sites;
}

/* In this form a patch can be folded. The result lasts until the next call. */
static struct ptlog_entry *convert_patch(const struct ptlog_entry_text *text)
{
	static u64 buffer[(sizeof(struct ptlog_entry_sites) + 2 * PTLOG_MAX_PATCH) / 8 + 1];
	size_t len = min_t(size_t, text->length, PTLOG_MAX_PATCH);
	struct ptlog_entry_sites *sites = (void *)buffer;
	const u16 run[PTLOG_RUN_WORDS] = { 0, 0, 0, len };
	u8 *bytes;

	*sites = (struct ptlog_entry_sites) {
		.header = text->header,
		.address = text->address,
		.end_tsc = text->header.tsc + text->duration,
		.sequence = text->sequence,
		.last_sequence = text->sequence,
		.nr_words = PTLOG_RUN_WORDS,
		.length = len,
	};
	sites->header.type = PTLOG_ENTRY_TEXT_SITES;
	sites->header.size = round_up(ptlog_sites_size(PTLOG_RUN_WORDS, len), 8);
	memcpy(sites->words, run, sizeof(run));

	bytes = memcpy(ptlog_sites_bytes(sites), text->bytes, 2 * len);
	ptlog_flip_target(bytes, len, text->address);
	ptlog_flip_target(bytes + len, len, text->address);
	return &sites->header;
}

static bool is_generated_code(const struct ptlog_entry_sites *sites)
{
	return sites->nr_words == PTLOG_RUN_WORDS && sites->length > MAX_INSN_PATCH;
}

/* Programs and modules can come and go without end, and must not crowd out the patches. */
static bool is_bulky(struct ptlog_entry *entry)
{
	switch (entry->type) {
	case PTLOG_ENTRY_TEXT_SITES:
		return as_sites(entry) && is_generated_code(as_sites(entry));
	case PTLOG_ENTRY_TEXT_FREE:
	case PTLOG_ENTRY_SYMBOL_REMOVE:
	case PTLOG_ENTRY_SYMBOL_GONE:
	case PTLOG_ENTRY_MODULE_UNLOAD:
		return true;
	default:
		return false;
	}
}

/*
 * Until each kind has taken its share, nothing is folded or dropped: the ring
 * of an idle CPU can reach back much further than traces.c assumes.
 */
static bool must_save_room(struct ptlog_entry *entry)
{
	u64 eighth = archive->size / 8;

	return is_bulky(entry) ? bulk > 2 * eighth || is_fuller_than(6) :
				 ptlog_store_used(archive) > bulk + 3 * eighth;
}

/* Whether the code that was at @addr at @tsc may still be there. */
static bool still_exists(u64 addr, u64 tsc)
{
	const struct ptlog_module *module;
	u8 byte;

	if (ptlog_in_vmlinux(addr))
		return true;
	module = ptlog_module_at(addr);
	return module ? module->load_tsc <= tsc : !get_kernel_nofault(byte, (u8 *)addr);
}

static bool sites_are_in_force(struct ptlog_entry_sites *sites)
{
	/* They may be in several modules. */
	if (sites->nr_words > PTLOG_RUN_WORDS && !(sites->flags & PTLOG_SITES_F_MODULE))
		return true;
	/* A program that was written and erased again. */
	if (is_generated_code(sites) &&
	    !memchr_inv(ptlog_sites_bytes(sites), INT3, 2 * sites->length))
		return false;
	return still_exists(sites->address, sites->end_tsc);
}

/* A trampoline's name comes just before its code, so a later one is a successor's. */
static bool load_is_in_force(const struct ptlog_entry_text *text)
{
	const struct ptlog_entry_symbol *name = ptlog_name_find(text->address);

	return (!name || name->header.tsc <= text->header.tsc) &&
	       still_exists(text->address, text->header.tsc);
}

/* Whether @entry is needed to rebuild the present code from vmlinux and the module files. */
static bool is_in_force(struct ptlog_entry *entry)
{
	const struct ptlog_module *module = &((struct ptlog_entry_module *)entry)->module;
	const struct ptlog_entry_symbol *symbol = (void *)entry;

	switch (entry->type) {
	case PTLOG_ENTRY_TEXT_SITES:
		return as_sites(entry) && sites_are_in_force(as_sites(entry));
	case PTLOG_ENTRY_TEXT_LOAD:
		return load_is_in_force((void *)entry);
	case PTLOG_ENTRY_SYMBOL_ADD:
	case PTLOG_ENTRY_MODULE_SECTION:
		return ptlog_module_at(symbol->address) &&
		       still_exists(symbol->address, entry->tsc);
	case PTLOG_ENTRY_MODULE_LOAD:
		return still_exists(module->text_size ? module->text : module->init_text,
				    entry->tsc);
	default:
		return false;
	}
}

static bool some_trace_needs(struct ptlog_entry *entry)
{
	const struct ptlog_entry_gone *gone = (void *)entry;

	if (as_sites(entry))
		return ptlog_trace_before(as_sites(entry)->end_tsc);
	if (entry->type == PTLOG_ENTRY_SYMBOL_GONE)
		return ptlog_trace_between(gone->since_tsc, entry->tsc);
	return is_bulky(entry) && ptlog_trace_before(entry->tsc);
}

static enum worth worth_of(struct ptlog_entry *entry)
{
	/* After a reset there is no dump to go back from. */
	if (ptlog_is_kept() && is_in_force(entry))
		return WORTH_MUCH;
	if (!some_trace_needs(entry))
		return WORTH_NOTHING;
	return is_bulky(entry) ? WORTH_LITTLE : WORTH_MUCH;
}

static void drop(struct ptlog_entry *entry)
{
	u64 forward_tsc = ptlog_is_kept() && is_in_force(entry) ? entry->tsc : 0;
	const struct ptlog_entry_text *text = (void *)entry;

	if (as_sites(entry))
		ptlog_lose_sites(as_sites(entry), forward_tsc);
	else if (entry->type == PTLOG_ENTRY_TEXT_FREE ||
		 (entry->type == PTLOG_ENTRY_TEXT_LOAD && forward_tsc))
		ptlog_lose_code(text->address, text->length, entry->tsc, forward_tsc);
}

static bool have_same_sites(const struct ptlog_entry_sites *a, const struct ptlog_entry_sites *b)
{
	return a->address == b->address && a->nr_words == b->nr_words && a->length == b->length &&
	       !((a->flags ^ b->flags) & PTLOG_SITES_F_MODULE) &&
	       !memcmp(a->words, b->words, flex_array_size(a, words, a->nr_words));
}

/* The less room there is, the less trace is protected. */
static bool may_fold(const struct ptlog_entry_sites *a, const struct ptlog_entry_sites *b)
{
	u64 from = min(a->end_tsc, b->end_tsc), to = max(a->header.tsc, b->header.tsc);

	if (from > to)
		return true;
	if (is_fuller_than(7))
		return !ptlog_failure_between(from, to);
	if (is_fuller_than(6))
		return !ptlog_trace_ends_between(from, to);
	return !ptlog_trace_between(from, to);
}

/*
 * A dump may come at any step. The times widen first, so bytes that are half
 * copied lie where the code is unknown, and @from itself is not gone yet.
 */
static void fold(struct ptlog_entry_sites *into, struct ptlog_entry_sites *from)
{
	u8 *to_bytes = ptlog_sites_bytes(into), *from_bytes = ptlog_sites_bytes(from);
	size_t length = into->length;

	into->flags |= PTLOG_SITES_F_FOLDED;
	into->header.tsc = min(into->header.tsc, from->header.tsc);
	into->end_tsc = max(into->end_tsc, from->end_tsc);
	ptlog_kept_flush(into, sizeof(*into));
	barrier();

	if ((s32)(from->sequence - into->sequence) < 0) {
		memcpy(to_bytes, from_bytes, length);
		barrier();
		into->sequence = from->sequence;
	}
	if ((s32)(from->last_sequence - into->last_sequence) > 0) {
		memcpy(to_bytes + length, from_bytes + length, length);
		barrier();
		into->last_sequence = from->last_sequence;
	}
	ptlog_kept_flush(into, into->header.size);
}

static unsigned int slot_of(const struct ptlog_entry_sites *sites, unsigned int probe)
{
	return (hash_64(sites->address, INDEX_BITS) + probe) % ARRAY_SIZE(slots);
}

/*
 * Folds @sites into an entry for the same sites. With @force, it does so even if some
 * trace lies between the two. It picks the newest such entry, so that older trace stays
 * decodable.
 */
static bool try_to_fold(struct ptlog_entry_sites *sites, bool force)
{
	struct ptlog_entry_sites *best = NULL;
	unsigned int i;

	for (i = 0; sites && i < NR_PROBES; i++) {
		u64 position = slots[slot_of(sites, i)];
		struct ptlog_entry_sites *other = as_sites(ptlog_store_entry(archive, position));

		if (other && other != sites && (!best || other->end_tsc > best->end_tsc) &&
		    have_same_sites(other, sites) && (force || may_fold(other, sites)))
			best = other;
	}
	if (best)
		fold(best, sites);
	return best;
}

/* An entry that loses its slot gets another when it next goes round. */
static void add_to_index(const struct ptlog_entry_sites *sites, u64 position)
{
	u64 *oldest = &slots[slot_of(sites, 0)];
	unsigned int i;

	for (i = 1; i < NR_PROBES; i++)
		if (slots[slot_of(sites, i)] < *oldest)
			oldest = &slots[slot_of(sites, i)];
	*oldest = position;
}

static bool has_room_for(struct ptlog_entry *entry, bool is_new)
{
	bool fits = !is_new || ptlog_store_used(archive) + entry->size + SLACK <= archive->size;

	if (!must_save_room(entry))
		return true;

	switch (worth_of(entry)) {
	case WORTH_MUCH:
		return fits;
	case WORTH_LITTLE:
		return fits && !is_fuller_than(7) && (!is_new || bulk < archive->size / 8 * 3);
	default:
		return false;
	}
}

static void place(struct ptlog_entry *entry, bool is_new)
{
	struct ptlog_entry_sites *sites = as_sites(entry);

	if (entry->type == PTLOG_ENTRY_PAD || (must_save_room(entry) && try_to_fold(sites, false)))
		return;

	if (has_room_for(entry, is_new) && ptlog_store_append(archive, entry)) {
		bulk += is_bulky(entry) ? entry->size : 0;
		if (sites)
			add_to_index(sites, archive->head - entry->size);
	} else if (worth_of(entry) == WORTH_NOTHING || !try_to_fold(sites, true)) {
		drop(entry);
	}
}

/* Reconsiders twice as many bytes of old entries as are being added, so as to keep up. */
static void rotate(size_t size)
{
	struct ptlog_entry *oldest;

	for (to_rotate += 2 * size; to_rotate > 0; to_rotate -= oldest->size) {
		oldest = is_fuller_than(2) ? ptlog_store_oldest(archive) : NULL;
		if (!oldest) {
			to_rotate = 0;
			break;
		}
		place(oldest, false);
		bulk -= is_bulky(oldest) ? min_t(u64, bulk, oldest->size) : 0;
		ptlog_store_drop_oldest(archive);
	}
}

/* @entry is about to leave the code store. */
void ptlog_archive_take(struct ptlog_entry *entry)
{
	if (entry->type == PTLOG_ENTRY_PAD)
		return;
	if (entry->type == PTLOG_ENTRY_TEXT_PATCH)
		entry = convert_patch((void *)entry);
	rotate(entry->size);
	place(entry, true);
}

/* The store is gone. */
void ptlog_archive_reset(void)
{
	memset(slots, 0, sizeof(slots));
	bulk = 0;
}
