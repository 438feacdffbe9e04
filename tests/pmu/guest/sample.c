// SPDX-License-Identifier: GPL-2.0
/*
 * Samples every branch of its own workload, which the kernel does with BTS, and
 * writes them to out=FILE as BTS would. It prints the counts, as JSON.
 *
 * rounds=N      the workload
 * read=N        empty the buffer after every N rounds, not only at the end
 * run=COMMAND   first run this, while the event exists
 * backward=N    overwrite a buffer of N pages, and read it from the newest record back
 * faults=N      let a second counter write N page faults into the same buffer
 */
#include "event.h"
#include "workload.h"

static struct ring ring;
static FILE *out;
static uint64_t branch_id;
static unsigned long branches, others, lost;

static void take(const union record *record)
{
	uint64_t branch[3] = { record->words[2], record->words[3] };

	if (record->header.type == PERF_RECORD_LOST)
		lost += record->words[2];
	else if (record->header.type == PERF_RECORD_SAMPLE && record->words[1] == branch_id)
		branches += fwrite(branch, sizeof(branch), 1, out);
	else if (record->header.type == PERF_RECORD_SAMPLE)
		others++;
}

static void read_forward(void)
{
	static union record record;

	while (next_record(&ring, &record))
		take(&record);
}

/* The head counts down. The record that it has partly overwritten is the last. */
static void read_backward(void)
{
	static union record record;
	uint64_t head = ring.page->data_head;
	size_t done = 0, size;

	while ((size = record_at(&ring, head + done, &record)) && done + size < ring.data_size) {
		take(&record);
		done += size;
	}
}

static void add_fault_counter(struct perf_event_attr attr)
{
	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = PERF_COUNT_SW_PAGE_FAULTS;
	attr.disabled = 0;
	must(ioctl(must(open_event(&attr, -1, -1), "page faults"), PERF_EVENT_IOC_SET_OUTPUT,
		   ring.fd), "SET_OUTPUT");
}

int main(int argc, char **argv)
{
	struct perf_event_attr attr = every_branch();
	long backward, faults, rounds, every;
	char *fresh;

	(void)argc;
	arguments = argv;
	backward = option("backward", 0);
	faults = option("faults", 0);
	rounds = option("rounds", 20);
	every = option("read", 0);
	out = fopen(text_option("out", "/dev/null"), "w");
	fresh = mmap(NULL, (faults + 1) * PAGE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (!out || fresh == MAP_FAILED)
		err(1, "set-up");

	attr.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_ADDR;
	attr.write_backward = !!backward;
	ring.fd = must(open_event(&attr, -1, -1), "branches");
	must(ioctl(ring.fd, PERF_EVENT_IOC_ID, &branch_id), "ID");
	map_data(&ring, backward ?: 4 * DATA_PAGES, backward);
	if (faults)
		add_fault_counter(attr);

	if (text_option("run", NULL) && system(text_option("run", NULL)))
		errx(1, "the command failed");

	move_to(0);
	must(ioctl(ring.fd, PERF_EVENT_IOC_ENABLE, 0), "enable");
	for (long i = 0; i < rounds; i++) {
		run_round(i);
		if (i < faults)
			fresh[i * PAGE] = 1;
		if (every && (i + 1) % every == 0) {
			/* Else reading the samples would make more of them. */
			must(ioctl(ring.fd, PERF_EVENT_IOC_DISABLE, 0), "disable");
			read_forward();
			must(ioctl(ring.fd, PERF_EVENT_IOC_ENABLE, 0), "enable");
		}
	}
	must(ioctl(ring.fd, PERF_EVENT_IOC_DISABLE, 0), "disable");

	if (backward)
		read_backward();
	else
		read_forward();
	printf("{\"branches\": %lu, \"others\": %lu, \"lost\": %lu}\n", branches, others, lost);
	return !!fclose(out);
}
