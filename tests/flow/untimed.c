// SPDX-License-Identifier: GPL-2.0
/* Decoding without the time must give the same totals, gaps and packets as decoding with it. */
#include "lib/flow/walk.h"
#include "unit.h"

#define NOPS		0x1002
#define AFTER_CALL	0x1009
#define AFTER_INDIRECT	0x100b
#define FUNCTION	0x1010

static struct image image = {
	"\x74\x02"		/* 1000: jz 1004 */
	"\x90\x90"
	"\xe8\x07\x00\x00\x00"	/* 1004: call 1010 */
	"\xff\xd0"		/* 1009: call *%rax */
	"\xeb\xf3"		/* 100b: jmp 1000 */
	"\xcc\xcc\xcc"
	"\xc3",			/* 1010: ret */
	17
};

static struct code_source code = { .read = image_read, .ctx = &image };
static u8 data[3 * CHUNK_SIZE];
static struct pt_stream stream = {
	.data = data,
	.config = { .ctl = PT_CTL_BRANCH | PT_CTL_MTC, .tsc_ctc_num = 100, .tsc_ctc_den = 1 },
};

/* The TNT bits that are not written yet, below a stop bit. */
static unsigned int tnt;
static u8 ctc;

static u64 psb_times[CHUNK_SIZE];
static unsigned int nr_psbs;

/* What happens in segment number ODD_SEGMENT. */
#define ODD_SEGMENT	1
static enum { USUAL, SKIPS_NOPS, SLEEPS_FIRST } odd_segment;

static void put(u64 bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		data[stream.size++] = bytes >> 8 * i;
}

static void flush_tnt(void)
{
	unsigned int cyc = random_below(256) | 3;

	if (random_below(2))
		put(cyc | random_below(128) << 9, cyc & 4 ? 2 : 1);
	if (random_below(2))
		put(PACKET_MTC_BYTE | ++ctc << 8, 2);
	if (tnt > 1 && !random_below(16))
		put(0xa302 | tnt << 16, 8);		/* a long TNT */
	else if (tnt > 1)
		put(tnt << 1, 1);
	tnt = 1;
}

static void put_bit(bool taken)
{
	tnt = tnt << 1 | taken;
	if (tnt >= 64 || !random_below(4))
		flush_tnt();
}

static void put_tip(u16 ip)
{
	flush_tnt();
	put(0x2d | ip << 8, 3);
}

static void put_return(u16 ip)
{
	if (random_below(4))
		put_bit(true);
	else
		put_tip(ip);
}

static void put_psb(void)
{
	put(0x8202820282028202, 8);
	put(0x8202820282028202, 8);
	psb_times[nr_psbs] = (stream.size + 1) << 16;
	put(0x19 | psb_times[nr_psbs++] << 8, 8);	/* TSC */
	put(0x7302 | ctc << 16, 7);			/* TMA */
	put(0x0199, 2);					/* MODE.Exec */
	put(0x3d | CODE_START << 8, 3);			/* FUP */
	put(0x2302, 2);					/* PSBEND */
}

static void put_round(bool skips_nops)
{
	put_bit(skips_nops);
	put_return(AFTER_CALL);
	put_tip(FUNCTION);
	put_return(AFTER_INDIRECT);
}

static void draw_trace(void)
{
	stream.size = 0;
	nr_psbs = 0;
	tnt = 1;
	while (stream.size < 2 * CHUNK_SIZE) {
		int kind = nr_psbs == ODD_SEGMENT ? odd_segment : USUAL;

		put_psb();
		if (kind == SLEEPS_FIRST) {
			/* The sleep is so long that its segment is the last of the chunk. */
			for (int i = 0; i < CHUNK_SIZE / 2; i++)
				put(PACKET_MTC_BYTE | ++ctc << 8, 2);
			put_round(false);
		} else {
			for (unsigned int rounds = random_below(800); rounds; rounds--)
				put_round(kind == SKIPS_NOPS || random_below(2));
		}
		flush_tnt();
	}
}

struct result {
	struct flow_totals totals;
	u64 gaps_hash;
	unsigned int nr_gaps;
	bool decoded_twice;
};

/* A time that only the MTC packets of the odd segment can place. */
static u64 time_in_odd_segment(void)
{
	return psb_times[ODD_SEGMENT] + 2 * PATCH_SLACK + random_below(50000);
}

static struct result decode(enum flow_level level)
{
	struct flow_event events[10 * STEP_EVENTS];
	u64 counts[NR_PACKET_TYPES] = {};
	struct packet_counter counter = {};
	struct result result = {};
	struct block_store store;
	struct history history;
	struct walk walk;

