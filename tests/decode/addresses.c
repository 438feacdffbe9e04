// SPDX-License-Identifier: GPL-2.0
/*
 * addresses [-c CPU] [-e ELF] [-j JOURNAL] [-s] [-t] [-u] [-p STREAM | INPUT]
 *
 * What "ptlog insns" lists, as 64-bit numbers, for traces too long for text.
 * A gap is the number of its cause. As in the ground truth, INT is left out.
 *
 * With -s it starts after the first gap. With -u, the number 99 comes before each
 * unsure block.
 *
 * With -t it writes the address of the kernel's text instead, and that text as
 * it was last, init text included, for decoders that know no journal.
 *
 * JOURNAL tells what a raw stream cannot. Its lines, with numbers in hex, are
 * "change ADDRESS OLD NEW CPU BEFORE AFTER SITE", "known FROM UNTIL" and
 * "filter MODEL FIRST LAST".
 */
#include <stdio.h>
#include <unistd.h>

#include "cli/output/message.h"
#include "lib/flow/block.h"
#include "lib/session/session.h"
#include "scoped.h"

#define UNSURE	99

static bool skipping, marking;

static const u8 *parse_bytes(struct input *in, const char *text)
{
	u8 *bytes = arena_alloc(&in->arena, strlen(text) / 2);

	for (size_t i = 0; sscanf(text + 2 * i, "%2hhx", &bytes[i]) == 1; i++)
		;
	return bytes;
}

static void read_journal(struct input *in, const char *path)
{
	struct pt_config *config = &in->streams->pt.config;
	struct code_change *changes = NULL, change = { };
	char line[256], old[64], new[64];
	FILE *file = fopen(path, "r");

	while (fgets(line, sizeof(line), file)) {
		if (sscanf(line, "known %lx %lx", &in->program.code.known_from,
			   &in->program.code.known_until) == 2)
			continue;
		if (sscanf(line, "filter %x %lx %lx", &config->model, &config->ranges[0][0],
			   &config->ranges[0][1]) == 3) {
			config->family = 6;
			config->ctl = PT_CTL_BRANCH | (u64)PT_ADDR_FILTER << 32;
			continue;
		}
		if (sscanf(line, "change %lx %63s %63s %x %lx %lx %lx", &change.addr, old, new,
			   &change.cpu, &change.tsc_before, &change.tsc_after, &change.ip) != 7)
			exit(2);
		change.len = strlen(old) / 2;
		change.old = parse_bytes(in, old);
		change.new = parse_bytes(in, new);
		*array_add(changes, in->program.code.nr_changes) = change;
	}
	in->program.code.changes = changes;
	fclose(file);
}

/* The latest address is held back, since the next event may show it to be an INT. */
static void put(u64 value, bool drop_previous)
{
	static u64 previous;

	if (previous && !drop_previous)
		fwrite_unlocked(&previous, sizeof(previous), 1, stdout);
	previous = value;
}

static void put_event(struct block_store *blocks, const struct flow_event *event)
{
	unsigned int bits = event->flags & FLOW_CODE32 ? 32 : event->flags & FLOW_CODE16 ? 16 : 64;

	if (skipping) {
		skipping = event->kind != FLOW_GAP;
	} else if (event->kind == FLOW_GAP) {
		put(event->gap.cause, false);
	} else if (event->kind == FLOW_INTERRUPT && (event->flags & FLOW_SOFTWARE)) {
		put(0, true);
	} else if (event->insns) {
		u64 starts = block_find(blocks, event->run.cr3 | bits / 8, event->run.start,
					event->run.version)->starts;

		if (marking && (event->flags & FLOW_UNSURE))
			put(UNSURE, false);
		for (u32 i = 0; i < event->insns; i++, starts &= starts - 1)
			put(event->run.start + __builtin_ctzll(starts), false);
	}
}

static void put_stream(struct input *in)
{
	struct decoder *decoder = decoder_new(&in->program.code, NULL, NULL);
	struct flow *flow = flow_open(decoder, input_stream_get(in, in->streams),
				      &(struct flow_options){ .level = FLOW_BLOCKS });
	const struct flow_event *events;
	struct block_store blocks;
	struct history history;
	size_t nr;

	history_init(&history, &in->program.code, NULL, NULL);
	block_store_init(&blocks, &history);
	while ((nr = flow_read(flow, &events)))
		for (size_t i = 0; i < nr; i++)
			put_event(&blocks, &events[i]);
	put(0, false);
	fprintf(stderr, "unsure %" PRIu64 "\n", flow_totals(flow)->unsure);
}

static void put_text(struct input *in)
{
	const struct ptlog_rec_kernel *kernel = &in->kernel;
	struct decoder *decoder = decoder_new(&in->program.code, NULL, NULL);
	size_t size = kernel->init_text_end - kernel->text, init = kernel->init_text - kernel->text;
	u8 *text = xcalloc(size, 1);

	decoder_read_at(decoder, 0, kernel->text, text, kernel->text_end - kernel->text);
	decoder_read_at(decoder, 0, kernel->init_text, text + init, size - init);
	fwrite(&in->kernel.text, sizeof(in->kernel.text), 1, stdout);
	fwrite(text, size, 1, stdout);
}

static int run_test(int argc, char **argv)
{
	void (*put_all)(struct input *in) = put_stream;
	struct input_spec spec = {};
	const char *journal = NULL;
	struct input *in;
	int option;

	while ((option = getopt(argc, argv, "c:e:j:p:stu")) > 0) {
		if (option == 'c')
			spec.cpus = optarg;
		else if (option == 'e')
			array_add(spec.elves, spec.nr_elves)->path = optarg;
		else if (option == 'j')
			journal = optarg;
		else if (option == 'p')
			*array_add(spec.streams.items, spec.streams.nr) = optarg;
		else if (option == 's')
			skipping = true;
		else if (option == 't')
			put_all = put_text;
		else if (option == 'u')
			marking = true;
		else
			return 2;
	}
	spec.path = argv[optind];
	in = input_open(&spec);
	if (!in)
		return error_print();
	if (journal) {
		in->program.code.initial = true;
		read_journal(in, journal);
	}
	put_all(in);
	return 0;
}

int main(int argc, char **argv)
{
	return run_in_scope(run_test, argc, argv);
}
