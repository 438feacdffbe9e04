// SPDX-License-Identifier: GPL-2.0
/* The arithmetic of ToPA rings and AUX areas. These need no hardware. */

#include <kunit/test.h>
#include <linux/io.h>
#include <linux/perf_event.h>

#include <asm/intel_ds.h>

#include "../bts_buffer.h"
#include "../pt_buffer.h"

#define PAGES(n)	((unsigned long)(n) * PAGE_SIZE)
#define MARKS		(TOPA_INT | TOPA_STOP)

static const struct perf_event any_cpu = { .cpu = -1 };

KUNIT_DEFINE_ACTION_WRAPPER(destroy_buffer, pt_buffer_destroy, struct pt_buffer *);
KUNIT_DEFINE_ACTION_WRAPPER(destroy_ring, aux_ring_destroy, struct aux_ring *);

static void release_page(void *page)
{
	free_page((unsigned long)page);
}

static void *scratch_page(struct kunit *test)
{
	void *page = (void *)__get_free_page(GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, page);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, release_page, page), 0);
	return memset(page, 0xff, PAGE_SIZE);
}

/* The worst that the core hands out: no two pages are one chunk. */
static void **scattered_pages(struct kunit *test, int nr)
{
	void **pages = kunit_kcalloc(test, nr, sizeof(*pages), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, pages);
	while (nr--)
		pages[nr] = scratch_page(test);
	return pages;
}

static struct pt_buffer *pt_buffer_of(struct kunit *test, int nr, bool snapshot, bool single_entry)
{
	struct pt_buffer *buffer = pt_buffer_create(&any_cpu, scattered_pages(test, nr), nr,
						    snapshot, single_entry);

	KUNIT_ASSERT_NOT_NULL(test, buffer);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, destroy_buffer, buffer), 0);
	return buffer;
}

static struct perf_output_handle transaction(const struct aux_ring *ring, unsigned long head,
					     unsigned long tail, unsigned long wakeup)
{
	return (struct perf_output_handle){
		.head = head,
		.size = ring->size - (head - tail) - 1,
		.wakeup = wakeup,
	};
}

static void memory_becomes_aligned_regions(struct kunit *test)
{
	struct topa_table *table = scratch_page(test);
	struct topa topa = {};
	struct topa_cursor cursor;

	topa_add_table(&topa, table, SZ_1G);
	KUNIT_ASSERT_EQ(test, topa_add_memory(&topa, 0x3000, 0x6000), 0x6000);
	topa_set_stop(&topa, true);

	KUNIT_EXPECT_EQ(test, table->entries[0], 0x3000);
	KUNIT_EXPECT_EQ(test, table->entries[1], 0x4000 | 2 << 6);
	KUNIT_EXPECT_EQ(test, table->entries[2], 0x8000 | TOPA_STOP);
	KUNIT_EXPECT_EQ(test, table->entries[3], SZ_1G | TOPA_END);

	topa_seek(&topa, 0x4321, &cursor);
	KUNIT_EXPECT_EQ(test, cursor.mask_ptrs, topa_mask_ptrs(1, 0x3321));

	cursor.mask_ptrs = topa_mask_ptrs(4, 0);
	KUNIT_EXPECT_EQ(test, topa_tell(&topa, &cursor), -EINVAL);
	cursor = (struct topa_cursor){ 0, topa_mask_ptrs(0, 0) };
	KUNIT_EXPECT_EQ(test, topa_tell(&topa, &cursor), -EINVAL);
}

static void each_place_is_found_across_tables(struct kunit *test)
{
	struct pt_buffer *buffer = pt_buffer_of(test, 1024, true, false);
	const struct topa *topa = &buffer->ring.topa;
	unsigned long offset;

	KUNIT_EXPECT_EQ(test, topa->last->entries[topa->last->nr_regions],
			virt_to_phys(topa->first) | TOPA_END);
	for (offset = 0; offset < buffer->ring.size; offset += PAGE_SIZE - 1) {
		struct perf_output_handle handle = { .head = offset };
		struct topa_cursor computed, searched;

		KUNIT_ASSERT_TRUE(test, pt_buffer_open(buffer, &handle, &computed));
		topa_seek(topa, offset, &searched);
		KUNIT_ASSERT_MEMEQ(test, &computed, &searched, sizeof(computed));
		KUNIT_ASSERT_EQ(test, pt_buffer_tell(buffer, &computed), offset);
		KUNIT_ASSERT_EQ(test, topa_tell(topa, &computed), offset);
	}
}