	history_init(&history, &code, NULL, NULL);
	block_store_init(&store, &history);
	walk_init(&walk, block_cache_get(&store), &stream, level, &counter);
	for (u64 begin = 0; begin < stream.size; begin = walk.cursor.end) {
		walk_start(&walk, begin, begin);
		EXPECT_EQ(untimed_is_possible(&walk), level == FLOW_GAPS);
		while (walk.state != WALK_DONE) {
			size_t nr = walk_run(&walk, events, ARRAY_SIZE(events));

			for (const struct flow_event *gap = events; gap < events + nr; gap++) {
				if (gap->kind != FLOW_GAP)
					continue;
				result.nr_gaps++;
				result.gaps_hash = result.gaps_hash * 31 + gap->from + gap->tsc +
						   3 * gap->gap.end_tsc + 5 * gap->gap.offset +
						   7 * (u64)gap->gap.bytes + gap->gap.cause;
			}
		}
		result.decoded_twice |= walk.timed_chunks != 0;
	}
	scan_count(&stream, 1, counts);
	for (int type = 0; type < NR_PACKET_TYPES; type++)
		EXPECT_EQ(counter.counts[type], counts[type]);
	result.totals = walk.output.totals;
	block_cache_put(walk.cache);
	block_store_free(&store);
	history_free(&history);
	return result;
}

static struct result decode_both_ways(void)
{
	struct result untimed = decode(FLOW_GAPS), timed = decode(FLOW_CALLS);

	EXPECT_EQ(untimed.totals.insns, timed.totals.insns);
	EXPECT_EQ(untimed.totals.calls, timed.totals.calls);
	EXPECT_EQ(untimed.totals.returns, timed.totals.returns);
	EXPECT_EQ(untimed.totals.interrupts, timed.totals.interrupts);
	EXPECT_EQ(untimed.totals.unsure, timed.totals.unsure);
	EXPECT_EQ(untimed.nr_gaps, timed.nr_gaps);
	EXPECT_EQ(untimed.gaps_hash, timed.gaps_hash);
	return untimed;
}

TEST(a_trace_without_gaps_is_decoded_once_to_the_same_totals)
{
	for (int i = 0; i < 20; i++) {
		struct result result;

		draw_trace();
		result = decode_both_ways();
		EXPECT(result.totals.calls > 1000);
		EXPECT_EQ(result.nr_gaps, 0);
		EXPECT(!result.decoded_twice);
	}
}

TEST(a_damaged_trace_has_the_same_gaps_at_the_same_times)
{
	unsigned int with_gaps = 0;

	for (int i = 0; i < 500; i++) {
		draw_trace();
		data[random_below(stream.size)] = random_below(256);
		with_gaps += decode_both_ways().nr_gaps > 0;
	}
	EXPECT(with_gaps > 100);
}

/* One NOP becomes two, so that the total shows which version ran. */
static struct result decode_with_change(void)
{
	static const u8 one[] = { 0x66, 0x90 }, two[] = { 0x90, 0x90 };
	static struct code_change change = { .addr = NOPS, .len = 2, .old = one, .new = two };

	draw_trace();
	change.tsc_before = time_in_odd_segment();
	change.tsc_after = change.tsc_before + 10;
	code.changes = &change;
	code.nr_changes = 1;
	return decode_both_ways();
}

TEST(code_that_changes_while_it_runs_needs_the_time)
{
	unsigned int needed_time = 0;

	for (int i = 0; i < 50; i++)
		needed_time += decode_with_change().decoded_twice;
	EXPECT(needed_time > 25);
}

TEST(code_that_changes_in_a_sleep_needs_the_time)
{
	odd_segment = SLEEPS_FIRST;
	for (int i = 0; i < 20; i++)
		EXPECT(decode_with_change().decoded_twice);
}

TEST(code_that_changes_in_a_segment_where_it_does_not_run_needs_no_time)
{
	odd_segment = SKIPS_NOPS;
	for (int i = 0; i < 200; i++)
		EXPECT(!decode_with_change().decoded_twice);
}

TEST(a_journal_that_ends_in_a_sleep_leaves_the_same_gap)
{
	odd_segment = SLEEPS_FIRST;
	for (int i = 0; i < 20; i++) {
		draw_trace();
		code.known_until = time_in_odd_segment();
		EXPECT(decode_both_ways().nr_gaps);
	}
}

TEST(a_pause_is_the_same_gap)
{
	struct stream_pause pause = { .cause = GAP_STOPPED };

	stream.pauses = &pause;
	stream.nr_pauses = 1;
	for (int i = 0; i < 100; i++) {
		unsigned int psb;

		draw_trace();
		psb = 1 + random_below(nr_psbs - 1);
		pause.begin = psb_times[psb] - 2;
		pause.end = psb_times[psb] - 1;
		EXPECT_EQ(decode_both_ways().nr_gaps, 1);
	}
}