/* @expected has a letter for each of 8 regions: S for STOP and INT, I for INT alone. */
static void expect_marks(struct kunit *test, struct pt_buffer *buffer, unsigned long head,
			 unsigned long tail, unsigned long wakeup, const char *expected)
{
	struct perf_output_handle handle = transaction(&buffer->ring, head, tail, wakeup);
	struct topa_cursor cursor;
	char marks[9] = {};
	int i;

	KUNIT_ASSERT_TRUE(test, pt_buffer_open(buffer, &handle, &cursor));
	for (i = 0; i < 8; i++) {
		u64 bits = buffer->ring.topa.first->entries[i] & MARKS;

		marks[i] = bits == MARKS ? 'S' : bits == TOPA_INT ? 'I' : bits ? '?' : '.';
	}
	KUNIT_EXPECT_STREQ(test, marks, expected);
}

static void stop_guards_the_tail_and_int_wakes_the_reader(struct kunit *test)
{
	struct pt_buffer *buffer = pt_buffer_of(test, 8, false, false);
	struct perf_output_handle full = transaction(&buffer->ring, PAGES(8) + 1, 9, PAGES(12));
	struct topa_cursor cursor;

	expect_marks(test, buffer, 0, 0, PAGES(4), "...I...S");
	expect_marks(test, buffer, 9, 0, PAGES(2) + 1, "..I....S");
	expect_marks(test, buffer, PAGES(4) + 9, 0, PAGES(8), "......IS");
	expect_marks(test, buffer, PAGES(7) + 9, PAGES(3) + 9, PAGES(8), "..S....I");
	expect_marks(test, buffer, PAGES(8), PAGES(1), PAGES(12), "S.......");
	expect_marks(test, buffer, -PAGES(1), -PAGES(1), PAGES(1), "I.....S.");
	KUNIT_EXPECT_FALSE(test, pt_buffer_open(buffer, &full, &cursor));
}

static void only_a_full_region_means_truncation(struct kunit *test)
{
	struct pt_buffer *buffer = pt_buffer_of(test, 2, false, false);
	struct perf_output_handle handle = transaction(&buffer->ring, PAGES(1), PAGES(1), PAGES(2));
	struct pt_msrs msrs = { .status = RTIT_STATUS_STOPPED };

	KUNIT_ASSERT_TRUE(test, pt_buffer_open(buffer, &handle, &msrs.output));
	msrs.output.mask_ptrs = topa_mask_ptrs(0, 9);
	KUNIT_EXPECT_EQ(test, pt_buffer_close(buffer, &handle, &msrs), PAGES(1) + 9);
	KUNIT_EXPECT_EQ(test, handle.aux_flags, 0);

	/* A whole lap ends where it began. */
	KUNIT_ASSERT_TRUE(test, pt_buffer_open(buffer, &handle, &msrs.output));
	msrs.output.mask_ptrs = topa_mask_ptrs(0, PAGE_SIZE);
	KUNIT_EXPECT_EQ(test, pt_buffer_close(buffer, &handle, &msrs), PAGES(2));
	KUNIT_EXPECT_EQ(test, handle.aux_flags, PERF_AUX_FLAG_TRUNCATED);
}

static void a_single_entry_table_links_to_itself(struct kunit *test)
{
	struct pt_buffer *buffer = pt_buffer_of(test, 4, false, true);
	struct perf_output_handle handle = transaction(&buffer->ring, PAGES(3), PAGES(3), PAGES(4));
	u8 *region = buffer->ring.pages[3];
	struct pt_msrs msrs = {};
	const u64 *table;

	KUNIT_ASSERT_TRUE(test, pt_buffer_open(buffer, &handle, &msrs.output));
	table = phys_to_virt(msrs.output.base);
	KUNIT_EXPECT_EQ(test, table[0], virt_to_phys(region) | MARKS);
	KUNIT_EXPECT_EQ(test, table[1], msrs.output.base | TOPA_END);

	msrs.output.mask_ptrs = topa_mask_ptrs(0, PAGE_SIZE - 100);
	KUNIT_EXPECT_EQ(test, pt_buffer_close(buffer, &handle, &msrs), PAGE_SIZE - 100);

	/* The rest is padded, even when the next region is not free. */
	handle = transaction(&buffer->ring, PAGES(4) - 100, 0, PAGES(4));
	KUNIT_EXPECT_FALSE(test, pt_buffer_open(buffer, &handle, &msrs.output));
	KUNIT_EXPECT_EQ(test, buffer->ring.head, PAGES(4));
	KUNIT_EXPECT_PTR_EQ(test, memchr(region, 0, PAGE_SIZE), region + PAGE_SIZE - 100);
	KUNIT_EXPECT_NULL(test, memchr_inv(region + PAGE_SIZE - 100, 0, 100));
}

static void bts_keeps_to_whole_records_before_the_tail(struct kunit *test)
{
	struct aux_ring *ring = kunit_kzalloc(test, sizeof(*ring), GFP_KERNEL);
	struct perf_output_handle handle = { .head = 240, .size = 1000, .wakeup = PAGES(1) };
	struct debug_store *ds = scratch_page(test);
	void **pages = scattered_pages(test, 2);

	KUNIT_ASSERT_NOT_NULL(test, ring);
	KUNIT_ASSERT_EQ(test, aux_ring_init(ring, &any_cpu, pages, 2, false, 1), 0);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, destroy_ring, ring), 0);

	KUNIT_ASSERT_TRUE(test, bts_buffer_open(ring, &handle, ds));
	KUNIT_EXPECT_EQ(test, ds->bts_index, (unsigned long)ring->pages[0] + 240);
	KUNIT_EXPECT_EQ(test, ds->bts_absolute_maximum - ds->bts_index, 41 * BTS_RECORD_BYTES);
	KUNIT_EXPECT_EQ(test, ds->bts_interrupt_threshold - ds->bts_index, 21 * BTS_RECORD_BYTES);

	ds->bts_index = ds->bts_absolute_maximum;
	KUNIT_EXPECT_EQ(test, bts_buffer_tell(ring, ds), 240 + 41 * BTS_RECORD_BYTES);
	KUNIT_EXPECT_EQ(test, bts_buffer_close(ring, &handle, ds), 41 * BTS_RECORD_BYTES);
	KUNIT_EXPECT_EQ(test, handle.aux_flags, PERF_AUX_FLAG_TRUNCATED);

	/* As a freeze finds it after the close, and within it. */
	KUNIT_EXPECT_EQ(test, bts_buffer_tell(ring, ds), ring->head);
	ring->room = 41 * BTS_RECORD_BYTES;
	KUNIT_EXPECT_EQ(test, bts_buffer_tell(ring, ds), ring->head);

	handle.size = BTS_RECORD_BYTES - 1;
	KUNIT_EXPECT_FALSE(test, bts_buffer_open(ring, &handle, ds));
}

static struct kunit_case buffer_cases[] = {
	KUNIT_CASE(memory_becomes_aligned_regions),
	KUNIT_CASE(each_place_is_found_across_tables),
	KUNIT_CASE(stop_guards_the_tail_and_int_wakes_the_reader),
	KUNIT_CASE(only_a_full_region_means_truncation),
	KUNIT_CASE(a_single_entry_table_links_to_itself),
	KUNIT_CASE(bts_keeps_to_whole_records_before_the_tail),
	{}
};

static struct kunit_suite buffer_suite = {
	.name = "intel_trace_buffer",
	.test_cases = buffer_cases,
};

kunit_test_suite(buffer_suite);
